#!/bin/bash
# A link that is slow, lossy or too narrow is named, and a busy one is not.
# shellcheck source=test/lib/stuck.sh
. "$(dirname "$0")/../lib/stuck.sh"
MPI_LIMIT=80
rate='[0-9.]+ [kMG]bit/s'

# start_traffic LAUNCHER RANKS PATTERN BYTES
start_traffic() {
	launch "$1" -n "$2" "$BUILD/test/mpi/traffic-$1" "${@:3}" >out 2>&1 &
	job=$!
	eventually has_ranks "$2"
}

# await_warning CAUSE NODE
await_warning() {
	local began=$SECONDS
	eventually grep -q "^resil: warning \[$1\] $2:" out
	echo "after $((SECONDS - began)) s"
	((SECONDS - began <= 30))
}

# The job ends well, and no process has said more than that one thing.
finish_after_warning() {
	touch go
	wait "$job"
	contains out '^done$'
	grep '^resil: [ew]' out >out.lines
	lacks <(grep -v "\[$1\]" out.lines) .
	lacks <(cut -d' ' -f4 out.lines | sort | uniq -d) .
}

slow_link_is_named() {
	start_cluster 3
	start_traffic "$1" 3 all "$2"
	throttle_link n2 f0 10mbit
	await_warning link-slow n1
	mend_link n2 f0
	finish_after_warning link-slow
	contains out "n1:.* to 10\.10\.0\.2:.* on f0 is slow: it has carried [2-9](\.[0-9])? Mbit/s .*this port carries $rate of its 10 Gbit/s, and the peer's carries .*; it is rank 1 on n2$"
	contains out 'n1:.*other nodes: 0 of 1 affected, and the best gets .*, which points to the peer'
	# Its acknowledgements wait too, so it may speak, but must not blame others.
	lacks out 'n2:.*points to the peer'
}

node_speaks_once() {
	start_cluster 2
	start_traffic "$1" 8 all 300000
	throttle_link n2 f0 10mbit
	await_warning link-slow n1
	sleep 10
	(($(grep -c 'warning \[link-slow\] n1:' out) == 1))
}

plain_peer_leaves_two_causes() {
	local program=("$BUILD/test/mpi/traffic-$1" gather 1000000)
	start_cluster 2
	launch "$1" -n 1 "${program[@]}" : -n 1 env FI_PROVIDER='tcp;ofi_rxm' FI_TCP_IFACE=f0 \
		OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm' \
		"${program[@]}" >out 2>&1 &
	job=$!
	eventually has_ranks 2
	throttle_link n2 f0 10mbit
	await_warning link-slow n1
	mend_link n2 f0
	finish_after_warning link-slow
	contains out "the peer has not told its port's load, so other nodes may be filling that"
}

own_slow_link_is_named() {
	start_cluster 3
	start_traffic "$1" 3 all 4000000
	on n2 tc qdisc add dev f0 root tbf rate 10mbit burst 10k limit 1m
	await_warning link-slow n2
	on n2 tc qdisc del dev f0 root
	finish_after_warning link-slow
	contains out 'n2:.*other nodes: 1 of 1 affected, which points to this node'
	lacks out 'n[13]:.*points to this node'
}

# lossy_link_is_named LAUNCHER PERCENT BYTES
lossy_link_is_named() {
	start_cluster 2
	start_traffic "$1" 2 all "$3"
	lose_packets n2 f0 "$2"
	await_warning link-lossy n1
	on n2 nft flush table inet loss
	finish_after_warning link-lossy
	contains out 'n1:.* loses packets: [0-9]+% of its packets have had to be sent again \([0-9]+ of [0-9]+ in [0-9]+ s\).*; it is rank 1 on n2$'
}

