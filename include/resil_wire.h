/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What RDM endpoints send each other: ofi_rxm's format, which is the same from
 * libfabric 1.9 on, and resil's extensions to it.  docs/protocol.md has the
 * exchanges.  Numbers are in the sender's byte order, and peers must share it.
 * Pure.
 */
#ifndef RESIL_WIRE_H
#define RESIL_WIRE_H

#include "resil.h"

#define RESIL_CM_VERSION   1
#define RESIL_CTRL_VERSION 4
/* The connect data names 3, but packets carry 2. */
#define RESIL_CM_OP_VERSION 3
#define RESIL_OP_VERSION    2

#define RESIL_IOV_LIMIT 4

enum resil_packet_type {
	RESIL_PKT_EAGER,
	RESIL_PKT_SEGMENT,
	RESIL_PKT_RNDV_REQ,
	RESIL_PKT_RD_DONE,
	RESIL_PKT_ATOMIC,
	RESIL_PKT_ATOMIC_RESP,
	RESIL_PKT_CREDIT,
	RESIL_PKT_WR_DATA,
	RESIL_PKT_WR_DONE,

	/* Only between resil peers. */
	/* "control" counts the messages sent on earlier connections. */
	RESIL_PKT_HELLO = 0xe0,
	/* "control" is 1 at an exit, and 0 at a close. */
	RESIL_PKT_GOODBYE,
	/* "control" is 0, or why msg_id has failed.  The payload is further
	 * ids. */
	RESIL_PKT_ACK,
	/* "control" says whether to keep the data of further messages. */
	RESIL_PKT_THROTTLE,
	/* Asks for "size" bytes of msg_id, as DATA for the id in "control". */
	RESIL_PKT_PULL,
	/* For the offset in "control". */
	RESIL_PKT_DATA,
	/* Both are for "size" bytes from the address in "control", by "key".
	 * "seg_no" bytes of the write have gone ahead, by the backend's RMA. */
	RESIL_PKT_WRITE,
	/* Its answer is DATA, from the offset in "data" on. */
	RESIL_PKT_READ,

	/* Only to a peer that answers probes. */
	RESIL_PKT_PROBE,
	/* "control" says whether its sender waits too, and has not moved. */
	RESIL_PKT_PROBE_RESP,
	/* Passed on to whom the receiver waits for. */
	RESIL_PKT_TRACE,
	/* How busy is the receiver's port?  "data" is the number of its rail.
	 */
	RESIL_PKT_LOAD,
	RESIL_PKT_LOAD_RESP,

	/* Only with failover.  The payload is the sender's whole name. */
	RESIL_PKT_RAILS,
	/* Only its header's count; "control" asks for the receiver's. */
	RESIL_PKT_COUNT,
	/* "control" is an enum resil_trial_step. */
	RESIL_PKT_TRIAL,
};

enum resil_trial_step {
	RESIL_TRIAL_FILLER,
	/* The last of one end's full-size packets. */
	RESIL_TRIAL_LAST,
	RESIL_TRIAL_ASK,
	/* "size" is the bytes a second that it sent, and "data" the percentage
	 * of packets that it lost. */
	RESIL_TRIAL_RESULT,
};

enum resil_packet_op {
	RESIL_OP_MSG,
	RESIL_OP_TAGGED,
	RESIL_OP_ATOMIC = 6,
	RESIL_OP_FETCH,
	RESIL_OP_COMPARE,
};

/* A segment's place, in the low bits of "control". */
enum {
	RESIL_SEG_FIRST = 1,
	RESIL_SEG_MIDDLE,
	RESIL_SEG_LAST,
	RESIL_SEG_MASK = 3,
};

/* The first is FI_REMOTE_CQ_DATA; the others are extensions. */
#define RESIL_PKT_HAS_DATA  (1U << 17)
#define RESIL_PKT_WANTS_ACK (1U << 28)
#define RESIL_PKT_IS_LAST   (1U << 29)

struct resil_header {
	uint8_t version;
	uint8_t type;
	uint16_t seg_size;
	uint32_t seg_no;
	/* The receiver's number for the connection.  With failover, the upper
	 * half counts the packets that have come from it. */
	uint64_t conn_index;
	uint64_t msg_id;
	uint64_t control;
	uint8_t op_version;
	/* With failover: of the request that made the MSG endpoint. */
	uint8_t epoch;
	uint8_t op;
	uint8_t op_data;
	uint32_t flags;
	uint64_t size;
	uint64_t data;
	union {
		uint64_t tag;
		uint64_t key;
		struct {
			uint8_t datatype, op, range_count;
		} atomic;
	};
};

struct resil_range {
	uint64_t addr;
	/* In bytes; for an atomic, in elements. */
	uint64_t len;
	uint64_t key;
};

/* With no range, the data is to be pulled. */
struct resil_rndv {
	struct resil_range ranges[RESIL_IOV_LIMIT];
	uint8_t count;
};

/* The operands follow, and then the values to compare with. */
struct resil_atomic_req {
	struct resil_range ranges[RESIL_IOV_LIMIT];
};

/* Both are big-endian.  The results follow. */
struct resil_atomic_resp {
	uint32_t status;
	uint32_t len;
};

/* The texts need not end in a zero. */
struct resil_hello {
	uint32_t resil_version, libfabric_version;
	uint32_t mtu;
	char rank[12];
	char host[64];
};

#define RESIL_TRACE_RANKS 8

struct resil_trace {
	/* The instance that sent it first, and one that it has passed. */
	uint64_t origin, mark;
	uint32_t hops;
	/* Of the first hops; these need not end in a zero either. */
	char ranks[RESIL_TRACE_RANKS][12];
};

