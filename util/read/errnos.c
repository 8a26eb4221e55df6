/* SPDX-License-Identifier: BSD-2-Clause */
/* What an error number means when it comes from a fabric. */
#include <rdma/fi_errno.h>

#include "clues.h"

#define LARGEST_ERRNO 4095

struct known_errno {
	int number;
	const char *name;
	const char *meaning;
	/* The ids of causes that give it, the most common first. */
	const char *causes;
};

#define ERRNO(name) FI_##name, #name

/* clang-format off */
static const struct known_errno known[] = {
	{ERRNO(EPERM), "Access is denied. As -1 it may be just a call's failure value, as from fi_endpoint when descriptors run out.",
	 "device-node-denied files-exhausted cache-none"},
	{ERRNO(ENOENT), "A device node or a file is not there.",
	 "device-node-missing no-rdma-cm scif-no-device"},
	{ERRNO(EIO), "A transfer failed, mostly because a link or the peer went away.",
	 "peer-lost port-down"},
	{ERRNO(EAGAIN), "Try again. It is normal for a while; plain libfabric gives it for ever if the peer is dead or out of reach.",
	 "connect-refused connect-no-answer memlock-exhausted"},
	{ERRNO(ENOMEM), "Memory could not be pinned. That is mostly the limit on locked memory, and seldom a lack of memory.",
	 "memlock-low memlock-exhausted device-exhausted out-of-memory"},
	{ERRNO(EACCES), "A device node is closed to this user, or RMA named memory that no registration allows.",
	 "device-node-denied remote-access scif-denied scif-rma-refused"},
	{ERRNO(EBUSY), "From fi_domain over gni, MPI holds /dev/kdreg. From fi_close, the object is still in use.",
	 "kdreg-unusable"},
	{ERRNO(ENODEV), "The adapter or card is gone, or no adapter has that address.",
	 "no-device scif-card-down port-no-address"},
	{ERRNO(EINVAL), "From a connect, the address may have resolved to the wrong one of two ports, or the endpoint has failed before. From fi_enable, rxm's queue may be too large for the device.",
	 "arp-unsafe queue-fitted setting-invalid"},
	{ERRNO(EMFILE), "The process has run out of descriptors.", "files-exhausted"},
	{ERRNO(ENOSPC), "A table or /dev/shm is full. As a prov_errno of verbs, -28 is no errno: the peer rejected the request.",
	 "udreg-full shm-small stale-state"},
	{ERRNO(ENOSYS), "The provider lacks the call. From fi_domain over cxi, the job may have got no VNI.",
	 "no-vni unsupported backend-unusable"},
	{ERRNO(ENODATA), "libfabric has nothing to offer for the query, and does not say why.",
	 "port-down port-no-address device-node-missing device-node-denied no-rdma-cm provider-missing pin-unmatched hints-unmet"},
	{ERRNO(EMSGSIZE), "The message is larger than the endpoint's max_msg_size.", "message-too-long"},
	{ERRNO(EADDRINUSE), "Another process has the port, perhaps one of a job that is gone.", "port-taken stale-state"},
	{ERRNO(EADDRNOTAVAIL), "No port here has that address, or no local port number is free.",
	 "address-not-local ports-exhausted port-no-address port-no-gid"},
	{ERRNO(ENETDOWN), "The local port is down.", "port-down port-no-sm"},
	{ERRNO(ENETUNREACH), "The local port has no route to the peer.", "connect-unreachable port-no-gid"},
	{ERRNO(ECONNABORTED), "The connection broke.", "peer-lost port-down"},
	{ERRNO(ECONNRESET), "The peer went away while connected.", "peer-lost scif-card-lost"},
	{ERRNO(ENOTCONN), "The connection has ended, or was never made.", "peer-lost"},
	{ERRNO(ETIMEDOUT), "The peer did not answer in time.", "connect-no-answer connect-unreachable peer-lost"},
	{ERRNO(ECONNREFUSED), "Nothing listens on the peer's port, or the peer rejected the request.",
	 "connect-refused connect-rejected scif-coi-down"},
	{ERRNO(EHOSTDOWN), "The peer's host does not answer.", "connect-no-answer"},
	{ERRNO(EHOSTUNREACH), "The peer's host does not answer, or its address does not resolve.",
	 "connect-no-answer connect-unreachable"},
	{ERRNO(ECANCELED), "The operation was flushed because its connection ended. An earlier error says why.", "peer-lost"},
	{ENOEXEC, "ENOEXEC", "As a prov_errno of verbs, -8 is no errno: nothing listens on the peer's port.", "connect-refused"},
	{ERRNO(EFAULT), "A buffer is not mapped, or is a GPU's and the adapter cannot reach it.", "bad-buffer gpu-memory"},
	{ERRNO(EINTR)}, {ERRNO(E2BIG)}, {ERRNO(EBADF)},
	{ERRNO(ENOMSG)}, {EPROTO, "EPROTO"}, {ERRNO(EOVERFLOW)},
	{ERRNO(ENOPROTOOPT)}, {ERRNO(EOPNOTSUPP)}, {ERRNO(ENOBUFS)},
	{ERRNO(EISCONN)}, {ERRNO(ESHUTDOWN)}, {ERRNO(EALREADY)},
	{ERRNO(EINPROGRESS)}, {ERRNO(EREMOTEIO)}, {ERRNO(EKEYREJECTED)},
	/* Second names. */
	{ERRNO(EWOULDBLOCK)}, {ENOTSUP, "ENOTSUP"},

	{ERRNO(EOTHER), "The provider has no better code; its prov_errno or FI_LOG_LEVEL=warn may say more."},
	{ERRNO(ETOOSMALL), "A buffer given to the call cannot hold the result."},
	{ERRNO(EOPBADSTATE), "The object is in the wrong state for the call, as an endpoint is before fi_enable."},
	{ERRNO(EAVAIL), "The real error waits in the queue, for fi_cq_readerr or fi_eq_readerr."},
	{ERRNO(EBADFLAGS), "The provider does not take one of the flags."},
	{ERRNO(ENOEQ), "No event queue is bound."},
	{ERRNO(EDOMAIN), "The objects belong to different domains, or the domain is not valid."},
	{ERRNO(ENOCQ), "No completion queue is bound."},
	{ERRNO(ECRC), "Data arrived with a wrong checksum."},
	{ERRNO(ETRUNC), "The message was longer than the buffer that was posted for it.", "message-too-long"},
	{ERRNO(ENOKEY), "The memory key that is needed is not to be had."},
	{ERRNO(ENOAV), "No address vector is bound."},
	{ERRNO(EOVERRUN), "A queue overflowed, and entries are lost.", "receiver-overrun"},
	{ERRNO(ENORX), "The peer had no receive posted.", "receiver-overrun"},
	/* Newer than the oldest headers that resil builds with. */
	{270, "ENOMR", "The device takes no more memory registrations.", "device-exhausted"},
	{271, "EFIREWALLADDR", "The peer is behind a firewall, so it has to connect first."},
};
/* clang-format on */

