/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rank 1 loses its fabric before rank 0 sends to it.  The process stays,
 * or the launcher would end the job and prove nothing.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static int socket_option(int fd, int name)
{
	int value = 0;
	socklen_t len = sizeof(value);

	(void) getsockopt(fd, SOL_SOCKET, name, &value, &len);
	return value;
}

/*
 * MPICH has connected already.  Open MPI has not, and uses tcp to its launcher.
 */
static int is_fabric_socket(int fd)
{
#ifdef MPICH
	return socket_option(fd, SO_DOMAIN) == AF_INET;
#else
	return socket_option(fd, SO_DOMAIN) == AF_INET &&
	       socket_option(fd, SO_ACCEPTCONN);
#endif
}

static void close_fabric_descriptors(void)
{
	for (int fd = 3; fd < 1024; fd++) {
		char link[64], target[64] = "";

		(void) snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (readlink(link, target, sizeof(target) - 1) < 0)
			continue;
		if (is_fabric_socket(fd) || strstr(target, "rdma_cm"))
			close(fd);
	}
}

int main(int argc, char **argv)
{
	struct timespec now;
	int rank, arrived;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank) {
		close_fabric_descriptors();
		puts("rank 1 is up");
		(void) fflush(stdout);
		sleep(120);
		return 1;
	}

	for (double end = MPI_Wtime() + 2; MPI_Wtime() < end;)
		MPI_Iprobe(1, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
	clock_gettime(CLOCK_REALTIME, &now);
	printf("sending at %lld ms\n",
	       now.tv_sec * 1000LL + now.tv_nsec / 1000000);
	(void) fflush(stdout);
	MPI_Ssend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	MPI_Finalize();
	return 0;
}
