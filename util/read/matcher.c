/* SPDX-License-Identifier: BSD-2-Clause */
/* An Aho-Corasick automaton over the letters and digits of a text. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "clues.h"
#include "matcher.h"

enum {
	SYMBOL_NONE,
	SYMBOL_LETTER,
	SYMBOL_DIGIT = SYMBOL_LETTER + 26,
	SYMBOL_MINUS = SYMBOL_DIGIT + 10,
	SYMBOL_LESS,
	SYMBOL_COUNT,
	/* A flag on a symbol. */
	BEGINS_WORD = 0x80,
};

/* Node 0 is the root, and phrase 0 is none. */
struct trie_node {
	uint16_t next[SYMBOL_COUNT];
	/* The first of the phrases that end here, the suffixes' included. */
	uint16_t phrase;
};

struct phrase {
	uint16_t next;
	uint16_t term;
	uint8_t len;
	bool ends_word;
	bool is_errno;
	bool is_doubtful;
};

struct term {
	struct entry entry;
	uint16_t number;
};

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* A word also begins within "socketConnect" and "700hfi". */
static inline unsigned symbol_at(struct resil_span text, size_t at)
{
	char c, before = ' ';

	if (at >= text.len)
		return SYMBOL_NONE;
	c = text.ptr[at];
	if (at)
		before = text.ptr[at - 1];
	if (is_lower(c))
		return (unsigned) (SYMBOL_LETTER + c - 'a') |
		       (is_lower(before) || is_upper(before) ? 0 : BEGINS_WORD);
	if (is_upper(c))
		return (unsigned) (SYMBOL_LETTER + c - 'A') |
		       (is_upper(before) ? 0 : BEGINS_WORD);
	if (is_digit(c))
		return (unsigned) (SYMBOL_DIGIT + c - '0') |
		       (is_digit(before) ? 0 : BEGINS_WORD);
	if (c == '-' && at + 1 < text.len && is_digit(text.ptr[at + 1]) &&
	    !is_lower(resil_lower(before)) && !is_digit(before))
		return SYMBOL_MINUS | BEGINS_WORD;
	return c == '<' ? SYMBOL_LESS | BEGINS_WORD : SYMBOL_NONE;
}

/* Makes room for one more item, which is zeroed. */
static void *grow(void *items, size_t count, size_t *room, size_t size)
{
	assert(count < UINT16_MAX);
	if (!items || count == *room) {
		*room = count ? 2 * count : 1024;
		items = must_have(realloc(items, *room * size));
	}
	memset((char *) items + count * size, 0, size);
	return items;
}

static uint16_t new_node(struct matcher *matcher)
{
	matcher->nodes = grow(matcher->nodes, matcher->node_count,
			      &matcher->node_room, sizeof(*matcher->nodes));
	return (uint16_t) matcher->node_count++;
}

static uint16_t new_phrase(struct matcher *matcher, struct phrase phrase)
{
	matcher->phrases = grow(matcher->phrases, matcher->phrase_count,
				&matcher->phrase_room, sizeof(phrase));
	matcher->phrases[matcher->phrase_count] = phrase;
	return (uint16_t) matcher->phrase_count++;
}

static void add_phrase(struct matcher *matcher, struct resil_span text,
		       struct phrase phrase)
{
	uint16_t node = 0, child;
	unsigned symbol;
	size_t i;

	for (i = 0; i < text.len; i++) {
		symbol = symbol_at(text, i) & ~(unsigned) BEGINS_WORD;
		if (!symbol)
			continue;
		child = matcher->nodes[node].next[symbol];
		if (!child)
			child = new_node(matcher);
		matcher->nodes[node].next[symbol] = child;
		node = child;
		phrase.len++;
	}
	assert(phrase.len && phrase.len < SCAN_HISTORY);
	phrase.ends_word |= text.ptr[text.len - 1] == '$' ||
			    is_digit(text.ptr[text.len - 1]);
	phrase.next = matcher->nodes[node].phrase;
	matcher->nodes[node].phrase = new_phrase(matcher, phrase);
}

static void add_number(struct matcher *matcher, const char *leads, int number,
		       struct phrase phrase)
{
	struct resil_span rest = resil_span_of(leads), lead;

	while (resil_span_next(&rest, '|', &lead)) {
		RESIL_TEXT(text, 48);

		resil_text_add(&text, "%.*s %d", RESIL_SPAN_ARG(lead), number);
		add_phrase(matcher, resil_span_of(text.buf), phrase);
	}
}

