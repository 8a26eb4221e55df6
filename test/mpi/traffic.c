/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: traffic all|bursts|gather|lazy BYTES [ROUNDS]
 *
 * Sends messages of that size in rounds, until the file "go" exists: between
 * all ranks, with "bursts" after a second of computing, or to rank 1 alone.  A
 * lazy rank 1 computes before each round, in which it gets many.  Each rank
 * makes the file "pid.RANK" after a first, small exchange.  With ROUNDS, it
 * ends after that many.
 */
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pid.h"

#define LAZY_MESSAGES 400
#define MOST_REQUESTS 4096

static MPI_Request requests[MOST_REQUESTS];
static int rank, size, count;

/* It naps, so that many ranks fit on a few cores. */
static void await_requests(void)
{
	int is_done = 0;

	for (int i = 0; i < count; i += is_done) {
		MPI_Test(&requests[i], &is_done, MPI_STATUS_IGNORE);
		if (!is_done)
			usleep(300);
	}
	count = 0;
}

static MPI_Request *next_request(void)
{
	if (count == MOST_REQUESTS)
		exit(1);
	return &requests[count++];
}

/* "buffer" has room for a message from each rank. */
static void exchange(char *buffer, int bytes, int is_for_all, int messages)
{
	for (int i = 0; i < size * messages; i++) {
		int peer = (rank + i) % size;

		if (peer != rank && (is_for_all || rank == 1))
			MPI_Irecv(buffer + (size_t) peer * bytes, bytes,
				  MPI_BYTE, peer, 0, MPI_COMM_WORLD,
				  next_request());
		if (peer != rank && (is_for_all || peer == 1))
			MPI_Isend(buffer + (size_t) rank * bytes, bytes,
				  MPI_BYTE, peer, 0, MPI_COMM_WORLD,
				  next_request());
	}
	await_requests();
}

static int may_go(void)
{
	int own = !access("go", F_OK), any;

	/* The checker takes only MPI_Wait for the end of a request. */
	/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker) */
	MPI_Iallreduce(&own, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
		       next_request());
	await_requests();
	return any;
}

int main(int argc, char **argv)
{
	/* Around the 40 ms by which tcp delays an ACK, and far beyond. */
	static const useconds_t pauses[] = {30000, 45000, 100000, 1500000};
	int bytes = argc >= 3 ? (int) strtol(argv[2], NULL, 10) : 0;
	unsigned long rounds =
		argc > 3 ? strtoul(argv[3], NULL, 10) : ULONG_MAX;
	int is_lazy = bytes && !strcmp(argv[1], "lazy");
	int has_bursts = bytes && !strcmp(argv[1], "bursts");
	char *buffer;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	buffer = bytes > 0 ? calloc((size_t) size, (size_t) bytes) : NULL;
	if (!buffer)
		return 1;
	exchange(buffer, 1, 1, 1);
	leave_pid(rank);
	for (unsigned long round = 0; round < rounds && !may_go(); round++) {
		if (is_lazy && rank == 1)
			usleep(pauses[round % 4]);
		if (has_bursts)
			sleep(1);
		exchange(buffer, bytes, has_bursts || !strcmp(argv[1], "all"),
			 is_lazy ? LAZY_MESSAGES : 1);
	}
	if (!rank)
		puts("done");
	free(buffer);
	MPI_Finalize();
	return 0;
}
