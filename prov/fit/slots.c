/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The pinned slots that a limited endpoint copies its packets through.  The
 * receive slots are shared by all connections, so their cost does not grow; a
 * sender that finds none free is held back by the adapter's own retries.
 */
#include <sys/mman.h>

#include "../link/shortage.h"
#include "fit.h"
#include "resil_tap.h"

struct slot {
	/* Its address is the operation's context. */
	struct fi_context2 context;
	char *bytes;
	struct slot *next_free;
	/* Of a send: rxm's context, and who holds the slot. */
	void *owner;
	struct resil_fit_conn *conn;
};

struct rxm_buffer {
	void *bytes;
	size_t len;
	void *context;
};

/* A tap on the backend's shared receive context. */
struct resil_slots {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_msg) msg;
	struct fi_ops_msg *lower_msg;
	struct fid_ep *srx;
	struct resil_cq *cq;

	char *memory;
	struct resil_pin pin;
	size_t size;
	size_t receives;
	size_t sends;
	struct slot *free_sends;
	size_t buffer_count;
	struct rxm_buffer buffers[RESIL_FIT_RECEIVES];
	/* The receive slots come first. */
	struct slot slots[RESIL_MOST_SLOTS];
};

static int post_slot(struct resil_slots *slots, struct slot *slot)
{
	return (int) slots->lower_msg->recv(
		slots->srx, slot->bytes, slots->size, fi_mr_desc(slots->pin.mr),
		FI_ADDR_UNSPEC, &slot->context);
}

static ssize_t keep_rxm_buffer(struct fid_ep *srx, void *buf, size_t len,
			       void *desc, fi_addr_t peer, void *context)
{
	struct resil_slots *slots = resil_tap_of(&srx->fid);

	if (len > slots->size)
		return -FI_EMSGSIZE;
	if (slots->buffer_count == RESIL_FIT_RECEIVES)
		return -FI_EAGAIN;

	resil_rxm_learn_offset(&resil_rxm_rx_offset, buf, context);
	slots->buffers[slots->buffer_count++] =
		(struct rxm_buffer){buf, len, context};
	return 0;
}

size_t resil_slots_room(const struct resil_slots *slots)
{
	return slots->buffer_count;
}

static void release_memory(char *memory, struct resil_pin pin)
{
	size_t size = pin.charge;

	resil_unpin(&pin);
	if (memory)
		(void) munmap(memory, size);
}

static int slots_close(struct fid *fid)
{
	struct resil_slots *slots = resil_tap_of(fid);
	struct resil_pin pin = slots->pin;
	struct resil_cq *cq = slots->cq;
	char *memory = slots->memory;
	int ret = resil_tap_close(fid);

	if (ret)
		return ret;
	release_memory(memory, pin);
	if (cq)
		cq->slots = NULL;
	return 0;
}

static int pin_memory(struct resil_slots *slots, struct resil_domain *domain)
{
	uint64_t bytes = resil_budget_take_slots();
	void *memory;
	int ret;

	if (!bytes)
		return resil_short_of_memlock(domain, "another endpoint",
					      RESIL_FEWEST_SLOTS * slots->size);

	slots->pin.charge = bytes;
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -FI_ENOMEM;
	slots->memory = memory;

	ret = fi_mr_reg(domain->lower, memory, bytes, FI_SEND | FI_RECV, 0, 0,
			RESIL_MR_NOCACHE, &slots->pin.mr, NULL);
	return resil_shortage(domain, RESIL_SHORT_OF_REGIONS, bytes, ret);
}

static int lay_out(struct resil_slots *slots)
{
	size_t count = RESIL_MIN(slots->pin.charge / slots->size,
				 RESIL_MOST_SLOTS),
	       i;
	int ret = 0;

	slots->sends = RESIL_MAX(count / 3, 2);
	slots->receives = RESIL_MIN(count - slots->sends, RESIL_FIT_RECEIVES);
	for (i = 0; i < slots->receives + slots->sends && !ret; i++) {
		slots->slots[i].bytes = slots->memory + i * slots->size;
		if (i < slots->receives)
			ret = post_slot(slots, &slots->slots[i]);
		else
			LL_PREPEND2(slots->free_sends, &slots->slots[i],
				    next_free);
	}
	return ret;
}

int resil_slots_open(struct resil_domain *domain, struct fi_rx_attr *attr,
		     struct fid_ep **srx, void *context)
{
	struct resil_slots *slots = calloc(1, sizeof(*slots));
	int ret;

