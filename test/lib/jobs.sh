# shellcheck shell=bash
# Runs tests side by side, each under test/lib/isolate, and counts the results.
#
# A runner prints TAP with a plan.  "RUNNER --list" prints a line for each test,
# with tabs between its name, its tags and the reason to skip it, if there is
# one; "RUNNER NAME" runs that test.

isolate=$(realpath "${BASH_SOURCE[0]%/*}/isolate")
queued_early=() queued=() queued_alone=()

# judge LABEL: labels the TAP on standard input, which ends with "EXIT STATUS".
# A runner that did not keep to its plan has failed, whatever it printed.  The
# guest labels its own results.
judge() {
	mawk -W interactive -v label="$1" '
		/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; next }
		/^EXIT [0-9]+$/ { status = $2; next }
		/^(not )?ok / {
			ran++
			failed += /^not/
			sub(/ok( [0-9]+)? - /, label == "guest" ? "ok - " : "ok - " label ": ")
			print
			next
		}
		/^#/ { print; next }
		NF { rest[lines++] = $0 }
		END {
			if (status == "")
				fault = "the runner was killed"
			else if (status != 0 && (!failed || ran != planned))
				fault = "the runner ended with status " status
			else if (!ran)
				fault = "the runner found no test"
			else if (ran != planned)
				fault = ran " results for a plan of " planned + 0
			if (fault)
				print "not ok - " label ": " fault
			for (i = lines > 40 ? lines - 40 : 0; (failed || fault) && i < lines; i++)
				print "#   " rest[i]
		}'
}

# judged LABEL COMMAND...
judged() {
	{
		local status=0
		"${@:2}" </dev/null 2>&1 || status=$?
		printf '\nEXIT %d\n' $status
	} | judge "$1"
}

# queue TAGS ENVIRONMENT LABEL COMMAND...
queue() {
	local job words=("$3" "$isolate" "${@:4}")
	job="$2"$'\n'"judged ${words[*]@Q}"
	case " $1 " in
	*" alone "*) queued_alone+=("$job") ;;
	*" slow "* | *" long "*) queued_early+=("$job") ;;
	*) queued+=("$job") ;;
	esac
}

# whole LABEL COMMAND...: one job, for a runner whose tests share a set-up.
whole() {
	[ -z "${TEST_ONLY:-}" ] || [[ $1 =~ $TEST_ONLY ]] || return 0
	queue "${TAGS:-slow}" "$(export -p); unset TEST_ONLY" "$@"
}

# each LABEL COMMAND...: a job for each test whose name or tags match the regular
# expressions ONLY and TEST_ONLY, and not BUT.
each() {
	local environment list line name tags reason found=0
	environment="$(export -p); unset TEST_ONLY ONLY BUT TAGS"
	if ! list=$(env -u TEST_ONLY -u TAGS "$isolate" "${@:2}" --list </dev/null); then
		echo "not ok - $1: the runner cannot list its tests"
		return
	fi
	while IFS= read -r line; do
		[[ $line =~ ${ONLY:-.} && ! $line =~ ${BUT:-^$} ]] || continue
		found=1
		IFS=$'\1' read -r name tags reason <<<"${line//$'\t'/$'\1'}"
		[[ $name =~ ${TEST_ONLY:-.} ]] || continue
		if [ -n "$reason" ]; then
			echo "ok - $1: $name # SKIP $reason"
		else
			queue "$tags ${TAGS:-}" "$environment" "$@" "$name"
		fi
	done <<<"$list"
	((found)) || echo "not ok - $1: the runner found no test"
}

reap() {
	wait "$1" || echo "not ok - a job was killed"
}

# Most tests mostly wait, so more start for as long as a processor is idle.
run_jobs() {
	local job lane lanes=() cores running pause most=16 interval=0.05
	cores=$(nproc)
	[ "$HOSTNAME" != guest ] || most=6 interval=0.5
	exec {pause}<> <(:)
	for job in "${queued_early[@]}" "${queued[@]}"; do
		while :; do
			for lane in "${!lanes[@]}"; do
				kill -0 "${lanes[lane]}" 2>/dev/null && continue
				reap "${lanes[lane]}"
				unset 'lanes[lane]'
			done
			((${#lanes[@]} >= cores)) || break
			read -r -t $interval -u "$pause" || true
			read -r _ _ _ running _ </proc/loadavg
			((${running%/*} > cores || ${#lanes[@]} >= most)) || break
		done
		for ((lane = 0; lane < most; lane++)); do
			[ -n "${lanes[lane]:-}" ] || break
		done
		eval "${job/$'\n'judged /$'\n'TEST_LANE=$lane judged }" {pause}<&- &
		lanes[lane]=$!
	done
	exec {pause}<&-
	for lane in "${lanes[@]}"; do
		reap "$lane"
	done
	for job in "${queued_alone[@]}"; do
		eval "$job" &
		reap $!
	done
	queued_early=() queued=() queued_alone=()
}

# summarise FILE: a test counts as skipped only if it ran nowhere.
summarise() {
	echo "The slowest:"
	sed -nE 's/^ok - (.*) \(([0-9]+) ms\)$/\2 \1/p' "$1" | sort -rn |
		awk 'NR <= 10 { time = $1; $1 = ""; printf "%7.1f s %s\n", time / 1000, $0 }'
	awk '
		{ name = $0; sub(/^[^:]*: /, "", name); sub(/ (# SKIP .*|\([0-9]+ ms\))$/, "", name) }
		/^not ok/ { print; failed++; ran[name] }
		/^ok.* # SKIP / { skips[name]; next }
		/^ok/ { passed++; ran[name] }
		END {
			for (name in skips)
				skipped += !(name in ran)
			printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
			exit failed || !passed
		}' "$1"
}
