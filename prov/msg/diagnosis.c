/* SPDX-License-Identifier: BSD-2-Clause */
/* Why a peer was not reached. */
#include <errno.h>

#include "diagnosis.h"
#include "resil_inventory.h"

#define OTHER_NETWORK_FIX \
	"if another interface joins the nodes, name it in FI_RESIL_HCA"
#define FIREWALL_FIX                                                         \
	"allow TCP between the nodes on that network; \"nft list ruleset\" " \
	"on %s shows the rules"

struct evidence {
	const struct resil_waiter *waiter;
	const struct resil_failure *failure;
	const struct resil_transport *transport;
	struct resil_inventory inventory;
	struct resil_ip source, dest;
	/* Ours; NULL if the source is a wildcard, or is gone. */
	const struct resil_port *port;
	const struct resil_address *address;
	/* The peer's address is one of this host's. */
	bool is_local;
};

static void conclude(struct resil_finding *finding, enum resil_cause cause,
		     const char *observed)
{
	finding->cause = cause;
	resil_text_add(&finding->text, "%s", observed);
}

/* What the error says by itself. */
static void go_by_error(const struct resil_failure *failure,
			struct resil_finding *finding)
{
	finding->cause = RESIL_CONNECT_FAILED;
	if (failure->err == RESIL_ERR_MISMATCH) {
		conclude(finding, RESIL_FAILOVER_MISMATCH,
			 resil_settings()->failover ?
				 "it has failover off, or another version of "
				 "it" :
				 "it has failover on, and this process has it "
				 "off");
		return;
	}
	if (!failure->passing)
		return;
	if (failure->rejected) {
		conclude(finding, RESIL_CONNECT_REJECTED,
			 "the peer rejects the request");
		return;
	}

	switch (failure->err) {
	case ECONNREFUSED:
		conclude(finding, RESIL_CONNECT_REFUSED,
			 "nothing listens on that port");
		break;
	case ENETUNREACH:
	case ENETDOWN:
	case ENODEV:
		conclude(finding, RESIL_CONNECT_UNREACHABLE,
			 "there is no route to it");
		break;
	case ETIMEDOUT:
	case EHOSTUNREACH:
	case EHOSTDOWN:
		conclude(finding, RESIL_CONNECT_NO_ANSWER,
			 "its host does not answer");
		break;
	default:
		break;
	}
}

static bool finds_family(const struct evidence *evidence,
			 struct resil_finding *finding)
{
	if (evidence->source.family == evidence->dest.family)
		return false;
	conclude(finding, RESIL_FAMILY_MISMATCH,
		 evidence->dest.family == AF_INET ?
			 "its address is IPv4, and ours is IPv6" :
			 "its address is IPv6, and ours is IPv4");
	return true;
}

/* Of two requests that cross, one stands; here it never arrives. */
static bool finds_one_way(const struct evidence *evidence,
			  struct resil_finding *finding)
{
	const struct resil_failure *failure = evidence->failure;
	uint64_t called_at = evidence->waiter->peer->called_at;
	uint64_t since = evidence->waiter->since;

	if (evidence->transport->uses_hcas || evidence->is_local)
		return false;
	if (failure->has_crossed) {
		conclude(
			finding, RESIL_CONNECT_BLOCKED,
			"it answers that it is calling us itself, but its "
			"calls do not arrive, as with a firewall on this node");
		resil_text_add(&finding->fix, FIREWALL_FIX, "this node");
	} else if (!failure->rejected &&
		   called_at > since + (resil_now() - since) / 2) {
		conclude(finding, RESIL_CONNECT_BLOCKED,
			 "its calls reach us, but ours do not reach it, as "
			 "with a firewall on its node");
		resil_text_add(&finding->fix, FIREWALL_FIX, "that node");
	}
	return finding->text.len;
}

static bool finds_ban(const struct evidence *evidence,
		      struct resil_finding *finding)
{
	int err = evidence->failure->err;

