/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "hostlist.h"

#define MOST_DIGITS   9
#define MOST_BRACKETS 8

struct range {
	unsigned first;
	unsigned last;
	int width;
	size_t longest;
};

static bool is_host_char(char c)
{
	return (c > 0 && isalnum(c)) || (c && strchr("._-:@+", c));
}

static const char *parse_range(struct resil_span text, struct range *range)
{
	struct resil_span first, last;

	(void) resil_span_next(&text, '-', &first);
	first = resil_span_trim(first);
	last = text.ptr ? resil_span_trim(text) : first;
	if (!resil_span_number(first, INT_MAX, &range->first) ||
	    !resil_span_number(last, INT_MAX, &range->last) ||
	    first.len > MOST_DIGITS || last.len > MOST_DIGITS)
		return "brackets hold numbers of up to 9 digits, as in "
		       "node[01-04,09]";
	range->width = (int) first.len;
	range->longest = RESIL_MAX(first.len, last.len);
	return range->first > range->last ? "a range runs backwards" : NULL;
}

/* Takes "prefix[ranges]" off a term.  ranges->ptr is NULL for a last suffix. */
static void next_part(struct resil_span *term, struct resil_span *prefix,
		      struct resil_span *ranges)
{
	*ranges = (struct resil_span){0};
	(void) resil_span_next(term, '[', prefix);
	(void) resil_span_next(term, ']', ranges);
}

static const char *measure_ranges(struct resil_span ranges, uint64_t *count,
				  size_t *digits)
{
	struct resil_span part;
	struct range range;
	const char *wrong;

	*digits = 0;
	for (*count = 0; resil_span_next(&ranges, ',', &part);
	     *count += range.last - range.first + 1) {
		wrong = parse_range(part, &range);
		if (wrong)
			return wrong;
		*digits = RESIL_MAX(*digits, range.longest);
	}
	return NULL;
}

/* Counts without expanding, so that a vast range is refused at once. */
static const char *measure(struct resil_span term, uint64_t *count)
{
	struct resil_span prefix, ranges;
	size_t len = 0, brackets = 0, digits, i;
	const char *wrong;
	uint64_t factor;

	for (*count = 1; term.ptr;) {
		next_part(&term, &prefix, &ranges);
		for (i = 0; i < prefix.len; i++) {
			if (!is_host_char(prefix.ptr[i]))
				return "it has a character that no host name "
				       "has";
		}
		len += prefix.len;
		if (!ranges.ptr)
			break;
		if (!term.ptr)
			return "a bracket is not closed";
		if (++brackets > MOST_BRACKETS)
			return "a name has more than 8 pairs of brackets";
		wrong = measure_ranges(ranges, &factor, &digits);
		if (wrong)
			return wrong;
		len += digits;
		*count = RESIL_MIN(*count * RESIL_MIN(factor, MOST_HOSTS + 1),
				   MOST_HOSTS + 1);
	}
	return len > LONGEST_HOST ? "a name is longer than 255 characters" :
				    NULL;
}

/* "name" is a copy, so each call writes over what the one before it added. */
static void expand(struct resil_span term, struct resil_text name,
		   struct table *hosts)
{
	struct resil_span prefix, ranges, part;
	struct resil_text longer;
	struct range range;

	next_part(&term, &prefix, &ranges);
	resil_text_add(&name, "%.*s", (int) prefix.len, prefix.ptr);
	if (!ranges.ptr)
		set_add(hosts, name.buf);
	while (resil_span_next(&ranges, ',', &part) &&
	       !parse_range(part, &range)) {
		for (; range.first <= range.last; range.first++) {
			longer = name;
			resil_text_add(&longer, "%0*u", range.width,
				       range.first);
			expand(term, longer, hosts);
		}
	}
}

/* Commas and blanks part the terms, except within brackets. */
static bool next_term(struct resil_span *text, struct resil_span *term)
{
	static const char separators[] = ", \t\r\n";
	bool inside = false;

	while (text->len && strchr(separators, *text->ptr))
		*text = (struct resil_span){text->ptr + 1, text->len - 1};
	for (*term = (struct resil_span){text->ptr, 0}; text->len;
	     term->len++, text->ptr++, text->len--) {
		if (*text->ptr == '[' || *text->ptr == ']')
			inside = *text->ptr == '[';
		else if (!inside && strchr(separators, *text->ptr))
			break;
	}
	return term->len;
}

const char *hostlist_count(struct resil_span text, size_t most, size_t *total)
{
	struct resil_span term;
	const char *wrong;
	uint64_t count;

	*total = 0;
	while (next_term(&text, &term)) {
		wrong = measure(term, &count);
		if (wrong)
			return wrong;
		*total += count;
		if (*total > most)
			return "it names more than 1,000,000 hosts";
	}
	return *total ? NULL : "it names no host";
}

