#!/bin/bash
# fi_resil ping over tcp, on a cluster.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/isolated.sh
. "$here/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/lib/cluster.sh
. "$here/../lib/cluster.sh"

ping=("$BUILD/fi_resil" ping --size 64K)
hydra=$RESIL_CACHE/mpich/bin/mpiexec
unset FI_PROVIDER_PATH
export FI_RESIL_HCA=f0

# exits STATUS COMMAND...
exits() {
	local status=0
	"${@:2}" >out 2>out.err || status=$?
	((status == $1)) || die "status $status, not $1"
}

# pair OPTION...: n1 serves, and n2 is the client.
pair() {
	local status=0 server_status=0
	"$rsh" n1 exec timeout 60 "${ping[@]}" --listen n1 >out.server 2>&1 &
	"$rsh" n2 exec timeout 60 "${ping[@]}" "$@" n1 || status=$?
	wait $! || server_status=$?
	((server_status == status)) || return 99
	return $status
}

# rank SIZE N OPTION...: node N's rank, with srun's variables and those in $nN.
rank() {
	local extra=n$2
	exec "$rsh" "n$2" exec env SLURM_JOB_ID=7 SLURM_STEP_ID=0 "SLURMD_NODENAME=n$2" \
		"SLURM_STEP_NUM_TASKS=$1" "SLURM_STEP_NODELIST='n[1-$1]'" \
		"SLURM_PROCID=$(($2 - 1))" "${!extra:-}" "${ping[@]}" "${@:3}"
}

# step SIZE OPTION...: all ranks but those in $absent.  Only rank 0 may fail.
step() {
	local n others=() status=0
	for ((n = 2; n <= $1; n++)); do
		[[ ${absent:-} != *$n* ]] || continue
		rank "$1" $n "${@:2}" &
		others+=($!)
	done
	(rank "$1" 1 "${@:2}") || status=$?
	for n in "${others[@]}"; do
		wait "$n" || return 99
	done
	return $status
}

tests_each_port() {
	FI_RESIL_HCA=f0,f1 exits 0 pair --size 1000003
	for path in 'n2 f0 -> n1 f0' 'n1 f0 -> n2 f0' 'n2 f1 -> n1 f1' 'n1 f1 -> n2 f1'; do
		contains out "^$path over tcp: [0-9.]+ us, [0-9.]+ MB/s$"
	done
	contains out.server 'ok: tested with n2'
	[ ! -s out.err ]
}

names_a_port_that_is_down() {
	cut_link n1 f1
	FI_RESIL_HCA='' exits 2 pair --json
	contains out '^\{"version":1,"kind":"ping","status":"error".*"bad":\["n1"\]'
	contains out '"cause":"port-down"[^}]*"host":"n1","rank":1,"port":"f1"'
	contains out '"port":"f0"[^}]*\},"backend":"tcp","status":"ok","latency_ns":[1-9]'
	lacks out '"port":"lo"'
}

blames_neither_of_two() {
	narrow_link n1 f0 1500
	exits 2 pair --timeout 1
	contains out '^error \[ping-stalled\] .*n2 f0 -> n1 f0: .*large messages'
	contains out 'fix: .*MTU'
	contains out 'no one node is to blame'
}

passes_under() {
	exits 0 launch "$1" -n 3 "${ping[@]}"
	contains out '^f0 over tcp: 6 tests passed'
	contains out '^ok: 3 ranks, 3 nodes reported'
	lacks out.err 'round|fi_resil'
}

# misses_under LAUNCHER NAME: the last rank never gets as far as ping.
misses_under() {
	exits 2 launch "$1" -n 2 "${ping[@]}" --wait 3 : -n 1 sleep "$3"
	contains out "^error \[ping-silent\] $2: "
	contains out '^f0 over tcp: 2 tests passed'
}

blames_the_cut_node() {
	drop_link n1 f0
	exits 2 step 4 --timeout 1 --progress
	contains out '^error \[connect-no-answer\] n1 f0: it fails with 3 partners.* n1 reports: cannot connect'
	contains out 'bad: n1$'
	contains out.err 'round 1, port 1: [0-4] of 4'
}

blames_an_island() {
	ip link add island up type bridge
	ip link set n3-f0 master island
	ip link set n4-f0 master island
	exits 2 step 5 --timeout 1
	contains out '^error \[connect-no-answer\] n\[3-4\] f0: it is one of 2 ports'
	contains out 'bad: n\[3-4\]$'
}

