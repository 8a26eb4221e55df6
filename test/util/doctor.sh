#!/bin/bash
# fi_resil doctor over tcp, and on the stand-ins for SCIF and gni.
here=$(cd "$(dirname "$0")" && pwd)
# So that this machine's /dev/shm has no say.
# shellcheck source=test/lib/isolated.sh
. "$here/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/util/doctor-lib
. "$here/doctor-lib"
stand_ins=$BUILD/test/stand-ins
export FI_PROVIDER="resil;tcp"

healthy() {
	both 0 ""
	(($(wc -l <out) == 1 && $(wc -c <out) < 4096)) || die "not one short line"
	says '.version == 1 and .kind == "doctor" and .status == "ok" and all(.facts[]; type == "string")'
	says '.facts | .["trial.tcp"] == "ok" and .["job.provider"] == "resil;tcp" and .["job.ports"] == "lo"'
}

cxi_is_not_passed_over() {
	FI_PROVIDER=resil exits 2 unshare -m sh -c "mount -t tmpfs none /sys/class &&
		mkdir -p /sys/class/cxi/cxi0 && exec '$BUILD/fi_resil' doctor"
	contains out 'cxi'
}

problems_come_first() {
	FI_RESIL_LOGG=1 FI_RESIL_HCA=nosuch0 exits 2 "$BUILD/fi_resil" doctor
	[ "$(head -4 out | cut -c1-12 | xargs)" = "error [pin-u fix: name warning [set fix: corre" ] ||
		die "not errors, warnings and their fixes"
	lacks out $'\033'
	[ "$(tail -1 out)" = "A job that names resil would not run." ] || die "no verdict at the end"
	TERM=xterm NO_COLOR='' exits 0 script -qec "'$BUILD/fi_resil' doctor --quick" /dev/null
	contains out $'\033\\[32mok'
}

misuse() {
	exits 3 "$BUILD/fi_resil" doctor --slow
	contains out.err 'no option --slow'
	exits 3 "$BUILD/fi_resil" doctor --for
	exits 3 "$BUILD/fi_resil" doctor --timeout inf
	exits 3 "$BUILD/fi_resil" doctor --for ./nothing
	exits 3 "$BUILD/fi_resil" doctor extra
}

in_a_plain_shell() {
	unset FI_PROVIDER FI_PROVIDER_PATH
	export FI_RESIL_BACKEND=tcp
	doctor 0
	says '.facts["resil.loaded"] == "only with FI_PROVIDER_PATH" and .facts["trial.tcp"] == "ok"'
	FI_PROVIDER=tcp doctor 1 --quick
	finds "warning resil-unused"
	FI_PROVIDER=resil doctor 2 --quick
	finds "error resil-not-loaded"
	contains out "add $BUILD/.libs to FI_PROVIDER_PATH"
}

broken_install() {
	cp "$BUILD"/.libs/libofi_resil-fi.so .
	echo broken >libresil-fi.so
	FI_PROVIDER_PATH=$PWD both 2 "error resil-not-loaded" 'libresil-fi.so: file too short'
}

bad_setting() {
	FI_RESIL_LOG=loud both 2 "error setting-invalid" 'FI_RESIL_LOG'
}

falls_back() {
	FI_PROVIDER="resil;scif,resil;tcp" doctor 1 --quick
	finds "warning backend-fallback"
	export FI_PROVIDER="resil;gni,resil;tcp" FI_RESIL_EVENTS=$PWD/events
	doctor 1
	finds "warning backend-fallback, warning provider-missing"
	says '.facts | .["trial.gni"] == "failed" and .["job.provider"] == "resil;tcp"'
	[ ! -e events ] || die "the trial wrote to the job's events"
}

names_stay_text() {
	local name=$'n"\\\033[2J\xff%s'
	SLURMD_NODENAME=$'\xc2\x9b2J' doctor 0 --quick
	contains out '"host":".u009B2J"'
	# shellcheck disable=SC2016
	RUN_AS=(unshare -u perl -e 'require "syscall.ph"; $n = shift; syscall(&SYS_sethostname, $n, length $n); exec @ARGV' "$name")
	export FI_RESIL_LOG=$name
	doctor 2 --quick
	says '.host == "n\"\\\\x1b[2J\\xff%s"'
	exits 2 "${RUN_AS[@]}" "$BUILD/fi_resil" doctor --quick
	contains out 'x1b\[2J.xff%s: error'
	LC_ALL=C lacks out $'\033|\xff'
}

