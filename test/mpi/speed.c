/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Between two ranks, as medians of short spells: latency at 64 B, and bandwidth
 * at 1 MiB, both one message at a time and in a stream.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define SPELLS 31
#define WINDOW 8
#define MIB    (1 << 20)

static char buffers[WINDOW][MIB];
static int rank;

static int compare(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
	       (*(const double *) a < *(const double *) b);
}

static void transfer(int sends, int size, int count)
{
	MPI_Request requests[WINDOW];

	for (int i = 0; i < count; i++) {
		if (sends)
			MPI_Isend(buffers[i], size, MPI_BYTE, !rank, 0,
				  MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Irecv(buffers[i], size, MPI_BYTE, !rank, 0,
				  MPI_COMM_WORLD, &requests[i]);
	}
	for (int i = 0; i < count; i++)
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static double seconds_each(int size, int count, int rounds)
{
	double spells[SPELLS], began;

	for (int spell = 0; spell < SPELLS; spell++) {
		began = MPI_Wtime();
		for (int i = 0; i < 2 * rounds; i++)
			transfer(i % 2 == rank, size, count);
		spells[spell] = (MPI_Wtime() - began) / (2 * rounds * count);
	}
	qsort(spells, SPELLS, sizeof(*spells), compare);
	return spells[SPELLS / 2];
}

int main(int argc, char **argv)
{
	double latency, large, stream;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	latency = seconds_each(64, 1, 300);
	large = seconds_each(MIB, 1, 8);
	stream = seconds_each(MIB, WINDOW, 1);
	if (!rank)
		printf("latency,us %.3f\nbandwidth,MB/s %.1f\nstream,MB/s "
		       "%.1f\n",
		       latency * 1e6, MIB / 1e6 / large, MIB / 1e6 / stream);
	MPI_Finalize();
	return 0;
}
