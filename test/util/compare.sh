#!/bin/bash
# fi_resil compare, on reports as files and launchers deliver them.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# report HOST [RATE [FINDING [PADDING]]]
report() {
	local status=ok
	[ -z "${3:-}" ] || status=error
	printf '{"version":1,"kind":"doctor","host":"%s","status":"%s","findings":[%s],' "$1" "$status" "${3:-}"
	printf '"facts":{"pad":"%s","firmware":"20.1","rate":"%s Gb/s"},' "${4:-}" "${2:-100}"
	printf '"details":{"address":"of %s"}}\n' "$1"
}

# Five nodes, of which n3 and n4 are slow; each report in a file of its name.
five() {
	local n
	for n in 1 2 3 4 5; do
		report "n$n" $((n == 3 || n == 4 ? 25 : 100)) "" "${1:-}" >n$n
	done
}

# jq -e alone would pass an empty file.
holds() {
	[ "$(jq "$@")" = true ] || die "not true: $*"
}

# compare STATUS ARGUMENT...
compare() {
	local status=0
	timeout 20 "$BUILD/fi_resil" compare "${@:2}" >out 2>out.err || status=$?
	((status == $1)) || die "status $status, not $1"
}

finds_the_slow() {
	compare 1 "$@"
	diff out - <<-'END'
		differs  n[3-4] (2 nodes)
		         rate: 25 Gb/s, against 100 Gb/s on 3 nodes
		5 nodes reported; 2 odd: n[3-4]
	END
	[ ! -s out.err ] || die "it complained"
}

like_nodes() {
	five
	compare 0 n1 n2 n5
	[ "$(<out)" = "3 nodes reported; none is odd" ]
}

files_and_pipes() {
	five
	finds_the_slow n?
	cat n? | finds_the_slow
	cat n1 n2 n3 | finds_the_slow n5 - n4
	cat n? | tr -d '\n' | finds_the_slow
}

reformatted() {
	five
	jq . n? | finds_the_slow
	jq -S --tab . n? | finds_the_slow
	jq -cS . n? | finds_the_slow
	jq -s . n? | finds_the_slow
	jq -cs . n? | finds_the_slow
	jq -c '.later = [1] | .facts.count = 3' n? | finds_the_slow
}

saved_on_windows() {
	five 'é€'
	jq . n? | sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' >marked
	finds_the_slow marked
	{ cat n1 n2 | sed '1s/^/\xef\xbb\xbf/' | iconv -f UTF-8 -t UTF-16BE; } >big
	iconv -f UTF-8 -t UTF-16 n3 >little
	finds_the_slow big little n4 n5
}

# Interleaves the five files line by line.  A rank takes the place of %.
interleave() {
	local n
	for n in 1 2 3 4 5; do
		"${@:2}" <n$n | sed "s/^/${1//%/$n}/" >part$n
	done
	paste -d '\n' part?
}

labels() {
	local label
	five
	for label in ' %: ' 'P0 %: ' 'n%: ' '[%] ' '[1,%]<stdout>:' 'n%.json:'; do
		interleave "$label" cat | finds_the_slow
		interleave "$label" jq . | finds_the_slow
	done
}

# Wherever the cut falls: in an escape, at a blank, or before a brace.
split_lines() {
	local width
	five 'a \"b\\ {x: } 7: y'
	for width in 2 3 7 20 {60..68} {104..124}; do
		interleave '%: ' fold -bw "$width" | finds_the_slow
	done
}

# Here n3's head and n2's tail would make a good report, with n2's rate.
mixed_lines() {
	five "$(printf '%1100s' '')"
	{
		head -c 1024 n1
		head -c 1024 n2
		tail -c +1025 n1
		head -c 1024 n3
		tail -c +1025 n2
		tail -c +1025 n3
		cat n5
	} | compare 1
	contains out '^1 node reported, 3 skipped'
	contains out.err 'report of n3: .*srun with --label'
}

in_parts() {
	local halves='(.part = 1 | del(.facts.rate)), (.part = 2 | .facts |= {rate}) | .parts = 2'
	five
	interleave '' jq -c "$halves" >all
	finds_the_slow all
	sed p all | finds_the_slow
	head -n 9 all | compare 2 --expect 'n[1-5]'
	contains out '^error +n5: silent'
	contains out.err 'report of n5: some of its 2 parts are missing'
	jq -c '.part = 65 | .parts = 65' n1 | compare 2
	contains out.err 'up to 64'
}

