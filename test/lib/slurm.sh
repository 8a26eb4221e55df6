# shellcheck shell=bash
# Slurm on the nodes of test/lib/cluster.sh.

# check_with_slurm NAME COMMAND...
check_with_slurm() {
	if [ -e "$RESIL_CACHE/slurm/ready" ]; then
		check_as_root "$@"
	else
		missing "$1" "needs the Slurm that test/run unpacks"
	fi
}

# shellcheck disable=SC2154 # cluster.sh sets them.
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
		NodeName=n[1-${#nodes[@]}] CPUs=1
		PartitionName=all Nodes=ALL Default=YES
	EOF
}

all_idle() {
	[ "$(sinfo -h -t idle -o %D)" = ${#nodes[@]} ]
}

# start_slurm HEALTH-CHECK: after overlay_system and start_cluster.
start_slurm() {
	local node name
	cp -a "$RESIL_CACHE/slurm/usr/." /usr
	for name in slurmctld slurmd slurmstepd; do
		ln -sf "$name-wlm" "/usr/sbin/$name"
	done
	mkdir -p /etc/{slurm,munge} /var/{lib,log}/munge /run/munge "$cluster/state"
	write_slurm_conf "$1"

	mungekey --create --force
	munged --force
	slurmctld
	for node in "${nodes[@]}"; do
		on "$node" slurmd
	done
	eventually all_idle
}
