#!/bin/bash
# In the guest: fi_resil doctor over verbs, with faults staged as they happen.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/util/doctor-lib
. "$here/../util/doctor-lib"
if [ "$(hostname)" != guest ]; then
	echo "doctor.sh: run this inside the guest" >&2
	exit 1
fi
export FI_PROVIDER=resil
hold=$BUILD/test/guest/hold
if [ ! -x "$hold" ]; then
	hold=/run/hold
	cc -pthread -o $hold "$here/hold.c" -libverbs || exit 1
fi
if [ ! -e /sys/class/infiniband/rxe0 ]; then
	echo "doctor.sh: run this with one HCA" >&2
	exit 1
fi

healthy() {
	as_user unlimited
	both 0 ""
	says '.facts | .["job.provider"] == "resil;verbs" and .["job.ports"] == "rxe0" and
		.["trial.verbs"] == "ok" and .["port.rxe0:1.state"] == "active"'
}

memlock_is_low() {
	as_user 48
	SLURM_JOB_ID=7 both 2 "error memlock-low" "the limit is 48 KiB.*slurmd's unit"
}

memlock_fits() {
	as_user 2048
	both 1 "warning memlock-fit" 'the limit is 2 MiB'
}

port_is_down() {
	trap 'ip link set d0 up' EXIT
	ip link set d0 down
	both 2 "error port-down" 'rxe0:1 is down'
}

no_cache() {
	FI_MR_CACHE_MONITOR=nosuch doctor 1
	finds "warning monitor-unknown"
}

# Starts a rank of job 41 under a launcher, as slurmstepd is; sets both pids.
start_job() {
	mkfifo started
	(
		SLURM_JOB_ID=41 "$hold" "$@" >started
		exec sleep 600
	) &
	launcher=$!
	read -r rank <started
	trap 'kill $rank $launcher 2>/dev/null || true' EXIT
}

job_has_vanished() {
	start_job 3
	doctor 0 --quick
	SLURM_JOB_ID=42 doctor 1 --quick
	contains out "pid $rank \(hold, uid 0, job 41\) is of another job"
	kill -KILL $launcher
	doctor 1 --quick
	finds "warning stale-state"
	contains out "pid $rank \(hold, uid 0, job 41\) has outlived its launcher and holds 1 pd, 1 cq, 3 qp on rxe0"
}

owner_is_dead() {
	start_job 2 fork
	doctor 1 --quick
	finds "warning stale-state"
	contains out "dead processes have left 1 pd, 1 cq, 2 qp on rxe0, kept open by pid $rank "
}

thread_has_ended() {
	start_job 2 thread
	doctor 0 --quick
	says '.details["device.rxe0.in_use"] | test("^3 qp")'
}

group_is_full() {
	mount -t cgroup2 none /sys/fs/cgroup
	echo +rdma >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/jobs
	echo "rxe0 hca_object=20" >/sys/fs/cgroup/jobs/rdma.max
	echo $BASHPID >/sys/fs/cgroup/jobs/cgroup.procs
	start_job 17
	doctor 2
	says '.facts["trial.verbs"] == "failed" and any(.findings[]; .cause == "device-nearly-full")'
	contains out 'rxe0 has 19 of 20 hca_object'
}

link_flaps() {
	local i
	for ((i = 0; i < 20; i++)); do
		printf 'link set d0 %s\n' down up
	done | ip -batch -
	doctor 1 --quick
	finds "warning port-errors"
	contains out 'rxe0:1 has counted link_downed 2'
}

two_ports_on_one_subnet() {
	ip link del d0
	"$here/rails" one-subnet
	sysctl -qw net.ipv4.conf.all.arp_ignore=0
	FI_RESIL_HCA=ra0 both 1 "warning arp-unsafe" 'a0 \(10.10.0.1/24\) and a1 .* one subnet'
}

device_name_stays_text() {
	sysctl -qw net.ipv4.conf.all.arp_ignore=1
	rdma dev set ra0 name $'a"\033[2J\xff'
	doctor 0 --quick
	says '.facts["port.a\"\\x1b[2J\\xff:1.state"] == "active"'
	exits 0 "$BUILD/fi_resil" doctor --quick
	contains out 'would use resil;verbs on a".x1b'
	LC_ALL=C lacks out $'\033|\xff'
}

check "a healthy node" healthy
check "48 KiB of locked memory" memlock_is_low
check "a slower mode is a warning" memlock_fits
check "a port that is down" port_is_down
check "the cache's own causes" no_cache
check "a job that has vanished" job_has_vanished
check "resources whose owner is dead" owner_is_dead
check "those of a thread that has ended are not stale" thread_has_ended
check "a control group at its limit" group_is_full
check "a link that flaps" link_flaps
check "two ports on one subnet" two_ports_on_one_subnet
check "a device's name stays text" device_name_stays_text
done_testing
