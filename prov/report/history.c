/* SPDX-License-Identifier: BSD-2-Clause */
/* Recent causes and running totals, for programs that ask. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <rdma/fi_errno.h>
#include <rdma/fi_ext_resil.h>

#include "report.h"

/* A prov_errno of ours: "R", the cause, and a serial number. */
#define PROV_ERRNO_MARK 0x52
#define KEPT		16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	int prov_errno;
	struct fi_resil_cause cause;
} history[KEPT];
static uint16_t serial;
static atomic_uint_least64_t counters[RESIL_COUNTER_COUNT];

_Static_assert(sizeof(counters) == sizeof(struct fi_resil_counters),
	       "the public counters mirror enum resil_counter");

int resil_history_add(const struct resil_event *event)
{
	struct fi_resil_cause *cause;
	struct resil_text text;
	int prov_errno;

	pthread_mutex_lock(&lock);
	prov_errno =
		PROV_ERRNO_MARK << 24 | (int) event->cause << 16 | ++serial;
	history[serial % KEPT].prov_errno = prov_errno;
	cause = &history[serial % KEPT].cause;

	text = resil_text_on(cause->id, sizeof(cause->id));
	resil_text_printable(&text, resil_causes[event->cause].id);
	text = resil_text_on(cause->text, sizeof(cause->text));
	resil_text_printable(&text, event->text);
	text = resil_text_on(cause->fix, sizeof(cause->fix));
	resil_text_printable(&text, event->fix ? event->fix : "");
	pthread_mutex_unlock(&lock);
	return prov_errno;
}

int resil_latest_report(void)
{
	int prov_errno;

	pthread_mutex_lock(&lock);
	prov_errno = history[serial % KEPT].prov_errno;
	pthread_mutex_unlock(&lock);
	return prov_errno;
}

const char *resil_strerror(int prov_errno, char *buf, size_t len)
{
	static _Thread_local char own[sizeof(struct fi_resil_cause)];
	unsigned code = (unsigned) prov_errno, cause = code >> 16 & 0xff;
	const struct fi_resil_cause *kept = &history[code % KEPT].cause;
	struct resil_text text;

	if (code >> 24 != PROV_ERRNO_MARK || cause >= RESIL_CAUSE_COUNT)
		return NULL;

	text = buf && len ? resil_text_on(buf, len) :
			    resil_text_on(own, sizeof(own));
	resil_text_add(&text, "resil: [%s] ", resil_causes[cause].id);

	pthread_mutex_lock(&lock);
	if (history[code % KEPT].prov_errno == prov_errno)
		resil_text_add(&text, "%s; fix: %s", kept->text, kept->fix);
	else
		resil_text_add(&text, "%s", resil_causes[cause].meaning);
	pthread_mutex_unlock(&lock);
	return text.buf;
}

void resil_count(enum resil_counter counter)
{
	atomic_fetch_add(&counters[counter], 1);
}

uint64_t resil_counted(enum resil_counter counter)
{
	return counters[counter];
}

RESIL_EXPORT int fi_resil_last_cause(struct fi_resil_cause *cause)
{
	int ret = -FI_ENOENT;

	if (!cause)
		return -FI_EINVAL;

	pthread_mutex_lock(&lock);
	if (history[serial % KEPT].prov_errno) {
		*cause = history[serial % KEPT].cause;
		ret = 0;
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

RESIL_EXPORT int fi_resil_get_counters(struct fi_resil_counters *out,
				       size_t size)
{
	uint64_t values[RESIL_COUNTER_COUNT];
	size_t i;

	if (!out)
		return -FI_EINVAL;

	for (i = 0; i < RESIL_COUNTER_COUNT; i++)
		values[i] = atomic_load(&counters[i]);
	memset(out, 0, size);
	memcpy(out, values, RESIL_MIN(size, sizeof(values)));
	return 0;
}

bool resil_ext_ops_open(const char *name, void **ops)
{
	static struct fi_resil_ops ext_ops = {
		.size = sizeof(ext_ops),
		.last_cause = fi_resil_last_cause,
		.get_counters = fi_resil_get_counters,
	};

	if (!name || !ops || strcmp(name, FI_RESIL_OPS_1) != 0)
		return false;
	*ops = &ext_ops;
	return true;
}
