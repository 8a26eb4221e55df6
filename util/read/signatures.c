/* SPDX-License-Identifier: BSD-2-Clause */
/* The messages of other software that are known to point at a cause. */
#include "clues.h"

#define NO_MEMORY "cannot allocate memory"
#define NO_DATA	  "no data available"
/* Open MPI gives the call here, and the error a few lines further on. */
#define OPEN_MPI_CALL "failed an ofi libfabric library call"

static const char pin_failed[] = "memory could not be pinned, which is mostly "
				 "the limit and seldom a lack of memory";
static const char no_offer[] =
	"libfabric has nothing to offer, and does not say why: a port that is "
	"down or has no address, a device node, a misspelt interface, or the "
	"hints";
static const char no_route[] =
	"the queue pair could not reach the state RTR, because the local port "
	"has no route to the peer's address";
static const char two_ports[] =
	"rdma_cm refused to connect; with two ports on one subnet the address "
	"can resolve to the wrong one, and more attempts do not help";
static const char large_cq[] =
	"rxm may have asked for a larger completion queue than the device has; "
	"FI_UNIVERSE_SIZE=16 avoids that, and resil fits it by itself";
static const char no_listener[] =
	"the peer's host is up, but its process has died or not started";
static const char no_answer[] =
	"the peer did not answer: its host or link is down, a filter drops the "
	"traffic, or the ranks are on rails that do not meet";
static const char no_monitor[] = "a memory monitor did not start, so "
				 "registrations may be uncached and slow";
static const char peer_died[] =
	"the launcher lost a process, which follows from an earlier error";

