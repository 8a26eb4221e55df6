/* SPDX-License-Identifier: BSD-2-Clause */
/* The values of --min-bandwidth and --max-latency, as people write them. */
#include <stdlib.h>
#include <string.h>

#include "options.h"

/* Leaves the unit.  Not all that strtod takes: no sign, no hex, no "inf". */
static bool take_number(const char *text, double *number,
			struct resil_span *unit)
{
	char *end;

	text += strspn(text, " ");
	*number = strtod(text, &end);
	*unit = resil_span_trim(resil_span_of(end));
	return end > text && end == text + strspn(text, "0123456789.");
}

static bool store(double number, uint64_t *value)
{
	if (number < 1 || number > 1e18)
		return false;
	*value = (uint64_t) (number + 0.5);
	return true;
}

static double take_prefix(struct resil_span *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix =
		unit->len ? strchr(prefixes, resil_lower(*unit->ptr)) : NULL;
	double step, factor = 1;

	if (!prefix)
		return factor;
	*unit = (struct resil_span){unit->ptr + 1, unit->len - 1};
	step = resil_span_skip(unit, "i") ? 1024 : 1000;
	for (size_t i = 0; prefixes + i <= prefix; i++)
		factor *= step;
	return factor;
}

/* "10G" and "10gb" are refused: they may mean bits or bytes. */
bool bandwidth_parse(const char *text, uint64_t *bytes_per_second)
{
	struct resil_span unit;
	bool bits, all_lower;
	double number;

	if (!take_number(text, &number, &unit) || !unit.len)
		return false;
	all_lower = strchr("mgt", *unit.ptr);
	number *= take_prefix(&unit);

	if (resil_span_skip(&unit, "bits") || resil_span_skip(&unit, "bit")) {
		bits = true;
	} else if (resil_span_skip(&unit, "bytes") ||
		   resil_span_skip(&unit, "byte")) {
		bits = false;
	} else {
		bits = unit.len && *unit.ptr == 'b';
		if (!resil_span_skip(&unit, "b") ||
		    (bits && all_lower && !resil_span_is(unit, "ps")))
			return false;
	}
	return (!unit.len || resil_span_is(unit, "/s") ||
		resil_span_is(unit, "/sec") || resil_span_is(unit, "ps")) &&
	       store(bits ? number / 8 : number, bytes_per_second);
}

/* A bare number would be seconds, as elsewhere, and let every node pass. */
bool latency_parse(const char *text, uint64_t *latency)
{
	static const struct {
		const char *name;
		uint64_t length;
	} units[] = {
		{"ns", 1},
		{"us", RESIL_USEC},
		{"\u00b5s", RESIL_USEC},
		{"\u03bcs", RESIL_USEC},
		{"ms", RESIL_MSEC},
		{"s", RESIL_SEC},
	};
	struct resil_span unit;
	double number;

	if (!take_number(text, &number, &unit))
		return false;
	for (size_t i = 0; i < RESIL_COUNT(units); i++) {
		if (resil_span_skip(&unit, units[i].name))
			return (!unit.len || resil_span_is(unit, "ec")) &&
			       store(number * (double) units[i].length,
				     latency);
	}
	return false;
}
