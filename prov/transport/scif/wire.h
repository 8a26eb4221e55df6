/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the two ends of a SCIF connection exchange.  Each sends one hello over
 * the stream, and after that only bytes that wake the other.  All else goes
 * into the other's window: a page of control words, then a ring of frames.
 * Hosts and cards are all little-endian.
 */
#ifndef RESIL_SCIF_WIRE_H
#define RESIL_SCIF_WIRE_H

#include <stdatomic.h>

#include "driver.h"

#define SCIF_MAGIC   0x66637372U
#define SCIF_VERSION 1

#define SCIF_LINE	  64
#define SCIF_CM_DATA_SIZE 256
#define SCIF_LEAST_RING	  4096U
#define SCIF_FULL_RING	  (256U << 10)
/* The longest queue, and so the most reads that a peer may have open. */
#define SCIF_MOST_OPS 16384

enum scif_hello_kind {
	SCIF_HELLO_REQUEST = 1,
	SCIF_HELLO_ACCEPT,
	SCIF_HELLO_REJECT,
	/* The address was made on another machine. */
	SCIF_HELLO_OTHER_HOST,
};

struct scif_hello {
	uint32_t magic;
	uint16_t version;
	uint16_t kind;
	uint64_t source_stamp;
	uint64_t dest_stamp;
	int64_t window;
	uint32_t ring_size;
	uint32_t data_len;
	unsigned char data[SCIF_CM_DATA_SIZE];
};

/* Positions count a ring's bytes from the start, and never wrap. */
struct scif_control {
	/* From the peer: the end of its frames in our ring. */
	_Alignas(SCIF_LINE) _Atomic uint64_t head;
	/* From the peer: how much of its own ring it has taken. */
	_Alignas(SCIF_LINE) _Atomic uint64_t taken;
	/* From the peer: changes each time that it wants to be woken. */
	_Alignas(SCIF_LINE) _Atomic uint8_t naps;
	/*
	 * From the peer, before it hangs up: 1 + where it refused our RMA.  Any
	 * value but 0 also takes back what it has lent.
	 */
	_Atomic uint64_t refused;
	/* For the peer: the sum of the "head" and "taken" that we gave it. */
	_Alignas(SCIF_LINE) _Atomic uint64_t activity;
	/* From the driver: the end of our frames that have arrived. */
	_Alignas(SCIF_LINE) _Atomic uint64_t landed;
	/* From the driver, at the end: all that we sent has arrived. */
	_Atomic uint64_t flushed;
	/* The driver copies between windows, so this is where copies start. */
	_Alignas(SCIF_LINE) unsigned char stage[SCIF_PAGE - 5 * SCIF_LINE];
};

_Static_assert(sizeof(struct scif_control) == SCIF_PAGE, "one page");

enum scif_frame_type {
	SCIF_FRAME_SEND = 1,
	SCIF_FRAME_WRITE,
	/* Has no payload; "left" is the length wanted. */
	SCIF_FRAME_READ,
	SCIF_FRAME_READ_REPLY,
};

enum {
	SCIF_FRAME_HAS_DATA = 1,
	/* The sender waits to see this frame taken. */
	SCIF_FRAME_CONFIRM = 2,
	/* The payload is not in the ring, but in the sender's "window". */
	SCIF_FRAME_LENT = 4,
};

/* Starts on a line, and never wraps.  A transfer's frames follow each other. */
struct scif_frame {
	uint8_t type;
	uint8_t flags;
	/* Bytes between this header and the payload. */
	uint16_t gap;
	uint32_t len;
	/* What later frames of the transfer will bring. */
	uint64_t left;
	uint64_t data;
	uint64_t key;
	uint64_t addr;
	int64_t window;
};

static inline size_t scif_frame_size(const struct scif_frame *frame)
{
	size_t len = frame->flags & SCIF_FRAME_LENT ? 0 : frame->len;

	return (sizeof(*frame) + frame->gap + len + SCIF_LINE - 1) / SCIF_LINE *
	       SCIF_LINE;
}

/* The transfer that the frames so far belong to. */
struct scif_inbound {
	uint8_t type;
	uint64_t done;
	/* 0 between transfers. */
	uint64_t left;
};

bool scif_hello_is_valid(const struct scif_hello *hello);
/* "room" is what the peer has written from the frame's start, in one piece. */
bool scif_frame_is_valid(const struct scif_frame *frame, size_t room,
			 const struct scif_inbound *inbound);

#endif
