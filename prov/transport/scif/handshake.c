/* SPDX-License-Identifier: BSD-2-Clause */
/* From a fresh descriptor to two windows that know of each other. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "conn.h"

void scif_hello_fill(struct scif_conn *conn, enum scif_hello_kind kind,
		     const void *data, size_t len)
{
	conn->own_hello = (struct scif_hello){
		.magic = SCIF_MAGIC,
		.version = SCIF_VERSION,
		.kind = (uint16_t) kind,
		.dest_stamp = conn->peer.stamp,
		.ring_size = conn->ring_size,
		.data_len = (uint32_t) RESIL_MIN(len, SCIF_CM_DATA_SIZE),
	};
	if (len)
		memcpy(conn->own_hello.data, data, conn->own_hello.data_len);
}

/* It is the first thing in the stream, so it fits. */
int scif_hello_send(struct scif_conn *conn)
{
	int ret =
		scif_send(conn->end, &conn->own_hello, sizeof(conn->own_hello));

	if (ret < 0)
		return ret;
	return ret == sizeof(conn->own_hello) ? 0 : -EIO;
}

int scif_hello_read(struct scif_conn *conn)
{
	struct scif_hello *hello = &conn->peer_hello;
	int ret = scif_receive(conn->end, (char *) hello + conn->hello_read,
			       sizeof(*hello) - conn->hello_read);

	if (ret < 0)
		return ret;
	conn->hello_read += (size_t) ret;

	/* Another program, or version, may never send that many bytes. */
	if (conn->hello_read >= offsetof(struct scif_hello, kind) &&
	    (hello->magic != SCIF_MAGIC || hello->version != SCIF_VERSION))
		return -EPROTO;
	if (conn->hello_read < sizeof(*hello))
		return -EAGAIN;
	return scif_hello_is_valid(hello) ? 0 : -EPROTO;
}

/*
 * Only on our own node.  When a card is lost, MPSS 3 kills every process that
 * maps its memory, and mainline makes the next store a fault.
 *
 * And only if windows are not charged.  A charged one holds on to the address
 * space, which holds the mapping, which holds the connection: if we were
 * killed, the peer would never know.
 */
void scif_map_peer(struct scif_conn *conn)
{
	void *memory;

	if (conn->peer.node != conn->device.own_node ||
	    scif_driver_charges(&conn->device))
		return;
	memory = mmap(NULL, SCIF_PAGE + conn->peer_hello.ring_size,
		      PROT_READ | PROT_WRITE, MAP_SHARED, conn->end.fd,
		      conn->peer_hello.window);
	if (memory != MAP_FAILED)
		conn->mapped = memory;
}

static int offer_window(struct scif_conn *conn)
{
	int ret = scif_register(conn->end, conn->control,
				SCIF_PAGE + conn->ring_size,
				&conn->own_hello.window);

	if (ret == -ENOMEM)
		scif_report_exhausted(conn->ring_size);
	return ret ? ret : scif_hello_send(conn);
}

/* Blocking, since the driver runs a node's other connects one at a time. */
int scif_errand_connect(struct scif_conn *conn)
{
	int ret = scif_connect(conn->end, conn->peer);

	if (ret)
		return ret;
	conn->reached = true;
	return offer_window(conn);
}

int scif_errand_accept(struct scif_conn *conn)
{
	scif_map_peer(conn);
	return offer_window(conn);
}