real_pdsh() {
	five
	pdsh -R exec -w 'n[1-5]' jq . %h | finds_the_slow
	pdsh -R exec -w 'n[1-5]' jq . %h | dshbak -c | finds_the_slow
}

# The same report for several nodes makes clush -b gather them.
real_clush() {
	local option
	five
	for option in -q -b -bL; do
		clush -R exec -w 'n[1-5]' $option jq . %h | finds_the_slow
		clush -R exec -w 'n[1-5]' $option "jq -c '.host = \"x\" | del(.details)' %h" | finds_the_slow
	done
}

ranges() {
	local host
	for host in n{8..11} n{098..101} n007 r{1,2}n{1,2} login login1 g{1,2}.c2.org 10.0.0.{9,10}; do
		report "$host" 100 '{"level":"error","cause":"port-down"}'
	done | compare 2 --json
	jq -r '.findings[0].nodes.hostlist' out >list
	diff list - <<<'10.0.0.[9-10],g[1-2].c2.org,login,login1,n[8-11,007,098-101],r1n[1-2],r2n[1-2]'
	jq -r '.findings[0].nodes.names[]' out | while read -r host; do report "$host"; done >all
	compare 0 --expect "$(<list)" all
}

facts_missing_or_extra() {
	five
	jq -c 'del(.facts.firmware, .facts.rate)' n3 >bare
	jq -c '.facts.card = "online"' n5 >extra
	compare 1 n1 n2 bare extra
	diff out - <<-'END'
		differs  n3
		         firmware: (absent), against 20.1 on 3 nodes
		         rate: (absent), against 100 Gb/s on 3 nodes
		differs  n5
		         card: online, against (absent) on 3 nodes
		4 nodes reported; 2 odd: n[3,5]
	END
	compare 0 --ignore 'f*' --ignore rate --ignore card n1 n2 bare extra
}

tie() {
	five
	compare 1 n1 n3
	contains out 'rate: 100 Gb/s, and no value is the most common'
	contains out 'rate: 25 Gb/s, and no value is the most common'
}

findings() {
	local down='{"level":"error","cause":"port-down","text":"ib0 is down","fix":"plug it in"}'
	five
	report n9 100 "$down,$down" >nine
	report n10 100 "${down/ib0/ib1}" >ten
	compare 2 ten nine n1 n2
	diff out - <<-'END'
		error    [port-down] n[9-10] (2 nodes)
		         n9: ib0 is down
		         fix: plug it in
		4 nodes reported; 2 odd: n[9-10]
	END
	compare 2 nine ten
	contains out 'none is odd'
}

silent_nodes() {
	five
	report n6.example.org >n6
	compare 2 --expect 'n[1-8], r[1-2]n[09-10]-ib' --expect "'login'" n?
	head -n 1 out >first
	contains first '^error +login,n\[7-8\],r1n\[09-10\]-ib,r2n\[09-10\]-ib \(7 nodes\): silent'
	compare 2 --expect 'n[1-2]' </dev/null
	contains out 'n\[1-2\] .*silent'
	sed 's/^/n1-ib: /' n1 | compare 0 --expect n1,n1-ib
}

bad_host_lists() {
	local list
	for list in '' 'n[1-' 'n[5-1]' 'n[a-b]' 'n[]' 'n[1,]' 'n1]' 'n[[1]]' 'n{1..4}' 'n[0-999999999]' \
		'n[1-99999999999]' 'a[1-999]b[1-999]c[1-999]' "$(printf 'n[1]%.0s' {1..9})" "$(printf 'n%.0s' {1..256})" \
		"$(printf 'n%.0s' {1..254})[9-10]"; do
		compare 3 --expect "$list" </dev/null
		contains out.err '^fi_resil: --expect ".*": .'
	done
	compare 3 --expect
	contains out.err 'needs a value'
	compare 3 --what
}

repeated_nodes() {
	five
	compare 0 n1 n1 n2
	contains out '^2 nodes reported'
	report n1 25 | compare 1 - n1 n2
	contains out '^warning +n1: several reports that differ'
	contains out 'none is odd'
}

