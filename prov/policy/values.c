/* SPDX-License-Identifier: BSD-2-Clause */
/* The kinds of value that a setting can have. */
#include <string.h>

#include "resil_settings.h"

#define LONGEST_DURATION (RESIL_SEC * 3600 * 24 * 365)

static const struct {
	const char *names;
	uint64_t length;
} units[] = {
	{",s,sec,secs,second,seconds", RESIL_SEC},
	{"ms,msec", RESIL_MSEC},
	{"us,usec", RESIL_USEC},
	{"m,min,mins,minute,minutes", 60 * RESIL_SEC},
	{"h,hour,hours", 3600 * RESIL_SEC},
};

static bool is_one_of(struct resil_span word, const char *names)
{
	struct resil_span rest = resil_span_of(names), name;

	while (resil_span_next(&rest, ',', &name)) {
		if (name.len == word.len &&
		    !strncasecmp(name.ptr, word.ptr, word.len))
			return true;
	}
	return false;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* By hand, because strtod would follow the application's locale. */
static bool scale_decimal(struct resil_span number, uint64_t unit,
			  uint64_t *value)
{
	bool fraction = false, any = false;
	size_t i;

	*value = 0;
	for (i = 0; i < number.len; i++) {
		if (number.ptr[i] == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (!is_digit(number.ptr[i]))
			return false;

		if (fraction)
			unit /= 10;
		else
			*value *= 10;
		*value += (uint64_t) (number.ptr[i] - '0') * unit;
		if (*value > LONGEST_DURATION)
			return false;
		any = true;
	}
	return any;
}

static bool parse_duration(struct resil_span value, uint64_t least,
			   uint64_t most, uint64_t *field)
{
	struct resil_span number = {value.ptr, 0}, unit;
	uint64_t duration = RESIL_NEVER;
	size_t i = 0;

	if (!is_one_of(value, "inf,infinite,infinity")) {
		while (number.len < value.len &&
		       (is_digit(value.ptr[number.len]) ||
			value.ptr[number.len] == '.'))
			number.len++;
		unit = resil_span_trim((struct resil_span){
			value.ptr + number.len, value.len - number.len});

		while (i < RESIL_COUNT(units) &&
		       !is_one_of(unit, units[i].names))
			i++;
		if (i == RESIL_COUNT(units) ||
		    !scale_decimal(number, units[i].length, &duration))
			return false;
	}
	if (duration < least || duration > most)
		return false;

	*field = duration;
	return true;
}

static const char *const size_units[] = {",b", "k,kb,kib", "m,mb,mib",
					 "g,gb,gib", "t,tb,tib"};

static bool parse_size(const struct resil_setting_def *def,
		       struct resil_span value, void *field,
		       struct resil_text *why)
{
	struct resil_span number = {value.ptr, 0}, unit;
	uint64_t size = UINT64_MAX;
	size_t i = 0;

	if (!is_one_of(value, "inf,infinite,infinity,unlimited")) {
		while (number.len < value.len &&
		       (is_digit(value.ptr[number.len]) ||
			value.ptr[number.len] == '.'))
			number.len++;
		unit = resil_span_trim((struct resil_span){
			value.ptr + number.len, value.len - number.len});
		while (i < RESIL_COUNT(size_units) &&
		       !is_one_of(unit, size_units[i]))
			i++;
		if (i == RESIL_COUNT(size_units) ||
		    !scale_decimal(number, UINT64_C(1) << 10 * i, &size))
			return false;
	}
	*(uint64_t *) field = size;
	return true;
}

static void show_size(const struct resil_setting_def *def, const void *field,
		      struct resil_text *text)
{
	unsigned long long size = *(const uint64_t *) field;
	size_t i;

	for (i = 0; size && size % 1024 == 0 && i + 1 < RESIL_COUNT(size_units);
	     i++)
		size /= 1024;
	if (size == UINT64_MAX)
		resil_text_add(text, "inf");
	else
		resil_text_add(text, "%llu%.*s", size, i > 0, &"BKMGT"[i]);
}

const struct resil_value_type resil_type_size = {
	parse_size, show_size,
	"a number of bytes, with K, M or G if need be; or inf"};

static bool parse_timeout(const struct resil_setting_def *def,
			  struct resil_span value, void *field,
			  struct resil_text *why)
{
	return parse_duration(value, 0, RESIL_NEVER, field);
}

static bool parse_wait(const struct resil_setting_def *def,
		       struct resil_span value, void *field,
		       struct resil_text *why)
{
	return parse_duration(value, RESIL_USEC, LONGEST_DURATION, field);
}

static bool parse_patience(const struct resil_setting_def *def,
			   struct resil_span value, void *field,
			   struct resil_text *why)
{
	return parse_duration(value, RESIL_MSEC, RESIL_NEVER, field);
}

static bool parse_word(const struct resil_setting_def *def,
		       struct resil_span value, void *field,
		       struct resil_text *why)
{
	int i;

	for (i = 0; def->words[i]; i++) {
		if (resil_span_is(value, def->words[i])) {
			*(int *) field = i;
			return true;
		}
	}
	return false;
}

bool resil_parse_flag(struct resil_span value, bool *flag)
{
	bool yes = is_one_of(value, "yes,true,on,1");

	if (!yes && !is_one_of(value, "no,false,off,0"))
		return false;
	*flag = yes;
	return true;
}

static bool parse_flag(const struct resil_setting_def *def,
		       struct resil_span value, void *field,
		       struct resil_text *why)
{
	return resil_parse_flag(value, field);
}

static bool parse_failover(const struct resil_setting_def *def,
			   struct resil_span value, void *field,
			   struct resil_text *why)
{
	bool is_on;

	if (is_one_of(value, "auto"))
		*(int *) field = RESIL_FAILOVER_AUTO;
	else if (resil_parse_flag(value, &is_on))
		*(int *) field = is_on ? RESIL_FAILOVER_YES : RESIL_FAILOVER_NO;
	else
		return false;
	return true;
}

static bool parse_pin(const struct resil_setting_def *def,
		      struct resil_span value, void *field,
		      struct resil_text *why)
{
	struct resil_hca_pin pin;

	if (!resil_hca_pin_parse(value, &pin, why))
		return false;
	*(struct resil_hca_pin *) field = pin;
	return true;
}

static bool parse_path(const struct resil_setting_def *def,
		       struct resil_span value, void *field,
		       struct resil_text *why)
{
	char *path = field;

	memcpy(path, value.ptr, value.len);
	path[value.len] = '\0';
	return true;
}

static bool parse_backends(const struct resil_setting_def *def,
			   struct resil_span value, void *field,
			   struct resil_text *why)
{
	struct resil_backend_list list = {0};
	struct resil_span name;

	while (resil_span_next(&value, ',', &name)) {
		name = resil_span_trim(name);
		if (name.len && !resil_backend_list_add(&list, name)) {
			resil_text_add(why, "\"%.*s\" cannot be a backend",
				       RESIL_SPAN_ARG(name));
			return false;
		}
	}
	*(struct resil_backend_list *) field = list;
	return true;
}

/* Exact, unlike the durations in messages. */
static void show_duration(const struct resil_setting_def *def,
			  const void *field, struct resil_text *text)
{
	uint64_t duration = *(const uint64_t *) field;

	if (duration == RESIL_NEVER)
		resil_text_add(text, "inf");
	else if (duration % RESIL_SEC == 0)
		resil_text_add(text, "%llus",
			       (unsigned long long) (duration / RESIL_SEC));
	else if (duration % RESIL_MSEC == 0)
		resil_text_add(text, "%llums",
			       (unsigned long long) (duration / RESIL_MSEC));
	else
		resil_text_add(text, "%llu.%03uus",
			       (unsigned long long) (duration / RESIL_USEC),
			       (unsigned) (duration % RESIL_USEC));
}

static void show_word(const struct resil_setting_def *def, const void *field,
		      struct resil_text *text)
{
	resil_text_add(text, "%s", def->words[*(const int *) field]);
}

static void show_flag(const struct resil_setting_def *def, const void *field,
		      struct resil_text *text)
{
	resil_text_add(text, *(const bool *) field ? "yes" : "no");
}

static void show_pin(const struct resil_setting_def *def, const void *field,
		     struct resil_text *text)
{
	const struct resil_hca_pin *pin = field;

	if (pin->count)
		resil_text_pin(text, pin);
	else
		resil_text_add(text, "all");
}

static void show_path(const struct resil_setting_def *def, const void *field,
		      struct resil_text *text)
{
	resil_text_add(text, "%s", (const char *) field);
}

static void show_backends(const struct resil_setting_def *def,
			  const void *field, struct resil_text *text)
{
	const struct resil_backend_list *list = field;
	size_t i;

	for (i = 0; i < list->count; i++)
		resil_text_add(text, "%s%s", i ? "," : "", list->names[i]);
}

const struct resil_value_type resil_type_timeout = {
	.parse = parse_timeout,
	.show = show_duration,
	.allowed = "a duration such as 30, 500ms or 2m, 0, or inf",
};

const struct resil_value_type resil_type_wait = {
	.parse = parse_wait,
	.show = show_duration,
	.allowed = "a duration above 0, such as 10ms or 2s",
};

const struct resil_value_type resil_type_patience = {
	.parse = parse_patience,
	.show = show_duration,
	.allowed = "a duration of 1ms or more, such as 30 or 2m, or inf",
};

const struct resil_value_type resil_type_word = {
	.parse = parse_word,
	.show = show_word,
};

const struct resil_value_type resil_type_flag = {
	.parse = parse_flag,
	.show = show_flag,
	.allowed = "yes or no",
};

const struct resil_value_type resil_type_failover = {
	.parse = parse_failover,
	.show = show_word,
	.allowed = "yes, auto or no",
};

const struct resil_value_type resil_type_pin = {
	.parse = parse_pin,
	.show = show_pin,
	.allowed = "all, or a comma list such as "
		   "mlx5_0,mlx5_1:2,ib0,10.1.0.0/16,mlx5_*; ^ excludes",
	.may_be_empty = true,
};

const struct resil_value_type resil_type_path = {
	.parse = parse_path,
	.show = show_path,
	.allowed = "a path of up to 1023 bytes",
	.may_be_empty = true,
};

const struct resil_value_type resil_type_backends = {
	.parse = parse_backends,
	.show = show_backends,
	.allowed = "a comma list of up to 8 core providers, such as verbs,tcp",
	.may_be_empty = true,
};
