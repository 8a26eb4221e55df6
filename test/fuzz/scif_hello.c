/* SPDX-License-Identifier: BSD-2-Clause */
/* SCIF's hello, in whatever pieces the stream brings it. */
#include <errno.h>

#include "../../prov/transport/scif/conn.h"
#include "fuzz.h"

static struct resil_span stream;
static size_t piece;

/* In place of the driver. */
int scif_receive(struct scif_fd end, void *buf, size_t len)
{
	len = RESIL_MIN(len, piece);
	assert(len && len <= stream.len);
	memcpy(buf, stream.ptr, len);
	stream = span_of(stream.ptr + len, stream.len - len);
	return (int) len;
}

/* Senders mask positions with the size, and add them to the window. */
static void check_window(const struct scif_hello *hello)
{
	int64_t last;

	assert(__builtin_popcount(hello->ring_size) == 1 &&
	       hello->ring_size >= SCIF_LEAST_RING &&
	       hello->ring_size <= SCIF_FULL_RING);
	assert(hello->window >= 0 && hello->window % SCIF_PAGE == 0);
	assert(!__builtin_add_overflow(
		hello->window, SCIF_PAGE + hello->ring_size - 1, &last));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scif_conn peer = {.ring_size = SCIF_LEAST_RING}, conn = {0};
	const struct scif_hello *hello = &conn.peer_hello;
	struct resil_span input = span_of(data, size);
	int ret;

	piece = 1 + 2 * (size_t) next_byte(&input);
	scif_hello_fill(&peer, SCIF_HELLO_REQUEST, data, size);
	assert(scif_hello_is_valid(&peer.own_hello));
	disturb(&input, &peer.own_hello, sizeof(peer.own_hello));
	stream = span_of(&peer.own_hello, sizeof(peer.own_hello));

	do {
		ret = scif_hello_read(&conn);
	} while (ret == -EAGAIN);
	assert(ret == (scif_hello_is_valid(&peer.own_hello) ? 0 : -EPROTO));
	if (!ret) {
		assert(!memcmp(hello, &peer.own_hello, sizeof(*hello)));
		assert(hello->data_len <= SCIF_CM_DATA_SIZE);
		if (hello->kind <= SCIF_HELLO_ACCEPT)
			check_window(hello);
	}
	stream = span_of(NULL, 0);
	return 0;
}
