/* SPDX-License-Identifier: BSD-2-Clause */
/* Why a local address or port could not be had. */
#include <errno.h>
#include <stdlib.h>

#include "diagnosis.h"
#include "resil_inventory.h"

#define FIRST_FREE_PORT 1024

/* True if it is a wildcard, or if that cannot be told. */
static bool is_ours(const struct resil_fabric *fabric,
		    const struct resil_addr *own, struct resil_finding *finding)
{
	static const uint8_t any[sizeof(((struct resil_ip *) 0)->bytes)];
	bool hcas = fabric->transport->uses_hcas, found;
	const struct resil_address *unused;
	struct resil_inventory inventory;
	struct resil_ip ip;

	if (!resil_ip_of(&own->sa, &ip) ||
	    !memcmp(ip.bytes, any, sizeof(any)) ||
	    resil_inventory_read(&inventory))
		return true;
	found = resil_inventory_find(&inventory, hcas, &ip, &unused);
	if (!found) {
		finding->cause = RESIL_ADDRESS_NOT_LOCAL;
		resil_text_add(&finding->text,
			       "no %s here has that local address; there are: ",
			       hcas ? "adapter" : "interface");
		resil_text_ports(&finding->text, &inventory, hcas);
	}
	resil_inventory_free(&inventory);
	return found;
}

static void describe_kernel_range(struct resil_finding *finding)
{
	unsigned int range[2];

	finding->cause = RESIL_PORTS_EXHAUSTED;
	resil_text_add(&finding->text,
		       "no local port of net.ipv4.ip_local_port_range ");
	if (resil_local_port_range(range))
		resil_text_add(&finding->text, "(%u to %u) ", range[0],
			       range[1]);
	resil_text_add(&finding->text, "is free");
	resil_text_add(
		&finding->fix,
		"widen that range; \"ss -tan\" shows what holds the ports");
}

bool resil_diagnose_bind(const struct resil_fabric *fabric,
			 const struct resil_addr *own, int err,
			 struct resil_finding *finding)
{
	uint16_t port = resil_addr_port(own);

	if (err == EACCES && port && port < FIRST_FREE_PORT) {
		finding->cause = RESIL_PORT_TAKEN;
		resil_text_add(&finding->text,
			       "a port below %d needs privilege",
			       FIRST_FREE_PORT);
		resil_text_add(&finding->fix, "choose a higher port");
	} else if ((err != EADDRINUSE && err != EADDRNOTAVAIL &&
		    err != ENODEV) ||
		   !is_ours(fabric, own, finding) || err == ENODEV) {
		return finding->text.len;
	} else if (port) {
		finding->cause = RESIL_PORT_TAKEN;
		resil_text_add(&finding->text, "local port %u is in use", port);
	} else {
		describe_kernel_range(finding);
	}
	return true;
}

/* tcp tries each port of this range for a listener, and gives this error. */
static bool finds_tcp_range(const struct resil_fabric *fabric,
			    const struct resil_addr *own, int err,
			    struct resil_finding *finding)
{
	const char *low = getenv("FI_TCP_PORT_LOW_RANGE"),
		   *high = getenv("FI_TCP_PORT_HIGH_RANGE");

	if (!fabric->transport->uses_interfaces || !high ||
	    resil_addr_port(own) || (err != EADDRNOTAVAIL && err != EADDRINUSE))
		return false;
	if (!is_ours(fabric, own, finding))
		return true;
	finding->cause = RESIL_PORTS_EXHAUSTED;
	resil_text_add(&finding->text,
		       "%s from FI_TCP_PORT_LOW_RANGE (%.20s) to "
		       "FI_TCP_PORT_HIGH_RANGE (%.20s)",
		       err == EADDRINUSE ? "another process has just taken the "
					   "same one of the ports" :
					   "others have all the ports",
		       low ? low : "0", high);
	resil_text_add(&finding->fix,
		       "widen that range: each endpoint on the node needs a "
		       "port, and an MPI rank may have several");
	return true;
}

void resil_report_listen(const struct resil_fabric *fabric,
			 const struct resil_addr *own, int ret)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_FINDING(finding);

	/* These have their own messages, or are the program's mistakes. */
	if (fabric->transport->explain || !resil_addr_is_ip(own) ||
	    ret == -FI_EMFILE || ret == -FI_ENOMEM || ret == -FI_ENOSYS ||
	    -ret >= FI_ERRNO_OFFSET)
		return;
	if (!finds_tcp_range(fabric, own, -ret, &finding) &&
	    !resil_diagnose_bind(fabric, own, -ret, &finding)) {
		finding.cause = RESIL_BACKEND_UNUSABLE;
		resil_text_add(&finding.text, "%s", fi_strerror(-ret));
		resil_text_add(&finding.fix,
			       "run again with FI_LOG_LEVEL=warn to see the "
			       "backend's own account");
	}
	resil_text_add(&text, "cannot listen on ");
	resil_text_addr(&text, own);
	resil_text_add(&text, " over %s: %s", fabric->backend,
		       finding.text.buf);
	(void) resil_report_event(&(struct resil_event){
		finding.cause, text.buf,
		finding.fix.len ? finding.fix.buf : NULL});
}
