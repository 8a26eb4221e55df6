/* SPDX-License-Identifier: BSD-2-Clause */
/* What fi_getinfo offers, and under which names. */
#include <sched.h>

#include "node.h"

static const char *stack_name(bool with_rxm)
{
	return format("resil;%s;%sofi_resil", backend(),
		      with_rxm ? "ofi_rxm;" : "");
}

/* As MPICH does: first no hints and API version 0, then the name it saw. */
TEST(reported_names_work_as_hints, .variants = 2)
{
	struct fi_info *all, *info, *again, *hints;
	int kinds[FI_EP_RDM + 1] = {0};

	use_resil();
	OK(fi_getinfo(_i ? TEST_API : 0, NULL, NULL, 0, NULL, &all));
	for (info = all; info; info = info->next) {
		/* Each RDM entry comes twice, first without that word. */
		ck_assert_str_eq(info->fabric_attr->prov_name,
				 stack_name(info->ep_attr->type == FI_EP_RDM &&
					    kinds[FI_EP_RDM] % 2));
		MUST_BE(!!(info->caps & FI_DIRECTED_RECV),
			!_i && info->ep_attr->type == FI_EP_RDM);
		if (kinds[info->ep_attr->type]++ > 1)
			continue;

		hints = node_hints(&(struct node){info->ep_attr->type, FI_MSG});
		hints->mode = ~0ULL;
		hints->addr_format = FI_FORMAT_UNSPEC;
		hints->fabric_attr->prov_name =
			strdup(info->fabric_attr->prov_name);
		OK(fi_getinfo(TEST_API, NULL, NULL, 0, hints, &again));
		ck_assert_str_eq(again->fabric_attr->prov_name,
				 info->fabric_attr->prov_name);
		fi_freeinfo(again);
		fi_freeinfo(hints);
	}
	MUST(kinds[FI_EP_MSG] && kinds[FI_EP_RDM]);
	MUST_BE(kinds[FI_EP_DGRAM] > 0, on_verbs());
	fi_freeinfo(all);
}

TEST(atomics_keep_all_their_orders)
{
	struct node node = {FI_EP_RDM, FI_ATOMIC,
			    .order = FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW |
				     FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW,
			    .port = unused_port()};
	const int rounds = 100;
	uint64_t *cell, *seen, *values, key;
	fi_addr_t self;

	use_resil();
	node_open(&node);
	MUST_BE(node.info->tx_attr->msg_order & node.order, node.order);
	self = node_insert(&node, node.port);
	key = fi_mr_key(node.mr);
	cell = (uint64_t *) node.buf;
	seen = cell + 1;
	values = seen + rounds;
	for (int i = 0; i < rounds; i++) {
		values[i] = (uint64_t) i + 1;
		OK(SETTLED(&node,
			   fi_fetch_atomic(node.ep, values, 1, node.desc,
					   &seen[i], node.desc, self,
					   node_rma_address(&node), key,
					   FI_UINT64, FI_ATOMIC_READ, NULL)));
		OK(SETTLED(&node, fi_atomic(node.ep, &values[i], 1, node.desc,
					    self, node_rma_address(&node), key,
					    FI_UINT64, FI_ATOMIC_WRITE, NULL)));
	}
	await_successes(&node, 2 * rounds);
	for (int i = 0; i < rounds; i++)
		MUST_BE(seen[i], i);
	node_close(&node);
}

TEST(hint_alone_selects_resil)
{
	struct fi_info *hints, *info;

	unsetenv("FI_PROVIDER");
	setenv("FI_RESIL_BACKEND", backend(), 1);
	hints = node_hints(&(struct node){FI_EP_RDM});
	hints->fabric_attr->prov_name = strdup("resil");
	OK(fi_getinfo(TEST_API, NULL, NULL, 0, hints, &info));
	ck_assert_str_eq(info->fabric_attr->prov_name, stack_name(false));
}

static const struct node wishes[] = {
	{FI_EP_MSG, FI_MSG | FI_RMA},
	{FI_EP_MSG, FI_MSG, .shared_rx = true},
	{FI_EP_RDM, FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE},
	{FI_EP_RDM, FI_MSG | FI_RMA | FI_ATOMIC | FI_MULTI_RECV},
	{FI_EP_RDM, FI_MSG | FI_COLLECTIVE},
};

/* Every attribute of the first entry, less the provider and the port's state.
 */
static void describe(struct peer parent, int wish)
{
	struct fi_info *info;
	const char *text;

	(hear(parent) ? use_resil : use_plain)();
	OK(fi_getinfo(TEST_API, test_address(), NULL, FI_SOURCE,
		      node_hints(&wishes[wish]), &info));
	info->fabric_attr->prov_name = NULL;
	info->fabric_attr->prov_version = 0;
	info->nic = NULL;
	text = fi_tostr(info, FI_TYPE_INFO);
	write_file(format("%s/%d", scratch_folder(), getpid()), text,
		   strlen(text));
}

TEST(attributes_are_those_of_the_plain_stack, .variants = COUNT(wishes))
{
	char *texts[2];
	struct peer peer;
	int i;

	(void) scratch_folder();
	for (i = 0; i < 2; i++) {
		peer = peer_start(describe, _i);
		tell(peer, i);
		peer_join(peer);
		texts[i] = strdup(
			read_file(format("%s/%d", scratch_folder(), peer.pid)));
	}
	MUST_CONTAIN(texts[0], "fi_domain_attr");
	MUST(!strcmp(texts[0], texts[1]));
	free(texts[0]);
	free(texts[1]);
}

