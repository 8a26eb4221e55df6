# shellcheck shell=bash
# A Slurm cluster inside test/lib/isolated.sh.  Each node has its own network,
# host name and /run/node; eth0 is for Slurm and ib0 is its fabric.

nodes=(node1 node2 node3 node4)
cluster=/run/cluster

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.2
	done
}

# on NODE COMMAND...
on() {
	local at=$cluster/$1
	nsenter --net="$at/net" --uts="$at/uts" --mount="$at/mnt" "${@:2}"
}

make_node() {
	local node=$1 number=${1#node} at=$cluster/$1 link subnet=0
	mkdir -p "$at/run"
	# A process holds the namespaces; it ends with the test's own.
	unshare --net --uts --mount sleep infinity &
	eventually test "/proc/$!/exe" -ef "$(command -v sleep)"
	ln -s "/proc/$!/ns/"{net,uts,mnt} "$at"
	on "$node" hostname "$node"
	on "$node" mount --bind "$at/run" /run/node
	on "$node" ip link set lo up
	for link in eth0 ib0; do
		ip link add "$node-$link" type veth peer name $link netns $!
		ip link set "$node-$link" master "switch-$link" up
		on "$node" ip addr add "10.$subnet.0.$number/24" dev $link
		on "$node" ip link set $link up
		subnet=$((subnet + 1))
	done
}

write_slurm_conf() {
	cat >/etc/slurm/slurm.conf <<-EOF
		ClusterName=test
		SlurmctldHost=head
		SlurmUser=root
		StateSaveLocation=$cluster/state
		SlurmctldLogFile=$cluster/slurmctld.log
		SlurmdSpoolDir=/run/node/spool
		SlurmdPidFile=/run/node/slurmd.pid
		SlurmdLogFile=/run/node/slurmd.log
		ProctrackType=proctrack/pgid
		MpiDefault=none
		MailProg=/bin/true
		HealthCheckProgram=$1
		HealthCheckInterval=2
		NodeName=node[1-${#nodes[@]}] CPUs=1
		PartitionName=all Nodes=ALL Default=YES
	EOF
}

all_idle() {
	[ "$(sinfo -h -t idle -o %D)" = ${#nodes[@]} ]
}

# start_cluster HEALTH-CHECK: needs overlay_system, and an empty /run.
start_cluster() {
	local node name
	cp -a "$RESIL_CACHE/slurm/usr/." /usr
	for name in slurmctld slurmd slurmstepd; do
		ln -sf "$name-wlm" "/usr/sbin/$name"
	done
	mkdir -p /etc/{slurm,munge} /var/{lib,log}/munge /run/{munge,node} "$cluster/state"
	write_slurm_conf "$1"

	hostname head
	rm -f /etc/hosts
	printf '127.0.0.1 localhost\n10.0.0.254 head\n' >/etc/hosts
	for name in eth0 ib0; do
		ip link add "switch-$name" up type bridge
	done
	ip addr add 10.0.0.254/24 dev switch-eth0
	for node in "${nodes[@]}"; do
		echo "10.0.0.${node#node} $node" >>/etc/hosts
		make_node "$node"
	done

	mungekey --create --force
	munged --force
	slurmctld
	for node in "${nodes[@]}"; do
		on "$node" slurmd
	done
	eventually all_idle
}
