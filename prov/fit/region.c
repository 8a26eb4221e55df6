/* SPDX-License-Identifier: BSD-2-Clause */
/* Registrations in a limited domain, and the pieces of them lent to peers. */
#include <errno.h>
#include <unistd.h>

#include "../link/shortage.h"
#include "fit.h"

#define REMOTE_ACCESS  (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define FIRST_SOFT_KEY 0xff000000U
#define SOFT_KEYS      (1U << 24)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct resil_region *soft_regions;
static struct resil_lease *leases;
static bool seen_plain_peer;

/* Past the cache, which would keep pages pinned behind the budget's back. */
static int try_pin(struct resil_domain *domain, enum resil_pin_use use,
		   void *buf, size_t len, uint64_t access,
		   struct resil_pin *pin)
{
	uint64_t charge = resil_pin_size(buf, len);
	struct fid_mr *mr;
	int ret;

	if (!resil_budget_take(use, charge))
		return -FI_EAGAIN;

	ret = fi_mr_reg(domain->lower, buf, len, access, 0, 0, RESIL_MR_NOCACHE,
			&mr, NULL);
	if (ret)
		resil_budget_give(charge);
	else
		*pin = (struct resil_pin){mr, len, charge};
	return ret;
}

int resil_pin(struct resil_domain *domain, enum resil_pin_use use, void *buf,
	      size_t len, uint64_t access, struct resil_pin *pin)
{
	int ret = try_pin(domain, use, buf, len, access, pin);

	/* A region that cannot be pinned whole still works in pieces. */
	if (ret == -FI_EAGAIN || (use == RESIL_PIN_WHOLE && ret == -FI_ENOMEM))
		return -FI_EAGAIN;
	return ret ? resil_shortage(domain, RESIL_SHORT_OF_REGIONS,
				    resil_pin_size(buf, len), ret) :
		     0;
}

/* Others in the process may have pinned what the budget counted on. */
int resil_pin_piece(struct resil_domain *domain, enum resil_pin_use use,
		    void *buf, size_t len, uint64_t access,
		    struct resil_pin *pin)
{
	size_t page = (size_t) getpagesize(), offset = (uintptr_t) buf % page;
	size_t pages = resil_budget()->piece / page;
	int ret;

	for (; pages > 1; pages /= 2) {
		ret = try_pin(domain, use, buf,
			      RESIL_MIN(len, pages * page - offset), access,
			      pin);
		if (!ret || ret == -FI_EAGAIN)
			return ret;
	}
	return resil_pin(domain, use, buf, RESIL_MIN(len, page - offset),
			 access, pin);
}

void resil_unpin(struct resil_pin *pin)
{
	if (pin->mr)
		(void) fi_close(&pin->mr->fid);
	resil_budget_give(pin->charge);
	*pin = (struct resil_pin){0};
}

/* Hold the lock. */
static void end_lease(struct resil_lease *lease)
{
	if (!lease->region)
		return;
	DL_DELETE(leases, lease);
	resil_unpin(&lease->pin);
	lease->region = NULL;
}

void resil_lease_end(struct resil_lease *lease)
{
	pthread_mutex_lock(&lock);
	end_lease(lease);
	pthread_mutex_unlock(&lock);
}

/* The checks that the adapter makes for a real key. */
static bool permits(const struct resil_region *region,
		    const struct resil_fit_packet *request, uint64_t access)
{
	uint64_t offset = request->addr - (uintptr_t) region->base;

	return region->access & access && request->len &&
	       offset < region->len && request->len <= region->len - offset;
}

int resil_lease_grant(struct resil_domain *domain, struct resil_lease *lease,
		      struct resil_fit_packet *packet)
{
	uint64_t access = packet->writes ? FI_REMOTE_WRITE : FI_REMOTE_READ;
	struct resil_region *region;
	int ret = -FI_EACCES;
	char *start;

	pthread_mutex_lock(&lock);
	end_lease(lease);
	HASH_FIND(hh, soft_regions, &packet->key, sizeof(packet->key), region);
	if (region && region->domain == domain &&
	    permits(region, packet, access)) {
		start = region->base +
			(packet->addr - (uintptr_t) region->base);
		ret = resil_pin_piece(domain, RESIL_PIN_FOR_PEER, start,
				      packet->len, access, &lease->pin);
	}
	if (!ret) {
		lease->region = region;
		DL_APPEND(leases, lease);
		packet->key = (uint32_t) fi_mr_key(lease->pin.mr);
		packet->len = lease->pin.len;
	}
	pthread_mutex_unlock(&lock);
	if (ret == -FI_EAGAIN)
		return ret;

	packet->type = RESIL_FIT_GRANT;
	packet->denied = (uint8_t) (-ret > UINT8_MAX ? FI_EIO : -ret);
	return 0;
}

void resil_report_beyond_plain(enum resil_cause cause, uint64_t len)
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

void resil_regions_note_plain_peer(void)
{
	struct resil_region *region, *next;
	size_t unreachable = 0;

	pthread_mutex_lock(&lock);
	seen_plain_peer = true;
	HASH_ITER(hh, soft_regions, region, next) {
		if (!region->transient)
			unreachable = region->len;
	}
	pthread_mutex_unlock(&lock);

	if (unreachable)
		resil_report_beyond_plain(RESIL_MEMLOCK_PLAIN_PEER,
					  unreachable);
}

