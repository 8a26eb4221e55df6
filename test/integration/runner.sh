#!/bin/bash
# The test tools themselves: what must fail a run, does.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/lib/jobs.sh
. "$here/../lib/jobs.sh"

# run each|whole COMMAND...: beside a runner that passes.
run() {
	{
		whole good printf 'ok 1 - good\n1..1\n'
		"$1" tried "${@:2}"
		run_jobs
	} >out.results
	summarise out.results >out
}

# ends_with LAST-LINE each|whole COMMAND...
ends_with() {
	if [[ $1 = *" 0 failed"* ]]; then
		run "${@:2}"
	else
		fails run "${@:2}"
	fi
	[ "$(tail -n 1 out)" = "$1" ] || die "not: $1"
}

# script LAST-LINE BODY
script() {
	printf '. %q\n%s\n' "$here/../lib/tap.sh" "$2" >script
	ends_with "$1" whole bash script
}

# Kills the process that runs the tests, in the middle of one.
killed_c_runner() {
	# shellcheck disable=SC2016
	ends_with "1 passed, 1 failed, 0 skipped" whole sh -c \
		'"$0" msg_connect/client_may_start_before_its_server:0 & sleep 1; kill -9 $!; wait' \
		"$BUILD/test/integration/tests"
}

lost_judge() {
	# shellcheck disable=SC2317
	judge() {
		[ "$1" = good ] || kill -9 "$BASHPID"
		cat
	}
	fails run whole printf 'ok 1 - a\n1..1\n'
	contains out '^not ok - a job was killed'
}

one_bad="1 passed, 1 failed, 0 skipped" one_of_each="2 passed, 1 failed, 0 skipped"
check "a good script passes" script "2 passed, 0 failed, 1 skipped" \
	'check a true; only_on none check b true; done_testing'
check "a killed runner fails the run" killed_c_runner
check "a runner killed after its plan fails the run" \
	script "$one_of_each" 'check a true; echo 1..1; kill -9 $$'
check "a job that is killed with its judge fails the run" lost_judge
check "a script that ends early fails the run" script "$one_of_each" 'check a true; exit 0'
check "a script with no test fails the run" script "$one_bad" done_testing
check "a runner that lists no test fails the run" ends_with "$one_bad" each true
check "a pattern that matches no test fails the run" \
	ends_with "$one_bad" whole "$BUILD/test/unit/tests" nothing
check "a runner that is not there fails the run" ends_with "$one_bad" whole ./nothing
TEST_LIMIT=2 check "a runner that hangs fails the run" ends_with "$one_bad" whole sleep 60
check "a step that fails in the middle fails the test" \
	script "$one_bad" 'steps() { false; true; }; check a steps; done_testing'
check "lacks needs its file" script "$one_bad" 'check a lacks nothing x; done_testing'
check "fails takes no crash" script "$one_bad" 'check a fails sh -c "kill -ABRT \$\$"; done_testing'
check "fails takes no missing command" script "$one_bad" 'check a fails ./nothing; done_testing'
done_testing
