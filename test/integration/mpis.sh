#!/bin/bash
# Each MPI through resil over tcp, by the recipe in the manual.
# shellcheck source=test/lib/isolated.sh
. "$(dirname "$0")/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
source=$(cd "$(dirname "$0")/../mpi" && pwd)/exercise.c

# is_right VERSION-PATTERN LAUNCHER [ARGUMENT...]
is_right() {
	"$2" --version >out.version 2>&1
	contains out.version "$1"
	record_events
	timeout -k 5 100 "${@:2}" -n 2 ./exercise >out 2>&1
	contains out '^right$'
	lacks out 'resil: (error|warning)'
	carried_by 2
}

open_mpi_4() {
	mpicc.openmpi -o exercise "$source"
	is_right ' 4\.' mpirun.openmpi --mca pml cm --mca mtl ofi \
		--allow-run-as-root --oversubscribe
}

open_mpi_5() {
	OMPI_CC=cc "$1/bin/mpicc" -o exercise "$source"
	is_right ' 5\.' "$1/bin/mpirun" --mca pml cm --mca mtl ofi \
		--allow-run-as-root --oversubscribe
}

mpich() {
	MPICH_CC=cc "$1/bin/mpicc" -o exercise "$source"
	export MPIR_CVAR_CH4_NETMOD=ofi
	# Ranks of one host would use shared memory.
	is_right 'Version: +4\.' "$1/bin/mpiexec" -launcher fork -hosts 127.0.0.2,127.0.0.3
}

intel_mpi() {
	# Its runtime comes without headers, but has MPICH's ABI.
	cc -o exercise "$source" -I"$RESIL_CACHE/mpich/include" \
		-L"$1/lib" -Wl,-rpath,"$1/lib" -lmpi
	# Its launcher cannot feign two hosts, so shared memory is turned off.
	export I_MPI_ROOT=$1 I_MPI_FABRICS=ofi
	export I_MPI_OFI_LIBRARY_INTERNAL=0
	I_MPI_OFI_LIBRARY=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
	export I_MPI_OFI_LIBRARY
	is_right 'Intel.*Version 2021' "$1/bin/mpiexec" -launcher fork
}

# check_mpi NAME FUNCTION FOLDER
check_mpi() {
	check_with "$RESIL_CACHE/$3" "$1 gives right answers" "$2" "$RESIL_CACHE/$3"
}

check "Open MPI 4 gives right answers" open_mpi_4
check_mpi "Open MPI 5" open_mpi_5 openmpi5
check_mpi "MPICH" mpich mpich
check_mpi "MVAPICH 4" mpich mvapich
check_mpi "Intel MPI" intel_mpi intelmpi
done_testing
