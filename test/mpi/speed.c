/* SPDX-License-Identifier: BSD-2-Clause */
/* Between two ranks: latency at 64 B and bandwidth at 1 MiB, as medians of
 * short spells. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define SPELLS 31
#define MIB    (1 << 20)

static char buffer[MIB];
static int rank;

static int compare(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
	       (*(const double *) a < *(const double *) b);
}

static double seconds_each(int size, int rounds)
{
	double spells[SPELLS], began;

	for (int spell = 0; spell < SPELLS; spell++) {
		began = MPI_Wtime();
		for (int i = 0; i < 2 * rounds; i++) {
			if (i % 2 == rank)
				MPI_Send(buffer, size, MPI_BYTE, !rank, 0,
					 MPI_COMM_WORLD);
			else
				MPI_Recv(buffer, size, MPI_BYTE, !rank, 0,
					 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		}
		spells[spell] = (MPI_Wtime() - began) / (2 * rounds);
	}
	qsort(spells, SPELLS, sizeof(*spells), compare);
	return spells[SPELLS / 2];
}

int main(int argc, char **argv)
{
	double latency, large;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	latency = seconds_each(64, 300);
	large = seconds_each(MIB, 8);
	if (!rank)
		printf("latency,us %.3f\nbandwidth,MB/s %.1f\n", latency * 1e6,
		       MIB / 1e6 / large);
	MPI_Finalize();
	return 0;
}
