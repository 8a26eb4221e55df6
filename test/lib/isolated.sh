# shellcheck shell=bash
# Source this first.  It starts the script again as root of its own namespaces.

if [ "${TEST_ISOLATED_SCRIPT:-}" != "$0" ]; then
	TEST_ISOLATED_SCRIPT=$0 exec "${BASH_SOURCE[0]%/*}/isolate" --as-root "$0" "$@"
fi

# check_as_root NAME COMMAND...: for what a user namespace's root may not do.
check_as_root() {
	if ((TEST_ISOLATED == 0)); then
		check "$@"
	else
		missing "$1" "needs root"
	fi
}

# The system's folders take writes, which are lost when the calling shell ends.
overlay_system() {
	local folder
	layers=$(mktemp -d) && mount -t tmpfs layers "$layers" || exit
	trap 'umount -l /usr /etc /var "$layers"; rmdir "$layers"' EXIT
	for folder in usr etc var; do
		mkdir "$layers/$folder" "$layers/$folder.work"
		mount -t overlay overlay "/$folder" \
			-o "lowerdir=/$folder,upperdir=$layers/$folder,workdir=$layers/$folder.work" || exit
	done
}