	if (evidence->transport->uses_hcas ||
	    evidence->failure->stage == RESIL_STAGE_OPEN ||
	    (err != EACCES && err != EPERM))
		return false;
	conclude(finding, RESIL_CONNECT_BLOCKED,
		 "a firewall, a route or a security policy forbids it");
	resil_text_add(&finding->fix,
		       FIREWALL_FIX ", and \"ip route get\" the route", "both");
	return true;
}

static bool finds_own_address(const struct evidence *evidence,
			      struct resil_finding *finding)
{
	const struct resil_peer *peer = evidence->waiter->peer;
	int err = evidence->failure->err;

	/* verbs also says so if it cannot resolve the peer's. */
	if (evidence->transport->uses_hcas && evidence->port &&
	    err != EADDRINUSE)
		return false;
	return resil_diagnose_bind(peer->fabric, &peer->route.source, err,
				   finding);
}

/* A dead rank of this node looks the same, if there is another one here. */
static bool finds_clash(const struct evidence *evidence,
			struct resil_finding *finding)
{
	unsigned int here = resil_local_size();

	if (!evidence->is_local || evidence->failure->err != ECONNREFUSED ||
	    evidence->failure->rejected || !here || here >= resil_job_size())
		return false;
	if (here == 1) {
		conclude(finding, RESIL_ADDRESS_CLASH,
			 "that is this host's own address, but the job has no "
			 "other rank here");
		return true;
	}
	conclude(finding, RESIL_CONNECT_REFUSED,
		 "nothing listens on that port of this host's own address");
	resil_text_add(&finding->fix,
		       "if that peer is on this node, look for its own error; "
		       "if not, two nodes have the same address, so %s",
		       resil_causes[RESIL_ADDRESS_CLASH].fix);
	return true;
}

static bool finds_closed_handshake(const struct evidence *evidence,
				   struct resil_finding *finding)
{
	int err = evidence->failure->err;

	if (evidence->transport->uses_hcas ||
	    (err != ECONNRESET && err != ECONNABORTED && err != ENOTCONN &&
	     err != EPIPE && err != EIO && err != ENOPROTOOPT))
		return false;
	conclude(finding, RESIL_CONNECT_FAILED,
		 "something takes the connection, but does not complete the "
		 "handshake");
	resil_text_add(&finding->fix,
		       "\"ss -ltnp\" on that host shows whose port it is; if "
		       "it is the peer's, look for its own error, and see that "
		       "both use the same provider");
	return true;
}

static void suggest_others(const struct evidence *evidence,
			   enum resil_cause cause, struct resil_text *fix)
{
	const struct resil_inventory *inventory = &evidence->inventory;
	const struct resil_port *port;
	size_t listed = 0;

	for (size_t i = 0; i < inventory->count && listed < 4; i++) {
		port = &inventory->ports[i];
		if (port == evidence->port || port->loopback ||
		    resil_port_is_hca(port) != evidence->transport->uses_hcas ||
		    !resil_port_address(port))
			continue;
		resil_text_add(fix, listed++ ? ", " :
					       "; " OTHER_NETWORK_FIX
					       ": this node also has ");
		resil_text_port(fix, port);
	}
	/* The peer may be the one that has made a choice. */
	if (!listed && cause == RESIL_CONNECT_UNREACHABLE)
		resil_text_add(fix, "; " OTHER_NETWORK_FIX);
}

static bool is_silence(const struct resil_failure *failure)
{
	RESIL_FINDING(plain);

	go_by_error(failure, &plain);
	return plain.cause == RESIL_CONNECT_NO_ANSWER ||
	       plain.cause == RESIL_CONNECT_UNREACHABLE;
}

/* Silence may have its cause on this side. */
static bool finds_no_way(const struct evidence *evidence,
			 struct resil_finding *finding)
{
	const struct resil_address *address = evidence->address;

	if (!evidence->port || !is_silence(evidence->failure))
		return false;
	if (resil_port_problem(evidence->port, true, &finding->text) ==
		    RESIL_CAUSE_COUNT &&
	    !resil_ip_in_subnet(&evidence->dest, &address->ip) &&
	    !resil_has_gateway(address, &evidence->dest) &&
	    (resil_port_is_hca(evidence->port) || !evidence->is_local)) {
		resil_text_add(&finding->text, "it is on another subnet than ");
		resil_text_ip(&finding->text, &address->ip);
		resil_text_add(&finding->text, ", and %s has no route to it",
			       address->interface);
	}
	finding->cause = RESIL_CONNECT_UNREACHABLE;
	return finding->text.len;
}

