/* SPDX-License-Identifier: BSD-2-Clause */
/* Known sentences, which say more than a call and its error do. */
#include "rules.h"

#define COMPLETION                                                    \
	"completion|cqe|wc$|vendor err|poll cq|polling cq|send desc " \
	"error|dto|"                                                  \
	"wr id$"

const char banner_term[] =
	"failed an ofi libfabric library call|failed to tcp connect|"
	"a system call failed during|system call failed on a tcp socket|"
	"rdma cm returned an event error|while trying to create an internal "
	"queue|requested component was not found";

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): terms span lines. */
const struct rule signature_rules[] = {
	/* What speaks against a cause. */
	{CONTRARY, RESIL_MEMLOCK_LOW,
	 {"memlock limit unlimited|kbytes l unlimited|ulimit l unlimited|"
	  "locked memory unlimited|memorylocked unlimited|"
	  "memlock unlimited|current unlimited"},
	 "here the limit is unlimited; see that it is so where the ranks "
	 "run",
	 .also = "device-exhausted out-of-memory"},
	{CONTRARY, RESIL_MEMLOCK_LOW,
	 {"psm3 can't open nic|cxil map|cxip do map"},
	 "this provider gives ENOMEM for other failures too"},
	{CONTRARY, RESIL_PORT_IS_DOWN,
	 {"port active$|state active$|link up$|link becomes ready"},
	 "here a port is up; see whether it is the same one, and later"},
	{CONTRARY, RESIL_NO_DEVICE,
	 {"hca id$|net ib using"},
	 "here a device is found, so only some nodes or programs can lack "
	 "it"},
	{CONTRARY, RESIL_NO_DRIVER,
	 {"hca id$|net ib using"},
	 "here a device is found, so the job's adapter may have its driver"},

	/* Debugging output has errors that are none, as each provider is tried. */
	{HINT, RESIL_WRONG_INTERFACE,
	 {"nccl info", "using 0 docker|using docker|using 0 virbr|using virbr|"
	  "using 0 veth|using 0 br$"},
	 "NCCL chose a bridge that ends at this host"},
	{HINT, RESIL_NO_DEVICE,
	 {"nccl info net ib no device found"},
	 "NCCL finds no adapter and uses sockets, which is right on a "
	 "host without one"},
	{HINT, RESIL_CONNECT_REFUSED,
	 {"nccl info", "connect", "ECONNREFUSED"},
	 "NCCL's connect was refused, and it tries again",
	 .also = "wrong-interface connect-blocked"},
	{HARMLESS, NO_CAUSE,
	 {"<info$|<debug$|<trace$|nccl info|nccl trace|ucx debug|ucx trace|"
	  "ucx info$|ucx data$|cls debug|hg debug"}},

	/* libfabric before 1.12 warns of each provider that declines. */
	{HINT, RESIL_BACKEND_UNUSABLE,
	 {"getinfo provider", "returned -61"},
	 "a provider declined, which matters only if the job needs that "
	 "one"},

	/* Offload to a Xeon Phi. */
	{LIKELY, RESIL_SCIF_COI_DOWN,
	 {"connecttodaemon", "error"},
	 "COI could not reach its daemon on the card"},
	{LIKELY, RESIL_SCIF_COI_DOWN,
	 {"0xc0087303", "ECONNREFUSED"},
	 "that ioctl is SCIF's connect, and nothing listens on the card's "
	 "port"},
	{POSSIBLE, RESIL_SCIF_CARD_DOWN,
	 {"0xc0087303", "ENODEV"},
	 "that ioctl is SCIF's connect, and the card is not online"},
	{POSSIBLE, RESIL_SCIF_COI_DOWN,
	 {"no mic devices found|cannot offload to mic"},
	 "COI reached no card: its daemon is down, or no card is online"},
	{LIKELY, RESIL_SCIF_DENIED,
	 {"dev mic scif", "EACCES"},
	 "the SCIF device did not open"},
	{LIKELY, RESIL_SCIF_NO_DEVICE,
	 {"dev mic scif", "ENOENT"},
	 "the SCIF device did not open"},

	/* The dynamic loader. */
	{HINT, RESIL_NO_DRIVER,
	 {"couldn't load driver"},
	 "this matters only if it is the driver of this node's adapter"},
	{HINT, RESIL_LIBRARY_MISMATCH,
	 {"no version information available"},
	 "the library is another build than the program was linked with"},
	{HINT, RESIL_LIBRARY_MISMATCH,
	 {"unable to open mca|component repository open|"
	  "component find unable|dlopen",
	  "undefined symbol|not found required by"},
	 "a plug-in is of another build; this matters only if the job "
	 "needs it"},
	{HINT, RESIL_LIBRARY_MISSING,
	 {"unable to open mca|component repository open|"
	  "component find unable|dlopen|ld preload|plugin|"
	  "failed to open lib",
	  "cannot open shared object|file not found|ENOENT"},
	 "a plug-in did not load; this matters only if the job needs it"},
	{HINT, RESIL_LIBRARY_MISSING,
	 {"failed to open libibverbs|perhaps a missing symbol|"
	  "cannot be preloaded"},
	 "an optional library did not load; this matters only if the job "
	 "needs it"},
	{LIKELY, RESIL_LIBRARY_MISSING,
	 {"error while loading shared libraries|library not loaded usr|"
	  "library not loaded opt|library not loaded rpath|"
	  "dyld library not loaded"},
	 "the program cannot start without the library"},
	{POSSIBLE, RESIL_LIBRARY_MISSING,
	 {"import error|os error", "cannot open shared object"},
	 "Python cannot load a module without the library"},
	{LIKELY, RESIL_LIBRARY_MISMATCH,
	 {"version", "not found required by"},
	 "the library that was found is older than the one of the build"},
	{LIKELY, RESIL_LIBRARY_MISMATCH,
	 {"symbol lookup error|relocation error|not defined in file"},
	 "the library that was found lacks a symbol"},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"wrong elf class|invalid elf header|in static tls block|"
	  "suspicious mpi execution environment"},
	 "the library that was found does not suit this program"},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"undefined symbol|symbol not found"},
	 "a library lacks a symbol, or the one that has it is not linked"},
	{POSSIBLE, RESIL_LIBRARY_MISSING,
	 {"cannot open shared object|dat library load failure|so not found|"
	  "so 0 not found|so 1 not found|cannot load libfabric|"
	  "failed to load libfabric|cannot load mpi library"},
	 "a library was not found"},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"mismatch in versions|different version of open mpi|"
	  "ucp version is incompatible|ucp api version is incompatible|"
	  "requested version is newer than library|incompatible ucx|"
	  "mismatched nccl version|wire version|incompatible psm|"
	  "unpack read past end of buffer|data unpack would read past|"
	  "pack data mismatch|unpack had inadequate space"},
	 "two parts of the job seem to be of different versions"},

	/* Memory. */
	{HINT, RESIL_OUT_OF_MEMORY,
	 {"memory limit at some point"},
	 "Slurm says this also when only the page cache reached the limit"},
	{LIKELY, RESIL_OUT_OF_MEMORY,
	 {"oom kill event|invoked oom killer|out of memory kill|"
	  "oom kill constraint|oom killed|exceeded job memory limit|"
	  "exceeded step memory limit|exceeded memory limit|term memlimit|"
	  "killed by the cgroup out of memory|oom killer terminated"},
	 "the kernel or the scheduler killed a process for its use of "
	 "memory"},
	{LIKELY, RESIL_OUT_OF_MEMORY,
	 {"srun error", "task", "out of memory"},
	 "Slurm saw the kernel kill a task for its use of memory"},
	{LIKELY, RESIL_OUT_OF_MEMORY,
	 {"cuda out of memory|cuda failure out of memory|cuda failure 2|"
	  "cuda error out of memory|hip out of memory|"
	  "hip error out of memory"},
	 "it is the GPU's memory that ran out, so lower the job's use of "
	 "that"},
	{LIKELY, RESIL_SHM_SMALL,
	 {"not enough space for", "shared memory backing|dev shm"},
	 "Open MPI found too little room for its shared memory"},
	{LIKELY, RESIL_SHM_SMALL,
	 {"not enough memory to write total of|insufficient shared memory|"
	  "not enough space in dev shm"},
	 "there is too little room for shared memory"},
	{HINT, RESIL_OUT_OF_MEMORY,
	 {"huge page|hugetlb", FAILED},
	 "it is huge pages that are lacking; see vm.nr_hugepages"},
	{POSSIBLE, RESIL_SHM_SMALL,
	 {"error while creating shared memory segment|"
	  "failed to extend dev shm"},
	 "NCCL could not make a file in /dev/shm"},

	/* Locked memory. */
	{LIKELY, RESIL_MEMLOCK_LOW,
	 {"rlimit memlock is"},
	 "libibverbs warns of a limit too low to be of use"},
	{LIKELY, RESIL_MEMLOCK_LOW,
	 {"ulimit l to unlimited current"},
	 "UCX could not pin memory, and found a limit set"},
	{POSSIBLE, RESIL_MEMLOCK_LOW,
	 {"while trying to register some memory|"
	  "error registering openib memory|cannot register vbuf|"
	  "vbuf pool allocation failed|memlock limit too small|"
	  "rlimit memlock too small|check ulimit l$|set max locked memory|"
	  "failed to register user buffer|memlock limits are set too low"},
	 "memory could not be pinned",
	 .also = "device-exhausted"},
	{LIKELY, RESIL_MEMLOCK_LOW,
	 {"while trying to allocate some locked memory"},
	 "Open MPI could not pin memory"},
	{POSSIBLE, RESIL_MEMLOCK_LOW,
	 {"max locked memory cannot modify limit|"
	  "can't propagate rlimit memlock|memorylocked can't remove limit"},
	 "the hard limit on locked memory is lower than was asked for"},
	{LIKELY, RESIL_MEMLOCK_LOW,
	 {"ucm create services", "ENOMEM"},
	 "DAPL could not pin its buffers"},
	{LIKELY, RESIL_MEMLOCK_LOW,
	 {"mmap of",
	  "rcvhdrq|rcvegrbuf|egrbuf|sendbufs|pio bufbase|sc credits|tidflow",
	  "EAGAIN"},
	 "the driver's mapping counts as locked memory, and fails so at "
	 "the limit"},
	{POSSIBLE, RESIL_MEMLOCK_LOW,
	 {"failure to post internal receive buffers|"
	  "failed to post internal rx|failed to allocate receive buffer"},
	 "the provider got no buffers for its receives, which it has to "
	 "pin",
	 .also = "out-of-memory"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"allow registering part of your physical memory"},
	 "the adapter's translation table covers too little memory",
	 .also = "memlock-low"},

	/* The kernel's drivers, and the adapter's events. */
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"async reg mr failed|insufficient uar space|pf log bar size"},
	 "the adapter seems to have reached a limit of its own"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"alloc uar|allocate uar", FAILED},
	 "the adapter gave no doorbell page", .also = "unsupported"},
	{LIKELY, RESIL_DEVICE_EXHAUSTED,
	 {"status limits exceeded|status no resources|"
	  "icm allocation failed|no free contexts|out of contexts|"
	  "failed to allocate mtt"},
	 "the adapter has reached a limit of its own"},
	{LIKELY, RESIL_DEVICE_EXHAUSTED,
	 {"reg mr opcode|create qp opcode|alloc pd opcode|"
	  "create cq opcode|create ah opcode",
	  "comp status 1", "ENOMEM"},
	 "EFA's firmware has reached a limit of its own"},
	{POSSIBLE, RESIL_PORT_NO_GID,
	 {"init2rtr qp", "status bad parameter"},
	 "the firmware refused the address or path of a queue pair",
	 .also = "mtu-mismatch driver-mismatch"},
	{POSSIBLE, RESIL_UNSUPPORTED,
	 {"status bad parameter|status bad operation"},
	 "the firmware refused a command's arguments",
	 .also = "driver-mismatch"},
	{LIKELY, RESIL_ADAPTER_FATAL,
	 {"device's health compromised|health poll fatal|"
	  "catastrophic error|event device fatal|pci slot is unavailable|"
	  "firmware internal error|will cause a leak of a command resource|"
	  "mlx4 catas|mlx5 health try recover|device is going to be reset"},
	 "the driver or the adapter reports a fatal state",
	 .context = "mlx|mthca|hfi1|ibv$|infiniband|net ib$|openfabrics|irdma|bnxt|"
	 "ucx"},
	{POSSIBLE, RESIL_ADAPTER_FATAL,
	 {"status internal error|status bad system state|"
	  "status bad resource state|no done completion|"
	  "fatal error 1 detected|aer uncorrected|pcie bus error|"
	  "device removal|has been removed|wait fw init|high temperature"},
	 "the adapter or its bus misbehaves, or is being reset",
	 .context = VERBS "|hfi1|irdma|bnxt"},
	{POSSIBLE, RESIL_ADAPTER_FATAL,
	 {"mlx5 core|mlx4 core|hfi1|irdma|bnxt re",
	  "probe of|probe with driver|load one failed|init one failed|"
	  "firmware over|failed to load firmware",
	  "fail|aborting"},
	 "the driver could not bring the adapter up",
	 .also = "driver-mismatch"},
	{POSSIBLE, RESIL_ADAPTER_FATAL,
	 {"insufficient power on the pcie|tx timeout|transmit timeout|"
	  "transmit queue 0 timed out"},
	 "the adapter lacks power, or has stopped sending",
	 .also = "link-lossy",
	 .context = "mlx|hfi1|ipoib|ib0"},
	{POSSIBLE, RESIL_PORT_NO_SM,
	 {"multicast join failed"},
	 "the subnet manager did not admit the port to IPoIB's group",
	 .also = "wrong-pkey mtu-mismatch"},
	{POSSIBLE, RESIL_CONNECT_UNREACHABLE,
	 {"neighbour table overflow|neighbor table overflow"},
	 "the kernel has no room for more peers' addresses; raise "
	 "net.ipv4.neigh.default.gc_thresh3"},
	{POSSIBLE, RESIL_GPU_MEMORY,
	 {"amd vi event logged|dmar dma read|dmar dma write|io page fault"},
	 "the IOMMU stopped a device's access to memory",
	 .also = "bad-buffer"},
	{HINT, RESIL_PCIE_DEGRADED,
	 {"available pcie bandwidth limited by|pcie bw is different than"},
	 "the kernel found the link slower than the device",
	 .context = "mlx|hfi1|irdma|bnxt"},
	{LIKELY, RESIL_DRIVER_MISMATCH,
	 {"disagrees about version of symbol|"
	  "does not support the kernel abi|kernel abi version|"
	  "driver abi version|invalid module format"},
	 "a module or library was built for another kernel or driver"},
	{POSSIBLE, RESIL_DRIVER_MISMATCH,
	 {"unknown symbol ib$|unknown symbol rdma|unknown symbol mlx|"
	  "unknown symbol in module|user major version|"
	  "couldn't read abi version|required key not available"},
	 "a module is not loaded, or is not the one that its user was "
	 "built for",
	 .also = "no-rdma-cm"},
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"ibv event port err|async event port error|port error event|"
	  "link down$|cable unplugged|cable error|port module event error"},
	 "a port's link went down",
	 .context = VERBS "|hfi1|ib0|irdma|bnxt|" CXI},
	{POSSIBLE, RESIL_PORT_NO_SM,
	 {"state initializing|state port init|state init$|"
	  "no subnet manager|sm lid 0x0|lid is 0|port lid is zero"},
	 "the port has a link and waits for a subnet manager",
	 .context = "infiniband|hfi|psm|ibstat"},
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"state down$|state port down|physical state polling|"
	  "physical state disabled|port state is not active|"
	  "port is not active|state is down|port not active|"
	  "couldn't find an active port"},
	 "a port is not up; see that it is the one that the job uses",
	 .also = "port-no-sm",
	 .context = VERBS "|psm3|hfi|ca type"},
	{POSSIBLE, RESIL_MTU_MISMATCH,
	 {"too long to send dropping|mtu does not match|mtu mismatch|"
	  "exceeds mtu|mtu is too large|requested mtu is higher|"
	  "frag needed|message too long mtu|small udp messages were|"
	  "mismatched mtu"},
	 "a packet or a setting is larger than the path's MTU"},

	/* rdma-core. */
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"no hfi units are active|no nic units are active|no active hcas|"
	  "no psm2 device is active|no psm3 device is active|no active ports found|"
	  "no active hfi|failed to find an active|no active port$|"
	  "has no active ports|no lid found for hfi"},
	 "no adapter has a port that is up", .also = "port-no-sm no-device"},
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"port number", "state is down|state is init"},
	 "that port is not up; see that it is the one that is meant",
	 .also = "port-no-sm wrong-interface"},
	{POSSIBLE, RESIL_NODE_UNREADABLE,
	 {"can't open umad port|can't open smi umad port"},
	 "the port's umad node is root's alone, is missing, or the port "
	 "is not InfiniBand",
	 .also = "device-node-missing port-down"},
	{POSSIBLE, RESIL_NODE_MISSING,
	 {"is ib umad module loaded|is ib uverbs module loaded"},
	 "a kernel module that makes the adapter's nodes is not loaded",
	 .also = "no-device"},
	{POSSIBLE, RESIL_DRIVER_MISMATCH,
	 {"module mlx|module ib$|module rdma|insert mlx|insert ib$|"
	  "insert rdma",
	  "does not exist|not found|could not"},
	 "the running kernel has no such module, or one that does not "
	 "fit it"},
	{POSSIBLE, RESIL_NO_DRIVER,
	 {"no userspace device specific driver|"
	  "couldn't open config directory"},
	 "libibverbs has no driver for an adapter, which matters if the "
	 "job needs that one"},
	{POSSIBLE, RESIL_NO_DEVICE,
	 {"no ib devices found|no ib device found|no rdma devices|"
	  "no rdma device found|did not detect any rdma|no ib port found|"
	  "no infiniband devices|no hcas found|no ib hca|no verbs devices|"
	  "no devices found|unable to find the infiniband|"
	  "couldn't find any ib|no rnic|no available rnic|no efa device|no hfi units|"
	  "detected no hfis"},
	 "no adapter was found",
	 .also = "no-user-driver device-node-missing",
	 .context = FABRIC "|ib$|hca|rnic|hfi"},
	{POSSIBLE, RESIL_NO_RDMA_CM,
	 {"unable to open rdma device|"
	  "unable to open dev infiniband rdma cm|rdma cm not found"},
	 "librdmacm could not open its device",
	 .also = "no-device"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"ib device", "not found|wasn't found"},
	 "the device that was named is not on this node",
	 .also = "no-device"},

	/* PSM, PSM2, PSM3 and opx. */
	{POSSIBLE, RESIL_EXEC_STACK,
	 {"mmap of status page|mmap of events|mmap of rcvhdrq tail",
	  "EPERM"},
	 "hfi1 refuses a read-only page that would be executable",
	 .also = "driver-mismatch"},
	{POSSIBLE, RESIL_DRIVER_MISMATCH,
	 {"assign context|assign ctxt|context info command|"
	  "user info command",
	  "EINVAL|inappropriate ioctl"},
	 "the driver did not take PSM's request: it is in a bad state, "
	 "or of another release",
	 .also = "device-exhausted"},
	{POSSIBLE, RESIL_DRIVER_MISMATCH,
	 {"driver initialization failure"},
	 "the adapter's driver did not set up a context",
	 .also = "device-exhausted memlock-low"},
	{POSSIBLE, RESIL_PORT_NO_SM,
	 {"make sure sm is running|couldn't get lid|unable to get lid|"
	  "can't get hfi lid"},
	 "the port has no LID",
	 .also = "port-down"},
	{POSSIBLE, RESIL_WRONG_PROVIDER,
	 {"psm3|psm2",
	  "no usable|unable to find any|no units|not running|is not up"},
	 "PSM finds no interface that it can drive",
	 .also = "port-down no-device"},
	{LIKELY, RESIL_DEVICE_EXHAUSTED,
	 {"assign context|assign ctxt", "EBUSY"},
	 "all of the adapter's contexts are in use"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"tx rx contexts exceeds limit"},
	 "psm2 gives a process one context, unless PSM2_MULTI_EP=1"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"no free infinipath contexts|no contexts available|"
	  "all contexts are busy|failed to allocate context|"
	  "exceed the number of available ofi contexts|"
	  "not enough usnic resources|context unavailable|"
	  "unable to open a context|too many endpoints|"
	  "unable to open hfi unit|active hfi device unable|active hfi devices unable"},
	 "the adapter seems to have no context left"},
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"assign context|can't open dev ipath", "ENETDOWN|network down"},
	 "the driver gives this if the link is down, and some if their "
	 "contexts are used up",
	 .also = "device-exhausted"},
	{POSSIBLE, RESIL_NO_DEVICE,
	 {"wait for device", "failed to appear"},
	 "PSM waited in vain for its adapter's node; it does so on hosts "
	 "without one",
	 .also = "wrong-provider"},
	{POSSIBLE, RESIL_WRONG_PROVIDER,
	 {"psm3 can't open nic|unable to initialize verbs nic"},
	 "psm3 could not open this interface or adapter; it is often "
	 "chosen for one that it cannot drive",
	 .also = "memlock-low"},
	{POSSIBLE, RESIL_WRONG_PROVIDER,
	 {"failed to get", "unit", "cpu set"},
	 "psm3 took an interface that it cannot place, as in a virtual "
	 "machine"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"can't open hfi unit|psm2 was unable to open an endpoint|"
	  "psm was unable to open an endpoint|psm ep open failed|"
	  "psm2 ep open|could not open device context|can't open dev ipath"},
	 "PSM did not get a context of the adapter",
	 .also = "port-down memlock-low no-device"},
	{POSSIBLE, RESIL_CONNECT_UNREACHABLE,
	 {"on a different subnet|different subnet"},
	 "the peer's port is on another subnet; psm3 needs "
	 "PSM3_ALLOW_ROUTERS=1 for that",
	 .also = "wrong-interface",
	 .context = "psm3"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"without nic in psm3 devices|endpoint could not be reached|"
	  "some endpoints could not be reached|shm device not enabled"},
	 "PSM has no device enabled that leads to the peer",
	 .also = "connect-unreachable"},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER,
	 {"psm2 ep connect|psm3 ep connect|psm ep connect",
	  "timed out|timeout"},
	 "PSM's peer did not answer in time; it may only be slow to start",
	 .also = "peer-stalled wrong-interface"},
	{POSSIBLE, RESIL_PMI_FAILED,
	 {"error obtaining unique transport key"},
	 "the launcher did not hand PSM the job's key"},
	{POSSIBLE, RESIL_WRONG_PKEY,
	 {"pkey|p key$|partition key",
	  "not found|invalid|mismatch|no valid|unable to find|partial membership|"
	  "error in setting|unable to get|failed to set|not in"},
	 "the partition's key is not usable on this port"},

	/* Slingshot. */
	{LIKELY, RESIL_NO_VNI,
	 {"vni not found|no vni|failed to find vni|invalid vni|"
	  "slingshot vnis not|default cxi service|cxip gen auth key failed|"
	  "no valid cxi service|failed to get auth key"},
	 "the ranks have no VNI, or not the same one",
	 .context = CXI "|ofi$|libfabric"},
	{POSSIBLE, RESIL_NO_VNI,
	 {"cxil alloc lni|cxil get svc|failed to allocate lni|alloc lni|"
	  "cxip gen auth key|failed to allocate auth key|invalid service id",
	  FAILED "|<warn|invalid"},
	 "the CXI service is missing, closed to this user, or used up",
	 .also = "device-exhausted"},
	{LIKELY, RESIL_RECEIVER_OVERRUN,
	 {"le resources not recovered|"
	  "fi cxi rx match mode hybrid software is required|"
	  "cassini event queue overflow"},
	 "the adapter ran out of entries for matching or for events"},
	{POSSIBLE, RESIL_RECEIVER_OVERRUN,
	 {"flow control eq full|flow control disabled|flow control", "cxi",
	  "<warn"},
	 "cxi's receiver fell behind"},
	{POSSIBLE, RESIL_RECEIVER_OVERRUN,
	 {"completion queue exhaustion|failure to append le|"
	  "software endpoint mode required"},
	 "the adapter seems to have run out of entries for matching or "
	 "for completions"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"ptlte not found"},
	 "the target's endpoint is gone, mostly because its rank has "
	 "failed"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"undeliverable"},
	 "Slingshot could not deliver: the peer or its node has failed, "
	 "or a link has",
	 .also = "receiver-overrun connect-no-answer",
	 .context = OFI "|" CXI},
	{POSSIBLE, RESIL_REMOTE_ACCESS,
	 {"entry not found|no translation"},
	 "the target has no registration for the operation",
	 .also = "peer-lost",
	 .context = CXI "|handle cq error"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"cxil map", FAILED},
	 "Slingshot's driver did not map the memory",
	 .also = "gpu-memory bad-buffer"},

	/* EFA. */
	{POSSIBLE, RESIL_CONNECT_BLOCKED,
	 {"unresponsive receiver", "handshake"},
	 "EFA's peer has never answered, as when the security group does "
	 "not allow all traffic within itself",
	 .also = "peer-lost"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"remote feature mismatch|handshake failed"},
	 "EFA's peer is of another kind or version, or does not make "
	 "progress",
	 .also = "peer-stalled",
	 .context = EFA},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"requires at least libfabric|disabling shared memory failed|"
	  "not compiled with dma buf"},
	 "NCCL's plug-in needs another libfabric than it has found"},
	{POSSIBLE, RESIL_CONNECT_BLOCKED,
	 {"unreachable remote|never received a response|"
	  "not reachable by the efa|security group"},
	 "EFA's packets never arrived, as when the security group does "
	 "not allow them",
	 .also = "peer-lost",
	 .context = EFA "|" OFI},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"unresponsive receiver|unresponsive remote"},
	 "EFA's peer does not answer: its process is gone, or the "
	 "security group stops the traffic",
	 .also = "connect-blocked"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"bad queue pair qp number|invalid destination qp|"
	  "invalid receiver queue pair|"
	  "bad destination qp|connection was reset by remote"},
	 "the peer's queue pair is gone"},
	{LIKELY, RESIL_FORK_UNSAFE,
	 {"your job will now abort|efa fork safe", "fork$"},
	 "efa ends a process that forks",
	 .context = EFA},
	{HINT, RESIL_FORK_UNSAFE,
	 {"operation involving a call to the fork|"
	  "fork support requested but init failed"},
	 "a warning that is mostly without effect"},

	/* gni. */
	{LIKELY, RESIL_KDREG_UNUSABLE,
	 {"kdreg", "open failed", "EBUSY"},
	 "a process can open /dev/kdreg once, and MPI has done so"},
	{LIKELY, RESIL_KDREG_UNUSABLE,
	 {"kdreg device open failed"},
	 "/dev/kdreg is missing or unreadable"},
	{POSSIBLE, RESIL_UDREG_FULL,
	 {"udreg cache create|udreg register|mpich gni ndreg entries", FAILED
	  "|<warn|set$"},
	 "udreg did not give gni a cache"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"gni rc error resource"},
	 "the Aries adapter has no descriptors or table entries left",
	 .also = "udreg-full"},
	{POSSIBLE, RESIL_NO_VNI,
	 {"gni rc permission error|gni cdm attach|"
	  "gnixu get rdma credentials", FAILED "|<warn"},
	 "over gni, the counterpart is the job's protection domain or DRC "
	 "credential"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"gni rc transaction error|srsp nack|source ssid"},
	 "a transfer over Aries failed, mostly because the peer's rank or "
	 "node has",
	 .also = "remote-access"},

	/* libfabric. */
	{HINT, RESIL_CACHE_NONE,
	 {"memory monitor|syscall userfaultfd|uffd start|"
	  "monitor not available", "fail|<warn|EPERM|ENOSYS"},
	 "a memory monitor did not start, so registrations may be "
	 "uncached and slow"},
	{LIKELY, RESIL_CONNECT_REJECTED,
	 {"eager limit mismatch|eager size mismatch"},
	 "rxm rejects a peer whose buffers have another size"},
	{POSSIBLE, RESIL_HINTS_UNMET,
	 {"unsupported capabilities|unsupported endpoint type|needed mode not set|"
	  "invalid memory registration mode|mr mode mismatch|invalid threading model"},
	 "a provider cannot give what the program asks for", .context = OFI},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"cm data version mismatch|cm data ctrl version mismatch|"
	  "cm data op version mismatch|invalid cm message|"
	  "protocol version mismatch"},
	 "the peer speaks another version of the protocol",
	 .also = "transport-mismatch"},
	{POSSIBLE, RESIL_PORT_NO_ADDRESS,
	 {"no valid ipoib interfaces"},
	 "verbs found no port with an IP address"},
	{POSSIBLE, RESIL_PROVIDER_MISSING,
	 {"re compile libfabric with support|recompile libfabric|"
	  "requested ofi provider|no such provider|unknown provider|"
	  "no suitable plugin found|no na plugin"},
	 "the provider is not built in, or offers nothing on this host",
	 .also = "backend-unusable"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"no provider found for", "domain"},
	 "the provider has no domain of that name; an adapter's name is "
	 "not its interface's",
	 .also = "backend-unusable"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"no ip addr found|no ifa name match|could not find interface|"
	  "no interface found|unable to find interface"},
	 "the interface that was named is not there, or has no address",
	 .also = "port-no-address"},
	{POSSIBLE, RESIL_NODE_MISSING,
	 {"no eligible providers|find any optimal provider|"
	  "only efa provider is supported|"
	  "unable to find a protocol that worked",
	  "net ofi"},
	 "NCCL's plug-in finds no EFA, mostly because the container or "
	 "the instance has not got the device",
	 .also = "no-device provider-missing backend-unusable"},
	{POSSIBLE, RESIL_BACKEND_UNUSABLE,
	 {"no valid libfabric provider|could not find any optimal provider|"
	  "couldn't find any optimal provider|no eligible providers|"
	  "unable to find a provider|no ofi provider|no provider found|"
	  "no providers found|could not find a provider|"
	  "transport did not find any valid fabric|"
	  "failed to initialize ofi|aws ofi nccl initialization failed"},
	 "libfabric offered no provider that suits",
	 .also = "provider-missing no-device hints-unmet"},
	{POSSIBLE, RESIL_HINTS_UNMET,
	 {"does not have enough free bits in its tag|"
	  "scalable endpoint feature is enabled by the user"},
	 "the provider lacks what MPI asks for"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"get address vector map failed|different number of nics|"
	  "not able to find endpoint information|av insert failed|"
	  "number of addresses inserted 0|"
	  "unable to insert remote address"},
	 "a peer's address is of no use to this rank's provider",
	 .also = "connect-unreachable wrong-interface"},
	{POSSIBLE, RESIL_MESSAGE_TOO_LONG,
	 {"bigger than supported by|exceeds max msg size|"
	  "invalid message size"},
	 "the message is larger than the device takes; Soft-RoCE's "
	 "largest is 8 MiB"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"message truncated received|message truncated receiving",
	  "bytes instead of"},
	 "NCCL's ranks disagree on a message's size: their settings, "
	 "versions or calls differ",
	 .also = "library-mismatch call-misused message-too-long"},
	{POSSIBLE, RESIL_MESSAGE_TOO_LONG,
	 {"mpi err truncate|message truncated"},
	 "the receive's buffer is shorter than the message"},

	/* A completion's status, by text, name and number. */
	{POSSIBLE, RESIL_PORT_NO_GID,
	 {"vendor err 129|wc retry exc err|status 12|error 12",
	  "local gid fe80|local gids fe80"},
	 "a send from a link-local GID got no acknowledgement; such a "
	 "GID is not routed",
	 .also = "connect-no-answer wrong-interface"},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER,
	 {"vendor err 129|wc retry exc err|completion with error 12",
	  "nccl|net ib$"},
	 "the adapter got no acknowledgement; on RoCE that is mostly a "
	 "wrong GID index, or adapters whose rails do not meet",
	 .also = "port-no-gid wrong-interface link-lossy peer-lost"},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER,
	 {"transport retry count|retry exceeded error|wc retry exc err|"
	  "infiniband retry count|work request retry exceeded|"
	  "vendor err 129|vendor err 0x81|vendor error 129|"
	  "vendor code 0x81|synd 0x15|syndrome 0x15|"
	  "completion with error 12|wc status 12|completion status 12|"
	  "retry counter exceeded"},
	 "the adapter sent a packet again and again, and got no "
	 "acknowledgement",
	 .also = "peer-lost port-no-gid link-lossy"},
	{POSSIBLE, RESIL_RECEIVER_OVERRUN,
	 {"rnr retry|receiver not ready|destination resource not ready|"
	  "completion with error 13|wc status 13|cq overrun|cq overflow|"
	  "ibv event cq err|completion queue overrun"},
	 "the receiver had no buffer posted, or no room for a completion",
	 .also = "peer-stalled"},
	{POSSIBLE, RESIL_REMOTE_ACCESS,
	 {"remote access error|rem access err|remote access on|"
	  "completion with error 10|wc status 10|vendor err 136|"
	  "vendor err 0x88|synd 0x13|access violation work queue|"
	  "qp access err|remote memory registration is invalid"},
	 "the peer's adapter refused the key, the range or the kind of "
	 "access",
	 .also = "peer-lost"},
	{POSSIBLE, RESIL_REMOTE_ACCESS,
	 {"remote invalid request|rem inv req err|invalid request error|"
	  "invalid request local work|completion with error 9|wc status 9|"
	  "vendor err 138|synd 0x12"},
	 "the peer's adapter refused the request: its length, its kind, "
	 "or an MTU that differs",
	 .also = "message-too-long mtu-mismatch"},
	{POSSIBLE, RESIL_GPU_MEMORY,
	 {"local protection|loc prot err|completion with error 4|"
	  "vendor err 81|vendor err 0x51|remote operation error|rem op err|"
	  "completion with error 11|vendor err 137"},
	 "an adapter could not reach the buffer; with GPUs, PCIe ACS or "
	 "the IOMMU is the usual reason",
	 .also = "bad-buffer",
	 .context = "nccl|rccl|cuda|rocm|gpu"},
	{POSSIBLE, RESIL_BAD_BUFFER,
	 {"local protection|loc prot err|completion with error 4|"
	  "wc status 4|local memory registration is invalid|invalid lkey|"
	  "local access error|local qp operation|loc qp op err|"
	  "completion with error 2"},
	 "the local adapter refused a work request or its buffer"},
	{POSSIBLE, RESIL_REMOTE_ACCESS,
	 {"remote operation error|remote op on|rem op err|"
	  "completion with error 11|wc status 11"},
	 "the peer's adapter could not finish the operation, as when the "
	 "receive's buffer is bad",
	 .also = "bad-buffer"},
	{POSSIBLE, RESIL_MESSAGE_TOO_LONG,
	 {"local length error|local length on|loc len err|"
	  "completion with error 1|wc status 1"},
	 "the message did not fit the buffer or the port's limit",
	 .also = "mtu-mismatch"},
	{AFTERMATH, NO_CAUSE,
	 {"work request flushed|wr flush err|wr flushed|"
	  "completion with error 5|vendor err 249|vendor err 0xf9|"
	  "vendor err 244|vendor err 245|wc status 5"},
	 "the queue pair had already failed or been closed, and gave its "
	 "requests back"},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER,
	 {"status 12|error 12|code 12", COMPLETION},
	 "status 12 is a send that got no acknowledgement, however often "
	 "it was repeated",
	 .also = "peer-lost port-no-gid link-lossy"},
	{POSSIBLE, RESIL_RECEIVER_OVERRUN,
	 {"status 13", COMPLETION},
	 "status 13 is a receiver that had no buffer posted"},
	{POSSIBLE, RESIL_REMOTE_ACCESS,
	 {"status 9|status 10|status 11", COMPLETION},
	 "statuses 9 to 11 are a peer's adapter that refused the operation",
	 .also = "bad-buffer"},
	{POSSIBLE, RESIL_BAD_BUFFER,
	 {"status 2|status 4", COMPLETION},
	 "statuses 2 and 4 are a local adapter that refused a request or "
	 "its buffer",
	 .also = "gpu-memory"},
	{POSSIBLE, RESIL_MESSAGE_TOO_LONG,
	 {"status 1", COMPLETION},
	 "status 1 is a message that did not fit the buffer or the port's "
	 "limit"},
	{AFTERMATH, NO_CAUSE,
	 {"status 5", COMPLETION},
	 "the queue pair had already failed or been closed, and gave its "
	 "requests back"},

	/* rdma_cm's events. */
	{POSSIBLE, RESIL_CONNECT_REJECTED,
	 {"cm event rejected", "status 28|error 28|-28"},
	 "reason 28 is the peer's program, which rejected the request"},
	{POSSIBLE, RESIL_CONNECT_REFUSED,
	 {"cm event rejected|invalid service id|"
	  "dat connection event non peer rejected|non peer rejected|"
	  "unexpected dapl connection event 0x4003|"
	  "unexpected dapl event 0x4003"},
	 "the request was rejected, mostly because nothing listens on the "
	 "port",
	 .also = "connect-rejected"},
	{POSSIBLE, RESIL_CONNECT_NO_ANSWER,
	 {"cm event unreachable|cm event connect error|"
	  "unexpected dapl connection event 0x4008|"
	  "unexpected dapl event 0x4008|cm req retries exhausted|"
	  "rtu retries exhausted|endpoint timeout|ud endpoint timeout"},
	 "the peer did not answer",
	 .also = "peer-lost connect-blocked wrong-interface"},
	{LIKELY, RESIL_ARP_UNSAFE,
	 {"rdma connect error", "attempts", "EINVAL"},
	 "rdma_cm refused to connect; with two ports on one subnet the "
	 "address can resolve to the wrong one, and more attempts do not "
	 "help"},
	{POSSIBLE, RESIL_ARP_UNSAFE,
	 {"rdma connect error", "attempts"},
	 "MVAPICH gave up connecting through rdma_cm"},

	/* Open MPI. */
	{POSSIBLE, RESIL_WRONG_PROVIDER,
	 {"hcol library init failed|hcoll init failed|"
	  "sharp coll init failed"},
	 "the library for offloaded collectives finds no adapter that "
	 "suits it; --mca coll ^hcoll does without",
	 .also = "wrong-interface"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"btl tcp|oob tcp",
	  "bind failed",
	  "EINVAL|EADDRNOTAVAIL"},
	 "Open MPI chose an interface whose address cannot be used"},
	{HINT, RESIL_OPTION_INVALID,
	 {"fabric is unknown or has been removed|"
	  "environment variable is not supported"},
	 "Intel MPI ignores a setting of an older release",
	 .context = "mpi startup"},
	{POSSIBLE, RESIL_PORT_IS_DOWN,
	 {"no active ports detected"},
	 "Open MPI found an adapter, but no port that is up",
	 .also = "port-no-sm"},
	{HINT, RESIL_OPENIB_UNUSED,
	 {"error initializing an openfabrics device|"
	  "infiniband ports on a device are not used by default|"
	  "no preset parameters were found|ib port not selected"},
	 "openib does not know this adapter, or is turned off for it"},
	{HINT, RESIL_OPENIB_UNUSED,
	 {"no openfabrics connection schemes|no cpcs for port"},
	 "openib cannot connect over this port; RoCE needs rdmacm and an "
	 "IP address",
	 .also = "port-no-address memlock-low"},
	{HINT, RESIL_NO_DEVICE,
	 {"unable to find any relevant network interfaces"},
	 "Open MPI finds no adapter and uses another transport, which is "
	 "right on a host without one"},
	{POSSIBLE, RESIL_QUEUE_FITTED,
	 {"while trying to create an internal queue", "EINVAL"},
	 "the adapter refused a queue",
	 .also = "driver-mismatch"},
	{POSSIBLE, RESIL_DEVICE_EXHAUSTED,
	 {"failed to create a queue pair"},
	 "the adapter has no queue pair left, or its memory could not be "
	 "pinned",
	 .also = "memlock-low"},
	{LIKELY, RESIL_PORT_NO_GID,
	 {"gid index that was too large"},
	 "the port has no GID at that index"},
	{LIKELY, RESIL_TRANSPORT_MISMATCH,
	 {"but peer", "selected pml"},
	 "the ranks chose different transports"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"unable to reach each other for mpi|"
	  "at least one mpi process is unreachable|"
	  "two different openfabrics transport types|"
	  "receive queue configuration for the openfabrics|"
	  "failed to receive ucx worker address"},
	 "two ranks found no transport that joins them",
	 .also = "wrong-interface provider-missing"},
	{POSSIBLE, RESIL_PMI_FAILED,
	 {"requested component was not found",
	  "framework psec|framework gds|framework pmix|framework ess"},
	 "the launcher's PMIx has a component that the rank's lacks; "
	 "PMIX_MCA_psec=native does without munge",
	 .also = "library-mismatch"},
	{POSSIBLE, RESIL_PROVIDER_MISSING,
	 {"requested component was not found|"
	  "no components were able to be opened|pml ucx cannot be selected|"
	  "pml cm cannot be selected|no available pml components|"
	  "no available btl components"},
	 "a component that was asked for is not built, does not load, or "
	 "finds no device",
	 .also = "library-missing no-device"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"received unexpected process identifier|"
	  "does not correspond to any known|"
	  "cannot find a corresponding process entry|identified itself as|"
	  "failed to handshake with a connecting peer"},
	 "a connection reached another process than was meant, as when "
	 "nodes have bridges with the same address",
	 .also = "address-clash"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"invalid value was given for btl tcp if|"
	  "invalid value was given for oob tcp if|"
	  "none of the tcp networks specified|"
	  "nonexistent openfabrics devices|"
	  "no network interfaces were found|"
	  "unable to find reachable pairing|"
	  "no sockets were able to be opened"},
	 "no interface here fits what was named, or leads to the peer"},
	{POSSIBLE, RESIL_CONNECT_BLOCKED,
	 {"unable to complete a tcp connection|"
	  "attempt was made to make a tcp connection between|"
	  "unable to establish a communication connection|"
	  "check for firewalls"},
	 "a daemon or a rank could not connect to another node",
	 .also = "wrong-interface launch-failed"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"peer process has unexpectedly disconnected"},
	 "a peer closed its connection without a goodbye"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"cma support was requested|restrictive ptrace settings|"
	  "yama configuration does not allow|ptrace scope", FAILED
	  "|not available|not allow|restrictive"},
	 "the kernel does not let ranks read each other's memory"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"read -1 expected|wrote -1 expected",
	  "EPERM"},
	 "the kernel refused a copy between two ranks; the job may go "
	 "on without"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"read -1 expected|wrote -1 expected",
	  "errno 38"},
	 "the kernel has no call for copies between ranks, or a filter "
	 "hides it"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"ptrace attach of",
	  "was attempted by"},
	 "Yama kept one process from another's memory"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"because of ptrace protection|cma is not available|"
	  "cma read failed|cma write failed|mv2 smp use cma"},
	 "a copy between two ranks is not allowed"},
	{POSSIBLE, RESIL_CMA_DENIED,
	 {"open file name proc",
	  "EACCES|EPERM"},
	 "UCX may not open its peer's descriptor in /proc, as between "
	 "two containers' user namespaces",
	 .also = "shm-failed"},
	{POSSIBLE, RESIL_SHM_FAILED,
	 {"open file name proc",
	  "ENOENT"},
	 "the peer's descriptor is not in /proc: the peer has ended, or "
	 "is in another container",
	 .also = "peer-lost cma-denied"},
	{POSSIBLE, RESIL_SHM_FAILED,
	 {"xpmem|dev knem|shmseg|shm attach",
	  "failed|could not|cannot|unable"},
	 "a means of sharing memory between the ranks of a node failed",
	 .also = "cma-denied"},
	{POSSIBLE, RESIL_BAD_BUFFER,
	 {"read -1 expected", "EFAULT"},
	 "a buffer of a copy between two ranks is not mapped, or is a "
	 "GPU's",
	 .also = "gpu-memory"},
	{POSSIBLE, RESIL_PEER_LOST,
	 {"read -1 expected", "errno 3"},
	 "the rank whose memory was to be read is gone"},

	/* UCX. */
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"network device", "not available"},
	 "UCX_NET_DEVICES names a device that this node lacks, or whose "
	 "port is down",
	 .also = "port-down no-device"},
	{POSSIBLE, RESIL_GPU_SUPPORT_MISSING,
	 {"transport cuda|transports cuda|transport rocm|transports rocm|"
	  "transport gdr copy",
	  "not available"},
	 "UCX_TLS names a transport for GPUs that this build or node "
	 "lacks",
	 .also = "gpu-unusable"},
	{POSSIBLE, RESIL_PROVIDER_MISSING,
	 {"transport",
	  "is not available please use|are not available please use"},
	 "UCX_TLS names a transport that this build or node lacks",
	 .also = "no-device"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"no active messages transport|no auxiliary transport|"
	  "no remote registered memory access transport|"
	  "destination is unreachable|no usable transports"},
	 "none of this rank's UCX transports reaches the peer; UCX_TLS "
	 "and UCX_NET_DEVICES narrow them",
	 .also = "no-device wrong-interface"},
	{LIKELY, RESIL_GPU_SUPPORT_MISSING,
	 {"gtl library is not linked"},
	 "MPICH_GPU_SUPPORT_ENABLED is set for a program without GTL"},
	{POSSIBLE, RESIL_GPU_SUPPORT_MISSING,
	 {"not cuda aware|not compiled with cuda|not built with cuda|"
	  "without cuda support|compiled without cuda|"
	  "built without gpu support"},
	 "a library lacks support for GPUs",
	 .context = "mpi|ucx|libfabric"},
	{POSSIBLE, RESIL_OPTION_INVALID,
	 {"ucx error invalid value for|invalid nccl comm id|"
	  "unrecognized element token"},
	 "a setting has a value that the library does not take"},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"ucx error ucp version|unexpected address version|"
	  "failed to unpack address|incompatible client server connection"},
	 "the two ends seem to have different versions of UCX",
	 .also = "transport-mismatch"},
	{POSSIBLE, RESIL_GPU_MEMORY,
	 {"cuda transports|"
	  "gdr pin buffer|gdr map|nvidia peermem|nv peer mem|"
	  "gpu direct rdma|gpudirect|"
	  "hmem not supported", FAILED
	  "|not loaded|not supported|not have"},
	 "the way to the GPU's memory is not set up"},

	/* NCCL and PyTorch. */
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"no ip interface found|verify nccl oob net ifname|"
	  "net no interface found|gloo socket ifname|"
	  "could not find a valid interface|no usable network interface",
	  "warn|" FAILED},
	 "no interface here fits the one that was named"},
	{POSSIBLE, RESIL_LIBRARY_MISMATCH,
	 {"socket finalize accept wrong type"},
	 "a connection is of another kind than NCCL expects, as between "
	 "two of its versions",
	 .also = "wrong-interface"},
	{POSSIBLE, RESIL_OPTION_INVALID,
	 {"could not open xml topology|could not open xml graph|"
	  "xml topology has wrong|nccl warn xml parse"},
	 "the file that NCCL_TOPO_FILE or NCCL_GRAPH_FILE names is "
	 "missing or wrong"},
	{POSSIBLE, RESIL_GPU_UNUSABLE,
	 {"could not find real path of sys"},
	 "NCCL does not find a device in /sys, as in some virtual "
	 "machines and containers"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"wrong magic"},
	 "something else than a rank of this job connected to NCCL's "
	 "port",
	 .also = "library-mismatch"},
	{POSSIBLE, RESIL_CALL_MISUSED,
	 {"has already checked in|mismatch in rank count|"
	  "mismatch in info from procs|invalid rank requested|"
	  "collective mismatch|mismatch between collectives"},
	 "the ranks disagree on their numbers, or on the call"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"mixed local net device counts|could not find nic for rank|"
	  "could not find a path for pattern"},
	 "the nodes' adapters, or NCCL's view of them, do not fit "
	 "together",
	 .also = "wrong-interface"},
	{POSSIBLE, RESIL_PORT_NO_GID,
	 {"gid table changed"},
	 "the port's addresses changed under the job",
	 .also = "port-down"},
	{POSSIBLE, RESIL_NODE_MISSING,
	 {"net ib unable to open device"},
	 "the adapter is listed and does not open, as in a container "
	 "without its node",
	 .also = "device-node-denied"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"no socket interface found|no usable listening interface|"
	  "no interface found in the same subnet|"
	  "unable to find address for|net socket no interface"},
	 "no interface here fits the one that was named"},
	{POSSIBLE, RESIL_TRANSPORT_MISMATCH,
	 {"are of different link types|incompatible devices|"
	  "different link layer|link layer mismatch|no transport found for"},
	 "the two ends have different kinds of port",
	 .also = "wrong-interface"},
	{POSSIBLE, RESIL_PROVIDER_MISSING,
	 {"error network", "not found"},
	 "NCCL_NET names a plug-in that did not load, or found no device",
	 .also = "no-device library-missing"},
	{POSSIBLE, RESIL_PORT_NO_GID,
	 {"invalid gid|gid table entry|query gid|no valid gid|"
	  "gid not found|failed to find gid|no usable gid|"
	  "could not find gid", FAILED
	  "|invalid|empty|not found|no valid|no usable"},
	 "the port has no usable GID"},

	/* Intel MPI, DAPL and MVAPICH. */
	{POSSIBLE, RESIL_WRONG_PROVIDER,
	 {"open hca",
	  "not found"},
	 "DAPL is told to use a device that this node lacks; see "
	 "I_MPI_FABRICS, I_MPI_DEVICE and dat.conf",
	 .also = "no-device"},
	{POSSIBLE, RESIL_PORT_NO_ADDRESS,
	 {"open hca",
	  "getaddr netdev|is ib0 configured|rdma bind"},
	 "DAPL's interface has no address, or is not there",
	 .also = "wrong-interface"},
	{POSSIBLE, RESIL_NO_DEVICE,
	 {"no ib device|failed to open hca|unknown hca type|no active hca",
	  "mv2$|mvapich|rdma open hca|rdma iba|mpi rank"},
	 "MVAPICH finds no adapter that it knows",
	 .also = "port-down wrong-provider"},
	{POSSIBLE, RESIL_BACKEND_UNUSABLE,
	 {"fabric is not available and fallback|"
	  "can't open any dapl provider|cannot open dapl provider|"
	  "dat provider not found|open hca",
	  FAILED "|not available|not found"},
	 "the fabric that was asked for did not open; DAPL needs a line "
	 "in dat.conf for a port that is up",
	 .also = "wrong-provider no-device memlock-low port-no-address"},

	/* DAOS. */
	{POSSIBLE, RESIL_CONNECT_REFUSED,
	 {"der agent comm|daos agent sock",
	  FAILED},
	 "the node's daos_agent does not run, or has its socket "
	 "elsewhere"},
	{POSSIBLE, RESIL_CLOCK_SKEW,
	 {"der hlc sync|clock offset|hlc sync"},
	 "a peer's clock is too far from this node's",
	 .context = "daos|crt$|der$"},
	{POSSIBLE, RESIL_WRONG_INTERFACE,
	 {"no suitable fabric interface|no fabric interfaces|"
	  "fabric interface",
	  "not found|no suitable|does not support|invalid"},
	 "DAOS finds no interface for its provider",
	 .also = "wrong-provider"},
	{POSSIBLE, RESIL_OUT_OF_MEMORY,
	 {"der nomem|no free hugepages|insufficient hugepages|"
	  "not enough hugepages"},
	 "DAOS or DPDK got no memory, or no huge pages",
	 .also = "memlock-low"},
	{POSSIBLE, RESIL_CONNECT_UNREACHABLE,
	 {"dat cr accept", "dat internal error"},
	 "DAPL could not accept, as when its queue pair has no route to "
	 "the peer"},
	{POSSIBLE, RESIL_MEMLOCK_LOW,
	 {"dat insufficient resources"},
	 "DAPL got no queue or registration",
	 .also = "device-exhausted"},
	{0},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