/* clang-format off */
const struct signature signatures[] = {
	/* Offload to a Xeon Phi. */
	{LIKELY, RESIL_SCIF_COI_DOWN, {"connecttodaemon", "error"},
	 "COI could not reach its daemon on the card"},
	{LIKELY, RESIL_SCIF_COI_DOWN, {"0xc0087303", "econnrefused"},
	 "that ioctl is SCIF's connect, and nothing listens on the card's port"},
	{POSSIBLE, RESIL_SCIF_CARD_DOWN, {"0xc0087303", "enodev"},
	 "that ioctl is SCIF's connect, and the card is not online"},
	{POSSIBLE, RESIL_SCIF_COI_DOWN, {"no mic devices found"},
	 "COI reached no card: its daemon is down, or no card is online"},
	{LIKELY, RESIL_SCIF_DENIED, {"/dev/mic/scif", "permission denied"},
	 "the SCIF device did not open"},
	{LIKELY, RESIL_SCIF_NO_DEVICE, {"/dev/mic/scif", "no such file"},
	 "the SCIF device did not open"},

	/* Locked memory. */
	{LIKELY, RESIL_MEMLOCK_LOW, {"ibv_", "mr", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"ucm_create_services", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"create_cq", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"create_qp", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"mr_reg", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"rlimit_memlock is"},
	 "libibverbs warns of a limit too low to be of use"},
	{LIKELY, RESIL_MEMLOCK_LOW, {"memlock limits are set too low"}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"ofi ", "failed", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"fi_", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"libfabric:", NO_MEMORY}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"ret=-12 "}, pin_failed},
	{LIKELY, RESIL_MEMLOCK_LOW, {"error: " NO_MEMORY}, pin_failed, OPEN_MPI_CALL},
	{POSSIBLE, RESIL_MEMLOCK_LOW, {"known error not in list"},
	 "Open MPI says this when libfabric fails a send, as it does the first one under a low limit"},

	/* Routes and ports. */
	{LIKELY, RESIL_CONNECT_UNREACHABLE, {"modify_qp", "network is unreachable"}, no_route},
	{LIKELY, RESIL_CONNECT_UNREACHABLE, {"rtr", "network is unreachable"}, no_route},
	{LIKELY, RESIL_CONNECT_UNREACHABLE, {"rdma_resolve_", "unreachable"},
	 "rdma_cm found no route to the peer"},
	{POSSIBLE, RESIL_CONNECT_UNREACHABLE, {"dat_cr_accept", "dat_internal_error"},
	 "DAPL could not accept, as when its queue pair has no route to the peer"},
	{LIKELY, RESIL_ARP_UNSAFE, {"rdma_connect", "invalid argument"}, two_ports},
	{LIKELY, RESIL_ARP_UNSAFE, {"invalid argument (22)"}, two_ports, "rdma_connect error"},
	{POSSIBLE, RESIL_ARP_UNSAFE, {"rdma_connect error", "attempts"},
	 "MVAPICH gave up connecting through rdma_cm"},
	{LIKELY, RESIL_PORT_NO_ADDRESS, {"no valid ipoib interfaces"},
	 "verbs found no port with an IP address"},
	{LIKELY, RESIL_PORT_IS_DOWN, {"no active ports detected"},
	 "Open MPI found an adapter, but no port that is up"},
	{LIKELY, RESIL_NO_DRIVER, {"no userspace device-specific driver"},
	 "libibverbs found an adapter that it cannot drive"},
	{POSSIBLE, RESIL_NO_DRIVER, {"libibverbs", "couldn't load driver"},
	 "this matters only if it is the driver of this node's adapter"},
	{LIKELY, RESIL_NO_RDMA_CM, {"/dev/infiniband/rdma_cm", "no such file"},
	 "rdma_cm's node did not open"},
	{LIKELY, RESIL_NODE_MISSING, {"/dev/infiniband", "no such file"},
	 "a device node did not open"},
	{LIKELY, RESIL_NODE_UNREADABLE, {"/dev/infiniband", "permission denied"},
	 "a device node did not open"},

	/* The scheduler. */
	{LIKELY, RESIL_STALE_STATE, {"error configuring interconnect"},
	 "Slurm could not set up the fabric for a task; the task's number points at the node"},
	{POSSIBLE, RESIL_STALE_STATE, {"/dev/shm", "no space left on device"},
	 "files of killed jobs may have filled /dev/shm"},
	{POSSIBLE, RESIL_STALE_STATE, {"shm", "libfabric:", "file exists"},
	 "a killed job may have left its shared-memory file"},

	/* Caches of registrations. */
	{LIKELY, RESIL_KDREG_UNUSABLE, {"kdreg", "open failed", "busy"},
	 "a process can open /dev/kdreg once, and MPI has done so"},
	{LIKELY, RESIL_KDREG_UNUSABLE, {"kdreg device open failed"},
	 "/dev/kdreg is missing or unreadable"},
	{POSSIBLE, RESIL_KDREG_UNUSABLE, {"fi_domain", "resource busy"},
	 "over gni, this means that MPI holds /dev/kdreg"},
	{POSSIBLE, RESIL_UDREG_FULL, {"fi_enable", "no space left"},
	 "over gni, this means that MPI has taken all of udreg's entries"},
	{POSSIBLE, RESIL_CACHE_NONE, {"failed to start", "memory monitor"}, no_monitor},
	{POSSIBLE, RESIL_CACHE_NONE, {"syscall/userfaultfd"}, no_monitor},
	{POSSIBLE, RESIL_CACHE_NONE, {"libfabric:", "monitor not available"}, no_monitor},

	/* libfabric, and MPI over it. */
	{LIKELY, RESIL_FILES_EXHAUSTED, {"too many open files"},
	 "the process ran out of descriptors"},
	{LIKELY, RESIL_CONNECT_REJECTED, {"eager_limit mismatch"},
	 "rxm rejects a peer whose buffers have another size"},
	{POSSIBLE, RESIL_QUEUE_FITTED, {"fi_enable", "invalid argument"}, large_cq},
	{POSSIBLE, RESIL_QUEUE_FITTED, {"ep_enable", "invalid argument"}, large_cq},
	{POSSIBLE, RESIL_QUEUE_FITTED, {"unable to create verbs cq"}, large_cq},
	{POSSIBLE, RESIL_QUEUE_FITTED, {"error: invalid argument"}, large_cq, "library call (fi_enable"},
	{POSSIBLE, RESIL_PORT_NO_ADDRESS, {"fi_domain", NO_DATA},
	 "libfabric may have picked a port without an IP address, or run out of descriptors"},
	{POSSIBLE, RESIL_PORT_NO_ADDRESS, {"error: " NO_DATA},
	 "libfabric may have picked a port without an IP address", "library call (fi_domain"},
	{POSSIBLE, RESIL_BACKEND_UNUSABLE, {"fi_domain", "not implemented"},
	 "the provider is listed but does not open; over cxi, the job may have got no VNI"},
	{LIKELY, RESIL_BACKEND_UNUSABLE, {"fi_getinfo: -61"}, no_offer},
	{LIKELY, RESIL_BACKEND_UNUSABLE, {"getinfo", "ret=-61"}, no_offer},
	{LIKELY, RESIL_BACKEND_UNUSABLE, {"getinfo", "failed", NO_DATA}, no_offer},
	{POSSIBLE, RESIL_BACKEND_UNUSABLE, {"error: " NO_DATA}, no_offer, OPEN_MPI_CALL},
	{POSSIBLE, RESIL_CONNECT_REFUSED, {"ofi ", "failed", "connection refused"}, no_listener},
	{POSSIBLE, RESIL_CONNECT_REFUSED, {"fi_", "connection refused"}, no_listener},
	{POSSIBLE, RESIL_CONNECT_REFUSED, {"libfabric:", "connection refused"}, no_listener},
	{POSSIBLE, RESIL_CONNECT_REFUSED, {"cq_readerr", "connection refused"}, no_listener},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER, {"ofi ", "failed", "timed out"}, no_answer},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER, {"fi_", "timed out"}, no_answer},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER, {"ret=-110"}, no_answer},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER, {"transport retry counter exceeded"}, no_answer},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER, {"infiniband retry count"}, no_answer},

	{AFTERMATH, NO_CAUSE, {"message size", "bigger than supported"},
	 "the message is larger than the device takes; Soft-RoCE's largest is 8 MiB"},
	{AFTERMATH, NO_CAUSE, {"due to time limit"},
	 "if the job hung: plain libfabric waits for ever on a dead peer, on rails that do not meet, and under a memlock limit below about 33 MiB"},
	{AFTERMATH, NO_CAUSE, {"bad termination"}, peer_died},
	{AFTERMATH, NO_CAUSE, {"unexpected end-of-file"}, peer_died},
	{AFTERMATH, NO_CAUSE, {"mpi process died"}, peer_died},
	{AFTERMATH, NO_CAUSE, {"connect() failed", "connection refused"},
	 "this is about the launcher's own sockets, and not the fabric"},
	{AFTERMATH, NO_CAUSE, {"segmentation fault"},
	 "some libraries crash after an error that they do not check"},
};
/* clang-format on */

const size_t signature_count = RESIL_COUNT(signatures);