	if (!slots)
		return -FI_ENOMEM;
	slots->size = resil_budget()->slot_size;
	ret = pin_memory(slots, domain);
	if (!ret)
		ret = resil_shortage(domain, RESIL_SHORT_OF_QUEUE_PAIRS, 0,
				     fi_srx_context(domain->lower, attr,
						    &slots->srx, context));
	if (ret) {
		release_memory(slots->memory, slots->pin);
		free(slots);
		return ret;
	}

	resil_tap_install(&slots->tap, &slots->srx->fid);
	slots->tap.ops.known.close = slots_close;
	slots->lower_msg = slots->srx->msg;
	RESIL_COPY_OPS(&slots->msg, slots->lower_msg);
	slots->msg.known.recv = keep_rxm_buffer;
	slots->srx->msg = &slots->msg.known;

	ret = lay_out(slots);
	if (ret)
		(void) fi_close(&slots->srx->fid);
	else
		*srx = slots->srx;
	return ret;
}

void resil_slots_bind(struct resil_cq *cq, struct fid *srx)
{
	if (cq->slots)
		return;
	cq->slots = resil_tap_of(srx);
	cq->slots->cq = cq;
	cq->attention++;
}

ssize_t resil_slots_send(struct resil_fit_conn *conn, const struct iovec *iov,
			 size_t count, void *context)
{
	struct resil_slots *slots = conn->ep->tx_cq->slots;
	struct slot *slot = slots->free_sends;
	size_t len = 0, i;
	ssize_t ret;

	/* A peer that is busy keeps its slots, and must not have them all. */
	if (!slot || conn->slots_held >= slots->sends / 2)
		return -FI_EAGAIN;

	for (i = 0; i < count; i++) {
		if (iov[i].iov_len > slots->size - len)
			return -FI_EMSGSIZE;
		memcpy(slot->bytes + len, iov[i].iov_base, iov[i].iov_len);
		len += iov[i].iov_len;
	}
	ret = fi_send(conn->ep->lower, slot->bytes, len,
		      fi_mr_desc(slots->pin.mr), 0, &slot->context);
	if (ret)
		return ret;

	slots->free_sends = slot->next_free;
	slot->owner = context;
	slot->conn = conn;
	conn->slots_held++;
	return 0;
}

void resil_slots_forget(struct resil_slots *slots,
			const struct resil_fit_conn *conn)
{
	size_t i;

	for (i = 0; i < RESIL_COUNT(slots->slots); i++) {
		if (slots->slots[i].conn == conn)
			slots->slots[i].conn = NULL;
	}
}

static bool pass_to_rxm(struct resil_slots *slots, const struct slot *slot,
			struct fi_cq_data_entry *entry)
{
	/* Only a write carries CQ data here; it takes a slot but puts nothing
	 * in. */
	bool is_packet = !(entry->flags & FI_REMOTE_CQ_DATA);
	const struct rxm_buffer *buffer;

	/* On a shared context, verbs reports that write as a message. */
	if (!is_packet)
		entry->flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
	if (is_packet && resil_fit_arrived(slots->cq, slot->bytes, entry->len))
		return false;
	/* Only while the endpoint closes; reads take no more than there is room
	 * for. */
	if (!slots->buffer_count)
		return false;

	buffer = &slots->buffers[--slots->buffer_count];
	if (is_packet)
		memcpy(buffer->bytes, slot->bytes,
		       RESIL_MIN(entry->len, buffer->len));
	entry->op_context = buffer->context;
	return true;
}

bool resil_slots_sift(struct resil_cq *cq, struct fi_cq_data_entry *entry,
		      bool failed)
{
	struct resil_slots *slots = cq->slots;
	size_t offset =
		(uintptr_t) entry->op_context - (uintptr_t) slots->slots;
	struct slot *slot = entry->op_context;
	bool for_rxm;

	if (offset >= sizeof(slots->slots))
		return true;

	if (slot >= slots->slots + slots->receives) {
		entry->op_context = slot->owner;
		if (slot->conn)
			slot->conn->slots_held--;
		slot->conn = NULL;
		LL_PREPEND2(slots->free_sends, slot, next_free);
		return true;
	}

	for_rxm = !failed && pass_to_rxm(slots, slot, entry);
	/* Its place in the queue has just come free. */
	(void) post_slot(slots, slot);
	return for_rxm;
}
