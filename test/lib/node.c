/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>

#include "node.h"

bool on_verbs(void)
{
	return !strcmp(backend(), "verbs");
}

bool on_scif(void)
{
	return !strcmp(backend(), "scif");
}

bool on_tcp(void)
{
	return !strcmp(backend(), "tcp");
}

const char *test_address(void)
{
	const char *address = getenv("TEST_ADDRESS");

	return address ? address : "127.0.0.1";
}

const char *far_address(void)
{
	const char *address = getenv("TEST_FAR_ADDRESS");

	return address ? address : test_address();
}

const char *go_far(void)
{
	if (on_scif())
		setenv("SCIF_TEST_NODE", far_address(), 1);
	return far_address();
}

const char *shown_address(uint16_t port)
{
	if (on_scif())
		return port ? format("node %s port %u", test_address(), port) :
			      format("node %s", test_address());
	return port ? format("%s:%u", test_address(), port) : test_address();
}

void use_resil(void)
{
	setenv("FI_PROVIDER", format("resil;%s", backend()), 1);
}

void use_plain(void)
{
	setenv("FI_PROVIDER", backend(), 1);
	/* Without it, plain rxm does not start on Soft-RoCE. */
	setenv("FI_UNIVERSE_SIZE", "16", 1);
}

void use_hook(void)
{
	setenv("FI_PROVIDER", backend(), 1);
	setenv("FI_HOOK", "ofi_hook_resil", 1);
}

/*
 * Below the ephemeral range, so that no outgoing connection takes it.  Runs
 * that go on side by side each have a TEST_LANE, from 0 to 15.
 */
uint16_t unused_port(void)
{
	long first = 10000 + number_from("TEST_LANE", 0) * 1200;
	static int taken;
	struct sockaddr_in address;
	uint16_t port;
	int sock, busy;

	do {
		port = (uint16_t) (first + (getpid() * 64 + taken++) % 1200);
		address = address_of("127.0.0.1", port);
		sock = socket(AF_INET, SOCK_STREAM, 0);
		busy = bind(sock, (struct sockaddr *) &address,
			    sizeof(address));
		close(sock);
	} while (busy);
	return port;
}

struct sockaddr_in address_of(const char *host, uint16_t port)
{
	struct sockaddr_in address = {AF_INET, htons(port)};

	MUST_BE(inet_pton(AF_INET, host, &address.sin_addr), 1);
	return address;
}

struct fi_info *node_hints(const struct node *node)
{
	const char *provider = getenv("FI_PROVIDER");
	struct fi_info *hints = fi_allocinfo();

	MUST(hints);
	hints->ep_attr->type = node->type;
	hints->caps = node->caps ? node->caps : FI_MSG | FI_RMA;
	hints->mode = FI_RX_CQ_DATA;
	hints->addr_format = on_scif() || strchr(test_address(), ':') ?
				     FI_SOCKADDR_IN6 :
				     FI_SOCKADDR_IN;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR |
				      FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	if (node->like_mpi)
		hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
	if (node->by_offset)
		hints->domain_attr->mr_mode = 0;
	if (hints->caps & FI_HMEM)
		hints->domain_attr->mr_mode |= FI_MR_HMEM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = node->order;
	hints->domain_attr->threading = node->threading;
	hints->domain_attr->data_progress = node->progress;
	if (node->type == FI_EP_RDM && !node->progress)
		hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	if (node->shared_rx)
		hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	/*
	 * Newer releases would offer tcp's own RDM, which is another protocol.
	 */
	if (node->type == FI_EP_RDM && !node->native && provider &&
	    !strcmp(provider, backend()))
		hints->fabric_attr->prov_name =
			strdup(format("%s;ofi_rxm", backend()));
	return hints;
}

static void open_queues(struct node *node)
{
	struct fi_eq_attr eq_attr = {.wait_obj = node->wait};
	struct fi_cq_attr cq_attr = {.wait_obj = node->wait, .size = 4096};
	struct fi_cntr_attr cntr_attr = {.wait_obj = FI_WAIT_UNSPEC};
	struct fi_wait_attr wait_attr = {.wait_obj = FI_WAIT_UNSPEC};

	if (node->wait == FI_WAIT_SET)
		OK(fi_wait_open(node->fabric, &wait_attr, &node->wait_set));
	eq_attr.wait_set = cq_attr.wait_set = node->wait_set;
	cq_attr.format = node->cq_format ? node->cq_format : FI_CQ_FORMAT_DATA;

	if (node->type == FI_EP_MSG || node->caps & FI_COLLECTIVE)
		OK(fi_eq_open(node->fabric, &eq_attr, &node->eq, NULL));
	OK(fi_cq_open(node->domain, &cq_attr, &node->cq, node));
	if (node->counted)
		OK(fi_cntr_open(node->domain, &cntr_attr, &node->cntr, NULL));
	if (node->counts_each_kind) {
		OK(fi_cntr_open(node->domain, &cntr_attr, &node->send_cntr,
				NULL));
		OK(fi_cntr_open(node->domain, &cntr_attr, &node->recv_cntr,
				NULL));
		OK(fi_cntr_open(node->domain, &cntr_attr, &node->write_cntr,
				NULL));
		OK(fi_cntr_open(node->domain, &cntr_attr, &node->read_cntr,
				NULL));
	}
	if (node->shared_rx)
		OK(fi_srx_context(node->domain, node->info->rx_attr, &node->srx,
				  NULL));
}

