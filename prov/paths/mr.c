/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Registrations, on every path.  A key is the two verbs keys side by side, and
 * tcp registers under that.
 */
#include "paths.h"
#include "resil_cache.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

/* verbs' cache gives one key to all parts of a region; tcp takes a key once. */
struct paths_key {
	uint64_t value;
	size_t users;
	struct span {
		char *start, *end;
		uint64_t access;
	} span;
	struct fid_mr *lower[RESIL_MAX_PATHS];
	UT_hash_handle hh;
};

static void close_each(struct fid_mr **lower)
{
	unsigned i;

	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (lower[i])
			(void) fi_close(&lower[i]->fid);
		lower[i] = NULL;
	}
}

static int cover(struct paths_domain *domain, struct paths_key *key,
		 struct span span)
{
	struct fid_mr *mr;
	unsigned i;
	int ret;

	close_each(key->lower);
	for (i = 0; i < domain->path_count; i++) {
		if (paths_is_verbs(&domain->paths[i]))
			continue;
		ret = fi_mr_reg(domain->paths[i].domain, span.start,
				(size_t) (span.end - span.start), span.access,
				0, key->value, 0, &mr, NULL);
		if (ret)
			return ret;
		key->lower[i] = mr;
	}
	key->span = span;
	return 0;
}

static void key_put(struct paths_domain *domain, struct paths_key *key)
{
	if (--key->users)
		return;
	close_each(key->lower);
	HASH_DELETE(hh, domain->keys, key);
	free(key);
}

static int widen(struct paths_domain *domain, struct paths_key *key,
		 struct span span)
{
	struct span old = key->span;
	int ret;

	span.start = RESIL_MIN(span.start, old.start);
	span.end = RESIL_MAX(span.end, old.end);
	span.access |= old.access;
	if (!memcmp(&span, &old, sizeof(span)))
		return 0;

	ret = cover(domain, key, span);
	if (ret)
		(void) cover(domain, key, old);
	return ret;
}

static int key_get(struct paths_mr *mr, struct span span)
{
	struct paths_domain *domain = mr->domain;
	struct paths_key *key;

	HASH_FIND(hh, domain->keys, &mr->mr.key, sizeof(uint64_t), key);
	if (key) {
		mr->key = key;
		key->users++;
		return widen(domain, key, span);
	}

	key = calloc(1, sizeof(*key));
	if (!key)
		return -FI_ENOMEM;
	key->value = mr->mr.key;
	HASH_ADD(hh, domain->keys, value, sizeof(key->value), key);
	if (!key->hh.tbl) {
		free(key);
		return -FI_ENOMEM;
	}
	mr->key = key;
	key->users = 1;
	return cover(domain, key, span);
}

static int pin(struct paths_mr *mr, unsigned path, const struct iovec *iov,
	       uint64_t access, uint64_t flags)
{
	bool entered = resil_cache_enter();
	struct fid_mr *lower;
	int ret = fi_mr_reg(mr->domain->paths[path].domain, iov->iov_base,
			    iov->iov_len, access, 0, 0, flags, &lower, NULL);

	resil_cache_leave(entered);
	if (ret)
		return ret;
	mr->lower[path] = lower;
	mr->desc[path] = fi_mr_desc(lower);
	mr->mr.key |= (uint64_t) (uint32_t) fi_mr_key(lower) << 32 * path;
	return 0;
}

void paths_mr_close(struct paths_mr *mr)
{
	if (mr->key)
		key_put(mr->domain, mr->key);
	close_each(mr->lower);
	mr->domain->mr_count--;
	free(mr);
}

int paths_mr_open(struct paths_domain *domain, const struct iovec *iov,
		  uint64_t access, uint64_t flags, struct paths_mr **result)
{
	struct paths_mr *mr = calloc(1, sizeof(*mr));
	char *start = iov->iov_base;
	unsigned i;
	int ret = 0;

	if (!mr)
		return -FI_ENOMEM;
	mr->domain = domain;
	domain->mr_count++;

	for (i = 0;
	     !ret && i < RESIL_MIN(domain->path_count, RESIL_MAX_VERBS_PATHS) &&
	     paths_is_verbs(&domain->paths[i]);
	     i++)
		ret = pin(mr, i, iov, access, flags);
	if (!i)
		mr->mr.key = ++domain->last_key;
	if (!ret && i < domain->path_count && access & REMOTE_ACCESS)
		ret = key_get(
			mr, (struct span){start, start + iov->iov_len, access});

	if (ret)
		paths_mr_close(mr);
	else
		*result = mr;
	return ret;
}

static int mr_close(struct fid *fid)
{
	struct paths_mr *mr = resil_container(fid, struct paths_mr, mr);
	struct paths_domain *domain = mr->domain;

	paths_lock(domain);
	paths_mr_close(mr);
	paths_unlock(domain);
	return 0;
}

static int mr_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return -FI_ENOSYS;
}

static struct fi_ops mr_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = mr_close,
	.bind = mr_bind,
};

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr_fid, void *context)
{
	struct paths_domain *domain = paths_domain_of(fid);
	struct paths_mr *mr;
	int ret;

	if (count != 1 || offset || flags & RESIL_MR_DMABUF)
		return -FI_EINVAL;
	paths_lock(domain);
	ret = paths_mr_open(domain, iov, access, flags, &mr);
	paths_unlock(domain);
	if (ret)
		return ret;

	mr->mr.fid = RESIL_FID(FI_CLASS_MR, &mr_fi_ops, context);
	mr->mr.mem_desc = mr;
	*mr_fid = &mr->mr;
	return 0;
}

struct fi_ops_mr paths_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = resil_mr_reg_by_vector,
	.regv = mr_regv,
	.regattr = resil_mr_regattr_by_vector,
};
