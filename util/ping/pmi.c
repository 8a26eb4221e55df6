/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * hydra's name service, over the PMI-1 socket that it gives each rank.  Unlike
 * the key-value store it needs no barrier, which one missing rank would block.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "meet.h"

#define PMI_LINE 1024

struct pmi {
	int fd;
	uint64_t end;
	char reply[PMI_LINE];
};

static int read_reply(struct pmi *pmi)
{
	size_t len = 0;
	ssize_t got;
	int ret;

	while (!len || pmi->reply[len - 1] != '\n') {
		if (len == sizeof(pmi->reply))
			return -EMSGSIZE;
		ret = resil_sleep_on(pmi->fd, pmi->end);
		if (ret)
			return ret;
		got = recv(pmi->fd, pmi->reply + len, sizeof(pmi->reply) - len,
			   0);
		if (got <= 0)
			return got ? -errno : -EPIPE;
		len += (size_t) got;
	}
	pmi->reply[len - 1] = '\0';
	return 0;
}

RESIL_PRINTF(2, 3) static int ask(struct pmi *pmi, const char *format, ...)
{
	RESIL_TEXT(line, PMI_LINE);
	va_list args;

	va_start(args, format);
	resil_text_addv(&line, format, args);
	va_end(args);
	if (send(pmi->fd, line.buf, line.len, MSG_NOSIGNAL) < 0)
		return -errno;
	return read_reply(pmi);
}

static bool find_field(const struct pmi *pmi, const char *prefix,
		       struct resil_span *value)
{
	struct resil_span rest = resil_span_of(pmi->reply);

	while (resil_span_next(&rest, ' ', value)) {
		if (resil_span_skip(value, prefix))
			return true;
	}
	return false;
}

static bool succeeded(const struct pmi *pmi)
{
	struct resil_span code;

	return !find_field(pmi, "rc=", &code) || resil_span_is(code, "0");
}

static int begin(struct pmi *pmi, uint64_t end, struct resil_text *job)
{
	const char *variable = getenv("PMI_FD");
	struct resil_span name;
	unsigned fd;
	int ret;

	*pmi = (struct pmi){.fd = -1, .end = end};
	if (!variable ||
	    !resil_span_number(resil_span_of(variable), INT_MAX, &fd))
		return -EBADF;
	pmi->fd = (int) fd;

	ret = ask(pmi, "cmd=init pmi_version=1 pmi_subversion=1\n");
	if (!ret)
		ret = ask(pmi, "cmd=get_my_kvsname\n");
	if (ret)
		return ret;
	if (!find_field(pmi, "kvsname=", &name))
		return -ENOTSUP;
	resil_text_add(job, "%.*s", RESIL_SPAN_ARG(name));
	return 0;
}

/* Without this, hydra takes the rank's exit for a crash. */
static int finish(struct pmi *pmi, int ret)
{
	pmi->end = resil_now() + 2 * RESIL_SEC;
	if (pmi->fd >= 0)
		(void) ask(pmi, "cmd=finalize\n");
	return ret;
}

static int publish(const char *value, uint64_t end, char **hosts)
{
	RESIL_TEXT(job, 256);
	struct pmi pmi;
	int ret = begin(&pmi, end, &job);

	if (!ret)
		ret = ask(&pmi, "cmd=publish_name service=ping-%s port=%s\n",
			  job.buf, value);
	return finish(&pmi, ret || succeeded(&pmi) ? ret : -ENOTSUP);
}

static int look_up(struct resil_text *value, uint64_t end)
{
	uint64_t wait = 10 * RESIL_MSEC;
	struct resil_span found;
	RESIL_TEXT(job, 256);
	struct pmi pmi;
	int ret = begin(&pmi, end, &job);

	while (!ret) {
		ret = ask(&pmi, "cmd=lookup_name service=ping-%s\n", job.buf);
		if (!ret && succeeded(&pmi) &&
		    find_field(&pmi, "port=", &found)) {
			resil_text_add(value, "%.*s", RESIL_SPAN_ARG(found));
			break;
		}
		pause_for(wait + resil_random() % wait, end);
		wait = RESIL_MIN(2 * wait, RESIL_SEC);
		if (resil_now() >= end)
			ret = -EAGAIN;
	}
	return finish(&pmi, ret);
}

void pmi_job_name(struct resil_text *name, uint64_t end)
{
	struct pmi pmi;

	(void) finish(&pmi, begin(&pmi, end, name));
}

const struct exchange pmi_exchange = {.publish = publish, .look_up = look_up};
