/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives names their values, and words what is wrong with either. */
#include <string.h>

#include "resil_settings.h"

/* A name this few edits from a setting's is taken to mean that. */
#define MOST_SLIPS 2

void resil_complain(struct resil_text *text, const char *format, ...)
{
	va_list args;

	if (text->len)
		resil_text_add(text, ". ");
	va_start(args, format);
	resil_text_addv(text, format, args);
	va_end(args);
}

void resil_setting_allowed(const struct resil_setting_def *def,
			   struct resil_text *text)
{
	size_t i;

	if (!def->words) {
		resil_text_add(text, "%s", def->type->allowed);
		return;
	}
	resil_text_add(text, "%s", def->words[0]);
	for (i = 1; def->words[i]; i++)
		resil_text_add(text, "%s%s", def->words[i + 1] ? ", " : " or ",
			       def->words[i]);
}

static bool store(struct resil_settings *settings, enum resil_setting setting,
		  struct resil_span value, struct resil_text *why)
{
	const struct resil_setting_def *def = &resil_setting_defs[setting];

	if (value.len >= RESIL_VALUE_SIZE) {
		resil_text_add(why, "it is longer than %d bytes",
			       RESIL_VALUE_SIZE - 1);
		return false;
	}
	return def->type->parse(def, value, (char *) settings + def->offset,
				why);
}

static void reset(struct resil_settings *settings, enum resil_setting setting)
{
	RESIL_TEXT(why, 1);

	(void) store(settings, setting,
		     resil_span_of(resil_setting_defs[setting].initial), &why);
	settings->origin[setting] = RESIL_FROM_DEFAULT;
}

void resil_settings_init(struct resil_settings *settings)
{
	enum resil_setting setting;

	memset(settings, 0, sizeof(*settings));
	for (setting = 0; setting < RESIL_SETTING_COUNT; setting++)
		reset(settings, setting);
}

static enum resil_setting nearest_setting(struct resil_span name)
{
	enum resil_setting setting, nearest = 0;
	size_t distance, least = SIZE_MAX;

	for (setting = 0; setting < RESIL_SETTING_COUNT; setting++) {
		distance = resil_span_distance(
			name, resil_setting_defs[setting].name);
		if (distance < least) {
			least = distance;
			nearest = setting;
		}
	}
	return nearest;
}

static struct resil_text *invalid_from(struct resil_complaints *complaints,
				       enum resil_origin origin)
{
	return origin == RESIL_FROM_ENVIRONMENT ?
		       &complaints->invalid_environment :
		       &complaints->invalid_site_file;
}

/* Whose variable it is, if not resil's; NULL also for a slip in our prefix. */
static const char *foreign_owner(struct resil_span name,
				 enum resil_setting nearest)
{
	static const char *const mpis[] = {"OMPI_MCA_", "MPIR_CVAR_", "I_MPI_",
					   "MV2_"};
	RESIL_TEXT(ours, 64);
	size_t i;

	for (i = 0; i < RESIL_COUNT(mpis); i++) {
		if (resil_span_skip(&name, mpis[i]))
			return "MPI";
	}
	resil_text_add(&ours, RESIL_SETTING_PREFIX "%s",
		       resil_setting_defs[nearest].name);
	if (resil_span_distance(name, ours.buf) <= MOST_SLIPS ||
	    !resil_span_skip(&name, "FI_") || resil_span_skip(&name, "RESIL"))
		return NULL;
	/* As in FI_CONNECT_TIMEOUT. */
	return resil_span_is(name, resil_setting_defs[nearest].name) ?
		       NULL :
		       "libfabric";
}

static void complain_of_name(struct resil_text *unknown, const char *place,
			     struct resil_span name, enum resil_setting nearest)
{
	const char *owner = foreign_owner(name, nearest);

	if (!owner) {
		resil_complain(
			unknown, "%s%.*s is not a setting; the nearest is %s%s",
			place, RESIL_SPAN_ARG(name), RESIL_SETTING_PREFIX,
			resil_setting_defs[nearest].name);
		return;
	}
	resil_complain(
		unknown,
		"%s%.*s has no effect here: %s reads it from the environment, "
		"so export it in the job script or a modulefile",
		place, RESIL_SPAN_ARG(name), owner);
	if (resil_span_is(name, "FI_PROVIDER"))
		resil_text_add(unknown,
			       ", or use \"fi_resil run\"; this file can "
			       "choose the backend, with FI_RESIL_BACKEND");
}

void resil_settings_assign(struct resil_settings *settings,
			   struct resil_span name, struct resil_span value,
			   enum resil_origin origin, const char *place,
			   struct resil_complaints *complaints)
{
	struct resil_text *invalid = invalid_from(complaints, origin);
	struct resil_span bare = name;
	bool prefixed = resil_span_skip(&bare, RESIL_SETTING_PREFIX);
	enum resil_setting setting = nearest_setting(bare);
	const struct resil_setting_def *def = &resil_setting_defs[setting];
	struct resil_settings outranked;
	RESIL_TEXT(why, 400);

	if (!prefixed || !resil_span_is(bare, def->name)) {
		complain_of_name(&complaints->unknown, place, name, setting);
		return;
	}

	value = resil_span_unquote(value);
	if (!value.len && !def->type->may_be_empty)
		return;

	/* An outranked value is still checked: other jobs will meet it. */
	if (store(origin < settings->origin[setting] ? &outranked : settings,
		  setting, value, &why)) {
		settings->origin[setting] =
			RESIL_MAX(origin, settings->origin[setting]);
		return;
	}

	resil_complain(invalid,
		       "%s%s%s=\"%.*s\" is not valid%s%s; allowed: ", place,
		       RESIL_SETTING_PREFIX, def->name, RESIL_SPAN_ARG(value),
		       why.len ? ": " : "", why.buf);
	resil_setting_allowed(def, invalid);
}

void resil_settings_read_environment(struct resil_settings *settings,
				     char *const *environment,
				     struct resil_complaints *complaints)
{
	struct resil_span value, name, bare;

	for (; environment && *environment; environment++) {
		value = bare = resil_span_of(*environment);
		if (resil_span_skip(&bare, RESIL_SETTING_PREFIX) &&
		    resil_span_next(&value, '=', &name) && value.ptr)
			resil_settings_assign(settings, name, value,
					      RESIL_FROM_ENVIRONMENT, "",
					      complaints);
	}
}

void resil_settings_finish(struct resil_settings *settings,
			   struct resil_complaints *complaints)
{
	enum resil_origin min_from = settings->origin[RESIL_SET_BACKOFF_MIN];
	enum resil_origin max_from = settings->origin[RESIL_SET_BACKOFF_MAX];
	struct resil_retry_policy *retry = &settings->retry;
	struct resil_text *invalid = invalid_from(complaints, min_from);

	if (retry->min_wait <= retry->max_wait)
		return;

	/* The one that the user chose last takes the other along. */
	if (min_from > max_from) {
		retry->max_wait = retry->min_wait;
		return;
	}
	if (max_from > min_from) {
		retry->min_wait = retry->max_wait;
		return;
	}

	resil_complain(invalid, "FI_RESIL_BACKOFF_MIN (");
	resil_text_duration(invalid, retry->min_wait);
	resil_text_add(invalid, ") must not be above FI_RESIL_BACKOFF_MAX (");
	resil_text_duration(invalid, retry->max_wait);
	resil_text_add(invalid, ")");
	reset(settings, RESIL_SET_BACKOFF_MIN);
	reset(settings, RESIL_SET_BACKOFF_MAX);
}
