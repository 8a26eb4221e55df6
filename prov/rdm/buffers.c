/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a rail's one pool is shared out.  A receive is posted again at
 * once, and some buffers are always kept for sends, so neither can starve the
 * other.
 */
#include "ledger.h"

/*
 * What a connection may hold for sends even if others have taken all the rest.
 */
#define FAIR_SENDS 4
/* Over all connections of a stream backend. */
#define MOST_EXTRA_RECEIVES 256
/* Pinning is slow, also when it fails. */
#define GROWTH_PAUSE (100 * RESIL_MSEC)

static int ensure_receives(struct rdm_rail *rail, size_t count)
{
	return resil_pool_ensure(
		&rail->pool,
		count + rail->send_reserve -
			RESIL_MIN(rail->buffers_out, rail->send_reserve));
}

static int explain(struct rdm_rail *rail, size_t count, int ret)
{
	if (!ret || !rail->pool.pinner)
		return ret;
	return resil_msg_explain_pin(rail->port->lower,
				     count * rail->pool.stride, ret);
}

static struct rdm_receives *receives_of(struct rdm_rail *rail,
					struct rdm_conn *conn)
{
	return conn ? &conn->receives : &rail->shared;
}

void rdm_receive_rest(struct rdm_rail *rail, struct rdm_work *work)
{
	resil_list_remove(&work->link);
	resil_list_insert(&receives_of(rail, work->conn)->resting, &work->link);
}

static int add_receives(struct rdm_rail *rail, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(rail, conn);
	int ret = receives->count < receives->wanted ?
			  ensure_receives(rail,
					  receives->wanted - receives->count) :
			  0;
	struct rdm_work *work;

	for (; !ret && receives->count < receives->wanted; receives->count++) {
		work = rdm_slab_get(&rail->ep->domain->receives);
		if (!work)
			return -FI_ENOMEM;
		work->kind = RDM_WORK_RECEIVE;
		work->conn = conn;
		work->buffer = resil_pool_get(&rail->pool);
		resil_list_insert(&receives->resting, &work->link);
	}
	return ret;
}

int rdm_receives_fill(struct rdm_rail *rail, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(rail, conn);
	struct rdm_work *work;
	int ret = 0;

	while (!ret && !resil_list_is_empty(&receives->resting)) {
		work = rdm_work_of(receives->resting.next);
		ret = (int) fi_recv(receives->lower, work->buffer->bytes,
				    rail->pool.stride, work->buffer->desc, 0,
				    work);
		if (!ret) {
			resil_list_remove(&work->link);
			resil_list_insert(&receives->works, &work->link);
		}
	}
	return ret;
}

int rdm_receives_open(struct rdm_rail *rail, struct rdm_conn *conn,
		      struct fid_ep *lower, uint32_t count)
{
	int ret;

	receives_of(rail, conn)->lower = lower;
	receives_of(rail, conn)->wanted = count;
	ret = add_receives(rail, conn);
	return ret ? ret : rdm_receives_fill(rail, conn);
}

void rdm_receives_widen(struct rdm_conn *conn)
{
	struct rdm_rail *rail = conn->rail;
	uint32_t more = conn->receives.wanted;

	if (2 * more > rail->port->most_receives ||
	    rail->extra_receives + more > MOST_EXTRA_RECEIVES ||
	    ensure_receives(rail, more))
		return;
	rail->extra_receives += more;
	conn->receives.wanted += more;
	(void) add_receives(rail, conn);
	rdm_conn_block(conn);
}

static void free_receives(struct rdm_rail *rail, struct resil_list *list)
{
	struct resil_list *entry, *after;
	struct rdm_work *work;

	RESIL_LIST_FOREACH_SAFE(list, entry, after) {
		work = rdm_work_of(entry);
		resil_pool_put(&rail->pool, work->buffer);
		rdm_slab_put(&rail->ep->domain->receives, work);
	}
	resil_list_init(list);
}

void rdm_receives_close(struct rdm_rail *rail, struct rdm_conn *conn)
{
	struct rdm_receives *receives = receives_of(rail, conn);

	free_receives(rail, &receives->works);
	free_receives(rail, &receives->resting);
	if (conn && receives->wanted)
		rail->extra_receives -= receives->wanted - rail->port->receives;
	receives->count = receives->wanted = 0;
}

int rdm_buffers_admit(struct rdm_rail *rail)
{
	uint32_t count = rail->port->receives;

	if (!rail->shared.lower)
		return explain(rail, count, ensure_receives(rail, count));

	/*
	 * More would only be faster, so the connection does not depend on them.
	 */
	count = (uint32_t) RESIL_MIN(
		RESIL_SHARED_RECEIVES +
			resil_extra_buffers(rail->ep->conn_count + 1),
		rail->most_shared);
	if (count > rail->shared.count)
		(void) rdm_receives_open(rail, NULL, rail->shared.lower, count);
	return 0;
}

