# shellcheck shell=bash
# A cluster in namespaces, for a script that has sourced test/lib/isolated.sh.
#
# The script runs on "head".  Node nN has a host name, a /dev/shm and a /run/node
# of its own, and an interface on each network, whose switch is a bridge of that
# name with the port nN-NETWORK:
#
#   ctl  10.9.0.N   management; the host names are these addresses
#   f0   10.10.0.N  fabric
#   f1   10.11.0.N  second rail

cluster=/run/cluster
nodes=()
# Takes the place of ssh.
rsh=$(realpath "${BASH_SOURCE[0]%/*}/rsh")

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.05
	done
}

# on NODE COMMAND...
on() {
	nsenter --target "$(<"$cluster/$1/pid")" --net --uts --mount --wd="$PWD" "${@:2}"
}

add_node() {
	local node=n$1 network ends=
	mkdir -p "$cluster/$node/run"
	# This process holds the namespaces, and ends with the script.
	unshare --net --uts --mount sleep infinity &
	disown
	echo $! >"$cluster/$node/pid"
	eventually test "/proc/$!/exe" -ef "$(command -v sleep)"
	for network in ctl:9 f0:10 f1:11; do
		ip link add "$node-${network%:*}" mtu 9000 up master "${network%:*}" type veth \
			peer name "${network%:*}" mtu 9000 netns $!
		ends+="addr add 10.${network#*:}.0.$1/24 dev ${network%:*}"$'\n'
		ends+="link set ${network%:*} up"$'\n'
	done
	on "$node" sh -ec "hostname $node; ip link set lo up; ip -batch -
		mount --bind $cluster/$node/run /run/node; mount -t tmpfs shm /dev/shm
		mount -t sysfs sys $cluster/sys
		mount --bind $cluster/sys/class/net /sys/class/net
		mount --bind $cluster/sys/devices/virtual/net /sys/devices/virtual/net" <<<"$ends"
	echo "10.9.0.$1 $node" >>"$cluster/hosts"
	nodes+=("$node")
}

# start_cluster SIZE
start_cluster() {
	local network n
	[ ! -e "$cluster" ] || die "each cluster needs namespaces of its own; run one test at a time"
	mount -t tmpfs run /run
	mkdir -p "$cluster/sys" /run/node
	hostname head
	printf '127.0.0.1 localhost\n10.9.0.254 head\n' >"$cluster/hosts"
	mount --bind "$cluster/hosts" /etc/hosts
	for network in ctl f0 f1; do
		ip link add "$network" up type bridge
	done
	ip addr add 10.9.0.254/24 dev ctl
	for ((n = 1; n <= $1; n++)); do
		add_node $n
	done
}

# on_cluster SIZE COMMAND...
on_cluster() {
	start_cluster "$1"
	"${@:2}"
}

# Faults, at a node's port of the switch.  Each takes NODE NETWORK.

cut_link() {
	ip link set "$1-$2" down
}

# The carrier stays.
drop_link() {
	ip link set "$1-$2" nomaster
}

# The third argument is a rate, such as 10mbit, for what goes to the node.
throttle_link() {
	tc qdisc replace dev "$1-$2" root tbf rate "$3" burst 10k limit 1m
}

# The third argument is the port's MTU.  The node keeps its own.
narrow_link() {
	local node
	ip link set "$1-$2" mtu "$3"
	# Otherwise large frames pass as unsplit segments.
	for node in "${nodes[@]}"; do
		on "$node" ip link set "$2" gso_max_segs 1
	done
}

# The third argument is the percentage of what goes to the node.
lose_packets() {
	local node
	for node in "${nodes[@]}"; do
		on "$node" ip link set "$2" gso_max_segs 1
	done
	on "$1" nft "add table inet loss
		add chain inet loss in { type filter hook input priority 0; };
		add rule inet loss in iifname $2 numgen random mod 100 lt $3 drop"
}

# On the node itself.
firewall_link() {
	on "$1" nft "add table inet wall
		add chain inet wall in { type filter hook input priority 0; };
		add rule inet wall in iifname $2 drop"
}

mend_link() {
	ip link set "$1-$2" mtu 9000 master "$2" up
	tc qdisc replace dev "$1-$2" root pfifo
}

# launch openmpi|openmpi5|mpich|slurm ARGUMENT...: the ranks go round the nodes.
# With UNSTEERED set, Open MPI is left to choose its components.
launch() {
	local hosts=${nodes[*]} limit=(timeout -k 5 "${MPI_LIMIT:-100}") name settings=()
	local mca=(--mca pml cm --mca mtl ofi --mca btl self)
	[ "$1" != openmpi ] || mca+=(--mca osc pt2pt)
	[ -z "${UNSTEERED:-}" ] || mca=()
	for name in "${!FI_@}"; do
		settings+=(-x "$name")
	done
	case $1 in
	openmpi)
		"${limit[@]}" mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent "$rsh" \
			--mca rtc ^hwloc --bind-to none --mca oob_tcp_if_include ctl \
			"${mca[@]}" --oversubscribe --map-by node \
			--mca mpi_yield_when_idle 1 -H "${hosts// /,}" "${settings[@]}" "${@:2}"
		;;
	openmpi5)
		"${limit[@]}" "$RESIL_CACHE/openmpi5/bin/mpirun" --allow-run-as-root --bind-to none \
			--prtemca plm_ssh_agent "$rsh" --prtemca plm_ssh_no_tree_spawn 1 \
			"${mca[@]}" -H "${hosts// /,}" "${settings[@]}" "${@:2}"
		;;
	mpich)
		MPIR_CVAR_CH4_NETMOD=ofi "${limit[@]}" "$RESIL_CACHE/mpich/bin/mpiexec" \
			-launcher ssh -launcher-exec "$rsh" -hosts "${hosts// /,}" "${@:2}"
		;;
	slurm) MPIR_CVAR_CH4_NETMOD=ofi "${limit[@]}" srun --mpi=pmi2 "${@:2}" ;;
	*) die "no launcher $1" ;;
	esac </dev/null
}
