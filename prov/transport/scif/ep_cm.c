/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's way to a connection, and its progress in each state. */
#include "scif.h"

static void announce(struct scif_ep *ep, int err)
{
	ep->outcome.type = FI_CONNECTED;
	ep->outcome.fid = &ep->ep.fid;
	ep->outcome.err = err;
	scif_eq_push(ep->eq, &ep->outcome);
}

static void set_up_failed(struct scif_ep *ep, int ret)
{
	RESIL_TEXT(ignored, 1);
	enum resil_card_health health;

	/* The driver says the same whether or not waiting may help. */
	if (ret == -ENODEV) {
		health = resil_card_health(ep->peer.node, &ignored);
		if (health != RESIL_CARD_DOWN && health != RESIL_CARD_ABSENT)
			ret = -EHOSTDOWN;
	}
	scif_ep_hang_up(ep, FI_ECANCELED);
	announce(ep, -ret);
}

static void become_connected(struct scif_ep *ep)
{
	ep->state = SCIF_EP_CONNECTED;
	announce(ep, 0);
	scif_ep_wake_sleepers(ep);
}

static void collect_errand(struct scif_ep *ep)
{
	int ret = scif_errand_result(ep->conn);

	if (ret == -EINPROGRESS)
		return;
	if (!ret)
		ret = scif_ep_watch(ep);
	if (ret)
		set_up_failed(ep, ret);
	else if (ep->state == SCIF_EP_ACCEPTING)
		become_connected(ep);
	else
		ep->state = SCIF_EP_AWAITING_ANSWER;
}

static void read_answer(struct scif_ep *ep)
{
	const struct scif_hello *hello = &ep->conn->peer_hello;
	int ret = scif_hello_read(ep->conn);

	if (ret) {
		if (ret != -EAGAIN)
			set_up_failed(ep, ret);
		return;
	}

	ep->outcome.len = hello->data_len;
	memcpy(ep->outcome.data, hello->data, hello->data_len);
	if (hello->kind == SCIF_HELLO_ACCEPT) {
		scif_map_peer(ep->conn);
		become_connected(ep);
	} else if (hello->kind == SCIF_HELLO_REJECT) {
		ep->outcome.prov_errno = SCIF_REJECTED;
		set_up_failed(ep, -ECONNREFUSED);
	} else {
		set_up_failed(ep, hello->kind == SCIF_HELLO_OTHER_HOST ?
					  -ENOTUNIQ :
					  -EPROTO);
	}
}

static void read_wake_ups(struct scif_ep *ep)
{
	char bytes[64];
	int ret = scif_receive(ep->conn->end, bytes, sizeof(bytes));

	if (ret < 0) {
		scif_ep_broke(ep, ret);
	} else if (ret) {
		ep->own_naps = (uint8_t) bytes[ret - 1];
		ep->is_armed = false;
		scif_ep_wake_sleepers(ep);
	}
}

void scif_ep_ready(struct scif_reader *reader)
{
	struct scif_ep *ep = resil_container(reader, struct scif_ep, reader);

	if (ep->state == SCIF_EP_AWAITING_ANSWER)
		read_answer(ep);
	else if (ep->state == SCIF_EP_CONNECTED)
		read_wake_ups(ep);
}

void scif_ep_progress(struct scif_ep *ep)
{
	int ret;

	if (RESIL_LIKELY(ep->state == SCIF_EP_CONNECTED)) {
		/* First, since it may make room in the peer's ring. */
		scif_retire_transmits(ep);
		ret = scif_receive_progress(ep);
		if (!ret && ep->unwritten)
			ret = scif_send_progress(ep);
		if (ret)
			scif_ep_broke(ep, ret);
	} else if (ep->state == SCIF_EP_DRAINING) {
		scif_ep_drain(ep);
	} else if (ep->state == SCIF_EP_CONNECTING ||
		   ep->state == SCIF_EP_ACCEPTING) {
		collect_errand(ep);
	}
}

