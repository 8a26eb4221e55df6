# shellcheck shell=bash
# Source this first.  It starts the script again in namespaces of its own, so
# that no packet, mount or process outlives it or reaches the rest of the machine.

if [ -z "${TEST_ISOLATED:-}" ] || ((PPID != 1)); then
	unshare=(unshare --net --mount --uts --ipc --pid --mount-proc --kill-child)
	((EUID == 0)) || unshare+=(--map-root-user)
	# The shell between is there to reap orphans, and TEST_ISOLATED says who we were.
	# shellcheck disable=SC2016
	TEST_ISOLATED=$EUID exec "${unshare[@]}" bash -c '"$0" "$@"; exit' "$0" "$@"
fi

PATH=$PATH:/usr/sbin:/sbin
ip link set lo up && hostname localhost && mount -t tmpfs shm /dev/shm || exit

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
