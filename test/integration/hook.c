/* SPDX-License-Identifier: BSD-2-Clause */
/* FI_HOOK=ofi_hook_resil, and programs that name their provider. */
#include <malloc.h>
#include <poll.h>

#include "pair.h"

static void setup(void)
{
	capture_messages();
}

TEST_FILE(.setup = setup)

static const char *rxm_name(void)
{
	return format("%s;ofi_rxm", backend());
}

static void echo(struct side *side)
{
	receive_pattern(&side->node, MIB, 1);
	send_pattern(&side->node, side->peer, 100, 2);
}

static void exchange(struct side *side)
{
	send_pattern(&side->node, side->peer, MIB, 1);
	receive_pattern(&side->node, 100, 2);
}

static void (*const far_sides[])(void) = {use_hook, use_resil, use_plain};

TEST(names_stay_and_any_peer_is_reached, .variants = 2 * COUNT(far_sides))
{
	enum fi_ep_type type = _i % 2 ? FI_EP_MSG : FI_EP_RDM;
	struct side side;

	pair_start(&(struct pair){{type}, use_hook, far_sides[_i / 2], echo},
		   &side);
	ck_assert_str_eq(side.node.info->fabric_attr->prov_name,
			 type == FI_EP_RDM ? rxm_name() : backend());
	exchange(&side);
	MUST(node_counters(&side.node).connect_attempts);
	pair_finish(&side);
	MUST_LACK(messages(), "resil:");
}

static void use_both(void)
{
	use_hook();
	use_resil();
}

static void use_hook_twice(void)
{
	use_hook();
	setenv("FI_HOOK", "ofi_hook_resil;ofi_hook_resil", 1);
}

static void use_other_hook_too(void)
{
	use_hook();
	setenv("FI_HOOK", "ofi_hook_resil;noop", 1);
}

static void (*const doublings[])(void) = {use_both, use_hook_twice,
					  use_other_hook_too};

/* Each layer of resil would count the attempt. */
TEST(resil_is_stacked_once, .variants = 2 * COUNT(doublings))
{
	struct side side;

	pair_start(&(struct pair){{_i % 2 ? FI_EP_MSG : FI_EP_RDM},
				  doublings[_i / 2],
				  use_resil,
				  echo},
		   &side);
	exchange(&side);
	MUST_BE(node_counters(&side.node).connect_attempts, 1);
	pair_finish(&side);
}

TEST(absent_peer_is_an_error)
{
	struct node node = {FI_EP_RDM};
	fi_addr_t absent;

	use_hook();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "500ms", 1);
	node_open(&node);
	absent = node_insert(&node, unused_port());
	MUST_BE(SETTLED(&node, fi_inject(node.ep, "x", 1, absent)),
		-FI_ECONNREFUSED);
	MUST_CONTAIN(messages(), "error [connect-refused]");
	node_close(&node);
}

static void send_late(struct side *side)
{
	send_pattern(&side->node, side->peer, 1, 0);
	progress_for(&side->node, 0.3);
	send_pattern(&side->node, side->peer, 100, 1);
}

TEST(wait_set_wakes)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	pair_start(&(struct pair){{FI_EP_RDM, .wait = FI_WAIT_SET},
				  use_hook,
				  use_hook,
				  send_late},
		   &side);
	receive_pattern(node, 1, 0);
	OK(fi_recv(node->ep, node->buf, 100, node->desc, FI_ADDR_UNSPEC, NULL));
	while (!poll_completion(node, &entry))
		OK(fi_wait(node->wait_set, (int) PATIENCE * 1000));
	verify(node->buf, 100, 1);
	pair_finish(&side);
}

/* rxm opens a wait set on its own fabric for each of these. */
TEST(objects_of_rxm_can_wait, .variants = 4)
{
	struct node node = {FI_EP_RDM, .counted = true,
			    .wait = _i % 2 ? FI_WAIT_FD : FI_WAIT_SET};
	struct fid_eq *eq;

	skip_unless(_i || !on_verbs(), "verbs' event queues join no wait set");
	use_hook();
	setenv("FI_RESIL_RDM", _i / 2 ? "rxm" : "resil", 1);
	node_open(&node);
	OK(fi_eq_open(node.fabric,
		      &(struct fi_eq_attr){.wait_obj = node.wait,
					   .wait_set = node.wait_set},
		      &eq, NULL));
	OK(fi_close(&eq->fid));
	node_close(&node);
}

