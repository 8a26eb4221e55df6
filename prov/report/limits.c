/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resil_limits.h"

/* The kernel gives the first user namespace this inode on every system. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU
/* More than one call into a backend opens, and closes again as it fails. */
#define FEW_FILES 8

static uint64_t status_field(const char *name, int base)
{
	/* Roomy, since the list of groups comes first. */
	const size_t size = 65536;
	char *status = malloc(size), *field = NULL;
	uint64_t value = 0;

	if (status && resil_read_file("/proc/self/status", status, size) > 0)
		field = strstr(status, name);
	if (field)
		value = strtoull(field + strlen(name), NULL, base);
	free(status);
	return value;
}

uint64_t resil_pinned(void)
{
	return status_field("\nVmPin:", 10) * 1024;
}

uint64_t resil_locked(void)
{
	return status_field("\nVmLck:", 10) * 1024;
}

/* Inside a user namespace the capability shows, but does not count. */
static bool is_exempt(void)
{
	struct stat st;

	return status_field("\nCapEff:", 16) >> CAP_IPC_LOCK & 1 &&
	       (stat("/proc/self/ns/user", &st) ||
		st.st_ino == INITIAL_USER_NAMESPACE);
}

static struct resil_limit read_limit(int resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	(void) getrlimit(resource, &limit);
	return (struct resil_limit){limit.rlim_cur, limit.rlim_max};
}

struct resil_limit resil_memlock_limit(void)
{
	struct resil_limit limit = read_limit(RLIMIT_MEMLOCK);

	if (limit.soft != RESIL_UNLIMITED && is_exempt())
		limit.soft = limit.hard = RESIL_UNLIMITED;
	return limit;
}

static bool raise_limit(int resource, const struct resil_limit *limit)
{
	return resil_settings()->raise_limits && limit->soft < limit->hard &&
	       !setrlimit(resource, &(struct rlimit){limit->hard, limit->hard});
}

bool resil_memlock_raise(void)
{
	struct resil_limit limit = resil_memlock_limit();
	RESIL_TEXT(text, 200);

	if (!raise_limit(RLIMIT_MEMLOCK, &limit))
		return false;
	resil_text_memlock(&text, &limit);
	resil_report(RESIL_MEMLOCK_RAISED,
		     "raised locked memory to the hard limit; %s", text.buf);
	return true;
}

uint64_t resil_memlock_left(uint64_t promised, uint64_t wanted)
{
	uint64_t limit = resil_memlock_limit().soft, spoken_for;

	if (limit == RESIL_UNLIMITED)
		return limit;

	spoken_for = RESIL_MAX(resil_pinned(), promised);
	if (limit < spoken_for + wanted && resil_memlock_raise())
		limit = resil_memlock_limit().soft;
	if (limit == RESIL_UNLIMITED)
		return limit;
	return limit > spoken_for ? limit - spoken_for : 0;
}

static struct resil_launch_facts launch_facts(char *cgroup, size_t size)
{
	struct resil_launch_facts facts = {
		.slurm = getenv("SLURM_JOB_ID"),
		.container = !access("/.dockerenv", F_OK) ||
			     !access("/run/.containerenv", F_OK) ||
			     getenv("container") ||
			     getenv("KUBERNETES_SERVICE_HOST"),
		.ssh = getenv("SSH_CONNECTION"),
		.session = getenv("XDG_SESSION_ID"),
	};

	if (resil_read_file("/proc/self/cgroup", cgroup, size) > 0)
		facts.cgroup = cgroup;
	return facts;
}

void resil_limits_source(struct resil_text *text)
{
	char cgroup[4096];
	struct resil_launch_facts facts = launch_facts(cgroup, sizeof(cgroup));

	resil_text_limit_source(text, &facts);
}

static void add_fix(const struct resil_limit_names *names,
		    const struct resil_limit *limit, struct resil_text *fix)
{
	char cgroup[4096];
	struct resil_launch_facts facts = launch_facts(cgroup, sizeof(cgroup));

	resil_limit_fix(names, limit, &facts, fix);
}

void resil_memlock_explain(struct resil_finding *finding)
{
	struct resil_limit limit = resil_memlock_limit();
	uint64_t pinned = resil_pinned();

	resil_text_add(&finding->text, "; ");
	resil_text_memlock(&finding->text, &limit);
	if (pinned) {
		resil_text_add(&finding->text, ", and ");
		resil_text_bytes(&finding->text, pinned);
		resil_text_add(&finding->text, " is pinned already");
	}
	add_fix(&resil_memlock_names, &limit, &finding->fix);
}

void resil_memlock_explain_low(struct resil_finding *finding, uint64_t least)
{
	resil_text_add(&finding->text, ", or ");
	resil_text_bytes(&finding->text, least);
	resil_text_add(&finding->text,
		       " to run slower with FI_RESIL_MEMLOCK=fit");
	resil_memlock_explain(finding);
}

static bool few_files_left(void)
{
	int fds[FEW_FILES], count = 0;
	bool few;

	while (count < FEW_FILES &&
	       (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	few = count < FEW_FILES && errno == EMFILE;
	while (count)
		close(fds[--count]);
	return few;
}

static bool raise_files(const struct resil_limit *limit)
{
	if (!raise_limit(RLIMIT_NOFILE, limit))
		return false;
	resil_report(RESIL_FILES_RAISED,
		     "reached the soft limit of %llu open files, and raised it "
		     "to %llu",
		     (unsigned long long) limit->soft,
		     (unsigned long long) limit->hard);
	return true;
}

void resil_files_ensure(void)
{
	struct resil_limit limit = read_limit(RLIMIT_NOFILE);

	if (limit.soft < limit.hard && few_files_left())
		(void) raise_files(&limit);
}

/* Backends turn EMFILE into other errors, so any failure is looked into. */
bool resil_files_raised(int ret)
{
	struct resil_limit limit;
	RESIL_FINDING(finding);

	if (ret >= 0 ||
	    (ret != -EMFILE && (ret == -EAGAIN || !few_files_left())))
		return false;

	limit = read_limit(RLIMIT_NOFILE);
	if (raise_files(&limit))
		return true;

	finding.cause = RESIL_FILES_EXHAUSTED;
	resil_text_add(&finding.text,
		       "out of file descriptors; the limit is %llu (soft), "
		       "%llu (hard)",
		       (unsigned long long) limit.soft,
		       (unsigned long long) limit.hard);
	add_fix(&resil_files_names, &limit, &finding.fix);
	resil_report_finding(&finding);
	return false;
}

uint64_t resil_pin_size(const void *buf, size_t len)
{
	uint64_t page = (uint64_t) getpagesize();

	return ((uintptr_t) buf % page + len + page - 1) / page * page;
}
