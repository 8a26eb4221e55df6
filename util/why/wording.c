/* SPDX-License-Identifier: BSD-2-Clause */
/* Each finding and its evidence, as sentences in JSON. */
#include <stdlib.h>

#include "why.h"

/* Of a cause that is no circle. */
#define MOST_DETAILS 5

static const struct {
	const char *id;
	/* After "which", for one and for several. */
	const char *one, *several;
	const char *fix;
} kinds[] = {
	[FOUND_STOPPED] =
		{"stopped", "is stopped", "are stopped",
		 "send SIGCONT, resume the job, or detach the debugger"},
	[FOUND_GONE] =
		{"gone", "has died", "have died",
		 "look for its own error, or for the kernel's in that node's "
		 "log; FI_RESIL_ON_LOSS says what such a job does"},
	[FOUND_CUT] = {"cut-off", "is cut off from the fabric",
		       "are cut off from the fabric",
		       "check that node's port, cable and firewall; \"fi_resil "
		       "ping\" confirms it"},
	[FOUND_LINK] =
		{"broken-link", NULL, NULL,
		 "run \"fi_resil ping\" on those nodes and a third, which "
		 "tells the end that is at fault"},
	[FOUND_SILENT] = {"no-report", "gave no report", "gave no report",
			  "check that the node is up, and add its \"fi_resil "
			  "status --json\""},
	[FOUND_ENDED] = {"ended", "has closed its endpoint",
			 "have closed their endpoints",
			 "look for a send that is missing, or for a rank that "
			 "finishes early"},
	[FOUND_BUSY] = {"busy", "runs, but has not called libfabric",
			"run, but have not called libfabric",
			"it computes, loops or waits elsewhere: ask again "
			"later, or look at its stack with \"gdb -p PID\""},
	[FOUND_DEADLOCK] =
		{"deadlock", NULL, NULL,
		 "look at the order of those ranks' sends and receives"},
	[FOUND_UNSEEN] = {"unseen", "waits for no peer that resil can see",
			  "wait for no peer that resil can see",
			  "look for a wildcard receive or a wait in shared "
			  "memory, with \"gdb -p PID\""},
};

const char *finding_id(const struct finding *finding)
{
	return finding->receiver ? "wrong-tag" : kinds[finding->kind].id;
}

static void add_tag(struct buffer *text, const char *before, struct tag tag)
{
	RESIL_TEXT(words, 60);

	resil_text_tag(&words, tag.bits);
	if ((tag.ignore & INT32_MAX) == INT32_MAX)
		buffer_printf(text, "%sany tag", before);
	else
		buffer_printf(text, "%stag %s", before, words.buf);
}

static void add_waiting(struct buffer *text, const struct finding *finding,
			const char *more)
{
	buffer_printf(text, "%zu%s rank%s wait%s%s for ", finding->waiting,
		      more, plural(finding->waiting),
		      finding->waiting == 1 ? "s" : "",
		      finding->direct < finding->waiting ?
			      ", directly or through others," :
			      "");
}

static void add_circle(struct buffer *text, const struct finding *finding)
{
	buffer_printf(text, finding->is_doubtful ? "Possible deadlock: " :
						   "Deadlock: ");
	add_ranks(text, &finding->culprits);
	buffer_printf(text, finding->culprits.count == 1 ?
				    " waits for itself" :
				    " wait for each other in a circle");
	if (!finding->waiting)
		return;
	buffer_printf(text, ", and ");
	add_waiting(text, finding, " more");
	buffer_printf(text, finding->culprits.count == 1 ? "it" : "them");
}

static void add_link(struct buffer *text, const struct finding *finding)
{
	add_hosts(text,
		  "Data does not arrive, or only slowly, between nodes of ",
		  &finding->culprits);
	buffer_printf(text, ": that holds up %zu ranks",
		      finding->culprits.count + finding->waiting);
}

static void add_state(struct buffer *text, const struct finding *finding)
{
	const struct rank *rank = finding->culprits.items[0];
	bool is_one = finding->culprits.count == 1, are_silent = true;
	uint64_t last_call = RESIL_NEVER;
	size_t i;

	if (finding->kind == FOUND_BUSY && is_one && rank->is_blocked)
		buffer_printf(text, "is blocked in the kernel, and has not "
				    "called libfabric");
	else
		buffer_printf(text, "%s",
			      is_one ? kinds[finding->kind].one :
				       kinds[finding->kind].several);
	for (i = 0; i < finding->culprits.count; i++) {
		rank = finding->culprits.items[i];
		last_call = RESIL_MIN(last_call, rank->last_call);
		are_silent &= rank->is_silent;
	}
	if (finding->kind == FOUND_BUSY)
		add_duration(text, is_one ? " for " : " for at least ",
			     last_call);
	if (finding->kind == FOUND_SILENT && are_silent)
		buffer_printf(text, "; nothing answers there over the fabric");
}

