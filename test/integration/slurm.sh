#!/bin/bash
# The health check and fi_resil under real Slurm.  A bad node has its f0 down.
# shellcheck source=test/lib/isolated.sh
. "$(dirname "$0")/../lib/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=test/lib/cluster.sh
. "$(dirname "$0")/../lib/cluster.sh"
# shellcheck source=test/lib/slurm.sh
. "$(dirname "$0")/../lib/slurm.sh"
unset FI_PROVIDER FI_PROVIDER_PATH FI_RESIL_CONFIG
site_check=/usr/local/sbin/site-health
health=(/usr/local/bin/fi_resil_health --state /run/node/health --user nobody)

# What a site would write; with no argument, slurmd's check does nothing.
let_slurmd_run() {
	printf '#!/bin/sh\n%s\n' "${*:+exec $*}" >$site_check.new
	chmod +x $site_check.new
	mv $site_check.new $site_check
}

set_up() {
	overlay_system
	make -s -C "$BUILD" install DESTDIR="$PWD" >/dev/null
	cp -a usr/local/. /usr/local
	mkdir -p /usr/local/etc "$1"
	ln -sf /usr/local/lib/libfabric/*resil-fi.so "$1"
	# A module that is reached by a link does not find the library beside itself.
	ldconfig
	ln -sf /run/node/resil.conf /usr/local/etc/resil.conf
	let_slurmd_run
	start_cluster 4
	start_slurm $site_check
}

# with_bad "NODE..." TEST: on a cluster in which only these nodes are bad.
with_bad() {
	local node
	set_up "$(pkg-config --variable=libdir libfabric)/libfabric"
	for node in "${nodes[@]}"; do
		printf 'FI_RESIL_BACKEND=tcp\nFI_RESIL_HCA=f0\n' >"$cluster/$node/run/resil.conf"
		[[ " $1 " != *" $node "* ]] || on "$node" ip link set f0 down
	done
	"$2"
}

drained() {
	sinfo -hN -t drain -o %N | xargs
}

drained_are() {
	[ "$(drained)" = "$1" ]
}

# check_node NODE STATUS OPTION...
check_node() {
	local status=0
	on "$1" "${health[@]}" "${@:3}" >"out.$1" 2>&1 || status=$?
	((status == $2)) || die "status $status on $1, not $2"
}

compare_picks_it_out() {
	timeout 60 srun -N ${#nodes[@]} -D / fi_resil doctor --json 2>/dev/null | fails fi_resil compare >out
	contains out '\[port-down\] n3$'
	contains out '^4 nodes reported; 1 odd: n3$'
}

reports_by_default() {
	check_node n1 0
	[ ! -s out.n1 ]
	check_node n3 2 --failures 1
	contains out.n3 '^fi_resil_health: n3: error: \[port-down\] f0 is down'
	drained_are ""
}

needs_failures_in_a_row() {
	check_node n3 2 --drain --failures 2
	on n3 ip link set f0 up
	check_node n3 0 --drain --failures 2
	on n3 ip link set f0 down
	check_node n3 2 --drain --failures 2
	drained_are ""
	check_node n3 2 --drain --failures 2
	drained_are n3
}

stops_at_the_cap() {
	local node checks=()
	scontrol update NodeName=n1 "Comment=rack 7"
	for node in "${nodes[@]}"; do
		check_node "$node" 2 --drain --failures 1 --cap 2 &
		checks+=($!)
	done
	for node in "${checks[@]}"; do
		wait "$node"
	done
	(($(drained | wc -w) <= 2))
	for node in "${nodes[@]}"; do
		check_node "$node" 2 --drain --failures 1 --cap 2
	done
	(($(drained | wc -w) == 2))
	[ "$(grep -l 'the cap of 2 is reached' out.* | wc -l)" = 2 ]
	scontrol show nodes | grep -oE 'Comment=.+' >comments
	[ "$(xargs <comments)" = "Comment=rack 7" ]
}

# As a node that is between its claim and its drain looks to the others.
counts_claims() {
	scontrol update NodeName=n2 Comment=resil-claim:
	check_node n3 2 --drain --failures 1 --cap 1
	scontrol update NodeName=n2 Comment=
	drained_are ""
}

keeps_another_reason() {
	scontrol update NodeName=n3 State=DRAIN "Reason=new fan"
	check_node n3 2 --drain --failures 1
	[ "$(sinfo -hR -o %E)" = "new fan" ]
}

reason_stays_text() {
	# shellcheck disable=SC2016
	local name='$(>x)`>x`%s;'
	FI_RESIL_HCA="$name|é" check_node n2 2 --drain --failures 1
	sinfo -hR -o %E >out
	grep -qF -- "$name???" out
	[ ! -e /x ]
}

broken_check_drains_nothing() {
	check_node n3 3 --drain --failures 1 -- --no-such-option
	check_node n3 3 --drain --cap 0
	drained_are ""
}

slurmd_drains_it() {
	let_slurmd_run "${health[*]}" --drain --failures 2
	eventually drained_are n3
	sinfo -hR -o %E >out
	contains out '^resil: \[port-down\] f0 is down'
	timeout 60 srun -N 3 -D / hostname | sort | xargs >out
	contains out '^n1 n2 n4$'
}

check_with_slurm "doctor under srun and compare pick out the bad node" with_bad n3 compare_picks_it_out
check_with_slurm "the health check only reports by default" with_bad n3 reports_by_default
check_with_slurm "it drains only after failures in a row" with_bad n3 needs_failures_in_a_row
check_with_slurm "a fault of all nodes stops at the cap" with_bad "n1 n2 n3 n4" stops_at_the_cap
check_with_slurm "a node about to drain counts toward the cap" with_bad n3 counts_claims
check_with_slurm "it keeps an administrator's reason" with_bad n3 keeps_another_reason
check_with_slurm "the reason stays text" with_bad "" reason_stays_text
check_with_slurm "a broken check drains nothing" with_bad n3 broken_check_drains_nothing
check_with_slurm "run by slurmd, it drains the one bad node" with_bad n3 slurmd_drains_it
done_testing