blames_no_node_for_a_path() {
	on n2 ip route add unreachable 10.10.0.3
	exits 2 step 4 --timeout 1
	contains out '^error \[connect-[a-z-]*\] n2 f0 -> n3 f0: '
	contains out 'no one node is to blame'
}

# filter NODE HOOK RULE
filter() {
	on "$1" nft "add table inet t; add chain inet t c { type filter hook $2 priority 0; }; add rule inet t c $3"
}

syn='tcp flags & (syn|ack) == syn'

blames_a_node_that_cannot_be_called() {
	filter n2 input "iifname f0 $syn drop"
	exits 2 step 3 --timeout 1
	contains out '^error \[connect-blocked\] n2 f0: it can call others, but they cannot call it'
	contains out 'bad: n2$'
	exits 2 pair --timeout 1
	contains out '^error \[connect-blocked\] n1 f0 -> n2 f0: it works only in the other direction'
}

blames_a_node_that_cannot_call() {
	filter n2 output "oifname f0 $syn drop"
	exits 2 step 4 --timeout 1
	contains out '^error \[connect-blocked\] n2 f0: it can be called, but cannot call'
	contains out 'bad: n2$'
}

# The handshake passes, so resil knows that the host is up and keeps waiting.
blames_a_node_that_takes_no_data() {
	filter n2 input 'iifname f0 ct direction original tcp flags psh drop'
	exits 2 step 3 --timeout 1 --open-timeout 2
	contains out '^error \[connect-blocked\] n2 f0: it can call others'
	lacks out 'MTU|^warning'
}

# finds_a_path_beside_the_ring SIZE OPTION...
finds_a_path_beside_the_ring() {
	filter n3 input "ip saddr 10.10.0.1 $syn drop"
	exits 2 step "$@" --timeout 1
	contains out '^error \[connect-[a-z-]*\] n1 f0 -> n3 f0: '
	contains out 'no one node is to blame'
}

# The ports pair well by subnet, but n2 prefers one that the others cannot reach.
tests_the_port_that_a_job_gets() {
	FI_RESIL_HCA=f0,f1 n2=FI_RESIL_HCA=f1,f0 exits 0 step 3
	on n2 ip rule add from 10.11.0.2 to 10.10.0.0/24 unreachable
	FI_RESIL_HCA=f0,f1 n2=FI_RESIL_HCA=f1,f0 exits 2 step 3 --timeout 1
	contains out '^error \[connect-[a-z-]*\] n2 f1: a job would use .*f1 \(10.11.0.2/24\) on n2'
	contains out 'bad: n2$'
	FI_RESIL_HCA=f0,f1 exits 0 step 3
	FI_RESIL_HCA=f0,f1 FI_RESIL_HCA_POLICY=spread exits 2 step 3 --timeout 1
	contains out 'fix: FI_RESIL_HCA_POLICY gives ranks different ports'
}

# readdress NODE ADDRESS...
readdress() {
	on "$1" ip addr flush dev f0
	on "$1" ip addr add "${@:2}" dev f0
}

names_two_with_one_address() {
	readdress n4 10.10.0.2/24
	exits 2 step 4 --timeout 1
	contains out '^error \[address-clash\] n\[2,4\] f0: n2 has the address 10.10.0.2, and so has n4'
	contains out 'bad: n\[2,4\]$'
	# Containers on their host's network have its address by right.
	on n1 unshare -u sh -c 'hostname other && exec "$@"' sh "${ping[@]}" --listen n1 >out.server &
	exits 0 on n1 "${ping[@]}" n1
	wait $!
}

names_the_other_family() {
	readdress n3 fd00::3/64 nodad
	exits 2 step 4 --timeout 1
	contains out '^error \[family-mismatch\] n3 f0: .*n3 uses tcp with IPv6'
	contains out 'bad: n3$'
}

sees_what_stops_a_job_on_the_node() {
	on n3 mount -t tmpfs -o size=64m shm /dev/shm
	n2=FI_RESIL_PEER_TIMEOUT=soon exits 2 step 3
	contains out '^error \[setting-invalid\] n2: .*FI_RESIL_PEER_TIMEOUT'
	contains out '^warning \[shm-small\] n3: '
}

