/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdlib.h>

#include "label.h"

#define SHORTEST_RULE 10

static size_t count_while(struct resil_span text, size_t at, const char *set)
{
	while (at < text.len && text.ptr[at] && strchr(set, text.ptr[at]))
		at++;
	return at;
}

static size_t word_end(struct resil_span text, size_t at)
{
	while (at < text.len && text.ptr[at] > 0 &&
	       (isalnum(text.ptr[at]) ||
		(text.ptr[at] && strchr("._-@+,/[]<>", text.ptr[at]))))
		at++;
	return at;
}

static bool is_rank(struct resil_span word)
{
	return count_while(word, 0, "0123456789") == word.len;
}

/*
 * "  12: " of srun, "P1 12: " of its heterogeneous jobs, "node1: " of pdsh and
 * clush, "[12] " of Hydra, "[1,12]<stdout>:" of Open MPI, "file:" of grep.
 */
struct label label_take(struct resil_span *line)
{
	size_t start = count_while(*line, 0, " "), end = word_end(*line, start);
	struct resil_span word = {line->ptr + start, end - start}, rest;
	bool component =
		word.len > 1 && *word.ptr == 'P' &&
		is_rank((struct resil_span){word.ptr + 1, word.len - 1}) &&
		count_while(*line, end, " ") > end;
	struct label label = {{"", 0}};

	if (component)
		end = word_end(*line, count_while(*line, end, " "));
	word.len = end - start;
	rest = (struct resil_span){line->ptr + end, line->len - end};
	if (!word.len)
		return label;

	if (resil_span_skip(&rest, ":")) {
		/* Open MPI adds no space, so one there is the program's. */
		if (*word.ptr != '[' && resil_span_skip(&rest, " "))
			label.names_hosts = !component && !is_rank(word);
	} else if (word.len < 3 || *word.ptr != '[' ||
		   word.ptr[word.len - 1] != ']' ||
		   !resil_span_skip(&rest, " ")) {
		return label;
	}
	label.text = word;
	*line = rest;
	return label;
}

bool heading_take(struct heading *heading, struct resil_span line)
{
	struct resil_span hosts = {line.ptr, word_end(line, 0)};
	size_t rule = count_while(line, 0, "-");

	if (rule >= SHORTEST_RULE && count_while(line, rule, " ") == line.len) {
		heading->hosts.len = 0;
		if (heading->state == HEADING_NAMED)
			buffer_printf(&heading->hosts, "%s",
				      heading->candidate.bytes);
		heading->state = heading->state == HEADING_NAMED ?
					 HEADING_NONE :
					 HEADING_OPEN;
		return true;
	}
	if (heading->state == HEADING_OPEN && hosts.len &&
	    count_while(line, hosts.len, " (0123456789)") == line.len) {
		heading->candidate.len = 0;
		buffer_add(&heading->candidate, hosts);
		heading->state = HEADING_NAMED;
		return true;
	}
	heading->state = HEADING_NONE;
	return false;
}

void heading_free(struct heading *heading)
{
	free(heading->candidate.bytes);
	free(heading->hosts.bytes);
}
