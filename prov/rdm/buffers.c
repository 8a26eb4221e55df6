/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How the endpoint's one pool is shared out.  A receive is posted again at
 * once, and some buffers are always kept for sends, so neither can starve the
 * other.
 */
#include "conn.h"

/*
 * What a connection may hold for sends even if others have taken all the rest.
 */
#define FAIR_SENDS 4
/* Over all connections of a stream backend. */
#define MOST_EXTRA_RECEIVES 256
/* Pinning is slow, also when it fails. */
#define GROWTH_PAUSE (100 * RESIL_MSEC)

static int ensure_receives(struct rdm_ep *ep, size_t count)
{
	return resil_pool_ensure(
		&ep->pool,
		count + ep->send_reserve -
			RESIL_MIN(ep->buffers_out, ep->send_reserve));
}

static int explain(struct rdm_ep *ep, size_t count, int ret)
{
	if (!ret || !ep->pool.pinner)
		return ret;
	return resil_msg_explain_pin(ep->domain->lower, count * ep->pool.stride,
				     ret);
}

static struct rdm_receives *receives_of(struct rdm_ep *ep,
					struct rdm_conn *conn)
{
	return conn ? &conn->receives : &ep->shared;
}

void rdm_receive_rest(struct rdm_ep *ep, struct rdm_work *work)
{
	resil_list_remove(&work->link);
	resil_list_insert(&receives_of(ep, work->conn)->resting, &work->link);
}

static int add_receives(struct rdm_ep *ep, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(ep, conn);
	int ret = receives->count < receives->wanted ?
			  ensure_receives(ep,
					  receives->wanted - receives->count) :
			  0;
	struct rdm_work *work;

	for (; !ret && receives->count < receives->wanted; receives->count++) {
		work = rdm_slab_get(&ep->domain->receives);
		if (!work)
			return -FI_ENOMEM;
		work->kind = RDM_WORK_RECEIVE;
		work->conn = conn;
		work->buffer = resil_pool_get(&ep->pool);
		resil_list_insert(&receives->resting, &work->link);
	}
	return ret;
}

int rdm_receives_fill(struct rdm_ep *ep, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(ep, conn);
	struct rdm_work *work;
	int ret = 0;

	while (!ret && !resil_list_is_empty(&receives->resting)) {
		work = resil_container(receives->resting.next, struct rdm_work,
				       link);
		ret = (int) fi_recv(receives->lower, work->buffer->bytes,
				    ep->pool.stride, work->buffer->desc, 0,
				    work);
		if (!ret) {
			resil_list_remove(&work->link);
			resil_list_insert(&receives->works, &work->link);
		}
	}
	return ret;
}

int rdm_receives_open(struct rdm_ep *ep, struct rdm_conn *conn,
		      struct fid_ep *lower, uint32_t count)
{
	int ret;

	receives_of(ep, conn)->lower = lower;
	receives_of(ep, conn)->wanted = count;
	ret = add_receives(ep, conn);
	return ret ? ret : rdm_receives_fill(ep, conn);
}

void rdm_receives_widen(struct rdm_conn *conn)
{
	struct rdm_ep *ep = conn->ep;
	uint32_t more = conn->receives.wanted;

	if (2 * more > ep->domain->shape.most_receives ||
	    ep->extra_receives + more > MOST_EXTRA_RECEIVES ||
	    ensure_receives(ep, more))
		return;
	ep->extra_receives += more;
	conn->receives.wanted += more;
	(void) add_receives(ep, conn);
	rdm_conn_block(conn);
}

static void free_receives(struct rdm_ep *ep, struct resil_list *list)
{
	struct resil_list *entry, *after;
	struct rdm_work *work;

	RESIL_LIST_FOREACH_SAFE(list, entry, after) {
		work = resil_container(entry, struct rdm_work, link);
		resil_pool_put(&ep->pool, work->buffer);
		rdm_slab_put(&ep->domain->receives, work);
	}
	resil_list_init(list);
}

void rdm_receives_close(struct rdm_ep *ep, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(ep, conn);

	free_receives(ep, &receives->works);
	free_receives(ep, &receives->resting);
	if (conn && receives->wanted)
		ep->extra_receives -=
			receives->wanted - ep->domain->shape.receives;
	receives->count = receives->wanted = 0;
}

