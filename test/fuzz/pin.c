/* SPDX-License-Identifier: BSD-2-Clause */
/* FI_RESIL_HCA: a pin is refused with a reason, or survives being shown. */
#include "fuzz.h"
#include "resil_pin.h"

static bool are_same(const struct resil_hca_pin_term *a,
		     const struct resil_hca_pin_term *b)
{
	return !strcmp(a->name, b->name) && a->port == b->port &&
	       a->excludes == b->excludes &&
	       a->subnet.prefix == b->subnet.prefix &&
	       resil_ip_equal(&a->subnet, &b->subnet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct resil_port port = {RESIL_PORT_INFINIBAND, "mlx5_0",
					       1};
	struct resil_address address = {"ib0"};
	struct resil_hca_pin pin, again;
	RESIL_TEXT(shown, 4096);
	RESIL_TEXT(why, 1024);
	size_t i;

	if (!resil_hca_pin_parse(span_of(data, size), &pin, &why)) {
		assert(!strncmp(why.buf, "at \"", 4));
		return 0;
	}
	resil_text_pin(&shown, &pin);
	assert(resil_hca_pin_parse(resil_span_of(shown.buf), &again, &why));
	assert(!why.len && again.count == pin.count);

	for (i = 0; i < pin.count; i++) {
		assert(are_same(&pin.terms[i], &again.terms[i]));
		assert(!pin.terms[i].name[0] != !pin.terms[i].subnet.family);
		address.ip = pin.terms[i].subnet;
		if (address.ip.family)
			assert(resil_term_matches(&pin.terms[i], &port,
						  &address));
	}
	assert(resil_hca_pin_rank(&pin, &port, &address) <
	       (int) RESIL_MAX(pin.count, 1));
	return 0;
}
