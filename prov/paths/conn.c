/* SPDX-License-Identifier: BSD-2-Clause */
/* The endpoint that RDM holds: its opening, its calls, and its end. */
#include <errno.h>
#include <sys/random.h>

#include "paths.h"

struct paths_conn *paths_conn_alloc(struct paths_domain *domain)
{
	struct paths_conn *conn = calloc(1, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->domain = domain;
	conn->resume.ledger.finish = paths_finish;
	conn->request.fclass = FI_CLASS_CONNREQ;
	return conn;
}

int paths_conn_enter(struct paths_conn *conn)
{
	HASH_ADD(hh, conn->hub->conns, resume.own_token, RESIL_TOKEN_SIZE,
		 conn);
	return conn->hh.tbl ? 0 : -FI_ENOMEM;
}

static void let_go(struct paths_conn *conn, bool gently)
{
	struct paths_hub *hub = conn->hub;

	paths_stop_dial(conn);
	if (conn->leg)
		paths_leg_close(conn->leg, gently);
	conn->leg = NULL;
	resil_resume_detach(&conn->resume);
	conn->state = PATHS_OVER;

	if (conn->hh.tbl)
		HASH_DELETE(hh, hub->conns, conn);
	conn->hh.tbl = NULL;
	PATHS_DELIST(hub->restless, conn, restless);
	PATHS_DELIST(hub->with_chores, conn, chores);
}

static bool has_completed_sends(const struct paths_conn *conn)
{
	const struct resil_item *item;

	DL_FOREACH(conn->resume.ledger.items, item) {
		if (paths_op_of(item)->shelf)
			return true;
	}
	return false;
}

void paths_conn_end(struct paths_conn *conn, int err, const char *why)
{
	let_go(conn, !err);
	if (conn->owes_error ||
	    (!conn->is_dismissed && has_completed_sends(conn)))
		paths_book_owe_error(conn);
	paths_fail_ops(conn);
	conn->err = err;
	conn->why_over = why;
	paths_tell_owner(conn, PATHS_NEWS_OVER);
}

void paths_conn_free(struct paths_conn *conn)
{
	if (conn->hub) {
		let_go(conn, true);
		paths_fail_ops(conn);
		paths_cancel_receives(conn);
		PATHS_DELIST(conn->hub->with_news, conn, news);
	}
	free(conn);
}

/* The peer's process need not be running: its host keeps what has arrived. */
static bool host_has_all(struct paths_conn *conn, uint64_t *steps)
{
	struct resil_sock_state state = {0};
	struct paths_leg *leg = conn->leg;

	if (!conn->live)
		return false;
	if (leg->wire.sock >= 0 && resil_sock_state(leg->wire.sock, &state))
		return false;
	*steps += leg->completed + state.acked;

	/* tcp may have had the last bytes in a buffer of its own. */
	conn->calm = conn->resume.ledger.unposted || leg->in_flight ||
				     state.unacked ?
			     0 :
			     conn->calm + 1;
	return conn->calm > (leg->wire.sock >= 0 ? 2 : 0);
}

int paths_conn_flush(struct fid_ep *ep, uint64_t *steps)
{
	struct paths_conn *conn = paths_conn_of(ep);
	struct paths_op *goodbye;
	bool is_done;

	paths_lock(conn->domain);
	if (!conn->is_closing && conn->state == PATHS_CONNECTED &&
	    (goodbye = paths_op_bare(&conn->hub->store))) {
		conn->is_closing = true;
		goodbye->mr = conn->hub->store.mr;
		paths_add_message(conn, goodbye, RESIL_FRAME_GOODBYE);
	}
	(void) paths_queues_read(conn->hub);
	paths_serve(conn->hub);

	*steps = conn->finished;
	is_done = conn->state != PATHS_CONNECTED ||
		  !conn->resume.ledger.items || host_has_all(conn, steps);
	paths_unlock(conn->domain);
	return is_done ? 0 : -FI_EAGAIN;
}

static int keep_data(struct paths_conn *conn, const void *param, size_t len)
{
	if (len > sizeof(conn->own_data.bytes))
		return -FI_EINVAL;
	conn->own_data.len = (uint8_t) len;
	if (len)
		memcpy(conn->own_data.bytes, param, len);
	return 0;
}

static int call(struct paths_conn *conn, const void *raw)
{
	uint8_t random[2 * RESIL_TOKEN_SIZE];
	struct resil_addr addr;
	int ret;

	if (resil_addr_set(&addr, FI_SOCKADDR, raw, 0) ||
	    !paths_book_find(conn->domain, &addr, &conn->peer))
		return -FI_EINVAL;
	conn->addr = conn->peer.ends[0];
	if (paths_book_pay_error(conn))
		return -RESIL_ERR_UNDELIVERED;
	resil_course_plan(&conn->course, &conn->hub->name, &conn->peer);
	if (!conn->course.count)
		return -RESIL_ERR_NO_WAY;

	if (getentropy(random, sizeof(random)))
		return -errno;
	resil_resume_call(&conn->resume, random);
	ret = paths_conn_enter(conn);
	if (ret)
		return ret;

	conn->state = PATHS_CALLING;
	conn->err = FI_ENETDOWN;
	paths_stir(conn);
	paths_steer(conn);
	return 0;
}

static int ep_connect(struct fid_ep *ep, const void *addr, const void *param,
		      size_t len)
{
	struct paths_conn *conn = paths_conn_of(ep);
	int ret = -FI_EOPBADSTATE;

	paths_lock(conn->domain);
	if (conn->hub && conn->state == PATHS_IDLE)
		ret = keep_data(conn, param, len);
	if (!ret)
		ret = call(conn, addr);
	paths_unlock(conn->domain);
	return ret;
}

static int ep_accept(struct fid_ep *ep, const void *param, size_t len)
{
	struct paths_conn *conn = paths_conn_of(ep);
	int ret = -FI_EOPBADSTATE;

	paths_lock(conn->domain);
	if (conn->state == PATHS_REQUESTED)
		ret = keep_data(conn, param, len);
	if (!ret) {
		conn->state = PATHS_ACCEPTED;
		conn->owes_error = paths_book_pay_error(conn);
		conn->course.adrift_since = paths_clock(conn->domain);
		paths_stir(conn);
		if (conn->leg)
			paths_welcome(conn);
	}
	paths_unlock(conn->domain);
	return ret;
}

static int ep_getname(fid_t fid, void *addr, size_t *len)
{
	struct paths_conn *conn = paths_conn_of(fid);
	int ret = -FI_EOPBADSTATE;

	paths_lock(conn->domain);
	if (conn->leg)
		ret = resil_copy_out(conn->leg->route.source.bytes,
				     conn->leg->route.source.len, addr, len);
	paths_unlock(conn->domain);
	return ret;
}

static int ep_setopt(fid_t fid, int level, int name, const void *value,
		     size_t len)
{
	return -FI_ENOPROTOOPT;
}

static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct paths_conn *conn = paths_conn_of(fid);

