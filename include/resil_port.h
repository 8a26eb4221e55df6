/* SPDX-License-Identifier: BSD-2-Clause */
/* The host's ports as plain data, and what can be told from that.  Pure. */
#ifndef RESIL_PORT_H
#define RESIL_PORT_H

#include <net/if.h>
#include <sched.h>

#include "resil_cause.h"
#include "resil_text.h"

/* An IP address with the length of its subnet's prefix.  family 0: none. */
struct resil_ip {
	int family;
	unsigned prefix;
	uint8_t bytes[16];
};

/* "10.1.0.0/16", or an address alone. */
bool resil_ip_parse(struct resil_span text, struct resil_ip *ip);
/* False for NULL or another family. */
bool resil_ip_of(const struct sockaddr *sa, struct resil_ip *ip);
bool resil_ip_equal(const struct resil_ip *a, const struct resil_ip *b);
bool resil_ip_in_subnet(const struct resil_ip *ip,
			const struct resil_ip *subnet);
bool resil_ip_is_link_local(const struct resil_ip *ip);
void resil_text_ip(struct resil_text *text, const struct resil_ip *ip);

struct resil_address {
	char interface[IF_NAMESIZE];
	struct resil_ip ip;
	/* Its interface is up and has a carrier. */
	bool running;
	/* Its interface answers ARP for other interfaces' addresses too. */
	bool loose_arp;
	/* The newest RoCE version that has a GID for it; 0 if none. */
	unsigned roce_version;
};

enum resil_port_kind {
	/* No HCA's port, but a network interface: tcp's kind of port. */
	RESIL_PORT_INTERFACE,
	RESIL_PORT_INFINIBAND,
	RESIL_PORT_ROCE,
	RESIL_PORT_IWARP,
};

enum resil_port_state {
	RESIL_PORT_DOWN,
	/* The cable is in, but no subnet manager has configured it. */
	RESIL_PORT_WAITING,
	RESIL_PORT_ACTIVE,
};

#define RESIL_DEVICE_NAME_SIZE 64
#define RESIL_MAX_ADDRESSES    32
#define RESIL_MAX_GIDS	       32

struct resil_gid {
	uint8_t bytes[16];
	unsigned roce_version;
	char interface[IF_NAMESIZE];
};

struct resil_port {
	enum resil_port_kind kind;
	/* The HCA, or the interface. */
	char name[RESIL_DEVICE_NAME_SIZE];
	unsigned number;
	enum resil_port_state state;
	/* In Mb/s; 0 if unknown. */
	unsigned long rate;
	/* Of its interface; 0 if unknown. */
	uint32_t mtu;
	cpu_set_t local_cpus;
	bool loopback;
	/* A bridge, a tunnel or the like, with no adapter beneath. */
	bool is_virtual;

	/* Its node under /dev/infiniband, and why this user cannot open it, or
	 * 0. */
	char node[16];
	int node_error;
	bool has_driver;
	/* It has no interface in this process's network namespace, which is not
	 * the host's. */
	bool is_elsewhere;

	/* Its interface, even if that has no address; may be empty. */
	char interface[IF_NAMESIZE];
	size_t gid_count;
	struct resil_gid gids[RESIL_MAX_GIDS];
	size_t address_count;
	struct resil_address addresses[RESIL_MAX_ADDRESSES];
};

struct resil_inventory {
	size_t count;
	/* In natural order of their names. */
	struct resil_port *ports;
	bool has_device_folder;
	/* The kernel shows these as HCAs; they are not among the ports. */
	bool has_efa;
	/* Why this user cannot open rdma_cm's node, or 0. */
	int rdma_cm_error;
};

static inline bool resil_port_is_hca(const struct resil_port *port)
{
	return port->kind != RESIL_PORT_INTERFACE;
}

/* Whether peers on other hosts can reach the port at this address. */
bool resil_address_works(const struct resil_port *port,
			 const struct resil_address *address);
/* The first that works, IPv4 before IPv6; NULL if none does. */
const struct resil_address *resil_port_address(const struct resil_port *port);

/*
 * What keeps the port from working, in words too; RESIL_CAUSE_COUNT if nothing.
 * "needs_ip" is false for DGRAM and for InfiniBand's own addresses.
 */
enum resil_cause resil_port_problem(const struct resil_port *port,
				    bool needs_ip, struct resil_text *text);
/* The same for all HCAs together: nothing, if one of their ports works. */
enum resil_cause resil_hca_problem(const struct resil_inventory *inventory,
				   bool needs_ip, struct resil_text *text);

#define RESIL_MOST_PATH_MTU 4096
/* RoCE's path MTU on an interface with that MTU; 0 if none fits. */
uint32_t resil_roce_payload(uint32_t mtu);

/* "mlx5_0:1", or an interface's name. */
void resil_text_port(struct resil_text *text, const struct resil_port *port);
/* Every HCA port, or every interface, with its address and state. */
void resil_text_ports(struct resil_text *text,
		      const struct resil_inventory *inventory, bool hcas);

/* Words the clash, if another port of this kind would answer ARP for the
 * address. */
bool resil_arp_clash(const struct resil_inventory *inventory,
		     const struct resil_port *port,
		     const struct resil_address *address,
		     struct resil_text *text, struct resil_text *fix);

#endif
