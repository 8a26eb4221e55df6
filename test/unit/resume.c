/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The resume protocol in a simulator.  Two ends send over endpoints that
 * deliver in order, but late, until they are cut, each direction by itself.
 * Requests and answers get lost, and overtake each other.
 */
#include "harness.h"
#include "resil_resume.h"

#define MESSAGES       40
#define MOST_ENDPOINTS 1024
#define PIPE_SIZE      256
#define FAULTY_STEPS   1500
#define MOST_STEPS     200000
/* In steps: the longest delay of a healthy network, and an end's patience. */
#define DELAY	 20
#define PATIENCE 400

struct packet {
	enum {
		REQUEST,
		ANSWER,
		READY,
		COUNT_ALONE,
		MESSAGE
	} type;
	uint32_t epoch, count;
	int id;
	long due;
};

struct pipe {
	struct packet packets[PIPE_SIZE];
	int head, tail;
	bool is_cut;
};

struct endpoint {
	struct pipe to[2];
};

struct end {
	struct resil_resume resume;
	int number;
	/* NULL while it is detached. */
	struct endpoint *endpoint;
	/* Its counts start here, so that they wrap round. */
	uint32_t base;
	int delivered;
	long heard_at;
};

static struct {
	struct end ends[2];
	struct endpoint endpoints[MOST_ENDPOINTS];
	int endpoint_count;
	long now;
	/* In percent, of each packet; and what a retransmission costs at most.
	 */
	uint32_t loss, stall;
	/* As on an adapter, whose completion shows that a packet has arrived.
	 */
	bool confirms_on_arrival;
	uint64_t random;
	unsigned long resumes, stale, repeats;
} world;

static uint32_t roll(uint32_t sides)
{
	return next_random(&world.random) % sides;
}

static struct end *peer_of(const struct end *end)
{
	return &world.ends[!end->number];
}

/* A stream sends a lost packet again, and all behind it wait. */
static void put(struct end *from, struct packet packet)
{
	struct pipe *pipe = &from->endpoint->to[!from->number];

	packet.epoch = from->resume.epoch;
	packet.count = from->resume.told = from->resume.received;
	packet.due = world.now + roll(DELAY);
	while (roll(100) < world.loss)
		packet.due += roll(world.stall);
	if (pipe->tail == PIPE_SIZE)
		pipe->is_cut = true;
	if (!pipe->is_cut)
		pipe->packets[pipe->tail++] = packet;
}

static void confirm(struct end *end, uint32_t count)
{
	int32_t news = resil_resume_news(&end->resume, count);

	MUST(news >= 0);
	end->resume.confirmed += (uint32_t) news;
	MUST((int) (end->resume.confirmed - end->base) <=
	     peer_of(end)->delivered);
}

static void take_data(struct end *end, const struct packet *packet)
{
	struct end *peer = peer_of(end);

	MUST_BE(packet->epoch, end->resume.epoch);
	confirm(end, packet->count);
	if (packet->type != MESSAGE)
		return;
	MUST_BE(packet->id, end->delivered++);
	end->resume.received++;
	if (world.confirms_on_arrival && peer->endpoint == end->endpoint)
		confirm(peer, end->resume.received);
}

static const struct packet *next_due(struct pipe *pipe)
{
	if (pipe->head == pipe->tail ||
	    pipe->packets[pipe->head].due > world.now)
		return NULL;
	return &pipe->packets[pipe->head++];
}

static void detach(struct end *end)
{
	struct pipe *pipe =
		end->endpoint ? &end->endpoint->to[end->number] : NULL;
	const struct packet *packet;

	while (pipe && (packet = next_due(pipe))) {
		if (packet->type >= COUNT_ALONE)
			take_data(end, packet);
	}
	if (pipe) {
		pipe->head = pipe->tail;
		pipe->is_cut = true;
	}
	end->endpoint = NULL;
	resil_resume_detach(&end->resume);
}

static void ask(struct end *end)
{
	MUST(world.endpoint_count < MOST_ENDPOINTS);
	detach(end);
	end->endpoint = &world.endpoints[world.endpoint_count++];
	for (int i = 0; i < 2; i++) {
		end->endpoint->to[i].head = end->endpoint->to[i].tail = 0;
		end->endpoint->to[i].is_cut = false;
	}
	end->heard_at = world.now;
	resil_resume_ask(&end->resume, !roll(4));
	put(end, (struct packet){REQUEST});
}

static void rewind_to(struct end *end, uint32_t count)
{
	confirm(end, count);
	world.repeats += end->resume.sent - count;
	MUST(resil_resume_rewind(&end->resume, count));
}

static void take_request(struct end *end, struct endpoint *endpoint,
			 const struct packet *request)
{
	if (!resil_resume_yields(&end->resume, request->epoch, !end->number)) {
		world.stale++;
		return;
	}
	detach(end);
	resil_resume_answer(&end->resume, request->epoch);
	rewind_to(end, request->count);
	end->endpoint = endpoint;
	end->heard_at = world.now;
	put(end, (struct packet){ANSWER});
}

