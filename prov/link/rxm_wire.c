/* SPDX-License-Identifier: BSD-2-Clause */
#include <rdma/fabric.h>
#include <string.h>

#include "rxm_wire.h"

/* No message has this size, so rxm reports it as truncated. */
#define FAILED_SIZE UINT64_C(0x7e51100500000000)

#define OP_ATOMIC 6

#define SEGMENT_MASK  3
#define SEGMENT_FIRST 1
#define SEGMENT_LAST  3

enum rxm_role rxm_role_of(const struct rxm_packet *packet)
{
	switch (packet->type) {
	case RXM_SEGMENT:
		if ((packet->control & SEGMENT_MASK) == SEGMENT_FIRST)
			return RXM_ROLE_FIRST;
		return (packet->control & SEGMENT_MASK) == SEGMENT_LAST ?
			       RXM_ROLE_LAST :
			       RXM_ROLE_MIDDLE;
	case RXM_RNDV_REQUEST:
		return RXM_ROLE_OFFER;
	case RXM_ATOMIC:
		return RXM_ROLE_ATOMIC;
	case RXM_RNDV_READ_DONE:
		return RXM_ROLE_TAKEN;
	case RXM_RNDV_WRITE_DATA:
		return RXM_ROLE_INVITE;
	case RXM_RNDV_WRITE_DONE:
		return RXM_ROLE_WRITTEN;
	case RXM_ATOMIC_REPLY:
	case RXM_CREDIT:
		return RXM_ROLE_OWN;
	default:
		return RXM_ROLE_WHOLE;
	}
}

bool rxm_answers(const struct rxm_packet *reply, enum rxm_role request)
{
	switch (reply->type) {
	case RXM_RNDV_READ_DONE:
	case RXM_RNDV_WRITE_DATA:
		return request == RXM_ROLE_OFFER;
	case RXM_RNDV_WRITE_DONE:
		return request == RXM_ROLE_INVITE;
	default:
		return reply->type == RXM_ATOMIC_REPLY &&
		       request == RXM_ROLE_ATOMIC;
	}
}

uint64_t rxm_completion_flags(const struct rxm_packet *packet)
{
	if (packet->type != RXM_ATOMIC)
		return FI_MSG | FI_SEND;
	return FI_ATOMIC | (packet->op == OP_ATOMIC ? FI_WRITE : FI_READ);
}

const struct rxm_rndv_header *rxm_offered(const struct rxm_packet *packet,
					  size_t len)
{
	const struct rxm_rndv_header *header = (const void *) (packet + 1);

	if (len < sizeof(*packet) + sizeof(*header) ||
	    (packet->type != RXM_RNDV_REQUEST &&
	     packet->type != RXM_RNDV_WRITE_DATA) ||
	    header->count > RESIL_COUNT(header->iov))
		return NULL;
	return header;
}

void rxm_void(struct rxm_packet *packet)
{
	packet->type = RXM_CREDIT;
	packet->control = 0;
}

void rxm_fail_receive(struct rxm_packet *packet, int prov_errno)
{
	packet->size = FAILED_SIZE | (uint32_t) prov_errno;
}

bool rxm_is_failed_size(uint64_t size, int *prov_errno)
{
	if (size >> 32 != FAILED_SIZE >> 32)
		return false;
	*prov_errno = (int) (uint32_t) size;
	return true;
}

void rxm_make_offer(struct rxm_packet *packet)
{
	struct rxm_rndv_header header = {{{.len = packet->size}}, 1};

	packet->type = RXM_RNDV_REQUEST;
	memcpy(packet + 1, &header, sizeof(header));
}
