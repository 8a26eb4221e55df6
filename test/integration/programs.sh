#!/bin/bash
# Unchanged programs through resil, over tcp, scif or, in the guest, verbs.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
[ "$TEST_BACKEND" != tcp ] || export FI_TCP_IFACE=lo

# On the SCIF test device, the odd ranks run on the card.
placed=()
# shellcheck disable=SC2016
[ -z "${SCIF_TEST_DIR:-}" ] || placed=(sh -c
	'SCIF_TEST_NODE=$((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} % 2)) exec "$0"')

lists_only_resil() {
	fi_info >out 2>&1
	contains out "^provider: resil;$TEST_BACKEND;ofi_resil$"
	contains out "^provider: resil;$TEST_BACKEND;ofi_rxm;ofi_resil$"
	grep '^provider' out | grep -v "resil;$TEST_BACKEND;" >others || true
	[ ! -s others ]
}

changes_nothing_unless_named() {
	unset FI_PROVIDER
	# Not even a bad setting may show.
	FI_RESIL_LOG=bad fi_info -v >with 2>&1
	FI_PROVIDER_PATH=$scratch fi_info -v >without 2>&1
	contains with prov_name
	# shm names its addresses after the process.
	diff -I fi_shm:// with without
}

lists_its_settings() {
	fi_info -e | tr -d '\0' >out
	contains out FI_RESIL_CONNECT_TIMEOUT
	contains out 'Allowed: off, error, warn or info. \(default: warn\)'
}

plain_hint_is_explained() {
	fails fi_info -p "$TEST_BACKEND;ofi_rxm" >out 2>&1
	contains out '^resil: warning \[resil-unused\] .*hides other providers'
	contains out '^resil: +fix: .*FI_HOOK=ofi_hook_resil'
	{
		fi_info -l
		FI_PROVIDER+=,udp fails fi_info -p udp -t FI_EP_MSG
		fi_info
		FI_PROVIDER=$TEST_BACKEND FI_HOOK=ofi_hook_resil fi_info
	} >out 2>&1
	lacks out '^resil: '
}

pingpong_passes() {
	record_events
	pingpong -e "$1" -I 3
	carried_by 2
}

mpi_is_right() {
	record_events
	mpi "$1" -n "$2" "${placed[@]}" "$BUILD/test/mpi/exercise-$1" >out 2>&1
	contains out '^right$'
	lacks out 'resil: (error|warning)'
	carried_by "$2"
}

one_sided_calls_are_right() {
	record_events
	mpi "$1" -n 2 "${placed[@]}" "$BUILD/test/mpi/one_sided-$1" >out 2>&1
	contains out '^right$'
	lacks out 'resil: (error|warning)'
	carried_by 2
}

dead_peer_ends_the_job() {
	local began ended attempts
	export FI_RESIL_CONNECT_TIMEOUT=4 FI_RESIL_EVENTS=$scratch/events
	MPI_LIMIT=60 fails mpi "$1" -n 2 "$BUILD/test/mpi/dead_peer-$1" >out 2>&1
	contains out 'resil: error \[connect-refused\] .*rank 0\): cannot connect to'

	began=$(sed -n 's/^sending at \([0-9]*\) ms/\1/p' out)
	ended=$(date -d "$(jq -r 'select(.cause == "connect-refused").time' events | head -1)" +%s%3N)
	attempts=$(grep -o '[0-9]* attempts' events | head -1)
	echo "after $((ended - began)) ms and $attempts"
	((ended - began >= 4000 && ended - began < 6000 && ${attempts% *} < 16))
}

lost_card_ends_the_job() {
	local state=$SCIF_TEST_DIR/sys/class/mic/mic0/state job
	MPI_LIMIT=60 fails mpi "$1" -n 2 "${placed[@]}" "$BUILD/test/mpi/dead_peer-$1" >out 2>&1 &
	job=$!
	until grep -q '^rank 1 is up' out || ! kill -0 $job; do
		sleep 0.1
	done
	echo lost >"$state"
	wait $job || job=
	echo online >"$state"
	[ -n "$job" ]
	contains out 'resil: error \[scif-card-down\] .*cannot connect to node 1 .*mic0 is "lost"'
}

# In 64 KiB, as the ranks on a card often have.
mpi_fits_the_limit() {
	as_user 64
	unset SCIF_TEST_REORDER
	mpi openmpi -n 4 "${placed[@]}" "$BUILD/test/mpi/exercise-openmpi" >out 2>&1
	contains out '^right$'
	contains out 'resil: warning \[memlock-fit\]'
}

hpcc_passes() {
	record_events
	sed 's/^1000 *Ns/200 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
	mpi openmpi -n 4 "${placed[@]}" hpcc >out 2>&1
	contains hpccoutf.txt '^Success=1$'
	lacks hpccoutf.txt 'FAILED|[1-9][0-9]* tests completed and failed'
	carried_by 4
}

mpich=$BUILD/test/mpi/exercise-mpich
check "fi_info lists resil's entries alone" lists_only_resil
check "resil changes nothing unless it is named" changes_nothing_unless_named
check "fi_info -e lists the settings" lists_its_settings
only_on "tcp verbs" check "a hint that names a plain provider is explained" plain_hint_is_explained
check "fi_pingpong, msg" pingpong_passes msg
check "fi_pingpong, rdm" pingpong_passes rdm
check "Open MPI gives right answers" mpi_is_right openmpi 2
FI_PROVIDER="resil;$TEST_BACKEND;ofi_resil" only_on tcp check "Open MPI takes the whole name without ofi_rxm" \
	mpi_is_right openmpi 2
check_with "$mpich" "MPICH gives right answers" mpi_is_right mpich 2
only_on verbs check_with "$RESIL_CACHE/openmpi5" "Open MPI 5's one-sided calls are right" \
	one_sided_calls_are_right openmpi5
only_on "verbs scif" check_with "$mpich" "MPICH's one-sided calls are right" one_sided_calls_are_right mpich
only_on "tcp verbs" check "a dead peer ends an Open MPI job" dead_peer_ends_the_job openmpi
only_on "tcp verbs" check_with "$mpich" "a dead peer ends an MPICH job" dead_peer_ends_the_job mpich
TAGS=long only_on scif check "Open MPI runs in 64 KiB of locked memory" mpi_fits_the_limit
only_on cards check "a lost card ends an Open MPI job" lost_card_ends_the_job openmpi
only_on cards check_with "$mpich" "a lost card ends an MPICH job" lost_card_ends_the_job mpich
only_on "tcp scif" check "Open MPI gives right answers on 4 ranks" mpi_is_right openmpi 4
only_on "tcp scif" check_with "$mpich" "MPICH gives right answers on 4 ranks" mpi_is_right mpich 4
TAGS=long only_on "tcp scif" check "hpcc passes its own checks on 4 ranks" hpcc_passes
done_testing
