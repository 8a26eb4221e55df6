/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One process's libfabric objects.  TEST_BACKEND and TEST_ADDRESS say what to
 * run over: tcp on 127.0.0.1 by default.
 */
#ifndef TEST_NODE_H
#define TEST_NODE_H

#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_resil.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "harness.h"

#define TEST_API FI_VERSION(1, 15)
#define MIB	 ((size_t) 1 << 20)
/* How long a test waits for what should come at once. */
#define PATIENCE 30.0

struct node {
	/* Set before node_open; zero gives a default. */
	enum fi_ep_type type;
	uint64_t caps;
	enum fi_cq_format cq_format;
	enum fi_wait_obj wait;
	enum fi_threading threading;
	enum fi_progress progress;
	bool shared_rx;
	bool counted;
	bool counts_each_kind;
	bool selective;
	uint64_t order;
	size_t min_multi_recv;
	/* Registers no local buffers, as MPI does not. */
	bool like_mpi;
	/* Allows no mr_mode bit: RMA goes by offsets, and by keys of its own.
	 */
	bool by_offset;
	/* With plain libfabric: takes the backend's own RDM, if it has one. */
	bool native;
	size_t size;
	/* To listen on; for a MSG client, the one to connect to. */
	uint16_t port;
	bool client;
	const char *address;

	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_wait *wait_set;
	struct fid_eq *eq;
	struct fid_domain *domain;
	struct fid_cq *cq;
	struct fid_cntr *cntr;
	struct fid_cntr *send_cntr, *recv_cntr, *write_cntr, *read_cntr;
	struct fid_av *av;
	struct fid_pep *pep;
	struct fid_ep *srx;
	struct fid_ep *ep;
	struct fid_mr *mr;
	unsigned char *buf;
	void *desc;
};

struct cm_event {
	uint32_t type;
	size_t data_len;
	struct fi_eq_err_entry error;
	union {
		struct fi_eq_cm_entry entry;
		char room[512];
	};
};

bool on_verbs(void);
bool on_scif(void);
bool on_tcp(void);
const char *test_address(void);
/* Where the far side of a pair is: TEST_FAR_ADDRESS, if that is set. */
const char *far_address(void);
/* Returns that, and moves this process to its node of the SCIF test device. */
const char *go_far(void);
/* The test address as resil's messages show it; port may be 0. */
const char *shown_address(uint16_t port);
/* Each process picks its provider before its first libfabric call. */
void use_resil(void);
void use_plain(void);
void use_hook(void);
uint16_t unused_port(void);
struct sockaddr_in address_of(const char *host, uint16_t port);
struct fi_info *node_hints(const struct node *node);

/* An RDM node is enabled; a MSG server listens; a client has an endpoint. */
void node_open(struct node *node);
void node_close(struct node *node);
/* Bound, but not enabled. */
struct fid_ep *node_endpoint(struct node *node, struct fi_info *info);
struct fid_mr *node_register(struct node *node, void *buf, size_t len);
uint64_t node_rma_address(const struct node *node);
fi_addr_t node_insert_at(struct node *node, const char *host, uint16_t port);
fi_addr_t node_insert(struct node *node, uint16_t port);
struct fi_resil_counters node_counters(struct node *node);
struct fi_resil_cause node_last_cause(struct node *node);

/* False if there was none.  An error has the type 0. */
bool poll_event(struct node *node, struct cm_event *event);
void await_event(struct node *node, struct cm_event *event, uint32_t type);
void node_accept(struct node *node);
void node_connect(struct node *node);

/* An error has a non-zero err. */
bool poll_completion(struct node *node, struct fi_cq_err_entry *entry);
struct fi_cq_err_entry await_completion(struct node *node);
void await_successes(struct node *node, int count);
void progress(struct node *node);
void progress_for(struct node *node, double duration);
void progress_until_told(struct node *node, struct peer peer);

/* The call's result, once it is something other than -FI_EAGAIN. */
#define SETTLED(node, call)                                               \
	__extension__({                                                   \
		double end_ = seconds() + PATIENCE;                       \
		ssize_t ret_;                                             \
                                                                          \
		while ((ret_ = (call)) == -FI_EAGAIN && seconds() < end_) \
			progress(node);                                   \
		ret_;                                                     \
	})

void fill(unsigned char *buf, size_t len, uint64_t seed);
void verify(const unsigned char *buf, size_t len, uint64_t seed);
/*
 * Whole transfers at the start of the node's buffer, with every byte checked.
 */
void send_pattern(struct node *node, fi_addr_t peer, size_t len, uint64_t seed);
void receive_pattern(struct node *node, size_t len, uint64_t seed);

#endif
