/* SPDX-License-Identifier: BSD-2-Clause */
/* rxm's completion queue, tapped to give a broken message its true error. */
#include "front.h"

struct front_cq {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_cq) ops;
	struct fi_ops_cq *lower_ops;
};

static ssize_t cq_readerr(struct fid_cq *cq_fid, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct front_cq *cq = resil_tap_of(&cq_fid->fid);
	ssize_t ret = cq->lower_ops->readerr(cq_fid, entry, flags);

	if (ret > 0 &&
	    resil_link_is_failed_receive(entry, &entry->prov_errno)) {
		entry->err = FI_ECONNRESET;
		entry->len = entry->olen = 0;
	}
	return ret;
}

int resil_front_adopt_rxm_cq(struct fid_cq *cq_fid)
{
	struct front_cq *cq = calloc(1, sizeof(*cq));

	if (!cq) {
		(void) fi_close(&cq_fid->fid);
		return -FI_ENOMEM;
	}
	resil_tap_install(&cq->tap, &cq_fid->fid);
	cq->lower_ops = cq_fid->ops;
	RESIL_COPY_OPS(&cq->ops, cq->lower_ops);
	cq->ops.known.readerr = cq_readerr;
	cq_fid->ops = &cq->ops.known;
	return 0;
}
