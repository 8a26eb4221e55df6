/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * resil has no driver for device memory, but the backend can reach it.  So a
 * connection to ourselves reads from, or writes to, a staging buffer.
 */
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>

#include "resil_info.h"
#include "resil_mem.h"

#define STAGING_SIZE 16384
#define PATIENCE     (20 * RESIL_SEC)

struct resil_copier {
	struct fid_eq *eq;
	struct fid_cq *cq;
	struct fid_pep *pep;
	struct fid_ep *initiator, *target;
	struct fi_info *info;
	struct resil_pin pin;
	/* A transfer that was given up on may still use the staging buffer. */
	int err;
	char staging[STAGING_SIZE];
};

static int open_end(struct resil_copier *copier, struct fid_domain *domain,
		    struct fi_info *info, struct fid_ep **end)
{
	struct fid_ep *ep;
	int ret = fi_endpoint(domain, info, &ep, NULL);

	if (ret)
		return ret;
	*end = ep;
	ret = fi_ep_bind(ep, &copier->eq->fid, 0);
	if (!ret)
		ret = fi_ep_bind(ep, &copier->cq->fid, FI_TRANSMIT | FI_RECV);
	return ret ? ret : fi_enable(ep);
}

static int take_request(struct resil_copier *copier, struct fid_domain *domain,
			struct fi_info *request)
{
	int ret = 0;

	if (copier->target) {
		(void) fi_reject(copier->pep, request->handle, NULL, 0);
	} else {
		ret = open_end(copier, domain, request, &copier->target);
		if (!ret)
			ret = fi_accept(copier->target, NULL, 0);
	}
	resil_freeinfo(request);
	return ret;
}

static int await_connection(struct resil_copier *copier,
			    struct fid_domain *domain)
{
	uint64_t end = resil_now() + PATIENCE;
	union {
		struct fi_eq_cm_entry entry;
		char room[512];
	} event;
	int connected = 0;
	uint32_t type;
	ssize_t ret;

	while (connected < 2) {
		ret = fi_eq_sread(copier->eq, &type, &event, sizeof(event), 10,
				  0);
		if (ret == -FI_EAGAIN || ret == -FI_ETIMEDOUT)
			ret = resil_now() < end ? 0 : -FI_ETIMEDOUT;
		else if (ret > 0 && type == FI_CONNREQ)
			ret = take_request(copier, domain, event.entry.info);
		else if (ret > 0)
			connected += type == FI_CONNECTED;
		if (ret < 0)
			return ret == -FI_EAVAIL ? -FI_ECONNREFUSED : (int) ret;
	}
	return 0;
}

static int listen_and_connect(struct resil_copier *copier,
			      struct fid_fabric *fabric,
			      struct fid_domain *domain)
{
	struct resil_addr own = {0};
	size_t len = sizeof(own.bytes);
	int ret = fi_passive_ep(fabric, copier->info, &copier->pep, NULL);

	if (ret) {
		copier->pep = NULL;
		return ret;
	}
	ret = fi_pep_bind(copier->pep, &copier->eq->fid, 0);
	if (!ret)
		ret = fi_listen(copier->pep);
	if (!ret)
		ret = fi_getname(&copier->pep->fid, own.bytes, &len);
	own.len = (uint32_t) len;
	if (!ret)
		ret = resil_info_set_dest(copier->info, &own);
	if (!ret)
		ret = open_end(copier, domain, copier->info,
			       &copier->initiator);
	if (!ret)
		ret = fi_connect(copier->initiator, own.bytes, NULL, 0);
	return ret ? ret : await_connection(copier, domain);
}

int resil_copier_open(struct fid_fabric *fabric, struct resil_pinner *pinner,
		      struct fid_domain *domain, const struct fi_info *info,
		      struct resil_copier **out)
{
	struct fi_eq_attr eq_attr = {.wait_obj = FI_WAIT_FD};
	struct fi_cq_attr cq_attr = {.size = 64,
				     .format = FI_CQ_FORMAT_CONTEXT};
	struct resil_copier *copier = calloc(1, sizeof(*copier));
	int ret = -FI_ENOMEM;

	if (!copier)
		return ret;
	copier->info = resil_dupinfo(info);
	if (copier->info) {
		copier->info->ep_attr->rx_ctx_cnt = 1;
		copier->info->tx_attr->size = copier->info->rx_attr->size = 4;
		ret = resil_pin(pinner, RESIL_PIN_POOL, copier->staging,
				STAGING_SIZE, FI_REMOTE_READ | FI_REMOTE_WRITE,
				&copier->pin);
	}
	if (!ret && (ret = fi_eq_open(fabric, &eq_attr, &copier->eq, NULL)))
		copier->eq = NULL;
	if (!ret && (ret = fi_cq_open(domain, &cq_attr, &copier->cq, NULL)))
		copier->cq = NULL;
	if (!ret)
		ret = listen_and_connect(copier, fabric, domain);
	if (ret)
		resil_copier_close(copier);
	else
		*out = copier;
	return ret;
}

void resil_copier_close(struct resil_copier *copier)
{
	void *objects[] = {copier->initiator, copier->target, copier->pep,
			   copier->cq, copier->eq};
	size_t i;

	for (i = 0; i < RESIL_COUNT(objects); i++) {
		if (objects[i])
			(void) fi_close(objects[i]);
	}
	resil_unpin(&copier->pin, RESIL_PIN_POOL);
	resil_freeinfo(copier->info);
	free(copier);
}

static int transfer(struct resil_copier *copier, bool to_device,
		    struct iovec iov, void *desc)
{
	bool by_address = copier->info->domain_attr->mr_mode &
			  (FI_MR_VIRT_ADDR | FI_MR_BASIC);
	struct fi_rma_iov staging = {by_address ? (uintptr_t) copier->staging :
						  0,
				     iov.iov_len, fi_mr_key(copier->pin.mr)};
	struct fi_msg_rma msg = {&iov, &desc, 1, 0, &staging, 1, copier};
	uint64_t end = resil_now() + PATIENCE;
	struct fi_cq_entry entry;
	ssize_t ret =
		to_device ? fi_readmsg(copier->initiator, &msg, FI_COMPLETION) :
			    fi_writemsg(copier->initiator, &msg,
					FI_COMPLETION | FI_DELIVERY_COMPLETE);

	if (ret)
		return -FI_EIO;
	do {
		ret = fi_cq_read(copier->cq, &entry, 1);
	} while (ret == -FI_EAGAIN && resil_now() < end);
	return ret == 1 ? 0 : -FI_EIO;
}

int resil_copier_run(struct resil_copier *copier, bool to_device, void *device,
		     void *desc, void *host, size_t len)
{
	size_t at, part;

	for (at = 0; at < len && !copier->err; at += part) {
		part = RESIL_MIN(len - at, STAGING_SIZE);
		if (to_device)
			memcpy(copier->staging, (char *) host + at, part);
		copier->err = transfer(
			copier, to_device,
			(struct iovec){(char *) device + at, part}, desc);
		if (!to_device)
			memcpy((char *) host + at, copier->staging, part);
	}
	return copier->err;
}
