/* SPDX-License-Identifier: BSD-2-Clause */
/* Findings as they travel between the processes. */
#include <string.h>

#include "agent.h"

static const struct {
	const char *id;
	const char *fix;
} causes[] = {
	[PING_SILENT] = {"ping-silent",
			 "look for the launcher's or the rank's own message; "
			 "if it only starts late, raise --wait; if it cannot "
			 "reach rank 0, set --root and --port"},
	[PING_LOST] = {"ping-lost",
		       "check that the node is up, and look in its kernel log "
		       "for a process that was killed"},
	[PING_HANG] = {"ping-hang",
		       "look for the driver's messages in the kernel log; if "
		       "the node is only slow, raise --open-timeout"},
	[PING_CRASH] = {"ping-crash", "run \"fi_resil doctor\" on that node"},
	[PING_FAILED] = {"ping-failed",
			 "run \"fi_resil doctor\" there, or ping again with "
			 "FI_LOG_LEVEL=warn"},
	[PING_STALLED] = {"ping-stalled",
			  "check that both ends and the switches agree on the "
			  "MTU, and look at the ports' error counters"},
	[PING_CORRUPT] = {"ping-corrupt",
			  "keep jobs off these nodes, and test their adapters "
			  "and memory"},
	[PING_MISMATCH] = {"ping-mismatch",
			   "give all nodes the same backend and address "
			   "family; \"fi_resil doctor\" shows what each uses"},
	[PING_UNPAIRED] = {"ping-unpaired",
			   "check the port's address, or leave it out with "
			   "FI_RESIL_HCA"},
	[PING_FEWER_PORTS] = {"ping-fewer-ports",
			      "check that the node sees all its adapters, and "
			      "has the same FI_RESIL_HCA"},
};

static json_t *cut(const char *string, size_t size)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE + 1);

	resil_text_add(&text, "%.*s", (int) size, string);
	return json_text(text.buf);
}

static json_t *pack(const char *cause, const char *text, const char *fix)
{
	return json_pack("{sososo}", "cause", cut(cause, 64), "text",
			 cut(text, RESIL_MESSAGE_SIZE), "fix",
			 cut(fix ? fix : "", 512));
}

json_t *finding_new(enum ping_cause cause, const char *format, ...)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	va_list args;

	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	return pack(causes[cause].id, text.buf, causes[cause].fix);
}

json_t *finding_of_resil(const struct resil_finding *finding)
{
	const struct resil_cause_def *def = &resil_causes[finding->cause];

	return pack(def->id, finding->text.buf,
		    finding->fix.len ? finding->fix.buf : def->fix);
}

json_t *finding_copy(const json_t *foreign)
{
	if (!*string_in(foreign, "cause"))
		return NULL;
	return pack(string_in(foreign, "cause"), string_in(foreign, "text"),
		    string_in(foreign, "fix"));
}

bool finding_is(const json_t *finding, enum ping_cause cause)
{
	return !strcmp(string_in(finding, "cause"), causes[cause].id);
}
