# shellcheck shell=bash
# What the shell tests share.  They print TAP, end with done_testing, and expect
# BUILD to name the build folder.  TEST_BACKEND and TEST_ADDRESS are as for the C
# tests.  "SCRIPT --list" names the tests, and "SCRIPT NAME" runs one.

: "${BUILD:?names the build folder}"
: "${TEST_BACKEND:=tcp}" "${TEST_ADDRESS:=127.0.0.1}"
: "${RESIL_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/resil}"
export FI_PROVIDER_PATH=$BUILD/.libs FI_PROVIDER="resil;$TEST_BACKEND"
export FI_RESIL_CONFIG=

scratch=$(mktemp -d)
chmod 777 "$scratch"
trap 'rm -rf "$scratch"' EXIT

tap_selection=${1:-} tap_count=0 tap_failed=0

tap_selected() {
	[[ $1 =~ ${TEST_ONLY:-.} ]] && [[ $tap_selection == @(""|--list|"$1") ]]
}

# tap_result ok|"not ok" TEXT
tap_result() {
	tap_count=$((tap_count + 1))
	[ "$1" = ok ] || tap_failed=1
	echo "$1 $tap_count - $2"
}

# check NAME COMMAND...: the command's first failing step fails the test.  TAGS,
# if set, are words by which test/run picks and orders tests.
check() {
	local name=$1 status began=${EPOCHREALTIME/[.,]/}
	shift
	tap_selected "$name" || return 0
	if [ "$tap_selection" = --list ]; then
		printf '%s\t%s\t\n' "$name" "${TAGS:-}"
		return
	fi
	rm -rf "${scratch:?}"/*
	(
		set -e
		shopt -s inherit_errexit
		# bash ignores set -e under a condition, as in "check ... || true".
		(
			false
			true
		) &
		! wait $! || die "set -e has no effect here"
		cd "$scratch"
		set -E
		trap 'echo "status $? at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
		"${1:?names no command}" "${@:2}"
	) >"$scratch/.log" 2>&1
	status=$?
	if ((status == 0)); then
		tap_result ok "$name ($(((${EPOCHREALTIME/[.,]/} - began) / 1000)) ms)"
	else
		tap_result "not ok" "$name"
		tail -n 30 "$scratch/.log" "$scratch"/out* 2>/dev/null | sed 's/^/#   /'
	fi
}

# skip NAME REASON
skip() {
	tap_selected "$1" || return 0
	if [ "$tap_selection" = --list ]; then
		printf '%s\t%s\t%s\n' "$1" "${TAGS:-}" "$2"
	else
		tap_result ok "$1 # SKIP $2"
	fi
}

# missing NAME REASON: CI installs everything, so there this is a failure.
missing() {
	if [ -n "${CI:-}" ]; then
		check "$1" die "$2"
	else
		skip "$@"
	fi
}

# check_with PATH NAME COMMAND...: for what needs an optional package.
check_with() {
	if [ -e "$1" ]; then
		check "${@:2}"
	else
		missing "$2" "$1 is missing; micromamba would install it"
	fi
}

# only_on "PLACE..." check|check_with ARGUMENT...: a place is a backend, or a word
# of TEST_PLACES.
only_on() {
	local place name=$3
	[ "$2" != check_with ] || name=$4
	for place in $1; do
		if [[ " $TEST_BACKEND ${TEST_PLACES:-} " == *" $place "* ]]; then
			"${@:2}"
			return
		fi
	done
	skip "$name" "needs ${1// / or }"
}

# The plan comes last, so that a script that ends early has none.
done_testing() {
	[ "$tap_selection" != --list ] || return 0
	echo "1..$tap_count"
	return $((tap_failed || !tap_count))
}

die() {
	echo "$*"
	exit 1
}

contains() {
	grep -qE -- "${2:?}" "$1" || die "no \"$2\" in $1"
}

lacks() {
	local status=0
	grep -E -- "${2:?}" "$1" || status=$?
	((status != 0)) || die "\"$2\" in $1"
	((status == 1)) || die "cannot search $1 for \"$2\""
}

# The command must fail by itself.  The statuses from 124 up are those of a time
# limit, a command that could not start, and a signal.
fails() {
	local status=0
	"$@" || status=$?
	((status > 0 && status < 124)) || die "status $status from $*" >&2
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

# mpi openmpi|openmpi5|mpich ARGUMENT...: with shared memory off, so the fabric carries all.
# RUN_AS, if set, is a command that starts the launcher.
mpi() {
	local flavour=$1
	shift
	if [ "$flavour" = openmpi ]; then
		timeout -k 5 "${MPI_LIMIT:-200}" "${RUN_AS[@]}" mpirun.openmpi \
			--allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 \
			--mca pml cm --mca mtl ofi --mca btl self --mca osc pt2pt "$@"
	elif [ "$flavour" = openmpi5 ]; then
		timeout -k 5 "${MPI_LIMIT:-200}" "${RUN_AS[@]}" "$RESIL_CACHE/openmpi5/bin/mpirun" \
			--allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 \
			--mca pml cm --mca mtl ofi --mca btl self,ofi --mca osc rdma "$@"
	else
		MPIR_CVAR_CH4_NETMOD=${MPICH_NETMOD:-ofi} MPIR_CVAR_NOLOCAL=1 timeout -k 5 "${MPI_LIMIT:-200}" \
			"${RUN_AS[@]}" "$RESIL_CACHE/mpich/bin/mpiexec" -launcher fork "$@" ||
			# MPICH's code for a fatal MPI_ERR_OTHER would pass for SIGTERM.
			return $(($? == 143 ? 15 : $?))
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
	local port=$((30000 + ${TEST_LANE:-0} * 100 + RANDOM % 100)) control=$TEST_ADDRESS server
	[ "$TEST_BACKEND" != scif ] || control=127.0.0.1
	SCIF_TEST_NODE=${TEST_FAR_ADDRESS:-0} timeout 100 fi_pingpong -B $port -c "$@" >out.server 2>&1 &
	server=$!
	until ss -Hltn "sport = $port" | grep -q . || ! kill -0 $server; do
		sleep 0.1
	done
	timeout 100 fi_pingpong -P $port -c "$@" "$control" >out.client 2>&1
	wait $server
}
