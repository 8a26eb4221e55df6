/* SPDX-License-Identifier: BSD-2-Clause */
/* The judge of paths, on seeded traffic with a virtual clock. */
#include "harness.h"
#include "resil_health.h"

#define MBIT	  (UINT64_C(1000000) / 8)
#define PORT_RATE (10000 * MBIT)
#define PACKET	  9000
#define SEEDS	  200

struct path {
	/* What it carries while it has a backlog, and the rest of the port. */
	uint64_t rate, others;
	/* In percent: the looks with a backlog, and the packets lost. */
	unsigned int busy, loss;
	/* The packets that one loss takes with it. */
	unsigned int burst;
	bool is_dead, is_queued, is_crowded, has_no_counters;
};

struct run {
	struct resil_health health;
	struct resil_path_sample sample;
	uint64_t random, period, stuck;
	enum resil_verdict verdict;
};

static struct run start(uint64_t seed, uint64_t period)
{
	return (struct run){.sample.now = 1000 * RESIL_SEC,
			    .random = seed,
			    .period = period};
}

static bool happens(struct run *run, unsigned int percent)
{
	return next_random(&run->random) % 100 < percent;
}

/* As tcp: after 0.2 s, and then at doubling intervals. */
static void retransmit(struct run *run)
{
	struct resil_path_sample *sample = &run->sample;

	run->stuck += run->period;
	while (run->stuck >= ((2U << sample->tries) - 1) * (200 * RESIL_MSEC)) {
		sample->tries++;
		sample->packets++;
		sample->lost++;
	}
}

static uint64_t carry(struct run *run, const struct path *path)
{
	uint64_t bytes = path->rate * run->period / RESIL_SEC;
	uint32_t burst = RESIL_MAX(path->burst, 1);

	for (uint64_t i = 0; i <= bytes / PACKET / burst; i++) {
		run->sample.packets += burst;
		run->sample.lost += happens(run, path->loss) ? burst : 0;
	}
	run->sample.tries = 0;
	run->stuck = 0;
	return bytes;
}

static void look(struct run *run, const struct path *path)
{
	struct resil_path_sample *sample = &run->sample;
	uint64_t bytes = 0;

	sample->now += run->period;
	sample->awaits_ack = sample->has_backlog = happens(run, path->busy);
	if (path->is_dead)
		retransmit(run);
	else if (sample->has_backlog)
		bytes = carry(run, path);
	sample->acked += bytes;
	sample->has_moved = bytes;
	sample->rate = path->rate;
	sample->is_queued = path->is_queued;
	sample->is_crowded = path->is_crowded;
	sample->port.at = path->has_no_counters ? 0 : sample->now;
	sample->port.sent += bytes;
	sample->port.received += path->others * run->period / RESIL_SEC;
	run->verdict = resil_health_step(&run->health, sample, PORT_RATE);
}

/* The milliseconds until the first finding, or all of them. */
static uint64_t watch(struct run *run, struct path path, uint64_t msec)
{
	uint64_t time = 0;

	do {
		look(run, &path);
		time += run->period / RESIL_MSEC;
	} while (time < msec && run->verdict == RESIL_PATH_SOUND);
	return time;
}

static const struct path fast = {5000 * MBIT, .busy = 100},
			 slow = {100 * MBIT, .busy = 100},
			 lossy = {20 * MBIT, .busy = 100, .loss = 40},
			 dead = {5000 * MBIT, .busy = 100, .is_dead = true};

/* With the looks of failover, and with those of the survey. */
TEST(sick_path_is_named_in_time, .variants = 2)
{
	const struct {
		struct path path;
		enum resil_verdict verdict;
		uint64_t msec[2];
	} cases[] = {
		{slow, RESIL_PATH_SLOW, {3100, 6000}},
		{lossy, RESIL_PATH_LOSSY, {2100, 5000}},
		{dead, RESIL_PATH_BLACK_HOLE, {3100, 3500}},
		{{20 * MBIT, .busy = 100, .loss = 10, .burst = 1},
		 RESIL_PATH_LOSSY,
		 {4000, 12000}},
		/* The overflow of a slow link's queue. */
		{{10 * MBIT, .busy = 100, .loss = 30, .is_queued = true},
		 RESIL_PATH_SLOW,
		 {3100, 6000}},
	};
	struct run run;

	for (int seed = 1; seed <= SEEDS; seed++) {
		for (int i = 0; i < COUNT(cases); i++) {
			run = start((uint64_t) seed,
				    (_i ? 500 : 50) * RESIL_MSEC);
			(void) watch(&run, fast, 500 + (uint64_t) seed * 10);
			MUST_BE(run.verdict, RESIL_PATH_SOUND);
			MUST(watch(&run, cases[i].path, 60000) <=
			     cases[i].msec[_i]);
			MUST_BE(run.verdict, cases[i].verdict);
		}
	}
}

