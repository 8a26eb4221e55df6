/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "resil_choice.h"

static bool list_has(const struct resil_backend_list *list,
		     struct resil_span name)
{
	size_t i;

	for (i = 0; i < list->count; i++) {
		if (resil_span_is(name, list->names[i]))
			return true;
	}
	return false;
}

bool resil_backend_list_add(struct resil_backend_list *list,
			    struct resil_span name)
{
	char lower[RESIL_NAME_SIZE] = "";
	size_t i;

	if (list_has(list, name))
		return true;
	if (!name.len || name.len >= sizeof(lower) ||
	    list->count == RESIL_MAX_BACKENDS)
		return false;

	for (i = 0; i < name.len; i++)
		lower[i] = resil_lower(name.ptr[i]);
	if (strspn(lower, "abcdefghijklmnopqrstuvwxyz0123456789_") !=
		    name.len ||
	    !strcmp(lower, RESIL_CORE_NAME) || !strncmp(lower, "ofi_", 4))
		return false;

	memcpy(list->names[list->count++], lower, sizeof(lower));
	return true;
}

struct resil_stack_name resil_stack_name_parse(struct resil_span name)
{
	struct resil_stack_name stack = {0};
	struct resil_span part;

	while (resil_span_next(&name, ';', &part)) {
		if (!part.len || part.ptr[0] == '^')
			continue;

		if (resil_span_is(part, RESIL_CORE_NAME))
			stack.resil = true;
		else if (resil_span_is(part, RESIL_FRONT_NAME))
			stack.resil = stack.front = true;
		else if (resil_span_is(part, RESIL_RXM_NAME))
			stack.rxm = true;
		else if (stack.backend.len || resil_span_skip(&part, "ofi_"))
			stack.foreign = true;
		else
			stack.backend = part;
	}
	return stack;
}

static struct resil_stack_name parse_hint(const char *hint)
{
	return resil_stack_name_parse(resil_span_of(hint ? hint : ""));
}

/* A filter that starts with "^" only excludes, so it names nothing. */
static struct resil_span positive_filter(const char *filter)
{
	if (!filter || !*filter || *filter == '^')
		return (struct resil_span){NULL, 0};
	return resil_span_of(filter);
}

bool resil_is_named(const char *provider_filter, const char *hint)
{
	struct resil_span rest = positive_filter(provider_filter), entry;

	if (!rest.ptr)
		return parse_hint(hint).resil;

	while (resil_span_next(&rest, ',', &entry)) {
		if (resil_stack_name_parse(entry).resil)
			return true;
	}
	return false;
}

size_t resil_list_count(const char *list, char separator, const char *name)
{
	struct resil_span rest = resil_span_of(list ? list : ""), entry;
	size_t count = 0;

	while (resil_span_next(&rest, separator, &entry))
		count += resil_span_is(entry, name);
	return count;
}

bool resil_is_hooked(const char *hooks)
{
	return resil_list_count(hooks, ';', RESIL_HOOK_NAME);
}

static void add_if_hinted(struct resil_backend_list *list,
			  struct resil_span name, struct resil_span hinted)
{
	struct resil_backend_list only = {0};

	if (!hinted.len ||
	    (resil_backend_list_add(&only, hinted) && list_has(&only, name)))
		(void) resil_backend_list_add(list, name);
}

void resil_choose_backends(const char *provider_filter, const char *hint,
			   const struct resil_backend_list *defaults,
			   struct resil_backend_list *list)
{
	struct resil_span rest = positive_filter(provider_filter), entry;
	struct resil_stack_name hinted = parse_hint(hint), named;
	size_t i;

	list->count = 0;
	if (hinted.foreign || !resil_is_named(provider_filter, hint))
		return;
	if (!rest.ptr)
		rest = resil_span_of(RESIL_CORE_NAME);

	while (resil_span_next(&rest, ',', &entry)) {
		named = resil_stack_name_parse(entry);
		if (!named.resil)
			continue;

		if (!named.backend.len && hinted.resil)
			named.backend = hinted.backend;
		if (named.backend.len) {
			add_if_hinted(list, named.backend, hinted.backend);
			continue;
		}
		for (i = 0; i < defaults->count; i++)
			add_if_hinted(list, resil_span_of(defaults->names[i]),
				      hinted.backend);
	}
}
