#!/bin/bash
# A job that cannot listen or connect is told the true cause.
# shellcheck source=test/lib/stuck.sh
. "$(dirname "$0")/../lib/stuck.sh"
export FI_RESIL_CONNECT_TIMEOUT=4 FI_RESIL_PEER_TIMEOUT=4
MPI_LIMIT=40

# job_fails RANKS
job_fails() {
	fails launch openmpi -n "$1" "$BUILD/test/mpi/traffic-openmpi" all 8 1 >out 2>&1
}

# says CAUSE TEXT FIX
says() {
	grep -A1 -E "^resil: error \[$1\] $2" out >out.said || die "no $1 with \"$2\""
	contains out.said "^resil:   fix: .*$3"
}

# refuse_calls NODE VERDICT
refuse_calls() {
	on "$1" nft "add table inet wall
		add chain inet wall in { type filter hook input priority 0; };
		add rule inet wall in iifname f0 tcp flags & (syn|ack) == syn $2"
}

firewall_is_not_a_dead_host() {
	start_cluster 2
	refuse_calls n1 "$1"
	refuse_calls n2 "$1"
	# A node that was asked first sends its own ARP request only after 5 s.
	FI_RESIL_CONNECT_TIMEOUT=7 job_fails 2
	lacks out 'its host does not answer;'
	says connect-no-answer '.*except to ARP, which points to a firewall' 'nft list ruleset'
}

dead_host_is_not_a_firewall() {
	start_cluster 2
	drop_link n2 f0
	job_fails 2
	says connect-no-answer '.*not even ARP on f0' 'FI_RESIL_HCA: this node also has ctl, f1'
	lacks out firewall
}

# Which of two requests stands is random, and the job runs if it is n1's.
one_firewall_is_laid_to_its_node() {
	start_cluster 2
	refuse_calls n1 drop
	for _ in {1..20}; do
		launch openmpi -n 2 "$BUILD/test/mpi/traffic-openmpi" all 8 1 >out 2>&1 || break
	done
	contains out '^resil: error \[connect-(blocked|no-answer)\].*firewall'
	lacks out 'connect-rejected|n1:.*on its node|n2:.*on this node'
}

route_that_forbids_is_named() {
	start_cluster 2
	on n1 ip route add prohibit 10.10.0.2
	on n2 ip route add prohibit 10.10.0.1
	job_fails 2
	says connect-blocked '.*a route or a security policy forbids it' 'ip route get'
}

share_an_address() {
	start_cluster 2
	on n2 ip addr flush dev f0
	on n2 ip addr add 10.10.0.1/24 dev f0
}

one_address_on_two_nodes() {
	share_an_address
	job_fails 2
	says address-clash ".*this host's own address, but the job has no other rank here" FI_RESIL_HCA
}

one_address_and_more_ranks() {
	share_an_address
	job_fails 4
	says connect-refused ".*this host's own address" 'two nodes have the same address'
}

ipv4_meets_ipv6() {
	start_cluster 2
	on n2 ip addr flush dev f0
	on n2 ip addr add fd00::2/64 dev f0 nodad
	job_fails 2
	says family-mismatch '.*its address is IPv[46], and ours is IPv[46]' FI_RESIL_HCA
}

port_that_leads_nowhere() {
	start_cluster 2
	on n2 ip addr flush dev f0
	on n2 ip addr add 10.77.0.2/24 dev f0
	job_fails 2
	says connect-unreachable '.*on another subnet' 'FI_RESIL_HCA: this node also has ctl, f1'
}

range_is_too_small() {
	start_cluster 1
	FI_TCP_PORT_LOW_RANGE=8445 FI_TCP_PORT_HIGH_RANGE=8446 job_fails 3
	says ports-exhausted '.*FI_TCP_PORT_LOW_RANGE \(8445\) to FI_TCP_PORT_HIGH_RANGE \(8446\)' 'widen that range'
}

check "a firewall that drops is not a dead host" firewall_is_not_a_dead_host drop
check "a firewall that rejects is not a dead host" firewall_is_not_a_dead_host 'reject with icmpx admin-prohibited'
check "a dead host is not a firewall" dead_host_is_not_a_firewall
check "one firewall is laid to its node" one_firewall_is_laid_to_its_node
check "a route that forbids is named" route_that_forbids_is_named
check "one address on two nodes" one_address_on_two_nodes
check "one address on two nodes of several ranks" one_address_and_more_ranks
check "an IPv4 rank meets an IPv6 one" ipv4_meets_ipv6
check "a port that leads nowhere" port_that_leads_nowhere
check "a range of ports that is too small" range_is_too_small
done_testing
