/* SPDX-License-Identifier: BSD-2-Clause */
/* The private flags that resil relies on, and the structures of an old API. */
#include "node.h"
#include "resil_abi.h"

static int entries(uint64_t flags, const char *name)
{
	struct fi_info *list = NULL, *info;
	int count = 0;

	(void) fi_getinfo(TEST_API, NULL, NULL, flags, NULL, &list);
	for (info = list; info; info = info->next)
		count += !strcmp(info->fabric_attr->prov_name, name);
	fi_freeinfo(list);
	return count;
}

TEST(hidden_flag_shows_a_filtered_provider)
{
	setenv("FI_PROVIDER", "udp", 1);
	MUST(!entries(RESIL_CORE_PROV_ONLY, "tcp"));
	MUST(entries(RESIL_CORE_PROV_ONLY | RESIL_GETINFO_HIDDEN, "tcp"));
}

TEST(core_flag_leaves_out_utility_providers)
{
	setenv("FI_PROVIDER", "tcp", 1);
	MUST(entries(0, "tcp;ofi_rxm"));
	MUST(!entries(RESIL_CORE_PROV_ONLY, "tcp;ofi_rxm"));
}

TEST(internal_flag_skips_the_filter_on_results)
{
	setenv("FI_PROVIDER", "tcp;ofi_rxm", 1);
	MUST(!entries(0, "tcp"));
	MUST(entries(RESIL_GETINFO_INTERNAL, "tcp"));
}

TEST(front_declines_the_search_for_collectives)
{
	use_resil();
	MUST(entries(0, format("resil;%s;ofi_resil", backend())));
	MUST(!entries(RESIL_OFFLOAD_PROV_ONLY,
		      format("resil;%s;ofi_resil", backend())));
}

/* Its error entry ends before err_data_size. */
TEST(program_for_api_1_4_gets_the_short_error, .on = "tcp")
{
	struct fi_eq_err_entry error = {.err_data_size = 77};
	struct node node = {FI_EP_MSG};
	struct fi_info *hints = node_hints(&node);
	struct cm_event event;

	use_resil();
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "0", 1);
	hints->domain_attr->mr_mode = FI_MR_BASIC;
	OK(fi_getinfo(FI_VERSION(1, 4), test_address(),
		      format("%u", unused_port()), 0, hints, &node.info));
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	OK(fi_domain(node.fabric, node.info, &node.domain, NULL));
	OK(fi_eq_open(node.fabric,
		      &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC},
		      &node.eq, NULL));
	OK(fi_cq_open(node.domain, &(struct fi_cq_attr){0}, &node.cq, NULL));
	node.ep = node_endpoint(&node, node.info);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	MUST_BE(fi_eq_sread(node.eq, &event.type, event.room,
			    sizeof(event.room), (int) PATIENCE * 1000, 0),
		-FI_EAVAIL);
	MUST(fi_eq_readerr(node.eq, &error, 0) > 0);
	MUST_BE(error.err, FI_ECONNREFUSED);
	MUST_BE(error.err_data_size, 77);
}

static void tell_table_sizes(struct peer parent, int through_resil)
{
	struct node node = {FI_EP_RDM};

	(through_resil ? use_resil : use_plain)();
	setenv("FI_RESIL_RDM", "rxm", 1);
	capture_messages();
	node_open(&node);
	tell(parent, node.av->ops->size);
	tell(parent, node.cq->ops->size);
	tell(parent, node.domain->ops->size);
}

TEST(calls_of_a_newer_library_are_kept)
{
	struct peer plain = peer_start(tell_table_sizes, false);
	struct peer resil = peer_start(tell_table_sizes, true);
	int i;

	for (i = 0; i < 3; i++)
		MUST_BE(hear(resil), hear(plain));
}

static int call_past(const void *table, size_t size, void *object)
{
	int (*call)(void *object);

	memcpy(&call, (const char *) table + size, sizeof(call));
	return call(object);
}

/* As fi_cq_export_xpu and its like do, which check no size. */
TEST(calls_that_resil_does_not_know_are_refused)
{
	struct node node = {.port = unused_port(), .client = true};

	use_resil();
	node_open(&node);
	MUST_BE(call_past(node.cq->ops, node.cq->ops->size, node.cq),
		-FI_ENOSYS);
	MUST_BE(call_past(node.ep->ops, node.ep->ops->size, node.ep),
		-FI_ENOSYS);
	MUST_BE(call_past(node.domain->ops, node.domain->ops->size,
			  node.domain),
		-FI_ENOSYS);
}
