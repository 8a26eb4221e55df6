#!/bin/bash
# An install that was moved: linking with it, its modulefile and its completion.
# shellcheck source=test/lib/isolated.sh
. "$(dirname "$0")/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
top=$(cd "$(dirname "$0")/../.." && pwd)
programs=$top/test/integration/linked stand_ins=$BUILD/test/stand-ins/.libs
system_folder=$(pkg-config --variable=libdir libfabric)/libfabric
rdm='^resil;tcp;ofi_rxm;ofi_resil$'
unset FI_PROVIDER_PATH

work=$(mktemp -d)
trap 'rm -rf "$scratch" "$work"' EXIT
prefix=$work/moved
make -s -C "$BUILD" install DESTDIR="$work/staged" >"$work/log" 2>&1 || die "$(cat "$work/log")"
mv "$work/staged/usr/local" "$prefix"

# link_with_resil COMMAND...
link_with_resil() {
	local flags
	read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs resil)
	"$@" -Wl,--as-needed "${flags[@]}"
}

build_list() {
	link_with_resil cc -o list "$programs/list.c"
}

found_in_libfabric() {
	build_list
	LD_LIBRARY_PATH=$1 ./list >out
	contains out "$rdm"
}

cause_and_counters() {
	link_with_resil cc -o ask "$programs/ask.c"
	FI_RESIL_MEMLOCK=bad ./ask >out
	contains out '^setting-invalid, 1 errors$'
}

# As MPI libraries are built: libtool reorders the flags.
found_through_a_library() {
	"$BUILD/libtool" --quiet --tag=CC --mode=compile cc -c -Dmain=list -o list.lo "$programs/list.c"
	link_with_resil "$BUILD/libtool" --quiet --tag=CC --mode=link cc -o liblist.la list.lo -rpath /nowhere
	echo 'int list(void); int main(void) { return list(); }' >main.c
	cc -o list main.c -L.libs -llist -Wl,-rpath,"$PWD/.libs"
	./list >out
	contains out "$rdm"
}

# finds_both PROVIDER: a stand-in that libfabric loads, and resil.
finds_both() {
	FI_PROVIDER="$1,resil;tcp" ./list >out
	contains out "^$1(;|$)"
	contains out "$rdm"
}

keeps_the_users_path() {
	build_list
	FI_PROVIDER_PATH=$stand_ins finds_both devmem
	FI_PROVIDER_PATH=@$stand_ins finds_both devmem
}

keeps_the_library_path() {
	build_list
	LD_LIBRARY_PATH=$stand_ins finds_both gni
}

keeps_the_default_folder() {
	build_list
	overlay_system
	install -Dt "$system_folder" "$stand_ins/libdevmem-fi.so"
	finds_both devmem
	FI_PROVIDER_PATH=@ finds_both devmem
	load_module
	cc -o list "$programs/list.c" -lfabric
	finds_both devmem
}

two_copies_list_once() {
	build_list
	./list >once
	cp -a "$prefix" copy
	FI_PROVIDER_PATH=$PWD/copy/lib/libfabric ./list >twice 2>&1
	diff once twice
}

build_older_modules() {
	mkdir old
	sed '/define PACKAGE_VERSION/ s/".*"/"0.0.9"/' "$BUILD/config.h" >config.h
	local flags=(-shared -fPIC -I. -I"$top/include" -L"$prefix/lib" "-Wl,-rpath,$prefix/lib")
	cc -o old/libresil-fi.so "$top/prov/msg/module.c" "${flags[@]}" -lresil
	cc -o old/libofi_resil-fi.so "$top/prov/front/module.c" "${flags[@]}" -lresil
}

versions_refuse_each_other() {
	local said="error \[version-mismatch\].* module $PWD/old/.* is version 0\.0\.9, but the library"
	build_older_modules
	export FI_PROVIDER_PATH=$PWD/old
	fails fi_info >out 2>&1
	contains out "$said $prefix/lib/libresil.so.0 is version [0-9]"
	fails "$prefix/bin/fi_resil" doctor >out 2>&1
	contains out version-mismatch
	fails "$prefix/bin/fi_resil" doctor --quick >out 2>&1
	contains out version-mismatch
	unset FI_PROVIDER
	fails fi_info -p resil >out 2>&1
	contains out "$said"
	fi_info >out 2>&1
	lacks out resil
}