static int start(struct scif_ep *ep, enum scif_ep_state state,
		 const void *param, size_t len)
{
	bool connects = state == SCIF_EP_CONNECTING;
	int ret;

	if (!ep->eq)
		return -FI_ENOEQ;
	if (len > SCIF_CM_DATA_SIZE || (len && !param))
		return -FI_EINVAL;

	ep->conn->peer = ep->peer;
	scif_hello_fill(ep->conn,
			connects ? SCIF_HELLO_REQUEST : SCIF_HELLO_ACCEPT,
			param, len);
	ep->conn->own_hello.source_stamp = ep->name.stamp;
	ret = scif_errand_start(
		ep->conn, connects ? scif_errand_connect : scif_errand_accept,
		ep->eq->watch.event_fd);
	if (ret)
		return ret;
	ep->state = state;
	scif_ep_wake_sleepers(ep);
	return 0;
}

static int ep_connect(struct fid_ep *ep_fid, const void *addr,
		      const void *param, size_t len)
{
	struct scif_ep *ep = scif_ep_of(ep_fid);
	int ret = -FI_EINVAL;

	scif_lock(ep->fabric);
	/* Unbound, mainline's connect reports success and connects nothing. */
	if (ep->state == SCIF_EP_IDLE &&
	    resil_scif_name_of(addr, SIZE_MAX, &ep->peer))
		ret = scif_conn_bind(ep->conn, &ep->name.port);
	if (!ret)
		ret = start(ep, SCIF_EP_CONNECTING, param, len);
	scif_unlock(ep->fabric);
	return ret;
}

static int ep_accept(struct fid_ep *ep_fid, const void *param, size_t len)
{
	struct scif_ep *ep = scif_ep_of(ep_fid);
	int ret = -FI_EINVAL;

	scif_lock(ep->fabric);
	if (ep->state == SCIF_EP_REQUESTED)
		ret = start(ep, SCIF_EP_ACCEPTING, param, len);
	scif_unlock(ep->fabric);
	return ret;
}

static int ep_shutdown(struct fid_ep *ep_fid, uint64_t flags)
{
	struct scif_ep *ep = scif_ep_of(ep_fid);

	scif_lock(ep->fabric);
	scif_ep_hang_up(ep, FI_ECANCELED);
	scif_unlock(ep->fabric);
	return 0;
}

static int ep_setname(fid_t fid, void *addr, size_t len)
{
	struct scif_ep *ep = scif_ep_of(fid);
	struct resil_scif_name name;
	int ret = -FI_EINVAL;

	scif_lock(ep->fabric);
	if (ep->state == SCIF_EP_IDLE && resil_scif_name_of(addr, len, &name) &&
	    name.node == ep->name.node) {
		ep->name = name;
		ret = 0;
	}
	scif_unlock(ep->fabric);
	return ret;
}

static int ep_getname(fid_t fid, void *addr, size_t *len)
{
	struct scif_ep *ep = scif_ep_of(fid);
	int ret;

	scif_lock(ep->fabric);
	ret = scif_copy_name(ep->name, addr, len);
	scif_unlock(ep->fabric);
	return ret;
}

/* Answers as soon as the peer's process has the request. */
static int ep_getpeer(struct fid_ep *ep_fid, void *addr, size_t *len)
{
	struct scif_ep *ep = scif_ep_of(ep_fid);
	int ret = -FI_ENOTCONN;

	scif_lock(ep->fabric);
	if (ep->conn && ep->conn->reached)
		ret = scif_copy_name(ep->peer, addr, len);
	scif_unlock(ep->fabric);
	return ret;
}

struct fi_ops_cm scif_ep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = ep_setname,
	.getname = ep_getname,
	.getpeer = ep_getpeer,
	.connect = ep_connect,
	.accept = ep_accept,
	.shutdown = ep_shutdown,
};
