/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connect data and packets: whatever passes the checks can be read to its end.
 */
#include <netinet/in.h>
#include <rdma/fi_domain.h>

#include "fuzz.h"
#include "resil_wire.h"

static void read_all(const void *bytes, size_t len)
{
	if (len)
		free(copy_of(bytes, len));
}

static void do_atomic(const struct resil_packet *packet)
{
	const struct resil_header *header = &packet->header;
	const char *operands = (const char *) (&packet->atomic + 1);
	size_t count = 0, size = resil_atomic_size(header->atomic.datatype), i;
	void *target;

	if (!resil_atomic_is_valid(header->op, header->atomic.datatype,
				   header->atomic.op) ||
	    header->atomic.op == FI_ATOMIC_READ)
		return;
	for (i = 0; i < header->atomic.range_count; i++)
		count += packet->atomic.ranges[i].len;
	target = calloc(count + 1, size);
	assert(target);
	resil_atomic_apply(header->atomic.datatype, header->atomic.op, target,
			   operands, operands + count * size, NULL, count);
	free(target);
}

static void use(const struct resil_packet *packet)
{
	switch (packet->header.type) {
	case RESIL_PKT_EAGER:
		read_all(packet->bytes, packet->header.size);
		break;
	case RESIL_PKT_SEGMENT:
		read_all(packet->bytes, packet->header.seg_size);
		break;
	case RESIL_PKT_RNDV_REQ:
	case RESIL_PKT_WR_DATA:
		read_all(packet->bytes, sizeof(packet->rndv));
		assert(packet->rndv.count <= RESIL_IOV_LIMIT);
		break;
	case RESIL_PKT_ATOMIC:
		do_atomic(packet);
		break;
	case RESIL_PKT_ATOMIC_RESP:
		read_all(&packet->atomic_resp + 1,
			 ntohl(packet->atomic_resp.len));
		break;
	case RESIL_PKT_HELLO:
		read_all(packet->bytes, sizeof(packet->hello));
		break;
	case RESIL_PKT_LOAD_RESP:
		read_all(packet->bytes, sizeof(packet->load));
		break;
	case RESIL_PKT_TRACE:
		read_all(packet->bytes, sizeof(packet->trace));
		break;
	default:
		break;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct resil_rail_data rail;
	struct resil_cm_info info;
	void *copy;

	if (!size)
		return 0;
	copy = copy_of(data, size);
	(void) resil_cm_unpack(copy, size, true, &info);
	(void) resil_cm_unpack(copy, size, false, &info);
	(void) resil_cm_is_mismatch(copy, size);
	if (resil_rail_data_read(copy, size, &rail))
		assert(rail.purpose <= RESIL_RAIL_ANSWER);
	*(uint8_t *) copy ^= RESIL_CTRL_VERSION;
	if (!resil_packet_fault(copy, size))
		use(copy);
	free(copy);
	return 0;
}