TEST(sound_or_congested_path_is_not, .variants = 2)
{
	static const struct path paths[] = {
		{200 * MBIT, .busy = 100},
		{200 * MBIT, .busy = 100, .loss = 1},
		/* One drop takes a whole GSO packet. */
		{200 * MBIT, .busy = 30, .loss = 1, .burst = 45},
		{10 * MBIT, .busy = 10},
		/* The overflow of a short queue, between lulls. */
		{100 * MBIT, .busy = 30, .loss = 40, .is_crowded = true},
		{10 * MBIT, 200 * MBIT, .busy = 100},
		{10 * MBIT, 200 * MBIT, .busy = 100, .loss = 40},
		{10 * MBIT, .busy = 100, .loss = 40, .has_no_counters = true},
	};
	struct run run;

	for (int seed = 1; seed <= SEEDS / 10; seed++) {
		for (int i = 0; i < COUNT(paths); i++) {
			run = start((uint64_t) seed,
				    (_i ? 500 : 50) * RESIL_MSEC);
			(void) watch(&run, paths[i], 120000);
			ck_assert_msg(run.verdict == RESIL_PATH_SOUND,
				      "path %d, seed %d", i, seed);
		}
	}
}

TEST(outage_is_neither_loss_nor_slowness)
{
	struct path stalled = dead;
	struct run run = start(1, 500 * RESIL_MSEC);

	stalled.rate = MBIT;
	for (int i = 0; i < 120; i++) {
		look(&run, &stalled);
		MUST_BE(run.verdict,
			i < 6 ? RESIL_PATH_SOUND : RESIL_PATH_BLACK_HOLE);
	}
	MUST_BE(watch(&run, fast, 5000), 5000);
}

TEST(loss_is_named_though_backoff_makes_it_rare)
{
	struct path path = {1000, .busy = 100, .loss = 100};
	struct run run = start(1, 500 * RESIL_MSEC);

	for (int i = 0; i < 32; i++) {
		MUST(i > 30 || run.verdict != RESIL_PATH_LOSSY);
		path.is_dead = i % 12;
		look(&run, &path);
	}
	MUST_BE(run.verdict, RESIL_PATH_LOSSY);
}

TEST(time_without_looks_does_not_count)
{
	struct run run = start(1, 50 * RESIL_MSEC);

	for (int i = 0; i < 10; i++) {
		MUST_BE(watch(&run, dead, 2000), 2000);
		run.sample.now += 60 * RESIL_SEC;
	}
	MUST_BE(run.verdict, RESIL_PATH_SOUND);
}

/* The receiver reports them as duplicates by the next look. */
TEST(needless_retransmissions_are_no_loss)
{
	struct run run = start(1, 500 * RESIL_MSEC);

	for (uint32_t i = 0; i < 200; i++) {
		run.sample.lost = i % 2;
		look(&run, &(struct path){1000, .busy = 100, .burst = 1});
		MUST(run.verdict != RESIL_PATH_LOSSY);
	}
}

TEST(evidence_lapses, .variants = 2)
{
	struct run run = start(1, 500 * RESIL_MSEC);

	MUST(watch(&run, _i ? lossy : slow, 10000) < 10000);
	MUST(resil_health_is_suspect(&run.health));
	MUST(!resil_health_is_calm(&run.health));
	for (int i = 0; i < 20; i++)
		look(&run, &(struct path){0});
	MUST_BE(run.verdict, RESIL_PATH_SOUND);
	MUST(resil_health_is_calm(&run.health));
}

TEST(limits_follow_the_port)
{
	MUST_BE(resil_slow_rate(0), 1000 * MBIT / 64);
	/* One that has come up at a fraction of its rate is slow itself. */
	MUST_BE(resil_slow_rate(10 * MBIT), 1000 * MBIT / 64);
	MUST_BE(resil_slow_rate(400000 * MBIT), 100000 * MBIT / 64);
	MUST_BE(resil_congested_rate(0), 125 * MBIT);
	MUST_BE(resil_congested_rate(PORT_RATE), resil_slow_rate(PORT_RATE));
}

TEST(rates_are_shown_in_bits)
{
	RESIL_TEXT(text, 100);

	resil_text_rate(&text, 0);
	resil_text_rate(&text, 95 * MBIT / 10);
	resil_text_rate(&text, 999 * MBIT);
	resil_text_rate(&text, PORT_RATE);
	ck_assert_str_eq(text.buf, "0 kbit/s9.5 Mbit/s999 Mbit/s10 Gbit/s");
}
