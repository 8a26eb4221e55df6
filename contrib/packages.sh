# shellcheck shell=bash
# The Debian packages that building needs, and a way to install missing ones.

# shellcheck disable=SC2034
build_packages=(build-essential autoconf automake libtool pkg-config
	libfabric-dev libfabric-bin libibverbs-dev librdmacm-dev libjansson-dev libnl-3-dev
	uthash-dev)

# shellcheck disable=SC2034
lint_packages=(git check libopenmpi-dev clang-format clang-tidy shellcheck)

install_packages() {
	local package missing=() sudo=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian; going on as if these were installed: $*" >&2
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *" installed" ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing ${missing[*]}" >&2
	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" apt-get update -qq
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
		--no-install-recommends "${missing[@]}" >/dev/null
}

# Both take FOLDER [CONFIGURE-OPTION...], and run at the top of the source.
configure_in() {
	local top=$PWD folder=$1
	shift
	[ -x configure ] || ./autogen.sh 2>&1 | { grep -v 'installing\|libtoolize' || true; }
	mkdir -p "$folder"
	(cd "$folder" && "$top/configure" -q "$@")
}

build_in() {
	configure_in "$@" && make -s -C "$1" -j"$(nproc)" >/dev/null
}