static void take(struct end *end, const struct packet *packet)
{
	end->heard_at = world.now;
	if (packet->type >= COUNT_ALONE) {
		take_data(end, packet);
		return;
	}
	if (packet->type == ANSWER) {
		rewind_to(end, packet->count);
		put(end, (struct packet){READY});
		world.resumes++;
	}
	resil_resume_attach(&end->resume);
}

static void receive(struct end *end)
{
	const struct packet *packet;
	struct pipe *pipe;

	/* A request may arrive long after its sender has given it up. */
	for (int i = 0; i < world.endpoint_count; i++) {
		pipe = &world.endpoints[i].to[end->number];
		if (!pipe->head && pipe->tail &&
		    pipe->packets->type == REQUEST && (packet = next_due(pipe)))
			take_request(end, &world.endpoints[i], packet);
	}
	if (end->endpoint &&
	    (packet = next_due(&end->endpoint->to[end->number])))
		take(end, packet);
}

static void send_next(struct end *end)
{
	int id = (int) (end->resume.sent - end->base);

	if (end->resume.phase != RESIL_ATTACHED)
		return;
	if (id < MESSAGES) {
		end->resume.sent++;
		put(end, (struct packet){MESSAGE, .id = id});
	} else if (end->resume.told != end->resume.received) {
		put(end, (struct packet){COUNT_ALONE});
	}
}

static bool is_done(const struct end *end)
{
	return end->resume.confirmed - end->base == MESSAGES;
}

static void step(bool is_faulty)
{
	struct end *end = &world.ends[roll(2)];
	bool is_waiting = !is_done(end) || end->resume.phase != RESIL_ATTACHED;

	world.now++;
	if (is_faulty && !roll(60) && end->endpoint)
		end->endpoint->to[roll(2)].is_cut = true;
	/* An end may also take a route that is only slow for dead. */
	if ((is_faulty && !roll(50)) ||
	    (is_waiting &&
	     world.now - end->heard_at > PATIENCE + roll(PATIENCE)))
		ask(end);
	else if (roll(4))
		receive(end);
	else
		send_next(end);
}

static void run(uint64_t seed)
{
	uint32_t bases[2];

	world.random = seed;
	world.now = 0;
	world.endpoint_count = 1;
	world.endpoints[0] = (struct endpoint){0};
	world.loss = roll(3) * 20;
	world.stall = 1 + roll(PATIENCE);
	world.confirms_on_arrival = roll(2);
	bases[0] = -roll(MESSAGES);
	bases[1] = -roll(MESSAGES);
	for (int i = 0; i < 2; i++)
		world.ends[i] = (struct end){{bases[i], bases[i], bases[!i],
					      bases[!i], UINT32_MAX - 3},
					     i,
					     world.endpoints,
					     bases[i]};

	while (world.now < FAULTY_STEPS)
		step(true);
	world.loss = 0;
	while (!is_done(&world.ends[0]) || !is_done(&world.ends[1])) {
		MUST(world.now < MOST_STEPS);
		step(false);
	}
	MUST(world.ends[0].delivered == MESSAGES &&
	     world.ends[1].delivered == MESSAGES);
}

/* TEST_SEED picks other runs. */
TEST(every_packet_arrives_once_and_in_order)
{
	uint64_t first = (uint64_t) number_from("TEST_SEED", 1) << 32;

	for (uint64_t seed = first; seed < first + 1000; seed++)
		run(seed);
	MUST(world.resumes > 1000 && world.stale > 1000 &&
	     world.repeats > 1000);
}

TEST(count_of_packets_never_sent_is_impossible)
{
	struct resil_resume resume = {.sent = 2, .confirmed = UINT32_MAX};

	MUST_BE(resil_resume_news(&resume, 2), 3);
	MUST_BE(resil_resume_news(&resume, 3), -1);
	MUST_BE(resil_resume_news(&resume, UINT32_MAX - 1), 0);
}

TEST(count_below_what_was_confirmed_cannot_be_resumed_from)
{
	struct resil_resume resume = {.sent = 9, .confirmed = 5};

	resil_resume_detach(&resume);
	resil_resume_ask(&resume, false);
	MUST(!resil_resume_rewind(&resume, 4));
}

TEST(planned_move_outranks_the_request_that_it_provokes)
{
	struct resil_resume planner = {0}, other = {0};

	resil_resume_detach(&planner);
	resil_resume_detach(&other);
	resil_resume_ask(&planner, true);
	resil_resume_ask(&other, false);
	MUST(!resil_resume_yields(&planner, other.epoch, true));
	MUST(resil_resume_yields(&other, planner.epoch, false));
}
