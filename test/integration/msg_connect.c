/* SPDX-License-Identifier: BSD-2-Clause */
/* Backoff on the application's own connected endpoints. */
#include <poll.h>
#include <sys/resource.h>

#include "node.h"

static uint16_t port;

static void setup(void)
{
	use_resil();
	capture_messages();
	port = unused_port();
}

TEST_FILE(.on = ANY_BACKEND, .setup = setup)

/* Listens after a delay, checks the connect data, and speaks first. */
static void late_server(struct peer client, int delay_ms)
{
	struct node node = {.port = port};
	struct cm_event event;

	(void) hear(client);
	nap(delay_ms / 1000.0);
	node_open(&node);
	await_event(&node, &event, FI_CONNREQ);
	MUST(event.data_len >= 6);
	ck_assert_str_eq((char *) event.entry.data, "hello");

	node.ep = node_endpoint(&node, event.entry.info);
	fi_freeinfo(event.entry.info);
	OK(fi_accept(node.ep, "welcome", 8));
	await_event(&node, &event, FI_CONNECTED);
	send_pattern(&node, 0, 100, 1);
	send_pattern(&node, 0, 200, 2);
	(void) hear(client);
	node_close(&node);
}

static void by_polling(struct node *node, struct cm_event *event)
{
	await_event(node, event, FI_CONNECTED);
}

static void by_sread(struct node *node, struct cm_event *event)
{
	MUST(fi_eq_sread(node->eq, &event->type, event->room,
			 sizeof(event->room), -1, 0) > 0);
}

static void by_descriptor(struct node *node, struct cm_event *event)
{
	struct pollfd pollfd = {.events = POLLIN};
	struct fid *fid = &node->eq->fid;

	OK(fi_control(fid, FI_GETWAIT, &pollfd.fd));
	while (!poll_event(node, event)) {
		if (!fi_trywait(node->fabric, &fid, 1))
			MUST_BE(poll(&pollfd, 1, -1), 1);
	}
}

static void by_wait_set(struct node *node, struct cm_event *event)
{
	while (!poll_event(node, event))
		OK(fi_wait(node->wait_set, -1));
}

static const struct {
	void (*wait)(struct node *node, struct cm_event *event);
	enum fi_wait_obj object;
	int delay_ms;
} waits[] = {
	{by_sread, FI_WAIT_UNSPEC, 5000},
	{by_polling, FI_WAIT_NONE, 300},
	{by_descriptor, FI_WAIT_FD, 300},
	{by_wait_set, FI_WAIT_SET, 300},
};

static void post_two_receives(struct node *node)
{
	struct iovec iov = {node->buf + 1000, 1000};
	struct fi_msg msg = {&iov, &node->desc, 1, .context = &node->buf[1]};

	OK(fi_recv(node->ep, node->buf, 1000, node->desc, 0, &node->buf[0]));
	OK(fi_recvmsg(node->ep, &msg, FI_COMPLETION));
}

static void check_two_receives(struct node *node)
{
	struct fi_cq_err_entry entry;
	int i;

	for (i = 0; i < 2; i++) {
		entry = await_completion(node);
		OK(entry.err);
		MUST(entry.op_context == &node->buf[i]);
	}
	verify(node->buf, 100, 1);
	verify(node->buf + 1000, 200, 2);
}

TEST(client_may_start_before_its_server, .variants = COUNT(waits))
{
	struct peer server = peer_start(late_server, waits[_i].delay_ms);
	struct node node = {.port = port,
			    .client = true,
			    .wait = waits[_i].object};
	struct cm_event event = {0};

	skip_unless(waits[_i].object != FI_WAIT_SET || on_tcp(),
		    "only tcp has wait sets");
	node_open(&node);
	post_two_receives(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, "hello", 6));
	tell(server, 0);

	waits[_i].wait(&node, &event);
	MUST_BE(event.type, FI_CONNECTED);
	MUST(event.entry.fid == &node.ep->fid);
	ck_assert_str_eq((char *) event.entry.data, "welcome");
	check_two_receives(&node);
	MUST(!poll_event(&node, &event));

	ck_assert_uint_gt(node_counters(&node).connect_attempts, 2);
	tell(server, 0);
	node_close(&node);
	peer_join(server);
	ck_assert_str_eq(messages(), "");
}

