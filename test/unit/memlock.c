/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"
#include "resil_memlock.h"

#define KIB UINT64_C(1024)

static const struct resil_pin_shape usual = {
	16384, RESIL_SHARED_RECEIVES, true, 128, 1, .page = 4096};
static const struct resil_pin_shape rxms = {
	16384, 128, false, 128, 1, .page = 4096, .rxm_universe = 1024};

TEST(every_limit_has_a_plan_that_fits_it)
{
	struct resil_budget budget;
	uint64_t seed = 5, available;
	int round;

	for (round = 0; round < 20000; round++) {
		struct resil_pin_shape shape = usual;

		shape.buffer_size = 256 << next_random(&seed) % 10;
		shape.connections = 1 + next_random(&seed) % 100;
		shape.pins_queues = next_random(&seed) % 2;
		shape.page = next_random(&seed) % 2 ? 4 * KIB : 64 * KIB;
		available = next_random(&seed) >> (4 + next_random(&seed) % 16);

		switch (resil_memlock_plan(&shape, RESIL_MEMLOCK_FIT_IN,
					   available, &budget)) {
		case RESIL_PLAN_FULL:
			MUST(available >= resil_memlock_need(&shape));
			break;
		case RESIL_PLAN_FIT:
			MUST(budget.total <= available);
			MUST(budget.total - budget.whole >=
			     RESIL_FEWEST_BUFFERS * (shape.buffer_size + 64));
			MUST(budget.whole <= budget.total);
			break;
		default:
			MUST(available < resil_memlock_least(&shape));
		}
	}
}

TEST(strict_never_fits_and_off_never_checks)
{
	uint64_t need = resil_memlock_need(&usual);
	struct resil_budget budget;

	/* The least with which plain rxm runs in libfabric 1.17. */
	MUST(resil_memlock_need(&rxms) >= 33616 * KIB);
	MUST_BE(resil_memlock_plan(&usual, RESIL_MEMLOCK_STRICT, need, &budget),
		RESIL_PLAN_FULL);
	MUST_BE(resil_memlock_plan(&usual, RESIL_MEMLOCK_STRICT, need - 1,
				   &budget),
		RESIL_PLAN_REFUSE);
	MUST_BE(resil_memlock_plan(&usual, RESIL_MEMLOCK_OFF, 0, &budget),
		RESIL_PLAN_FULL);
	MUST_BE(resil_memlock_plan(&usual, RESIL_MEMLOCK_FIT_IN,
				   RESIL_UNLIMITED, &budget),
		RESIL_PLAN_FULL);
}

TEST(real_adapters_need_their_queues_too)
{
	struct resil_pin_shape shape = rxms;

	shape.pins_queues = true;
	/* rxm's completion queue alone has 262,144 entries of 64 bytes. */
	MUST(resil_memlock_need(&shape) >
	     resil_memlock_need(&rxms) + 16 * KIB * KIB);
	shape = usual;
	shape.pins_queues = true;
	shape.connections = 100;
	MUST(resil_memlock_need(&shape) >
	     resil_memlock_need(&usual) + 64 * KIB * 100);
}

TEST(few_peers_need_little)
{
	struct resil_pin_shape shape = usual;

	MUST(resil_memlock_least(&shape) <= 64 * KIB);
	shape.connections = 8;
	MUST(resil_memlock_need(&shape) <= 4 * KIB * KIB);
	shape.connections = 128;
	MUST(resil_memlock_need(&shape) <= 16 * KIB * KIB);
}

TEST(fix_suits_where_the_limit_came_from)
{
	static const struct {
		struct resil_launch_facts facts;
		uint64_t hard;
		const char *fix;
	} cases[] = {
		{{.slurm = true},
		 RESIL_UNLIMITED,
		 "PropagateResourceLimitsExcept=MEMLOCK"},
		{{.slurm = true, .container = true},
		 64,
		 "LimitMEMLOCK=infinity in slurmd's unit"},
		{{.container = true}, 64, "--ulimit memlock=-1:-1"},
		{{.cgroup = "0::/system.slice/pbs.service\n"},
		 64,
		 "infinity in pbs.service"},
		{{.ssh = true, .cgroup = "0::/system.slice/ssh.service\n"},
		 64,
		 "UsePAM yes"},
		{{.ssh = true,
		  .session = true,
		  .cgroup = "0::/user.slice/session-3.scope\n"},
		 64,
		 "* - memlock unlimited"},
		{{.cgroup =
			  "0::/user.slice/user@1.service/app.slice/term.scope"},
		 64,
		 "limits.conf"},
		{{0}, RESIL_UNLIMITED, "ulimit -l hard"},
	};
	int i;

	for (i = 0; i < COUNT(cases); i++) {
		RESIL_TEXT(fix, 512);

		resil_limit_fix(&resil_memlock_names,
				&(struct resil_limit){64, cases[i].hard},
				&cases[i].facts, &fix);
		MUST_CONTAIN(fix.buf, cases[i].fix);
	}
}
