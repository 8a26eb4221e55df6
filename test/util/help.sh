#!/bin/bash
# fi_resil's help, and the completion that is made from it.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/util/doctor-lib
. "$here/doctor-lib"
PATH=$BUILD:$PATH

helps_anywhere() {
	local command form words
	for command in doctor compare ping run status why explain events settings; do
		for form in "help $command" "--help $command" "$command -h" "$command --nonsense --json --help"; do
			read -ra words <<<"$form"
			exits 0 fi_resil "${words[@]}"
			contains out "^usage: fi_resil $command "
		done
	done
	exits 0 fi_resil events file --help
	contains out '^usage: fi_resil events '
	exits 0 fi_resil help
	contains out '^  doctor '
	exits 3 fi_resil help nonsense
	contains out.err 'no command "nonsense"'
}

leaves_the_rest_alone() {
	exits 0 fi_resil run --no-check printf '%s\n' --help
	contains out '^--help$'
	exits 0 fi_resil run --no-check -- printf '%s\n' -h
	contains out '^-h$'
	exits 2 fi_resil events -- --help
	contains out.err 'cannot read --help'
}

# completes REPLY WORD...
completes() {
	COMP_WORDS=(fi_resil "${@:2}") COMP_CWORD=$(($# - 1))
	_fi_resil fi_resil "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	[ "${COMPREPLY[*]}" = "$1" ] || die "\"${COMPREPLY[*]}\" for ${*:2}"
}

completion_matches() {
	# shellcheck source=contrib/completion/fi_resil
	. "$here/../../contrib/completion/fi_resil"
	completes help he
	completes ping help pi
	completes --help doctor --quick --he
	completes "--max-latency --min-bandwidth" ping --m
	completes --hook run --ho
	completes fi_pingpong run --hook fi_pingp
	completes "" run ls --he
}

check "--help works in any position, and so does help COMMAND" helps_anywhere
check "--help is left to the command that run starts" leaves_the_rest_alone
check "completion knows help" completion_matches
done_testing
