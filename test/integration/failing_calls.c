/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fails each allocation, request to the kernel and call to tcp in turn, while a
 * client starts before its server, and reaches it again after a restart.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "failing_tcp.h"
#include "interpose.h"
#include "node.h"

TEST_FILE(.on = "tcp", .tags = "long", .timeout = 400)

/* Longer than the deadline and its slack. */
#define HANG 8.0

#define TRY(call)                        \
	do {                             \
		int ret_ = (int) (call); \
                                         \
		if (ret_)                \
			return ret_;     \
	} while (0)

static atomic_int calls;
static int call_to_fail;
static const char *failed_call;
static struct node client, server;
static double began;

static bool is_to_fail(const char *name)
{
	if (++calls != call_to_fail)
		return false;
	failed_call = name;
	return true;
}

static bool on_call(enum call_kind kind, const char *name)
{
	return kind != CALL_LOCKS && is_to_fail(name);
}

static int open_ep(struct node *node, struct fi_info *info)
{
	struct fid_ep *ep;

	TRY(fi_endpoint(node->domain, info, &ep, NULL));
	node->ep = ep;
	TRY(fi_ep_bind(ep, node->av ? &node->av->fid : &node->eq->fid, 0));
	TRY(fi_ep_bind(ep, &node->cq->fid, FI_TRANSMIT | FI_RECV));
	return fi_enable(ep);
}

/* A failed call may leave anything in its result. */
#define OPEN(field, function, ...)                          \
	do {                                                \
		__typeof__(field) object_;                  \
                                                            \
		TRY(function(__VA_ARGS__, &object_, NULL)); \
		(field) = object_;                          \
	} while (0)

static int open_node(struct node *node)
{
	struct fi_eq_attr eq_attr = {.wait_obj = FI_WAIT_UNSPEC};
	struct fi_cq_attr cq_attr = {.wait_obj = FI_WAIT_UNSPEC};
	struct fi_av_attr av_attr = {FI_AV_TABLE};
	struct fi_info *hints = node_hints(node);
	int ret = fi_getinfo(TEST_API, test_address(), format("%u", node->port),
			     node->client ? 0 : FI_SOURCE, hints, &node->info);

	fi_freeinfo(hints);
	TRY(ret);
	OPEN(node->fabric, fi_fabric, node->info->fabric_attr);
	OPEN(node->domain, fi_domain, node->fabric, node->info);
	OPEN(node->cq, fi_cq_open, node->domain, &cq_attr);
	OPEN(node->mr, fi_mr_reg, node->domain, node, sizeof(*node),
	     FI_RECV | FI_REMOTE_READ, 0, 1, 0);
	if (node->type == FI_EP_RDM)
		OPEN(node->av, fi_av_open, node->domain, &av_attr);
	else
		OPEN(node->eq, fi_eq_open, node->fabric, &eq_attr);
	if (node->av || node->client)
		return open_ep(node, node->info);

	OPEN(node->pep, fi_passive_ep, node->fabric, node->info);
	TRY(fi_pep_bind(node->pep, &node->eq->fid, 0));
	return fi_listen(node->pep);
}

static void close_node(struct node *node)
{
	node_close(node);
	*node = (struct node){node->type, .port = node->port,
			      .client = node->client};
}

static int accept_request(struct fi_info *info)
{
	int ret = open_ep(&server, info);

	if (ret && !server.ep)
		(void) fi_reject(server.pep, info->handle, NULL, 0);
	fi_freeinfo(info);
	return ret ? ret : fi_accept(server.ep, NULL, 0);
}

static int read_event(struct node *node)
{
	struct cm_event event;
	ssize_t ret = fi_eq_read(node->eq, &event.type, event.room,
				 sizeof(event.room), 0);

	if (ret <= 0)
		return ret == -FI_EAGAIN ? 0 : (int) ret;
	if (event.type == FI_CONNREQ)
		return accept_request(event.entry.info);
	return event.type == FI_SHUTDOWN ? -FI_ESHUTDOWN : 0;
}