static json_t *sentence_of(const struct finding *finding)
{
	struct buffer text = {0};

	if (finding->kind == FOUND_DEADLOCK) {
		add_circle(&text, finding);
	} else if (finding->kind == FOUND_LINK) {
		add_link(&text, finding);
	} else {
		if (finding->waiting)
			add_waiting(&text, finding, "");
		add_ranks(&text, &finding->culprits);
		buffer_printf(&text, finding->waiting ? ", which " : " ");
		add_state(&text, finding);
	}
	buffer_printf(&text, ".");
	return buffer_json(&text);
}

static json_t *wrong_tag_sentence(const struct finding *finding)
{
	struct buffer text = {0};

	buffer_printf(
		&text,
		finding->kind == FOUND_BUSY ?
			"Wrong tag, unless the message is still to come: " :
			"Wrong tag: ");
	add_rank(&text, finding->receiver->from);
	add_tag(&text, " waits for ", finding->wanted);
	buffer_printf(&text, finding->receiver->to ? " from " :
						     " from any rank, but ");
	add_rank(&text, finding->sender->to);
	add_tag(&text,
		finding->receiver->to ? ", which has sent it " :
					" has sent it ",
		finding->sent);
	buffer_printf(&text, ".");
	return buffer_json(&text);
}

static json_t *wait_sentence(const struct wait *wait)
{
	struct buffer text = {0};

	add_rank(&text, wait->from);
	add_duration(&text, " has waited ", wait->age);
	buffer_printf(&text,
		      wait->is_receive ? " for a message" : " with a transfer");
	if (wait->is_tagged)
		add_tag(&text, " of ", wait->tag);
	buffer_printf(&text, wait->is_receive ? " from " : " to ");
	add_rank(&text, wait->to);
	return buffer_json(&text);
}

static json_t *process_sentence(const struct rank *rank)
{
	struct buffer text = {0};

	add_rank(&text, rank);
	buffer_printf(&text, " is process %zu", rank->pid);
	if (rank->is_rdm)
		add_duration(&text, "; its last call of libfabric was ",
			     rank->last_call);
	buffer_printf(&text, rank->is_rdm ? " ago" : "");
	return buffer_json(&text);
}

/* A circle is given whole; for the others a sample will do. */
static void add_details(json_t *details, const struct finding *finding)
{
	const struct rank *rank;
	const struct wait *wait;
	size_t i, j;

	for (i = 0; i < finding->culprits.count; i++) {
		rank = finding->culprits.items[i];
		if (finding->kind == FOUND_DEADLOCK) {
			json_array_append_new(
				details, wait_sentence(rank->next_in_circle));
			continue;
		}
		if (i < 3 && *rank->rank && rank->has_reported &&
		    finding->kind != FOUND_CUT && finding->kind != FOUND_LINK)
			json_array_append_new(details, process_sentence(rank));
		for (j = 0; j < rank->waiters.count &&
			    json_array_size(details) < MOST_DETAILS;
		     j++) {
			wait = rank->waiters.items[j];
			if (wait->from->finding == finding &&
			    (wait->from->depth || finding->kind == FOUND_LINK))
				json_array_append_new(details,
						      wait_sentence(wait));
		}
	}
}

json_t *finding_json(const struct finding *finding)
{
	json_t *details = json_array(), *ranks = json_array();
	const struct rank *rank;
	size_t i;

	for (i = 0; i < finding->culprits.count; i++) {
		rank = finding->culprits.items[i];
		if (*rank->rank)
			json_array_append_new(ranks, json_text(rank->rank));
	}
	if (finding->receiver)
		json_array_append_new(details, sentence_of(finding));
	add_details(details, finding);
	return json_pack(
		"{ss so so so sI so ss}", "cause", finding_id(finding), "text",
		finding->receiver ? wrong_tag_sentence(finding) :
				    sentence_of(finding),
		"ranks", ranks, "nodes", hosts_of(&finding->culprits),
		"waiting", (json_int_t) finding->waiting, "details", details,
		"fix",
		finding->receiver ?
			"compare the tags of that send and that receive" :
			kinds[finding->kind].fix);
}