goes_by_slurms_name() {
	export SLURMD_NODENAME=alias7
	doctor 0 --quick
	says '.host == "alias7"'
	# mpiexec hands on the variables of the node that it runs on.
	MPI_LOCALNRANKS=1 doctor 0 --quick
	says '.host != "alias7"'
}

killed_job_leaves_files() {
	local server client
	FI_PROVIDER=shm fi_pingpong -e rdm -I 100000000 >out.server 2>&1 &
	server=$!
	until ss -Hltn | grep -q .; do sleep 0.05 && kill -0 $server; done
	FI_PROVIDER=shm fi_pingpong -e rdm -I 100000000 127.0.0.1 >out.client 2>&1 &
	client=$!
	until [ "$(find /dev/shm -type f -size +0 | wc -l)" = 2 ]; do sleep 0.05 && kill -0 $client; done
	sleep 0.2
	kill -STOP $server $client
	trap 'kill -KILL $server $client 2>/dev/null; rm -f /dev/shm/*' EXIT
	touch -d yesterday /dev/shm/* /dev/shm/database
	doctor 0 --quick
	kill -KILL $server $client
	wait || true
	trap 'rm -f /dev/shm/*' EXIT
	exits 0 unshare -pf "$BUILD/fi_resil" doctor --quick
	# If the tests themselves run in a container, that is all there is to see.
	[ "$(readlink /proc/self/ns/pid)" = "pid:[4026531836]" ] || return 0
	doctor 1 --quick
	finds "warning stale-state"
	contains out "2 files of dead processes.*$server"
}

# One card that is online, whose files MPSS keeps in the usual place.
with_card() {
	mkdir -p scif/sys/class/mic/mic0 var/mpss/mic0/etc
	echo online >scif/sys/class/mic/mic0/state
	printf '%s\n' root:x:0:0::/:/bin/sh micuser:x:400:400::/home/micuser:/bin/false >var/mpss/mic0/etc/passwd
	on_device=(env "SCIF_TEST_DIR=$PWD/scif" "SCIF_TEST_ABI=$1" "LD_PRELOAD=$stand_ins/scif/.libs/libscifdev.so")
	# shellcheck disable=SC2016
	RUN_AS=(unshare -m sh -c 'mount --bind var /var && exec "$@"' sh "${on_device[@]}")
	export FI_PROVIDER="resil;scif"
}

coi_daemon_is_missing() {
	with_card "$1"
	sed -i /micuser/d var/mpss/mic0/etc/passwd
	doctor 1
	finds "warning scif-no-micuser, warning scif-coi-down"
	contains out 'mic0 is online, but nothing listens on port 40 of SCIF node 1'
	says '.facts["trial.scif"] == "ok"'
}

coi_daemon_listens() {
	with_card mpss3
	cc -D_GNU_SOURCE -I"$BUILD" -I"$here/../../include" -o daemon "$here/coi-daemon.c" "$here/../../prov/transport/scif/driver.c"
	mkfifo ready
	SCIF_TEST_NODE=1 "${on_device[@]}" ./daemon >ready &
	trap 'kill $!' EXIT
	read -r _ <ready
	both 0 ""
	says '.facts | .["card.mic0.coi"] == "listening" and .["card.mic0.micuser"] == "present"'
	echo "boot failed" >scif/sys/class/mic/mic0/state
	doctor 1 --quick
	finds "warning scif-card-down"
}

wedged_driver() {
	with_card mpss3
	touch scif/stalled
	doctor 2 --timeout 1
	says 'any(.findings[]; .level == "warning" and .cause == "check-hung" and (.text | test("mic0 got no further than connecting")))'
	says '.facts["job.provider"] == "none" and any(.findings[]; .text | test("trial of scif|over scif"))'
	FI_PROVIDER="resil;tcp" doctor 1 --timeout 3
	finds "warning check-hung"
}

# The stand-in's device is busy while it is locked.
kdreg_is_held() {
	export FI_PROVIDER="resil;gni" FI_PROVIDER_PATH=$FI_PROVIDER_PATH:$stand_ins/.libs STAND_IN_KDREG=$PWD/kdreg
	touch kdreg
	doctor 0
	exec 9<>kdreg
	flock 9
	doctor 2
	finds "error kdreg-unusable"
	contains out 'holds it already as descriptor 9'
}

kdreg_beside_mpi() {
	export FI_PROVIDER="resil;gni" FI_PROVIDER_PATH=$FI_PROVIDER_PATH:$stand_ins/.libs
	export FI_RESIL_GNI_ALT=$stand_ins/.libs/gni-without-kdreg.so
	mkdir -p dev/shm
	touch dev/{kdreg,null}
	# shellcheck disable=SC2016
	RUN_AS=(unshare -m sh -c 'mount --bind /dev/null dev/null && mount --bind /dev/shm dev/shm &&
		mount --rbind dev /dev && exec "$@"' sh)
	doctor 1
	finds "warning kdreg-fallback"
	says '.facts["trial.gni.beside_mpi"] == "ok"'
}

for_programs() {
	doctor 0 --quick --for fi_info
	says '.facts | .["program.uses_resil"] == "yes" and .["program.libfabric"] == .["libfabric.path"]'
	FI_PROVIDER='' FI_RESIL_BACKEND=tcp doctor 1 --quick --for fi_info
	says '.facts["program.uses_resil"] == "no"'
	doctor 1 --quick --for true
	contains out 'not linked with libfabric'
	printf '#!/bin/sh\ntouch ran\n' >script
	chmod +x script
	doctor 1 --quick --for ./script
	contains out 'is a script'
	[ ! -e ran ] || die "the program was run"
}

# A copy under another name is, to the loader, part of some other library.
for_hidden_libfabric() {
	echo 'int main(void) { return 0; }' >main.c
	LC_ALL=C sed 's/libfabric\.so\.1/libbundled.so1/' "$(cc -print-file-name=libfabric.so)" >libbundled.so1
	cc -o program main.c -Wl,--no-as-needed ./libbundled.so1
	doctor 2 --quick --for ./program
	contains out 'libbundled.so1 is not found'
	LD_LIBRARY_PATH=$PWD doctor 1 --quick --for ./program
	contains out 'libbundled.so1 has a libfabric linked into it'
}

for_open_mpi() {
	mpicc.openmpi -o program "$here/../mpi/exercise.c"
	OMPI_MCA_pml=ucx doctor 1 --quick --for ./program
	contains out 'Open MPI would choose UCX'
	mkdir .openmpi
	printf 'pml = cm\nmtl = ^ofi # no\n' >.openmpi/mca-params.conf
	HOME=$PWD doctor 1 --quick --for ./program
	contains out 'mtl is .".ofi." in .*/.openmpi/mca-params.conf'
	export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi
	OMPI_MCA_osc=rdma doctor 1 --quick --for ./program
	contains out 'one-sided calls would go round resil: Open MPI 4 needs'
	OMPI_MCA_osc=pt2pt doctor 0 --quick --for ./program
	says '.facts | .["program.uses_resil"] == "yes" and .["program.libfabric"] == .["libfabric.path"]'
}

