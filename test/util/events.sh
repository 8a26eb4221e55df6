#!/bin/bash
# fi_resil events, on written events and on the provider's own.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# event SECOND HOST PID LEVEL CAUSE [PEER [OWN_ADDRESS]]
event() {
	local peer=null text=something
	[ -z "${6:-}" ] || peer=\"$6\"
	[ -z "${7:-}" ] || text="cannot connect to $6 from mlx5_0 ($7) over verbs"
	printf '{"version":1,"time":"2026-01-31T09:30:%02d.000Z","host":"%s","pid":%d,' "$1" "$2" "$3"
	printf '"job":"%s","rank":null,"level":"%s","cause":"%s",' "${job:-88}" "$4" "$5"
	printf '"peer":%s,"text":"%s","fix":"mend it"}\n' "$peer" "$text"
}

# jq -e alone would pass an empty file.
holds() {
	[ "$(jq "$@")" = true ] || die "not true: $*"
}

# events STATUS ARGUMENT...
events() {
	local status=0
	timeout 20 "$BUILD/fi_resil" events "${@:2}" >out 2>out.err || status=$?
	((status == $1)) || die "status $status, not $1"
}

sums() {
	{
		event 9 n1 7 error connect-refused 10.0.0.3:4000
		event 1 n1 7 warn memlock-fit
		event 1 n3 7 info connected 10.0.0.9:4000
	} >a
	{
		event 2 n2 8 warn memlock-fit
		event 8 n2 8 error connect-refused 10.0.0.3:4001
		event 5 n3 7 error memlock-low
	} >b
	events 2 a b
	diff out - <<-'END'
		error    [memlock-low] 1 event on n3
		         first: 2026-01-31T09:30:05.000Z n3:7: something
		         fix: mend it
		error    [connect-refused] 2 events on n[1-2] (2 nodes)
		         first: 2026-01-31T09:30:08.000Z n2:8: something
		         fix: mend it
		warning  [memlock-fit] 2 events on n[1-2] (2 nodes)
		         first: 2026-01-31T09:30:01.000Z n1:7: something
		         fix: mend it
		info     [connected] 1 event on n3
		node     n[1-2] (2 nodes), each: 1 connect-refused, 1 memlock-fit
		node     n3: 1 connected, 1 memlock-low
		blamed   10.0.0.3, by 2 processes on n[1-2] (2 nodes)
		         10.0.0.3:4000, by 1
		         10.0.0.3:4001, by 1
		6 events from 3 nodes.
		The most blamed peer is 10.0.0.3; the events do not say which host that is.
	END
}

statuses() {
	: >empty
	events 0 empty
	contains out '^0 events'
	event 1 n1 7 info connected 10.0.0.2:1 | events 0
	lacks out blamed
	event 1 n1 7 warn memlock-fit | events 1
	events 2 missing
	echo 'not JSON' | events 2
	events 3 --what
}

# n3 is cut off, and its many ranks complain more than the others do.
names_the_host() {
	local pid
	{
		event 1 n1 7 error peer-lost 10.0.0.3:4000
		event 1 n2 7 warn close-unsent '[fd00::3]:4000'
		for pid in 1 2 3 4; do
			event 2 n3 $pid error connect-no-answer 10.0.0.1:4000 10.0.0.3
		done
		event 2 n3 1 error connect-no-answer 10.0.0.1:4000 '[fd00::3]:77'
	} >all
	events 2 all
	contains out '^The most blamed peer is n3\.$'
	events 2 --json all
	holds '.kind == "events" and .events == 7 and .jobs == ["88"]
		and [.blamed[] | [.host, .processes, .by.hostlist]] == [["n3", 2, "n[1-2]"], [null, 4, "n3"]]' out
}

no_guess() {
	{
		event 1 n1 7 error connect-refused 172.17.0.1:1 172.17.0.1
		event 1 n2 7 error connect-refused 172.17.0.1:1 172.17.0.1
	} | events 2
	contains out 'is 172.17.0.1; the events do not say'
	{
		event 1 n1 7 error peer-lost 10.0.0.3:1
		event 1 n2 7 error peer-lost 10.0.0.4:1
	} | events 2
	contains out '^No one peer'
	{
		event 1 n1 7 error peer-lost 10.0.0.3:1
		event 1 n1 7 error peer-lost 10.0.0.4:1
	} | events 2
	contains out '^Only n1 complains'
}

# lost SECOND HOST PEER_HOST REACH: with no reach, the peer has ended.
lost() {
	event "$1" "$2" 7 error peer-lost "10.0.0.${3#n}:1" |
		jq -c --arg host "$3" --arg reach "${4:-}" '.peer_host = $host | if $reach == "" then . else .reach = $reach end'
}

cut_off_node_is_not_believed() {
	{
		lost 1 n2 n1 none
		lost 1 n2 n3 none
		lost 1 n1 n2 unknown
	} | events 2
	contains out '^The most blamed peer is n2\.$'
	contains out '^blamed +n1, by 1 process on n2, cut off by the look of it$'
	lost 1 n2 n1 none | events 2
	contains out '^Look first at n2,'
	{
		lost 1 n2 n1 unknown | jq -c '., .pid = 8, .pid = 9'
		lost 1 n1 n2 others
	} | events 2
	contains out '^The most blamed peer is n2\.$'
	{
		lost 1 n2 n1 unknown | jq -c '., .pid = 8'
		lost 1 n1 n2 unknown
	} | events 2
	contains out '^n[12] and n[12] blame each other'
}

