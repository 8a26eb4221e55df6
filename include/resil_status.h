/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a domain shows of itself to "fi_resil status": a memfd of records, which
 * is read through /proc.  The owner writes them as it goes and takes no lock
 * for the reader, so a stopped process can be read too.  Nothing in them is
 * trusted by either side.  Times are CLOCK_MONOTONIC.
 */
#ifndef RESIL_STATUS_H
#define RESIL_STATUS_H

#include "resil_list.h"
#include "resil_text.h"

#define RESIL_STATUS_NAME    "resil-status"
#define RESIL_STATUS_MAGIC   UINT64_C(0x7461746c69736572)
#define RESIL_STATUS_VERSION 1
/* Every record is a multiple of this, and one of zeroes is unused. */
#define RESIL_STATUS_CELL    64
#define RESIL_STATUS_LARGEST ((size_t) 256 << 20)

/* The file starts with this.  No text needs to end in a zero. */
struct resil_status_head {
	_Alignas(RESIL_STATUS_CELL) uint64_t magic;
	uint32_t version;
	/* Of the job; 0 if no launcher says. */
	uint32_t ranks;
	/* Only resil's own RDM endpoints fill in more than this part. */
	uint32_t is_rdm;
	char host[128], job[64], rank[12], path[96];
	/* Of all the above. */
	uint64_t checksum;

	_Alignas(RESIL_STATUS_CELL) uint64_t called_at;
	/* Changes with each message and each step of a transfer. */
	uint64_t moves;
	/* When "moves" was first seen to have that value. */
	uint64_t moves_seen, moved_at;
	/* The program's threads that are blocked in libfabric. */
	uint32_t sleepers;
	/* There was no room for some record. */
	uint32_t is_partial;
};

/* The first word of each further record. */
enum resil_status_kind {
	RESIL_STATUS_UNUSED,
	/* struct resil_status_op */
	RESIL_STATUS_RECEIVE,
	/* A receive that a message is going into. */
	RESIL_STATUS_MATCHED,
	RESIL_STATUS_SEND,
	/* A send that waits for a receive to match it. */
	RESIL_STATUS_OFFER,
	RESIL_STATUS_WRITE,
	RESIL_STATUS_READ,
	RESIL_STATUS_ATOMIC,
	RESIL_STATUS_UNEXPECTED,
	/* Calls that the program repeats: -FI_EAGAIN, and FI_PEEK in vain. */
	RESIL_STATUS_RETRY,
	RESIL_STATUS_PEEK,
	/* struct resil_status_peer */
	RESIL_STATUS_PEER,
	RESIL_STATUS_ENDPOINT,
};

struct resil_status_op {
	_Alignas(RESIL_STATUS_CELL) uint32_t kind;
	/* The peer's id; 0 for any. */
	uint32_t peer;
	uint64_t since;
	uint64_t size;
	uint64_t tag, ignore;
	uint32_t is_tagged;
	/* A repeated call counts only while head.moves has this value. */
	uint64_t moves;
};

enum resil_peer_state {
	RESIL_PEER_UNCONTACTED,
	RESIL_PEER_CONNECTED,
	/* Its connection has ended: without a goodbye, or with one. */
	RESIL_PEER_GONE,
	RESIL_PEER_LEFT,
};

/* Whether other nodes answer, while one does not. */
enum resil_reach {
	RESIL_REACH_UNKNOWN,
	RESIL_REACH_OTHERS,
	RESIL_REACH_NONE,
};

/* An endpoint of our own has the id, the address and the reach. */
struct resil_status_peer {
	_Alignas(RESIL_STATUS_CELL) uint32_t kind;
	/* 0 while the record is unused. */
	uint32_t id;
	uint64_t bytes_sent, bytes_received;
	uint32_t connect_failures, retransmits;
	uint8_t state, is_connecting;
	/* Its host acknowledges nothing, or did not when it was lost. */
	uint8_t is_silent;
	uint8_t reach;
	char rank[12], host[64], address[104];
	/* Empty for the head's. */
	char path[40];
};

#define RESIL_STATUS_CHUNKS 48

/* Only its owner adds to it, under a lock of its own. */
struct resil_status {
	struct resil_status_head *head;
	/* Takes the writes for which there was no room. */
	void *spare;
	/* -1 if nobody can read it. */
	int fd;
	/* In a child of fork(), until resil_status_refresh. */
	bool is_inherited;
	struct {
		char *bytes;
		size_t size;
	} chunks[RESIL_STATUS_CHUNKS];
	size_t chunk_count, used, file_size;
	/* For look-ups, which must not read the records of operations. */
	struct resil_status_peer **peers;
	size_t peer_count, peer_room;
	struct resil_list link;
};

/* Fails only without memory. */
int resil_status_open(struct resil_status *status, const char *path,
		      bool is_rdm);
void resil_status_close(struct resil_status *status);
/* Zeroes that stay until the close.  Never NULL. */
struct resil_status_op *resil_status_add_op(struct resil_status *status);
struct resil_status_peer *resil_status_add_peer(struct resil_status *status,
						enum resil_status_kind kind);
/* A child that carries on with the domain gets a file of its own. */
void resil_status_refresh(struct resil_status *status);

/* Messages look peers up in other threads, so names change only by these. */
void resil_status_name(struct resil_status_peer *peer, uint32_t id,
		       const char *address);
void resil_status_introduce(struct resil_status_peer *peer,
			    struct resil_span host, struct resil_span rank);
/* Adds what is known of the peer at that address, or of its machine. */
void resil_status_look_up(const char *address, struct resil_text *host,
			  struct resil_text *rank);

uint64_t resil_status_checksum(const struct resil_status_head *head);

#define RESIL_STATUS_TEXT(field) \
	((struct resil_span){field, strnlen(field, sizeof(field))})

#endif
