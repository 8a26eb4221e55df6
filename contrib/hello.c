/* SPDX-License-Identifier: BSD-2-Clause */
/* The demo's program: ordinary libfabric calls that know nothing of resil. */
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRY(call) try((int) (call), #call)

static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_eq *eq;
static struct fid_cq *cq;

static void try(int ret, const char *call)
{
	if (ret >= 0)
		return;
	printf("%.*s: %s\n", (int) strcspn(call, "("), call, fi_strerror(-ret));
	exit(1);
}

static struct fi_info *open_fabric(enum fi_ep_type type, const char *port,
				   uint64_t flags)
{
	struct fi_eq_attr eq_attr = {.wait_obj = FI_WAIT_UNSPEC};
	struct fi_info *hints = fi_allocinfo(), *info;
	struct fi_cq_attr cq_attr = {0};

	hints->caps = FI_MSG | (type == FI_EP_RDM ? FI_DIRECTED_RECV : 0);
	hints->ep_attr->type = type;
	TRY(fi_getinfo(FI_VERSION(1, 15), "127.0.0.1", port, flags, hints,
		       &info));
	TRY(fi_fabric(info->fabric_attr, &fabric, NULL));
	TRY(fi_domain(fabric, info, &domain, NULL));
	TRY(fi_eq_open(fabric, &eq_attr, &eq, NULL));
	TRY(fi_cq_open(domain, &cq_attr, &cq, NULL));
	return info;
}

static struct fid_ep *open_endpoint(struct fi_info *info, struct fid *bound)
{
	struct fid_ep *ep;

	TRY(fi_endpoint(domain, info, &ep, NULL));
	TRY(fi_ep_bind(ep, bound, 0));
	TRY(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
	TRY(fi_enable(ep));
	return ep;
}

static struct fi_info *next_event(void)
{
	struct fi_eq_err_entry error = {0};
	struct fi_eq_cm_entry entry;
	uint32_t type;

	if (fi_eq_sread(eq, &type, &entry, sizeof(entry), -1, 0) > 0)
		return entry.info;
	TRY(fi_eq_readerr(eq, &error, 0));
	try(-error.err, "fi_connect");
	return NULL;
}

static void run_server(const char *port)
{
	struct fi_info *info = open_fabric(FI_EP_MSG, port, FI_SOURCE);
	struct fid_pep *pep;

	TRY(fi_passive_ep(fabric, info, &pep, NULL));
	TRY(fi_pep_bind(pep, &eq->fid, 0));
	TRY(fi_listen(pep));
	info = next_event();
	TRY(fi_accept(open_endpoint(info, &eq->fid), NULL, 0));
	(void) next_event();
}

static void run_client(const char *port)
{
	struct fi_info *info = open_fabric(FI_EP_MSG, port, 0);

	TRY(fi_connect(open_endpoint(info, &eq->fid), info->dest_addr, NULL,
		       0));
	(void) next_event();
	puts("connected");
}

static struct fid_ep *greet(struct fi_info *own, const char *port,
			    fi_addr_t *peer)
{
	struct fi_av_attr av_attr = {0};
	struct fid_av *av;
	struct fid_ep *ep;
	ssize_t ret;

	TRY(fi_av_open(domain, &av_attr, &av, NULL));
	ep = open_endpoint(own, &av->fid);
	TRY(fi_av_insertsvc(av, "127.0.0.1", port, peer, 0, NULL));
	while ((ret = fi_inject(ep, "hello", 5, *peer)) == -FI_EAGAIN)
		(void) fi_cq_read(cq, NULL, 0);
	try((int) ret, "fi_inject");
	return ep;
}

static void run_sender(const char *port)
{
	fi_addr_t peer;

	(void) greet(open_fabric(FI_EP_RDM, port, 0), port, &peer);
	puts("sent");
}

/* Each of two waits for a second message, which neither sends. */
static void run_waiter(char *const ports[2])
{
	fi_addr_t peer;
	struct fid_ep *ep = greet(open_fabric(FI_EP_RDM, ports[0], FI_SOURCE),
				  ports[1], &peer);
	struct fi_cq_entry entry;
	char text[8];

	for (int i = 0; i < 2; i++) {
		TRY(fi_recv(ep, text, sizeof(text), NULL, peer, NULL));
		while (fi_cq_read(cq, &entry, 1) == -FI_EAGAIN)
			usleep(1000);
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "listen"))
		run_server(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "connect"))
		run_client(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "send"))
		run_sender(argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "wait"))
		run_waiter(argv + 2);
	else
		return puts("usage: hello listen|connect|send PORT, or wait "
			    "PORT PORT"),
		       2;
	return 0;
}
