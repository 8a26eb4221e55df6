/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A backend's own RDM endpoint, tapped.  Its connects cannot be seen, so a peer
 * counts as silent when no transmit to it is taken for the whole deadline.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "front.h"
#include "resil_gni.h"
#include "resil_xfer.h"

/* Peers that share a bit only lose the deadline; a table's indices do not. */
#define PEER_BITS  (1U << 20)
#define MOST_WAITS 64

struct peer_wait {
	fi_addr_t peer;
	uint64_t since;
	uint64_t last_seen;
	/* The count of taken transmits as the deadline passed, or 0. */
	uint64_t taken_when_due;
};

struct native_ep {
	struct resil_tap tap;
	/* Its own tables, and ours. */
	struct fid_ep lower;
	struct {
		RESIL_TABLE(fi_ops_msg) msg;
		RESIL_TABLE(fi_ops_tagged) tagged;
		RESIL_TABLE(fi_ops_rma) rma;
		RESIL_TABLE(fi_ops_atomic) atomic;
	} own;
	char backend[RESIL_NAME_SIZE];
	bool watched;
	/* Only ever compared, so an update may be lost. */
	_Atomic uint64_t taken;
	struct peer_wait waits[MOST_WAITS];
	atomic_uchar reached[PEER_BITS / 8];
};

static pthread_mutex_t waits_lock = PTHREAD_MUTEX_INITIALIZER;

static struct peer_wait *wait_for(struct native_ep *native, fi_addr_t peer,
				  uint64_t now)
{
	struct peer_wait *wait, *oldest = native->waits;

	for (wait = native->waits; wait < native->waits + MOST_WAITS; wait++) {
		/* A program that stopped trying has not been waiting. */
		if (wait->since && wait->peer == peer &&
		    now - wait->last_seen < resil_settings()->retry.timeout)
			return wait;
		if (wait->last_seen < oldest->last_seen)
			oldest = wait;
	}
	*oldest = (struct peer_wait){peer, now, now};
	return oldest;
}

static ssize_t judge_refusal(struct native_ep *native, fi_addr_t peer)
{
	uint64_t timeout = resil_settings()->retry.timeout, now;
	struct peer_wait *wait;
	bool silent;
	RESIL_TEXT(waited, 32);

	if (!timeout)
		return -FI_EAGAIN;
	pthread_mutex_lock(&waits_lock);
	now = resil_now();
	wait = wait_for(native, peer, now);
	wait->last_seen = now;
	silent = now - wait->since >= timeout;
	/*
	 * A live peer may have filled the queue, so see it take another first.
	 */
	if (silent && native->taken) {
		if (!wait->taken_when_due)
			wait->taken_when_due = native->taken;
		silent = native->taken != wait->taken_when_due;
	}
	if (silent)
		*wait = (struct peer_wait){0};
	pthread_mutex_unlock(&waits_lock);
	if (!silent)
		return -FI_EAGAIN;

	resil_text_duration(&waited, timeout);
	resil_report(RESIL_CONNECT_NO_ANSWER,
		     "cannot reach fi_addr %llu over %s: nothing for it was "
		     "taken in %s",
		     (unsigned long long) peer, native->backend, waited.buf);
	return -FI_ETIMEDOUT;
}

static ssize_t judge(struct native_ep *native, fi_addr_t peer, ssize_t ret)
{
	unsigned index = (peer ^ peer >> 20 ^ peer >> 40) % PEER_BITS;
	atomic_uchar *byte = &native->reached[index / 8];
	bool reached = *byte & 1U << index % 8;

	if (ret)
		return ret == -FI_EAGAIN && !reached ?
			       judge_refusal(native, peer) :
			       ret;
	if (!reached)
		*byte |= 1U << index % 8;
	atomic_store_explicit(&native->taken, native->taken + 1,
			      memory_order_relaxed);
	return 0;
}

#define DEFINE(table, call, peer, params, args)                                \
	static ssize_t watch_##table##_##call(struct fid_ep *ep_fid,           \
					      RESIL_UNPACK params)             \
	{                                                                      \
		struct native_ep *native = resil_tap_of(&ep_fid->fid);         \
		fi_addr_t dest = peer;                                         \
                                                                               \
		return judge(                                                  \
			native, dest,                                          \
			native->lower.table->call(ep_fid, RESIL_UNPACK args)); \
	}

RESIL_TRANSMIT_CALLS(DEFINE)

#define TAKE(table, call, ...) \
	native->own.table.known.call = watch_##table##_##call;

#define OWN_TABLE(table)                                               \
	do {                                                           \
		if (ep->table) {                                       \
			RESIL_COPY_OPS(&native->own.table, ep->table); \
			ep->table = &native->own.table.known;          \
		}                                                      \
	} while (0)

/* A backend may choose its tables as the endpoint is enabled. */
static int native_control(struct fid *fid, int command, void *arg)
{
	struct native_ep *native = resil_tap_of(fid);
	struct fid_ep *ep = resil_container(fid, struct fid_ep, fid);
	int ret = native->tap.lower->control(fid, command, arg);

	if (command != FI_ENABLE || native->watched)
		return ret;
	if (ret)
		return strcmp(native->backend, "gni") ?
			       ret :
			       resil_gni_late_failure(ret);

	native->watched = true;
	native->lower = *ep;
	OWN_TABLE(msg);
	OWN_TABLE(tagged);
	OWN_TABLE(rma);
	OWN_TABLE(atomic);
	RESIL_TRANSMIT_CALLS(TAKE)
	return 0;
}

int resil_front_adopt_native_ep(const struct resil_stack *stack,
				struct fid_ep *ep_fid)
{
	struct native_ep *native = calloc(1, sizeof(*native));

	if (!native) {
		(void) fi_close(&ep_fid->fid);
		return -FI_ENOMEM;
	}
	memcpy(native->backend, stack->backend, sizeof(native->backend));
	resil_tap_install(&native->tap, &ep_fid->fid);
	native->tap.ops.known.control = native_control;
	return 0;
}
