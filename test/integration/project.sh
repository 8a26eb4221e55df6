#!/bin/bash
# The project as a newcomer or a packager meets it.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
top=$(cd "$(dirname "$0")/../.." && pwd)

demo_shows_both_outcomes() {
	"$top/contrib/demo" >out 2>&1
	contains out '^fi_connect: Connection refused$'
	contains out '^connected$'
	contains out 'still spinning'
	contains out 'resil: error \[connect-refused\]'
	contains out '[Dd]eadlock'
}

install_works_where_it_is_moved() {
	make -s -C "$BUILD" install DESTDIR="$scratch/staged" >out 2>&1
	mv staged/usr/local moved
	FI_PROVIDER_PATH=$scratch/moved/lib/libfabric fi_info >out
	contains out 'resil;tcp;ofi_rxm;ofi_resil'
	echo '#include <rdma/fi_ext_resil.h>' | cc -Imoved/include -fsyntax-only -xc -
}

exports_only_its_interface() {
	nm -D --defined-only "$BUILD"/.libs/*.so | awk 'NF == 3 { print $3 }' | sort -u >out
	contains out fi_prov_ini
	grep -vE '^(fi_prov_ini|fi_resil_.*|resil_(link|front|hook)_provider)$' out >others || true
	[ ! -s others ]
}

manual_has_every_setting_and_cause() {
	MANWIDTH=200 man --warnings -l "$BUILD/man/fi_resil.7" >out 2>warnings
	[ ! -s warnings ]
	contains out FI_RESIL_BACKOFF_MAX
	contains out 'connect-no-answer \(error\)'
	MANWIDTH=200 man --warnings -l "$top/man/fi_resil.1" >out 2>warnings
	[ ! -s warnings ]
	for command in $("$BUILD/fi_resil" --help | awk '/^  [a-z]/ { print $1 }'); do
		contains out "^${command^^}$"
	done
}

TAGS=long check "the demo shows plain libfabric failing and resil not" demo_shows_both_outcomes
check "an install works wherever it is moved" install_works_where_it_is_moved
check "the libraries export only their interface" exports_only_its_interface
check "no folder calls upward" "$top/test/layers" "$BUILD"
check "the manual has the settings and causes" manual_has_every_setting_and_cause
done_testing