int rdm_buffers_admit(struct rdm_ep *ep)
{
	uint32_t count = ep->domain->shape.receives;

	if (!ep->shared.lower)
		return explain(ep, count, ensure_receives(ep, count));

	/*
	 * More would only be faster, so the connection does not depend on them.
	 */
	count = (uint32_t) RESIL_MIN(
		RESIL_SHARED_RECEIVES + resil_extra_buffers(ep->conn_count + 1),
		ep->most_shared);
	if (count > ep->shared.count)
		(void) rdm_receives_open(ep, NULL, ep->shared.lower, count);
	return 0;
}

static bool may_grow(const struct rdm_ep *ep, const struct rdm_conn *conn)
{
	if (!ep->pool.pinner)
		return true;
	if (ep->buffers_out >=
		    RESIL_SEND_BUFFERS + resil_extra_buffers(ep->conn_count) &&
	    conn->buffers_out >= FAIR_SENDS)
		return false;
	return resil_coarse_now() >= ep->grow_after;
}

static RESIL_SLOW_PATH int grow_for_send(struct rdm_ep *ep,
					 struct rdm_conn *conn)
{
	if (!may_grow(ep, conn))
		return -FI_EAGAIN;
	if (!resil_pool_ensure(&ep->pool, 1))
		return 0;
	ep->grow_after = resil_coarse_now() + GROWTH_PAUSE;
	return -FI_EAGAIN;
}

int rdm_work_take_buffer(struct rdm_work *work)
{
	struct rdm_conn *conn = work->conn;
	struct rdm_ep *ep = conn->ep;

	if (!ep->pool.free && grow_for_send(ep, conn))
		return -FI_EAGAIN;
	work->buffer = resil_pool_get(&ep->pool);
	conn->buffers_out++;
	ep->buffers_out++;
	return 0;
}

void rdm_work_free(struct rdm_work *work)
{
	struct rdm_conn *conn = work->conn;
	struct rdm_ep *ep = conn->ep;

	if (work->kind != RDM_WORK_SHORT_SEND && work->buffer) {
		resil_pool_put(&ep->pool, work->buffer);
		conn->buffers_out--;
		ep->buffers_out--;
	}
	resil_list_remove(&work->link);
	rdm_slab_put(&ep->domain->works, work);
}

/*
 * Half of what a budget has left, so that there is some for further endpoints.
 */
static size_t first_share(const struct rdm_ep *ep)
{
	size_t count = RESIL_SHARED_RECEIVES + RESIL_SEND_BUFFERS;

	if (!ep->domain->plan.has_budget)
		return count;
	return RESIL_MAX(
		RESIL_MIN(count, resil_budget_room() / 2 / ep->pool.stride),
		RESIL_FEWEST_BUFFERS);
}

static int open_shared(struct rdm_ep *ep)
{
	struct fi_rx_attr attr = *ep->lower_info->rx_attr;
	size_t count = first_share(ep);
	struct fid_ep *shared;

	attr.size = ep->domain->shape.most_shared;
	if (fi_srx_context(ep->domain->lower, &attr, &shared, ep))
		return 0;
	ep->lower_info->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	ep->lower_info->rx_attr->size = attr.size;
	ep->send_reserve = count / 3;
	count -= ep->send_reserve;
	ep->most_shared =
		(uint32_t) (count < RESIL_SHARED_RECEIVES ? count : attr.size);
	return explain(ep, count + ep->send_reserve,
		       rdm_receives_open(ep, NULL, shared, (uint32_t) count));
}

int rdm_buffers_open(struct rdm_ep *ep)
{
	struct rdm_domain *domain = ep->domain;

	ep->pool.pinner = domain->shape.needs_desc ? &domain->pinner : NULL;
	ep->pool.stride = resil_buffer_stride(domain->shape.eager_limit);
	ep->send_reserve = 1;
	ep->lower_info->ep_attr->rx_ctx_cnt = 1;
	ep->lower_info->rx_attr->size = domain->shape.most_receives;
	return domain->shape.may_share_receives ? open_shared(ep) : 0;
}

void rdm_buffers_close(struct rdm_ep *ep)
{
	if (ep->shared.lower)
		(void) fi_close(&ep->shared.lower->fid);
	ep->shared.lower = NULL;
	rdm_receives_close(ep, NULL);
	resil_pool_close(&ep->pool);
}
