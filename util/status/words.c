/* SPDX-License-Identifier: BSD-2-Clause */
/* The status of a node, for people. */
#include "status.h"

/* Of one peer; --json has more. */
#define MOST_OPS_SHOWN 8

static void show_duration(const json_t *object, const char *key)
{
	RESIL_TEXT(text, 40);

	resil_text_duration(&text, duration_at(object, key));
	show("%s", text.buf);
}

static void show_bytes(const json_t *object, const char *key)
{
	RESIL_TEXT(text, 40);

	resil_text_bytes(&text, count_at(object, key));
	show("%s", text.buf);
}

static void show_op(const json_t *op)
{
	uint64_t tag, ignore;
	RESIL_TEXT(text, 80);

	show("    %-10s ", text_at(op, "kind"));
	if (tag_at(op, "tag", &tag)) {
		resil_text_tag(&text, tag);
		(void) tag_at(op, "ignore", &ignore);
		show("tag %s, ",
		     (ignore & INT32_MAX) == INT32_MAX ? "any" : text.buf);
	}
	if (strcmp(text_at(op, "kind"), "retry") != 0 &&
	    strcmp(text_at(op, "kind"), "peek") != 0) {
		show_bytes(op, "size");
		show(", ");
	}
	show("for ");
	show_duration(op, "age_ms");
	putchar('\n');
}

static void show_count(const json_t *peer, const char *key, const char *noun)
{
	if (count_at(peer, key))
		show(", %zu %s%s", count_at(peer, key), noun,
		     plural(count_at(peer, key)));
}

static void show_link(const json_t *peer)
{
	if (*text_at(peer, "rank"))
		show("  rank %s on %s (%s)", text_at(peer, "rank"),
		     text_at(peer, "host"), text_at(peer, "address"));
	else if (*text_at(peer, "host"))
		show("  %s (%s)", text_at(peer, "host"),
		     text_at(peer, "address"));
	else
		show("  %s", text_at(peer, "address"));
	show(": %s%s, %s; sent ", text_at(peer, "state"),
	     json_object_get(peer, "silent") ? ", its host is silent" : "",
	     text_at(peer, "path"));
	show_bytes(peer, "sent");
	show(", received ");
	show_bytes(peer, "received");
	show_count(peer, "connect_failures", "failed connect");
	show_count(peer, "retransmits", "retransmission");
	putchar('\n');
}

static void show_peer(const json_t *peer)
{
	const json_t *pending = json_object_get(peer, "pending"), *op;
	size_t more = count_at(peer, "more_pending"), i;

	if (!strcmp(text_at(peer, "address"), ANY_PEER))
		show_line("  any peer:");
	else
		show_link(peer);
	json_array_foreach(pending, i, op) {
		if (i < MOST_OPS_SHOWN)
			show_op(op);
		else
			more++;
	}
	if (more)
		show_line("    and %zu more", more);
}

static void show_process(const json_t *process)
{
	const json_t *peer;
	size_t i;

	if (*text_at(process, "rank"))
		show("rank %s%s%s, ", text_at(process, "rank"),
		     *text_at(process, "job") ? " of job " : "",
		     text_at(process, "job"));
	show("process %zu (%s) on %s: %s; ", count_at(process, "pid"),
	     text_at(process, "name"), text_at(process, "host"),
	     text_at(process, "state"));
	if (!json_is_true(json_object_get(process, "rdm"))) {
		show_line("it has no RDM endpoint of resil's own, so no more "
			  "is known");
		return;
	}
	show("called libfabric ");
	show_duration(process, "last_call_ms");
	show(" ago, moved a message ");
	show_duration(process, "still_ms");
	show_line(" ago");
	if (json_object_get(process, "partial"))
		show_line("  (it had no room to record all)");
	json_array_foreach(json_object_get(process, "peers"), i, peer)
		show_peer(peer);
}

void status_print_words(const json_t *report)
{
	const json_t *processes = json_object_get(report, "processes"),
		     *process;
	size_t elsewhere = count_at(report, "elsewhere"), i;

	json_array_foreach(processes, i, process)
		show_process(process);
	if (!json_array_size(processes))
		show_line("No resil process is to be seen on %s.",
			  text_at(report, "host"));
	if (elsewhere)
		show_line(
			"--all shows %zu more, in containers with a host name "
			"and network of their own.",
			elsewhere);
}