TEST(fabric_that_a_provider_shares_closes_twice, .on = "tcp")
{
	struct fi_fabric_attr attr = {.name = "psm2",
				      .prov_name = "psm2",
				      .api_version = TEST_API};
	struct fid_fabric *first, *second;
	struct fi_ops *tapped;

	setenv("FI_HOOK", "ofi_hook_resil", 1);
	unsetenv("FI_PROVIDER");
	skip_unless(!fi_fabric(&attr, &first, NULL),
		    "this libfabric has no psm2");
	OK(fi_fabric(&attr, &second, NULL));
	MUST(first == second);
	tapped = first->fid.ops;
	mallopt(M_PERTURB, 0x5a);
	OK(fi_close(&first->fid));
	MUST(second->fid.ops == tapped);
	OK(fi_close(&second->fid));
}

static struct fi_info *ask_at(const char *address, enum fi_ep_type type)
{
	struct fi_info *hints = node_hints(&(struct node){type}), *info;

	OK(fi_getinfo(TEST_API, address, NULL, FI_SOURCE, hints, &info));
	fi_freeinfo(hints);
	return info;
}

TEST(domain_outside_the_pin_is_refused, .variants = 2, .on = "tcp")
{
	struct node node = {_i ? FI_EP_MSG : FI_EP_RDM};

	enter_own_network();
	run_shell(
		"ip link add a0 up type veth peer name b0; ip link set b0 up; "
		"ip addr add 10.1.0.1/24 dev a0");
	use_hook();
	setenv("FI_RESIL_HCA", "10.1.0.0/24", 1);
	node.info = ask_at("127.0.0.1", node.type);
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	MUST_BE(fi_domain(node.fabric, node.info, &node.domain, NULL),
		-FI_ENODEV);
	if (_i)
		MUST_BE(fi_passive_ep(node.fabric, node.info, &node.pep, NULL),
			-FI_ENODEV);
	MUST_CONTAIN(messages(), "error [pin-conflict]");
	MUST_CONTAIN(messages(), "the hook cannot choose for the program");
	node_close(&node);

	node = (struct node){node.type, .address = "10.1.0.1"};
	node_open(&node);
	node_close(&node);
}

/* libfabric would drop the hook in silence if fi_fabric failed. */
TEST(bad_setting_fails_the_domain)
{
	struct node node = {0};

	use_hook();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "soon", 1);
	node.info = ask_at(test_address(), FI_EP_RDM);
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	MUST_BE(fi_domain(node.fabric, node.info, &node.domain, NULL),
		-FI_EINVAL);
	MUST_CONTAIN(messages(), "FI_RESIL_CONNECT_TIMEOUT=\"soon\"");
	node_close(&node);
}

TEST(short_name_of_the_hook_is_corrected, .on = "tcp")
{
	use_plain();
	setenv("FI_HOOK", "resil", 1);
	fi_freeinfo(ask_at(test_address(), FI_EP_RDM));
	MUST_CONTAIN(messages(), "fix: set FI_HOOK=ofi_hook_resil");
}

/* The hints of Mercury 2.4, which takes only an entry of exactly this name. */
static void open_as_mercury(struct node *node)
{
	struct fi_info *hints = fi_allocinfo();
	size_t least = 4096;

	hints->fabric_attr->prov_name = strdup(rxm_name());
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV |
		      FI_MULTI_RECV | FI_SOURCE;
	hints->addr_format = FI_SOCKADDR_IN;
	hints->ep_attr->type = FI_EP_RDM;
	hints->ep_attr->protocol = FI_PROTO_RXM;
	hints->tx_attr->op_flags = FI_INJECT_COMPLETE;
	*hints->domain_attr = (struct fi_domain_attr){
		.threading = FI_THREAD_SAFE,
		.control_progress = FI_PROGRESS_MANUAL,
		.data_progress = FI_PROGRESS_MANUAL,
		.resource_mgmt = FI_RM_ENABLED,
		.av_type = FI_AV_MAP,
		.mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
			   FI_MR_LOCAL | FI_MR_ENDPOINT};
	OK(fi_getinfo(TEST_API, test_address(), format("%u", node->port),
		      FI_SOURCE, hints, &node->info));
	fi_freeinfo(hints);
	ck_assert_str_eq(node->info->fabric_attr->prov_name, rxm_name());

	OK(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	OK(fi_domain(node->fabric, node->info, &node->domain, NULL));
	OK(fi_cq_open(node->domain,
		      &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED,
					   .wait_obj = FI_WAIT_FD},
		      &node->cq, NULL));
	OK(fi_av_open(node->domain, &(struct fi_av_attr){.type = FI_AV_MAP},
		      &node->av, NULL));
	node->min_multi_recv = least;
	node->ep = node_endpoint(node, node->info);
	OK(fi_enable(node->ep));
	node->buf = calloc(1, 16 * MIB);
	node->mr = node_register(node, node->buf, 16 * MIB);
	node->desc = fi_mr_desc(node->mr);
}

