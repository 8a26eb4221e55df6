/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A gni built with kdreg opens that device for every domain, and a process may
 * open it only once.  If MPI has, only another build of gni helps.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "gni_ext.h"
#include "resil_backend.h"
#include "resil_cache.h"

#include <rdma/providers/fi_prov.h>

/* With scalable registration gni has no cache, and must keep it so. */
#define WANTS_NO_CACHE 1

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct fi_provider *alternative_gni;
static char why_no_alternative[RESIL_MESSAGE_SIZE / 2];

/* The number of our descriptor for the device, or NULL. */
static const char *find_holder(char *number, size_t size)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;
	const char *found = NULL;
	char target[PATH_MAX];
	ssize_t len;

	while (folder && !found && (entry = readdir(folder))) {
		len = readlinkat(dirfd(folder), entry->d_name, target,
				 sizeof(target));
		if (len >= 6 && !memcmp(target + len - 6, "/kdreg", 6) &&
		    strlen(entry->d_name) < size)
			found = memcpy(number, entry->d_name,
				       strlen(entry->d_name) + 1);
	}
	if (folder)
		closedir(folder);
	return found;
}

static bool is_kdreg_error(int ret)
{
	return ret == -FI_EBUSY || ret == -FI_ENOENT || ret == -FI_EACCES ||
	       ret == -FI_EPERM;
}

static void describe_kdreg(int ret, struct resil_text *text)
{
	char number[16];

	resil_text_add(text, "gni cannot open " GNI_KDREG_DEVICE ": %s",
		       fi_strerror(-ret));
	if (ret != -FI_EBUSY)
		return;
	if (find_holder(number, sizeof(number)))
		resil_text_add(text,
			       "; this process holds it already as descriptor "
			       "%s, most likely for Cray MPICH",
			       number);
	else
		resil_text_add(text,
			       "; no descriptor of this process names it");
}

static const char *alternative_path(void)
{
	return resil_settings()->gni_alt[0] ? resil_settings()->gni_alt :
					      RESIL_GNI_ALT;
}

/* Outside libfabric's registry, which has room for one provider of a name. */
static void load_alternative(void)
{
	struct resil_text why =
		resil_text_on(why_no_alternative, sizeof(why_no_alternative));
	struct fi_provider *(*start)(void), *provider = NULL;
	void *library, *symbol;

	if (resil_settings()->mr_cache == RESIL_CACHE_OFF) {
		resil_text_add(&why, "FI_RESIL_MR_CACHE is off");
		return;
	}
	library = dlopen(alternative_path(), RTLD_NOW | RTLD_LOCAL);
	if (!library) {
		resil_text_add(&why, "%s", dlerror());
		return;
	}

	symbol = dlsym(library, "fi_prov_ini");
	memcpy(&start, &symbol, sizeof(start));
	if (symbol)
		provider = start();
	if (provider && provider->name && provider->fabric &&
	    !strcmp(provider->name, "gni"))
		alternative_gni = provider;
	else
		resil_text_add(&why, "%s is no gni provider that starts",
			       alternative_path());
	if (!symbol)
		(void) dlclose(library);
}

static bool has_alternative(int ret, struct resil_finding *why_not)
{
	(void) pthread_once(&once, load_alternative);
	why_not->cause = RESIL_KDREG_UNUSABLE;
	describe_kdreg(ret, &why_not->text);
	if (!alternative_gni)
		resil_text_add(&why_not->text,
			       "; no gni without kdreg is at hand: %s",
			       why_no_alternative);
	return alternative_gni;
}

static int open_alternative_fabric(const struct resil_domain_request *request,
				   struct fid_fabric **fabric)
{
	struct fi_fabric_attr attr = {
		.name = request->info->fabric_attr ?
				request->info->fabric_attr->name :
				"gni",
		.prov_name = "gni",
		.api_version = request->fabric->api_version,
	};
	int ret = alternative_gni->fabric(&attr, fabric,
					  request->fabric->fid.context);

	if (ret)
		*fabric = NULL;
	else
		(*fabric)->api_version = attr.api_version;
	return ret;
}

