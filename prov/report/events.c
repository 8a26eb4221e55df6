/* SPDX-License-Identifier: BSD-2-Clause */
/* The events file: one JSON object a line.  fi_resil(7) gives the format. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "report.h"

#define EVENTS_VERSION 1
/* Holds the longest fields even if every byte needs a six-byte escape. */
#define LINE_SIZE 16384

/* What a launcher supplies must not steer the file into another folder. */
static void add_file_name_part(struct resil_text *path, const char *part)
{
	size_t start = path->len, i;

	resil_text_add(path, "%s", part ? part : "none");
	for (i = start; i < path->len; i++) {
		if (path->buf[i] == '/' || (i == start && path->buf[i] == '.'))
			path->buf[i] = '_';
	}
}

static void expand_path(struct resil_text *path, const char *pattern,
			const struct resil_job *job)
{
	for (; *pattern; pattern++) {
		if (*pattern != '%' || !pattern[1] ||
		    !strchr("hjpr%", pattern[1])) {
			resil_text_add(path, "%c", *pattern);
			continue;
		}

		switch (*++pattern) {
		case 'h':
			add_file_name_part(path, job->host);
			break;
		case 'j':
			add_file_name_part(path, job->id);
			break;
		case 'r':
			add_file_name_part(path, job->rank);
			break;
		case 'p':
			resil_text_add(path, "%d", job->pid);
			break;
		default:
			resil_text_add(path, "%%");
		}
	}
}

static void add_field(struct resil_text *line, const char *name,
		      const char *value, size_t longest)
{
	RESIL_TEXT(cut, RESIL_MESSAGE_SIZE);

	if (value)
		resil_text_add(&cut, "%.*s", (int) longest, value);
	resil_text_add(line, ",\"%s\":", name);
	resil_text_json(line, value ? cut.buf : NULL);
}

static void format_event(struct resil_text *line,
			 const struct resil_event *event,
			 const struct resil_peer_name *peer,
			 const struct resil_job *job)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];
	struct timespec now = {0};
	struct tm utc = {0};

	(void) clock_gettime(CLOCK_REALTIME, &now);
	(void) gmtime_r(&now.tv_sec, &utc);
	resil_text_add(line,
		       "{\"version\":%d,"
		       "\"time\":\"%04d-%02d-%02dT%02d:%02d:%02d.%03ldZ\"",
		       EVENTS_VERSION, utc.tm_year + 1900, utc.tm_mon + 1,
		       utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
		       now.tv_nsec / 1000000);
	add_field(line, "host", job->host, 128);
	resil_text_add(line, ",\"pid\":%d", job->pid);
	add_field(line, "job", job->id, 128);
	add_field(line, "rank", job->rank, 32);
	add_field(line, "level", resil_level_names[def->level], 8);
	add_field(line, "cause", def->id, 64);
	add_field(line, "peer", event->peer, 128);
	add_field(line, "peer_host", peer->host.len ? peer->host.buf : NULL,
		  64);
	add_field(line, "peer_rank", peer->rank.len ? peer->rank.buf : NULL,
		  32);
	if (event->reach)
		add_field(line, "reach", event->reach, 8);
	add_field(line, "text", event->text, RESIL_MESSAGE_SIZE);
	add_field(line, "fix", event->fix, 512);
	resil_text_add(line, "}\n");
}

/* Opened for each event: they are rare, and a forked child has its own %p. */
static int append(const char *path, const struct resil_text *line)
{
	int fd, ret;

	fd = open(path,
		  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK |
			  O_NOCTTY,
		  0666);
	if (fd < 0)
		return -errno;

	ret = resil_write_quietly(fd, line->buf, line->len);
	if (close(fd) && !ret)
		ret = -errno;
	return ret;
}

int resil_events_record(const struct resil_event *event,
			const struct resil_peer_name *peer,
			const struct resil_job *job, struct resil_text *path)
{
	static const int priorities[] = {
		[RESIL_ERROR] = LOG_ERR,
		[RESIL_WARN] = LOG_WARNING,
		[RESIL_INFO] = LOG_INFO,
	};
	const char *target = resil_settings()->events;
	struct resil_text line;
	char *storage;
	int ret = 0;

	if (!*target)
		return 0;

	expand_path(path, target, job);
	storage = malloc(LINE_SIZE);
	if (!storage)
		return -ENOMEM;

	line = resil_text_on(storage, LINE_SIZE);
	format_event(&line, event, peer, job);
	if (resil_span_is(resil_span_of(target), "syslog"))
		syslog(LOG_USER | priorities[resil_causes[event->cause].level],
		       "resil: %s", line.buf);
	else
		ret = append(path->buf, &line);

	free(storage);
	return ret;
}
