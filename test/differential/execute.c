/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs one process's operations, and ends each round together with the rest. */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "process.h"

/* Shared by the processes. */
struct meeting {
	atomic_uint arrivals;
	struct {
		char name[FI_NAME_MAX];
		uint64_t base, key;
	} ranks[MAX_RANKS];
};

struct meeting *meeting_open(void)
{
	struct meeting *meeting =
		mmap(NULL, sizeof(*meeting), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	MUST(meeting != MAP_FAILED);
	return meeting;
}

static bool is_fence(const struct process *process, const void *context)
{
	return context >= (const void *) process->fence_contexts &&
	       context < (const void *) &process->fence_contexts[MAX_RANKS];
}

static void poll_once(struct process *process)
{
	struct fi_cq_err_entry entry = {0};
	fi_addr_t source = FI_ADDR_NOTAVAIL;
	ssize_t ret = -FI_EAGAIN;

	if (process->node.ep)
		ret = fi_cq_readfrom(process->node.cq, &entry, 1, &source);
	if (ret == -FI_EAGAIN) {
		relax();
		return;
	}
	if (ret == -FI_EAVAIL)
		ret = fi_cq_readerr(process->node.cq, &entry, 0);
	MUST_BE(ret, 1);
	if (is_fence(process, entry.op_context) && !entry.err)
		process->fences_in++;
	else
		verify_completion(process, &entry, source);
}

static double patience(void)
{
	return (double) number_from("TEST_PATIENCE", 2 * (long) PATIENCE);
}

#define AWAIT(process, condition, op, what)                 \
	do {                                                \
		double end_ = seconds() + patience();       \
                                                            \
		while (!(condition)) {                      \
			if (seconds() > end_)               \
				fail_at(process, op, what); \
			poll_once(process);                 \
		}                                           \
	} while (0)

/* With no limit: the one that is late says why. */
static void meet(struct process *process, struct meeting *meeting)
{
	unsigned int all =
		(atomic_fetch_add(&meeting->arrivals, 1) / MAX_RANKS + 1) *
		MAX_RANKS;

	while (atomic_load(&meeting->arrivals) < all)
		poll_once(process);
}

static void close_node(struct process *process)
{
	node_close(&process->node);
	process->node.ep = NULL;
}

static void post(struct process *process, struct op *op)
{
	ssize_t ret;

	prepare_buffer(process, op);
	AWAIT(process, (ret = call(process, op)) != -FI_EAGAIN, op,
	      "-FI_EAGAIN for ever");
	if (ret)
		fail_at(process, op, format("the call returned %zd", ret));
	if (op->call == BY_INJECT || op->flags & FI_INJECT)
		memset(process->node.buf + op->at, 0, op->len);
	/* A peek's result may depend on when it is done. */
	if (op->kind == PEEK)
		AWAIT(process, op->completed, op, "no completion");
}

static void perform(struct process *process, struct op *op,
		    struct meeting *meeting)
{
	struct node *node = &process->node;