const char *hostlist_expand(struct resil_span text, size_t most,
			    struct table *hosts)
{
	RESIL_TEXT(name, LONGEST_HOST + 1);
	struct resil_span term;
	size_t total;
	const char *wrong = hostlist_count(text, most, &total);

	while (!wrong && next_term(&text, &term))
		expand(term, name, hosts);
	return wrong;
}

/* A name round the number that is folded. */
struct host {
	struct resil_span prefix;
	struct resil_span digits;
	const char *suffix;
};

/* That is the last number before the domain, or an IPv4 address's last. */
static struct host split_host(const void *item)
{
	const char *name = ((const struct entry *) item)->key;
	size_t end = strcspn(name, isdigit((unsigned char) *name) ? "" : ".");
	size_t start;

	while (end && !isdigit((unsigned char) name[end - 1]))
		end--;
	for (start = end; start && end - start < MOST_DIGITS &&
			  isdigit((unsigned char) name[start - 1]);)
		start--;
	if (!end)
		start = end = strlen(name);
	return (struct host){{name, start},
			     {name + start, end - start},
			     name + end};
}

/* 0 if the two can share a pair of brackets. */
static int family_order(const struct host *a, const struct host *b)
{
	int order = memcmp(a->prefix.ptr, b->prefix.ptr,
			   RESIL_MIN(a->prefix.len, b->prefix.len));

	if (!order)
		order = (int) a->prefix.len - (int) b->prefix.len;
	if (!order)
		order = !b->digits.len - !a->digits.len;
	return order ? order : strcmp(a->suffix, b->suffix);
}

int host_order(const void *a, const void *b)
{
	struct host x = split_host(*(void *const *) a);
	struct host y = split_host(*(void *const *) b);
	int order = family_order(&x, &y);

	if (!order)
		order = (int) x.digits.len - (int) y.digits.len;
	return order ? order : memcmp(x.digits.ptr, y.digits.ptr, x.digits.len);
}

/* A comma or a bracket in a name must not pass for more hosts. */
static void add_escaped(struct buffer *out, struct resil_span text)
{
	size_t i;

	for (i = 0; i < text.len; i++) {
		if (is_host_char(text.ptr[i]))
			buffer_add(out, (struct resil_span){text.ptr + i, 1});
		else
			buffer_printf(out, "\\x%02x",
				      (unsigned char) text.ptr[i]);
	}
}

/* Writes the run of numbers that starts at hosts[0]; returns its length. */
static size_t fold_run(struct buffer *out, void **hosts, size_t count)
{
	struct resil_span first = split_host(hosts[0]).digits;
	unsigned number = 0;
	size_t len;

	(void) resil_span_number(first, INT_MAX, &number);
	for (len = 1; len < count; len++) {
		RESIL_TEXT(next, 16);

		resil_text_add(&next, "%0*u", (int) first.len, ++number);
		if (!resil_span_is(split_host(hosts[len]).digits, next.buf))
			break;
	}
	buffer_add(out, first);
	if (len > 1) {
		buffer_printf(out, "-");
		buffer_add(out, split_host(hosts[len - 1]).digits);
	}
	return len;
}

/* The same for all the hosts that differ from hosts[0] only in the number. */
static size_t fold_family(struct buffer *out, void **hosts, size_t count)
{
	struct host first = split_host(hosts[0]), next;
	size_t len, at;

	for (len = 1; len < count; len++) {
		next = split_host(hosts[len]);
		if (family_order(&first, &next))
			break;
	}
	add_escaped(out, first.prefix);
	for (at = 0; at < len; at += fold_run(out, hosts + at, len - at)) {
		if (len > 1)
			buffer_printf(out, at ? "," : "[");
	}
	if (len > 1)
		buffer_printf(out, "]");
	add_escaped(out, resil_span_of(first.suffix));
	return len;
}

char *hostlist_fold(struct list *hosts)
{
	struct buffer out = {0};
	size_t at = 0;

	list_sort(hosts, host_order);
	buffer_add(&out, resil_span_of(""));
	while (at < hosts->count) {
		if (at)
			buffer_printf(&out, ",");
		at += fold_family(&out, hosts->items + at, hosts->count - at);
	}
	return out.bytes;
}

json_t *hosts_json(struct list *hosts)
{
	char *folded = hostlist_fold(hosts);
	json_t *names = json_array(), *result;
	const struct entry *host;
	size_t i;

	for (i = 0; i < hosts->count; i++) {
		host = hosts->items[i];
		json_array_append_new(names, json_text(host->key));
	}
	result = json_pack("{sI ss so}", "count", (json_int_t) hosts->count,
			   "hostlist", folded, "names", names);
	free(folded);
	return result;
}

json_t *host_set_json(const struct table *hosts)
{
	struct list list = list_of(hosts);
	json_t *result = hosts_json(&list);

	list_free(&list);
	return result;
}