TEST(reading_completions_alone_also_connects)
{
	struct peer server = peer_start(late_server, 300);
	struct node node = {.port = port, .client = true, .counted = on_tcp()};

	node_open(&node);
	post_two_receives(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, "hello", 6));
	tell(server, 0);
	check_two_receives(&node);
	if (node.counted)
		MUST_BE(fi_cntr_read(node.cntr), 2);
	tell(server, 0);
	peer_join(server);
}

TEST(options_carry_over_and_waiting_is_idle)
{
	struct node node = {.port = port,
			    .client = true,
			    .wait = FI_WAIT_UNSPEC};
	size_t wanted = 4321, value, len = sizeof(value);
	struct rusage before, after;
	struct cm_event event;
	bool settable;

	node_open(&node);
	/* Only some backends have an option to set. */
	settable = !fi_setopt(&node.ep->fid, FI_OPT_ENDPOINT,
			      FI_OPT_MIN_MULTI_RECV, &wanted, sizeof(wanted));
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));

	getrusage(RUSAGE_SELF, &before);
	MUST_BE(fi_eq_sread(node.eq, &event.type, event.room,
			    sizeof(event.room), 1000, 0),
		-FI_EAGAIN);
	getrusage(RUSAGE_SELF, &after);
	ck_assert_int_gt(after.ru_nvcsw, before.ru_nvcsw);
	ck_assert_int_lt(after.ru_nvcsw - before.ru_nvcsw, 400);

	OK(fi_getopt(&node.ep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE,
		     &value, &len));
	ck_assert_uint_ge(value, 55);
	if (settable) {
		OK(fi_getopt(&node.ep->fid, FI_OPT_ENDPOINT,
			     FI_OPT_MIN_MULTI_RECV, &value, &len));
		MUST_BE(value, wanted);
	}
	node_close(&node);
}

TEST(deadline_gives_one_explained_error)
{
	struct node node = {.port = port, .client = true};
	struct fi_cq_err_entry entry;
	struct cm_event event;
	double start;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	node_open(&node);
	OK(fi_recv(node.ep, node.buf, 100, node.desc, 0, &entry));
	start = seconds();
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	MUST_BE(fi_inject(node.ep, "x", 1, 0), -FI_EAGAIN);

	await_event(&node, &event, 0);
	MUST(seconds() - start >= 1 && seconds() - start < 3);
	MUST_BE(event.error.err, FI_ECONNREFUSED);
	MUST(event.error.fid == &node.ep->fid && event.error.context == &node);
	MUST_CONTAIN(
		fi_eq_strerror(node.eq, event.error.prov_errno, NULL, NULL, 0),
		"nothing listens");
	MUST(!poll_event(&node, &event));

	entry = await_completion(&node);
	MUST(entry.err == FI_ECANCELED && entry.op_context == &entry);
	MUST_CONTAIN(fi_cq_strerror(node.cq, entry.prov_errno, NULL, NULL, 0),
		     "connect-refused");
	MUST(!poll_completion(&node, &entry));
	MUST_BE(fi_inject(node.ep, "x", 1, 0), -FI_ENOTCONN);

	MUST_CONTAIN(messages(), "resil: error [connect-refused]");
	MUST_CONTAIN(messages(),
		     format("%s from %s (%s)", shown_address(port),
			    node.info->domain_attr->name, shown_address(0)));
	node_close(&node);
}

TEST(timeout_zero_is_one_attempt)
{
	struct node node = {.port = port, .client = true};
	struct cm_event event;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "0", 1);
	node_open(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	await_event(&node, &event, 0);
	MUST_BE(node_counters(&node).connect_attempts, 1);
	MUST_CONTAIN(messages(), "1 attempt in");
}

