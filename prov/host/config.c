/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings of this process: the environment over the site file. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resil_host.h"

static struct resil_settings settings;
static struct resil_complaints complaints;
static char site_file[RESIL_VALUE_SIZE];
static int site_file_error;

static void read_site_file(void)
{
	char *content = malloc(RESIL_SITE_FILE_MAX + 1);
	ssize_t len = -ENOMEM;

	/* A copy, since the file may itself set FI_RESIL_CONFIG. */
	memcpy(site_file, settings.config, sizeof(site_file));
	if (content)
		len = resil_read_file(site_file, content,
				      RESIL_SITE_FILE_MAX + 1);

	if (len >= 0)
		resil_settings_read_site_file(&settings, site_file, content,
					      (size_t) len, &complaints);
	else if (len != -ENOENT ||
		 settings.origin[RESIL_SET_CONFIG] != RESIL_FROM_DEFAULT)
		site_file_error = (int) -len;
	free(content);
}

static void load(void)
{
	static char storage[3][RESIL_MESSAGE_SIZE];

	complaints = (struct resil_complaints){
		resil_text_on(storage[0], sizeof(storage[0])),
		resil_text_on(storage[1], sizeof(storage[1])),
		resil_text_on(storage[2], sizeof(storage[2])),
	};
	resil_settings_init(&settings);
	resil_settings_read_environment(&settings, environ, &complaints);
	if (settings.config[0])
		read_site_file();
	resil_settings_finish(&settings, &complaints);
}

const struct resil_settings *resil_settings(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, load);
	return &settings;
}

const char *resil_site_file(void)
{
	(void) resil_settings();
	return site_file;
}

static void tell_if_any(resil_settings_listener *tell, enum resil_cause cause,
			const struct resil_text *text)
{
	if (text->len)
		tell(cause, text->buf);
}

void resil_settings_problems(resil_settings_listener *tell)
{
	RESIL_TEXT(unreadable, RESIL_MESSAGE_SIZE);

	(void) resil_settings();
	if (site_file_error == EFBIG)
		resil_text_add(&unreadable,
			       "the site file %s is larger than %d KiB",
			       site_file, RESIL_SITE_FILE_MAX / 1024);
	else if (site_file_error)
		resil_text_add(&unreadable, "cannot read the site file %s: %s",
			       site_file, strerror(site_file_error));

	tell_if_any(tell, RESIL_CONFIG_UNREADABLE, &unreadable);
	tell_if_any(tell, RESIL_CONFIG_INVALID, &complaints.invalid_site_file);
	tell_if_any(tell, RESIL_SETTING_UNKNOWN, &complaints.unknown);
	tell_if_any(tell, RESIL_SETTING_INVALID,
		    &complaints.invalid_environment);
}

bool resil_settings_are_valid(void)
{
	(void) resil_settings();
	return !complaints.invalid_environment.len;
}
