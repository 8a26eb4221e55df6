/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that resil knows of rxm's wire format, with rxm_wire.c.  It holds for the
 * protocol versions below, which libfabric 1.15.2 to 2.6 share; with any other,
 * resil says so and leaves the traffic alone.
 */
#ifndef RESIL_RXM_WIRE_H
#define RESIL_RXM_WIRE_H

#include "resil.h"

#define RXM_CM_VERSION	 1
#define RXM_CTRL_VERSION 4
#define RXM_OP_VERSION	 3

enum rxm_packet_type {
	RXM_EAGER,
	RXM_SEGMENT,
	RXM_RNDV_REQUEST,
	RXM_RNDV_READ_DONE,
	RXM_ATOMIC,
	RXM_ATOMIC_REPLY,
	RXM_CREDIT,
	RXM_RNDV_WRITE_DATA,
	RXM_RNDV_WRITE_DONE,
};

#define RXM_IOV_LIMIT 4
/* Below the size of any request, so that each is sent with a context. */
#define RXM_LONGEST_INJECT 159
/* Our mark in segment_number: tcp has been told where the rest goes. */
#define RXM_PLACED 0x7e511005U

struct rxm_packet {
	uint8_t version;
	uint8_t type;
	uint16_t segment_size;
	uint32_t segment_number;
	/* The receiver's index for the connection. */
	uint64_t conn_index;
	uint64_t message_id;
	/* A segment's place, or a number of credits. */
	uint64_t control;
	uint8_t op_version;
	uint8_t rx_index;
	uint8_t op;
	uint8_t op_data;
	uint32_t flags;
	uint64_t size;
	uint64_t data;
	uint64_t tag;
};

/* Follows the packet of a rendezvous request, or of its write data. */
struct rxm_rndv_header {
	struct {
		uint64_t addr;
		uint64_t len;
		uint64_t key;
	} iov[RXM_IOV_LIMIT];
	uint8_t count;
};

/* In both of these, conn_id is the sender's process id, then its own index. */
struct rxm_connect_data {
	uint8_t version;
	uint8_t endianness;
	uint8_t ctrl_version;
	uint8_t op_version;
	uint16_t listen_port;
	uint8_t flow_ctrl[2];
	uint32_t eager_limit;
	uint32_t rx_size;
	uint64_t conn_id;
};

struct rxm_accept_data {
	uint64_t conn_id;
	uint32_t rx_size;
	uint8_t flow_ctrl[4];
};

/* What a packet is for. */
enum rxm_role {
	/* These four begin something new. */
	RXM_ROLE_WHOLE,
	RXM_ROLE_FIRST,
	/* Of a long message, for the receiver to read. */
	RXM_ROLE_OFFER,
	RXM_ROLE_ATOMIC,

	RXM_ROLE_MIDDLE,
	RXM_ROLE_LAST,
	/* The answer to an offer: it has been read, or is to be written. */
	RXM_ROLE_TAKEN,
	RXM_ROLE_INVITE,
	RXM_ROLE_WRITTEN,
	/* No operation of this side's application. */
	RXM_ROLE_OWN,
};

static inline bool rxm_is_eager(const void *packet)
{
	return RESIL_LIKELY(((const struct rxm_packet *) packet)->type ==
			    RXM_EAGER);
}

static inline bool rxm_is_new(enum rxm_role role)
{
	return role <= RXM_ROLE_ATOMIC;
}

enum rxm_role rxm_role_of(const struct rxm_packet *packet);
bool rxm_answers(const struct rxm_packet *reply, enum rxm_role request);
uint64_t rxm_completion_flags(const struct rxm_packet *packet);
/* The buffers that a packet of that length names; NULL if it names none. */
const struct rxm_rndv_header *rxm_offered(const struct rxm_packet *packet,
					  size_t len);

/* These change a packet that has arrived.  This one is then just dropped. */
void rxm_void(struct rxm_packet *packet);
/* For an offer that has been read. */
void rxm_fail_receive(struct rxm_packet *packet, int prov_errno);
/* For the size that rxm then reports as truncated. */
bool rxm_is_failed_size(uint64_t size, int *prov_errno);
/* Keeps the header of a message, and drops its data. */
void rxm_make_offer(struct rxm_packet *packet);

#endif
