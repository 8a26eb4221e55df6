#!/bin/bash
# fi_resil why, on jobs of 16 ranks on four nodes.
# shellcheck source=test/lib/stuck.sh
. "$(dirname "$0")/../lib/stuck.sh"

start() {
	cluster_for "$1" 4
	start_job "$1" 16 "$2"
	eventually has_ranks 16
}

# why STATUS OPTION...: from the status of the nodes that are asked.
why() {
	local node status=0
	for node in "${nodes[@]}"; do
		[ "$node" = "${unasked:-}" ] || on "$node" "$BUILD/fi_resil" status --json &
	done | "$BUILD/fi_resil" why "${@:2}" >out.why || status=$?
	((status == $1)) || die "status $status, not $1"
	head -1 out.why >verdict
}

stopped_rank() {
	start "$1" loop
	why 0
	contains verdict '^The job is moving: 16 of 16 ranks'
	kill -STOP "$(<pid.1)"
	sleep 0.5
	why 2
	contains verdict '^15 ranks wait, directly or through others, for rank 1 on n2, which is stopped\.$'
	why 2 --dot
	contains out.why 'label="rank 1 on n2\\nstopped", color=red'
	unasked=n2 why 2 --expect 'n[1-4]'
	contains verdict '^12 ranks wait.* on n2, which gave no report\.$'
	kill -CONT "$(<pid.1)"
	finish_job
}

endless_loop() {
	start "$1" barrier
	why 1
	contains verdict '^15 ranks wait, .* for rank 1 on n2, which runs, but has not called libfabric for [0-9.]+ s\.$'
	finish_job
}

# deadlock LAUNCHER LENGTH
deadlock() {
	start "$1" "circle$2"
	why 2
	contains verdict "^Deadlock: ranks 0-$(($2 - 1)) on .* in a circle, and $((16 - $2)) more ranks wait"
	contains out.why '^  rank 0 on n1 has waited .* of tag 10 from rank 1 on n2$'
	contains out.why "^  rank $(($2 - 1)) on n. has waited .* of tag $((9 + $2)) from rank 0 on n1$"
}

wrong_tag() {
	start "$1" tag
	why 2
	contains verdict '^Wrong tag: rank 0 on n1 waits for tag 8 from rank 1 on n2, which has sent it tag 7\.$'
}

cut_node() {
	start "$1" loop
	drop_link n2 f0
	sleep 0.5
	why 2
	contains verdict '^12 ranks wait.* for ranks 1,5,9,13 on n2, which are cut off from the fabric\.$'
	mend_link n2 f0
	finish_job
}

# Its ranks on one node talk through shared memory.
stopped_rank_of_mpich() {
	start "$1" loop
	kill -STOP "$(<pid.1)"
	why 2
	contains verdict 'rank 1 on n2,? (which )?is stopped\.$'
	contains out.why '^Waits in shared memory'
}

gathers_by_itself() {
	local id
	cluster_for "$1" 4
	start_job "$1" 4 barrier
	eventually has_ranks 4
	id=$(squeue -ho %A)
	kill -STOP "$(<pid.1)"
	fails "$BUILD/fi_resil" why --job "$id" >out.why 2>&1
	contains out.why '^3 ranks wait.* for rank 1 on n2, which is stopped\.$'
	drop_link n3 ctl
	fails "$BUILD/fi_resil" why --job "$id" --timeout 5 >out.why 2>&1
	contains out.why '^n3 gave no report\.$'
	fails "$BUILD/fi_resil" why --job 999 >out.why 2>&1
	contains out.why 'Slurm has no job 999'
}

TAGS=slow
check_under openmpi "why finds a stopped rank, and a node without a report" stopped_rank
check_under openmpi "why finds a rank in an endless loop" endless_loop
TAGS=long check_under openmpi "why finds a deadlock of two" deadlock 2
check_under openmpi "why finds a deadlock of five" deadlock 5
check_under openmpi "why finds a wrong tag" wrong_tag
check_under openmpi "why finds a node that is cut off" cut_node
TAGS=long check_under mpich "why finds a wrong tag" wrong_tag
TAGS=long check_under mpich "why finds a stopped rank" stopped_rank_of_mpich
check_under slurm "why asks a job's nodes by itself" gathers_by_itself
done_testing