/* Only udreg hears of unmapped pages without kdreg, so only it may be lazy. */
static int choose_cache(struct fid_domain *domain, const char *type)
{
	struct gni_domain_ops *ops;
	const char *present;
	int32_t lazy = 0;
	int ret = fi_open_ops(&domain->fid, GNI_DOMAIN_OPS, 0, (void **) &ops,
			      NULL);

	if (!ret)
		ret = ops->set_val(&domain->fid, GNI_LAZY_DEREGISTRATION,
				   &lazy);
	if (ret || !type)
		return ret;

	ret = ops->get_val(&domain->fid, GNI_CACHE_TYPE, &present);
	if (!ret && !strcmp(present, "none"))
		return WANTS_NO_CACHE;
	if (!ret)
		ret = ops->set_val(&domain->fid, GNI_CACHE_TYPE, &type);
	lazy = 1;
	return ret ? ret :
		     ops->set_val(&domain->fid, GNI_LAZY_DEREGISTRATION, &lazy);
}

static int open_with_cache(const struct resil_domain_request *request,
			   const char *type, struct fid_domain **domain)
{
	int ret = resil_domain_request_open(request, domain);

	if (ret)
		return ret;
	ret = choose_cache(*domain, type);
	if (ret)
		(void) fi_close(&(*domain)->fid);
	return ret;
}

/* udreg fails only at a registration, which would fix the program's own cache.
 */
static int try_udreg(const struct resil_domain_request *request)
{
	static char byte;
	struct fid_domain *domain;
	struct fid_mr *mr;
	int ret = open_with_cache(request, "udreg", &domain);

	if (ret)
		return ret;
	ret = fi_mr_reg(domain, &byte, 1, FI_RECV, 0, 0, 0, &mr, NULL);
	if (!ret)
		(void) fi_close(&mr->fid);
	(void) fi_close(&domain->fid);
	return ret;
}

static int open_alternative(const struct resil_domain_request *request,
			    struct fid_domain **domain,
			    struct resil_finding *finding)
{
	int udreg = try_udreg(request), ret;

	if (udreg < 0 && resil_settings()->mr_cache == RESIL_CACHE_REQUIRE)
		ret = udreg;
	else
		ret = open_with_cache(request, udreg ? NULL : "udreg", domain);
	if (ret)
		return ret;

	finding->cause = RESIL_KDREG_FALLBACK;
	resil_text_add(&finding->text, "; using %s", alternative_path());
	if (udreg < 0)
		resil_text_add(&finding->text,
			       " without lazy deregistration, which is slower, "
			       "since udreg fails too (%s)",
			       fi_strerror(-udreg));
	else if (!udreg)
		resil_text_add(&finding->text, " with udreg's cache");
	if (udreg == -FI_ENOSPC)
		resil_text_add(&finding->fix, "%s",
			       resil_causes[RESIL_UDREG_FULL].fix);
	return 0;
}

int resil_open_gni_domain(const struct resil_domain_request *request,
			  struct fid_fabric **alternative,
			  struct fid_domain **domain)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int ret = resil_domain_request_open(request, domain), second = ret;
	struct resil_domain_request again = *request;
	RESIL_FINDING(finding);

	if (!is_kdreg_error(ret))
		return ret;

	if (has_alternative(ret, &finding)) {
		pthread_mutex_lock(&lock);
		second = *alternative ?
				 0 :
				 open_alternative_fabric(request, alternative);
		again.fabric = *alternative;
		pthread_mutex_unlock(&lock);
		if (!second)
			second = open_alternative(&again, domain, &finding);
		if (second)
			resil_text_add(&finding.text, "; %s fails too: %s",
				       alternative_path(),
				       fi_strerror(-second));
	}
	resil_report_finding(&finding);
	return second ? ret : 0;
}

bool resil_gni_usable(struct resil_finding *why_not)
{
	struct resil_trial trial;
	char number[16];
	int ret;
	RESIL_FINDING(unheard);

	/* A trial would take a free device for a moment, and MPI may want it
	 * then. */
	if (!find_holder(number, sizeof(number)) &&
	    !access(GNI_KDREG_DEVICE, R_OK | W_OK))
		return true;

	ret = resil_trial_open("gni", NULL, &trial);
	if (!ret)
		resil_trial_close(&trial);
	return !is_kdreg_error(ret) || has_alternative(ret, &unheard) ||
	       has_alternative(ret, why_not);
}

int resil_gni_late_failure(int ret)
{
	if (ret == -FI_ENOSPC)
		resil_report(RESIL_UDREG_FULL,
			     "gni has no room for a registration; with udreg's "
			     "cache, that means that MPI has taken the node's "
			     "entries");
	return ret;
}
