/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The traffic of one test.  The leader gives orders and the follower returns
 * each.  Bulk data is written before the clock starts and checked after it
 * stops.
 */
#include <rdma/fi_endpoint.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"
#include "resil_abi.h"

#define ECHOES	  1000
#define ECHO_TIME (50 * RESIL_MSEC)
#define BULK_TIME (100 * RESIL_MSEC)
#define SPINS	  16
#define NAP_USEC  200

enum order {
	ORDER_ECHO = 1,
	ORDER_BULK,
	ORDER_END
};

/* Both sides count the orders, and "check" follows from the count. */
struct token {
	uint8_t order;
	uint8_t check[7];
};

struct run {
	const struct endpoint *endpoint;
	struct traffic *traffic;
	const char *stage;
	uint64_t end;
	bool connected;
	/* When that was, by the clock and by this thread's processor time. */
	uint64_t connected_at, connected_cpu;
	unsigned pending;
	size_t received;
	uint64_t serial;
	struct token out, in;
	size_t window;
	uint8_t *bulk;
	unsigned next_context;
	struct fi_context2 contexts[2 * WINDOW + 4];
};

static uint64_t cpu_time(void)
{
	struct timespec used;

	if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
		return 0;
	return (uint64_t) used.tv_sec * RESIL_SEC + (uint64_t) used.tv_nsec;
}

/* Once connected it only polls, so any time off the processor was forced. */
static bool was_busy(const struct run *run)
{
	return 10 * (cpu_time() - run->connected_cpu) <
	       9 * (resil_now() - run->connected_at);
}

/* Differs with the serial number and the place, and not with byte order. */
static uint64_t pattern(uint64_t serial, size_t offset)
{
	return htole64((serial << 32 ^ offset) * UINT64_C(0x9e3779b97f4a7c15));
}

static void fill(uint8_t *buf, size_t len, uint64_t serial)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + sizeof(word) <= len; at += sizeof(word)) {
		word = pattern(serial, at);
		memcpy(buf + at, &word, sizeof(word));
	}
	word = pattern(serial, at);
	memcpy(buf + at, &word, len - at);
}

static bool check(struct run *run, const uint8_t *buf, size_t len)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + sizeof(word) <= len; at += sizeof(word)) {
		word = pattern(run->serial, at);
		if (memcmp(buf + at, &word, sizeof(word)) != 0)
			break;
	}
	word = pattern(run->serial, at);
	if (!memcmp(buf + at, &word, RESIL_MIN(len - at, sizeof(word))))
		return true;
	run->traffic->failure =
		finding_new(RESIL_PING_CORRUPT,
			    "what arrived is not what was sent, near byte %zu "
			    "of %zu, while %s",
			    at, len, run->stage);
	return false;
}

static bool fail(struct run *run, const char *what, int err)
{
	run->traffic->failure =
		finding_new(RESIL_PING_FAILED, "%s failed while %s: %s", what,
			    run->stage, fi_strerror(err));
	return false;
}

static bool make_progress(struct run *run, unsigned *idle)
{
	struct resil_cq_err_entry error = {0};
	struct fi_cq_msg_entry entry;
	ssize_t ret = fi_cq_read(run->endpoint->cq, &entry, 1);

	if (ret > 0) {
		run->pending--;
		run->received += entry.flags & FI_RECV ? entry.len : 0;
		return true;
	}
	if (ret == -FI_EAVAIL &&
	    fi_cq_readerr(run->endpoint->cq, &error.entry, 0) > 0)
		return fail(run, "a transfer", abs(error.entry.err));
	if (ret && ret != -FI_EAGAIN)
		return fail(run, "fi_cq_read", (int) -ret);

	/* The peer may need this processor. */
	if (!run->connected)
		(void) usleep(NAP_USEC);
	else if (++*idle % SPINS)
		return true;
	else
		(void) sched_yield();
	if (resil_now() < run->end)
		return true;
	run->traffic->failure = finding_new(
		RESIL_PING_STALLED, "the time ran out while %s", run->stage);
	return false;
}

static bool post(struct run *run, bool sends, void *buf, size_t len)
{
	void *context = &run->contexts[run->next_context++ %
				       RESIL_COUNT(run->contexts)];
	const struct endpoint *at = run->endpoint;
	unsigned idle = 0;
	ssize_t ret;

	do {
		ret = sends ? fi_send(at->ep, buf, len, NULL, at->peer,
				      context) :
			      fi_recv(at->ep, buf, len, NULL, FI_ADDR_UNSPEC,
				      context);
		if (ret && ret != -FI_EAGAIN)
			return fail(run, sends ? "fi_send" : "fi_recv",
				    (int) -ret);
	} while (ret && make_progress(run, &idle));
	run->pending += !ret;
	return !ret;
}

