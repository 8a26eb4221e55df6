/* SPDX-License-Identifier: BSD-2-Clause */
/* Sleeping on queues, and several threads at once. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "pair.h"

TEST_FILE(.on = ANY_BACKEND, .tags = "threads")

#define THREADS	   3
#define PER_THREAD 200

static const enum fi_ep_type types[] = {FI_EP_MSG, FI_EP_RDM};

static void send_later(struct side *side)
{
	(void) hear(side->other);
	nap(0.2);
	send_pattern(&side->node, side->peer, 64, 1);
}

static void start_waiting(struct side *side, enum fi_ep_type type,
			  enum fi_wait_obj wait)
{
	pair_start(&(struct pair){{type, .wait = wait}, .far = send_later},
		   side);
	OK(fi_recv(side->node.ep, side->node.buf, 64, side->node.desc,
		   FI_ADDR_UNSPEC, side));
	tell(side->other, 0);
}

TEST(sread_wakes_for_a_message, .variants = 2)
{
	struct fi_cq_data_entry entry;
	struct side side;

	start_waiting(&side, types[_i], FI_WAIT_UNSPEC);
	MUST_BE(fi_cq_sread(side.node.cq, &entry, 1, NULL, 20000), 1);
	MUST(entry.op_context == &side);
	MUST_BE(fi_cq_sread(side.node.cq, &entry, 1, NULL, 20), -FI_EAGAIN);

	OK(fi_cq_signal(side.node.cq));
	MUST_BE(fi_cq_sread(side.node.cq, &entry, 1, NULL, -1), -FI_EAGAIN);
	pair_finish(&side);
}

TEST(descriptor_wakes_for_a_message, .variants = 2)
{
	struct pollfd pollfd = {.events = POLLIN};
	struct fi_cq_err_entry entry;
	struct side side;
	struct fid *fid;

	start_waiting(&side, types[_i], FI_WAIT_FD);
	fid = &side.node.cq->fid;
	OK(fi_control(fid, FI_GETWAIT, &pollfd.fd));
	while (!poll_completion(&side.node, &entry)) {
		if (!fi_trywait(side.node.fabric, &fid, 1))
			MUST_BE(poll(&pollfd, 1, 20000), 1);
	}
	MUST(!entry.err && entry.op_context == &side);
	pair_finish(&side);
}

TEST(poll_set_names_the_queue, .on = "tcp")
{
	struct fi_poll_attr attr = {0};
	double end = seconds() + PATIENCE;
	struct fid_poll *set;
	void *context = NULL;
	struct side side;

	start_waiting(&side, FI_EP_MSG, FI_WAIT_NONE);
	OK(fi_poll_open(side.node.domain, &attr, &set));
	OK(fi_poll_add(set, &side.node.cq->fid, 0));
	while (fi_poll(set, &context, 1) < 1)
		MUST(seconds() < end);
	MUST(context == &side.node);
	await_successes(&side.node, 1);

	OK(fi_poll_del(set, &side.node.cq->fid, 0));
	OK(fi_close(&set->fid));
	pair_finish(&side);
}

TEST(event_queue_keeps_what_is_written)
{
	struct node node = {.port = unused_port(), .wait = FI_WAIT_FD};
	struct fi_eq_entry in = {.data = 42}, out;
	struct pollfd pollfd = {.events = POLLIN};
	uint32_t type;

	use_resil();
	node_open(&node);
	OK(fi_control(&node.eq->fid, FI_GETWAIT, &pollfd.fd));
	MUST_BE(fi_eq_write(node.eq, FI_NOTIFY, &in, sizeof(in), 0),
		sizeof(in));
	MUST_BE(poll(&pollfd, 1, 0), 1);
	MUST_BE(fi_trywait(node.fabric, (struct fid **) &node.eq, 1),
		-FI_EAGAIN);
	MUST_BE(fi_eq_sread(node.eq, &type, &out, sizeof(out), -1, FI_PEEK),
		sizeof(out));
	MUST_BE(fi_eq_read(node.eq, &type, &out, sizeof(out), 0), sizeof(out));
	MUST(type == FI_NOTIFY && out.data == 42);
	OK(poll(&pollfd, 1, 0));
	MUST_BE(fi_eq_sread(node.eq, &type, &out, sizeof(out), 10, 0),
		-FI_EAGAIN);
	node_close(&node);
}

static void count_in_order(struct side *side)
{
	uint32_t next[THREADS] = {0}, *message = (uint32_t *) side->node.buf;
	int i;

	for (i = 0; i < THREADS * PER_THREAD; i++) {
		OK(fi_recv(side->node.ep, message, 8, side->node.desc,
			   FI_ADDR_UNSPEC, NULL));
		await_successes(&side->node, 1);
		MUST(message[0] < THREADS);
		MUST_BE(message[1], next[message[0]]++);
	}
}

static void *inject_numbers(void *arg)
{
	static atomic_uint started;
	uint32_t message[2] = {started++};
	struct side *side = arg;

	for (; message[1] < PER_THREAD; message[1]++)
		OK(SETTLED(&side->node,
			   fi_inject(side->node.ep, message, sizeof(message),
				     side->peer)));
	return NULL;
}

TEST(threads_share_an_endpoint, .variants = 2)
{
	pthread_t threads[THREADS];
	struct side side;
	int i;

	pair_start(&(struct pair){{types[_i], .threading = FI_THREAD_SAFE},
				  .far = count_in_order},
		   &side);
	for (i = 0; i < THREADS; i++)
		OK(pthread_create(&threads[i], NULL, inject_numbers, &side));
	for (i = 0; i < THREADS; i++)
		OK(pthread_join(threads[i], NULL));
	pair_finish(&side);
}
