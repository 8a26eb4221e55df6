#!/bin/bash
# fi_resil why, on written reports.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
made_up=$(cd "$(dirname "$0")/../lib" && pwd)/made-up-status

# rank N EDIT [PEER EDIT]...: rank N on node nN waits for those peers.  An edit is
# a jq filter on the process, or on its entry for the peer.
rank() {
	local filter=". | ${2:-.}" number=$1
	for (( ; $# > 2; )); do
		shift 2
		filter+=" | .peers += [{address: \"10.0.0.$1:1\", host: \"n$1\", rank: \"$1\", state: \"connected\",
			pending: [{kind: \"receive\", tag: \"0x5\", age_ms: 9000}]} | ${2:-.}]"
	done
	jq -nc --arg n "$number" '{version: 1, kind: "status", host: "n\($n)", time_ms: 5, processes: [
		{pid: 7, rank: $n, state: "running", rdm: true, in_libfabric: true, last_call_ms: 0,
		 still_ms: 9000, endpoints: ["10.0.0.\($n):1"], peers: []} | '"$filter"']}'
}

busy='.in_libfabric = false | .last_call_ms = 8000'
moving='.still_ms = 10'
silent='.silent = true'
got_tag_6='.pending += [{kind: "unexpected", tag: "0x6"}]'

# why STATUS VERDICT ARGUMENT...
why() {
	local status=0
	timeout 20 "$BUILD/fi_resil" why "${@:3}" >out 2>out.err || status=$?
	((status == $1)) || die "status $status, not $1"
	head -1 out >verdict
	[ -z "$2" ] || contains verdict "$2"
}

whole_output() {
	{
		rank 0 '.state = "stopped" | .last_call_ms = 9000'
		rank 1 . 0 .
		rank 2 . 1 .
	} | why 2 ''
	diff out - <<-'END'
		2 ranks wait, directly or through others, for rank 0 on n0, which is stopped.
		  rank 0 on n0 is process 7; its last call of libfabric was 9 s ago
		  rank 1 on n1 has waited 9 s for a message of tag 5 from rank 0 on n0
		  fix: send SIGCONT, resume the job, or detach the debugger
		Waits in shared memory or in the launcher are not seen, nor whom a wildcard receive is meant for.
	END
}

absent_peers() {
	rank 1 . 0 '.state = "gone"' | why 2 '^1 rank waits for rank 0 on n0, which has died\.$'
	rank 1 . 0 '.state = "left"' | why 2 'which has closed its endpoint\.$'
	rank 1 . 0 "$silent" | why 2 'which gave no report; nothing answers there'
	rank 1 . 0 'del(.host, .rank)' | why 2 'the peer at 10\.0\.0\.0:1, which gave no report'
	{
		rank 0 | jq -c '.processes = []'
		rank 1 . 0 .
	} | why 2 'rank 0 on n0, which has died'
	rank 1 "$busy" | why 2 '^n\[2-3\] gave no report\.$' --expect 'n[1-3]'
}

healthy_jobs() {
	{
		rank 0 "$moving" 1 . 9 .
		rank 1 . 0 .
		rank 2
	} | why 0 '^The job is moving: 1 of 3 ranks'
	{
		rank 0 "$busy"
		rank 1 "$busy" 0 .
	} | why 0 '^No rank waits in libfabric'
	rank 0 | why 1 '^rank 0 on n0 waits for no peer that resil can see\.$'
	rank 0 '.rdm = false' | why 1 '^Nothing can be said'
}

# A receive that was posted ahead of time must not hide the cause, nor feign one.
circles() {
	{
		rank 0 . 1 . 3 .
		rank 1 . 0 .
		rank 2 . 1 .
		rank 3 "$moving"
	} | why 2 '^Deadlock: ranks 0-1 on n\[0-1\] wait for each other in a circle, and 1 more rank waits for them\.$'
	{
		rank 0 . 1 . 2 .
		rank 1 . 0 .
		rank 2 "$busy"
	} | why 1 'for rank 2 on n2, which runs, but has not called libfabric for 8 s\.$'
	rank 0 . 0 . | why 2 '^Deadlock: rank 0 on n0 waits for itself\.$'
}

wrong_tags() {
	{
		rank 0 . 1 "$got_tag_6"
		rank 1 "$busy"
	} | why 1 '^Wrong tag, unless the message is still to come: rank 0 on n0 waits for tag 5 from rank 1 on n1, which has sent it tag 6\.$'
	{
		rank 0 . 1 '.address = "any"' 1 '.pending[0] = {kind: "unexpected", tag: "0x6"}'
		rank 1 "$busy"
	} | why 2 '^Wrong tag: rank 0 on n0 waits for tag 5 from any rank, but rank 1'
	# Of another communicator, and on the way to a stopped rank.
	{
		rank 0 . 1 "${got_tag_6/0x6/0x400000006}"
		rank 1 . 0 .
	} | why 2 '^Deadlock'
	{
		rank 0 . 1 "$got_tag_6"
		rank 1 . 2 .
		rank 2 '.state = "stopped"'
	} | why 2 'which is stopped'
}

broken_links() {
	{
		rank 0 . 1 "$silent"
		rank 1 . 0 .
		rank 2 . 1 '.pending[0].kind = "send"'
	} | why 2 '^2 ranks wait for rank 1 on n1, which is cut off'
	{
		rank 0 '.reach = "others"' 1 "$silent"
		rank 1 . 0 "$silent"
	} | why 2 'for rank 1 on n1, which is cut off'
	{
		rank 0 . 1 "$silent"
		rank 1 . 0 "$silent"
	} | why 2 '^Data does not arrive.* n\[0-1\]'
}

wildcards_and_shared_memory() {
	local any='.address = "any"'
	{
		rank 0 . 9 "$any"
		rank 1 . 0 .
		rank 2 "$busy"
	} | why 1 '^rank 2 on n2 runs, but has not called libfabric'
	rank 0 . 9 "$any" 2 '.state = "gone" | .pending = []' | why 2 'for rank 2 on n2, which has died'
	{
		rank 0 . 9 "$any" 1 '.pending[0] = {kind: "unexpected", tag: "0x6"}'
		rank 1 "$moving"
	} | why 0 '^The job is moving'
	{
		rank 0 . 2 '.pending[0].age_ms = 3600000'
		rank 1 "$busy | .host = \"n0\" | .pid = 8"
		rank 2 . 0 .
	} | why 1 '^Possible deadlock'
	contains out '^rank 1 on n0 runs, but'
}

later_report_counts() {
	{
		rank 0 "$moving"
		rank 0 | jq -c '.time_ms = 6 | .processes = []'
		rank 1 . 0 .
	} | why 2 'rank 0 on n0, which has died'
	{
		rank 0 | jq -c '.skipped = 1 | .processes = []'
		rank 1 . 0 .
	} | why 2 'rank 0 on n0, which gave no report'
	{
		rank 0 "$moving" | jq -c '.time_ms = 6'
		rank 0 '.state = "stopped"'
	} | why 0 '^The job is moving: 1 of 1'
}

picks_a_job() {
	{
		rank 0 '.job = "1" | .state = "stopped"'
		rank 1 ".job = \"2\" | .ranks = 4 | $moving"
	} >all
	why 2 stopped all
	contains out 'of 2 jobs'
	why 0 moving --job 2 all
	contains out '^Only 1 of the job.s 4 ranks'
}

large_jobs() {
	"$made_up" 5000 stopped >all
	why 2 '^4999 ranks wait, directly or through others, for rank 0 on node00000, which is stopped\.$' all
	why 2 '^digraph' --dot all
	(($(wc -l <out) < 30))
	"$made_up" 5000 circle >all
	why 2 '^Deadlock: ranks 0-4999 on node\[00000-00156\] ' all
	(($(wc -l <out) < 20))
	why 2 '' --json all
	[ "$(jq '.cause == "deadlock" and (.findings[0].details | length) == 5000' out)" = true ]
}

bad_input() {
	why 2 '' </dev/null
	echo '{"version":1,"kind":"doctor","host":"n2"}' | why 2 ''
	contains out.err 'it is not from "fi_resil status --json"'
	{
		rank 0 "$moving" | head -c 60
		echo
		rank 1 "$moving" | sed 's/^/n1: /; s/$/\r/'
		rank 2 "$moving" | jq .
	} | why 1 '2 of 2 ranks'
	why 3 '' --json --dot
	why 3 '' --expect 'n[1-'
	PATH=/nowhere fails "$BUILD/fi_resil" why --job 1 2>out.err
	contains out.err 'cannot run squeue'
}

text_stays_text() {
	rank 0 '.state = "stopped" | .rank = "a\"\\\u001b[2J"' >all
	why 2 'rank a"\\\\x1b' all
	why 2 '' --dot all
	grep -qF 'label="rank a\"\\\\x1b[2J on n0\nstopped"' out
}

check "gives the verdict first" whole_output
check "tells the ways in which a peer is absent" absent_peers
check "blames nobody in a healthy job" healthy_jobs
check "finds circles" circles
check "finds a wrong tag only where the waits end" wrong_tags
check "names a node only if its links point at it" broken_links
check "guesses with care at wildcards and shared memory" wildcards_and_shared_memory
check "takes the later of two reports" later_report_counts
check "picks one job" picks_a_job
check "stays short for a large job" large_jobs
check "names and skips bad input" bad_input
check "report text stays text" text_stays_text
done_testing
