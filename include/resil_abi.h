/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The facts about libfabric that its installed headers do not give, apart from
 * rxm's packets, settings and pools, and gni's extensions.  Checked against
 * 1.15.2, 1.17, 1.22 and 2.6; test/integration/abi.c holds the running library
 * to the flags.
 */
#ifndef RESIL_ABI_H
#define RESIL_ABI_H

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "resil.h"

/* fi_getinfo: do not apply FI_PROVIDER to the results. */
#define RESIL_GETINFO_INTERNAL (UINT64_C(1) << 58)
/* fi_getinfo: ask core providers only.  rxm and rxd set it. */
#define RESIL_CORE_PROV_ONLY (UINT64_C(1) << 59)
/* fi_getinfo: ask the providers that FI_PROVIDER hides, too. */
#define RESIL_GETINFO_HIDDEN (UINT64_C(1) << 60)
/* fi_getinfo: rxm's search for a provider of collectives. */
#define RESIL_OFFLOAD_PROV_ONLY (UINT64_C(1) << 61)

#define RESIL_PRIVATE_GETINFO_FLAGS                      \
	(RESIL_GETINFO_INTERNAL | RESIL_CORE_PROV_ONLY | \
	 RESIL_GETINFO_HIDDEN | RESIL_OFFLOAD_PROV_ONLY)

/* fi_mr_reg: pin anew, and unpin at close.  rxm sets it for its pools. */
#define RESIL_MR_NOCACHE (UINT64_C(1) << 60)
/* FI_MR_DMABUF, which is newer than our oldest headers. */
#define RESIL_MR_DMABUF (UINT64_C(1) << 40)

/* Before this release, verbs resolves the peer's address inside fi_endpoint. */
#define RESIL_VERBS_ASYNC_RESOLVE FI_VERSION(1, 21)

/* Known to; 1.15 does not. */
#define RESIL_TCP_KEEPS_REJECT_DATA FI_VERSION(1, 17)

/* Before this one, tcp frees a half-answered read twice if it is closed. */
#define RESIL_TCP_CLOSES_READS FI_VERSION(1, 18)

/* Before this one, verbs forgets to destroy the rdma_cm id of a request that it
 * rejects. */
#define RESIL_VERBS_FREES_REJECTED FI_VERSION(1, 21)

/*
 * Before this one, verbs takes mlx5_10 for mlx5_1, and gives it that address.
 */
#define RESIL_VERBS_MATCHES_NAMES FI_VERSION(1, 20)

/* FI_RESCAN, which is newer than our oldest headers. */
#define RESIL_RESCAN	   (UINT64_C(1) << 35)
#define RESIL_RESCAN_SINCE FI_VERSION(2, 2)

/* How the handle of verbs' connection request starts. */
struct resil_verbs_request {
	struct fid handle;
	struct rdma_cm_id *id;
};

/* FI_PROGRESS_CONTROL_UNIFIED: the caller's lock covers control calls too. */
#define RESIL_CONTROL_UNIFIED	    ((enum fi_progress) 3)
#define RESIL_CONTROL_UNIFIED_SINCE FI_VERSION(1, 21)

/* Credits for verbs' receive queues, from fi_open_ops on its domain. */
#define RESIL_OPS_FLOW_CTRL "ofix_flow_ctrl_v1"

typedef ssize_t resil_send_credits_fn(struct fid_ep *ep, uint64_t credits);

struct resil_ops_flow_ctrl {
	size_t size;
	bool (*available)(struct fid_ep *ep);
	int (*enable)(struct fid_ep *ep, uint64_t threshold);
	void (*add_credits)(struct fid_ep *ep, uint64_t credits);
	void (*set_send_handler)(struct fid_domain *domain,
				 resil_send_credits_fn *handler);
};

/* A send that may take the last credit.  FI_PRIORITY in older releases. */
#define RESIL_PRIORITY_FLAG_SINCE FI_VERSION(1, 21)

static inline uint64_t resil_priority_flag(void)
{
	return UINT64_C(1) << (fi_version() < RESIL_PRIORITY_FLAG_SINCE ? 22 :
									  62);
}

/* Before this release, rxm over tcp has its own dialect by default. */
#define RESIL_RXM_ONE_DIALECT FI_VERSION(1, 18)

/* From this release on, rxm answers a peek without making progress first. */
#define RESIL_RXM_PEEKS_AT_ONCE FI_VERSION(2, 0)

/* FI_AV_USER_ID, which is newer than our oldest headers. */
#define RESIL_AV_USER_ID (UINT64_C(1) << 41)

/* The versions of the API that add hmem_data to fi_mr_attr, and src_addr to
 * fi_cq_err_entry. */
#define RESIL_HMEM_DATA_SINCE  FI_VERSION(1, 19)
#define RESIL_ERR_SOURCE_SINCE FI_VERSION(1, 20)

/* FI_BUFFERED_RECV, which newer headers lack. */
#define RESIL_BUFFERED_RECV (UINT64_C(1) << 51)

/* A newer library writes fields that our headers do not know of. */
struct resil_cq_err_entry {
	struct fi_cq_err_entry entry;
	uint64_t newer_fields[8];
};

/*
 * The running library's own versions of these calls.  The ones that we were
 * linked against would drop the fields of fi_info that are newer than our
 * headers.  For the same reason, only resil_dupinfo may make an fi_info.
 */
int resil_getinfo(uint32_t version, const char *node, const char *service,
		  uint64_t flags, const struct fi_info *hints,
		  struct fi_info **info);
struct fi_info *resil_dupinfo(const struct fi_info *info);
void resil_freeinfo(struct fi_info *info);

/* fi_fabric on resil's own behalf, which its hook must leave alone. */
int resil_open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		      void *context);
/* Whether this thread is in that call. */
bool resil_is_opening_fabric(void);

/* From now on, rxm's settings are read as rxm reads them: from libfabric.conf
 * too. */
void resil_read_rxm_params(void);

size_t resil_cq_entry_size(enum fi_cq_format format);

/* For a domain of ours that has only fi_mr_regv. */
int resil_mr_reg_by_vector(struct fid *fid, const void *buf, size_t len,
			   uint64_t access, uint64_t offset, uint64_t key,
			   uint64_t flags, struct fid_mr **mr, void *context);
int resil_mr_regattr_by_vector(struct fid *fid, const struct fi_mr_attr *attr,
			       uint64_t flags, struct fid_mr **mr);

#define RESIL_FID(fclass_, ops_, context_)   \
	((struct fid){.fclass = (fclass_),   \
		      .context = (context_), \
		      .ops = (ops_)})

#endif