# n1 loses n2 and aborts, and all the others then lose n1.
blame_passes_through_an_abort() {
	local node
	{
		lost 1 n1 n2
		for node in n3 n4 n5; do
			lost 2 $node n1
		done
		# A neighbour of the dead rank.
		lost 1 n2 n2
		lost 2 n2 n1
	} | events 2
	contains out '^The most blamed peer is n2\.$'
}

local_addresses() {
	{
		event 1 n1 7 error scif-card-lost 'node 1 port 2000'
		event 1 n1 8 error scif-card-lost 'node 1 port 2001'
		event 1 n2 7 error scif-card-lost 'node 1 port 2000'
		event 1 n3 7 error peer-lost 127.0.0.1:1
		event 1 n4 7 error peer-lost '[::1]:1'
	} | events 2 --json
	holds '[.blamed[].peer] | .[0] == "n1, SCIF node 1" and sort[1:] == ["n2, SCIF node 1", "n3", "n4"]' out
}

one_job() {
	{
		event 1 n1 7 error port-down
		job=89 event 1 n1 7 warn memlock-fit
	} >all
	events 2 all
	contains out 'of 2 jobs'
	events 1 --job 89 all
	lacks out port-down
	events 3 --job 90 all
	contains out.err 'no event is of job "90"'
}

wrapped() {
	event 1 n1 7 error port-down >one
	{
		sed 's/^/Jan 31 09:30:01 n1 a.out[7]: resil: /' one
		sed 's/^/2026-01-31T09:30:01+00:00 n1 a.out: resil: /; s/$/#012/' one
		sed 's/^/n1: /; s/$/\r/' one
		jq '.later = {}' one
	} | events 2
	contains out '^4 events from 1 node\.$'
	[ ! -s out.err ] || die "it complained"
}

damaged() {
	event 1 n1 7 warn memlock-fit >one
	{
		head -c 80 one
		cat one
		echo '{"version":1,"kind":"doctor","host":"n2"}'
		sed 's/"version":1/"version":2/' one
		head -c 30 /dev/zero
		cat one
	} | events 1
	contains out '^2 events from 1 node, 3 skipped'
	contains out.err 'stdin:1: skipped the event of n1: it is cut off'
}

text_stays_text() {
	event 1 'n\u001b[2J' 7 error '\u0007' '\u001b:1' '\n' | events 2
	lacks out $'[\033\a]'
	contains out 'from mlx5_0 \(\\x0a\)'
}

# many COUNT: twenty nodes, and in each event a new label, process, job and port.
many() {
	awk -v count="$1" 'BEGIN { for (i = 0; i < count; i++)
		printf "%d: {\"version\":1,\"host\":\"n%d\",\"pid\":%d,\"job\":\"%d\",\"level\":\"error\",\"cause\":\"peer-lost\",\"peer\":\"10.0.0.%d:%d\"}\n",
			i, i % 20, i, i, i % 7, i / 7 % 60000 }'
}

# within KIB STATUS ARGUMENT...: that much for data, beside the libraries.
within() {
	(ulimit -d "$1" && events "${@:2}")
}

memory_is_bounded() {
	many 600000 | within 50000 2 --json
	holds '.events == 600000 and .partial and (.blamed | length == 7 and all(.by.count == 20))' out
	many 7000 >some
	events 2 --json some some
	holds '(.partial | not) and (.jobs | length) == 7000 and
		(.blamed | all(.processes == 1000 and (.addresses | length == 1000 and all(.processes == 1))))' out
}

says_that_memory_ran_out() {
	local limit
	awk 'BEGIN { for (i = 0; i < 100000; i++)
		printf "{\"version\":1,\"host\":\"n%d\",\"level\":\"error\",\"cause\":\"peer-lost\",\"peer\":\"p%d\"}\n", i, i }' >all
	for limit in 8000 9000 12000 20000; do
		within $limit 2 all
		contains out.err '^fi_resil: out of memory'
	done
}

long_text_stays_whole() {
	local text
	text=x$(printf '€%.0s' {1..400})
	event 1 n1 7 error port-down | sed "s/something/$text/" | events 2
	contains out ": $text\$"
}

real_provider() {
	FI_RESIL_EVENTS=events.%p FI_RESIL_CONNECT_TIMEOUT=soon fails fi_info
	FI_RESIL_EVENTS=events.%p FI_RESIL_CONNECT_TIMEOUT=soon fails fi_info
	events 2 --json events.*
	host=$(hostname) holds '.skipped == 0 and
		(.causes[0] | .cause == "setting-invalid" and .count >= 2 and .nodes.names == [env.host])' out
}

check "sums by cause and node" sums
check "the status is that of the worst event" statuses
check "names the host that most nodes blame" names_the_host
check "does not guess at a host or a culprit" no_guess
check "does not take a cut-off node's word" cut_off_node_is_not_believed
check "blames the first loss, not the abort that follows" blame_passes_through_an_abort
check "SCIF and loopback addresses belong to their host" local_addresses
check "picks one job" one_job
check "reads syslog, labels and later fields" wrapped
check "names and skips what is damaged" damaged
check "event text stays text" text_stays_text
check "long text keeps its characters" long_text_stays_whole
# A sanitizer's own memory is past any such limit.
if ldd "$BUILD/fi_resil" | grep -q 'lib[at]san'; then
	skip "memory does not grow with processes, ports or jobs" "needs a build without sanitizers"
	skip "says so if memory runs out" "needs a build without sanitizers"
else
	check "memory does not grow with processes, ports or jobs" memory_is_bounded
	check "says so if memory runs out" says_that_memory_ran_out
fi
check "reads what the provider writes" real_provider
done_testing
