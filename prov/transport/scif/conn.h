/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One connection's descriptor and window.  Every driver call that waits for
 * the other node runs as an errand on a thread of its own, so a connection
 * can outlive its endpoint.
 */
#ifndef RESIL_SCIF_CONN_H
#define RESIL_SCIF_CONN_H

#include <pthread.h>

#include "resil_report.h"
#include "wire.h"

/* A window to unregister, at the start of a block to free. */
struct scif_retiree {
	struct scif_retiree *next;
	int64_t offset;
	size_t len;
};

struct scif_conn {
	struct scif_conn *prev, *next;
	struct scif_fd end;
	struct scif_device device;
	struct resil_scif_name peer;

	/* Our window: the control page, then the ring. */
	struct scif_control *control;
	uint32_t ring_size;
	/* The peer's, if it is mapped. */
	struct scif_control *mapped;

	struct scif_hello own_hello;
	struct scif_hello peer_hello;
	size_t hello_read;

	/* The errand's thread has taken the connection to the peer's node. */
	atomic_bool reached;
	/* Guards the rest.  During set-up, all above is the errand's. */
	pthread_mutex_t lock;
	int (*errand)(struct scif_conn *conn);
	void *errand_arg;
	int result;
	int notify_fd;
	bool abandoned;
	struct scif_retiree *retirees;
};

/* A control word as the driver addresses it. */
#define SCIF_WORD(hello, word) \
	((hello).window + (int64_t) offsetof(struct scif_control, word))
#define SCIF_OWN(conn, word)   SCIF_WORD((conn)->own_hello, word)
#define SCIF_PEERS(conn, word) SCIF_WORD((conn)->peer_hello, word)

static inline unsigned char *scif_ring_of(struct scif_control *control)
{
	return (unsigned char *) (control + 1);
}

/* conn.c */
int scif_conn_open(const struct scif_device *device, struct scif_conn **conn);
/* Returns at once, whatever the connection is doing.  conn may be NULL. */
void scif_conn_close(struct scif_conn *conn);
/* Allocates the window, which is registered later. */
int scif_conn_make_window(struct scif_conn *conn);
int scif_conn_bind(struct scif_conn *conn, uint16_t *port);
/* The eventfd, if any, is written when the errand is over. */
int scif_errand_start(struct scif_conn *conn,
		      int (*errand)(struct scif_conn *conn), int notify_fd);
/* -EINPROGRESS until then. */
int scif_errand_result(struct scif_conn *conn);
void scif_conn_retire(struct scif_conn *conn, struct scif_retiree *retiree);
/* Whether pinned memory is about to be given back. */
bool scif_is_freeing_windows(void);

/* handshake.c */
void scif_hello_fill(struct scif_conn *conn, enum scif_hello_kind kind,
		     const void *data, size_t len);
int scif_hello_send(struct scif_conn *conn);
/* 0 once a valid one is whole; -EAGAIN before. */
int scif_hello_read(struct scif_conn *conn);
int scif_errand_connect(struct scif_conn *conn);
int scif_errand_accept(struct scif_conn *conn);
void scif_map_peer(struct scif_conn *conn);

/* budget.c */
bool scif_memlock_allows(const struct scif_device *device,
			 struct resil_finding *why_not);
/* The size of the next ring, now spoken for; or an error, reported. */
int scif_budget_take(const struct scif_device *device);
bool scif_budget_allows_panes(const struct scif_device *device);
void scif_budget_give(uint32_t ring_size);
void scif_report_exhausted(uint32_t ring_size);

/* pin_trial.c */
/* True if in doubt. */
bool scif_driver_charges(const struct scif_device *device);

#endif
