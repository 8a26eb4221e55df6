#!/bin/bash
# MPI with failover, under test/integration/with-rails.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
export FI_PROVIDER=${TEST_PROVIDER:?needs with-rails}
largest=100000
MPI_LIMIT=600

# ranks FLAVOUR WRAPPER...: a rank for each, which starts the program.
ranks() {
	local flavour=$1 wrapper words=()
	shift
	for wrapper; do
		# shellcheck disable=SC2206
		words+=(: -n 1 $wrapper "$BUILD/test/mpi/exercise-$flavour" "$largest" "$scratch/stop")
	done
	mpi "$flavour" "${words[@]:1}"
}

bytes_into() {
	awk -v name="b$1:" '$1 == name { print $2 }' /proc/net/dev
}

# Until the rail carries all that is sent.
await_traffic_on() {
	local here there end=$((SECONDS + 120))
	while ((SECONDS < end)) && kill -0 "$job"; do
		here=$(bytes_into "$1") there=$(bytes_into $((1 - $1)))
		sleep 1
		here=$(($(bytes_into "$1") - here)) there=$(($(bytes_into $((1 - $1))) - there))
		((here < 100000 || there > here / 20)) || return 0
	done
	die "no traffic on rail $1"
}

start() {
	"$TEST_FAULT" mend 0 1
	[ -z "${first_fault:-}" ] || "$TEST_FAULT" "$first_fault" 0
	sleep 1.1
	ranks "$@" >out 2>&1 &
	job=$!
	trap 'touch stop; "$TEST_FAULT" mend 0 1; wait' EXIT
}

finish() {
	touch stop
	wait "$job"
	contains out '^right'
	lacks out 'resil: error'
}

near="env FI_RESIL_HCA=$TEST_PORTS"
far="env FI_RESIL_HCA=$TEST_FAR_PORTS"

survives_faults() {
	local fault
	start "$1" "$near" "$far"
	await_traffic_on 0
	for fault in down drop; do
		"$TEST_FAULT" $fault 0
		await_traffic_on 1
		"$TEST_FAULT" mend 0
		await_traffic_on 0
	done
	finish
	contains out 'warning \[path-moved\]'
	contains out 'warning \[path-restored\]'
}

# leaves_a_narrow_rail FLAVOUR first|later
leaves_a_narrow_rail() {
	first_fault=$([ "$2" = later ] || echo narrow) start "$1" "$near" "$far"
	if [ "$2" = later ]; then
		await_traffic_on 0
		"$TEST_FAULT" narrow 0
	fi
	await_traffic_on 1
	finish
	contains out 'warning \[path-moved\]'
}

moves_within_8_mib() {
	local limit="prlimit --memlock=$((8 << 20)) setpriv --bounding-set=-ipc_lock"
	near="$limit $near" far="$limit $far" survives_faults "$1"
	contains out 'warning \[memlock-fit\]'
	contains out 'has moved from verbs on r.0:1 to verbs on r.1:1'
}

packets_of() {
	rdma statistic show link "$1/1" | grep -o 'rcvd_pkts [0-9]*' | tr -dc 0-9
}

# joins_over_tcp FLAVOUR WRAPPER: the wrapper takes verbs away from the last rank.
joins_over_tcp() {
	local verbs tcp
	cat >no-hca <<-'EOF'
		mount -t tmpfs none /dev/infiniband && exec "$@"
	EOF
	record_events
	verbs=$(packets_of rb0) tcp=$(bytes_into 1)
	touch stop
	ranks "$1" "$near" "$far" "$near" "$2 $far" >out 2>&1
	contains out '^right'
	contains out 'warning \[backend-fallback\].*trying tcp instead'
	lacks out 'path-moved|resil: error'
	(($(packets_of rb0) > verbs + 100 && $(bytes_into 1) > tcp + largest)) || die "a rail was idle"
	carried_by 3 verbs
	(($(cat events.* | grep -c '"connected".* over tcp ') <= 8)) || die "too many on tcp"
}

with_hopeless_memlock() {
	joins_over_tcp "$1" "prlimit --memlock=8192 setpriv --bounding-set=-ipc_lock"
}

one_rank_without_failover() {
	touch stop
	fails ranks "$1" "$near" "$far FI_RESIL_FAILOVER=no" >out 2>&1
	contains out 'error \[failover-mismatch\]'
}

all_sizes_are_right() {
	"$TEST_FAULT" mend 0 1
	sleep 1.1
	touch stop
	largest=$((8 << 20)) ranks "$1" "$near" "$far" >out 2>&1
	contains out '^right'
}

check "Open MPI gives right answers up to 8 MiB" all_sizes_are_right openmpi
check_with "$RESIL_CACHE/mpich" "MPICH gives right answers up to 8 MiB" all_sizes_are_right mpich
check "Open MPI survives a link going down, and silent loss" survives_faults openmpi
check_with "$RESIL_CACHE/mpich" "MPICH survives a link going down, and silent loss" survives_faults mpich
check "Open MPI leaves a rail with an MTU fault from the start" leaves_a_narrow_rail openmpi first
check_with "$RESIL_CACHE/mpich" "MPICH leaves a rail with an MTU fault in mid-run" \
	leaves_a_narrow_rail mpich later
only_on verbs-rails check "Open MPI fails over within 8 MiB of locked memory" moves_within_8_mib openmpi
only_on verbs-rails check_with "$RESIL_CACHE/mpich" "MPICH fails over within 8 MiB of locked memory" \
	moves_within_8_mib mpich
only_on tcp-rails check "Open MPI: a rank without failover stops the job" \
	one_rank_without_failover openmpi
only_on tcp-rails check_with "$RESIL_CACHE/mpich" "MPICH: a rank without failover stops the job" \
	one_rank_without_failover mpich
only_on mixed-rails check "Open MPI: a rank without an HCA joins over tcp" \
	joins_over_tcp openmpi "unshare -m bash no-hca"
only_on mixed-rails check_with "$RESIL_CACHE/mpich" "MPICH: a rank without an HCA joins over tcp" \
	joins_over_tcp mpich "unshare -m bash no-hca"
only_on mixed-rails check "a rank with hopeless memlock joins over tcp" with_hopeless_memlock openmpi
done_testing
