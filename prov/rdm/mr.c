/* SPDX-License-Identifier: BSD-2-Clause */
#include "mr.h"

#define REMOTE_ACCESS  (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define FIRST_SOFT_KEY 0xff000000U
#define SOFT_KEYS      (1U << 24)

/* What FI_MR_DMABUF puts in place of the iovec. */
struct dmabuf {
	int fd;
	uint64_t offset;
	size_t len;
	char *base_addr;
};

/* A newer library reads fields that our headers do not know of. */
struct roomy_attr {
	struct fi_mr_attr attr;
	void *hmem_data;
	uint64_t newer_fields[8];
};

void rdm_report_beyond_plain(enum resil_cause cause, uint64_t len)
{
	RESIL_FINDING(finding);

	finding.cause = cause;
	resil_text_add(&finding.text, "a peer without resil needs ");
	resil_text_bytes(&finding.text, len);
	resil_text_add(&finding.text,
		       " pinned in one piece, and the budget allows ");
	resil_text_bytes(&finding.text, resil_budget()->whole);
	resil_text_add(&finding.text, " for all such memory");
	resil_memlock_explain(&finding);
	resil_text_add(&finding.fix, "; or run that peer through resil too");
	resil_report_finding(&finding);
}

void rdm_mrs_note_plain_peer(struct rdm_domain *domain)
{
	if (domain->soft_bytes && !domain->has_plain_peer)
		rdm_report_beyond_plain(RESIL_MEMLOCK_PLAIN_PEER,
					domain->soft_bytes);
	domain->has_plain_peer = true;
}

static struct rdm_mr *first_with_key(struct rdm_domain *domain, uint64_t key)
{
	struct rdm_mr *mr;

	HASH_FIND(hh, domain->regions, &key, sizeof(key), mr);
	return mr;
}

bool rdm_mr_find(struct rdm_domain *domain, const struct resil_range *range,
		 uint64_t access, struct rdm_vector *found)
{
	struct rdm_mr *mr;
	uint64_t offset;

	for (mr = first_with_key(domain, range->key); mr; mr = mr->twin) {
		offset = range->addr - (domain->ports->uses_addresses ?
						(uintptr_t) mr->base :
						0);
		if ((mr->access & access) == access && offset <= mr->len &&
		    range->len <= mr->len - offset) {
			rdm_vector_set_one(found, mr->base + offset, range->len,
					   mr);
			return true;
		}
	}
	return false;
}

static int publish(struct rdm_mr *mr)
{
	struct rdm_mr *first = first_with_key(mr->domain, mr->mr.key);

	if (first) {
		mr->twin = first->twin;
		first->twin = mr;
		return 0;
	}
	HASH_ADD(hh, mr->domain->regions, mr.key, sizeof(mr->mr.key), mr);
	return mr->hh.tbl ? 0 : -FI_ENOMEM;
}

static void withdraw(struct rdm_mr *mr)
{
	struct rdm_mr *before = first_with_key(mr->domain, mr->mr.key);

	if (before != mr) {
		while (before->twin != mr)
			before = before->twin;
		before->twin = mr->twin;
		return;
	}
	/* With the twin in first, the table stays and needs no memory. */
	if (mr->twin)
		HASH_ADD(hh, mr->domain->regions, mr.key, sizeof(mr->mr.key),
			 mr->twin);
	assert(mr->domain->regions);
	HASH_DELETE(hh, mr->domain->regions, mr);
}

static int mr_close(struct fid *fid)
{
	struct rdm_mr *mr = resil_container(fid, struct rdm_mr, mr);
	struct rdm_domain *domain = mr->domain;

	rdm_lock(domain);
	if (mr->access & REMOTE_ACCESS)
		withdraw(mr);
	if (mr->is_soft)
		domain->soft_bytes -= mr->len;
	resil_unpin(&mr->pin, RESIL_PIN_PROGRAM);
	domain->users--;
	rdm_unlock(domain);
	free(mr);
	return 0;
}

static struct fi_ops mr_fi_ops =
	RDM_FI_OPS(mr_close, rdm_no_bind, rdm_no_control);

static int give_soft_key(struct rdm_mr *mr)
{
	struct rdm_domain *domain = mr->domain;

	if (HASH_COUNT(domain->regions) >= SOFT_KEYS)
		return -FI_ENOKEY;
	do {
		mr->mr.key = FIRST_SOFT_KEY | domain->soft_serial++ % SOFT_KEYS;
	} while (first_with_key(domain, mr->mr.key));
	mr->is_soft = true;
	if (domain->has_plain_peer && mr->len)
		rdm_report_beyond_plain(RESIL_MEMLOCK_PLAIN_PEER, mr->len);
	return 0;
}

