# shellcheck shell=bash
# Installs what the tests need, and builds them.  Runs at the top of the source.
# shellcheck source=contrib/packages.sh
. contrib/packages.sh

other_versions=(1.15.2 1.22.0 2.6.0)
slurm_libraries=(libdbus-1-3 libhwloc15 libjson-c5 liblua5.1-0 libmunge2 libnuma1
	libreadline8 libyaml-0-2)

# conda-forge has the other releases of libfabric, and the other MPIs.
install_extra() {
	local prefix=$RESIL_CACHE/$1
	[ ! -d "$prefix/lib" ] && command -v micromamba >/dev/null || return 0
	echo "Installing $2" >&2
	micromamba create -q -y -p "$prefix" -c conda-forge "$2" >/dev/null ||
		rm -rf "$prefix"
}

# Unpacked and not installed, so that no daemon starts and no account is made.
unpack_slurm() {
	local folder=$RESIL_CACHE/slurm package
	[ ! -e "$folder/ready" ] && command -v apt-get >/dev/null || return 0
	echo "Unpacking Slurm" >&2
	rm -rf "$folder"
	mkdir -p "$folder"
	(cd "$folder" && apt-get -qq -o APT::Sandbox::User=root download \
		slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge)
	for package in "$folder"/*.deb; do
		dpkg -x "$package" "$folder"
		rm "$package"
	done
	touch "$folder/ready"
}

install_all() {
	local version
	install_packages "${build_packages[@]}" check libjansson-dev jq mawk valgrind \
		openmpi-bin libopenmpi-dev hpcc netpipe-openmpi man-db qemu-system-x86 busybox-static \
		cpio kmod xz-utils iproute2 ibverbs-providers nftables procps \
		git debhelper rpm environment-modules pdsh clustershell "${lint_packages[@]}" \
		clang libclang-rt-dev "${slurm_libraries[@]}"
	unpack_slurm
	for version in "${other_versions[@]}"; do
		install_extra "libfabric-$version" "libfabric=$version"
	done
	install_extra mpich mpich=4.3
	install_extra openmpi5 openmpi=5.0
	# This build uses the shared libfabric; most have a copy built in.
	install_extra mvapich mvapich=4.0=hd71cc9b_4
	install_extra intelmpi impi_rt=2021.17
}

# build_tests CONFIGURE-OPTION...: in $BUILD.
build_tests() {
	local source program
	[ -e "$BUILD/Makefile" ] || configure_in "$BUILD" --enable-asserts "$@"
	make -s -C "$BUILD" -j"$(nproc)" check >/dev/null
	mkdir -p "$BUILD/test/mpi"
	for source in test/mpi/*.c; do
		program=$BUILD/${source%.c}
		[ "$program-openmpi" -nt "$source" ] ||
			mpicc.openmpi -D_GNU_SOURCE -O2 -Wall -Werror -o "$program-openmpi" "$source"
		[ ! -d "$RESIL_CACHE/mpich" ] || [ "$program-mpich" -nt "$source" ] ||
			MPICH_CC=cc "$RESIL_CACHE/mpich/bin/mpicc" -D_GNU_SOURCE -O2 -o "$program-mpich" "$source"
		[ ! -d "$RESIL_CACHE/openmpi5" ] || [ "$program-openmpi5" -nt "$source" ] ||
			OMPI_CC=cc "$RESIL_CACHE/openmpi5/bin/mpicc" -D_GNU_SOURCE -O2 -o "$program-openmpi5" "$source"
	done
}

# Against the libraries of the arm64 guest.
build_for_arm64() {
	local root=$RESIL_CACHE/arm64 libraries=lib/aarch64-linux-gnu
	install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm
	ARCH=arm64 test/guest/run --prepare
	[ -e "$BUILD/Makefile" ] || configure_in "$BUILD" --host=aarch64-linux-gnu --enable-werror \
		"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR=$root pkg-config" \
		"PKG_CONFIG_LIBDIR=$root/usr/$libraries/pkgconfig" "CPPFLAGS=-idirafter $root/usr/include" \
		"LDFLAGS=-L$root/usr/$libraries -Wl,-rpath-link,$root/usr/$libraries:$root/$libraries"
	make -s -C "$BUILD" -j"$(nproc)" libresil-fi.la libofi_resil-fi.la libofi_hook_resil-fi.la \
		test/integration/tests >/dev/null
}