for_include_lists() {
	mpicc.openmpi -o program "$here/../mpi/traffic.c"
	export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi HOME=$PWD
	mkdir .openmpi
	echo 'mtl_ofi_provider_include = psm2,verbs' >.openmpi/mca-params.conf
	doctor 1 --quick --for ./program
	contains out 'mtl_ofi_provider_include is ."psm2,verbs." in .*/mca-params.conf, which rules out'
	OMPI_MCA_opal_common_ofi_provider_include=resil doctor 0 --quick --for ./program
	export FI_PROVIDER=tcp FI_HOOK=ofi_hook_resil
	doctor 0 --quick --for ./program
	OMPI_MCA_opal_common_ofi_provider_include=resil doctor 1 --quick --for ./program
}

for_one_sided_calls() {
	export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi LD_LIBRARY_PATH=$RESIL_CACHE/openmpi5/lib
	local program=$BUILD/test/mpi/one_sided-openmpi5
	doctor 0 --quick --for "$program"
	says '.facts["program.one_sided"] == "through resil"'
	OMPI_MCA_btl=self,tcp doctor 1 --quick --for "$program"
	contains out "one-sided calls would go round resil: btl is .\"self,tcp"
	FI_RESIL_RDM=rxm doctor 1 --quick --for "$program"
	contains out 'refuses a provider name with ofi_rxm'
	OMPI_MCA_btl=self,tcp doctor 0 --quick --for "${program/one_sided/traffic}"
	says '.facts["program.one_sided"] == "goes round resil"'
	OMPI_MCA_pml=ob1 doctor 1 --quick --for "$program"
	OMPI_MCA_pml=ob1 OMPI_MCA_btl_ofi_mode=2 doctor 0 --quick --for "$program"
}

