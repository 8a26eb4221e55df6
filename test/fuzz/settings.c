/* SPDX-License-Identifier: BSD-2-Clause */
/* The site file, and the same lines as the environment. */
#include <iconv.h>

#include "fuzz.h"
#include "resil_settings.h"

#define SHOWN_SIZE ((size_t) 2 * RESIL_VALUE_SIZE)

struct outcome {
	struct resil_settings settings;
	struct resil_complaints complaints;
	char storage[3][2048];
};

static void load(struct outcome *outcome, char **environment,
		 struct resil_span file)
{
	char *content = copy_of(file.ptr, file.len);

	outcome->complaints = (struct resil_complaints){
		resil_text_on(outcome->storage[0], sizeof(outcome->storage[0])),
		resil_text_on(outcome->storage[1], sizeof(outcome->storage[1])),
		resil_text_on(outcome->storage[2], sizeof(outcome->storage[2])),
	};
	resil_settings_init(&outcome->settings);
	resil_settings_read_environment(&outcome->settings, environment,
					&outcome->complaints);
	resil_settings_read_site_file(&outcome->settings, "site", content,
				      file.len, &outcome->complaints);
	resil_settings_finish(&outcome->settings, &outcome->complaints);
	free(content);
}

static void show(const struct resil_settings *settings,
		 const struct resil_setting_def *def, struct resil_text *text)
{
	def->type->show(def, (const char *) settings + def->offset, text);
}

/* What "fi_resil settings" shows is a value that means the same. */
static void check_values(const struct resil_settings *settings)
{
	const struct resil_setting_def *def = resil_setting_defs;
	struct resil_settings parsed;

	assert(settings->retry.min_wait &&
	       settings->retry.min_wait <= settings->retry.max_wait);
	for (; def < resil_setting_defs + RESIL_SETTING_COUNT; def++) {
		RESIL_TEXT(shown, SHOWN_SIZE);
		RESIL_TEXT(again, SHOWN_SIZE);

		show(settings, def, &shown);
		assert(def->type->parse(def, resil_span_of(shown.buf),
					(char *) &parsed + def->offset,
					&again));
		show(&parsed, def, &again);
		assert(!strcmp(shown.buf, again.buf));
	}
}

static void check_same(const struct outcome *clean, struct resil_span file)
{
	const struct resil_setting_def *def = resil_setting_defs;
	struct outcome saved;
	size_t i;

	load(&saved, NULL, file);
	for (; def < resil_setting_defs + RESIL_SETTING_COUNT; def++) {
		RESIL_TEXT(expected, SHOWN_SIZE);
		RESIL_TEXT(got, SHOWN_SIZE);

		show(&clean->settings, def, &expected);
		show(&saved.settings, def, &got);
		assert(!strcmp(expected.buf, got.buf));
	}
	for (i = 0; i < RESIL_COUNT(saved.storage); i++)
		assert(!strcmp(clean->storage[i], saved.storage[i]));
}

/* With a byte order mark and CRLF, in UTF-8 and UTF-16. */
static void check_as_windows_saves_it(const struct outcome *clean,
				      const uint8_t *data, size_t size)
{
	static iconv_t encoders[2];
	size_t len = 3, left, room = 4 * size + 2, i;
	char *narrow = malloc(2 * size + len), *wide = malloc(room);
	char *from, *to;

	assert(narrow && wide);
	if (!encoders[0]) {
		encoders[0] = iconv_open("UTF-16LE", "UTF-8");
		encoders[1] = iconv_open("UTF-16BE", "UTF-8");
	}
	narrow[0] = '\xef';
	narrow[1] = '\xbb';
	narrow[2] = '\xbf';
	for (i = 0; i < size; i++) {
		if (data[i] == '\n' && (!i || data[i - 1] != '\r'))
			narrow[len++] = '\r';
		narrow[len++] = (char) data[i];
	}
	check_same(clean, span_of(narrow, len));

	from = narrow;
	to = wide;
	left = len;
	if (!iconv(encoders[size % 2], &from, &left, &to, &room))
		check_same(clean, span_of(wide, (size_t) (to - wide)));
	free(narrow);
	free(wide);
}

static void check_environment(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *) data, size), *rest = text;
	char *environment[8] = {0};
	struct outcome outcome;
	size_t i;

	for (i = 0; i + 1 < RESIL_COUNT(environment); i++)
		environment[i] = strsep(&rest, "\n");
	load(&outcome, environment, resil_span_of(""));
	assert(!outcome.complaints.invalid_site_file.len);
	check_values(&outcome.settings);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outcome clean;

	load(&clean, NULL, span_of(data, size));
	/* That would stop every job of the cluster. */
	assert(!clean.complaints.invalid_environment.len);
	check_values(&clean.settings);
	/* Unless it may have a byte order mark already. */
	if (size && data[0] < 0xfe)
		check_as_windows_saves_it(&clean, data, size);
	check_environment(data, size);
	return 0;
}
