#!/bin/bash
# A job ends when a rank is killed or its node is cut off, and only then.
# shellcheck source=test/lib/stuck.sh
. "$(dirname "$0")/../lib/stuck.sh"
timeout=3
export FI_RESIL_PEER_TIMEOUT=$timeout FI_RESIL_CONNECT_TIMEOUT=$timeout
MPI_LIMIT=40

stage() {
	case $1 in
	killed) kill -KILL "$(<pid.1)" ;;
	"cut off") drop_link n2 f0 ;;
	firewalled) firewall_link n2 f0 ;;
	esac
}

now() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# srun passes on a rank's signal; 124 is the time limit.
job_fails() {
	local status=0
	wait "$job" || status=$?
	((status && status != 124)) || die "status $status"
}

# job_ends LAUNCHER FAULT SCENE
job_ends() {
	local began
	cluster_for "$1" 3
	export FI_RESIL_EVENTS=$PWD/events.%p
	start_job "$1" 3 "$3"
	eventually has_ranks 3
	sleep 0.5
	stage "$2"
	began=$(now)
	job_fails
	echo "after $(($(now) - began)) ms"
	(($(now) - began < (timeout + 5) * 1000))
	if [[ $2 == killed && $1 != slurm ]]; then
		contains out '\bn2\b'
		return
	fi
	contains out 'resil: error \[peer-lost\] n[13]:.*; it is rank 1 on n2$'
	fails "$BUILD/fi_resil" events events.* >out.events
	contains out.events '^The most blamed peer is n2\.$'
}

# No peer has told its name yet, so it goes by its address or its own message.
job_ends_at_its_start() {
	cluster_for "$1" 3
	stage "$2"
	start_job "$1" 3 barrier
	job_fails
	contains out 'resil: error \[connect-no-answer\] (n2:|.*to 10\.10\.0\.2:)'
}

# The others wait in the launcher then, so only that can end them.
early_kill_ends_the_job() {
	cluster_for "$1" 3
	# shellcheck disable=SC2016
	SLURM_KILL_BAD_EXIT=1 launch "$1" -n 3 sh -c '[ "$(hostname)" = n2 ] || exec "$0" barrier
		sleep 1; kill -KILL $$' "$program" >out 2>&1 &
	job=$!
	job_fails
	contains out '\bn2\b'
}

computing_fails_nothing() {
	cluster_for "$1" 3
	FI_RESIL_PEER_TIMEOUT=1 FI_RESIL_CONNECT_TIMEOUT=1 start_job "$1" 3 "$2"
	eventually has_ranks 3
	sleep 6
	finish_job
}

suspension_fails_nothing() {
	local pids
	cluster_for "$1" 3
	FI_RESIL_PEER_TIMEOUT=1 FI_RESIL_STALL_WARNING=2 start_job "$1" 3 loop
	eventually has_ranks 3
	mapfile -t pids < <(cat pid.*)
	kill -STOP "${pids[@]}"
	sleep 6
	kill -CONT "${pids[@]}"
	sleep 2
	finish_job
}

# Slurm's default lets the survivors run, and they name nobody.
exit_ends_a_job_that_waits_on_wildcards() {
	cluster_for "$1" 3
	FI_RESIL_ON_LOSS='exit' start_job "$1" 3 any
	eventually has_ranks 3
	stage killed
	job_fails
	contains out 'resil: error \[exit-on-loss\] .*rank 1 on n2$'
}

usual='openmpi/cut off/barrier openmpi5/firewalled/allreduce mpich/cut off/receive slurm/killed/barrier'
for launcher in openmpi openmpi5 mpich slurm; do
	for fault in killed "cut off" firewalled; do
		for scene in receive barrier allreduce; do
			TAGS=long
			[[ $usual != *"$launcher/$fault/$scene"* ]] || TAGS=slow
			check_under $launcher "a rank $fault ends the others' $scene" job_ends "$fault" $scene
		done
		[ "$fault" = killed ] ||
			TAGS=long check_under $launcher "a node $fault ends a job that starts" job_ends_at_its_start "$fault"
	done
	TAGS=long check_under $launcher "a rank killed ends the others' MPI_Init" early_kill_ends_the_job
done
TAGS=slow
for launcher in openmpi mpich; do
	check_under $launcher "a rank may compute for five timeouts" computing_fails_nothing receive
	check_under $launcher "a rank may end before another cancels its receive" computing_fails_nothing cancel
	check_under $launcher "a job may be suspended" suspension_fails_nothing
done
check_under slurm "FI_RESIL_ON_LOSS=exit ends waits on wildcards" exit_ends_a_job_that_waits_on_wildcards
done_testing