static int add_soft_key(struct resil_region *region)
{
	static uint32_t serial;
	struct resil_region *taken;
	bool warn;

	pthread_mutex_lock(&lock);
	if (HASH_COUNT(soft_regions) < SOFT_KEYS) {
		do {
			region->soft_key =
				FIRST_SOFT_KEY | serial++ % SOFT_KEYS;
			HASH_FIND(hh, soft_regions, &region->soft_key,
				  sizeof(region->soft_key), taken);
		} while (taken);
		HASH_ADD(hh, soft_regions, soft_key, sizeof(region->soft_key),
			 region);
	}
	warn = seen_plain_peer && !region->transient;
	pthread_mutex_unlock(&lock);
	if (!region->hh.tbl)
		return -FI_ENOMEM;

	if (warn)
		resil_report_beyond_plain(RESIL_MEMLOCK_PLAIN_PEER,
					  region->len);
	region->mr.key = region->soft_key;
	return 0;
}

static int region_close(struct fid *fid)
{
	struct resil_region *region = (struct resil_region *) fid;
	struct resil_lease *lease, *next;

	if (region->soft_key) {
		pthread_mutex_lock(&lock);
		HASH_DELETE(hh, soft_regions, region);
		DL_FOREACH_SAFE(leases, lease, next) {
			if (lease->region == region)
				end_lease(lease);
		}
		pthread_mutex_unlock(&lock);
	}
	resil_unpin(&region->pin);
	region->domain->users--;
	free(region);
	return 0;
}

static int region_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return -FI_ENOSYS;
}

static int region_control(struct fid *fid, int command, void *arg)
{
	return -FI_ENOSYS;
}

static struct fi_ops region_ops = {
	.size = offsetof(struct fi_ops, ops_open),
	.close = region_close,
	.bind = region_bind,
	.control = region_control,
};

/* Memory that only this side's operations touch is pinned when they run. */
static int place_host_memory(struct resil_region *region)
{
	int ret;

	if (!(region->access & REMOTE_ACCESS) || !region->len)
		return 0;

	ret = resil_pin(region->domain, RESIL_PIN_WHOLE, region->base,
			region->len, region->access, &region->pin);
	if (ret && ret != -FI_EAGAIN)
		return ret;
	if (region->pin.mr && !resil_is_soft_key(fi_mr_key(region->pin.mr)))
		return 0;

	resil_unpin(&region->pin);
	return add_soft_key(region);
}

/* It does not count against the limit, and is never copied or split. */
static int place_device_memory(struct resil_region *region,
			       const struct fi_mr_attr *attr, uint64_t flags)
{
	int ret = fi_mr_regattr(region->domain->lower, attr, flags,
				&region->pin.mr);

	if (ret)
		return resil_shortage(region->domain, RESIL_SHORT_OF_REGIONS, 0,
				      ret);
	if (!resil_is_soft_key(fi_mr_key(region->pin.mr)))
		return 0;
	resil_unpin(&region->pin);
	return -FI_ENOKEY;
}

static int fit_regattr(struct fid *fid, const struct fi_mr_attr *attr,
		       uint64_t flags, struct fid_mr **mr)
{
	struct resil_region *region;
	int ret;

	if (!attr || attr->iov_count > 1)
		return -FI_EINVAL;
	region = calloc(1, sizeof(*region));
	if (!region)
		return -FI_ENOMEM;

	region->domain = resil_domain_of(fid);
	region->access = attr->access;
	region->transient = resil_is_rxms_own(attr);
	if (flags & RESIL_MR_DMABUF ||
	    (region->domain->has_hmem && attr->iface != FI_HMEM_SYSTEM)) {
		ret = place_device_memory(region, attr, flags);
	} else {
		region->base = attr->iov_count ? attr->mr_iov->iov_base : NULL;
		region->len = attr->iov_count ? attr->mr_iov->iov_len : 0;
		ret = place_host_memory(region);
	}
	if (ret) {
		free(region);
		return ret;
	}

	resil_fid_init(&region->mr.fid, FI_CLASS_MR, &region_ops,
		       attr->context);
	region->mr.mem_desc = region;
	if (region->pin.mr)
		region->mr.key = fi_mr_key(region->pin.mr);
	region->domain->users++;
	*mr = &region->mr;
	if (region->transient)
		resil_rxm_registered(*mr);
	return 0;
}

static int fit_regv(struct fid *fid, const struct iovec *iov, size_t count,
		    uint64_t access, uint64_t offset, uint64_t key,
		    uint64_t flags, struct fid_mr **mr, void *context)
{
	struct fi_mr_attr attr = {iov, count, access, offset, key, context};

	return fit_regattr(fid, &attr, flags & ~RESIL_MR_DMABUF, mr);
}

struct fi_ops_mr resil_fit_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = resil_mr_reg_by_vector,
	.regv = fit_regv,
	.regattr = fit_regattr,
};
