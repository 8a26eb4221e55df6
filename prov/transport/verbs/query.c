/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "query.h"
#include "resil_backoff.h"

#define NAME_SERVER_PORT "5678"

static bool is_silent(const struct addrinfo *address, uint64_t end)
{
	struct pollfd done = {
		socket(address->ai_family,
		       SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		POLLOUT,
	};
	int ready = 1;

	if (done.fd < 0)
		return false;
	if (connect(done.fd, address->ai_addr, address->ai_addrlen) &&
	    errno == EINPROGRESS) {
		do {
			ready = poll(&done, 1, resil_ms_until(end));
		} while (ready < 0 && errno == EINTR);
	}
	close(done.fd);
	return !ready;
}

/* verbs would wait in connect() for two minutes, if the first address is so. */
static bool name_server_is_silent(const char *node, const char *port,
				  uint64_t patience)
{
	struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *addresses;
	bool silent;

	if (getaddrinfo(node, port, &wanted, &addresses))
		return false;
	silent = is_silent(addresses, resil_after(resil_now(), patience));
	freeaddrinfo(addresses);
	return silent;
}

/* For a DGRAM entry, verbs asks a name server on the destination, over tcp. */
int resil_verbs_narrow(const char *node, uint64_t flags, struct fi_info *hints)
{
	const char *port = getenv("FI_VERBS_DGRAM_NAME_SERVER_PORT");
	uint64_t patience = RESIL_ANSWER_TIME;
	RESIL_TEXT(waited, 32);

	if (!node || flags & FI_SOURCE || !hints->ep_attr ||
	    hints->ep_attr->type == FI_EP_MSG ||
	    hints->ep_attr->type == FI_EP_RDM)
		return 0;
	if (hints->ep_attr->type == FI_EP_DGRAM)
		patience = RESIL_MAX(patience, resil_settings()->retry.timeout);
	port = port ? port : NAME_SERVER_PORT;
	if (!name_server_is_silent(node, port, patience))
		return 0;

	if (hints->ep_attr->type != FI_EP_DGRAM) {
		hints->ep_attr->type = FI_EP_MSG;
		return 0;
	}
	resil_text_duration(&waited, patience);
	resil_report(
		RESIL_CONNECT_NO_ANSWER,
		"cannot look up the datagram address of %s: its tcp port "
		"%s, where verbs has its name server, gave no answer in %s",
		node, port, waited.buf);
	return -FI_ENODATA;
}

/* XRC frees its rdma_cm id once connected, and allows one completion queue. */
bool resil_verbs_supports(const struct fi_info *entry,
			  const struct fi_info *hints)
{
	if (entry->ep_attr->protocol != FI_PROTO_RDMA_CM_IB_XRC)
		return true;
	if (resil_env_flag("FI_VERBS_PREFER_XRC") ||
	    (hints && hints->ep_attr &&
	     hints->ep_attr->protocol == FI_PROTO_RDMA_CM_IB_XRC))
		resil_report(RESIL_XRC_UNUSED,
			     "XRC is asked for, but %s is not offered",
			     entry->domain_attr->name);
	return false;
}