static void rejecting_server(struct peer client, int len)
{
	struct node node = {.port = port};
	struct cm_event event;

	node_open(&node);
	tell(client, 0);
	await_event(&node, &event, FI_CONNREQ);
	OK(fi_reject(node.pep, event.entry.info->handle, "full", (size_t) len));
	(void) hear(client);
}

TEST(reject_comes_back_at_once, .variants = 2)
{
	int len = _i ? 5 : 0;
	struct peer server = peer_start(rejecting_server, len);
	struct node node = {.port = port, .client = true};
	struct cm_event event;

	(void) hear(server);
	node_open(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	await_event(&node, &event, 0);
	MUST_BE(event.error.err, FI_ECONNREFUSED);
	MUST(event.error.fid == &node.ep->fid);
	/* Before 1.16, tcp itself drops the data. */
	if (on_tcp() && FI_VERSION_LT(fi_version(), FI_VERSION(1, 16)))
		len = 0;
	MUST_BE(event.error.err_data_size, len);
	if (len)
		ck_assert_str_eq(event.error.err_data, "full");
	MUST_BE(node_counters(&node).connect_attempts, 1);
	ck_assert_str_eq(messages(), "");
	tell(server, 0);
	peer_join(server);
}

#define REQUESTS 40

static void asking_client(struct peer server, int withdraws)
{
	struct node node = {.port = port, .client = true};
	struct cm_event event;

	(void) hear(server);
	node_open(&node);
	do {
		OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
		while (!has_spoken(server)) {
			(void) poll_event(&node, &event);
			nap(0.001);
		}
		(void) hear(server);
		if (!withdraws) {
			tell(server, 0);
			await_event(&node, &event, 0);
		}
		OK(fi_close(&node.ep->fid));
		if (withdraws)
			tell(server, 0);
		node.ep = node_endpoint(&node, node.info);
	} while (hear(server));
}

TEST(rejected_requests_leave_nothing, .variants = 2, .on = "verbs")
{
	struct peer client = peer_start(asking_client, _i);
	struct node node = {.port = port};
	struct cm_event event;
	size_t warm = 0;
	int round;

	node_open(&node);
	tell(client, 0);
	for (round = -REQUESTS / 2; round < REQUESTS; round++) {
		if (!round)
			warm = usage_now().heap;
		/* A withdrawal may show as an error. */
		while (!poll_event(&node, &event) || event.type != FI_CONNREQ)
			nap(0.001);
		tell(client, 0);
		(void) hear(client);
		nap(0.02);
		(void) fi_reject(node.pep, event.entry.info->handle, NULL, 0);
		fi_freeinfo(event.entry.info);
		tell(client, round + 1 < REQUESTS);
	}
	/* An rdma_cm id has over 600 bytes. */
	ck_assert_uint_lt(usage_now().heap, warm + (size_t) REQUESTS * 200);
	peer_join(client);
}

TEST(hopeless_errors_come_back_at_once)
{
	struct node node = {.port = port, .client = true};

	node_open(&node);
	MUST_BE(fi_connect(node.ep, node.info->dest_addr, node.buf, 1000),
		-FI_EINVAL);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	MUST_BE(fi_connect(node.ep, node.info->dest_addr, NULL, 0), -FI_EINVAL);
	node_close(&node);
}

TEST(running_out_of_descriptors_ends_the_retries, .on = "tcp")
{
	struct node node = {.port = port, .client = true};
	struct rlimit none = {3, 3};
	struct cm_event event;

	node_open(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	OK(setrlimit(RLIMIT_NOFILE, &none));
	await_event(&node, &event, 0);
	MUST_BE(event.error.err, FI_EMFILE);
	MUST_CONTAIN(node_last_cause(&node).text, "Too many open files");
}

TEST(cancel_and_shutdown_work_in_mid_backoff)
{
	struct node node = {.port = port, .client = true};
	struct fi_cq_err_entry entry;
	struct cm_event event;

	node_open(&node);
	post_two_receives(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	while (node_counters(&node).connect_failures < 3)
		MUST(!poll_event(&node, &event) &&
		     !poll_completion(&node, &entry));
	MUST_BE(fi_close(&node.cq->fid), -FI_EBUSY);
	MUST_BE(fi_close(&node.eq->fid), -FI_EBUSY);

	OK(fi_cancel(&node.ep->fid, &node.buf[1]));
	entry = await_completion(&node);
	MUST(entry.err == FI_ECANCELED && entry.op_context == &node.buf[1]);

	OK(fi_shutdown(node.ep, 0));
	await_event(&node, &event, FI_SHUTDOWN);
	MUST(await_completion(&node).op_context == &node.buf[0]);
	node_close(&node);
}

static void busy_server(struct peer client, int busy_ms)
{
	struct node node = {.port = port};

	node_open(&node);
	tell(client, 0);
	(void) hear(client);
	nap(busy_ms / 1000.0);
	node_accept(&node);
	(void) hear(client);
}

TEST(busy_listener_outlasts_the_deadline)
{
	struct peer server = peer_start(busy_server, 3500);
	struct node node = {.port = port, .client = true};

	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	(void) hear(server);
	node_open(&node);
	tell(server, 0);
	node_connect(&node);
	MUST_BE(node_counters(&node).connect_attempts, 1);
	ck_assert_str_eq(messages(), "");
	tell(server, 0);
	peer_join(server);
}

static void accept_when_told(struct peer clients, int count)
{
	struct node node = {.port = port};
	struct cm_event event;

	node_open(&node);
	tell(clients, 0);
	(void) hear(clients);
	while (!has_spoken(clients)) {
		if (!poll_event(&node, &event) || event.type != FI_CONNREQ) {
			nap(0.001);
			continue;
		}
		node.ep = node_endpoint(&node, event.entry.info);
		OK(fi_enable(node.ep));
		OK(fi_accept(node.ep, NULL, 0));
	}
}

/* The kernel drops the SYNs of a listener whose backlog is full. */
TEST(full_backlog_outlasts_the_deadline, .on = "tcp")
{
	struct node node = {.port = port, .client = true};
	struct cm_event event;
	struct peer server;
	double end;
	int i;

	enter_own_network();
	run_shell("sysctl -qw net.core.somaxconn=1");
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	server = peer_start(accept_when_told, 0);
	(void) hear(server);
	node_open(&node);
	for (i = 0; i < 4; i++) {
		node.ep = node_endpoint(&node, node.info);
		OK(fi_enable(node.ep));
		OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	}
	for (end = seconds() + 3.5; seconds() < end; nap(0.001))
		MUST(!poll_event(&node, &event));
	MUST_CONTAIN(messages(), "warning [connect-dropped]");
	MUST_CONTAIN(messages(), "listen backlog is full");

	tell(server, 0);
	for (i = 0; i < 4; i++)
		await_event(&node, &event, FI_CONNECTED);
	tell(server, 0);
	peer_join(server);
}

TEST(host_of_a_busy_listener_vanishes, .on = "tcp")
{
	struct node node = {.port = port, .client = true};
	struct cm_event event;
	struct peer server;

	enter_own_network();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	server = peer_start(accept_when_told, 0);
	(void) hear(server);
	node_open(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	MUST(!poll_event(&node, &event));
	nap(0.1);
	MUST(!poll_event(&node, &event));
	drop_packets("");
	await_event(&node, &event, 0);
	MUST_CONTAIN(messages(), "[connect-no-answer]");
	peer_kill(server);
}

TEST(silence_ends_at_the_deadline, .on = "tcp")
{
	struct node node = {.port = port,
			    .client = true,
			    .wait = FI_WAIT_UNSPEC};
	struct cm_event event;
	double start;

	enter_own_network();
	drop_packets("");
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	node_open(&node);
	start = seconds();
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	MUST_BE(fi_eq_sread(node.eq, &event.type, event.room,
			    sizeof(event.room), -1, 0),
		-FI_EAVAIL);
	MUST(seconds() - start < 3);
	await_event(&node, &event, 0);
	MUST_BE(event.error.err, FI_ETIMEDOUT);
	MUST_CONTAIN(messages(), "[connect-no-answer]");
}
