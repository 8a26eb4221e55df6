/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Panes: windows of one connection over pieces of a registration, through which
 * a large transfer takes one copy instead of two.  Making one costs about as
 * much as that saves, so only a registration that is used again gets them.
 */
#include "resil_limits.h"
#include "scif.h"

#define PANE_SIZE  ((size_t) 4 << 20)
#define MOST_PANES 128

struct scif_pane {
	struct scif_retiree retiree;
	/* NULL once it is only waiting for the peer to be done with it. */
	struct scif_mr *mr;
	struct scif_pane *mr_prev, *mr_next;
	struct scif_ep *ep;
	struct scif_pane *prev, *next;
	char *start;
	unsigned forks;
	/* In the peer's ring: the end of the last frame that names it. */
	uint64_t needed_until;
};

/* A fork parts a process from the pages that it pinned.  Odd during one. */
static atomic_uint forks;
static bool sees_forks;

static void count_fork(void)
{
	forks++;
}

static void watch_forks(void)
{
	sees_forks = !pthread_atfork(count_fork, count_fork, count_fork);
}

static bool may_use_panes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	return !pthread_once(&once, watch_forks) && sees_forks;
}

static void orphan(struct scif_pane *pane)
{
	DL_DELETE2(pane->mr->panes, pane, mr_prev, mr_next);
	pane->mr = NULL;
	pane->ep->has_orphans = true;
}

void scif_panes_sweep(struct scif_ep *ep)
{
	struct scif_pane *pane, *next;

	ep->has_orphans = false;
	DL_FOREACH_SAFE(ep->panes, pane, next) {
		if (pane->mr)
			continue;
		if (pane->needed_until > ep->confirmed) {
			ep->has_orphans = true;
			continue;
		}
		DL_DELETE(ep->panes, pane);
		ep->pane_count--;
		scif_conn_retire(ep->conn, &pane->retiree);
	}
}

void scif_panes_leave_mr(struct scif_mr *mr)
{
	struct scif_ep *ep;

	while (mr->panes) {
		ep = mr->panes->ep;
		orphan(mr->panes);
		scif_panes_sweep(ep);
	}
}

/* Closing the connection unregisters them. */
void scif_panes_leave_ep(struct scif_ep *ep)
{
	struct scif_pane *pane, *next;

	DL_FOREACH_SAFE(ep->panes, pane, next) {
		if (pane->mr)
			orphan(pane);
		free(pane);
	}
	ep->panes = NULL;
}

static struct scif_pane *make_pane(struct scif_ep *ep, struct scif_mr *mr,
				   char *start)
{
	char *end = (char *) mr->memory.iov_base + mr->memory.iov_len;
	struct scif_pane *pane;

	if (mr->copied < RESIL_MIN(mr->memory.iov_len, PANE_SIZE) ||
	    ep->pane_count == MOST_PANES)
		return NULL;
	/* Whatever goes wrong, it is not tried again for a while. */
	mr->copied = 0;
	pane = scif_budget_allows_panes(&ep->fabric->device) &&
			       may_use_panes() ?
		       calloc(1, sizeof(*pane)) :
		       NULL;
	if (!pane)
		return NULL;

	pane->forks = forks;
	pane->retiree.len = resil_pin_size(
		start, RESIL_MIN((size_t) (end - start), PANE_SIZE));
	if (pane->forks % 2 ||
	    scif_register(ep->conn->end, start, pane->retiree.len,
			  &pane->retiree.offset)) {
		free(pane);
		return NULL;
	}

	mr->copied = PANE_SIZE;
	pane->mr = mr;
	pane->ep = ep;
	pane->start = start;
	DL_APPEND2(mr->panes, pane, mr_prev, mr_next);
	DL_APPEND(ep->panes, pane);
	ep->pane_count++;
	return pane;
}

/* Cuts the piece to what one pane covers.  NULL if there is to be none. */
static struct scif_pane *pane_for(struct scif_ep *ep, const void *desc,
				  struct iovec *piece)
{
	struct scif_mr *mr = scif_mr_for_panes(ep->domain, desc, *piece);
	struct scif_pane *pane;
	char *start;
	size_t at;

	if (!mr)
		return NULL;
	start = (char *) mr->memory.iov_base -
		(uintptr_t) mr->memory.iov_base % SCIF_PAGE;
	at = (size_t) ((char *) piece->iov_base - start);
	start += at - at % PANE_SIZE;
	piece->iov_len = RESIL_MIN(piece->iov_len, PANE_SIZE - at % PANE_SIZE);

	DL_FOREACH2(mr->panes, pane, mr_next) {
		if (pane->ep == ep && pane->start == start)
			break;
	}
	if (pane && pane->forks == forks)
		return pane;
	if (pane)
		orphan(pane);
	return make_pane(ep, mr, start);
}

static int64_t offset_in(const struct scif_pane *pane, const void *byte)
{
	return pane->retiree.offset + ((const char *) byte - pane->start);
}

bool scif_pane_lend(struct scif_ep *ep, const void *desc, struct iovec piece,
		    struct scif_frame *frame)
{
	struct scif_pane *pane = pane_for(ep, desc, &piece);

	if (!pane)
		return false;
	frame->flags |= SCIF_FRAME_LENT | SCIF_FRAME_CONFIRM;
	frame->len = (uint32_t) piece.iov_len;
	frame->window = offset_in(pane, piece.iov_base);
	pane->needed_until = ep->lent_until =
		ep->written + scif_frame_size(frame);
	return true;
}

int scif_pane_fetch(struct scif_ep *ep, const void *desc, struct iovec to,
		    int64_t remote)
{
	struct scif_pane *pane;
	struct iovec piece;
	unsigned before;
	int ret;

	if (!may_use_panes())
		return -ENOMEM;
	while (to.iov_len) {
		before = forks;
		piece = to;
		pane = pane_for(ep, desc, &piece);
		ret = pane ? scif_fetch(ep->conn->end,
					offset_in(pane, piece.iov_base), remote,
					piece.iov_len) :
			     scif_fetch_to(ep->conn->end, piece.iov_base,
					   remote, piece.iov_len);
		/* A peer that gave up has taken its buffer back. */
		if (ret || ep->conn->control->refused)
			return ret ? ret : -ECONNRESET;
		/*
		 * The bytes may have gone to pages that only the child has now.
		 */
		if (before % 2 || before != forks)
			continue;

		if (!pane)
			scif_mr_note_copy(ep->domain, desc, piece);
		to.iov_base = (char *) to.iov_base + piece.iov_len;
		to.iov_len -= piece.iov_len;
		remote += (int64_t) RESIL_MIN(piece.iov_len,
					      (uint64_t) (INT64_MAX - remote));
	}
	return 0;
}
