/* SPDX-License-Identifier: BSD-2-Clause */
#include <netinet/in.h>
#include <rdma/fi_domain.h>

#include "resil_wire.h"

_Static_assert(sizeof(struct resil_header) == 64, "rxm's header");
_Static_assert(sizeof(struct resil_rndv) == 104, "rxm's rendezvous header");

#define MISFIT "its length does not fit its header"

static const char *segment_fault(const struct resil_header *header,
				 size_t payload)
{
	if (header->op > RESIL_OP_TAGGED || !(header->control & RESIL_SEG_MASK))
		return "it is no known kind of segment";
	return header->seg_size == payload && payload <= header->size ? NULL :
									MISFIT;
}

static const char *rndv_fault(const struct resil_packet *packet, size_t payload)
{
	uint64_t total = 0;
	size_t i;

	if (payload < sizeof(packet->rndv) ||
	    packet->rndv.count > RESIL_IOV_LIMIT)
		return MISFIT;
	for (i = 0; i < packet->rndv.count; i++) {
		if (__builtin_add_overflow(total, packet->rndv.ranges[i].len,
					   &total))
			return MISFIT;
	}
	if (packet->header.type == RESIL_PKT_WR_DATA)
		return NULL;
	if (packet->header.op > RESIL_OP_TAGGED)
		return "it is no known kind of message";
	return !packet->rndv.count || total == packet->header.size ? NULL :
								     MISFIT;
}

/* An operation that we lack is no fault of the packet, and gets an answer. */
static const char *atomic_fault(const struct resil_packet *packet,
				size_t payload)
{
	const struct resil_header *header = &packet->header;
	size_t size = resil_atomic_size(header->atomic.datatype), total = 0, i;

	if (header->op < RESIL_OP_ATOMIC || header->op > RESIL_OP_COMPARE)
		return "it is no known kind of atomic";
	if (payload < sizeof(packet->atomic) ||
	    header->atomic.range_count > RESIL_IOV_LIMIT)
		return MISFIT;
	if (!resil_atomic_is_valid(header->op, header->atomic.datatype,
				   header->atomic.op))
		return NULL;
	for (i = 0; i < header->atomic.range_count; i++) {
		if (packet->atomic.ranges[i].len > INT32_MAX)
			return MISFIT;
		total += packet->atomic.ranges[i].len * size;
	}
	if (header->atomic.op == FI_ATOMIC_READ)
		return NULL;
	total *= header->op == RESIL_OP_COMPARE ? 2 : 1;
	return total <= payload - sizeof(packet->atomic) ? NULL : MISFIT;
}

const char *resil_packet_fault(const struct resil_packet *packet, size_t len)
{
	const struct resil_header *header = &packet->header;
	size_t payload = len - sizeof(*header);

	if (len < sizeof(*header) || header->version != RESIL_CTRL_VERSION)
		return "it has no header";

	switch (header->type) {
	case RESIL_PKT_EAGER:
		return resil_is_sound_eager(header, len) ? NULL : MISFIT;
	case RESIL_PKT_SEGMENT:
		return segment_fault(header, payload);
	case RESIL_PKT_RNDV_REQ:
	case RESIL_PKT_WR_DATA:
		return rndv_fault(packet, payload);
	case RESIL_PKT_ATOMIC:
		return atomic_fault(packet, payload);
	case RESIL_PKT_ATOMIC_RESP:
		return payload >= sizeof(packet->atomic_resp) &&
				       ntohl(packet->atomic_resp.len) <=
					       payload -
						       sizeof(packet->atomic_resp) ?
			       NULL :
			       MISFIT;
	case RESIL_PKT_HELLO:
		return payload >= sizeof(packet->hello) ? NULL : MISFIT;
	case RESIL_PKT_TRACE:
		return payload >= sizeof(packet->trace) ? NULL : MISFIT;
	case RESIL_PKT_LOAD_RESP:
		return payload >= sizeof(packet->load) ? NULL : MISFIT;
	case RESIL_PKT_WRITE:
		return payload <= header->size ? NULL : MISFIT;
	case RESIL_PKT_ACK:
		return payload % sizeof(header->msg_id) ? MISFIT : NULL;
	case RESIL_PKT_RD_DONE:
	case RESIL_PKT_WR_DONE:
	case RESIL_PKT_CREDIT:
	case RESIL_PKT_GOODBYE:
	case RESIL_PKT_THROTTLE:
	case RESIL_PKT_PULL:
	case RESIL_PKT_DATA:
	case RESIL_PKT_READ:
	case RESIL_PKT_PROBE:
	case RESIL_PKT_PROBE_RESP:
	case RESIL_PKT_LOAD:
	case RESIL_PKT_RAILS:
	case RESIL_PKT_COUNT:
	case RESIL_PKT_TRIAL:
		return NULL;
	default:
		return "it is of no known type";
	}
}
