/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fails as prov/gni of libfabric 1.20.2 does, with WITH_KDREG for HAVE_KDREG.
 * The device is the file STAND_IN_KDREG, busy while it is locked; each open
 * adds a byte.  STAND_IN_UDREG_ROOM is how many udreg caches can be made.
 */
#include <errno.h>
#include <fcntl.h>
#include <rdma/fi_domain.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "../../prov/transport/gni/gni_ext.h"
#include "gni.h"
#include "over_tcp.h"

#ifndef WITH_KDREG
#define WITH_KDREG 1
#endif

/* Of the newest domain. */
static struct {
	const char *type;
	int32_t lazy;
	bool made;
} cache;

static struct fi_ops domain_fi_ops;
static struct fi_ops_mr lower_mr_ops, mr_ops;
static struct fi_ops ep_fi_ops;
static struct fi_ops_msg lower_msg_ops, msg_ops;
static struct fi_ops lower_ep_fi_ops;

/* All domains share one notifier, which is opened whatever the cache. */
static int open_notifier(void)
{
	static bool is_open = !WITH_KDREG;
	const char *path = getenv("STAND_IN_KDREG");
	int fd;

	if (is_open)
		return 0;
	fd = open(path ? path : GNI_KDREG_DEVICE, O_RDWR | O_APPEND);
	if (fd < 0)
		return -errno;
	is_open = !flock(fd, LOCK_EX | LOCK_NB) && write(fd, "x", 1) == 1;
	if (!is_open)
		close(fd);
	return is_open ? 0 : -FI_EBUSY;
}

static int make_cache(void)
{
	static long udreg_caches;
	const char *room = getenv("STAND_IN_UDREG_ROOM");

	if (!cache.made && !strcmp(cache.type, "udreg") && room &&
	    udreg_caches++ >= strtol(room, NULL, 10))
		return -FI_ENOSPC;
	/* Unlike gni it does not force lazy mode off, so tests see what was
	 * asked. */
	cache.made = true;
	return 0;
}

static int set_val(struct fid *fid, enum gni_domain_value which, void *value)
{
	static const char *const types[] = {"internal", "udreg", "none"};
	int i;

	if (which == GNI_LAZY_DEREGISTRATION) {
		cache.lazy = *(int32_t *) value;
		return 0;
	}
	for (i = 0; i < 3 && which == GNI_CACHE_TYPE && !cache.made; i++) {
		if (!strcmp(*(char **) value, types[i])) {
			cache.type = types[i];
			return 0;
		}
	}
	return -FI_EINVAL;
}

static int get_val(struct fid *fid, enum gni_domain_value which, void *value)
{
	if (which == GNI_LAZY_DEREGISTRATION)
		*(int32_t *) value = cache.lazy;
	else
		*(const char **) value = cache.type;
	return 0;
}

static int ops_open(struct fid *fid, const char *name, uint64_t flags,
		    void **ops, void *context)
{
	static struct gni_domain_ops domain_ops = {set_val, get_val};

	*ops = &domain_ops;
	return strcmp(name, GNI_DOMAIN_OPS) ? -FI_EINVAL : 0;
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access,
		  uint64_t offset, uint64_t key, uint64_t flags,
		  struct fid_mr **mr, void *context)
{
	int ret = make_cache();

	return ret ? ret :
		     lower_mr_ops.reg(fid, buf, len, access, offset, key, flags,
				      mr, context);
}

static void domain_opened(struct fid_domain *domain)
{
	cache.type = "internal";
	cache.lazy = 1;
	cache.made = false;

	memcpy(&domain_fi_ops, domain->fid.ops, offsetof(struct fi_ops, tostr));
	domain_fi_ops.size = offsetof(struct fi_ops, tostr);
	domain_fi_ops.ops_open = ops_open;
	domain->fid.ops = &domain_fi_ops;
	mr_ops = lower_mr_ops = *domain->mr;
	mr_ops.reg = mr_reg;
	domain->mr = &mr_ops;
}

/* Enabling registers the mailboxes. */
static int ep_control(struct fid *fid, int command, void *arg)
{
	int ret = command == FI_ENABLE ? make_cache() : 0;

	return ret ? ret : lower_ep_fi_ops.control(fid, command, arg);
}

/* An event queue must be of the endpoint's fabric. */
static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	if (bfid->fclass == FI_CLASS_EQ &&
	    bfid != (struct fid *) stand_in.newest_eq)
		return -FI_EINVAL;
	return lower_ep_fi_ops.bind(fid, bfid, flags);
}

static ssize_t ep_inject(struct fid_ep *ep, const void *buf, size_t len,
			 fi_addr_t peer)
{
	return len == STAND_IN_REFUSED_SIZE ?
		       -FI_EAGAIN :
		       lower_msg_ops.inject(ep, buf, len, peer);
}

static void endpoint_opened(struct fid_ep *ep)
{
	memcpy(&ep_fi_ops, ep->fid.ops, offsetof(struct fi_ops, tostr));
	ep_fi_ops.size = offsetof(struct fi_ops, tostr);
	lower_ep_fi_ops = ep_fi_ops;
	ep_fi_ops.bind = ep_bind;
	ep_fi_ops.control = ep_control;
	ep->fid.ops = &ep_fi_ops;
	msg_ops = lower_msg_ops = *ep->msg;
	msg_ops.inject = ep_inject;
	ep->msg = &msg_ops;
}

struct stand_in stand_in = {
	.name = "gni",
	.has_rdm = true,
	.domain_opening = open_notifier,
	.domain_opened = domain_opened,
	.endpoint_opened = endpoint_opened,
};
