#!/bin/bash
# MPI in the guest, for a user with little locked memory.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

fits() {
	record_events
	as_user "$3"
	mpi "$1" -n "$2" "$BUILD/test/mpi/exercise-$1" >out 2>&1
	contains out '^right$'
	[ "$(grep -c 'warning \[memlock-fit\]' out)" = 1 ] || die "not said exactly once"
	lacks out 'resil: error'
	carried_by "$2"
}

works_with_an_unlimited_rank() {
	local program=$BUILD/test/mpi/exercise-$1
	record_events
	as_user unlimited
	mpi "$1" -n 1 prlimit --memlock=$((1 << 20)) "$program" : -n 1 "$program" >out 2>&1
	contains out '^right$'
	[ "$(grep -l memlock-fit events.* | wc -l)" = 1 ] || die "not one limited rank"
	carried_by 2
}

soft_limit_costs_nothing() {
	as_user 64 unlimited
	mpi openmpi -n 2 "$BUILD/test/mpi/exercise-openmpi" >out 2>&1
	contains out '^right$'
	lacks out '^resil:'
}

runs_on_tcp_if_allowed() {
	record_events
	as_user 64
	FI_PROVIDER="resil;verbs,resil;tcp" mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" 100000 >out 2>&1
	contains out '^right$'
	contains out 'warning \[backend-fallback\].*the limit is 64 KiB'
	carried_by 2 tcp
}

ends_well() {
	as_user "$2"
	if (($2 >= 272)); then
		mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" >out 2>&1
		contains out '^right$'
	else
		fails mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" >out 2>&1
		contains out 'resil: error \[memlock-low\]'
	fi
}

program=$BUILD/test/mpi/exercise-mpich
check_with "$program" "mpich, 2 ranks in 8 MiB" fits mpich 2 8192

TAGS=long
check "openmpi, 2 ranks in 8 MiB" fits openmpi 2 8192
for flavour in openmpi mpich; do
	program=$BUILD/test/mpi/exercise-$flavour
	check_with "$program" "$flavour, 4 ranks in 8 MiB" fits $flavour 4 8192
	check_with "$program" "$flavour, 2 ranks in 1 MiB" fits $flavour 2 1024
	check_with "$program" "$flavour, one rank limited" works_with_an_unlimited_rank $flavour
	check_with "$program" "$flavour, on tcp at 64 KiB" runs_on_tcp_if_allowed $flavour
	check_with "$program" "$flavour, stops at 64 KiB" ends_well $flavour 64
done
check "a soft limit of 64 KiB costs nothing" soft_limit_costs_nothing
for limit in 0 4 268 272 512 2048 16384 20000 33612 34636 50176 65536; do
	check "sweep, $limit KiB" ends_well openmpi $limit
done
done_testing