/* Waits for all that is posted, which must bring that many bytes. */
static bool complete(struct run *run, size_t expected)
{
	unsigned idle = 0;
	size_t received;

	while (run->pending) {
		if (!make_progress(run, &idle))
			return false;
	}
	if (!run->connected) {
		run->connected_at = resil_now();
		run->connected_cpu = cpu_time();
		run->end = run->connected_at +
			   transfer_limit(run->traffic->timeouts);
	}
	run->connected = true;
	received = run->received;
	run->received = 0;
	if (received != expected)
		run->traffic->failure = finding_new(
			RESIL_PING_CORRUPT,
			"%zu bytes arrived instead of %zu, while %s", received,
			expected, run->stage);
	return received == expected;
}

static bool send_token(struct run *run, enum order order)
{
	run->out.order = (uint8_t) order;
	fill(run->out.check, sizeof(run->out.check), run->serial);
	return post(run, true, &run->out, sizeof(run->out));
}

static bool receive_token(struct run *run)
{
	return post(run, false, &run->in, sizeof(run->in)) &&
	       complete(run, sizeof(run->in)) &&
	       check(run, run->in.check, sizeof(run->in.check));
}

static bool give(struct run *run, enum order order)
{
	run->serial++;
	return send_token(run, order) && receive_token(run);
}

static bool post_window(struct run *run, bool sends)
{
	size_t i, size = run->traffic->size;

	run->stage = "moving large messages, after small ones had passed";
	for (i = 0; i < run->window; i++) {
		if (!post(run, sends, run->bulk + i * size, size))
			return false;
	}
	return true;
}

static int compare_times(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static bool measure_latency(struct run *run)
{
	uint64_t trips[ECHOES], now = resil_now(), end = now + ECHO_TIME, began;
	size_t count = 0;

	run->stage = "exchanging small messages";
	do {
		began = now;
		if (!give(run, ORDER_ECHO))
			return false;
		now = resil_now();
		trips[count++] = now - began;
	} while (count < ECHOES && now < end);
	qsort(trips, count, sizeof(*trips), compare_times);
	run->traffic->latency = trips[count / 2] / 2;
	return true;
}

/* The first window pins the memory, and counts only if it is the only one. */
static bool measure_bandwidth(struct run *run)
{
	size_t bytes = run->window * run->traffic->size, windows = 0;
	uint64_t end = resil_now() + BULK_TIME, spent = 0, began;

	do {
		if (!give(run, ORDER_BULK))
			return false;
		fill(run->bulk, bytes, run->serial);
		began = resil_now();
		if (!post_window(run, true) || !receive_token(run))
			return false;
		spent = resil_now() - began + (++windows > 2 ? spent : 0);
	} while (resil_now() < end);
	run->traffic->bandwidth =
		(uint64_t) ((double) bytes *
			    (double) RESIL_MAX(windows - 1, 1) *
			    (double) RESIL_SEC / (double) RESIL_MAX(spent, 1));
	return true;
}

static bool lead(struct run *run)
{
	return give(run, ORDER_ECHO) && measure_latency(run) &&
	       measure_bandwidth(run) && give(run, ORDER_END);
}

static bool take_window(struct run *run)
{
	size_t bytes = run->window * run->traffic->size;

	return post_window(run, false) && send_token(run, ORDER_BULK) &&
	       complete(run, bytes) && send_token(run, ORDER_BULK) &&
	       complete(run, 0) && check(run, run->bulk, bytes);
}

static bool follow(struct run *run)
{
	do {
		run->serial++;
		if (!receive_token(run))
			return false;
		if (run->serial == 1)
			run->stage = "exchanging small messages";
		if (!(run->in.order == ORDER_BULK ?
			      take_window(run) :
			      send_token(run, run->in.order)))
			return false;
	} while (run->in.order != ORDER_END);
	return complete(run, 0);
}

bool traffic_run(const struct endpoint *endpoint, struct traffic *traffic)
{
	struct run run = {
		.endpoint = endpoint,
		.traffic = traffic,
		.stage = traffic->leads ? "waiting for the first answer" :
					  "waiting for the first message",
		.end = resil_now() +
		       first_message_limit(traffic->timeouts, traffic->leads),
		.window = window_for(traffic->size),
	};
	bool passed;

	run.bulk = calloc(run.window, traffic->size);
	if (!run.bulk)
		return fail(&run, "calloc", FI_ENOMEM);
	passed = traffic->leads ? lead(&run) : follow(&run);
	traffic->busy = was_busy(&run);
	free(run.bulk);
	return passed;
}