struct fid_mr *node_register(struct node *node, void *buf, size_t len)
{
	static uint64_t key;
	struct fid_mr *mr;

	OK(fi_mr_reg(node->domain, buf, len,
		     FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ |
			     FI_REMOTE_WRITE,
		     0, ++key, 0, &mr, NULL));
	return mr;
}

struct fid_ep *node_endpoint(struct node *node, struct fi_info *info)
{
	struct fid_ep *ep;

	OK(fi_endpoint(node->domain, info, &ep, node));
	if (node->av)
		OK(fi_ep_bind(ep, &node->av->fid, 0));
	if (node->eq)
		OK(fi_ep_bind(ep, &node->eq->fid, 0));
	OK(fi_ep_bind(ep, &node->cq->fid,
		      FI_TRANSMIT | FI_RECV |
			      (node->selective ? FI_SELECTIVE_COMPLETION : 0)));
	if (node->min_multi_recv)
		OK(fi_setopt(&ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
			     &node->min_multi_recv, sizeof(size_t)));
	if (node->cntr)
		OK(fi_ep_bind(ep, &node->cntr->fid, FI_SEND | FI_RECV));
	if (node->counts_each_kind) {
		OK(fi_ep_bind(ep, &node->send_cntr->fid, FI_SEND));
		OK(fi_ep_bind(ep, &node->recv_cntr->fid, FI_RECV));
		OK(fi_ep_bind(ep, &node->write_cntr->fid, FI_WRITE));
		OK(fi_ep_bind(ep, &node->read_cntr->fid, FI_READ));
	}
	if (node->srx)
		OK(fi_ep_bind(ep, &node->srx->fid, 0));
	return ep;
}

