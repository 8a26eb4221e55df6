/* SPDX-License-Identifier: BSD-2-Clause */
/* Ranks, hosts and times in words, however many there are. */
#include <stdlib.h>

#include "why.h"

/* A longer list of ranks or hosts is given as a count. */
#define LONGEST_LIST 60

json_t *buffer_json(struct buffer *buffer)
{
	json_t *json = json_text(buffer->bytes);

	free(buffer->bytes);
	*buffer = (struct buffer){0};
	return json;
}

json_t *hosts_of(const struct list *ranks)
{
	const struct rank *rank;
	struct table hosts = {0};
	json_t *json;
	size_t i;

	for (i = 0; i < ranks->count; i++) {
		rank = ranks->items[i];
		if (rank->host)
			set_add(&hosts, rank->host->entry.key);
	}
	json = host_set_json(&hosts);
	table_free(&hosts, NULL);
	return json;
}

void add_host_set(struct buffer *text, const json_t *hosts)
{
	if (count_at(hosts, "count") > 1 &&
	    strlen(text_at(hosts, "hostlist")) > LONGEST_LIST)
		buffer_printf(text, "%zu nodes", count_at(hosts, "count"));
	else
		buffer_printf(text, "%s", text_at(hosts, "hostlist"));
}

void add_hosts(struct buffer *text, const char *before,
	       const struct list *ranks)
{
	json_t *hosts = hosts_of(ranks);

	if (count_at(hosts, "count")) {
		buffer_printf(text, "%s", before);
		add_host_set(text, hosts);
	}
	json_decref(hosts);
}

static int number_order(const void *a, const void *b)
{
	RESIL_LOWER_FIRST(*(const unsigned *) a, *(const unsigned *) b);
	return 0;
}

/* "0-3,8".  False if one has no number, or the list is too long. */
static bool fold_ranks(const struct list *ranks, struct resil_text *text)
{
	unsigned *numbers =
		must_have(calloc(ranks->count + 1, sizeof(*numbers)));
	bool are_numbers = true;
	size_t i, first;

	for (i = 0; i < ranks->count && are_numbers; i++)
		are_numbers = resil_span_number(
			resil_span_of(((struct rank *) ranks->items[i])->rank),
			INT32_MAX, &numbers[i]);
	qsort(numbers, ranks->count, sizeof(*numbers), number_order);
	for (i = 0; i < ranks->count && are_numbers; i++) {
		for (first = i;
		     i + 1 < ranks->count && numbers[i + 1] == numbers[i] + 1;)
			i++;
		resil_text_add(text, "%s%u", first ? "," : "", numbers[first]);
		if (numbers[i] > numbers[first])
			resil_text_add(text, "-%u", numbers[i]);
	}
	free(numbers);
	return are_numbers && text->len <= LONGEST_LIST;
}

void add_rank(struct buffer *text, const struct rank *rank)
{
	if (*rank->rank)
		buffer_printf(text, "rank %s", rank->rank);
	else if (rank->has_reported)
		buffer_printf(text, "process %zu", rank->pid);
	else
		buffer_printf(text, "the peer at %s", rank->entry.key + 1);
	if (rank->host)
		buffer_printf(text, " on %s", rank->host->entry.key);
}

void add_ranks(struct buffer *text, const struct list *ranks)
{
	RESIL_TEXT(folded, (size_t) 2 * LONGEST_LIST);

	if (ranks->count == 1) {
		add_rank(text, ranks->items[0]);
		return;
	}
	if (fold_ranks(ranks, &folded))
		buffer_printf(text, "ranks %s", folded.buf);
	else
		buffer_printf(text, "%zu ranks", ranks->count);
	add_hosts(text, " on ", ranks);
}

void add_duration(struct buffer *text, const char *before, uint64_t duration)
{
	RESIL_TEXT(words, 40);

	resil_text_duration(&words, duration);
	buffer_printf(text, "%s%s", before, words.buf);
}
