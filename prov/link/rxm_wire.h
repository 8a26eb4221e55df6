/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that resil knows of rxm's wire format.  It holds for the protocol
 * versions below, which libfabric 1.15.2 to 2.6 share; with any other, resil
 * says so and leaves the traffic alone.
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

#define RXM_SEGMENT_MASK  3
#define RXM_SEGMENT_FIRST 1
#define RXM_SEGMENT_LAST  3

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
	uint8_t op_fields[3];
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
	} iov[4];
	uint8_t count;
};

/* In both of these, the low half of conn_id is the sender's own index. */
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

#endif
