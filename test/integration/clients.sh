#!/bin/bash
# All of an MPI's traffic between nodes goes through resil, or resil says so.
# shellcheck source=test/lib/isolated.sh
. "$(dirname "$0")/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=test/lib/cluster.sh
. "$(dirname "$0")/../lib/cluster.sh"
sources=$(cd "$(dirname "$0")/../mpi" && pwd)
programs=$BUILD/test/mpi
run=("$BUILD/fi_resil" run --)
export FI_RESIL_HCA=f0 OMPI_MCA_mpi_yield_when_idle=1
UNSTEERED=1

sent_on() {
	on n1 cat "/sys/class/net/$1/statistics/tx_bytes"
}

# The launcher has the management network too.
only_f0_has_carried() {
	echo "f0 $(sent_on f0), f1 $(sent_on f1), ctl $(sent_on ctl)"
	(($(sent_on f0) > 5000000 && $(sent_on f1) < 10000 && $(sent_on ctl) < 100000))
}

# is_right LAUNCHER ARGUMENT...
is_right() {
	launch "$@" >out 2>&1
	contains out '^(right|done)$'
	lacks out '^resil: (error|warning)'
}

all_goes_through() {
	start_cluster 2
	is_right "$1" -n 2 "${run[@]}" "$programs/exercise-$1" 1048576
	is_right "$1" -n 2 "${run[@]}" "$programs/one_sided-$1"
	only_f0_has_carried
}

# As the manual has it, without "fi_resil run".
one_sided_calls_need_no_more() {
	start_cluster 2
	is_right openmpi5 --mca pml cm --mca mtl ofi -n 2 "$programs/one_sided-openmpi5"
	only_f0_has_carried
}

ob1_has_shared_memory() {
	local ranks=(--map-by node:OVERSUBSCRIBE -n 4 "${run[@]}")
	start_cluster 2
	export OMPI_MCA_pml=ob1
	is_right "$1" "${ranks[@]}" "$programs/one_sided-$1" 1
	FI_RESIL_LOG=info FI_RESIL_EVENTS=$PWD/events is_right "$1" "${ranks[@]}" "$programs/traffic-$1" all 100000 20
	is_right "$1" "${ranks[@]}" "$programs/exercise-$1" 1048576
	jq -r 'select(.cause == "connected") | .host + " " + (.peer | split(":")[0])' events | sort -u >out.pairs
	[ "$(<out.pairs)" = $'n1 10.10.0.2\nn2 10.10.0.1' ] || die "not only between the nodes"
	only_f0_has_carried
}

# MPICH's code for a fatal error may pass for a signal.
cut_off_ends_one_sided_calls() {
	local job began status=0
	start_cluster 2
	export FI_RESIL_PEER_TIMEOUT=3
	MPI_LIMIT=40 launch "$1" -n 2 "${run[@]}" "$programs/one_sided-$1" 1000000 >out 2>&1 &
	job=$!
	eventually test -s pid.0 -a -s pid.1
	drop_link n2 f0
	began=$SECONDS
	wait $job || status=$?
	((status && SECONDS - began <= FI_RESIL_PEER_TIMEOUT + 10))
	contains out 'resil: error \[peer-lost\] .*stopped answering.*; it is rank . on n.$'
}

mpich_has_native_atomics() {
	start_cluster 2
	MPIR_CVAR_DEBUG_SUMMARY=1 is_right mpich -n 2 "$programs/one_sided-mpich"
	contains out 'MPIDI_OFI_ENABLE_RMA: 1'
	contains out 'MPIDI_OFI_ENABLE_ATOMICS: 1'
	only_f0_has_carried
}

# says_for_each_node PATTERN
says_for_each_node() {
	contains out "^resil: warning \[resil-unused\] n1:.*$1"
	contains out "^resil: warning \[resil-unused\] n2:.*$1"
	[ "$(grep -c resil-unused out)" = 2 ] || die "not one line for each node"
}

link_with_resil() {
	mpicc.openmpi -o linked "$sources/traffic.c" -Wl,--no-as-needed -L"$BUILD/.libs" -Wl,-rpath,"$BUILD/.libs" -lresil
}

other_transport_is_named() {
	start_cluster 2
	link_with_resil
	launch openmpi --mca pml ob1 --mca btl self,vader,tcp --mca mtl ^ofi -n 4 ./linked all 1 1 >out 2>&1
	says_for_each_node 'this MPI job has run without it: it never started a shared libfabric'
	contains out 'fix: give mpirun "--mca pml cm --mca mtl ofi"'
	FI_PROVIDER='' launch openmpi --mca pml ob1 --mca btl self,vader,tcp -n 4 ./linked all 1 1 >out 2>&1
	lacks out '^resil:'
}

# Its BTL has an endpoint of resil's then, for one-sided calls alone.
messages_over_tcp_are_named() {
	start_cluster 2
	launch openmpi5 --mca pml ob1 --map-by node:OVERSUBSCRIBE -n 4 "$programs/traffic-openmpi5" all 1 1 >out 2>&1
	says_for_each_node 'it chose another transport'
}

carrying_on_is_named() {
	start_cluster 2
	FI_PROVIDER='resil;verbs' launch openmpi5 -n 2 "$programs/traffic-openmpi5" all 1 1 >out 2>&1
	contains out '^resil: error \[no-device\]'
	says_for_each_node "it took another transport after resil's error"
}

include_list_is_named_or_lifted() {
	start_cluster 2
	export OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm'
	UNSTEERED='' fails launch "$1" -n 2 "$programs/traffic-$1" all 1 1 >out 2>&1
	contains out 'resil-unused.* OMPI_MCA_mtl_ofi_provider_include is "tcp;ofi_rxm"'
	is_right "$1" -n 2 "${run[@]}" "$programs/exercise-$1" 1000
}

hook_carries_an_mpi() {
	start_cluster 2
	record_events
	FI_PROVIDER='tcp;ofi_rxm' FI_TCP_IFACE=f0 OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm' \
		is_right "$1" -n 2 "$BUILD/fi_resil" run --hook "$programs/exercise-$1" 1048576
	carried_by 2
}

check_5() {
	check_with "$RESIL_CACHE/openmpi5" "openmpi5: $1" "${@:2}"
}

check "openmpi: all goes through" all_goes_through openmpi
check_5 "all goes through" all_goes_through openmpi5
check_5 "ob1 has shared memory" ob1_has_shared_memory openmpi5
check_5 "a node that is cut off ends one-sided calls" cut_off_ends_one_sided_calls openmpi5
# It waits for a lock by a wildcard receive.
FI_RESIL_ON_LOSS='exit' check_with "$RESIL_CACHE/mpich" "mpich: a node that is cut off ends one-sided calls" \
	cut_off_ends_one_sided_calls mpich
check_with "$RESIL_CACHE/mpich" "mpich: native RMA and atomics" mpich_has_native_atomics
check "openmpi: another transport is named" other_transport_is_named
check_5 "messages over its own tcp are named" messages_over_tcp_are_named
check_5 "carrying on after a refusal is named" carrying_on_is_named
check "openmpi: an include list is named, or lifted" include_list_is_named_or_lifted openmpi
check "openmpi: runs under the hook" hook_carries_an_mpi openmpi
TAGS=long
check_5 "one-sided calls need no more than cm" one_sided_calls_need_no_more
check_5 "an include list is named, or lifted" include_list_is_named_or_lifted openmpi5
check_with "$RESIL_CACHE/mpich" "mpich: runs under the hook" hook_carries_an_mpi mpich
done_testing
