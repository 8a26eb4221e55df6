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
	as_user 32
	FI_PROVIDER="resil;verbs,resil;tcp" mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" 100000 >out 2>&1
	contains out '^right$'
	contains out 'warning \[backend-fallback\].*the limit is 32 KiB'
	carried_by 2 tcp
}

ends_well() {
	as_user "$2"
	if (($2 >= 52)); then
		mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" >out 2>&1
		contains out '^right$'
	else
		fails mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" >out 2>&1
		contains out 'resil: error \[memlock-low\]'
	fi
}

program=$BUILD/test/mpi/exercise-mpich
check_with "$program" "mpich, 2 ranks in 8 MiB" fits mpich 2 8192
check "openmpi, 2 ranks in 64 KiB" fits openmpi 2 64

TAGS=long
check "openmpi, 2 ranks in 8 MiB" fits openmpi 2 8192
check_with "$program" "mpich, 2 ranks in 64 KiB" fits mpich 2 64
for flavour in openmpi mpich; do
	program=$BUILD/test/mpi/exercise-$flavour
	check_with "$program" "$flavour, 4 ranks in 8 MiB" fits $flavour 4 8192
	check_with "$program" "$flavour, 2 ranks in 1 MiB" fits $flavour 2 1024
	check_with "$program" "$flavour, one rank limited" works_with_an_unlimited_rank $flavour
	check_with "$program" "$flavour, on tcp at 32 KiB" runs_on_tcp_if_allowed $flavour
	check_with "$program" "$flavour, stops at 32 KiB" ends_well $flavour 32
done
check "a soft limit of 64 KiB costs nothing" soft_limit_costs_nothing
for limit in 0 4 48 52 272 2048 3300 20000; do
	check "sweep, $limit KiB" ends_well openmpi $limit
done
done_testing