static bool may_grow(const struct rdm_rail *rail, const struct rdm_conn *conn)
{
	if (!rail->pool.pinner)
		return true;
	if (rail->buffers_out >=
		    RESIL_SEND_BUFFERS +
			    resil_extra_buffers(rail->ep->conn_count) &&
	    conn->buffers_out >= FAIR_SENDS)
		return false;
	return resil_coarse_now() >= rail->grow_after;
}

static RESIL_SLOW_PATH int grow_for_send(struct rdm_rail *rail,
					 struct rdm_conn *conn, size_t count)
{
	if (!may_grow(rail, conn))
		return -FI_EAGAIN;
	if (!resil_pool_ensure(&rail->pool, count))
		return 0;
	rail->grow_after = resil_coarse_now() + GROWTH_PAUSE;
	return -FI_EAGAIN;
}

/* On iWARP only a count frees what a ledger keeps, and it may need a buffer
 * too. */
static bool leaves_one(const struct rdm_work *work)
{
	return work->conn->ledger && work->conn->rail->port->is_iwarp &&
	       (work->kind != RDM_WORK_SEND ||
		rdm_is_counted(work->op->packet.header.type));
}

int rdm_work_take_buffer(struct rdm_work *work)
{
	size_t count = 1 + leaves_one(work);
	struct rdm_conn *conn = work->conn;
	struct rdm_rail *rail = conn->rail;

	if (rail->pool.free_count < count && grow_for_send(rail, conn, count))
		return -FI_EAGAIN;
	work->rail = rail;
	work->buffer = resil_pool_get(&rail->pool);
	conn->buffers_out++;
	rail->buffers_out++;
	return 0;
}

void rdm_work_put_buffer(const struct rdm_work *work)
{
	if (!work->buffer)
		return;
	resil_pool_put(&work->rail->pool, work->buffer);
	work->conn->buffers_out--;
	work->rail->buffers_out--;
}

void rdm_work_free(struct rdm_work *work)
{
	resil_list_remove(&work->link);
	if (work->is_kept)
		work->kind = RDM_WORK_KEPT;
	else
		rdm_work_discard(work);
}

/*
 * Half of what a budget has left, so that there is some for further endpoints.
 */
static size_t first_share(const struct rdm_rail *rail)
{
	size_t count = rdm_rail_number(rail) ?
			       RESIL_STANDBY_BUFFERS :
			       RESIL_SHARED_RECEIVES + RESIL_SEND_BUFFERS;

	if (!rail->ep->domain->plan.has_budget)
		return count;
	return RESIL_MAX(
		RESIL_MIN(count, resil_budget_room() / 2 / rail->pool.stride),
		RESIL_FEWEST_BUFFERS);
}

static int open_shared(struct rdm_rail *rail)
{
	struct fi_rx_attr attr = *rail->lower_info->rx_attr;
	size_t count = first_share(rail);
	struct fid_ep *shared;

	attr.size = rail->port->most_shared;
	if (fi_srx_context(rail->port->lower, &attr, &shared, rail->ep))
		return 0;
	rail->lower_info->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	rail->lower_info->rx_attr->size = attr.size;
	rail->send_reserve = count / 3;
	count -= rail->send_reserve;
	rail->most_shared =
		(uint32_t) (rail->ep->domain->plan.has_budget &&
					    count < RESIL_SHARED_RECEIVES ?
				    count :
				    attr.size);
	return explain(rail, count + rail->send_reserve,
		       rdm_receives_open(rail, NULL, shared, (uint32_t) count));
}

int rdm_buffers_open(struct rdm_rail *rail)
{
	struct rdm_port *port = rail->port;

	rail->pool.pinner = port->needs_desc ? &port->pinner : NULL;
	rail->pool.stride =
		resil_buffer_stride(rail->ep->domain->shape.eager_limit);
	rail->send_reserve =
		1 + (port->is_iwarp && rail->ep->domain->shape.fails_over);
	rail->lower_info->ep_attr->rx_ctx_cnt = 1;
	rail->lower_info->rx_attr->size = port->most_receives;
	return port->may_share_receives ? open_shared(rail) : 0;
}

void rdm_buffers_close(struct rdm_rail *rail)
{
	if (rail->shared.lower)
		(void) fi_close(&rail->shared.lower->fid);
	rail->shared.lower = NULL;
	rdm_receives_close(rail, NULL);
	resil_pool_close(&rail->pool);
}
