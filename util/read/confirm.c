/* SPDX-License-Identifier: BSD-2-Clause */
/* The catalogue's causes, with a way to confirm each. */
#include "clues.h"

static const char ask_doctor[] = "run \"fi_resil doctor\" on that node, as "
				 "that user and from within a job";
static const char ask_events[] = "run again with FI_RESIL_EVENTS set, and give "
				 "the files to \"fi_resil events\"";
static const char ask_settings[] =
	"\"fi_resil settings\" shows each value and where it came from";
static const char ask_memlock[] =
	"run \"fi_resil doctor\" or \"ulimit -l\" where the ranks run, started "
	"as they are: a job step or a card has its own limit, not the login "
	"shell's";
static const char ask_why[] =
	"while the job is stuck, \"fi_resil why --job ID\" "
	"says who waits for whom";
static const char ask_ping[] =
	"start \"fi_resil ping\" as ranks on the job's nodes, which names the "
	"bad ones; \"ip route get ADDRESS\" shows the way that a node takes to "
	"a peer";

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each has its designator. */
static const char *const confirmations[RESIL_CAUSE_COUNT] = {
	[RESIL_SETTING_INVALID] = ask_settings,
	[RESIL_SETTING_UNKNOWN] = ask_settings,
	[RESIL_CONFIG_INVALID] = ask_settings,
	[RESIL_CONFIG_UNREADABLE] = ask_settings,
	[RESIL_EVENTS_UNWRITABLE] = ask_settings,
	[RESIL_CONNECT_REFUSED] =
		"look for an earlier error of the peer's rank; \"fi_resil "
		"events\" names the peer that the others blame",
	[RESIL_CONNECT_UNREACHABLE] = ask_ping,
	[RESIL_CONNECT_NO_ANSWER] = ask_ping,
	[RESIL_CONNECT_FAILED] = ask_ping,
	[RESIL_CONNECT_REJECTED] =
		"compare \"env | grep FI_OFI_RXM\" between the ranks",
	[RESIL_QUEUE_FITTED] =
		"the job starts with FI_UNIVERSE_SIZE=16, or through resil; "
		"\"ibv_devinfo -v\" gives the device's max_cqe",
	[RESIL_MEMLOCK_LOW] = ask_memlock,
	[RESIL_MEMLOCK_FIT] = ask_memlock,
	[RESIL_MEMLOCK_EXHAUSTED] = ask_memlock,
	[RESIL_MEMLOCK_PLAIN_PEER] = ask_memlock,
	[RESIL_FILES_EXHAUSTED] =
		"hold \"ulimit -n\", from within a job, against the entries of "
		"a rank's /proc/PID/fd",
	[RESIL_DEVICE_EXHAUSTED] = ask_doctor,
	[RESIL_ARP_UNSAFE] =
		"\"fi_resil doctor\" points out ports that share a subnet; the "
		"job should work when held to one, as with FI_RESIL_HCA=ib0",
	[RESIL_HINTS_UNMET] = "run again with FI_LOG_LEVEL=info, and each "
			      "provider says which hint it cannot meet",
	[RESIL_KDREG_UNUSABLE] =
		"\"ls -l /proc/PID/fd\" of a rank shows /dev/kdreg open after "
		"MPI_Init, and a job of one rank works; \"fi_resil doctor\" "
		"checks the device itself",
	[RESIL_UDREG_FULL] =
		"see whether MPICH_GNI_NDREG_ENTRIES is unset in the job",
	[RESIL_PEER_LOST] = "\"fi_resil events\" names the peer that the "
			    "others blame; look for an earlier error there",
	[RESIL_PEER_STALLED] = ask_why,
	[RESIL_DEADLOCK] = ask_why,
	[RESIL_PING_SILENT] = ask_doctor,
	[RESIL_PING_LOST] = ask_doctor,
	[RESIL_PING_HANG] = ask_doctor,
	[RESIL_PING_CRASH] = ask_doctor,
	[RESIL_PING_FAILED] = ask_doctor,
	[RESIL_PING_STALLED] = ask_doctor,
	[RESIL_PING_CORRUPT] = ask_doctor,
	[RESIL_PING_MISMATCH] = ask_doctor,
	[RESIL_PING_UNPAIRED] = ask_doctor,
	[RESIL_PING_FEWER_PORTS] = ask_doctor,
	[RESIL_SCIF_NO_NODE] = ask_doctor,
	[RESIL_SCIF_CARD_DOWN] = ask_doctor,
	[RESIL_SCIF_CARD_LOST] = ask_doctor,
	[RESIL_SCIF_COI_DOWN] =
		"\"fi_resil doctor\" on the host tries the daemon's port; on "
		"the card, run \"pidof coi_daemon\" and \"id micuser\"",
	[RESIL_STALE_STATE] = "run \"fi_resil doctor --json\" on all the job's "
			      "nodes, over pdsh or clush, and pipe it to "
			      "\"fi_resil compare --expect HOSTLIST\"",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

enum resil_cause cause_find(struct resil_span id)
{
	RESIL_TEXT(plain, 80);
	size_t i;

	if (resil_span_skip(&id, "[") && id.len && id.ptr[id.len - 1] == ']')
		id.len--;
	resil_text_add(&plain, "%.*s", RESIL_SPAN_ARG(id));
	for (i = 0; i < plain.len; i++) {
		if (plain.buf[i] == '_' || plain.buf[i] == ' ')
			plain.buf[i] = '-';
	}
	for (i = 0; i < RESIL_CAUSE_COUNT; i++) {
		if (resil_span_is(resil_span_of(plain.buf), resil_causes[i].id))
			break;
	}
	return (enum resil_cause) i;
}

json_t *cause_json(enum resil_cause cause)
{
	const struct resil_cause_def *def = &resil_causes[cause];
	const char *confirm = confirmations[cause];

	if (!confirm && def->level != RESIL_INFO)
		confirm = def->node_wide ? ask_doctor : ask_events;
	return json_pack(
		"{ss ss ss ss? ss?}", "cause", def->id, "level",
		def->level == RESIL_WARN ? "warning" :
					   resil_level_names[def->level],
		"meaning", def->meaning, "confirm", confirm, "fix", def->fix);
}
