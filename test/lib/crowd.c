/* SPDX-License-Identifier: BSD-2-Clause */
#include "crowd.h"

static void crowd_open(struct crowd *crowd, struct node model, int count)
{
	struct rlimit files;

	OK(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	OK(setrlimit(RLIMIT_NOFILE, &files));

	model.wait = FI_WAIT_UNSPEC;
	model.size = 64;
	*crowd = (struct crowd){model, count, calloc(count, sizeof(void *))};
	node_open(&crowd->node);
}

void crowd_call(struct crowd *crowd, uint16_t port, int count)
{
	struct node *node = &crowd->node;
	int i;

	crowd_open(crowd, (struct node){.client = true, .port = port}, count);
	for (i = 0; i < count; i++) {
		crowd->eps[i] = node_endpoint(node, node->info);
		OK(fi_connect(crowd->eps[i], node->info->dest_addr, NULL, 0));
	}
}

static bool next_event(struct crowd *crowd, struct cm_event *event, double end)
{
	ssize_t ret = -FI_EAGAIN;

	while (ret == -FI_EAGAIN && seconds() < end)
		ret = fi_eq_sread(crowd->node.eq, &event->type, event->room,
				  sizeof(event->room),
				  (int) ((end - seconds()) * 1000) + 1, 0);
	MUST(ret > 0 || ret == -FI_EAGAIN);
	return ret > 0;
}

bool crowd_await(struct crowd *crowd, double duration)
{
	double end = seconds() + duration;
	struct cm_event event;

	while (node_counters(&crowd->node).connections <
	       (uint64_t) crowd->count) {
		if (!next_event(crowd, &event, end))
			return false;
		MUST_BE(event.type, FI_CONNECTED);
	}
	return true;
}

void crowd_serve(struct crowd *crowd, uint16_t port, int count, double *times)
{
	double end = seconds() + 2 * PATIENCE;
	int accepted = 0, connected = 0;
	struct cm_event event;

	crowd_open(crowd, (struct node){.port = port}, count);
	while (connected < count) {
		MUST(next_event(crowd, &event, end));
		if (event.type != FI_CONNREQ) {
			MUST_BE(event.type, FI_CONNECTED);
			connected++;
			continue;
		}
		MUST(accepted < count);
		if (times)
			times[accepted] = seconds();
		crowd->eps[accepted] =
			node_endpoint(&crowd->node, event.entry.info);
		fi_freeinfo(event.entry.info);
		OK(fi_accept(crowd->eps[accepted++], NULL, 0));
	}
}

void crowd_close(struct crowd *crowd)
{
	while (crowd->count--)
		OK(fi_close(&crowd->eps[crowd->count]->fid));
	free(crowd->eps);
	node_close(&crowd->node);
}
