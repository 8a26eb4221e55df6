/* SPDX-License-Identifier: BSD-2-Clause */
/* A local address or port that cannot be had is named as that. */
#include <sys/socket.h>

#include "node.h"

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "500ms", 1);
}

TEST_FILE(.setup = setup)

/* tcp binds when the passive endpoint is opened, and verbs when it listens. */
static int listen_at(const char *address, uint16_t port)
{
	struct node node = {FI_EP_MSG, .port = unused_port()};
	struct sockaddr_in own = address_of(address, port);
	struct fid_pep *pep;
	int ret;

	node_open(&node);
	memcpy(node.info->src_addr, &own, sizeof(own));
	ret = fi_passive_ep(node.fabric, node.info, &pep, NULL);
	if (!ret) {
		OK(fi_pep_bind(pep, &node.eq->fid, 0));
		ret = fi_listen(pep);
		OK(fi_close(&pep->fid));
	}
	node_close(&node);
	return ret;
}

TEST(port_that_is_taken)
{
	struct node holder = {FI_EP_RDM, .port = unused_port()};

	node_open(&holder);
	MUST_BE(listen_at(test_address(), holder.port), -FI_EADDRINUSE);
	MUST_CONTAIN(messages(), "error [port-taken]");
	MUST_CONTAIN(messages(),
		     format("local port %u is in use", holder.port));
}

TEST(port_that_needs_privilege)
{
	struct rlimit limit;

	skip_unless(!geteuid() &&
			    strtol(read_file("/proc/sys/net/ipv4/"
					     "ip_unprivileged_port_start"),
				   NULL, 10) > 80,
		    "needs root to give up, and ports that are kept for it");
	OK(getrlimit(RLIMIT_MEMLOCK, &limit));
	become_user(limit.rlim_max, limit.rlim_max);
	MUST_BE(listen_at(test_address(), 80), -FI_EACCES);
	MUST_CONTAIN(messages(), "a port below 1024 needs privilege");
}

TEST(address_of_another_host)
{
	MUST(listen_at("192.0.2.7", unused_port()));
	MUST_CONTAIN(messages(), "error [address-not-local]");
	MUST_CONTAIN(messages(), test_address());
}

static void take_the_only_port(void)
{
	struct sockaddr_in own = address_of("127.0.0.1", 40000);
	int sock = socket(AF_INET, SOCK_STREAM, 0);

	write_file("/proc/sys/net/ipv4/ip_local_port_range", "40000 40000", 11);
	OK(bind(sock, (struct sockaddr *) &own, sizeof(own)));
	OK(listen(sock, 1));
}

TEST(no_port_is_left, .variants = 2, .on = "tcp")
{
	struct node node = {FI_EP_RDM, .port = 7000},
		    peer = {FI_EP_RDM, .port = 7001};

	enter_own_network();
	take_the_only_port();
	if (_i) {
		MUST(listen_at("127.0.0.1", 0));
	} else {
		node_open(&node);
		node_open(&peer);
		MUST_BE(SETTLED(&node,
				fi_inject(node.ep, "x", 1,
					  node_insert(&node, peer.port))),
			-FI_EADDRNOTAVAIL);
	}
	MUST_CONTAIN(messages(), "error [ports-exhausted]");
	MUST_CONTAIN(messages(), "ip_local_port_range (40000 to 40000)");
}

static void hang_up_on_callers(struct peer parent, int port)
{
	struct sockaddr_in own = address_of("127.0.0.1", (uint16_t) port);
	int sock = socket(AF_INET, SOCK_STREAM, 0);

	OK(bind(sock, (struct sockaddr *) &own, sizeof(own)));
	OK(listen(sock, 8));
	tell(parent, 0);
	for (;;)
		close(accept(sock, NULL, NULL));
}

TEST(another_service_has_the_peers_port, .on = "tcp")
{
	uint16_t port = unused_port();
	struct peer service = peer_start(hang_up_on_callers, port);
	struct node node = {FI_EP_RDM};
	fi_addr_t peer;

	(void) hear(service);
	node_open(&node);
	peer = node_insert(&node, port);
	MUST(SETTLED(&node, fi_inject(node.ep, "x", 1, peer)) != -FI_EAGAIN);
	MUST_CONTAIN(messages(), "does not complete the handshake");
	MUST_CONTAIN(messages(), "ss -ltnp");
	peer_kill(service);
}
