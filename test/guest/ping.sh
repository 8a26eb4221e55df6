#!/bin/bash
# In the guest, with HCAS=0: fi_resil ping over verbs, between the two sides of
# two rails.  The client is side a.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
if [ "$(hostname)" != guest ]; then
	echo "ping.sh: run this inside the guest" >&2
	exit 1
fi
export FI_PROVIDER="resil;verbs"

# side a|b OPTION...: verbs takes seconds to probe a device here, so it is told which.
side() {
	FI_RESIL_HCA=${pin:-r$1*} FI_VERBS_DEVICE_NAME=${pin:-r$1} unshare -u bash -c "hostname $1"' && exec "$@"' bash \
		timeout 80 "${RUN_AS[@]}" "$BUILD/fi_resil" ping "${@:2}"
}

# pair STATUS [OPTION]...: a low limit holds for the server alone.
pair() {
	local status=0
	pin=${pin_b:-} side b --listen 127.0.0.1 >out.server 2>&1 &
	RUN_AS=()
	pin=${pin_a:-} side a --wait 30 --open-timeout 60 --size 64K "${@:2}" 127.0.0.1 >out 2>&1 || status=$?
	wait
	((status == $1)) || die "status $status, not $1"
}

passes() {
	contains out "^a ra$1:1 -> b rb$1:1 over verbs: [0-9.]+ us, [0-9.]+ MB/s"
	contains out "^b rb$1:1 -> a ra$1:1 over verbs: [0-9.]+ us"
}

healthy() {
	pair 0
	passes 0
	passes 1
}

low_memlock() {
	as_user 48
	pin_a=ra0 pin_b=rb0 pair 2
	contains out '^error \[memlock-low\] b: .*the limit is 48 KiB'
	contains out 'bad: b$'
}

unreachable() {
	pin_a=ra0 pin_b=rb1 pair 2 --timeout 3
	contains out '^error \[connect-unreachable\] .*a ra0:1 -> b rb1:1: .*10.11.0.4.* from ra0 \(10.10.0.1'
}

silent_rail() {
	trap 'tc qdisc del dev a1 root; tc qdisc del dev b1 root' EXIT
	tc qdisc add dev a1 root pfifo limit 0
	tc qdisc add dev b1 root pfifo limit 0
	pin_a=ra1 pin_b=rb1 pair 2 --timeout 3
	contains out '^error \[connect-no-answer\] .*a ra1:1 -> b rb1:1'
}

# Over tcp, since nothing checks a checksum on a veth.
spoilt_data() {
	trap 'tc qdisc del dev a0 clsact' EXIT
	tc qdisc add dev a0 clsact
	tc filter add dev a0 egress matchall action pedit munge offset 2000 u32 set 0x55555555
	FI_PROVIDER="resil;tcp" pin_a=a0 pin_b=b0 pair 2
	contains out '^error \[ping-corrupt\] a a0 -> b b0: b reports: .*near byte'
}

cut_rail() {
	ip link set b1 down
	pair 2
	contains out '^error \[port-down\] b rb1:1: '
	passes 0
}

one_subnet() {
	sysctl -qw net.ipv4.conf.all.arp_ignore=0
	pin_a=ra1 pin_b=rb1 pair 1
	contains out '^warning \[arp-unsafe\] a,b: .* on one subnet'
	contains out 'fix: .*arp_ignore=1'
}

"$here/rails"
check "both rails pass" healthy
check "a low memlock limit" low_memlock
check "an unreachable network" unreachable
check "a rail that loses everything" silent_rail
check "data that is spoilt on the way" spoilt_data
check "a cut rail" cut_rail
"$here/rails" one-subnet
check "two ports on one subnet" one_subnet
done_testing
