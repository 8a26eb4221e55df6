/* SPDX-License-Identifier: BSD-2-Clause */
/* Printing, for every subcommand. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fi_resil.h"

/* An escape is at most this many times as long as its byte. */
#define GROWTH 6
#define PIECE  ((size_t) 256)

static struct resil_text room_for(const char *text)
{
	size_t size = GROWTH * strlen(text) + 64;
	char *buf = malloc(size);

	return buf ? resil_text_on(buf, size) : (struct resil_text){0};
}

/* Takes the next piece off the text, and does not split a character. */
static void next_piece(const char **text, struct resil_text *safe)
{
	size_t len = strnlen(*text, PIECE), most = len + 3;
	char piece[PIECE + 4];

	while (len < most && ((*text)[len] & 0xc0) == 0x80)
		len++;
	memcpy(piece, *text, len);
	piece[len] = '\0';
	*text += len;
	resil_text_printable(safe, piece);
}

/* Allocates nothing, since it may have to say that memory has run out. */
void print_text(FILE *to, const char *text)
{
	while (*text) {
		RESIL_TEXT(safe, GROWTH * PIECE + 64);

		next_piece(&text, &safe);
		(void) fputs(safe.buf, to);
	}
}

void print_quoted(const char *text)
{
	size_t i;

	while (*text) {
		RESIL_TEXT(safe, GROWTH * PIECE + 64);

		next_piece(&text, &safe);
		for (i = 0; i < safe.len; i++) {
			if (safe.buf[i] == '"' || safe.buf[i] == '\\')
				putchar('\\');
			putchar(safe.buf[i]);
		}
	}
}

json_t *json_text(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();
	struct resil_text safe;

	if (string || !text)
		return string;
	safe = room_for(text);
	if (!safe.buf)
		return NULL;
	resil_text_printable(&safe, text);
	string = json_string(safe.buf);
	free(safe.buf);
	return string;
}

const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

const char *status_name(enum status status)
{
	static const char *const names[] = {"ok", "warning", "error"};

	return names[RESIL_MIN(status, STATUS_FAILURE)];
}

bool status_parse(const char *name, enum status *status)
{
	if (!strcmp(name, "error"))
		*status = STATUS_FAILURE;
	else if (!strcmp(name, "warning") || !strcmp(name, "warn"))
		*status = STATUS_WARNINGS;
	else if (!strcmp(name, "ok") || !strcmp(name, "info"))
		*status = STATUS_FINE;
	else
		return false;
	return true;
}

const char *status_word(enum status status)
{
	static const char *const words[][2] = {
		{"ok", "\033[32mok\033[0m"},
		{"warning", "\033[33mwarning\033[0m"},
		{"error", "\033[31merror\033[0m"},
	};
	const char *term = getenv("TERM"), *no_colour = getenv("NO_COLOR");
	bool colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
		      !(term && !strcmp(term, "dumb"));

	return words[RESIL_MIN(status, STATUS_FAILURE)][colour];
}

RESIL_PRINTF(1, 0) static void complainv(const char *format, va_list args)
{
	RESIL_TEXT(text, 4096);

	resil_text_addv(&text, format, args);
	(void) fputs("fi_resil: ", stderr);
	print_text(stderr, text.buf);
	(void) fputc('\n', stderr);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complainv(format, args);
	va_end(args);
}

int misuse(const struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complainv(format, args);
	va_end(args);
	(void) fprintf(stderr, "usage: fi_resil %s %s\n", command->name,
		       command->arguments);
	return STATUS_MISUSE;
}
