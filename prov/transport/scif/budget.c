/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection needs only its own window pinned, so fitting the memlock limit
 * means smaller rings, and no panes.  The limit is checked beforehand, since
 * some mainline kernels corrupt their memory when a SCIF registration goes over
 * it.
 */
#include <errno.h>

#include "conn.h"
#include "resil_limits.h"

/* What is left is never planned for fewer connections than this. */
#define FEWEST_TO_COME 8
/* Panes leave this much for the rings of later connections. */
#define ROOM_FOR_PANES (UINT64_C(64) << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t reserved, windows;

static uint64_t window_size(uint64_t ring_size)
{
	return SCIF_PAGE + ring_size;
}

static bool is_strict(void)
{
	return resil_settings()->memlock == RESIL_MEMLOCK_STRICT;
}

/* Hold the lock. */
static uint64_t available(const struct scif_device *device, uint64_t wanted)
{
	uint64_t left;

	if (resil_settings()->memlock == RESIL_MEMLOCK_OFF)
		return RESIL_UNLIMITED;
	left = resil_memlock_left(reserved, wanted);
	return left >= wanted || scif_driver_charges(device) ? left :
							       RESIL_UNLIMITED;
}

static void describe_need(uint64_t connections, struct resil_finding *finding)
{
	resil_text_add(&finding->text, "scif needs ");
	resil_text_bytes(&finding->text,
			 connections * window_size(SCIF_FULL_RING));
	resil_text_add(
		&finding->text, " of locked memory for %llu connection%s",
		(unsigned long long) connections, connections == 1 ? "" : "s");
}

bool scif_memlock_allows(const struct scif_device *device,
			 struct resil_finding *why_not)
{
	uint64_t connections = resil_expected_connections();
	uint64_t least = connections * window_size(SCIF_LEAST_RING);
	uint64_t need =
		is_strict() ? connections * window_size(SCIF_FULL_RING) : least;
	bool allowed;

	pthread_mutex_lock(&lock);
	/* A process that has connections must not be told otherwise. */
	allowed = windows || available(device, need) >= need;
	pthread_mutex_unlock(&lock);
	if (allowed)
		return true;

	why_not->cause = RESIL_MEMLOCK_LOW;
	describe_need(connections, why_not);
	resil_memlock_explain_low(why_not, least);
	return false;
}

static void report_fitted(uint64_t connections, uint32_t ring_size)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;
	RESIL_FINDING(finding);

	if (atomic_flag_test_and_set(&told))
		return;
	finding.cause = RESIL_MEMLOCK_FIT;
	describe_need(connections, &finding);
	resil_memlock_explain(&finding);
	resil_text_add(&finding.text, "; using rings of ");
	resil_text_bytes(&finding.text, ring_size);
	resil_text_add(&finding.text, " or less, which is slower");
	resil_report_finding(&finding);
}

void scif_report_exhausted(uint32_t ring_size)
{
	RESIL_FINDING(finding);

	finding.cause = RESIL_MEMLOCK_EXHAUSTED;
	resil_text_add(&finding.text, "scif needs ");
	resil_text_bytes(&finding.text, window_size(ring_size));
	resil_text_add(&finding.text, " more locked memory for a connection");
	resil_memlock_explain(&finding);
	resil_report_finding(&finding);
}

int scif_budget_take(const struct scif_device *device)
{
	/* Two ranks that connect to each other at once have two for a while. */
	uint64_t expected = 2 * resil_expected_connections(), to_come, left;
	uint32_t size = SCIF_FULL_RING;
	bool may_come_free = scif_is_freeing_windows(), fits;

	pthread_mutex_lock(&lock);
	to_come = RESIL_MAX(expected, windows + FEWEST_TO_COME) - windows;
	left = available(device, to_come * window_size(size));
	while (!is_strict() && size > SCIF_LEAST_RING &&
	       window_size(size) > left / to_come)
		size /= 2;
	fits = window_size(size) <= left;
	if (fits) {
		reserved += window_size(size);
		windows++;
	}

	pthread_mutex_unlock(&lock);

	if (!fits && may_come_free)
		return -EAGAIN;
	if (!fits) {
		scif_report_exhausted(size);
		return -ENOMEM;
	}
	if (size < SCIF_FULL_RING)
		report_fitted(resil_expected_connections(), size);
	return (int) size;
}

bool scif_budget_allows_panes(const struct scif_device *device)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;
	RESIL_FINDING(finding);
	bool allowed;

	pthread_mutex_lock(&lock);
	allowed = available(device, ROOM_FOR_PANES) >= ROOM_FOR_PANES;
	pthread_mutex_unlock(&lock);
	if (allowed || atomic_flag_test_and_set(&told))
		return allowed;

	finding.cause = RESIL_MEMLOCK_FIT;
	resil_text_add(&finding.text,
		       "scif pins registered buffers only with ");
	resil_text_bytes(&finding.text, ROOM_FOR_PANES);
	resil_text_add(&finding.text, " of locked memory to spare");
	resil_memlock_explain(&finding);
	resil_text_add(&finding.text, "; copying them, which is slower");
	resil_report_finding(&finding);
	return false;
}

void scif_budget_give(uint32_t ring_size)
{
	pthread_mutex_lock(&lock);
	reserved -= window_size(ring_size);
	windows--;
	pthread_mutex_unlock(&lock);
}
