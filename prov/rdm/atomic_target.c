/* SPDX-License-Identifier: BSD-2-Clause */
/* Does a peer's atomic. */
#include <netinet/in.h>

#include "conn.h"

static uint64_t access_for(const struct resil_header *header)
{
	if (header->atomic.op == FI_ATOMIC_READ)
		return FI_REMOTE_READ;
	return header->op == RESIL_OP_ATOMIC ? FI_REMOTE_WRITE :
					       FI_REMOTE_READ | FI_REMOTE_WRITE;
}

/* Returns the bytes of all together, or an error. */
static ssize_t find_targets(struct rdm_domain *domain,
			    const struct resil_packet *packet,
			    struct rdm_vector *targets)
{
	const struct resil_header *header = &packet->header;
	struct resil_range range;
	size_t total = 0, i;

	if (!resil_atomic_is_valid(header->op, header->atomic.datatype,
				   header->atomic.op))
		return -FI_EOPNOTSUPP;
	for (i = 0; i < header->atomic.range_count; i++) {
		range = packet->atomic.ranges[i];
		range.len *= resil_atomic_size(header->atomic.datatype);
		if (!rdm_mr_find(domain, &range, access_for(header),
				 &targets[i]))
			return -FI_EACCES;
		total += range.len;
	}
	return total <= domain->shape.buffer_size -
				       sizeof(struct resil_atomic_resp) ?
		       (ssize_t) total :
		       -FI_EMSGSIZE;
}

static int apply(struct rdm_domain *domain, const struct resil_header *header,
		 const struct rdm_vector *target, const char *operands,
		 const char *compare, char *results)
{
	size_t count = target->len / resil_atomic_size(header->atomic.datatype);
	void *memory = target->iov->iov_base;
	int ret = 0;

	if (!count)
		return 0;
	if (target->has_device) {
		memory = malloc(target->len);
		ret = memory ? rdm_vector_read(domain, target, 0, memory,
					       target->len) :
			       -FI_ENOMEM;
	}
	if (!ret)
		resil_atomic_apply(header->atomic.datatype, header->atomic.op,
				   memory, operands, compare, results, count);
	if (!target->has_device)
		return 0;
	if (!ret && header->atomic.op != FI_ATOMIC_READ)
		ret = rdm_vector_write(domain, target, 0, memory, target->len);
	free(memory);
	return ret;
}

static int apply_all(struct rdm_op *answer, const struct resil_packet *packet)
{
	const struct resil_header *header = &packet->header;
	struct rdm_domain *domain = answer->conn->ep->domain;
	const char *operands = (const char *) (&packet->atomic + 1);
	struct rdm_vector targets[RESIL_IOV_LIMIT];
	ssize_t total = find_targets(domain, packet, targets);
	bool fetches = header->op != RESIL_OP_ATOMIC;
	size_t at = 0, i;
	char *payload;
	int ret = 0;

	if (total < 0)
		return (int) total;
	payload = rdm_op_make_payload(answer,
				      sizeof(struct resil_atomic_resp) +
					      (fetches ? (size_t) total : 0));
	if (!payload)
		return -FI_ENOMEM;
	for (i = 0; i < header->atomic.range_count && !ret;
	     at += targets[i++].len)
		ret = apply(domain, header, &targets[i], operands + at,
			    operands + total + at,
			    fetches ?
				    payload + sizeof(struct resil_atomic_resp) +
					    at :
				    NULL);
	return ret;
}

const char *rdm_take_atomic(struct rdm_conn *conn,
			    const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *answer = rdm_control_new(conn, RESIL_PKT_ATOMIC_RESP,
						packet->header.msg_id);
	struct resil_atomic_resp outcome;
	struct resil_header *header;
	int ret;

	if (!answer)
		return NULL;
	ret = apply_all(answer, packet);
	if (ret)
		(void) rdm_op_make_payload(answer, sizeof(outcome));
	else
		rdm_cntr_count(
			conn->ep->cntrs[packet->header.op == RESIL_OP_ATOMIC ?
						RDM_COUNT_REMOTE_WRITE :
						RDM_COUNT_REMOTE_READ],
			false);
	outcome = (struct resil_atomic_resp){
		htonl((uint32_t) ret),
		htonl((uint32_t) (answer->payload_len - sizeof(outcome)))};
	memcpy(answer->payload, &outcome, sizeof(outcome));

	header = &answer->packet.header;
	header->op = packet->header.op;
	header->size = answer->payload_len;
	header->atomic.datatype = packet->header.atomic.datatype;
	header->atomic.op = packet->header.atomic.op;
	rdm_reply(answer, rdm_post_control);
	return NULL;
}
