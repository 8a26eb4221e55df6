#!/bin/bash
# MPI jobs across nodes, under each launcher and with faults at the switch.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/isolated.sh
. "$here/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/lib/cluster.sh
. "$here/../lib/cluster.sh"
# shellcheck source=test/lib/slurm.sh
. "$here/../lib/slurm.sh"
export FI_RESIL_HCA=f0
mpich=$BUILD/test/mpi/exercise-mpich

# bytes_to NODE NETWORK
bytes_to() {
	awk -v name="$1-$2:" '$1 == name { print $10 }' /proc/net/dev
}

has_received() {
	(($(bytes_to "$1" "$2") > $3))
}

# runs_across LAUNCHER MPI
runs_across() {
	record_events
	launch "$1" -n 3 "$BUILD/test/mpi/exercise-$2" 100000 >out 2>&1
	contains out '^right$'
	lacks out 'resil: (error|warning)'
	carried_by 3
	[ "$(jq -r .host events.* | sort -u | xargs)" = "n1 n2 n3" ] || die "not on three nodes"
	has_received n2 f0 1000000
	(($(bytes_to n2 ctl) + $(bytes_to n2 f1) < 200000)) || die "data went beside the fabric"
}

runs_under_slurm() {
	overlay_system
	start_cluster 3
	start_slurm /bin/true
	runs_across slurm mpich
}

# The job goes on until the file "stop" exists.
start_job() {
	launch "$1" -n 2 "$BUILD/test/mpi/exercise-$1" 100000 "$PWD/stop" >out 2>&1 &
	job=$!
	eventually has_received n2 f0 2000000
}

finish_job() {
	touch stop
	wait "$job"
	contains out '^right$'
	lacks out 'resil: error'
}

# outage_is_survived FAULT
outage_is_survived() {
	local before
	FI_RESIL_PEER_TIMEOUT=20 start_job openmpi
	"$1" n2 f0
	sleep 0.5
	before=$(bytes_to n2 f0)
	sleep 2
	(($(bytes_to n2 f0) - before < 2000)) || die "the link still carries"
	mend_link n2 f0
	finish_job
}

slow_link_is_not_a_dead_one() {
	local before
	FI_RESIL_PEER_TIMEOUT=2 start_job openmpi
	throttle_link n2 f0 1mbit
	before=$(bytes_to n2 f0)
	sleep 5
	(($(bytes_to n2 f0) - before < 1000000)) || die "the link is not slow"
	mend_link n2 f0
	finish_job
}

no_fabric_ends_the_job() {
	drop_link n2 f0
	FI_RESIL_CONNECT_TIMEOUT=3 fails launch "$1" -n 2 "$BUILD/test/mpi/exercise-$1" >out 2>&1
	contains out 'resil: error \[connect-.*10\.10\.0\.[12]'
}

check "mpirun runs a job across nodes" on_cluster 3 runs_across openmpi openmpi
check_with "$mpich" "hydra runs a job across nodes" on_cluster 3 runs_across mpich mpich
if [ -e "$mpich" ]; then
	check_with_slurm "srun runs a job across nodes" runs_under_slurm
else
	missing "srun runs a job across nodes" "needs MPICH"
fi
check "a job survives a pulled cable" on_cluster 2 outage_is_survived cut_link
check "a job survives a switch that drops all for a while" on_cluster 2 outage_is_survived drop_link
check "a slow link is not taken for a dead one" on_cluster 2 slow_link_is_not_a_dead_one
check "a node off the fabric ends an Open MPI job" on_cluster 2 no_fabric_ends_the_job openmpi
check_with "$mpich" "a node off the fabric ends an MPICH job" on_cluster 2 no_fabric_ends_the_job mpich
done_testing
