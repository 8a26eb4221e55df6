/* SPDX-License-Identifier: BSD-2-Clause */
/* Advice on a resource limit, for the place that it came from. */
#include <string.h>

#include "resil_memlock.h"

const struct resil_limit_names resil_memlock_names = {"LimitMEMLOCK", "memlock",
						      "MEMLOCK", 'l'};
const struct resil_limit_names resil_files_names = {"LimitNOFILE", "nofile",
						    "NOFILE", 'n'};

/*
 * The innermost systemd service in a cgroup path, unless a scope lies within.
 */
static struct resil_span service_of(const char *cgroup)
{
	struct resil_span lines = resil_span_of(cgroup ? cgroup : ""), path,
			  part;
	struct resil_span service = {0};

	while (resil_span_next(&lines, '\n', &path)) {
		while (resil_span_next(&path, '/', &part)) {
			if (memmem(part.ptr, part.len, ".scope", 6))
				service.len = 0;
			else if (memmem(part.ptr, part.len, ".service", 8))
				service = part;
		}
	}
	return service;
}

enum source {
	FROM_SLURM,
	FROM_CONTAINER,
	FROM_SSH,
	FROM_SERVICE,
	FROM_LOGIN,
};

static enum source source_of(const struct resil_launch_facts *facts)
{
	struct resil_span service = service_of(facts->cgroup), daemon = service;

	if (facts->slurm)
		return FROM_SLURM;
	if (facts->container)
		return FROM_CONTAINER;
	if (facts->ssh && (!facts->session || resil_span_skip(&daemon, "ssh")))
		return FROM_SSH;
	return service.len && !resil_span_skip(&daemon, "user@") ?
		       FROM_SERVICE :
		       FROM_LOGIN;
}

void resil_text_limit_source(struct resil_text *text,
			     const struct resil_launch_facts *facts)
{
	static const char *const sources[] = {
		[FROM_SLURM] = "slurmd's unit, and the submitting shell",
		[FROM_CONTAINER] = "the container's runtime",
		[FROM_SSH] = "sshd, without PAM",
		[FROM_LOGIN] = "the login, by /etc/security/limits.conf",
	};
	struct resil_span service = service_of(facts->cgroup);
	enum source source = source_of(facts);

	if (source == FROM_SERVICE)
		resil_text_add(text, "%.*s", RESIL_SPAN_ARG(service));
	else
		resil_text_add(text, "%s", sources[source]);
}

static void fix_soft(const struct resil_limit_names *names,
		     const struct resil_launch_facts *facts,
		     struct resil_text *fix)
{
	if (facts->slurm)
		resil_text_add(fix,
			       "Slurm passed the soft limit on from the node "
			       "where the job was submitted: set "
			       "PropagateResourceLimitsExcept=%s in "
			       "slurm.conf, or use srun --propagate=NONE",
			       names->slurm);
	else
		resil_text_add(fix,
			       "run \"ulimit -%c hard\" before the program",
			       names->ulimit);
	resil_text_add(
		fix, "; or let resil raise it, with FI_RESIL_RAISE_LIMITS=yes");
}

void resil_limit_fix(const struct resil_limit_names *names,
		     const struct resil_limit *limit,
		     const struct resil_launch_facts *facts,
		     struct resil_text *fix)
{
	struct resil_span service = service_of(facts->cgroup);
	enum source source = source_of(facts);
	bool memlock = names == &resil_memlock_names;

	if (limit->soft < limit->hard)
		fix_soft(names, facts, fix);
	else if (source == FROM_SLURM)
		resil_text_add(fix,
			       "set %s=infinity in slurmd's unit; this step "
			       "inherited its limit from there",
			       names->systemd);
	else if (source == FROM_CONTAINER)
		resil_text_add(fix,
			       "start the container with --ulimit %s=%s; under "
			       "Kubernetes, set %s=infinity in the container "
			       "runtime's unit",
			       names->pam, memlock ? "-1:-1" : "1048576",
			       names->systemd);
	else if (source == FROM_SSH)
		resil_text_add(
			fix,
			"this ssh login seems not to have gone through PAM, so "
			"limits.conf did not apply: set \"UsePAM yes\" in "
			"sshd_config, or %s=infinity in sshd's unit",
			names->systemd);
	else if (source == FROM_SERVICE)
		resil_text_add(fix, "set %s=infinity in %.*s, and restart it",
			       names->systemd, RESIL_SPAN_ARG(service));
	else
		resil_text_add(fix,
			       "add \"* - %s %s\" to "
			       "/etc/security/limits.conf, and log in again",
			       names->pam, memlock ? "unlimited" : "1048576");
}

void resil_text_memlock(struct resil_text *text,
			const struct resil_limit *limit)
{
	resil_text_add(text, "the limit is ");
	resil_text_bytes(text, limit->soft);
	if (limit->soft == limit->hard) {
		resil_text_add(text, " (soft and hard)");
		return;
	}
	resil_text_add(text, " (soft), ");
	resil_text_bytes(text, limit->hard);
	resil_text_add(text, " (hard)");
}