/* It sleeps on the queue's descriptor. */
static struct fi_cq_err_entry await_as_mercury(struct node *node)
{
	struct pollfd wait = {.events = POLLIN};
	struct fid *queue = &node->cq->fid;
	struct fi_cq_err_entry entry;

	OK(fi_control(queue, FI_GETWAIT, &wait.fd));
	while (!poll_completion(node, &entry)) {
		if (!fi_trywait(node->fabric, &queue, 1))
			MUST_BE(poll(&wait, 1, (int) PATIENCE * 1000), 1);
	}
	OK(entry.err);
	return entry;
}

#define BULK	  (12 * MIB)
#define REPLY_TAG (UINT64_C(1) << 32 | 7)

struct request {
	uint64_t address, key, port;
};

static void start_mercury(struct node *node)
{
	use_hook();
	if (on_verbs())
		become_user(8 * MIB, 8 * MIB);
	open_as_mercury(node);
}

/* A request lands in a multi-receive buffer; the server pulls, and replies. */
static void serve_rpc(struct peer client, int port)
{
	struct node node = {.port = (uint16_t) port};
	struct fi_context2 contexts[2];
	struct request request;
	struct iovec room;
	fi_addr_t origin;

	start_mercury(&node);
	room = (struct iovec){node.buf + BULK, MIB};
	OK(fi_recvmsg(node.ep,
		      &(struct fi_msg){&room, &node.desc, 1, FI_ADDR_UNSPEC,
				       contexts},
		      FI_MULTI_RECV | FI_COMPLETION));
	tell(client, 0);
	memcpy(&request, await_as_mercury(&node).buf, sizeof(request));
	origin = node_insert(&node, (uint16_t) request.port);
	OK(SETTLED(&node, fi_read(node.ep, node.buf, BULK, node.desc, origin,
				  request.address, request.key, contexts + 1)));
	MUST(await_as_mercury(&node).flags & FI_READ);
	verify(node.buf, BULK, 1);
	OK(SETTLED(&node, fi_tsend(node.ep, node.buf, 100, node.desc, origin,
				   REPLY_TAG, contexts + 1)));
	MUST(await_as_mercury(&node).flags & FI_SEND);
	progress_until_told(&node, client);
	node_close(&node);
}

TEST(program_that_asks_as_mercury_does)
{
	uint16_t port = unused_port();
	struct node node = {.port = unused_port()};
	struct peer server = peer_start(serve_rpc, port);
	struct fi_context2 contexts[2];
	fi_addr_t target;

	start_mercury(&node);
	(void) hear(server);
	target = node_insert(&node, port);
	fill(node.buf, BULK, 1);
	*(struct request *) (node.buf + BULK) = (struct request){
		node_rma_address(&node), fi_mr_key(node.mr), node.port};
	OK(fi_trecv(node.ep, node.buf + BULK + MIB, 4096, node.desc, target,
		    REPLY_TAG, 0, contexts));
	OK(SETTLED(&node,
		   fi_send(node.ep, node.buf + BULK, sizeof(struct request),
			   node.desc, target, contexts + 1)));
	(void) await_as_mercury(&node);
	(void) await_as_mercury(&node);
	verify(node.buf + BULK + MIB, 100, 1);
	MUST(node_counters(&node).connect_attempts);
	tell(server, 0);
	node_close(&node);
	peer_join(server);
}
