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
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "gni_cache.h"
#include "gni_ext.h"
#include "resil_backend.h"
#include "resil_gni.h"

#include <rdma/providers/fi_prov.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct fi_provider *alternative_gni;
/* Then it holds the device itself, or needs none. */
static atomic_bool first_gni_works;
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

/* What opening the device would give, without opening it. */
static int foresee(void)
{
	char number[16];

	if (first_gni_works)
		return 0;
	if (find_holder(number, sizeof(number)))
		return -FI_EBUSY;
	return access(GNI_KDREG_DEVICE, R_OK | W_OK) ? -errno : 0;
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

static int move_to_alternative(struct resil_gni_fabrics fabrics, char *name)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct fi_fabric_attr attr = {.name = name, .prov_name = "gni"};
	struct fid_fabric *fabric;
	int ret = 0;

	pthread_mutex_lock(&lock);
	attr.api_version = (*fabrics.fabric)->api_version;
	if (!*fabrics.retired)
		ret = alternative_gni->fabric(&attr, &fabric,
					      (*fabrics.fabric)->fid.context);
	if (!*fabrics.retired && !ret) {
		fabric->api_version = attr.api_version;
		*fabrics.retired = *fabrics.fabric;
		*fabrics.fabric = fabric;
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

/* A failure here comes again in fi_domain, and is reported there. */
void resil_gni_fabric_opened(struct resil_gni_fabrics fabrics, char *name)
{
	int ret = foresee();
	RESIL_FINDING(unheard);

	if (ret && has_alternative(ret, &unheard))
		(void) move_to_alternative(fabrics, name);
}

static int open_alternative(const struct resil_domain_request *request,
			    int kdreg, struct fid_domain **domain,
			    struct resil_finding *finding)
{
	/* udreg shares the device with MPI, but cannot do without it. */
	int udreg = kdreg == -FI_EBUSY ? resil_gni_try_udreg(request) : kdreg,
	    ret;

	if (udreg < 0 && resil_settings()->mr_cache == RESIL_CACHE_REQUIRE)
		return udreg;
	ret = resil_gni_open_with_cache(
		request, udreg ? RESIL_GNI_PROMPT : RESIL_GNI_LAZY_UDREG,
		domain);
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

int resil_open_gni_domain(struct resil_domain_request request,
			  struct resil_gni_fabrics fabrics,
			  struct fid_domain **domain)
{
	int ret, second;
	RESIL_FINDING(finding);

	if (*fabrics.retired) {
		ret = foresee();
		ret = ret ? ret : -FI_EBUSY;
	} else {
		ret = resil_domain_request_open(&request, domain);
		if (!ret)
			first_gni_works = true;
		if (!is_kdreg_error(ret))
			return ret;
	}

	second = ret;
	if (has_alternative(ret, &finding)) {
		second = move_to_alternative(
			fabrics, request.info->fabric_attr ?
					 request.info->fabric_attr->name :
					 "gni");
		request.fabric = *fabrics.fabric;
		if (!second)
			second = open_alternative(&request, ret, domain,
						  &finding);
		if (second)
			resil_text_add(&finding.text, "; %s fails too: %s",
				       alternative_path(),
				       fi_strerror(-second));
	}
	resil_report_finding(&finding);
	return second ? ret : 0;
}

/* With the program's own entry: the first domain fixes the kind of
 * registration, even if it fails. */
bool resil_gni_usable(const struct fi_info *info, struct resil_finding *why_not)
{
	int ret = foresee();
	RESIL_FINDING(unheard);

	/* A trial would take a free device for a moment, and MPI may want it
	 * then. */
	if (!ret || has_alternative(ret, &unheard))
		return true;

	/* This gni may have been built without kdreg. */
	ret = resil_trial_run("gni", info);
	return !is_kdreg_error(ret) || has_alternative(ret, why_not);
}