/* The C library's name for it, or NULL. */
static const char *system_name(int number)
{
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 32)
	return strerrorname_np(number);
#else
	return NULL;
#endif
}

int errno_find(struct resil_span word)
{
	unsigned given;
	int number;
	size_t i;

	/* The second is the minus sign of typeset text. */
	if (!resil_span_skip(&word, "-"))
		(void) resil_span_skip(&word, "\xe2\x88\x92");
	if (resil_span_number(word, LARGEST_ERRNO, &given))
		return (int) given;

	(void) resil_span_skip(&word, "FI_");
	for (i = 0; i < RESIL_COUNT(known); i++) {
		if (resil_span_is(word, known[i].name))
			return known[i].number;
	}
	for (number = 1; number <= EHWPOISON; number++) {
		if (resil_span_is(word, strerror(number)) ||
		    (system_name(number) &&
		     resil_span_is(word, system_name(number))))
			return number;
	}
	return 0;
}

static json_t *list_causes(const char *ids)
{
	struct resil_span rest = resil_span_of(ids ? ids : ""), id;
	json_t *causes = json_array();

	while (resil_span_next(&rest, ' ', &id)) {
		if (cause_find(id) != NO_CAUSE)
			json_array_append_new(
				causes, cause_json(cause_find(id), false));
	}
	return causes;
}

json_t *errno_json(struct resil_span word)
{
	struct known_errno found = {errno_find(word)};
	bool is_system = found.number > 0 && found.number <= EHWPOISON;
	RESIL_TEXT(name, 32);
	size_t i;

	for (i = 0; i < RESIL_COUNT(known) && !found.name; i++) {
		if (known[i].number == found.number)
			found = known[i];
	}
	if (!found.name && !is_system)
		return NULL;
	if (!found.name)
		found.name = system_name(found.number);
	resil_text_add(&name, "%s%s", is_system ? "" : "FI_",
		       found.name ? found.name : "errno");
	return json_pack("{si ss ss? ss? so}", "errno", found.number, "name",
			 name.buf, "text",
			 is_system ? strerror(found.number) : NULL, "meaning",
			 found.meaning, "causes", list_causes(found.causes));
}