/* What only this process's operations touch is pinned when they run. */
static int place_in_budget(struct rdm_mr *mr)
{
	int ret;

	if (!(mr->access & REMOTE_ACCESS))
		return 0;
	ret = mr->len ?
		      resil_pin(&mr->domain->ports->pinner, RESIL_PIN_PROGRAM,
				mr->base, mr->len, mr->lower_access, &mr->pin) :
		      -RESIL_ERR_NO_ROOM;
	if (ret == -RESIL_ERR_NO_ROOM || ret == -FI_ENOMEM)
		return give_soft_key(mr);
	if (ret)
		return resil_msg_explain_pin(mr->domain->ports->lower, mr->len,
					     ret);
	mr->mr.key = fi_mr_key(mr->pin.mr);
	return 0;
}

static int place(struct rdm_mr *mr, struct fi_mr_attr *attr, uint64_t flags)
{
	struct rdm_domain *domain = mr->domain;
	struct fid_mr *lower;
	int ret;

	/* Rendezvous then uses this registration, and not one of its own. */
	if (domain->shape.reads_desc && attr->access & FI_SEND)
		attr->access |= FI_REMOTE_READ | FI_WRITE;
	if (domain->shape.reads_desc && attr->access & FI_RECV)
		attr->access |=
			FI_READ |
			(domain->shape.rndv_by_write ? FI_REMOTE_WRITE : 0);
	mr->lower_access = attr->access;
	if (domain->plan.has_budget && !mr->is_device)
		return place_in_budget(mr);

	ret = fi_mr_regattr(domain->ports->lower, attr, flags, &lower);
	if (ret)
		return ret;
	mr->pin.mr = lower;
	mr->mr.key = fi_mr_key(lower);
	return 0;
}

static void describe(struct rdm_mr *mr, const struct fi_mr_attr *attr,
		     uint64_t flags)
{
	const struct dmabuf *dmabuf = (const void *) attr->mr_iov;

	mr->mr.fid = RESIL_FID(FI_CLASS_MR, &mr_fi_ops, attr->context);
	mr->mr.mem_desc = mr;
	mr->access = attr->access;
	mr->is_device = attr->iface != FI_HMEM_SYSTEM;
	if (flags & RESIL_MR_DMABUF) {
		mr->base = dmabuf->base_addr + dmabuf->offset;
		mr->len = dmabuf->len;
	} else if (attr->iov_count) {
		mr->base = attr->mr_iov->iov_base;
		mr->len = attr->mr_iov->iov_len;
	}
}

static int do_register(struct fid *fid, struct roomy_attr *roomy,
		       uint64_t flags, struct fid_mr **mr_fid)
{
	struct rdm_domain *domain = rdm_domain_of(fid);
	struct fi_mr_attr *attr = &roomy->attr;
	struct rdm_mr *mr;
	int ret;

	if (attr->iov_count > 1 ||
	    (!attr->mr_iov && (attr->iov_count || flags & RESIL_MR_DMABUF)))
		return -FI_EINVAL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->domain = domain;
	describe(mr, attr, flags);

	rdm_lock(domain);
	ret = place(mr, attr, flags & ~RESIL_MR_QUIET);
	if (!ret && mr->access & REMOTE_ACCESS)
		ret = publish(mr);
	if (ret) {
		resil_unpin(&mr->pin, RESIL_PIN_PROGRAM);
		free(mr);
	} else {
		domain->soft_bytes += mr->is_soft ? mr->len : 0;
		domain->users++;
		*mr_fid = &mr->mr;
	}
	rdm_unlock(domain);
	return ret;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr, void *context)
{
	return do_register(fid,
			   &(struct roomy_attr){
				   {iov, count, access, offset, key, context}},
			   flags, mr);
}

/* The program's structure ends where its version of the API did. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **mr)
{
	const struct rdm_domain *domain = rdm_domain_of(fid);
	size_t size = offsetof(struct fi_mr_attr, auth_key_size);
	struct roomy_attr roomy = {0};

	if (!attr)
		return -FI_EINVAL;
	if (domain->ports->lower_info->caps & FI_HMEM &&
	    domain->shape.reads_desc &&
	    domain->api_version >= FI_VERSION(1, 10))
		size = domain->api_version < RESIL_HMEM_DATA_SINCE ?
			       offsetof(struct fi_mr_attr, device) +
				       sizeof(attr->device) :
			       offsetof(struct fi_mr_attr, device) +
				       sizeof(attr->device) + sizeof(void *);
	memcpy(&roomy, attr, size);
	return do_register(fid, &roomy, flags, mr);
}

struct fi_ops_mr rdm_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = resil_mr_reg_by_vector,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