	MUST(node->ep && node->av);
	if (getenv("TEST_TRACE"))
		printf("# %s\n", describe(op));
	switch (op->kind) {
	case CANCEL:
		MUST(fi_cancel(&node->ep->fid, op->earlier) >= 0);
		break;
	case INSERT:
		MUST_BE(fi_av_insert(node->av, meeting->ranks[op->peer].name, 1,
				     &process->peers[op->peer].addr, 0, NULL),
			1);
		break;
	case REMOVE:
		OK(fi_av_remove(node->av, &process->peers[op->peer].addr, 1,
				0));
		break;
	case NAP:
		nap(0.02);
		break;
	case CLOSE:
		close_node(process);
		break;
	default:
		post(process, op);
	}
}

static bool has_sent(const struct program *program, int rank, int peer)
{
	const struct op *op;

	for (op = &program->ops[program->first];
	     op < &program->ops[program->count]; op++) {
		if ((op->kind == SEND || op->kind == WRITE) &&
		    op->rank == rank && op->peer == peer)
			return true;
	}
	return false;
}

/*
 * A fence is a last message, which shows that all before it have arrived.  That
 * holds for writes too, though rxm does not promise it together with atomics.
 */
static void exchange_fences(struct process *process)
{
	struct fi_msg_tagged msg = {.addr = FI_ADDR_UNSPEC};
	uint64_t wanted = process->fences_in;
	struct fid_ep *ep = process->node.ep;
	ssize_t ret;
	int peer;

	for (peer = 0; peer < process->program->size; peer++) {
		if (has_sent(process->program, peer, process->rank)) {
			msg.tag = TAG_FENCE | (uint64_t) peer;
			msg.context = &process->fence_contexts[peer];
			OK(fi_trecvmsg(ep, &msg, FI_COMPLETION));
			wanted++;
		}
		if (has_sent(process->program, process->rank, peer)) {
			AWAIT(process,
			      (ret = fi_tinject(
				       ep, NULL, 0, process->peers[peer].addr,
				       TAG_FENCE | (uint64_t) process->rank)) !=
				      -FI_EAGAIN,
			      NULL, "no room for a fence");
			OK(ret);
			process->fences_out++;
		}
	}
	AWAIT(process, process->fences_in == wanted, NULL,
	      "a fence does not come");
}

static void run_round(struct process *process, struct meeting *meeting)
{
	struct program *program = process->program;
	int i;

	for (i = program->first; i < program->count; i++) {
		if (program->ops[i].rank == process->rank)
			perform(process, &program->ops[i], meeting);
	}
	if (process->node.ep) {
		exchange_fences(process);
		AWAIT(process, !awaited(process), awaited(process),
		      "no completion");
		AWAIT(process, !lagging_counter(process), NULL,
		      lagging_counter(process));
	}
	meet(process, meeting);
	if (process->node.ep)
		verify_round(process);
}

static void open_node(struct process *process, enum stack stack,
		      struct meeting *meeting)
{
	struct program *program = process->program;
	struct node *node = &process->node;
	size_t len = FI_NAME_MAX;

	*node = (struct node){
		.type = FI_EP_RDM,
		.caps = FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV |
			FI_SOURCE | FI_MULTI_RECV |
			(program->spared & ATOMICS ? 0 : FI_ATOMIC),
		.cq_format = FI_CQ_FORMAT_TAGGED,
		.order = FI_ORDER_SAS,
		.counts_each_kind = program->counted,
		.selective = program->selective,
		.min_multi_recv = program->multi_min,
		.like_mpi = program->like_mpi,
		.native = stack == TCP_RDM,
		.size = MEMORY,
		.address = process->rank % 2 ? go_far() : NULL,
	};
	node_open(node);
	MUST_BE(!strcmp(node->info->fabric_attr->prov_name, "tcp"),
		stack == TCP_RDM);
	MUST_BE(!!strstr(node->info->fabric_attr->prov_name, "resil"),
		stack == RESIL);
	OK(fi_getname(&node->ep->fid, meeting->ranks[process->rank].name,
		      &len));
	meeting->ranks[process->rank].base = node_rma_address(node);
	meeting->ranks[process->rank].key = fi_mr_key(node->mr);
}

void program_run(struct program *program, int rank, enum stack stack,
		 struct meeting *meeting)
{
	struct process process = {program, rank};
	int peer;

	if (rank < program->size)
		open_node(&process, stack, meeting);
	meet(&process, meeting);
	for (peer = 0; peer < program->size; peer++) {
		process.peers[peer].base = meeting->ranks[peer].base;
		process.peers[peer].key = meeting->ranks[peer].key;
	}
	/* No rank begins a round that another has not yet made. */
	while (program_next_round(program)) {
		meet(&process, meeting);
		run_round(&process, meeting);
	}
	meet(&process, meeting);
	if (process.node.ep)
		close_node(&process);
}