# names_the_slow_node SIZE: only what goes to n2 is slow.
names_the_slow_node() {
	throttle_link n2 f0 10mbit
	exits 1 step "$1"
	contains out '^warning \[ping-slow\] n2 f0: .* [01]\.[0-9] MB/s, where good tests reach'
	contains out 'intact; slow: n2$'
	(($(grep -c ping-slow out) == 1)) || die "others are named too"
}

# At this rate even a small message takes over 50 ms.
names_the_node_that_lags() {
	on n2 ip link set f0 mtu 296
	tc qdisc replace dev n2-f0 root tbf rate 14kbit burst 330 limit 1m
	exits 1 step 3 --size 8
	contains out '^warning \[ping-slow\] n2 f0: .*a latency of'
	contains out 'slow: n2$'
}

compares_two_with_their_rate() {
	throttle_link n1 f0 10mbit
	throttle_link n2 f0 10mbit
	exits 1 pair
	contains out '^warning \[ping-slow\] 2 paths among n\[1-2\].* MB/s, on ports of 10 Gb/s'
}

busy_nodes_are_not_slow() {
	local hogs=() n
	for ((n = 0; n < 3; n++)); do
		timeout 60 sh -c 'while :; do :; done' &
		hogs+=($!)
	done
	exits 0 step 4
	exits 0 step 3 --size 1M
	kill "${hogs[@]}"
}

holds_to_limits() {
	exits 0 step 3 --min-bandwidth 1kB/s --max-latency 1s
	exits 2 pair --max-latency 1ns --json
	contains out '"level":"error","cause":"ping-limit","text":"[0-9.]+ us is above --max-latency, 0.001 us'
	throttle_link n2 f0 10mbit
	exits 2 step 3 --min-bandwidth 16Mbit/s
	contains out '^error \[ping-limit\] n2 f0: .* MB/s is below --min-bandwidth, 2 MB/s'
	contains out 'bad: n2$'
}

reads_units() {
	local value
	for value in 8Tbit/s "'8000 Gb/s'" 8tbps 1TB/s 1000GBps 1000000MB 1tbyte/sec; do
		exits 2 pair --min-bandwidth "$value"
		contains out 'min-bandwidth, 1e\+06 MB/s'
	done
	exits 2 pair --min-bandwidth 0.5TiB/s --max-latency 0.002µs
	contains out 'min-bandwidth, 549756 MB/s, and .*max-latency, 0.002 us'
	for value in '' 100 10G 10gb/s 0MB/s -1MB/s 0x10MB/s infMB/s 1MB/h; do
		refuses 3 'bytes or bits, such as' "${ping[@]}" --min-bandwidth "$value" n1
	done
	for value in '' 5 0us 5min 1.2.3us; do
		refuses 3 'with its unit, such as' "${ping[@]}" --max-latency "$value" n1
	done
}

# Loading a module from a pipe blocks, as it would from a dead file server.
names_those_that_stop() {
	local stopped
	mkdir stuck
	mkfifo stuck/libstuck-fi.so
	rank 6 5 &
	stopped=$!
	{
		until on n5 ss -Hti | grep -q 'data_segs_out:1'; do sleep 0.05; done
		kill -STOP $stopped
	} &
	n1=FI_PROVIDER_PATH=$PWD/stuck n4=FI_RESIL_HCA=f7 absent=56 exits 2 step 6 --open-timeout 4 --wait 4
	contains out '^error \[ping-hang\] n1: .*listing the ports'
	contains out '^error \[pin-unmatched\] n4: '
	contains out '^error \[ping-lost\] n5: .*no answer in time'
	contains out '^error \[ping-silent\] n6: '
	contains out '^f0 over tcp: 2 tests passed'
	contains out 'bad: n\[1,4-6\]$'
}

# says TEXT: what n1's listener answers.
says() {
	local fd
	exec {fd}<>/dev/tcp/n1/7000
	(echo "$1" >&$fd) || true
	timeout 3 cat <&$fd || (($? != 124))
}

