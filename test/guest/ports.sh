#!/bin/bash
# In the guest, with HCAS=0: the choice of ports, and the causes of having none.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
if [ "$(hostname)" != guest ]; then
	echo "ports.sh: run this inside the guest" >&2
	exit 1
fi
openmpi=$BUILD/test/mpi/exercise-openmpi
mpich=$BUILD/test/mpi/exercise-mpich

add_hca() {
	ip link add "d$1" mtu 9000 type dummy
	ip addr add "10.$1.0.1/24" dev "d$1"
	ip link set "d$1" up
	rdma link add "rxe$1" type rxe netdev "d$1"
	chmod 666 /dev/infiniband/*
}

# explains PATTERN [COMMAND...]: fi_info, started by the command, fails and says so.
explains() {
	fails "${@:2}" fi_info >out 2>&1
	contains out "resil: error $1"
	[ "$(grep -c 'resil: error' out)" = 1 ] || die "not said exactly once"
}

# after SETUP COMMAND...: the setup's mounts last only for the command.
after() {
	unshare -m bash -c "$1"' && exec "$@"' bash "${@:2}"
}

explains_with_a_provider_option() {
	fails env -u FI_PROVIDER fi_info -p resil >out 2>&1
	contains out 'resil: error \[port-down\]'
}

alone_takes_tcp() {
	FI_PROVIDER=resil fi_info -t FI_EP_RDM >out 2>&1
	contains out 'provider: resil;tcp'
	lacks out '^resil:'
}

falls_back_if_allowed() {
	FI_PROVIDER=resil FI_RESIL_BACKEND=verbs,tcp fi_info -t FI_EP_RDM >out 2>&1
	contains out 'provider: resil;tcp'
	contains out 'warning \[backend-fallback\].*rxe0:1 is down'
}

names_the_unmet_hint() {
	fails fi_info -t FI_EP_MSG -c 'FI_MSG|FI_TAGGED' >out 2>&1
	contains out 'resil: error \[hints-unmet\].*FI_TAGGED'
}

offers() {
	FI_RESIL_HCA=$1 fi_info -t FI_EP_RDM "${@:3}" >out 2>&1
	lacks out '^resil:'
	[ "$(sed -n 's/^ *domain: //p' out | uniq | xargs)" = "$2" ] || die "not $2"
}

refuses_another_source() {
	FI_RESIL_HCA=rxe1 fails fi_info -s 10.0.0.1 >out 2>&1
	contains out '\[pin-conflict\].*rxe0:1 \(10.0.0.1/24\), which the program asks for'
}

# offers_address PIN DOMAIN ADDRESS: that pair, and nothing else.
offers_address() {
	offers "$1" "$2"
	FI_RESIL_HCA=$1 fi_info -v -t FI_EP_RDM >out 2>&1
	[ "$(grep -o 'fi_sockaddr_in://[0-9.]*' out | sort -u)" = "fi_sockaddr_in://$3" ] || die "not $3"
}

silent_host_does_not_block_a_query() {
	timeout 20 fi_info -n 10.0.0.99 >out 2>&1
	contains out FI_EP_RDM
	FI_RESIL_CONNECT_TIMEOUT=1 fails timeout 20 fi_info -n 10.0.0.99 -t FI_EP_DGRAM >out 2>&1
	contains out 'error \[connect-no-answer\].*name server'
}

efa_sysfs='mount -t tmpfs none /sys/class/infiniband && mkdir -p /sys/class/infiniband/rdmap0/{device,ports/1} &&
	cd /sys/class/infiniband/rdmap0 && echo 0x1d0f >device/vendor && echo "4: ACTIVE" >ports/1/state'

efa_is_not_taken_for_verbs() {
	FI_PROVIDER=resil explains '.* efa' after "$efa_sysfs"
	lacks out 'verbs'
	explains '\[efa-only\]' after "$efa_sysfs"
}

runs_with_no_setting() {
	record_events
	mpi "$1" -n 2 "$BUILD/test/mpi/exercise-$1" 100000 >out 2>&1
	contains out '^right$'
	lacks out '^resil: (warning|error)'
	carried_by 2
}

odd_rank_is_named() {
	local program=$BUILD/test/mpi/exercise-$1
	export FI_PROVIDER="resil;verbs,resil;tcp" FI_RESIL_CONNECT_TIMEOUT=4
	as_user unlimited
	MPI_LIMIT=40 fails mpi "$1" -n 1 "$program" 100 : \
		-n 1 prlimit --memlock=49152 "$program" 100 >out 2>&1
	contains out 'warning \[backend-fallback\].*rank 1\).*the limit is 48 KiB'
}

sent() {
	cat /sys/class/net/[ab]"$1"/statistics/tx_bytes | awk '{ sum += $1 } END { print sum }'
}

# keeps_to RAIL COMMAND...: neighbour discovery aside, the other rail is idle.
keeps_to() {
	local rail=$1 used idle
	used=$(sent "$rail") idle=$(sent $((1 - rail)))
	"${@:2}" "$rail"
	used=$(($(sent "$rail") - used)) idle=$(($(sent $((1 - rail))) - idle))
	echo "$used bytes on rail $rail, $idle on the other"
	((used > 500000 && idle < 2000))
}

pinned_pingpong() {
	local port=$((20000 + RANDOM % 10000)) options=(-e "$1" -c -S 65536 -I 10) server
	FI_RESIL_HCA=rb$2 timeout 60 fi_pingpong -B $port "${options[@]}" >out.server 2>&1 &
	server=$!
	until ss -Hltn "sport = $port" | grep -q . || ! kill -0 $server; do
		sleep 0.1
	done
	FI_RESIL_HCA=a$2 timeout 60 fi_pingpong -P $port "${options[@]}" 127.0.0.1 >out.client 2>&1
	wait $server
}

pinned_mpi() {
	mpi openmpi -n 1 env "FI_RESIL_HCA=ra$1" "$openmpi" 100000 : \
		-n 1 env "FI_RESIL_HCA=rb$1:1" "$openmpi" 100000 >out 2>&1
	contains out '^right$'
}

check_rails() {
	check "$1: MSG keeps to the pinned rail" keeps_to "$2" pinned_pingpong msg
	check "$1: RDM keeps to the pinned rail" keeps_to "$2" pinned_pingpong rdm
	check "$1: MPI keeps to the pinned rail" keeps_to "$2" pinned_mpi
}

warns_of_arp() {
	fi_info >out 2>&1
	lacks out arp-unsafe
	sysctl -qw net.ipv4.conf.all.arp_ignore=0
	fi_info >out 2>&1
	contains out 'warning \[arp-unsafe\]'
	contains out 'arp_ignore=1'
}

check "no device" explains '\[no-device\]'
check "resil alone takes tcp in silence without an HCA" alone_takes_tcp
check "no such provider" explains '\[provider-missing\].*gni' env 'FI_PROVIDER=resil;gni'

add_hca 0
check "no /dev/infiniband" explains '\[device-node-missing\].*container' after 'mount -t tmpfs none /dev'
check "no rdma_cm" explains '\[no-rdma-cm\]' after \
	'mkdir nodes && mount -t tmpfs none nodes && cp -a /dev/infiniband/uverbs* nodes && mount --bind nodes /dev/infiniband'
check "no user-space driver" explains '\[no-user-driver\].*rxe0' after 'mount -t tmpfs none /etc/libibverbs.d'
check "an EFA adapter" efa_is_not_taken_for_verbs
check "a query about a silent host" silent_host_does_not_block_a_query
check "an unmet hint" names_the_unmet_hint
chmod 600 /dev/infiniband/uverbs*
check "an unreadable node" explains '\[device-node-denied\].*uverbs0' setpriv --reuid=65534 --regid=65534 --clear-groups
chmod 666 /dev/infiniband/uverbs*
ip link set d0 down
check "a port that is down" explains '\[port-down\].*rxe0:1 is down'
check "the cause shows with -p resil" explains_with_a_provider_option
check "resil alone does not leave an HCA for tcp" explains '\[port-down\]' env FI_PROVIDER=resil
check "a step down is announced" falls_back_if_allowed
ip link set d0 up
ip -4 addr flush dev d0
check "a port with no address" explains '\[port-no-address\].*rxe0:1 has no IP address on d0'
ip addr add 10.0.0.1/24 dev d0

add_hca 1
check "one of two subnets is offered" offers '' rxe0
check "a pin by subnet" offers 10.1.0.0/16 rxe1
check "a pin may name an interface for tcp too" offers rxe1,lo rxe1
check "a pin of such interfaces alone" explains '\[pin-unmatched\]' env FI_RESIL_HCA=lo
FI_PROVIDER="resil;tcp" check "of several pinned sources, the peer's subnet" offers d0,d1 d1 -n 10.1.0.7 -P 5000
ip route add default via 10.1.0.254
check "a default route does not join two subnets" offers '' rxe0
ip route del default
check "a container with a network of its own" explains '\[port-other-namespace\]' \
	unshare -n -m bash -c 'mount -t sysfs sys /sys && exec "$@"' bash
check "a pin that matches nothing" explains '\[pin-unmatched\].*rxe0:1 \(d0, 10.0.0.1/24\), rxe1:1' env FI_RESIL_HCA=rxe
check "a pin against the program's source" refuses_another_source
add_hca 10
check "rxe1 is not rxe10" offers_address rxe1 rxe1 10.1.0.1
check "rxe10 is not rxe1" offers_address rxe10 rxe10 10.10.0.1
check "nor with a source address" offers '' rxe1 -s 10.1.0.1
ip link del d10
check "Open MPI runs on two subnets" runs_with_no_setting openmpi
check_with "$mpich" "MPICH runs on two subnets" runs_with_no_setting mpich
check "Open MPI ends and names a rank that fell back" odd_rank_is_named openmpi
check_with "$mpich" "MPICH ends and names a rank that fell back" odd_rank_is_named mpich
ip link del d0
ip link del d1

"$here/rails"
check_rails "two subnets" 1
"$here/rails" one-subnet
check_rails "one subnet" 1
check "unsafe ARP settings get a warning" warns_of_arp
done_testing