static int step(void)
{
	int i;

	if (seconds() > began + HANG)
		ck_abort_msg("it hangs after call %d, %s", call_to_fail,
			     failed_call);
	if (server.eq)
		TRY(read_event(&server));
	if (client.eq)
		TRY(read_event(&client));
	/* RDM takes one cancelled receive for each read. */
	for (i = 0; i < 64; i++) {
		if (server.cq)
			(void) fi_cq_read(server.cq, NULL, 0);
		(void) fi_cq_read(client.cq, NULL, 0);
	}
	return 0;
}

static int send_one(void)
{
	ssize_t ret = fi_inject(client.ep, "x", 1, 0);

	return ret == -FI_EAGAIN ? 1 : (int) ret;
}

/* After a restart, the first messages may go to the connection that is gone. */
static int deliver(void)
{
	struct fi_cq_err_entry entry;
	static char received;
	bool is_posted = false;
	int ret;

	do {
		TRY(step());
		ret = send_one();
		if (ret < 0)
			return ret;
		if (server.ep && !is_posted) {
			TRY(fi_recv(server.ep, &received, 1,
				    fi_mr_desc(server.mr), FI_ADDR_UNSPEC,
				    NULL));
			is_posted = true;
		}
		nap(0.001);
	} while (!poll_completion(&server, &entry));
	return -entry.err;
}

static int start_client(void)
{
	struct sockaddr_in address = address_of(test_address(), server.port);
	int ret;

	TRY(open_node(&client));
	if (client.eq)
		return fi_connect(client.ep, &address, NULL, 0);
	if (fi_av_insert(client.av, &address, 1, NULL, 0, NULL) != 1)
		return -FI_ENOMEM;
	ret = send_one();
	return ret < 0 ? ret : 0;
}

static int run_story(void)
{
	double end;

	began = seconds();
	TRY(start_client());
	for (end = seconds() + 0.005; seconds() < end;)
		TRY(step());
	TRY(open_node(&server));
	TRY(deliver());
	if (client.eq)
		return 0;

	close_node(&server);
	TRY(open_node(&server));
	return deliver();
}

static int run_and_close(int failing)
{
	struct cm_event event;
	int i, ret;

	calls = 0;
	call_to_fail = failing;
	failed_call = NULL;
	server.port = unused_port();
	client.port = client.client ? server.port : 0;
	ret = run_story();
	call_to_fail = 0;
	close_node(&client);
	/* tcp leaks a socket whose request it has not finished reading. */
	for (i = 0; i < 3 && server.eq; i++)
		if (poll_event(&server, &event) && event.type == FI_CONNREQ) {
			(void) fi_reject(server.pep, event.entry.info->handle,
					 NULL, 0);
			fi_freeinfo(event.entry.info);
		}
	close_node(&server);
	return ret;
}

/* Connected endpoints, RDM, and RDM with failover. */
TEST(each_call_may_fail, .variants = 3)
{
	int failing = 0, errors = 0, blocks, files, misses = 0, ret;

	use_resil();
	setenv("FI_RESIL_LOG", "off", 1);
	setenv("FI_RESIL_CONNECT_TIMEOUT", "2", 1);
	setenv("FI_RESIL_PEER_TIMEOUT", "1", 1);
	setenv("FI_RESIL_FAILOVER", _i == 2 ? "yes" : "no", 1);
	setenv("FI_OFI_RXM_BUFFER_SIZE", "256", 1);
	setenv("FI_OFI_RXM_MSG_RX_SIZE", "16", 1);
	server.type = client.type = _i ? FI_EP_RDM : FI_EP_MSG;
	client.client = !_i;
	on_resils_call = on_call;
	on_tcp_call = is_to_fail;
	OK(run_and_close(0));
	blocks = blocks_held();
	files = usage_now().files;

	/* The number of calls varies a little from run to run. */
	while (misses < 3) {
		ret = run_and_close(++failing);
		errors += ret != 0;
		/* A peer that is short of memory is not one of another kind. */
		MUST(ret != -EPROTONOSUPPORT);
		misses = failed_call ? 0 : misses + 1;
		if (blocks_held() > blocks || usage_now().files > files)
			ck_abort_msg(
				"%d blocks and %d files leak after call %d, %s",
				blocks_held() - blocks,
				usage_now().files - files, failing,
				failed_call);
	}
	printf("# %d calls failed in turn, %d of them with an error\n",
	       failing - misses, errors);
	MUST(errors > 20);
	OK(run_and_close(0));
}