takes_only_its_own() {
	local root idle
	rank 2 1 --root 10.9.0.1 --port 7000 >out &
	root=$!
	until { exec {idle}<>/dev/tcp/n1/7000; } 2>/dev/null; do sleep 0.05; done
	says 'GET / HTTP/1.0' >out.junk
	says "$(printf '%100000s' '' | tr ' ' '[')" >>out.junk
	says '{"key":"","rank":1,"size":2,"host":"x"}' >out.key
	lacks out.junk host
	contains out.key refused
	(n2=SLURM_JOB_ID=8 rank 2 2 --root 10.9.0.1 --port 7000) 2>out.other
	contains out.other 'serves another job'
	[ "$(on n1 ss -Hltn | awk '{ print $4 }')" = 10.9.0.1:7000 ]
	(n2="SLURMD_NODENAME=\$'a\\e[2J'" rank 2 2 --root 10.9.0.1 --port 7000)
	wait $root
	contains out '^ok: 2 ranks'
	lacks out $'\e'
	exec {idle}>&-
}

meets_where_it_listens() {
	exits 0 step 2 --listen 10.11.0.1 --wait 5
	contains out '^ok: 2 ranks'
}

refuses() {
	exits "$1" "${@:3}"
	contains out.err "$2"
}

refuses_misuse() {
	refuses 3 "server's name or --listen" "${ping[@]}"
	refuses 3 '8 to 64M' "${ping[@]}" --size 65M n1
	refuses 3 '100ms to 1h' "${ping[@]}" --timeout inf n1
	refuses 3 '1 to 16384 ranks' env PMI_SIZE=99999 PMI_RANK=0 "${ping[@]}"
	refuses 2 'give all ranks --root' env PMI_SIZE=2 PMI_RANK=0 "${ping[@]}"
	refuses 2 'n1 port 19593: Connection refused' "${ping[@]}" --wait 10ms n1
}

check "a pair tests each port both ways" on_cluster 2 tests_each_port
check "a port that is down is named, in JSON too" on_cluster 2 names_a_port_that_is_down
check "a wrong MTU is a stall, and neither of two is blamed" on_cluster 2 blames_neither_of_two
check "Open MPI: a healthy job" on_cluster 3 passes_under openmpi
check "Open MPI: a silent node" on_cluster 3 misses_under openmpi n3 30
check_with "$hydra" "hydra: a healthy job" on_cluster 3 passes_under mpich
check_with "$hydra" "hydra: a silent rank" on_cluster 3 misses_under mpich rank2 3
check "rank 0's own cut cable is blamed, and not its partners" on_cluster 4 blames_the_cut_node
check "ranks that hang, cannot start, stop or never come are named" on_cluster 6 names_those_that_stop
check "misuse and an absent server" on_cluster 1 refuses_misuse
check "two nodes that reach only each other are blamed" on_cluster 5 blames_an_island
check "one broken path blames no node" on_cluster 4 blames_no_node_for_a_path
check "the listener takes only its job's ranks" on_cluster 2 takes_only_its_own
check "srun: all ranks go by --listen" on_cluster 2 meets_where_it_listens
check "a node that cannot be called is blamed" on_cluster 3 blames_a_node_that_cannot_be_called
check "a node that cannot call is blamed" on_cluster 4 blames_a_node_that_cannot_call
check "a node that takes calls but not their data is blamed" on_cluster 3 blames_a_node_that_takes_no_data
check "a few nodes are tested in all pairs" on_cluster 4 finds_a_path_beside_the_ring 4
check "--all-pairs does so for more" on_cluster 9 finds_a_path_beside_the_ring 9 --all-pairs
check "the ports that a job would join are tested" on_cluster 3 tests_the_port_that_a_job_gets
check "two nodes with one address" on_cluster 4 names_two_with_one_address
check "an IPv6 node among IPv4 ones" on_cluster 4 names_the_other_family
check "a bad setting that ping overrides, and a small /dev/shm" on_cluster 3 sees_what_stops_a_job_on_the_node
check "the slow node of three is named" on_cluster 3 names_the_slow_node 3
check "the slow node of a ring is named" on_cluster 9 names_the_slow_node 9
check "a node with a long latency is named" on_cluster 3 names_the_node_that_lags
check "two slow nodes are held against their ports' rate" on_cluster 2 compares_two_with_their_rate
TAGS=alone check "busy nodes are not called slow" on_cluster 4 busy_nodes_are_not_slow
check "--min-bandwidth and --max-latency" on_cluster 3 holds_to_limits
check "limits take units, and refuse to guess them" on_cluster 2 reads_units
done_testing
