/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: test/integration/with-scif real build/test/bench/scif
 *
 * Latency at 64 B and bandwidth at 1 MiB between two processes of one node,
 * with the driver's raw calls and through resil, in turn.  Prints medians.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../prov/transport/scif/driver.h"
#include "pair.h"

#define TURNS	  7
#define PINGS	  1000
#define TRANSFERS 100
#define AT_ONCE	  4

static struct peer collector;
static uint16_t port;

static void raw_call(struct scif_fd end, int number, void *arg, size_t size)
{
	MUST(ioctl(end.fd,
		   _IOC(_IOC_READ | _IOC_WRITE, 's', number,
			end.is_mpss3 ? sizeof(void *) : size),
		   arg) >= 0);
}

static void raw_message(struct scif_fd end, bool sends)
{
	char buf[64] = {0};
	struct {
		void *buf;
		int32_t len, blocks, count;
	} arg = {buf, sizeof(buf), 1};

	raw_call(end, sends ? 6 : 7, &arg, sizeof(arg));
}

static int64_t raw_window(struct scif_fd end)
{
	void *memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t offset;

	OK(scif_register(end, memset(memory, 1, MIB), MIB, &offset));
	return offset;
}

static struct scif_fd raw_open(uint16_t own_port, struct scif_device *device)
{
	struct scif_fd end;

	OK(scif_device_find(device));
	OK(scif_open(device, &end));
	OK(scif_bind(end, &own_port));
	return end;
}

static void raw_far(struct peer near, int unused)
{
	struct scif_device device;
	struct scif_fd listener = raw_open(port, &device), end;
	struct resil_scif_name peer;
	int i;

	OK(scif_listen(listener));
	OK(scif_open(&device, &end));
	tell(near, 0);
	while (scif_accept(listener, end, &peer))
		nap(0.001);
	tell(near, (uint64_t) raw_window(end));
	for (i = 0; i < 2 * PINGS; i++)
		raw_message(end, i % 2);
	(void) hear(near);
}

static void report(double latency_time, double bandwidth_time)
{
	tell(collector, (uint64_t) (latency_time * 1e9));
	tell(collector, (uint64_t) (bandwidth_time * 1e9));
}

static void measure_raw(void)
{
	struct peer far = peer_start(raw_far, 0);
	struct scif_device device;
	struct scif_fd end = raw_open(0, &device);
	struct {
		int64_t local;
		uint64_t len;
		int64_t remote;
		void *unused;
		int32_t synchronous;
	} copy = {.len = MIB, .synchronous = 4};
	double start, middle;
	int i;

	(void) hear(far);
	OK(scif_connect(end, (struct resil_scif_name){device.own_node, port}));
	copy.local = raw_window(end);
	copy.remote = (int64_t) hear(far);

	start = seconds();
	for (i = 0; i < 2 * PINGS; i++)
		raw_message(end, !(i % 2));
	middle = seconds();
	for (i = 0; i < TRANSFERS; i++)
		raw_call(end, 11, &copy, sizeof(copy));
	report(middle - start, seconds() - middle);
	tell(far, 0);
	peer_join(far);
}

static void post(struct side *side, size_t len, bool sends)
{
	struct node *node = &side->node;

	OK(SETTLED(node, sends ? fi_send(node->ep, node->buf, len, node->desc,
					 side->peer, NULL) :
				 fi_recv(node->ep, node->buf, len, node->desc,
					 FI_ADDR_UNSPEC, NULL)));
}

static void complete(struct side *side)
{
	struct fi_cq_err_entry entry;

	while (!poll_completion(&side->node, &entry))
		;
	OK(entry.err);
}

static void ping_pong(struct side *side, int rounds, bool starts)
{
	int i;

	for (i = 0; i < 2 * rounds; i++) {
		post(side, 64, i % 2 != starts);
		complete(side);
	}
}

/* Ends with a round trip, so that all has arrived. */
static void stream(struct side *side, int count, bool sends)
{
	int i;

	for (i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			complete(side);
		if (i < count)
			post(side, MIB, sends);
	}
	ping_pong(side, 1, sends);
}

static void run(struct side *side, bool is_near)
{
	double start, middle;

	memset(side->node.buf, 1, MIB);
	if (side->node.like_mpi)
		side->node.desc = NULL;
	ping_pong(side, PINGS, is_near);
	stream(side, 4 * AT_ONCE, is_near);
	start = seconds();
	ping_pong(side, PINGS, is_near);
	middle = seconds();
	stream(side, TRANSFERS, is_near);
	if (is_near)
		report(middle - start, seconds() - middle);
}

static void run_far(struct side *side)
{
	run(side, false);
}

static const struct {
	const char *name;
	struct node model;
} ways[] = {
	{"raw"},
	{"MSG", {FI_EP_MSG}},
	{"RDM", {FI_EP_RDM}},
	{"RDM, unregistered", {FI_EP_RDM, .like_mpi = true}},
};

static void measure(struct peer parent, int way)
{
	struct side side;

	collector = parent;
	port = unused_port();
	if (!way) {
		measure_raw();
		return;
	}
	pair_start(&(struct pair){ways[way].model, .far = run_far}, &side);
	run(&side, true);
	pair_finish(&side);
}

int main(void)
{
	double latency[COUNT(ways)][TURNS], bandwidth[COUNT(ways)][TURNS];
	struct peer child;
	int turn, i;

	for (turn = 0; turn < TURNS; turn++) {
		for (i = 0; i < COUNT(ways); i++) {
			child = peer_start(measure, i);
			latency[i][turn] = (double) hear(child) / 2e3 / PINGS;
			bandwidth[i][turn] =
				1e3 * TRANSFERS * MIB / (double) hear(child);
			peer_join(child);
		}
	}
	for (i = 0; i < COUNT(ways); i++)
		printf("%s: 64 B %.1f us (%.2f), 1 MiB %.0f MB/s (%.2f)\n",
		       ways[i].name, median(latency[i], TURNS),
		       median(latency[i], TURNS) / median(latency[0], TURNS),
		       median(bandwidth[i], TURNS),
		       median(bandwidth[i], TURNS) /
			       median(bandwidth[0], TURNS));
	return 0;
}
