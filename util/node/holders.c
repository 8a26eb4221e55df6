/* SPDX-License-Identifier: BSD-2-Clause */
/* The adapters' resources by process, from RDMA netlink. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>

#include "holders.h"

const char *const resource_names[RESOURCE_COUNT] = {"pd", "cq", "qp", "mr",
						    "cm_id"};

static const struct {
	int command;
	int table;
} dumps[RESOURCE_COUNT] = {
	{RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD},
	{RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQ},
	{RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP},
	{RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR},
	{RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID},
};

struct listing {
	struct adapter *adapter;
	enum resource resource;
};

static struct nlattr *within(const struct nlattr *nest, int type)
{
	return nla_find(nla_data(nest), nla_len(nest), type);
}

static void read_summary(const struct nlattr *summary, struct adapter *adapter)
{
	struct nlattr *entry, *name, *count;
	int left, i;

	nla_for_each_nested(entry, summary, left)
	{
		name = within(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME);
		count = within(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
		for (i = 0; name && count && i < RESOURCE_COUNT; i++) {
			if (!nla_strcmp(name, resource_names[i]))
				adapter->used[i] = nla_get_u64(count);
		}
	}
}

static int add_adapter(struct nl_msg *message, void *arg)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct nlattr *index =
		nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct nlattr *name =
		nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_DEV_NAME);
	struct nlattr *summary =
		nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_RES_SUMMARY);
	struct adapters *adapters = arg;
	struct adapter *adapter;

	if (!index || !name || !summary)
		return NL_SKIP;
	adapter = realloc(adapters->list,
			  (adapters->count + 1) * sizeof(*adapter));
	if (!adapter)
		return -NLE_NOMEM;
	adapters->list = adapter;
	adapter += adapters->count++;
	*adapter = (struct adapter){nla_get_u32(index)};
	(void) nla_strlcpy(adapter->name, name, sizeof(adapter->name));
	read_summary(summary, adapter);
	return NL_OK;
}

static struct holder *holder_for(struct adapter *adapter, pid_t pid)
{
	struct holder *holders = adapter->holders;
	size_t i;

	for (i = adapter->holder_count; i--;) {
		if (holders[i].pid == pid)
			return &holders[i];
	}
	holders = realloc(holders,
			  (adapter->holder_count + 1) * sizeof(*holders));
	if (!holders)
		return NULL;
	adapter->holders = holders;
	holders[adapter->holder_count] = (struct holder){pid};
	return &holders[adapter->holder_count++];
}

static int add_resources(struct nl_msg *message, void *arg)
{
	const struct listing *listing = arg;
	struct nlattr *table = nlmsg_find_attr(nlmsg_hdr(message), 0,
					       dumps[listing->resource].table);
	struct nlattr *entry, *pid;
	struct holder *holder;
	int left;

	if (!table)
		return NL_SKIP;
	nla_for_each_nested(entry, table, left)
	{
		if (within(entry, RDMA_NLDEV_ATTR_RES_KERN_NAME))
			continue;
		pid = within(entry, RDMA_NLDEV_ATTR_RES_PID);
		holder = holder_for(listing->adapter,
				    pid ? (pid_t) nla_get_u32(pid) : 0);
		if (!holder)
			return -NLE_NOMEM;
		holder->held[listing->resource]++;
	}
	return NL_OK;
}

static int dump(struct nl_sock *socket, int command, uint32_t *index,
		nl_recvmsg_msg_cb_t take, void *arg)
{
	struct nl_msg *request = nlmsg_alloc_simple(
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
	int ret = request ? nl_socket_modify_cb(socket, NL_CB_VALID,
						NL_CB_CUSTOM, take, arg) :
			    -NLE_NOMEM;

	if (!ret && index)
		ret = nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *index);
	if (!ret)
		ret = nl_send_auto(socket, request);
	nlmsg_free(request);
	return ret < 0 ? ret : nl_recvmsgs_default(socket);
}

static int list_holders(struct nl_sock *socket, struct adapter *adapter)
{
	struct listing listing = {adapter};
	int ret = 0;

	for (; !ret && listing.resource < RESOURCE_COUNT; listing.resource++) {
		if (adapter->used[listing.resource])
			ret = dump(socket, dumps[listing.resource].command,
				   &adapter->index, add_resources, &listing);
	}
	return ret;
}

const char *adapters_read(struct adapters *adapters)
{
	struct nl_sock *socket = nl_socket_alloc();
	int ret = socket ? nl_connect(socket, NETLINK_RDMA) : -NLE_NOMEM;
	size_t i;

	*adapters = (struct adapters){0};
	if (!ret) {
		nl_socket_disable_auto_ack(socket);
		nl_socket_enable_msg_peek(socket);
		ret = dump(socket, RDMA_NLDEV_CMD_RES_GET, NULL, add_adapter,
			   adapters);
	}
	for (i = 0; !ret && i < adapters->count; i++)
		ret = list_holders(socket, &adapters->list[i]);
	nl_socket_free(socket);
	return ret ? nl_geterror(ret) : NULL;
}

void adapters_free(struct adapters *adapters)
{
	size_t i;

	for (i = 0; i < adapters->count; i++)
		free(adapters->list[i].holders);
	free(adapters->list);
}
