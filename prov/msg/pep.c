/* SPDX-License-Identifier: BSD-2-Clause */
/* Passive endpoints. */
#include "diagnosis.h"

static struct resil_pep *pep_of(const void *fid)
{
	return resil_container(fid, struct resil_pep, pep);
}

static struct fid *lower_of(const void *fid)
{
	return &pep_of(fid)->lower->fid;
}

static int pep_setname(fid_t fid, void *addr, size_t addrlen)
{
	int ret = fi_setname(lower_of(fid), addr, addrlen);
	struct resil_addr name;

	if (ret && !resil_addr_set(&name, FI_SOCKADDR, addr, addrlen))
		resil_report_listen(pep_of(fid)->fabric, &name, ret);
	return ret;
}

static int pep_getname(fid_t fid, void *addr, size_t *addrlen)
{
	return fi_getname(lower_of(fid), addr, addrlen);
}

static int pep_getpeer(struct fid_ep *ep, void *addr, size_t *addrlen)
{
	return -FI_ENOSYS;
}

static void report(const struct resil_fabric *fabric,
		   const struct fi_info *info, int ret)
{
	struct resil_addr name;

	if (!resil_addr_set(&name, info->addr_format, info->src_addr,
			    info->src_addrlen))
		resil_report_listen(fabric, &name, ret);
}

static int pep_listen(struct fid_pep *pep_fid)
{
	struct resil_pep *pep = pep_of(pep_fid);
	int ret = resil_listen(pep->fabric->transport, pep->lower);

	if (ret)
		report(pep->fabric, pep->lower_info, ret);
	return ret;
}

static int pep_reject(struct fid_pep *pep, fid_t handle, const void *param,
		      size_t paramlen)
{
	return resil_reject(pep_of(pep)->fabric->transport, pep_of(pep)->lower,
			    handle, param, paramlen);
}

static int pep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	return fi_getopt(lower_of(fid), level, name, value, len);
}

static int pep_setopt(fid_t fid, int level, int name, const void *value,
		      size_t len)
{
	return fi_setopt(lower_of(fid), level, name, value, len);
}

static int pep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct resil_pep *pep = pep_of(fid);
	int ret;

	if (!resil_is_wrapper(bfid, FI_CLASS_EQ))
		return resil_forward_bind(fid, bfid, flags);
	if (pep->eq || resil_eq_of(bfid)->fabric != pep->fabric)
		return -FI_EINVAL;

	resil_lock(pep->fabric);
	ret = resil_eq_join(resil_eq_of(bfid), &pep->member, lower_of(fid));
	if (ret)
		goto unlock;

	ret = resil_forward_bind(fid, bfid, flags);
	if (ret) {
		resil_eq_leave(resil_eq_of(bfid), &pep->member);
		goto unlock;
	}
	pep->eq = resil_eq_of(bfid);
	pep->eq->users++;
	if (pep->fabric->transport->accepts_sockets)
		(void) resil_overflow_reserve(pep->eq);
unlock:
	resil_unlock(pep->fabric);
	return ret;
}

/* The backend would leave their clients waiting, and their handles dangling. */
static void turn_away_unread_requests(struct resil_pep *pep)
{
	struct resil_eq_event *event;
	struct fi_eq_cm_entry *entry;

	(void) resil_eq_pump(pep->eq);
	DL_FOREACH(pep->eq->events, event) {
		entry = (struct fi_eq_cm_entry *) event->data;
		if (event->owner == &pep->pep.fid && !event->is_error &&
		    event->type == FI_CONNREQ)
			(void) fi_reject(&pep->pep, entry->info->handle, NULL,
					 0);
	}
	resil_eq_forget(pep->eq, &pep->pep.fid);
}

static int pep_close(struct fid *fid)
{
	struct resil_pep *pep = pep_of(fid);
	struct resil_fabric *fabric = pep->fabric;
	int ret;

	resil_lock(fabric);
	if (pep->eq)
		turn_away_unread_requests(pep);
	ret = fi_close(&pep->lower->fid);
	if (!ret && pep->eq) {
		resil_eq_leave(pep->eq, &pep->member);
		pep->eq->users--;
	}
	if (!ret)
		resil_peers_forget_caller(fabric, pep->caller);
	resil_unlock(fabric);
	if (ret)
		return ret;

	fabric->users--;
	resil_freeinfo(pep->lower_info);
	free(pep);
	return 0;
}

static struct fi_ops pep_fi_ops = RESIL_WRAPPER_OPS(
	pep_close, pep_bind, resil_forward_control, resil_forward_ops_open);

static struct fi_ops_ep pep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.getopt = pep_getopt,
	.setopt = pep_setopt,
};

static struct fi_ops_cm pep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = pep_setname,
	.getname = pep_getname,
	.getpeer = pep_getpeer,
	.listen = pep_listen,
	.reject = pep_reject,
};

int resil_pep_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		   struct fid_pep **pep_fid, void *context)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct fi_info *lower_info;
	struct resil_pep *pep;
	int ret = -FI_ENOMEM;

	if (!info)
		return -FI_EINVAL;

	pep = calloc(1, sizeof(*pep));
	lower_info = resil_info_for_lower(info, fabric->backend);
	while (pep && lower_info) {
		ret = fi_passive_ep(fabric->lower, lower_info, &pep->lower,
				    context);
		if (!resil_files_raised(ret))
			break;
	}
	if (ret) {
		report(fabric, info, ret);
		resil_freeinfo(lower_info);
		free(pep);
		return ret;
	}

	pep->fabric = fabric;
	pep->lower_info = lower_info;
	pep->caller = info;
	fabric->users++;
	resil_fid_init(&pep->pep.fid, FI_CLASS_PEP, &pep_fi_ops, context);
	pep->pep.ops = &pep_ops;
	pep->pep.cm = &pep_cm_ops;
	*pep_fid = &pep->pep;
	return 0;
}
