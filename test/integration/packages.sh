#!/bin/bash
# From a fresh clone of the last commit to a tarball, a .deb and an RPM.
# shellcheck source=test/lib/isolated.sh
. "$(dirname "$0")/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
top=$(cd "$(dirname "$0")/../.." && pwd)
unset FI_PROVIDER_PATH
# These tests are about files and paths, so the builds need not be optimised, and
# libtool may have a quicker shell than bash.
export CFLAGS=-O0 CONFIG_SHELL=/bin/sh
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS

work=$(mktemp -d)
trap 'rm -rf "$scratch" "$work"' EXIT

# The clone makes the tarball that the others start from.
make_tarball() {
	git clone -q "$top" "$work/clone" && cd "$work/clone" && ./autogen.sh &&
		./configure --prefix="$work/prefix" && make dist
}
(make_tarball) >"$work/log" 2>&1 || die "$(tail -n 30 "$work/log")"
tarball=$(echo "$work"/clone/resil-*.tar.gz)
version=$(basename "$tarball" .tar.gz | cut -d- -f2)

# job_runs [LINKER-OPTION...]
job_runs() {
	mpicc.openmpi -o exercise "$top/test/mpi/exercise.c" "$@"
	record_events
	mpi openmpi -n 2 ./exercise >out 2>&1
	contains out '^right$'
	carried_by 2
}

tarball_has_every_file() {
	tar -tf "$tarball" | cut -d/ -f2- | sort >shipped
	git -C "$work/clone" ls-files | grep -vE '(^|/)\.' | sort | comm -23 - shipped >out
	[ ! -s out ]
}

distcheck_passes() {
	make -C "$work/clone" distcheck >out 2>&1
	contains out 'archives ready for distribution'
}

clone_installs() {
	local flags
	make -C "$work/clone" install >out 2>&1
	make -C "$work/clone" clean >out 2>&1
	read -ra flags < <(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --libs resil)
	job_runs "${flags[@]}"

	# A copy must not reach back into the original, which a roll-out replaces.
	cp -a "$work/prefix" copy
	ldd copy/lib/libfabric/*.so copy/bin/fi_resil >out
	contains out "$PWD/copy/.*/libresil.so"
	lacks out "$work/prefix|not found"
}

deb_installs() {
	tar -xf "$tarball"
	(cd "resil-$version" && DEB_BUILD_OPTIONS="noopt parallel=$(nproc)" \
		dpkg-buildpackage -b --no-sign) >out 2>&1
	rm -r "resil-$version"
	overlay_system
	dpkg -i {resil,libresil0,libresil-dev}_"$version"_*.deb >out 2>&1
	job_runs
	fi_resil doctor >out 2>&1 || (($? == 1))
	[ "$(pkg-config --modversion resil)" = "$version" ]
	dpkg --purge resil libresil0 libresil-dev >out 2>&1
	fails fi_info
}

rpm_builds() {
	# The build's dependencies are not in Debian's RPM database.
	HOME=$PWD rpmbuild -tb --nodeps --define "optflags $CFLAGS" "$tarball" >out 2>&1
	rpm2cpio rpmbuild/RPMS/*/resil-"$version"-*.rpm | cpio -id --quiet
	rm -r rpmbuild/BUILD*
	FI_PROVIDER_PATH=$(echo "$PWD"/usr/lib*/libfabric) fi_info >out
	contains out 'resil;tcp;ofi_rxm;ofi_resil'
	HOME=$PWD rpm -qlp rpmbuild/RPMS/*/resil-devel-"$version"-*.rpm >out
	contains out '/resil\.pc$'
}

check "the tarball has every file" tarball_has_every_file
check "make distcheck passes" distcheck_passes
check "an install from a fresh clone runs a linked MPI job" clone_installs
check_as_root "the .deb installs, runs an MPI job and is removed" deb_installs
check "the RPM builds, and its provider loads" rpm_builds
done_testing