cut_off_and_foreign() {
	five
	{
		head -c 70 n1
		cat n2
		head -c 90 n3
		printf '\n{"name":"other"}\nsrun: error: n7: task 6: Killed\n'
		sed 's/"version":1/"version":2/' n4
		sed 's/"facts":/"facts"/' n4
		cat n5
		jq . n1 | head -n 9
	} >all
	: >empty
	compare 1 all empty
	contains out '^2 nodes reported, 7 skipped; none is odd'
	contains out.err 'all:1: skipped the report of n1: it is cut off'
	contains out.err 'all:2: skipped the report of n3: it is cut off'
	contains out.err 'all:3: skipped the report: it is not from'
	contains out.err 'all:4: .*task 6: Killed'
	contains out.err 'all:5: .* n4: its version'
	contains out.err "all:6: .* n4: ':' expected"
	contains out.err 'all:8: .* n1: it is cut off'
	contains out.err 'empty: skipped'
	compare 2 n1 missing
	contains out.err 'cannot read missing: No such file'
	compare 2 empty
}

repeats_in_a_label() {
	local ones
	ones=$(printf '1,%.0s' {1..299})1
	yes "n[$ones][$ones]: $(printf '%500s' x)" | head -5000 >repeats
	compare 2 repeats
	contains out.err 'holds no report'
}

limits() {
	five
	report big 100 "" "$(printf '%270000s' '')" >large
	compare 2 large n1
	contains out.err 'refused the report of big: it is larger'
	contains out '^1 node reported, 1 skipped'
	{
		printf '{"a":%100000s\n' '' | tr ' ' '['
		cat n1
	} | compare 2
	contains out.err 'refused .* nested more than 32'
	contains out '^1 node reported, 1 skipped'
	compare 2 /dev/zero
	contains out.err 'longer than 16 MiB'
	gzip <n1 | compare 2
	contains out.err 'compressed'
	sed 's/^/n[1-999999]: /' n1 | compare 2
	contains out.err 'too many'
}

text_stays_text() {
	five
	# shellcheck disable=SC2016 # The point is that nothing expands it.
	report 'a,b[1]$(x)\u001b[2J' '\u001b]0;x\u0007\n\u009b' '{"level":"error","cause":"\r","text":"\u001b"}' >evil
	printf '\033[2J\n{\033' >>evil
	compare 2 n1 n2 evil
	lacks <(cat out out.err) $'[\033\a\r]|\xc2\x9b'
	contains out 'odd: a\\x2cb\\x5b1\\x5d\\x24\\x28x'
	compare 2 --json n1 n2 evil
	holds '.differences[0].facts[0].value == "\u001b]0;x\u0007\n\u009b Gb/s"' out
}

as_json() {
	five
	compare 2 --json --expect 'n[1-6]' n?
	holds '.version == 1 and .kind == "compare" and .status == "error" and .reported == 5
		and .silent.names == ["n6"] and .odd.hostlist == "n[3-4]" and .differences[0].facts ==
		[{name: "rate", value: "25 Gb/s", usual: "100 Gb/s", usual_count: 3}]' out
}

check "like nodes give one line" like_nodes
check "reads files and pipes" files_and_pipes
check "reads pretty-printed reports and arrays" reformatted
check "reads what Windows saves" saved_on_windows
check "reads interleaved lines under each launcher's labels" labels
check "joins lines that srun has split" split_lines
check "trusts no report that srun has mixed with another" mixed_lines
check "adds up a report that comes in parts" in_parts
check_with /usr/bin/pdsh "reads pdsh and dshbak" real_pdsh
check_with /usr/bin/clush "reads clush, also gathered" real_clush
check "folds hosts into ranges that expand to the same" ranges
check "a missing or extra fact is a difference" facts_missing_or_extra
check "a tie shows both sides" tie
check "groups findings by cause" findings
check "lists silent nodes first" silent_nodes
check "refuses bad and vast host lists" bad_host_lists
check "repeats in a label count towards the limit" repeats_in_a_label
check "counts a node once" repeated_nodes
check "names and skips cut-off and foreign reports" cut_off_and_foreign
check "refuses what is past a limit" limits
check "foreign text stays text" text_stays_text
check "prints JSON" as_json
done_testing
