/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Point-to-point, collective and one-sided calls at sizes from 0 B up to the
 * first argument (8 MiB), with every byte checked.  Prints "right" if all is.
 * With a second argument it goes on until a file of that name exists.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, ranks, left, right;
static unsigned char *out, *in;

static unsigned char pattern(int at, int seed)
{
	return (unsigned char) (at + (at >> 8) * 7 + (at >> 16) * 13 +
				seed * 31);
}

static void fill(unsigned char *buf, int size, int seed)
{
	for (int i = 0; i < size; i++)
		buf[i] = pattern(i, seed);
}

static void verify(const char *what, const unsigned char *buf, int size,
		   int seed)
{
	for (int i = 0; i < size; i++) {
		if (buf[i] != pattern(i, seed)) {
			(void) fprintf(stderr,
				       "rank %d: %s: byte %d of %d is wrong\n",
				       rank, what, i, size);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
}

static void point_to_point(int size)
{
	MPI_Request request;

	fill(out, size, rank + size);
	MPI_Sendrecv(out, size, MPI_BYTE, right, 1, in, size, MPI_BYTE, left, 1,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	verify("sendrecv", in, size, left + size);

	/* The other way round, and arriving before its receive is posted. */
	MPI_Issend(out, size, MPI_BYTE, left, 2, MPI_COMM_WORLD, &request);
	MPI_Probe(right, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(in, size, MPI_BYTE, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	verify("issend", in, size, right + size);
}

/* Two messages wait, and are received in the other order. */
static void matched_probes(int size)
{
	MPI_Request requests[2];
	MPI_Message messages[2];
	int half = size / 2, arrived;

	fill(out, size, rank + 9);
	MPI_Isend(out, size, MPI_BYTE, right, 3, MPI_COMM_WORLD, &requests[0]);
	MPI_Isend(out, half, MPI_BYTE, right, 3, MPI_COMM_WORLD, &requests[1]);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Mprobe(left, 3, MPI_COMM_WORLD, &messages[0], MPI_STATUS_IGNORE);
	do {
		MPI_Improbe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &arrived,
			    &messages[1], MPI_STATUS_IGNORE);
	} while (!arrived);

	memset(in, 0, size);
	MPI_Mrecv(in, half, MPI_BYTE, &messages[1], MPI_STATUS_IGNORE);
	verify("second mrecv", in, half, left + 9);
	memset(in, 0, size);
	MPI_Mrecv(in, size, MPI_BYTE, &messages[0], MPI_STATUS_IGNORE);
	verify("first mrecv", in, size, left + 9);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void collectives(int size)
{
	int share = size / ranks;

	fill(in, size, rank ? 0 : 5);
	MPI_Bcast(in, size, MPI_BYTE, 0, MPI_COMM_WORLD);
	verify("bcast", in, size, 5);

	for (int peer = 0; peer < ranks; peer++)
		fill(out + (size_t) peer * share, share, rank * ranks + peer);
	MPI_Alltoall(out, share, MPI_BYTE, in, share, MPI_BYTE, MPI_COMM_WORLD);
	for (int peer = 0; peer < ranks; peer++)
		verify("alltoall", in + (size_t) peer * share, share,
		       peer * ranks + rank);

	memset(out, 0, size);
	if (rank == ranks - 1)
		fill(out, size, 6);
	MPI_Allreduce(out, in, size, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
	verify("allreduce", in, size, 6);
}

static void one_sided(int size, MPI_Win window, unsigned char *exposed)
{
	fill(out, size, rank + 7);
	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, right, 0, size, MPI_BYTE, window);
	MPI_Win_fence(0, window);
	verify("put", exposed, size, left + 7);

	MPI_Get(in, size, MPI_BYTE, left, 0, size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	verify("get", in, size, (left + ranks - 1) % ranks + 7);
}

static void count_atomically(MPI_Win window, unsigned char *exposed)
{
	long one = 1, before, total;

	memset(exposed, 0, sizeof(long));
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, 0, MPI_SUM, window);
	MPI_Win_unlock(0, window);

	/* Each rank saw another count. */
	before = 1L << before;
	MPI_Allreduce(&before, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	if (total != (1L << ranks) - 1)
		MPI_Abort(MPI_COMM_WORLD, 1);
}

static int exists(const char *path)
{
	int found = !rank && !access(path, F_OK);

	MPI_Bcast(&found, 1, MPI_INT, 0, MPI_COMM_WORLD);
	return found;
}

int main(int argc, char **argv)
{
	static const int sizes[] = {0,	   1,	   64,	    4096,
				    16385, 100000, 1 << 20, 8 << 20};
	int largest = argc > 1 ? (int) strtol(argv[1], NULL, 10) : 8 << 20;
	unsigned char *exposed = malloc(largest);
	MPI_Win window;

	out = malloc(largest);
	in = malloc(largest);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	/* Open MPI 4 crashes if the first failure is in making a window. */
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_create(exposed, largest, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);

	do {
		for (size_t i = 0;
		     i < sizeof(sizes) / sizeof(*sizes) && sizes[i] <= largest;
		     i++) {
			point_to_point(sizes[i]);
			matched_probes(sizes[i]);
			collectives(sizes[i]);
			one_sided(sizes[i], window, exposed);
		}
	} while (argc > 2 && !exists(argv[2]));
	/* Just past each power of two, where protocols change. */
	for (int size = 2; size <= largest; size *= 2)
		matched_probes(size + 2 <= largest ? size + 2 : size);
	count_atomically(window, exposed);

	MPI_Win_free(&window);
	if (!rank)
		puts("right");
	MPI_Finalize();
	free(exposed);
	return 0;
}