	if (bfid->fclass == FI_CLASS_EQ && !conn->hub)
		conn->hub = resil_container(bfid, struct paths_hub, eq);
	return conn->hub && (bfid == &conn->hub->eq.fid ||
			     bfid == &conn->hub->cq.fid) ?
		       0 :
		       -FI_EINVAL;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static int ep_close(struct fid *fid)
{
	struct paths_conn *conn = paths_conn_of(fid);
	struct paths_domain *domain = conn->domain;

	paths_lock(domain);
	if (conn->state == PATHS_REQUESTED)
		paths_turn_down(conn);
	paths_conn_free(conn);
	paths_unlock(domain);
	return 0;
}

static struct fi_ops ep_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = ep_close,
	.bind = ep_bind,
	.control = ep_control,
};

static struct fi_ops_ep ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.setopt = ep_setopt,
};

static struct fi_ops_cm ep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.getname = ep_getname,
	.connect = ep_connect,
	.accept = ep_accept,
};

int paths_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		  struct fid_ep **ep_fid, void *context)
{
	struct paths_domain *domain = paths_domain_of(domain_fid);
	struct paths_conn *conn =
		info->handle ? resil_container(info->handle, struct paths_conn,
					       request) :
			       paths_conn_alloc(domain);

	if (!conn)
		return -FI_ENOMEM;
	conn->ep = (struct fid_ep){RESIL_FID(FI_CLASS_EP, &ep_fi_ops, context),
				   &ep_ops, &ep_cm_ops, &paths_msg_ops,
				   &paths_rma_ops};
	*ep_fid = &conn->ep;
	return 0;
}
