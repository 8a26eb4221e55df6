/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: stuck SCENE
 *
 * After a first exchange, rank 1 stays away or errs, and the others wait for
 * it. Each rank leaves its process id in the file "pid.RANK".  A scene that can
 * end does so once the file "go" exists.
 */
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "pid.h"

static int rank, size;

/* The next two make waiting ranks nap, so that many fit on a few cores. */
static int nap_unless(int ready)
{
	if (!ready)
		usleep(300);
	return ready;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int epoll_wait(int fd, struct epoll_event *events, int most, int timeout)
{
	return nap_unless(epoll_pwait(fd, events, most, timeout, NULL));
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	struct timespec time = {timeout / 1000, timeout % 1000 * 1000000L};

	return nap_unless(ppoll(fds, count, timeout < 0 ? NULL : &time, NULL));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int may_go(void)
{
	return !access("go", F_OK);
}

static void compute(void)
{
	while (!may_go())
		usleep(10000);
}

static void receive(int source, int tag)
{
	int word;

	MPI_Recv(&word, 1, MPI_INT, source, tag, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
}

static int any_of(int flag)
{
	int any;

	MPI_Allreduce(&flag, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
	return any;
}

static void cancel_late(void)
{
	MPI_Request request;
	int word, is_done = 0;

	MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
	while (!is_done && !may_go())
		MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
	MPI_Cancel(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void play(const char *scene)
{
	int length = (int) strtol(scene + strcspn(scene, "0123456789"), NULL,
				  10),
	    i;

	if (!strcmp(scene, "loop")) {
		while (!any_of(may_go()))
			usleep(20000);
	} else if (!strncmp(scene, "circle", 6)) {
		if (rank < length)
			receive((rank + 1) % length, 10 + rank);
	} else if (!strcmp(scene, "tag")) {
		if (rank == 1)
			MPI_Send(&rank, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
		if (rank == 0)
			receive(1, 8);
	} else if (rank == 1) {
		compute();
	} else if (!strcmp(scene, "any")) {
		receive(MPI_ANY_SOURCE, 0);
	}

	for (i = 0; !strcmp(scene, "receive") && i < size; i++) {
		if (i != 1 && rank == 1)
			MPI_Send(&rank, 1, MPI_INT, i, 3, MPI_COMM_WORLD);
		else if (i != 1 && rank == i)
			receive(1, 3);
	}
	if (!strcmp(scene, "allreduce"))
		(void) any_of(0);
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Barrier(MPI_COMM_WORLD);
	leave_pid(rank);
	if (strcmp(argv[1], "cancel") != 0)
		play(argv[1]);
	else if (rank != 1)
		cancel_late();
	if (!rank)
		puts("done");
	MPI_Finalize();
	return 0;
}
