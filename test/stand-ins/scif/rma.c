/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies and fences: checks them, then does them or leaves them to dma.c. */
#include <string.h>

#include "device.h"

#define RMA_FLAGS (RMA_CPU | RMA_CACHE | RMA_SYNC | RMA_ORDERED)

#define MARK_LOOPBACK 0xdeadU
#define MARK_PEER     (1U << 31)
#define MARK_SELF     (1U << 30)
#define MARK_NUMBER   (MARK_SELF - 1)

/* A reader that polls an aligned word must never see half of it. */
static void store(char *to, const char *from, size_t length)
{
	uint64_t word;

	if (length == sizeof(word) && !((uintptr_t) to % sizeof(word))) {
		memcpy(&word, from, sizeof(word));
		atomic_store((_Atomic uint64_t *) to, word);
	} else {
		memmove(to, from, length);
	}
}

int copy_part(struct endpoint *ep, const struct copy *copy, uint64_t from,
	      uint64_t to)
{
	while (from < to) {
		struct span local, remote;
		char *target, *source;
		int ret;

		ret = window_span(ep, THEIRS, copy->remote + (int64_t) from,
				  to - from, 0, &remote);
		if (ret)
			return ret;
		if (copy->address)
			local = (struct span){.address = copy->address + from,
					      .length = remote.length};
		else
			ret = window_span(ep, OURS,
					  copy->local + (int64_t) from,
					  remote.length, 0, &local);
		if (ret)
			return ret;

		target = copy->to_peer ? remote.address : local.address;
		source = copy->to_peer ? local.address : remote.address;
		if (!copy->address)
			store(target, source, local.length);
		else if (checked_copy(target, source, local.length))
			return -EFAULT;
		from += local.length;
	}
	return 0;
}

static int check_address(const struct copy *copy)
{
	char byte;

	if (checked_copy(&byte, copy->address, 1))
		return -EFAULT;
	return checked_copy(&byte, copy->address + copy->length - 1, 1);
}

int rma_call(struct endpoint *ep, enum call call, const struct copy_arg *arg)
{
	bool by_address = call == CALL_VREADFROM || call == CALL_VWRITETO;
	struct copy copy = {
		.to_peer = call == CALL_WRITETO || call == CALL_VWRITETO,
		.address = by_address ? arg->address : NULL,
		.local = arg->local,
		.remote = arg->remote,
		.length = arg->length,
	};
	int ret = check_connected(ep);

	if (ret)
		return ret;
	if (!arg->length || (arg->flags && !(arg->flags & RMA_FLAGS)))
		return -EINVAL;
	if (by_address && !arg->address)
		return -EFAULT;

	ret = window_check(ep, THEIRS, copy.remote, copy.length,
			   copy.to_peer ? WINDOW_WRITE : WINDOW_READ);
	if (!ret && !by_address)
		ret = window_check(ep, OURS, copy.local, copy.length,
				   copy.to_peer ? WINDOW_READ : WINDOW_WRITE);
	if (ret)
		return ret;

	if (!ep->settings.reorder || arg->flags & (RMA_CPU | RMA_SYNC))
		return copy_part(ep, &copy, 0, copy.length);
	if (by_address && check_address(&copy))
		return -EFAULT;
	return dma_queue_copy(ep, &copy, arg->flags & RMA_ORDERED);
}

static bool uses_dma(const struct endpoint *ep)
{
	return ep->settings.reorder || ep->sides[THEIRS]->jobs_started;
}

static bool names_one_side(int flags)
{
	return !(flags & FENCE_SELF) != !(flags & FENCE_PEER);
}

int fence_mark(struct endpoint *ep, const struct mark_arg *arg)
{
	uint32_t mark = MARK_LOOPBACK;
	int ret = check_connected(ep);

	if (ret)
		return ret;
	if (arg->flags != FENCE_SELF && arg->flags != FENCE_PEER)
		return -EINVAL;
	if (uses_dma(ep) && arg->flags == FENCE_SELF)
		mark = MARK_SELF | ep->sides[OURS]->jobs_started;
	else if (uses_dma(ep))
		mark = MARK_PEER | ep->sides[THEIRS]->jobs_started;
	return checked_copy(arg->mark, &mark, sizeof(mark));
}

int fence_wait(struct endpoint *ep, uint32_t mark)
{
	struct side *side = ep->sides[mark & MARK_PEER ? THEIRS : OURS];
	unsigned int number = mark & MARK_NUMBER;
	int ret = check_connected(ep);

	if (ret || (mark == MARK_LOOPBACK && !ep->settings.reorder))
		return ret;
	if (mark == number || number > side->jobs_started)
		return -EINVAL;

	if (!(mark & MARK_PEER))
		dma_land_through(ep, number);
	while (!ret && side->copies_landed < number) {
		device_wait(ep->fd, 0, MILLISECOND / 5);
		ret = check_connected(ep);
	}
	return ret;
}

static void store_value(struct endpoint *ep, enum owner owner, int64_t offset,
			uint64_t value)
{
	struct span span;

	for (size_t done = 0; done < sizeof(value); done += span.length) {
		if (window_span(ep, owner, offset + (int64_t) done,
				sizeof(value) - done, 0, &span))
			return;
		store(span.address, (char *) &value + done, span.length);
	}
}

void signal_store(struct endpoint *ep, const struct signal *signal)
{
	for (enum owner owner = OURS; owner <= THEIRS; owner++) {
		if (signal->wanted[owner])
			store_value(ep, owner, signal->offset[owner],
				    signal->value[owner]);
	}
}

int fence_signal(struct endpoint *ep, const struct signal_arg *arg)
{
	/* The peer carries out a fence on its copies, and reads the flags its
	 * way. */
	bool swapped = arg->flags & FENCE_PEER;
	struct signal signal = {
		.wanted[OURS] =
			arg->flags & (swapped ? SIGNAL_REMOTE : SIGNAL_LOCAL),
		.wanted[THEIRS] =
			arg->flags & (swapped ? SIGNAL_LOCAL : SIGNAL_REMOTE),
		.offset = {arg->local, arg->remote},
		.value = {arg->local_value, arg->remote_value},
		.after_peer = swapped,
	};
	int ret = check_connected(ep);

	if (ret)
		return ret;
	if (!names_one_side(arg->flags) ||
	    !(signal.wanted[OURS] || signal.wanted[THEIRS]) ||
	    arg->flags &
		    ~(FENCE_SELF | FENCE_PEER | SIGNAL_LOCAL | SIGNAL_REMOTE))
		return -EINVAL;

	for (enum owner owner = OURS; owner <= THEIRS; owner++) {
		if (!signal.wanted[owner])
			continue;
		if (signal.offset[owner] % 4)
			return -EINVAL;
		ret = window_check(ep, owner, signal.offset[owner],
				   sizeof(uint64_t), WINDOW_WRITE);
		if (ret)
			return ret;
	}

	if (uses_dma(ep))
		return dma_queue_signal(ep, &signal);
	signal_store(ep, &signal);
	return 0;
}