void node_open(struct node *node)
{
	struct fi_av_attr av_attr = {.type = FI_AV_TABLE};
	struct fi_info *hints;

	node->type = node->type ? node->type : FI_EP_MSG;
	node->size = node->size ? node->size : MIB;
	node->address = node->address ? node->address : test_address();
	hints = node_hints(node);
	OK(fi_getinfo(TEST_API, node->address, format("%u", node->port),
		      node->client ? 0 : FI_SOURCE, hints, &node->info));
	fi_freeinfo(hints);

	OK(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	OK(fi_domain(node->fabric, node->info, &node->domain, NULL));
	open_queues(node);
	node->buf = calloc(1, node->size);
	node->mr = node_register(node, node->buf, node->size);
	node->desc = fi_mr_desc(node->mr);

	if (node->type == FI_EP_MSG && !node->client) {
		OK(fi_passive_ep(node->fabric, node->info, &node->pep, NULL));
		OK(fi_pep_bind(node->pep, &node->eq->fid, 0));
		OK(fi_listen(node->pep));
		return;
	}
	if (node->type == FI_EP_RDM)
		OK(fi_av_open(node->domain, &av_attr, &node->av, NULL));
	node->ep = node_endpoint(node, node->info);
	OK(fi_enable(node->ep));
}

void node_close(struct node *node)
{
	void *objects[] = {node->ep,	    node->srx,	     node->pep,
			   node->mr,	    node->av,	     node->cntr,
			   node->send_cntr, node->recv_cntr, node->write_cntr,
			   node->read_cntr, node->cq,	     node->eq,
			   node->wait_set,  node->domain,    node->fabric};
	int i;

	for (i = 0; i < COUNT(objects); i++) {
		if (objects[i])
			OK(fi_close(objects[i]));
	}
	fi_freeinfo(node->info);
	free(node->buf);
}

uint64_t node_rma_address(const struct node *node)
{
	return node->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ?
		       (uintptr_t) node->buf :
		       0;
}

fi_addr_t node_insert_at(struct node *node, const char *host, uint16_t port)
{
	struct fi_info *info = NULL;
	struct sockaddr_in address;
	fi_addr_t result;

	if (on_scif())
		OK(fi_getinfo(TEST_API, host, format("%u", port), 0, NULL,
			      &info));
	else
		address = address_of(host, port);
	MUST_BE(fi_av_insert(node->av, info ? info->dest_addr : &address, 1,
			     &result, 0, NULL),
		1);
	fi_freeinfo(info);
	return result;
}

fi_addr_t node_insert(struct node *node, uint16_t port)
{
	return node_insert_at(node, test_address(), port);
}

static struct fi_resil_ops *resil_ops(struct node *node)
{
	struct fi_resil_ops *ops;

	OK(fi_open_ops(&node->domain->fid, FI_RESIL_OPS_1, 0, (void **) &ops,
		       NULL));
	return ops;
}

struct fi_resil_counters node_counters(struct node *node)
{
	struct fi_resil_counters counters;

	OK(resil_ops(node)->get_counters(&counters, sizeof(counters)));
	return counters;
}

struct fi_resil_cause node_last_cause(struct node *node)
{
	struct fi_resil_cause cause;

	OK(resil_ops(node)->last_cause(&cause));
	return cause;
}

bool poll_event(struct node *node, struct cm_event *event)
{
	ssize_t ret;

	memset(event, 0, sizeof(*event));
	ret = fi_eq_read(node->eq, &event->type, event->room,
			 sizeof(event->room), 0);
	if (ret == -FI_EAGAIN)
		return false;

	if (ret == -FI_EAVAIL) {
		event->type = 0;
		MUST(fi_eq_readerr(node->eq, &event->error, 0) > 0);
	} else {
		MUST(ret >= (ssize_t) sizeof(event->entry));
		event->data_len = (size_t) ret - sizeof(event->entry);
	}
	return true;
}

void await_event(struct node *node, struct cm_event *event, uint32_t type)
{
	double end = seconds() + PATIENCE;

	while (!poll_event(node, event)) {
		MUST(seconds() < end);
		nap(0.001);
	}
	if (event->type != type)
		ck_abort_msg("event %u, error %d, instead of event %u",
			     event->type, event->error.err, type);
}

void node_accept(struct node *node)
{
	struct cm_event event;

	await_event(node, &event, FI_CONNREQ);
	MUST(event.entry.fid == &node->pep->fid);
	node->ep = node_endpoint(node, event.entry.info);
	fi_freeinfo(event.entry.info);
	OK(fi_enable(node->ep));
	OK(fi_accept(node->ep, NULL, 0));
	await_event(node, &event, FI_CONNECTED);
	MUST(event.entry.fid == &node->ep->fid);
}

void node_connect(struct node *node)
{
	struct cm_event event;

	OK(fi_connect(node->ep, node->info->dest_addr, NULL, 0));
	await_event(node, &event, FI_CONNECTED);
	MUST(event.entry.fid == &node->ep->fid);
}

bool poll_completion(struct node *node, struct fi_cq_err_entry *entry)
{
	ssize_t ret;

	memset(entry, 0, sizeof(*entry));
	ret = fi_cq_read(node->cq, entry, 1);
	if (ret == -FI_EAVAIL)
		ret = fi_cq_readerr(node->cq, entry, 0);
	MUST(ret == 1 || ret == -FI_EAGAIN);
	return ret == 1;
}

struct fi_cq_err_entry await_completion(struct node *node)
{
	double end = seconds() + PATIENCE;
	struct fi_cq_err_entry entry;

	while (!poll_completion(node, &entry)) {
		MUST(seconds() < end);
		relax();
	}
	return entry;
}

void await_successes(struct node *node, int count)
{
	while (count--)
		OK(await_completion(node).err);
}

void progress(struct node *node)
{
	(void) fi_cq_read(node->cq, NULL, 0);
	relax();
}

void progress_for(struct node *node, double duration)
{
	double end = seconds() + duration;

	while (seconds() < end)
		progress(node);
}

void progress_until_told(struct node *node, struct peer peer)
{
	while (!has_spoken(peer))
		progress(node);
	(void) hear(peer);
}

static unsigned char pattern(size_t at, uint64_t seed)
{
	return (unsigned char) (at + (at >> 8) * 7 + (at >> 16) * 13 +
				seed * 31);
}

void fill(unsigned char *buf, size_t len, uint64_t seed)
{
	size_t i;

	for (i = 0; i < len; i++)
		buf[i] = pattern(i, seed);
}

void verify(const unsigned char *buf, size_t len, uint64_t seed)
{
	size_t i;

	for (i = 0; i < len; i++) {
		if (buf[i] != pattern(i, seed))
			ck_abort_msg("byte %zu of %zu is wrong", i, len);
	}
}

void send_pattern(struct node *node, fi_addr_t peer, size_t len, uint64_t seed)
{
	fill(node->buf, len, seed);
	OK(SETTLED(node,
		   fi_send(node->ep, node->buf, len, node->desc, peer, node)));
	await_successes(node, 1);
}

void receive_pattern(struct node *node, size_t len, uint64_t seed)
{
	struct fi_cq_err_entry entry;

	OK(SETTLED(node,
		   fi_recv(node->srx ? node->srx : node->ep, node->buf,
			   node->size, node->desc, FI_ADDR_UNSPEC, node)));
	entry = await_completion(node);
	OK(entry.err);
	MUST(entry.op_context == node);
	if (node->cq_format != FI_CQ_FORMAT_CONTEXT)
		MUST_BE(entry.len, len);
	verify(node->buf, len, seed);
}
