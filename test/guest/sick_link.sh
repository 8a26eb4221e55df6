#!/bin/bash
# In the guest, on "test/guest/rails switched": an MPI job over a sick RoCE link.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
fault=$(realpath "$(dirname "$0")/fault")
MPI_LIMIT=120

# start PATTERN BYTES
start() {
	local program=("$BUILD/test/mpi/traffic-openmpi" "$@")
	trap '"$fault" mend 0' EXIT
	mpi openmpi -n 1 env FI_RESIL_HCA=ra0 "${program[@]}" : -n 1 env FI_RESIL_HCA=rb0 "${program[@]}" >out 2>&1 &
	job=$!
	until [[ -s pid.0 && -s pid.1 ]]; do
		kill -0 $job
		sleep 0.2
	done
}

finish() {
	"$fault" mend 0
	touch go
	wait "$job"
	contains out '^done$'
}

# narrow_link_ends_the_job early|late BYTES
narrow_link_ends_the_job() {
	local began status=0
	export FI_RESIL_PEER_TIMEOUT=5
	[ "$1" = late ] || "$fault" narrow 0
	start all "$2"
	[ "$1" = early ] || "$fault" narrow 0
	began=$SECONDS
	wait $job || status=$?
	echo "status $status after $((SECONDS - began)) s"
	((status && SECONDS - began <= FI_RESIL_PEER_TIMEOUT + 8))
	contains out 'resil: error \[peer-lost\] .*packets of 1500 bytes reach its host, but ours of 4156 do not; the MTU is 9000 here and 9000 there'
	lacks out 'resil: warning \[link'
}

# Only the answers to reads are dropped, so the reader's own probes pass.
one_way_fault_is_named_by_the_sender() {
	export FI_RESIL_PEER_TIMEOUT=5
	start gather 1000000
	"$fault" mend 0
	nft add rule inet cut0 in iifname b0 meta length gt 1500 drop
	fails wait $job
	contains out 'resil: error \[peer-lost\] .* on ra0: packets of 1500 bytes reach its host'
}

# is_named FAULT PATTERN
is_named() {
	local began
	start gather 1000000
	"$fault" "$1" 0
	began=$SECONDS
	until grep -q 'resil: warning \[link' out; do
		((SECONDS - began <= 30))
		sleep 0.5
	done
	echo "after $((SECONDS - began)) s"
	finish
	contains out "$2"
	(($(grep -c 'resil: warning \[link' out) == 1))
	lacks out 'resil: error'
}

# stays_quiet FAULT PATTERN BYTES
stays_quiet() {
	export FI_RESIL_PEER_TIMEOUT=8
	start "${@:2}"
	"$fault" "$1" 0
	sleep 25
	finish
	lacks out 'resil: (error|warning \[link)'
}

stopped_receiver_is_no_fault() {
	export FI_RESIL_PEER_TIMEOUT=5
	start lazy 16000
	kill -STOP "$(<pid.1)"
	sleep 20
	kill -CONT "$(<pid.1)"
	finish
	lacks out 'resil: (error|warning \[link)'
}

check "an MTU fault from the start ends the job" narrow_link_ends_the_job early 8000
check "an MTU fault in mid-run ends the job" narrow_link_ends_the_job late 1000000
check "an MTU fault in one direction ends the job" one_way_fault_is_named_by_the_sender
check "a slow link gives one warning" is_named throttle=4mbit '\[link-slow\].* on rb0:1 is slow: it has carried (at most )?[2-5](\.[0-9])? Mbit/s'
check "a lossy link gives one warning" is_named lose=40 '\[link-lossy\].* on rb0:1 loses packets: the port has retried [0-9]+ times'
check "no warning for 1% loss" stays_quiet lose=1 all 1000000
check "no warning for a slow receiver" stays_quiet mend lazy 16000
check "no warning for a stopped receiver" stopped_receiver_is_no_fault
done_testing
