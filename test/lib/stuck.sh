# shellcheck shell=bash
# Jobs of test/mpi/stuck.c on the nodes of test/lib/cluster.sh.  Rank 1 is on n2.
# shellcheck source=test/lib/isolated.sh
. "${BASH_SOURCE[0]%/*}/isolated.sh"
# shellcheck source=test/lib/tap.sh
. "${BASH_SOURCE[0]%/*}/tap.sh"
# shellcheck source=test/lib/cluster.sh
. "${BASH_SOURCE[0]%/*}/cluster.sh"
# shellcheck source=test/lib/slurm.sh
. "${BASH_SOURCE[0]%/*}/slurm.sh"
stuck_source=$(realpath "${BASH_SOURCE[0]%/*}/../mpi/stuck.c")
export FI_RESIL_HCA=f0

# cluster_for LAUNCHER NODES: sets "program".
cluster_for() {
	program=$BUILD/test/mpi/stuck-${1/slurm/mpich}
	if [ "$1" = openmpi5 ]; then
		program=$PWD/stuck
		OMPI_CC=cc "$RESIL_CACHE/openmpi5/bin/mpicc" -D_GNU_SOURCE -o "$program" "$stuck_source"
	fi
	[ "$1" != slurm ] || overlay_system
	start_cluster "$2"
	[ "$1" != slurm ] || start_slurm /bin/true
}

# start_job LAUNCHER RANKS SCENE: sets "job".
start_job() {
	launch "$1" -n "$2" "$program" "$3" >out 2>&1 &
	job=$!
}

has_ranks() {
	kill -0 "$job" || die "the job has ended"
	(($(cat pid.* 2>/dev/null | wc -l) == $1))
}

finish_job() {
	touch go
	wait "$job"
	contains out '^done$'
	lacks out 'resil: '
}

# check_under LAUNCHER NAME COMMAND...: the launcher is the first argument.
check_under() {
	case $1 in
	openmpi) check "$1: $2" "$3" "$1" "${@:4}" ;;
	slurm)
		if [ -e "$RESIL_CACHE/mpich" ]; then
			check_with_slurm "$1: $2" "$3" "$1" "${@:4}"
		else
			missing "$1: $2" "needs MPICH"
		fi
		;;
	*) check_with "$RESIL_CACHE/$1" "$1: $2" "$3" "$1" "${@:4}" ;;
	esac
}
