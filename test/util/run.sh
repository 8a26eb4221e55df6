#!/bin/bash
# fi_resil run.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/util/doctor-lib
. "$here/doctor-lib"
unset FI_PROVIDER FI_PROVIDER_PATH
export FI_RESIL_BACKEND=tcp FI_RESIL_HCA=lo
run=("$BUILD/fi_resil" run)

# Not libtool's wrapper, if there is one.
copy_command() {
	cp "$BUILD/.libs/fi_resil" "$1" 2>/dev/null || cp "$BUILD/fi_resil" "$1"
}

becomes_the_command() {
	# shellcheck disable=SC2016
	"${run[@]}" -- sh -c 'echo $$ "$1"; cat; exit 7' sh 'a  *' <<<input >out 2>out.err &
	wait $! || [ $? = 7 ] || die "not the command's status"
	[ "$(cat out out.err)" = "$! a  *"$'\n'input ] || die "not the same process, arguments and input"
	exits 0 "${run[@]}" ls /proc/self/fd
	timeout 60 ls /proc/self/fd | cmp - out
}

statuses() {
	exits 127 "${run[@]}" --no-check -- ./nothing
	exits 126 "${run[@]}" --no-check -- /dev/null
	exits 3 "${run[@]}" --
	exits 3 "${run[@]}" --fast true
}

preflight_stops_it() {
	FI_RESIL_HCA=nosuch0 exits 2 "${run[@]}" -- touch ran
	contains out.err '^fi_resil: error \[pin-unmatched\]'
	[ ! -e ran ] || die "it ran"
	copy_command .
	exits 2 ./fi_resil run touch ran
	contains out.err 'resil-not-loaded'
	FI_RESIL_HCA=nosuch0 exits 0 "${run[@]}" --no-check -- touch ran
	[ -e ran ]
}

# gives GIVEN NAME VALUE
gives() {
	exits 0 env "$1" "${run[@]}" --no-check printenv "$2"
	[ "$(cat out)" = "$3" ] || die "$2 is not $3"
}

keeps_what_the_user_chose() {
	gives FI_PROVIDER= FI_PROVIDER resil
	gives 'FI_PROVIDER=verbs;ofi_rxm,tcp' FI_PROVIDER 'resil;verbs,resil;tcp'
	gives 'FI_PROVIDER=resil;tcp,tcp' FI_PROVIDER 'resil;tcp,tcp'
	gives FI_PROVIDER_PATH=@/mine FI_PROVIDER_PATH "@/mine:$BUILD/.libs"
	gives "FI_PROVIDER_PATH=$BUILD/.libs:/mine" FI_PROVIDER_PATH "$BUILD/.libs:/mine"
	gives OMPI_MCA_pml=ob1 OMPI_MCA_pml ob1
}

lifts_what_rules_resil_out() {
	gives 'OMPI_MCA_mtl_ofi_provider_include=resil;tcp' OMPI_MCA_mtl_ofi_provider_include 'resil;tcp'
	gives OMPI_MCA_mtl_ofi_provider_include=psm2 OMPI_MCA_opal_common_ofi_provider_include resil
	exits 1 env OMPI_MCA_mtl_ofi_provider_include=psm2 I_MPI_OFI_PROVIDER=verbs "${run[@]}" --no-check \
		printenv OMPI_MCA_mtl_ofi_provider_include I_MPI_OFI_PROVIDER
	[ ! -s out ]
}

selects_the_hook() {
	run+=(--hook)
	gives FI_HOOK= FI_HOOK ofi_hook_resil
	gives FI_HOOK=perf FI_HOOK 'ofi_hook_resil;perf'
	gives FI_HOOK=ofi_hook_resil FI_HOOK ofi_hook_resil
	gives 'FI_PROVIDER=resil;verbs,resil;tcp' FI_PROVIDER verbs,tcp
	gives 'FI_PROVIDER=resil;tcp;ofi_rxm,off_coll' FI_PROVIDER 'tcp;ofi_rxm,off_coll'
	gives FI_PROVIDER=resil FI_PROVIDER tcp
	FI_PROVIDER='resil;scif' exits 3 "${run[@]}" true
	exits 1 "$BUILD/fi_resil" run --no-check "${run[@]}" printenv OMPI_MCA_btl OMPI_MCA_opal_common_ofi_provider_include
	[ ! -s out ]
	gives OMPI_MCA_mtl_ofi_provider_include=cxi OMPI_MCA_mtl_ofi_provider_include cxi
}

files_are_no_folders() {
	mkdir -p lib/libfabric
	cp "$(cc -print-file-name=libfabric.so)" lib/libfabric.so.1
	LD_LIBRARY_PATH=$PWD/lib gives FI_PROVIDER_PATH=+/mine.so FI_PROVIDER_PATH \
		"+/mine.so:$BUILD/.libs:$PWD/lib/libfabric"
}

finds_a_moved_install() {
	local prefix="$PWD/a [b]"
	mkdir -p "$prefix"/{bin,"$1"/libfabric}
	copy_command "$prefix/bin"
	cp "$BUILD"/.libs/*-fi.so "$prefix/$1/libfabric"
	cp -P "$BUILD"/.libs/libresil.so* "$prefix/$1"
	ln -s "$prefix/bin/fi_resil" link
	exits 0 ./link run -- sh -c 'printenv FI_PROVIDER_PATH; fi_info -t FI_EP_RDM'
	contains out "^$PWD/a .b./$1/libfabric"
	contains out 'provider: resil;tcp'
}

raises_the_soft_limit() {
	local user=()
	((EUID)) || user=(setpriv --bounding-set -ipc_lock)
	exits 0 prlimit --memlock=4096:65536 "${user[@]}" "${run[@]}" --no-check bash -c 'ulimit -l'
	contains out '^64$'
}

mpi_needs_no_options() {
	mpicc.openmpi -o program "$here/../mpi/exercise.c"
	record_events
	exits 0 mpirun.openmpi --allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 \
		--mca osc pt2pt -n 2 "${run[@]}" -- ./program 1000
	contains out '^right$'
	carried_by 2 tcp
}

check "becomes the command" becomes_the_command
check "its own statuses" statuses
check "the preflight stops a job that cannot run" preflight_stops_it
check "keeps what the user chose" keeps_what_the_user_chose
check "lifts what rules resil out" lifts_what_rules_resil_out
check "selects the hook" selects_the_hook
check "+FILE leaves the usual folder in force" files_are_no_folders
check "finds the modules of a moved install" finds_a_moved_install lib64
check "finds the modules in a multiarch folder" finds_a_moved_install lib/x86_64-linux-gnu
check "raises the soft limit" raises_the_soft_limit
check "Open MPI goes through resil" mpi_needs_no_options
done_testing