matching_modules_win() {
	build_older_modules
	build_list
	FI_PROVIDER_PATH=$PWD/old ./list >out 2>&1
	contains out "$rdm"
	lacks out mismatch
}

# As in a container: read-only, at another path, and with the original out of sight.
works_when_bound() {
	mkdir opt
	# shellcheck disable=SC2016
	FI_PROVIDER_PATH=$PWD/opt/lib/libfabric unshare --mount sh -ec '
		mount --bind -o ro "$0" opt
		mount -t tmpfs hidden "$0"
		opt/bin/fi_resil doctor --json' "$prefix" >out || (($? == 1))
	jq -e '.facts | .["resil.loaded"] == "yes" and .["trial.tcp"] == "ok"' out
}

load_module() {
	# shellcheck source=/dev/null
	. /usr/share/modules/init/bash
	module use "$prefix/share/modulefiles"
	module load resil
}

modulefile_loads_and_unloads() {
	install -D /dev/stdin "$prefix/etc/resil.conf" <<<FI_RESIL_HCA=from-the-site-file
	load_module
	[ "$(command -v fi_resil)" = "$prefix/bin/fi_resil" ]
	[ "$(realpath "$(man -w 1 fi_resil)")" = "$prefix/share/man/man1/fi_resil.1" ]
	pkg-config --exists resil
	fails fi_info >out 2>&1
	contains out 'resil: error .*from-the-site-file'
	FI_RESIL_CONFIG='' fi_info >out
	contains out 'resil;tcp;ofi_rxm;ofi_resil'
	module unload resil
	[ -z "${FI_PROVIDER_PATH:-}${FI_RESIL_CONFIG:-}$(command -v fi_resil || true)" ]
	rm -r "${prefix:?}/etc"
}

# completes EXPECTED WORD...: the last word is the one being typed.
completes() {
	local COMP_WORDS=(fi_resil "${@:2}") COMP_CWORD=$(($# - 1)) function
	function=$(complete -p fi_resil | sed 's/.*-F \([^ ]*\).*/\1/')
	"$function" fi_resil "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	[ "${COMPREPLY[*]}" = "$1" ] || die "\"${COMPREPLY[*]}\" for ${*:2}"
}

completion_knows_the_command() {
	PATH=$prefix/bin:$PATH
	# shellcheck source=contrib/completion/fi_resil
	. "$prefix/share/bash-completion/completions/fi_resil"
	completes "explain events" e
	completes --quick doctor --q
	completes --expect compare --ex
	completes version-mismatch explain vers
	completes fi_resil_health run -- fi_resil_h
	completes "" run -- ls --he
	completes "" compare rep
}

uninstall_leaves_nothing() {
	mkdir usr
	cp -a "$prefix" usr/local
	make -s -C "$BUILD" uninstall DESTDIR="$PWD" >out 2>&1
	find usr ! -type d -o -name '*resil*' >out
	[ ! -s out ]
}

check "a linked program finds the modules" found_in_libfabric ""
for version in 1.15.2 2.6.0; do
	library=$RESIL_CACHE/libfabric-$version/lib
	check_with "$library" "a linked program finds the modules in $version" \
		found_in_libfabric "$library"
done
check "so does a library that libtool linked" found_through_a_library
check "a linked program gets the last cause and the counters" cause_and_counters
check "linking keeps the user's FI_PROVIDER_PATH" keeps_the_users_path
check "linking keeps the providers on LD_LIBRARY_PATH" keeps_the_library_path
check_as_root "linking and the modulefile keep libfabric's own folder" keeps_the_default_folder
check "two copies of the modules give each entry once" two_copies_list_once
check "modules of another version are refused, if resil is named" versions_refuse_each_other
check "modules of the library's version win over others" matching_modules_win
check "an install works when it is bind-mounted" works_when_bound
check "the modulefile loads and unloads" modulefile_loads_and_unloads
check "bash completes commands and options" completion_knows_the_command
check "make uninstall leaves nothing" uninstall_leaves_nothing
done_testing
