/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: one_sided [ROUNDS]
 *
 * Passive-target locks and atomics on windows of three kinds, with every result
 * checked.  Prints "right" if all is.  Each rank makes the file "pid.RANK" once
 * it has reached all others.
 */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pid.h"

#define BLOCK 40000

struct exposed {
	int64_t guarded, tickets, owner, sum;
	int32_t narrow;
	int64_t block[BLOCK];
};

#define AT(field) (base + (MPI_Aint) offsetof(struct exposed, field))

static int rank, ranks;
static int64_t out[BLOCK], in[BLOCK];

static void expect(const char *what, int64_t got, int64_t wanted)
{
	if (got == wanted)
		return;
	(void) fprintf(stderr, "rank %d: %s is %lld, not %lld\n", rank, what,
		       (long long) got, (long long) wanted);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

/* A put that is not there when the lock is released shows as a torn block. */
static void under_lock(MPI_Win window, int target, MPI_Aint base)
{
	int64_t count;

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
	MPI_Get(&count, 1, MPI_INT64_T, target, AT(guarded), 1, MPI_INT64_T,
		window);
	MPI_Get(in, BLOCK, MPI_INT64_T, target, AT(block), BLOCK, MPI_INT64_T,
		window);
	MPI_Win_flush(target, window);
	for (int i = 0; i < BLOCK; i++) {
		expect("the block", in[i], count * i);
		out[i] = (count + 1) * i;
	}
	count++;
	MPI_Put(out, BLOCK, MPI_INT64_T, target, AT(block), BLOCK, MPI_INT64_T,
		window);
	MPI_Put(&count, 1, MPI_INT64_T, target, AT(guarded), 1, MPI_INT64_T,
		window);
	MPI_Win_unlock(target, window);
}

/* Returns the ticket that it drew. */
static int64_t atomically(MPI_Win window, int target, MPI_Aint base)
{
	int64_t one = 1, nobody = 0, own = rank + 1, ticket, holder;
	int32_t step = 3;

	MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
	MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, target, AT(tickets),
			 MPI_SUM, window);
	MPI_Accumulate(&own, 1, MPI_INT64_T, target, AT(sum), 1, MPI_INT64_T,
		       MPI_SUM, window);
	MPI_Accumulate(&step, 1, MPI_INT32_T, target, AT(narrow), 1,
		       MPI_INT32_T, MPI_SUM, window);
	do {
		MPI_Compare_and_swap(&own, &nobody, &holder, MPI_INT64_T,
				     target, AT(owner), window);
		MPI_Win_flush(target, window);
	} while (holder);
	MPI_Fetch_and_op(&nobody, &holder, MPI_INT64_T, target, AT(owner),
			 MPI_REPLACE, window);
	MPI_Win_unlock(target, window);
	expect("the owner", holder, own);
	return ticket;
}

/* "own_base" is where this rank's memory is in the window. */
static void exercise(MPI_Win window, struct exposed *own, MPI_Aint own_base,
		     int64_t rounds)
{
	MPI_Aint *bases = calloc((size_t) ranks, sizeof(*bases));
	int64_t tickets = 0, all, visits = rounds * ranks;

	if (!bases)
		exit(1);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
	*own = (struct exposed){0};
	MPI_Win_unlock(rank, window);
	MPI_Allgather(&own_base, 1, MPI_AINT, bases, 1, MPI_AINT,
		      MPI_COMM_WORLD);
	for (int64_t i = 0; i < visits; i++) {
		int target = (int) ((rank + i) % ranks);

		under_lock(window, target, bases[target]);
		tickets += atomically(window, target, bases[target]);
		if (i == ranks - 1)
			leave_pid(rank);
	}
	MPI_Allreduce(&tickets, &all, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	expect("the tickets' sum", all, ranks * visits * (visits - 1) / 2);

	MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
	expect("the count", own->guarded, visits);
	expect("the sum", own->sum, visits * (ranks + 1) / 2);
	expect("the narrow sum", own->narrow, 3 * visits);
	MPI_Win_unlock(rank, window);
	MPI_Barrier(MPI_COMM_WORLD);
	free(bases);
}

int main(int argc, char **argv)
{
	int64_t rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 5;
	static struct exposed memory;
	struct exposed *allocated;
	MPI_Aint address;
	MPI_Win window;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	MPI_Win_create(&memory, sizeof(memory), 1, MPI_INFO_NULL,
		       MPI_COMM_WORLD, &window);
	exercise(window, &memory, 0, rounds);
	MPI_Win_free(&window);

	MPI_Win_allocate(sizeof(*allocated), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
			 &allocated, &window);
	exercise(window, allocated, 0, rounds);
	MPI_Win_free(&window);

	MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_attach(window, &memory, sizeof(memory));
	MPI_Get_address(&memory, &address);
	exercise(window, &memory, address, rounds);
	MPI_Win_detach(window, &memory);
	MPI_Win_free(&window);

	if (!rank)
		puts("right");
	MPI_Finalize();
	return 0;
}
