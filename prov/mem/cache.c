/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds out that libfabric's cache has no monitor, and gives it ours. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "monitor.h"
#include "resil_backend.h"
#include "resil_cache.h"
#include "resil_limits.h"

#define MONITOR_VARIABLE "FI_MR_CACHE_MONITOR"

/* Opening and importing must not interleave between threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool imported;

static bool is_zero(const char *variable)
{
	const char *value = getenv(variable);

	return value && !strtoull(value, NULL, 0);
}

static bool user_wants_no_cache(void)
{
	const char *name = getenv(MONITOR_VARIABLE);

	return is_zero("FI_MR_CACHE_MAX_COUNT") ||
	       is_zero("FI_MR_CACHE_MAX_SIZE") ||
	       (name && !strcmp(name, "disabled"));
}

/* Then an import would succeed though nothing is wrong. */
static bool needs_no_cache(const char *backend, const struct fi_info *info)
{
	if (!strcmp(backend, "efa"))
		return info->domain_attr->mr_mode & FI_MR_LOCAL ||
		       is_zero("FI_EFA_MR_CACHE_ENABLE");
	return !strcmp(backend, "cxi") && getenv("FI_CXI_ATS") &&
	       !is_zero("FI_CXI_ATS") && getenv("FI_CXI_ODP") &&
	       !is_zero("FI_CXI_ODP");
}

static bool may_be_the_monitor(int ret)
{
	return ret == -FI_ENOSYS || ret == -FI_EPERM || ret == -FI_EACCES ||
	       ret == -FI_EBUSY || ret == -FI_ENOENT || ret == -FI_EALREADY;
}

static void check_monitor_name(void)
{
	static const char *const names[] = {"memhooks", "userfaultfd",
					    "disabled", "uffd", "kdreg2"};
	size_t i, known = FI_MAJOR(fi_version()) < 2 ? 3 : RESIL_COUNT(names);
	const char *name = getenv(MONITOR_VARIABLE);
	RESIL_TEXT(list, 80);

	for (i = 0; i < known; i++) {
		if (!name || !name[0] || !strcmp(name, names[i]))
			return;
		resil_text_add(&list, "%s%s", i ? ", " : "", names[i]);
	}
	resil_report(RESIL_MONITOR_UNKNOWN,
		     "libfabric %u.%u ignores " MONITOR_VARIABLE
		     "=\"%s\"; it knows %s",
		     FI_MAJOR(fi_version()), FI_MINOR(fi_version()), name,
		     list.buf);
}

/* With a cache, verbs gives the same object twice.  A failure shows nothing. */
static bool registers_anew(struct fid_domain *domain)
{
	size_t size = (size_t) getpagesize(), count = 0;
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct fid_mr *mr[2];
	bool anew;

	if (page == MAP_FAILED)
		return false;
	while (count < 2 && !fi_mr_reg(domain, page, size, FI_RECV, 0, 0, 0,
				       &mr[count], NULL))
		count++;
	anew = count == 2 && mr[0] != mr[1];
	while (count)
		(void) fi_close(&mr[--count]->fid);
	(void) munmap(page, size);
	return anew;
}

static void describe_monitor(const char *backend, struct resil_text *text)
{
	const char *name = getenv(MONITOR_VARIABLE);

	resil_text_add(text,
		       "libfabric's memory monitor (%s) does not start for %s",
		       name ? name : "the default", backend);
}

/* Closes the domain if a cache is required. */
static int run_uncached(const char *backend, const char *why,
			struct fid_domain *domain)
{
	bool required = resil_settings()->mr_cache == RESIL_CACHE_REQUIRE;
	RESIL_FINDING(finding);

	finding.cause = required ? RESIL_CACHE_REQUIRED : RESIL_CACHE_NONE;
	describe_monitor(backend, &finding.text);
	resil_text_add(&finding.text, ", nor does resil's: %s", why);
	if (!required)
		resil_text_add(&finding.text,
			       "; every large message will be pinned and "
			       "unpinned anew, which is slower");
	resil_report_finding(&finding);
	if (!required)
		return 0;
	(void) fi_close(&domain->fid);
	return -FI_ENOSYS;
}

static int judge_monitor(const char *backend, bool known_uncached,
			 struct fid_domain *domain)
{
	RESIL_TEXT(text, 200);

	if (!resil_monitor_started())
		return known_uncached ?
			       run_uncached(backend,
					    "a loadable provider cannot use it",
					    domain) :
			       0;
	if (resil_monitor_fault())
		return run_uncached(backend, resil_monitor_fault(), domain);

	describe_monitor(backend, &text);
	resil_report(RESIL_CACHE_FALLBACK, "%s; using resil's own", text.buf);
	return 0;
}

/* Hold the lock. */
static int open_and_mend(const char *backend,
			 const struct resil_domain_request *request,
			 struct fid_domain **domain)
{
	bool can_tell = resil_transport_of(backend)->cache_shares_objects;
	int ret = resil_domain_request_open(request, domain);

	if (ret && (can_tell || !may_be_the_monitor(ret)))
		return ret;
	if (can_tell && !imported && !registers_anew(*domain))
		return ret;

	/*
	 * For other backends, a refused import is the sign that a monitor runs.
	 */
	if (!imported) {
		if (resil_monitor_import())
			return can_tell ? run_uncached(backend,
						       "another library has "
						       "imported one",
						       *domain) :
					  ret;
		imported = true;
		if (!ret)
			(void) fi_close(&(*domain)->fid);
		ret = resil_domain_request_open(request, domain);
	}
	return ret ? ret : judge_monitor(backend, can_tell, *domain);
}

int resil_open_cached_domain(const char *backend,
			     const struct resil_domain_request *request,
			     struct fid_domain **domain)
{
	int ret;

	check_monitor_name();
	if (resil_settings()->mr_cache == RESIL_CACHE_OFF ||
	    user_wants_no_cache() || needs_no_cache(backend, request->info))
		return resil_domain_request_open(request, domain);

	pthread_mutex_lock(&lock);
	ret = open_and_mend(backend, request, domain);
	pthread_mutex_unlock(&lock);
	return ret;
}
