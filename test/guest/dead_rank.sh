#!/bin/bash
# In the guest, on test/guest/rails: an MPI job over verbs that waits for rank 1.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
export FI_RESIL_PEER_TIMEOUT=4
MPI_LIMIT=90

start() {
	local program=("$BUILD/test/mpi/stuck-$1" barrier)
	mpi "$1" -n 1 env FI_RESIL_HCA=ra0 "${program[@]}" : -n 1 env FI_RESIL_HCA=rb0 "${program[@]}" >out 2>&1 &
	job=$!
	until [[ -s pid.0 && -s pid.1 ]]; do
		kill -0 $job
		sleep 0.2
	done
}

cut_off_ends_the_job() {
	local began status=0
	start "$1"
	fails "$BUILD/fi_resil" why - < <("$BUILD/fi_resil" status --json) >out.why
	contains out.why '^1 rank waits for rank 1 on guest, which runs, but has not called libfabric'
	trap 'nft flush table inet cut' EXIT
	nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; };
		add rule inet cut in iifname { a0, b0 } drop'
	began=$SECONDS
	wait $job || status=$?
	echo "status $status after $((SECONDS - began)) s"
	((status && SECONDS - began <= FI_RESIL_PEER_TIMEOUT + 5))
	contains out 'resil: error \[peer-lost\] .*stopped answering.*; it is rank 1 on guest$'
}

check "a cut link ends an Open MPI barrier" cut_off_ends_the_job openmpi
check_with "$RESIL_CACHE/mpich" "a cut link ends an MPICH barrier" cut_off_ends_the_job mpich
done_testing