static void add_errno(struct matcher *matcher, struct resil_span name,
		      uint16_t term)
{
	struct phrase phrase = {.term = term, .is_errno = true};
	int number = errno_find(name);

	assert(number);
	add_phrase(matcher, resil_span_of(strerror(number)), phrase);
	phrase.ends_word = true;
	add_phrase(matcher, name, phrase);
	add_number(matcher, "errno|errno is|os error", number, phrase);
	/* -1 is any failure, and other small numbers are often no errors. */
	if (number == EPERM)
		return;
	add_number(matcher, number < 10 ? "errno|err|error|ret|rc|failed" : "",
		   -number, phrase);
	phrase.is_doubtful = true;
	if (number >= 10)
		add_number(matcher,
			   "err|error|error code|ret|rc|returned|failed|with",
			   number, phrase);
}

uint16_t matcher_add(struct matcher *matcher, const char *text)
{
	struct resil_span rest = resil_span_of(text), part;
	struct term *term = table_get(&matcher->terms, rest, sizeof(*term));

	if (term->number)
		return term->number;
	term->number = (uint16_t) table_count(&matcher->terms);
	if (!matcher->nodes) {
		(void) new_node(matcher);
		(void) new_phrase(matcher, (struct phrase){0});
	}
	while (resil_span_next(&rest, '|', &part)) {
		if (*part.ptr == 'E')
			add_errno(matcher, part, term->number);
		else
			add_phrase(matcher, part,
				   (struct phrase){.term = term->number});
	}
	return term->number;
}

static void inherit_phrases(struct matcher *matcher, uint16_t node,
			    uint16_t suffix)
{
	uint16_t *end = &matcher->nodes[node].phrase;

	while (*end)
		end = &matcher->phrases[*end].next;
	*end = matcher->nodes[suffix].phrase;
}

/* Breadth first, so a node's longest suffix is complete before the node. */
void matcher_finish(struct matcher *matcher)
{
	size_t count = matcher->node_count, head, tail = 1, symbol;
	uint16_t *suffixes = must_have(calloc(count, sizeof(*suffixes)));
	uint16_t *queue = must_have(calloc(count, sizeof(*queue)));
	struct trie_node *nodes = matcher->nodes;
	uint16_t node, child, fallback;

	for (head = 0; head < tail; head++) {
		node = queue[head];
		for (symbol = 1; symbol < SYMBOL_COUNT; symbol++) {
			child = nodes[node].next[symbol];
			fallback =
				node ? nodes[suffixes[node]].next[symbol] : 0;
			if (!child) {
				nodes[node].next[symbol] = fallback;
				continue;
			}
			suffixes[child] = fallback;
			inherit_phrases(matcher, child, fallback);
			queue[tail++] = child;
		}
	}
	free(queue);
	free(suffixes);
}

static size_t add_hit(struct hit *hits, size_t count, size_t room,
		      struct hit hit)
{
	size_t i;

	for (i = 0; i < count; i++) {
		if (hits[i].term != hit.term)
			continue;
		if (hits[i].is_doubtful)
			hits[i] = hit;
		return count;
	}
	if (count < room)
		hits[count++] = hit;
	return count;
}

size_t matcher_scan(const struct matcher *matcher, struct scan *scan,
		    struct resil_span line, struct hit *hits, size_t room)
{
	size_t position = scan->position, count = 0, start, i;
	const struct phrase *phrase;
	uint16_t node = scan->node, at;
	unsigned symbol, after;

	for (i = 0; i < line.len; i++) {
		symbol = symbol_at(line, i);
		if (!symbol)
			continue;
		scan->history[position++ % SCAN_HISTORY] = (uint8_t) symbol;
		node = matcher->nodes[node].next[symbol & (BEGINS_WORD - 1)];
		for (at = matcher->nodes[node].phrase; at; at = phrase->next) {
			phrase = &matcher->phrases[at];
			start = position - phrase->len;
			after = phrase->ends_word ? symbol_at(line, i + 1) : 0;
			if (!(scan->history[start % SCAN_HISTORY] &
			      BEGINS_WORD) ||
			    (after && !(after & BEGINS_WORD)))
				continue;
			count = add_hit(hits, count, room,
					(struct hit){start, phrase->term,
						     phrase->is_errno,
						     phrase->is_doubtful});
		}
	}
	scan->position = position;
	scan->node = node;
	return count;
}
