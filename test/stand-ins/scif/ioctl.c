/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells each ABI's request numbers apart, and hands the calls out. */
#include <sys/ioctl.h>

#include "device.h"

static const unsigned int mainline_sizes[] = {
	[CALL_BIND] = sizeof(uint64_t),
	[CALL_CONNECT] = sizeof(struct connect_arg),
	[CALL_ACCEPTREQ] = sizeof(struct accept_arg),
	[CALL_ACCEPTREG] = sizeof(uint64_t),
	[CALL_SEND] = sizeof(struct message_arg),
	[CALL_RECV] = sizeof(struct message_arg),
	[CALL_REG] = sizeof(struct register_arg),
	[CALL_UNREG] = sizeof(struct unregister_arg),
	[CALL_READFROM] = sizeof(struct copy_arg),
	[CALL_WRITETO] = sizeof(struct copy_arg),
	[CALL_VREADFROM] = sizeof(struct copy_arg),
	[CALL_VWRITETO] = sizeof(struct copy_arg),
	[CALL_GET_NODEIDS] = sizeof(struct mainline_nodes_arg),
	[CALL_FENCE_MARK] = sizeof(struct mark_arg),
	[CALL_FENCE_SIGNAL] = sizeof(struct signal_arg),
};

static bool is_known(const struct endpoint *ep, unsigned int request)
{
	unsigned int call = _IOC_NR(request);

	if (call == CALL_GET_VERSION)
		return !is_mainline(ep) && request == _IO('s', call);
	if (call == CALL_LISTEN)
		return request == _IOW('s', call, int);
	if (call == CALL_FENCE_WAIT)
		return request == _IOWR('s', call, int);
	if (call < CALL_BIND || call > CALL_FENCE_SIGNAL)
		return false;
	return request ==
	       _IOC(_IOC_READ | _IOC_WRITE, 's', call,
		    is_mainline(ep) ? mainline_sizes[call] : sizeof(void *));
}

static int list_nodes(const struct endpoint *ep, uint16_t *ids, int32_t *count,
		      uint16_t *self)
{
	uint16_t live[MAX_NODE + 1] = {0};
	int total = 1, copied;

	for (unsigned int node = 1; node <= MAX_NODE; node++) {
		if (node_is_up(&ep->settings, node))
			live[total++] = node;
	}
	copied = *count < total ? *count : total;
	/* Mainline stops at the highest id, which is one short without gaps. */
	if (is_mainline(ep) && copied > live[total - 1])
		copied = live[total - 1];
	if (copied < 0)
		return -EINVAL;
	if (checked_copy(ids, live, copied * sizeof(*ids)) ||
	    checked_copy(self, &ep->settings.node, sizeof(*self)))
		return -EFAULT;
	*count = total;
	return 0;
}

static int get_node_ids(const struct endpoint *ep, void *arg)
{
	struct mainline_nodes_arg *mainline = arg;
	struct mpss3_nodes_arg *mpss3 = arg;

	if (is_mainline(ep))
		return list_nodes(ep, mainline->ids, &mainline->count,
				  mainline->self);
	return list_nodes(ep, mpss3->ids, &mpss3->count, mpss3->self);
}

static int call_with_structure(struct endpoint *ep, enum call call, void *arg)
{
	switch (call) {
	case CALL_BIND:
		return port_bind(ep, arg);
	case CALL_CONNECT:
		return connect_call(ep, arg);
	case CALL_ACCEPTREQ:
		return accept_request(ep, arg);
	case CALL_ACCEPTREG:
		return accept_register(ep, arg);
	case CALL_SEND:
	case CALL_RECV:
		return stream_call(ep, arg, call == CALL_SEND);
	case CALL_REG:
		return window_register(ep, arg);
	case CALL_UNREG:
		return window_unregister(ep, arg);
	case CALL_GET_NODEIDS:
		return get_node_ids(ep, arg);
	case CALL_FENCE_MARK:
		return fence_mark(ep, arg);
	case CALL_FENCE_SIGNAL:
		return fence_signal(ep, arg);
	default:
		return rma_call(ep, call, arg);
	}
}

int device_ioctl(struct endpoint *ep, unsigned int request, void *arg)
{
	enum call call = _IOC_NR(request);
	int ret;

	if (!is_known(ep, request))
		return -EINVAL;
	connect_progress(ep);

	if (call == CALL_GET_VERSION)
		ret = 1;
	else if (call == CALL_LISTEN)
		ret = port_listen(ep, (int) (intptr_t) arg);
	else if (call == CALL_FENCE_WAIT)
		ret = fence_wait(ep, (uintptr_t) arg);
	else
		ret = arg ? call_with_structure(ep, call, arg) : -EFAULT;

	/* Here, so that a forked child that uses the endpoint gets one too. */
	if (crosses_nodes(ep) && worker_start())
		return -ENOMEM;
	return ret;
}