static bool finds_neighbour(const struct evidence *evidence,
			    struct resil_finding *finding)
{
	const struct resil_address *address = evidence->address;
	enum resil_neighbour state;

	if (!evidence->port || !is_silence(evidence->failure))
		return false;
	state = resil_neighbour_state(address->interface, &evidence->dest,
				      resil_now() - evidence->waiter->since);
	if (state == RESIL_NEIGHBOUR_UNKNOWN)
		return false;
	conclude(finding, RESIL_CONNECT_NO_ANSWER, "its host does not answer");
	if (state == RESIL_NEIGHBOUR_SILENT) {
		resil_text_add(&finding->text, ", not even ARP on %s",
			       address->interface);
		resil_text_add(&finding->fix,
			       "check that the peer's host and its port are "
			       "up, and on the same switch or VLAN");
	} else if (evidence->transport->uses_hcas) {
		resil_text_add(&finding->text, ", except to ARP");
		resil_text_add(&finding->fix,
			       "run \"fi_resil doctor\" there, and \"fi_resil "
			       "ping\" on both nodes; on RoCE, see that "
			       "nothing drops UDP port 4791");
	} else {
		resil_text_add(&finding->text,
			       ", except to ARP, which points to a firewall");
		resil_text_add(&finding->fix, FIREWALL_FIX, "both");
	}
	return true;
}

static void weigh(struct evidence *evidence, struct resil_finding *finding)
{
	/* The surest come first. */
	static bool (*const tests[])(const struct evidence *evidence,
				     struct resil_finding *finding) = {
		finds_family, finds_own_address, finds_ban,
		finds_clash,  finds_one_way,	 finds_closed_handshake,
		finds_no_way, finds_neighbour,
	};
	const struct resil_address *unused;
	size_t i = 0;

	evidence->port = resil_inventory_find(
		&evidence->inventory, evidence->transport->uses_hcas,
		&evidence->source, &evidence->address);
	evidence->is_local = resil_inventory_find(&evidence->inventory, false,
						  &evidence->dest, &unused);
	while (i < RESIL_COUNT(tests) && !tests[i](evidence, finding))
		i++;
	if (i == RESIL_COUNT(tests))
		go_by_error(evidence->failure, finding);

	if (finding->cause != RESIL_CONNECT_NO_ANSWER &&
	    finding->cause != RESIL_CONNECT_UNREACHABLE)
		return;
	if (!finding->fix.len)
		resil_text_add(&finding->fix, "%s",
			       resil_causes[finding->cause].fix);
	suggest_others(evidence, finding->cause, &finding->fix);
}

/* A transport's own account stands in for the general one, if it has any. */
static void ask_transport(const struct resil_peer *peer,
			  struct resil_finding *finding)
{
	RESIL_FINDING(plain);

	go_by_error(&peer->last_failure, &plain);
	finding->cause = peer->fabric->transport->explain(
		&peer->route.dest, &peer->last_failure, plain.cause,
		&finding->text);
	if (!finding->text.len)
		resil_text_add(&finding->text, "%s", plain.text.buf);
}

void resil_diagnose_connect(const struct resil_waiter *waiter,
			    struct resil_finding *finding)
{
	const struct resil_peer *peer = waiter->peer;
	struct evidence evidence = {waiter, &peer->last_failure,
				    peer->fabric->transport};

	if (evidence.transport->explain) {
		ask_transport(peer, finding);
	} else if (evidence.failure->err == RESIL_ERR_MISMATCH ||
		   !resil_addr_is_ip(&peer->route.source) ||
		   !resil_ip_of(&peer->route.source.sa, &evidence.source) ||
		   !resil_ip_of(&peer->route.dest.sa, &evidence.dest) ||
		   resil_inventory_read(&evidence.inventory)) {
		go_by_error(evidence.failure, finding);
	} else {
		weigh(&evidence, finding);
		resil_inventory_free(&evidence.inventory);
	}
}