TEST(entries_show_their_port, .variants = 2, .on = "tcp")
{
	struct fi_info *hints, *list, *copy;
	const struct fi_link_attr *link;

	enter_own_network();
	OK(unshare(CLONE_NEWNS));
	run_shell("mount --make-rprivate /; mount -t sysfs sys /sys; "
		  "ip link add a0 mtu 4000 up type veth peer name b0; "
		  "ip link set b0 up; ip addr add 10.1.0.1/24 dev a0");
	use_resil();
	hints = node_hints(&(struct node){_i ? FI_EP_RDM : FI_EP_MSG});
	OK(fi_getinfo(TEST_API, "10.1.0.1", NULL, FI_SOURCE, hints, &list));
	copy = fi_dupinfo(list);
	fi_freeinfo(list);
	link = copy->nic->link_attr;
	MUST_BE(link->state, FI_LINK_UP);
	MUST_BE(link->mtu, 4000);
	MUST_BE(link->speed, 10000000000);
	MUST_CONTAIN(fi_tostr(copy, FI_TYPE_INFO), "mtu: 4000\n");
	fi_freeinfo(copy);
	fi_freeinfo(hints);
}

/* Open MPI 5 uses such an object without opening it. */
TEST(open_objects_in_results_are_the_applications, .variants = 2)
{
	struct node node = {_i ? FI_EP_RDM : FI_EP_MSG};
	struct fi_info *hints, *list, *info;
	int found = 0;

	use_resil();
	node_open(&node);
	hints = fi_dupinfo(node.info);
	hints->fabric_attr->fabric = node.fabric;
	hints->domain_attr->domain = node.domain;
	OK(fi_getinfo(TEST_API, NULL, NULL, 0, hints, &list));
	for (info = list; info; info = info->next, found++) {
		MUST(!info->fabric_attr->fabric ||
		     info->fabric_attr->fabric == node.fabric);
		MUST(!info->domain_attr->domain ||
		     info->domain_attr->domain == node.domain);
	}
	MUST(found);
	fi_freeinfo(list);
	fi_freeinfo(hints);
	node_close(&node);
}

TEST(connection_request_carries_our_name)
{
	struct node server = {.port = unused_port()};
	struct node client = {.port = server.port, .client = true};
	struct cm_event event;

	use_resil();
	node_open(&server);
	node_open(&client);
	OK(fi_connect(client.ep, client.info->dest_addr, NULL, 0));
	while (!poll_event(&server, &event))
		MUST(!poll_event(&client, &event));
	ck_assert_str_eq(event.entry.info->fabric_attr->prov_name,
			 stack_name(false));
}

TEST(datagrams_pass_straight_through)
{
	struct node node = {FI_EP_DGRAM, FI_MSG};
	struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_DATA};
	struct fi_av_attr av_attr = {.type = FI_AV_MAP};
	struct fi_info *hints = node_hints(&node);
	char name[FI_NAME_MAX];
	size_t len = sizeof(name), prefix;
	fi_addr_t self;

	setenv("FI_PROVIDER", on_verbs() ? "resil;verbs" : "resil;udp", 1);
	hints->mode |= FI_MSG_PREFIX;
	hints->addr_format = FI_FORMAT_UNSPEC;
	OK(fi_getinfo(TEST_API, on_verbs() ? NULL : test_address(), NULL,
		      on_verbs() ? 0 : FI_SOURCE, hints, &node.info));
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	OK(fi_domain(node.fabric, node.info, &node.domain, NULL));
	OK(fi_cq_open(node.domain, &cq_attr, &node.cq, NULL));
	OK(fi_av_open(node.domain, &av_attr, &node.av, NULL));
	node.ep = node_endpoint(&node, node.info);
	OK(fi_enable(node.ep));
	OK(fi_getname(&node.ep->fid, name, &len));
	MUST_BE(fi_av_insert(node.av, name, 1, &self, 0, NULL), 1);

	node.buf = calloc(1, 2000);
	node.mr = node_register(&node, node.buf, 2000);
	prefix = node.info->ep_attr->msg_prefix_size;
	fill(node.buf, 100, 3);
	OK(fi_recv(node.ep, node.buf + 1000, 1000, fi_mr_desc(node.mr),
		   FI_ADDR_UNSPEC, NULL));
	OK(fi_send(node.ep, node.buf, 100, fi_mr_desc(node.mr), self, NULL));
	await_successes(&node, 2);
	verify(node.buf + 1000 + prefix, 100, 3);
	node_close(&node);
}

TEST(bad_setting_fails_getinfo)
{
	struct fi_info *info;

	use_resil();
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "soon", 1);
	MUST(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info));
	MUST(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info));
	MUST_BE(occurrences(messages(), "FI_RESIL_CONNECT_TIMEOUT=\"soon\""),
		1);
}

TEST(hints_that_cannot_be_met_print_nothing)
{
	struct fi_info *info, *hints;

	use_resil();
	capture_messages();
	hints = node_hints(
		&(struct node){FI_EP_RDM, FI_TAGGED | FI_HMEM | FI_MULTICAST});
	MUST_BE(fi_getinfo(TEST_API, NULL, NULL, 0, hints, &info), -FI_ENODATA);
	fi_freeinfo(hints);
	node_open(&(struct node){FI_EP_RDM});
	ck_assert_str_eq(messages(), "");
}
