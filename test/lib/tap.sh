# shellcheck shell=bash
# What the shell tests share.  They print TAP, and expect BUILD to name the
# build folder.  TEST_BACKEND and TEST_ADDRESS are as for the C tests.

: "${BUILD:?names the build folder}"
: "${TEST_BACKEND:=tcp}" "${TEST_ADDRESS:=127.0.0.1}"
: "${RESIL_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/resil}"
export FI_PROVIDER_PATH=$BUILD/.libs FI_PROVIDER="resil;$TEST_BACKEND"
export FI_RESIL_CONFIG=

scratch=$(mktemp -d)
chmod 777 "$scratch"
trap 'rm -rf "$scratch"' EXIT

# check NAME COMMAND...: the command's first failing step fails the test.
check() {
	local name=$1 status began=$SECONDS
	shift
	[[ $name =~ ${TEST_ONLY:-.} ]] || return 0
	rm -rf "${scratch:?}"/*
	(
		set -e
		cd "$scratch"
		"$@"
	) >"$scratch/.log" 2>&1
	status=$?
	if ((status == 0)); then
		echo "ok - $name ($((SECONDS - began)) s)"
	else
		echo "not ok - $name"
		tail -n 30 "$scratch/.log" "$scratch"/out* 2>/dev/null | sed 's/^/#   /'
	fi
}

# CI installs everything, so there a missing part is a failure.
skip() {
	if [ -n "${CI:-}" ]; then
		echo "not ok - $1: $2"
	else
		echo "ok - $1 # SKIP $2"
	fi
}

# check_with PATH NAME COMMAND...: skips if an optional part is not installed.
check_with() {
	if [ -e "$1" ]; then
		check "${@:2}"
	else
		skip "$2" "$1 is missing; micromamba would install it"
	fi
}

die() {
	echo "$*"
	exit 1
}

contains() {
	grep -qE -- "$2" "$1" || die "no \"$2\" in $1"
}

lacks() {
	! grep -E -- "$2" "$1" || die "\"$2\" in $1"
}

# Runs a command that must fail by itself; a time limit or a signal is no pass.
fails() {
	local status=0
	"$@" || status=$?
	((status != 0 && status != 124 && status != 137 && status != 139)) ||
		die "status $status from $*"
}

# Has each process record its connections in its own file.
record_events() {
	export FI_RESIL_LOG=info FI_RESIL_EVENTS=$scratch/events.%p
}

# carried_by N [BACKEND]: N processes made connections through resil.
carried_by() {
	local count
	count=$(grep -l "\"connected\".* over ${2:-$TEST_BACKEND} " "$scratch"/events.* | wc -l)
	((count == $1)) || die "$count processes connected through resil, not $1"
}

# mpi openmpi|mpich ARGUMENT...: with shared memory off, so the fabric carries all.
# RUN_AS, if set, is a command that starts the launcher.
mpi() {
	local flavour=$1
	shift
	if [ "$flavour" = openmpi ]; then
		timeout -k 5 "${MPI_LIMIT:-200}" "${RUN_AS[@]}" mpirun.openmpi \
			--allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 \
			--mca pml cm --mca mtl ofi --mca btl self --mca osc pt2pt "$@"
	else
		MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1 timeout -k 5 "${MPI_LIMIT:-200}" \
			"${RUN_AS[@]}" "$RESIL_CACHE/mpich/bin/mpiexec" -launcher fork "$@"
	fi
}
RUN_AS=()

# as_user SOFT [HARD]: later MPI jobs run without privilege, with this much
# locked memory in KiB, or "unlimited".
as_user() {
	local soft=$1 hard=${2:-$1}
	[ "$soft" = unlimited ] || soft=$((soft * 1024))
	[ "$hard" = unlimited ] || hard=$((hard * 1024))
	RUN_AS=(prlimit "--memlock=$soft:$hard" setpriv --reuid=65534 --regid=65534 --clear-groups
		env "HOME=$scratch")
}

# pingpong ARGUMENT...: both ends of fi_pingpong, with their data checks on.
pingpong() {
	local port=$((20000 + RANDOM % 10000)) control=$TEST_ADDRESS server
	[ "$TEST_BACKEND" != scif ] || control=127.0.0.1
	SCIF_TEST_NODE=${TEST_FAR_ADDRESS:-0} timeout 100 fi_pingpong -B $port -c "$@" >out.server 2>&1 &
	server=$!
	until ss -Hltn "sport = $port" | grep -q . || ! kill -0 $server; do
		sleep 0.1
	done
	timeout 100 fi_pingpong -P $port -c "$@" "$control" >out.client 2>&1
	wait $server
}
