/* SPDX-License-Identifier: BSD-2-Clause */
/* The syntax of FI_RESIL_HCA, and what its terms match. */
#include <fnmatch.h>
#include <string.h>

#include "resil_pin.h"

#define HIGHEST_PORT 255

static bool is_name(struct resil_span name)
{
	size_t i;

	for (i = 0; i < name.len; i++) {
		if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789_-.@*?[]",
			    resil_lower(name.ptr[i])) ||
		    !name.ptr[i])
			return false;
	}
	return name.len && name.len < RESIL_DEVICE_NAME_SIZE;
}

/* Only digits and dots, or with a slash or two colons running. */
static bool looks_like_address(struct resil_span text)
{
	size_t i = 0;

	while (i < text.len && text.ptr[i] &&
	       strchr("0123456789.", text.ptr[i]))
		i++;
	return i == text.len || memchr(text.ptr, '/', text.len) ||
	       memmem(text.ptr, text.len, "::", 2);
}

/* MVAPICH separates devices with colons. */
static bool suggest_commas(struct resil_span term, struct resil_text *why)
{
	struct resil_span rest = term, name;
	unsigned number;
	size_t i;

	while (resil_span_next(&rest, ':', &name)) {
		if (!is_name(name) ||
		    resil_span_number(name, UINT16_MAX, &number))
			return false;
	}
	resil_text_add(why,
		       "a colon introduces a port; for several devices write ");
	for (i = 0; i < term.len; i++)
		resil_text_add(why, "%c",
			       term.ptr[i] == ':' ? ',' : term.ptr[i]);
	return true;
}

static bool parse_term(struct resil_span text, struct resil_hca_pin_term *term,
		       struct resil_text *why)
{
	struct resil_span port = text, name;

	if (resil_ip_parse(text, &term->subnet))
		return true;
	term->subnet = (struct resil_ip){0};
	(void) resil_span_next(&port, ':', &name);
	name = resil_span_trim(name);

	if (!text.len) {
		resil_text_add(why, "a name is missing");
	} else if (looks_like_address(text)) {
		resil_text_add(
			why,
			"that is no address, nor a subnet such as 10.1.0.0/16");
	} else if (!is_name(name)) {
		resil_text_add(why, "that is no name of a device or interface; "
				    "separate names with commas");
	} else if (port.ptr && (!resil_span_number(resil_span_trim(port),
						   HIGHEST_PORT, &term->port) ||
				!term->port)) {
		if (!suggest_commas(text, why))
			resil_text_add(why,
				       "after the colon comes a port number "
				       "from 1 to %d",
				       HIGHEST_PORT);
	} else {
		/* As in "all,^ib0"; no device has that name. */
		if (resil_span_is(name, "all"))
			name = resil_span_of("*");
		memcpy(term->name, name.ptr, name.len);
		return true;
	}
	return false;
}

bool resil_hca_pin_parse(struct resil_span value, struct resil_hca_pin *pin,
			 struct resil_text *why)
{
	struct resil_hca_pin_term *term;
	struct resil_span part, bare;
	bool all_exclude;

	pin->count = 0;
	value = resil_span_trim(value);
	if (!value.len || resil_span_is(value, "all"))
		return true;

	/* As in NCCL and UCX, a caret at the start covers the whole list. */
	all_exclude = resil_span_skip(&value, "^");
	while (resil_span_next(&value, ',', &part)) {
		RESIL_TEXT(reason, 300);

		bare = part = resil_span_trim(part);
		if (!part.len && pin->count && !value.ptr)
			break;
		if (pin->count == RESIL_MAX_PIN_TERMS) {
			resil_text_add(why, "at \"%.*s\": more than %d terms",
				       RESIL_SPAN_ARG(part),
				       RESIL_MAX_PIN_TERMS);
			return false;
		}

		term = &pin->terms[pin->count++];
		*term = (struct resil_hca_pin_term){
			.excludes = resil_span_skip(&bare, "^") || all_exclude};
		/* NCCL's sign for a whole name, which is all that we match. */
		(void) resil_span_skip(&bare, "=");
		if (!parse_term(resil_span_trim(bare), term, &reason)) {
			resil_text_add(why, "at \"%.*s\": %s",
				       RESIL_SPAN_ARG(part), reason.buf);
			return false;
		}
	}
	return true;
}

void resil_text_pin_term(struct resil_text *text,
			 const struct resil_hca_pin_term *term)
{
	resil_text_add(text, "%s%s", term->excludes ? "^" : "", term->name);
	if (term->port)
		resil_text_add(text, ":%u", term->port);
	if (term->subnet.family)
		resil_text_ip(text, &term->subnet);
}

void resil_text_pin(struct resil_text *text, const struct resil_hca_pin *pin)
{
	size_t i;

	for (i = 0; i < pin->count; i++) {
		resil_text_add(text, i ? "," : "");
		resil_text_pin_term(text, &pin->terms[i]);
	}
}

static bool names(const struct resil_hca_pin_term *term, const char *name)
{
	return name[0] && !fnmatch(term->name, name, FNM_CASEFOLD);
}

static bool names_device(const struct resil_hca_pin_term *term,
			 const struct resil_port *port)
{
	return names(term, port->name) &&
	       (!term->port || term->port == port->number);
}

bool resil_term_matches(const struct resil_hca_pin_term *term,
			const struct resil_port *port,
			const struct resil_address *address)
{
	if (term->subnet.family)
		return address &&
		       resil_ip_in_subnet(&address->ip, &term->subnet);
	return names_device(term, port) ||
	       (!term->port &&
		names(term, address ? address->interface : port->interface));
}

bool resil_term_matches_port(const struct resil_hca_pin_term *term,
			     const struct resil_port *port)
{
	size_t i;

	for (i = 0; i < port->address_count; i++) {
		if (resil_term_matches(term, port, &port->addresses[i]))
			return true;
	}
	return resil_term_matches(term, port, NULL);
}

int resil_hca_pin_rank(const struct resil_hca_pin *pin,
		       const struct resil_port *port,
		       const struct resil_address *address)
{
	bool only_excludes = true;
	int rank = -1;
	size_t i;

	for (i = pin->count; i--;) {
		only_excludes &= pin->terms[i].excludes;
		if (!resil_term_matches(&pin->terms[i], port, address))
			continue;
		if (pin->terms[i].excludes)
			return -1;
		rank = (int) i;
	}
	return only_excludes ? 0 : rank;
}

static bool is_for_hcas_alone(const struct resil_hca_pin_term *term,
			      const struct resil_inventory *inventory)
{
	bool names_hca = term->port;
	size_t i;

	for (i = 0; i < inventory->count; i++) {
		if (!names(term, inventory->ports[i].name))
			continue;
		if (!resil_port_is_hca(&inventory->ports[i]))
			return false;
		names_hca = true;
	}
	return names_hca;
}

void resil_hca_pin_for_interfaces(struct resil_hca_pin *pin,
				  const struct resil_inventory *inventory)
{
	size_t i, kept = 0;

	for (i = 0; i < pin->count; i++) {
		if (!is_for_hcas_alone(&pin->terms[i], inventory))
			pin->terms[kept++] = pin->terms[i];
	}
	pin->count = kept;
}
