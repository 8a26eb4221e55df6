/* SPDX-License-Identifier: BSD-2-Clause */
/* The one table behind parsing, "fi_info -e" and the man page. */
#include "resil_settings.h"

#define FIELD(name) offsetof(struct resil_settings, name)

const struct resil_setting_def resil_setting_defs[RESIL_SETTING_COUNT] = {
	[RESIL_SET_BACKEND] =
		{
			.name = "BACKEND",
			.type = &resil_type_backends,
			.offset = FIELD(backends),
			.initial = "",
			.help = "The backends to try, in order, where "
				"FI_PROVIDER or a hint names only \"resil\". "
				"Unset: the fabric hardware that the host has, "
				"or tcp on a host with none.",
		},
	[RESIL_SET_CONNECT_TIMEOUT] =
		{
			.name = "CONNECT_TIMEOUT",
			.type = &resil_type_timeout,
			.offset = FIELD(retry.timeout),
			.initial = "60s",
			.help = "The deadline for reaching one peer. 0 allows "
				"one attempt, and inf sets no deadline.",
		},
	[RESIL_SET_BACKOFF_MIN] =
		{
			.name = "BACKOFF_MIN",
			.type = &resil_type_wait,
			.offset = FIELD(retry.min_wait),
			.initial = "10ms",
			.help = "The wait after the first failed attempt. It "
				"doubles with each further one, and jitter "
				"shortens it by up to half.",
		},
	[RESIL_SET_BACKOFF_MAX] =
		{
			.name = "BACKOFF_MAX",
			.type = &resil_type_wait,
			.offset = FIELD(retry.max_wait),
			.initial = "1s",
			.help = "The longest wait between two attempts.",
		},
	[RESIL_SET_MEMLOCK] =
		{
			.name = "MEMLOCK",
			.type = &resil_type_word,
			.offset = FIELD(memlock),
			.words = (const char *const[]){"fit", "strict", "off",
						       NULL},
			.initial = "fit",
			.help = "What to do when locked memory is short. fit: "
				"pin less and run slower. strict: refuse to "
				"start. off: do not check.",
		},
	[RESIL_SET_RAISE_LIMITS] =
		{
			.name = "RAISE_LIMITS",
			.type = &resil_type_flag,
			.offset = FIELD(raise_limits),
			.initial = "yes",
			.help = "Whether to raise a soft limit on locked "
				"memory or open files that is in the way, up "
				"to the hard one.",
		},
	[RESIL_SET_HCA] =
		{
			.name = "HCA",
			.type = &resil_type_pin,
			.offset = FIELD(hca),
			.initial = "all",
			.help = "The ports that may be used, in order of "
				"preference: by device, device:port, interface "
				"or subnet. Names match whole. Interfaces and "
				"subnets also pin tcp.",
		},
	[RESIL_SET_HCA_POLICY] =
		{
			.name = "HCA_POLICY",
			.type = &resil_type_word,
			.offset = FIELD(hca_policy),
			.words = (const char *const[]){"connected", "all",
						       "first", "nearest",
						       "spread", NULL},
			.initial = "connected",
			.help = "Which of the allowed ports are offered. "
				"connected: the best one, and those with a "
				"route to its subnet. first, nearest and "
				"spread offer one port: the best, the one "
				"nearest the process's CPUs, or the next for "
				"each local rank.",
		},
	[RESIL_SET_MR_CACHE] =
		{
			.name = "MR_CACHE",
			.type = &resil_type_word,
			.offset = FIELD(mr_cache),
			.words = (const char *const[]){"try", "require", "off",
						       NULL},
			.initial = "try",
			.help = "What to do when the backend's cache of "
				"registrations cannot start. try: use another, "
				"or none, and say so. require: use another, or "
				"fail. off: nothing.",
		},
	[RESIL_SET_GNI_ALT] =
		{
			.name = "GNI_ALT",
			.type = &resil_type_path,
			.offset = FIELD(gni_alt),
			.initial = "",
			.help = "A loadable gni provider built without kdreg. "
				"By default resil/libgnix-fi.so in the libdir "
				"that resil was configured with.",
		},
	[RESIL_SET_FAILOVER] =
		{
			.name = "FAILOVER",
			.type = &resil_type_failover,
			.offset = FIELD(failover),
			.words = (const char *const[]){"no", "yes", "auto",
						       NULL},
			.initial = "no",
			.help = "Experimental. Whether the connections of RDM "
				"endpoints move to another port, or to tcp if "
				"that is allowed, when their path fails or is "
				"sick. With yes, an address names all of its "
				"ports, and every peer must have failover. "
				"With auto, addresses stay plain, and a peer "
				"without it is served on one path.",
		},
	[RESIL_SET_PEER_TIMEOUT] =
		{
			.name = "PEER_TIMEOUT",
			.type = &resil_type_patience,
			.offset = FIELD(peer_timeout),
			.initial = "30s",
			.help = "A connected peer whose host has answered "
				"nothing for this time is taken for lost; with "
				"failover, so is one that no path has reached "
				"for this time and a second. Also how long a "
				"peer that has died may take to come back, and "
				"how long "
				"closing waits for peers that take none of the "
				"sends still under way.",
		},
	[RESIL_SET_ON_LOSS] =
		{
			.name = "ON_LOSS",
			.type = &resil_type_word,
			.offset = FIELD(on_loss),
			.words = (const char *const[]){"fail", "wait", "exit",
						       NULL},
			.initial = "fail",
			.help = "What an RDM endpoint does once a peer has "
				"been gone for FI_RESIL_PEER_TIMEOUT. fail: "
				"fail the receives that name it. wait: leave "
				"them posted. exit: end this process with "
				"status 69, whatever it waits for.",
		},
	[RESIL_SET_STALL_WARNING] =
		{
			.name = "STALL_WARNING",
			.type = &resil_type_patience,
			.offset = FIELD(stall_warning),
			.initial = "10m",
			.help = "After waiting this long for one peer, an RDM "
				"endpoint asks it, and warns if it does not "
				"answer or the waits form a circle. Nothing "
				"fails.",
		},
	[RESIL_SET_CLOSE_ON_FORK] =
		{
			.name = "CLOSE_ON_FORK",
			.type = &resil_type_flag,
			.offset = FIELD(close_on_fork),
			.initial = "yes",
			.help = "Whether a child of fork() loses its parent's "
				"connections, so that it cannot hide the "
				"parent's death. Say no if the child uses "
				"them.",
		},
	[RESIL_SET_RDM] =
		{
			.name = "RDM",
			.type = &resil_type_word,
			.offset = FIELD(rdm),
			.words = (const char *const[]){"resil", "rxm", NULL},
			.initial = "resil",
			.help = "Whose RDM endpoint runs over verbs, tcp and "
				"scif. With libfabric's rxm there is no "
				"memlock budget and no failover, and a lost "
				"peer may leave operations hanging.",
		},
	[RESIL_SET_UNEXPECTED_LIMIT] =
		{
			.name = "UNEXPECTED_LIMIT",
			.type = &resil_type_size,
			.offset = FIELD(unexpected_limit),
			.initial = "256M",
			.help = "How much an RDM endpoint holds of messages "
				"that no receive has matched. Past that, "
				"senders with resil keep the data of all above "
				"192 bytes, and those sends complete only when "
				"they are matched.",
		},
	[RESIL_SET_LOG] =
		{
			.name = "LOG",
			.type = &resil_type_word,
			.offset = FIELD(log),
			.words = resil_level_names,
			.initial = "warn",
			.help = "Which messages go to standard error.",
		},
	[RESIL_SET_EVENTS] =
		{
			.name = "EVENTS",
			.type = &resil_type_path,
			.offset = FIELD(events),
			.initial = "",
			.help = "Where to record events as JSON Lines: syslog, "
				"or a file. In its name %h is the host, %j the "
				"job, %p the process, %r the rank and %% a "
				"percent sign.",
		},
	[RESIL_SET_CONFIG] =
		{
			.name = "CONFIG",
			.type = &resil_type_path,
			.offset = FIELD(config),
			.initial = RESIL_SYSCONFDIR "/resil.conf",
			.help = "The site file, which holds defaults as "
				"NAME=value lines. The environment outranks "
				"it. Empty: read none.",
		},
};
