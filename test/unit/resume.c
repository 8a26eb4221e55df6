/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The resume protocol in a simulator.  Two ends send, write and read over legs
 * that deliver in order, until they are cut, each way by itself.
 */
#include "harness.h"
#include "resil_resume.h"

#define ITEMS	  24
#define MOST_LEGS 256
#define PIPE_SIZE 256

struct op {
	struct resil_item item;
	int id;
	bool is_finished;
	/* How often the peer's memory has had it, or its application. */
	int effects;
};

struct packet {
	enum {
		GREETING,
		FRAME,
		RMA,
		RMA_DONE
	} type;
	uint32_t frame;
	struct op *op;
	struct resil_greeting greeting;
};

/* A leg's packets towards one end. */
struct pipe {
	struct packet packets[PIPE_SIZE];
	int head, tail;
	/* Packets from here on are lost; or -1. */
	int cut_at;
	bool is_closed;
};

struct leg {
	struct pipe to[2];
};

struct end {
	struct resil_resume resume;
	int number;
	struct leg *leg;
	struct op ops[ITEMS];
	int added;
	/* The latest of the peer's messages, and writes, that has had its
	 * effect. */
	int last_message, last_write;
};

static struct {
	struct end ends[2];
	struct leg legs[MOST_LEGS];
	int leg_count;
	uint64_t random;
} world;

static uint32_t roll(uint32_t sides)
{
	return next_random(&world.random) % sides;
}

static struct op *op_of(struct resil_item *item)
{
	return resil_container(item, struct op, item);
}

static void finish(struct resil_ledger *ledger, struct resil_item *item)
{
	MUST(!op_of(item)->is_finished && op_of(item)->effects);
	op_of(item)->is_finished = true;
}

static void put(struct end *from, struct leg *leg, struct packet packet)
{
	struct pipe *pipe = &leg->to[!from->number];

	MUST(pipe->tail < PIPE_SIZE);
	pipe->packets[pipe->tail++] = packet;
}

static void greet(struct end *from, struct leg *leg,
		  struct resil_greeting greeting)
{
	resil_greeting_to_wire(&greeting);
	put(from, leg, (struct packet){GREETING, .greeting = greeting});
}

static void detach(struct end *end)
{
	if (end->leg)
		end->leg->to[end->number].is_closed = true;
	end->leg = NULL;
	resil_resume_detach(&end->resume);
}

static void dial(struct end *end)
{
	struct resil_greeting offer;
	struct leg *leg = &world.legs[world.leg_count++];
	int i;

	MUST(world.leg_count <= MOST_LEGS);
	detach(end);
	for (i = 0; i < 2; i++) {
		leg->to[i].head = leg->to[i].tail = 0;
		leg->to[i].cut_at = -1;
		leg->to[i].is_closed = false;
	}
	end->leg = leg;
	resil_resume_offer(&end->resume, &offer);
	greet(end, leg, offer);
}

static void take_offer(struct end *end, struct leg *leg,
		       const struct resil_greeting *offer)
{
	struct resil_greeting answer;

	if (!end->resume.is_caller && !end->resume.is_known)
		resil_resume_be_called(&end->resume, offer);
	MUST(!memcmp(offer->shown, end->resume.own_token, RESIL_TOKEN_SIZE));
	if (resil_resume_yields(&end->resume, offer, &answer)) {
		detach(end);
		end->leg = leg;
		MUST(resil_resume_take(&end->resume, offer, &answer));
	}
	greet(end, leg, answer);
}

static void take_greeting(struct end *end, struct leg *leg,
			  struct resil_greeting greeting)
{
	enum resil_answer answer;

	MUST(resil_greeting_from_wire(&greeting, sizeof(greeting)));
	if (leg != end->leg) {
		take_offer(end, leg, &greeting);
		return;
	}
	answer = resil_resume_answered(&end->resume, &greeting);
	if (answer == RESIL_ANSWER_STALE)
		detach(end);
	else
		MUST_BE(answer, RESIL_ANSWER_WELCOME);
}

/* It is the peer's next message, and all the writes before it have landed. */
static void take_message(struct end *end, struct op *op)
{
	const struct op *other = world.ends[!end->number].ops;
	int id;

	MUST(op->id > end->last_message);
	for (id = 0; id < op->id; id++)
		MUST(other[id].effects ||
		     other[id].item.kind == RESIL_ITEM_READ);
	MUST_BE(++op->effects, 1);
	end->last_message = op->id;
}

