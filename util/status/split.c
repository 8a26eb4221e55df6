/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A report that is too long for one line goes out as several, whose lists add
 * up.  Each repeats the node, process and peer that it is in the middle of.
 */
#include "../read/parts.h"
#include "status.h"

/* Within what the readers take, even once it is pretty-printed. */
#define LONGEST_LINE_PRINTED ((size_t) 64 << 10)
#define LEVELS		     3

static const char *const lists[LEVELS] = {"processes", "peers", "pending"};

struct splitter {
	size_t limit, size;
	/* The node, process and peer that it is in: whole, and in this line. */
	json_t *whole[LEVELS], *open[LEVELS];
	bool has_failed;
};

static size_t size_of(const json_t *json)
{
	return json_dumpb(json, NULL, 0, REPORT_FORMAT) + 1;
}

/* Without its list, if its level has one. */
static json_t *head_of(json_t *item, size_t level)
{
	json_t *head = json_copy(item);

	if (level < LEVELS)
		json_object_set_new(head, lists[level], json_array());
	return head;
}

static void put(struct splitter *splitter, json_t *head, size_t level)
{
	splitter->size += size_of(head);
	if (level)
		json_array_append_new(json_object_get(splitter->open[level - 1],
						      lists[level - 1]),
				      head);
	if (level < LEVELS)
		splitter->open[level] = head;
}

static void end_line(struct splitter *splitter)
{
	splitter->has_failed |= !print_json_line(splitter->open[0]);
	json_decref(splitter->open[0]);
	splitter->size = 0;
}

static void add(struct splitter *splitter, json_t *item, size_t level)
{
	json_t *head = head_of(item, level);
	size_t i;

	if (level && splitter->size + size_of(head) > splitter->limit) {
		end_line(splitter);
		for (i = 0; i < level; i++)
			put(splitter, head_of(splitter->whole[i], i), i);
	}
	put(splitter, head, level);
	if (level < LEVELS)
		splitter->whole[level] = item;
}

bool status_print_json(json_t *report)
{
	struct splitter splitter = {srun_would_mix() ? LONGEST_PART :
						       LONGEST_LINE_PRINTED};
	json_t *process, *peer, *op;
	size_t i, j, k;

	add(&splitter, report, 0);
	json_array_foreach(json_object_get(report, lists[0]), i, process) {
		add(&splitter, process, 1);
		json_array_foreach(json_object_get(process, lists[1]), j,
				   peer) {
			add(&splitter, peer, 2);
			json_array_foreach(json_object_get(peer, lists[2]), k,
					   op)
				add(&splitter, op, 3);
		}
	}
	end_line(&splitter);
	return !splitter.has_failed;
}