for_mpich() {
	MPICH_CC=cc "$RESIL_CACHE/mpich/bin/mpicc" -o program "$here/../mpi/exercise.c"
	doctor 1 --quick --for ./program
	contains out 'MPICH would choose UCX'
	MPIR_CVAR_CH4_NETMOD=ofi doctor 0 --for ./program
	says '.facts | (.["libfabric.path"] | test("/mpich/lib/")) and .["trial.tcp"] == "ok"'
}

# health STATUS [SHELL-COMMAND]: the command runs just before the doctor.
health() {
	cp "$here/../../contrib/slurm/fi_resil_health" .
	printf '#!/bin/bash\n%s\nexec "%s" "$@"\n' "${2:-}" "$BUILD/fi_resil" >fi_resil
	printf '#!/bin/sh\n' >./logger
	chmod +x fi_resil logger
	PATH=$PWD:$PATH exits "$1" ./fi_resil_health --drain --failures 99 --state state -- --quick
}

health_without_verdict() {
	health 3 'ulimit -n 6'
	contains out.err 'no verdict: cannot start'
	health 3 'unset FI_PROVIDER_PATH'
	contains out.err 'no verdict: .* does not load resil'
	[ ! -e state/failures ] || die "they were counted"
	FI_RESIL_HCA=nosuch0 health 2
	contains state/failures '^1$'
}

within_a_step() {
	# The setting makes the report too long for one part.
	FI_RESIL_EVENTS=$PWD/$(printf '%0200d/' 1 2 3)events
	export FI_RESIL_EVENTS SLURM_STEP_NUM_TASKS=2
	health 0
	mkdir lib
	cp "$(cc -print-file-name=libfabric.so)" lib/libfabric.so.1
	echo 'int main(void) { return 0; }' >main.c
	cc -o program main.c -Wl,--no-as-needed lib/libfabric.so.1 "-Wl,-rpath,$PWD/lib"
	doctor 0 --quick --for ./program
	contains out "\"libfabric.path\":\"$PWD/lib/"
	contains out '"part":2'
}

other_libfabric() {
	LD_LIBRARY_PATH=$RESIL_CACHE/libfabric-$1/lib doctor 0
	says ".facts | .[\"libfabric.version\"] == \"${1%.*}\" and .[\"trial.tcp\"] == \"ok\""
}

check "a healthy node" healthy
check "problems come first, in colour only on a terminal" problems_come_first
check "misuse" misuse
check "a shell that is not set up for resil" in_a_plain_shell
check "a broken install" broken_install
check "a bad setting" bad_setting
check "a backend that is missing, and the fallback" falls_back
check "a bare resil on a host with cxi does not take tcp" cxi_is_not_passed_over
check "names stay text" names_stay_text
check "the node goes by Slurm's name for it" goes_by_slurms_name
check "a killed job's shared memory" killed_job_leaves_files
check "no COI daemon and no micuser, mpss3" coi_daemon_is_missing mpss3
check "no COI daemon and no micuser, mainline" coi_daemon_is_missing mainline
check "a card that works, and one that does not boot" coi_daemon_listens
check "a wedged driver" wedged_driver
check "kdreg is held" kdreg_is_held
check "gni is tried beside a holder of kdreg" kdreg_beside_mpi
check "a health check that cannot run gives no verdict" health_without_verdict
check "--for plain programs" for_programs
check "--for a libfabric inside another library" for_hidden_libfabric
check "--for and the health check within a step of srun" within_a_step
check "--for Open MPI" for_open_mpi
check "--for include lists" for_include_lists
check_with "$RESIL_CACHE/openmpi5" "--for one-sided calls" for_one_sided_calls
check_with "$RESIL_CACHE/mpich" "--for MPICH, with its own libfabric" for_mpich
for version in 1.15.2 2.6.0; do
	check_with "$RESIL_CACHE/libfabric-$version" "libfabric $version" other_libfabric $version
done
done_testing