static void take_packet(struct end *end, struct leg *leg, struct packet *packet)
{
	struct resil_ledger *ledger = &end->resume.ledger;

	if (packet->type == GREETING) {
		take_greeting(end, leg, packet->greeting);
		return;
	}
	MUST(leg == end->leg && end->resume.phase == RESIL_ATTACHED);
	if (packet->type == FRAME) {
		MUST(resil_ledger_arrived(ledger, packet->frame));
		if (packet->op)
			take_message(end, packet->op);
	} else if (packet->type == RMA) {
		/* The application may have reused the memory by then. */
		if (packet->op->item.kind == RESIL_ITEM_WRITE) {
			MUST(packet->op->id > end->last_message);
			end->last_write = packet->op->id;
		}
		packet->op->effects++;
		put(end, leg, (struct packet){RMA_DONE, .op = packet->op});
	} else {
		resil_ledger_remove(ledger, &packet->op->item);
		finish(ledger, &packet->op->item);
	}
}

static bool deliver(struct end *end, struct leg *leg)
{
	struct pipe *pipe = &leg->to[end->number];

	if (pipe->is_closed || pipe->head == pipe->tail ||
	    pipe->head == pipe->cut_at)
		return false;
	take_packet(end, leg, &pipe->packets[pipe->head++]);
	return true;
}

static bool post(struct end *end)
{
	struct resil_ledger *ledger = &end->resume.ledger;
	struct resil_item *item = ledger->unposted;

	if (end->resume.phase != RESIL_ATTACHED || !item)
		return false;
	put(end, end->leg,
	    (struct packet){item->kind == RESIL_ITEM_MESSAGE ? FRAME : RMA,
			    resil_frame_pack(RESIL_FRAME_DATA, ledger->posted,
					     ledger->received),
			    op_of(item)});
	resil_ledger_note_posted(ledger);
	return true;
}

static void tell_count(struct end *end)
{
	if (end->resume.phase == RESIL_ATTACHED)
		put(end, end->leg,
		    (struct packet){
			    FRAME,
			    resil_frame_pack(RESIL_FRAME_COUNT, 1,
					     end->resume.ledger.received)});
}

static void add(struct end *end)
{
	static const enum resil_item_kind kinds[] = {
		RESIL_ITEM_MESSAGE, RESIL_ITEM_MESSAGE, RESIL_ITEM_WRITE,
		RESIL_ITEM_READ};
	struct op *op = &end->ops[end->added];

	if (end->added == ITEMS)
		return;
	op->id = end->added++;
	op->item.kind = kinds[roll(COUNT(kinds))];
	resil_ledger_add(&end->resume.ledger, &op->item);
}

/* Some of what is under way still arrives, perhaps much later. */
static void cut(struct leg *leg, int towards)
{
	struct pipe *pipe = &leg->to[towards];

	if (pipe->cut_at < 0)
		pipe->cut_at =
			pipe->head + (int) roll(pipe->tail - pipe->head + 1);
}

static void cut_every_leg(int how)
{
	int i;

	for (i = 0; i < world.leg_count; i++) {
		if (how & 1)
			cut(&world.legs[i], 0);
		if (how & 2)
			cut(&world.legs[i], 1);
	}
}

static bool may_dial(const struct end *end)
{
	return end->resume.is_caller || end->resume.is_known;
}

static bool is_dead(const struct leg *leg)
{
	return !leg || leg->to[0].cut_at >= 0 || leg->to[1].cut_at >= 0 ||
	       leg->to[0].is_closed || leg->to[1].is_closed;
}

/* An end notices a dead leg at some time, and may also leave one that works. */
static void step(void)
{
	struct end *end = &world.ends[roll(2)];
	uint32_t choice = roll(100);
	int i;

	if (choice < 20)
		add(end);
	else if (choice < 45)
		(void) post(end);
	else if (choice < 49)
		tell_count(end);
	else if (choice < 55 && may_dial(end) &&
		 (is_dead(end->leg) || !roll(20)))
		dial(end);

	for (i = world.leg_count; choice >= 55 && i--;) {
		if (roll(4) && deliver(end, &world.legs[i]))
			break;
	}
}

static bool settle_once(struct end *end)
{
	bool moved = end->added < ITEMS;
	int i;

	add(end);
	for (i = 0; i < world.leg_count; i++)
		moved |= deliver(end, &world.legs[i]);
	return post(end) || moved;
}

