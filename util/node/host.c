/* SPDX-License-Identifier: BSD-2-Clause */
/* What can be told without a driver: settings, limits and the kernel. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../../prov/transport/gni/gni_ext.h"
#include "node.h"
#include "resil_limits.h"

static bool settings_invalid;

static void note_problem(enum resil_cause cause, const char *text)
{
	settings_invalid |= cause == RESIL_SETTING_INVALID;
	note_cause(cause, "%s", text);
}

bool check_settings(void)
{
	enum resil_setting setting;
	enum resil_origin origin;

	resil_settings_problems(note_problem);
	for (setting = 0; setting < RESIL_SETTING_COUNT; setting++) {
		RESIL_TEXT(value, (size_t) 2 * RESIL_VALUE_SIZE);

		origin = resil_settings()->origin[setting];
		if (origin == RESIL_FROM_DEFAULT)
			continue;
		node_setting_text(setting, &value);
		note_fact(note_name("setting." RESIL_SETTING_PREFIX "%s",
				    resil_setting_defs[setting].name)
				  .text,
			  "%s (%s)", value.len ? value.buf : "empty",
			  origin == RESIL_FROM_SITE_FILE ? "site file" :
							   "environment");
	}
	return !settings_invalid;
}

static void note_limit(const char *name, int resource, rlim_t value)
{
	RESIL_TEXT(text, 32);

	if (resource == RLIMIT_MEMLOCK || value == RLIM_INFINITY)
		resil_text_bytes(&text, value);
	else
		resil_text_add(&text, "%llu", (unsigned long long) value);
	note_fact(name, "%s", text.buf);
}

/* As they are set, even for root: a health check's limits are its jobs' too. */
static void note_limits(const char *name, int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return;
	note_limit(note_name("limit.%s.soft", name).text, resource,
		   limit.rlim_cur);
	note_limit(note_name("limit.%s.hard", name).text, resource,
		   limit.rlim_max);
	if (resource == RLIMIT_MEMLOCK && limit.rlim_cur != RLIM_INFINITY &&
	    resil_memlock_limit().soft == RESIL_UNLIMITED)
		note_detail("limit.memlock.exempt",
			    "this user has CAP_IPC_LOCK");
}

static void note_variable(const char *name)
{
	if (getenv(name))
		note_fact(note_name("setting.%s", name).text, "%s",
			  getenv(name));
}

void check_host(void)
{
	static const char *const variables[] = {
		"FI_MR_CACHE_MONITOR",	"FI_MR_CACHE_MAX_COUNT",
		"FI_MR_CACHE_MAX_SIZE", "FI_VERBS_IFACE",
		"FI_VERBS_DEVICE_NAME", "FI_TCP_IFACE"};
	struct utsname system;
	size_t i;
	RESIL_TEXT(source, 300);

	if (!uname(&system))
		note_fact("kernel.release", "%s", system.release);
	note_fact("kernel.user_userfaultfd", "%s",
		  resil_attribute("/proc/sys/vm", "unprivileged_userfaultfd")
			  .text);

	note_limits("memlock", RLIMIT_MEMLOCK);
	note_limits("files", RLIMIT_NOFILE);
	resil_limits_source(&source);
	note_detail("limit.source", "%s", source.buf);

	for (i = 0; i < RESIL_COUNT(variables); i++)
		note_variable(variables[i]);
	if (node_may_use("gni"))
		note_fact("device.kdreg", "%s",
			  access(GNI_KDREG_DEVICE, R_OK | W_OK) ?
				  strerror(errno) :
				  "ok");
}