struct resil_load {
	/* Of the port, in bytes a second; 0 if it is not known. */
	uint64_t port_rate;
	/* What it has lately received and sent, likewise; or UINT64_MAX. */
	uint64_t received, sent;
};

/* The least payload that a resil peer can take, whatever its settings. */
#define RESIL_SHORT_PAYLOAD 192

struct resil_packet {
	struct resil_header header;
	union {
		struct resil_rndv rndv;
		struct resil_atomic_req atomic;
		struct resil_atomic_resp atomic_resp;
		struct resil_hello hello;
		struct resil_trace trace;
		struct resil_load load;
		unsigned char bytes[RESIL_SHORT_PAYLOAD];
	};
};

static inline bool resil_is_sound_eager(const struct resil_header *header,
					size_t len)
{
	return len >= sizeof(*header) &&
	       header->version == RESIL_CTRL_VERSION &&
	       header->type == RESIL_PKT_EAGER &&
	       header->op <= RESIL_OP_TAGGED &&
	       header->size == len - sizeof(*header);
}

/* NULL if the packet of that length agrees with itself; else what is wrong. */
const char *resil_packet_fault(const struct resil_packet *packet, size_t len);

/* 0 for a datatype that has no atomics. */
size_t resil_atomic_size(unsigned int datatype);
bool resil_atomic_is_valid(enum resil_packet_op kind, unsigned int datatype,
			   unsigned int op);
/*
 * On "count" elements.  Pointers that the operation does not use may be NULL.
 */
void resil_atomic_apply(unsigned int datatype, unsigned int op, void *target,
			const void *operands, const void *compare,
			void *results, size_t count);

/* What each end tells the other as they connect. */
struct resil_cm_info {
	uint32_t index, pid;
	uint32_t rx_size;
	bool has_credits;
	/* These two are only in a request. */
	uint16_t listen_port;
	uint32_t eager_limit;

	/* The rest is only from resil. */
	bool is_resil;
	bool has_soft_keys;
	/* It also says goodbye when its process exits. */
	bool answers_probes;
	/* The request is for a receive, so nothing may follow it. */
	bool is_contact;
	/* Tells two endpoints at one address apart, whatever their pid. */
	uint64_t instance;
	/* NULL if it has none.  It points into the connect data, at any
	 * alignment. */
	const void *hello;
	/* It has failover; and it turns away a peer that has none. */
	bool fails_over, needs_failover;
	/* With failover, orders the requests of one endpoint to another. */
	uint8_t attempt;
};

#define RESIL_CM_SIZE_MAX 128

enum resil_reject_reason {
	RESIL_REJECT_REFUSED = 1,
	/* The request crossed one of the rejecter's own. */
	RESIL_REJECT_ALREADY,
	/* In place of a goodbye, to a peer that answers probes. */
	RESIL_REJECT_CLOSING = 0xe0,
	/* Of a request to resume: a later one has been made. */
	RESIL_REJECT_STALE,
	/* The endpoint that it names has given that connection up. */
	RESIL_REJECT_UNKNOWN,
	/* It has reached another endpoint. */
	RESIL_REJECT_STRANGER,
};

enum resil_rail_purpose {
	/* A first contact, where one end's rail is not its first. */
	RESIL_RAIL_FIRST,
	RESIL_RAIL_RESUME,
	RESIL_RAIL_TRIAL,
	RESIL_RAIL_ANSWER,
};

enum resil_move_reason {
	RESIL_MOVE_BROKEN,
	RESIL_MOVE_RETURN,
	RESIL_MOVE_BLACK_HOLE,
	RESIL_MOVE_LOSSY,
	RESIL_MOVE_SLOW,
	/* The route is not to blame. */
	RESIL_MOVE_OWN_ERROR,
};

/* Connect data that only a peer with failover gets. */
struct resil_rail_data {
	char magic[4];
	uint8_t purpose;
	/* Of a request to resume: an enum resil_move_reason. */
	uint8_t reason;
	/* These four are the sender's. */
	uint8_t rail, has_credits;
	uint64_t instance;
	uint32_t index;
	union {
		/* A fingerprint of the first address of whom it is for. */
		uint32_t addressee;
		uint32_t epoch;
	};
	union {
		/* The address is that of the sender's first rail. */
		struct {
			uint8_t ip[16];
			uint32_t eager_limit;
			uint16_t port;
			uint8_t attempt;
			uint8_t has_soft_keys : 1, is_contact : 1;
		} first;
		/* The receiver's instance and index name the connection. */
		struct {
			uint64_t instance;
			uint32_t index, count;
			/* Of the route that is left, in KiB/s. */
			uint32_t slow_rate;
		} known;
	};
};

#define RESIL_RAIL_MAGIC "rsrl"
/* False for connect data of any other kind. */
bool resil_rail_data_read(const void *data, size_t len,
			  struct resil_rail_data *rail);

/* The data of a reject, where the two ends do not agree about failover. */
#define RESIL_CM_MISMATCH "resilfo"
/* Release 0.1 with failover also has it in each request. */
bool resil_cm_is_mismatch(const void *data, size_t len);

/* Returns the length.  The hello is left out if it does not fit into "room". */
size_t resil_cm_pack(const struct resil_cm_info *info, bool is_request,
		     size_t room, unsigned char data[RESIL_CM_SIZE_MAX]);
/* NULL, or why such a peer cannot be talked to. */
const char *resil_cm_unpack(const void *data, size_t len, bool is_request,
			    struct resil_cm_info *info);

#endif