/* With no more cuts, a few legs are enough, even if both ends dial at once. */
static void settle(void)
{
	struct end *ends = world.ends;
	bool moved;
	int round, i;

	for (round = 0; round < 5; round++) {
		for (i = 0; i < 2; i++) {
			if (may_dial(&ends[i]) && is_dead(ends[i].leg))
				dial(&ends[i]);
			tell_count(&ends[i]);
		}
		do {
			moved = settle_once(&ends[0]);
		} while (settle_once(&ends[1]) || moved);
	}
}

static void begin(uint64_t seed)
{
	uint8_t tokens[2 * RESIL_TOKEN_SIZE];
	int i;

	world.random = seed;
	world.leg_count = 0;
	for (i = 0; i < 2; i++)
		world.ends[i] = (struct end){{.ledger.finish = finish},
					     i,
					     .last_message = -1,
					     .last_write = -1};
	for (i = 0; i < COUNT(tokens); i++)
		tokens[i] = (uint8_t) roll(256);
	resil_resume_call(&world.ends[0].resume, tokens);
}

static void must_be_all_there(void)
{
	const struct end *end;
	int id, last_write;

	for (end = world.ends; end < world.ends + 2; end++) {
		MUST(!end->resume.ledger.items);
		for (id = 0, last_write = -1; id < ITEMS; id++) {
			MUST(end->ops[id].is_finished);
			if (end->ops[id].item.kind == RESIL_ITEM_WRITE)
				last_write = id;
		}
		MUST_BE(world.ends[!end->number].last_write, last_write);
	}
}

#define STEPS 300

/* One way or both; and once more soon after, in the middle of the recovery. */
TEST(cut_at_every_step_loses_and_repeats_nothing, .variants = 4)
{
	int at, how, again, i;

	for (at = 0; at < STEPS; at++) {
		for (how = 1; how <= 3; how++) {
			for (again = at; again < at + 60; again += 6) {
				begin((uint64_t) _i);
				for (i = 0; i < STEPS + 60; i++) {
					if (i == at || i == again)
						cut_every_leg(how);
					step();
				}
				settle();
				must_be_all_there();
			}
		}
	}
}

TEST(cuts_at_random_lose_and_repeat_nothing)
{
	int seed, i;

	for (seed = 0; seed < 5000; seed++) {
		begin((uint64_t) seed);
		for (i = 0; i < 3 * STEPS; i++) {
			if (!roll(40))
				cut_every_leg(1 + (int) roll(3));
			step();
		}
		settle();
		must_be_all_there();
	}
}

static struct end *connected(void)
{
	begin(1);
	settle();
	return world.ends;
}

TEST(answer_without_our_token_is_a_strangers)
{
	struct end *end = connected();
	struct resil_greeting greeting;

	detach(end);
	resil_resume_offer(&end->resume, &greeting);
	greeting.kind = RESIL_GREET_WELCOME;
	MUST_BE(resil_resume_answered(&end->resume, &greeting),
		RESIL_ANSWER_STRANGER);
	MUST(!memcmp(greeting.given, (char[RESIL_TOKEN_SIZE]){0},
		     RESIL_TOKEN_SIZE));
}

TEST(impossible_counts_and_frames_are_refused)
{
	struct resil_ledger *ledger = &connected()->resume.ledger;
	uint64_t received = ledger->received;

	MUST(!resil_ledger_confirm(ledger, ledger->posted + 1));
	MUST(!resil_ledger_confirm(ledger, ledger->confirmed - 1));
	MUST(!resil_ledger_arrived(
		ledger, resil_frame_pack(RESIL_FRAME_DATA, received + 1,
					 ledger->confirmed)));
	MUST(!resil_ledger_arrived(ledger,
				   resil_frame_pack(RESIL_FRAME_DATA, received,
						    ledger->posted + 1)));
	MUST_BE(ledger->received, received);
}

TEST(counts_outgrow_the_frames_bits)
{
	struct resil_ledger out = {.finish = finish}, in = {0};
	struct op op;
	int i;

	for (i = 0; i < 200000; i++) {
		op = (struct op){.effects = 1};
		resil_ledger_add(&out, &op.item);
		MUST(resil_ledger_arrived(
			&in,
			resil_frame_pack(RESIL_FRAME_DATA, out.posted, 0)));
		resil_ledger_note_posted(&out);
		MUST(resil_ledger_arrived(
			&out,
			resil_frame_pack(RESIL_FRAME_COUNT, 1, in.received)));
		MUST(op.is_finished);
	}
}