# narrow_link_ends_the_job LAUNCHER early|late
narrow_link_ends_the_job() {
	local began status=0
	export FI_RESIL_PEER_TIMEOUT=3
	start_cluster 2
	[ "$2" = late ] || narrow_link n2 f0 1500
	start_traffic "$1" 2 all 1000000
	[ "$2" = early ] || narrow_link n2 f0 1500
	began=$SECONDS
	wait "$job" || status=$?
	((status && status != 124 && SECONDS - began <= FI_RESIL_PEER_TIMEOUT + 5))
	contains out 'resil: error \[peer-lost\] .*packets of 1500 bytes reach its host, but ours of 9000 do not; the MTU is 9000 here and 9000 there'
	lacks out 'resil: warning|stopped answering'
}

# The veth refuses the packet, so it counts as unsent, and tcp gives up in 8 s.
local_drop_is_named() {
	local began
	start_cluster 2
	narrow_link n1 f0 1500
	FI_RESIL_PEER_TIMEOUT=30 start_traffic "$1" 2 gather 8000
	began=$SECONDS
	eventually grep -q 'resil: error .* n1:' out
	((SECONDS - began < 20))
	contains out 'resil: error \[peer-lost\] n1:.*packets of 1500 bytes reach its host'
}

# stays_quiet LAUNCHER NODES RANKS PATTERN BYTES [COMMAND...]
stays_quiet() {
	start_cluster "$2"
	start_traffic "$1" "${@:3:3}"
	"${@:6}"
	sleep 25
	finish_job
}

# share_links [QUEUE]
share_links() {
	local node
	for node in "${nodes[@]}"; do
		tc qdisc replace dev "$node-f0" root tbf rate 400mbit burst 100k limit "${1:-300k}"
	done
}

suspend_often() {
	local pids
	mapfile -t pids < <(cat pid.*)
	for _ in 1 2 3; do
		kill -STOP "${pids[@]:$1}"
		sleep 4
		kill -CONT "${pids[@]}"
		sleep 1
	done
}

short_outage() {
	drop_link n2 f0
	sleep 14
	mend_link n2 f0
}

TAGS=slow
check_under openmpi "a slow link gives one warning" slow_link_is_named 1000000
# At 40%, tcp now and then backs off for the whole time that is allowed.
check_under openmpi "a link that loses 30% gives one warning" lossy_link_is_named 30 1000000
check_under openmpi "an MTU fault from the start ends the job" narrow_link_ends_the_job early
TAGS=long
check_under openmpi "a node of many ranks gives one warning" node_speaks_once
check_under openmpi "a slow link to a plain peer gives one warning" plain_peer_leaves_two_causes
check_under mpich "a slow link gives one warning" slow_link_is_named 100000
check_under openmpi "a node's own slow link is told from a peer's" own_slow_link_is_named
check_under mpich "a link that loses 15% of small messages gives one warning" lossy_link_is_named 15 100
check_under mpich "an MTU fault in mid-run ends the job" narrow_link_ends_the_job late
check_under openmpi "an MTU fault is named if the kernel gives up first" local_drop_is_named

# check_quiet SCENE ARGUMENT...: a move would bring a warning too.
check_quiet() {
	check_under openmpi "no warning for $1" stays_quiet "${@:2}"
	FI_RESIL_FAILOVER=auto FI_RESIL_HCA=f0,f1 check_under openmpi "no move for $1" stays_quiet "${@:2}"
}

check_quiet "a slow receiver" 2 2 lazy 16000
check_quiet "32 ranks" 4 32 all 200000
check_quiet "an all-to-all that fills the links" 4 12 all 1000000 share_links
check_quiet "short bursts that fill the links" 4 12 bursts 100000 share_links 10m
check_quiet "many senders to one node" 8 8 gather 4000000 share_links
check_quiet "1% loss" 2 2 all 1000000 lose_packets n2 f0 1
check_quiet "1% loss of small messages" 2 2 all 100 lose_packets n2 f0 1
check_quiet "a suspension" 3 3 all 4000000 suspend_often 0
check_quiet "one stopped rank" 3 3 all 4000000 suspend_often 2
check_under openmpi "no warning for a short outage" stays_quiet 2 2 all 1000000 short_outage
done_testing
