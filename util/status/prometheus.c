/* SPDX-License-Identifier: BSD-2-Clause */
/* The status of a node, in Prometheus's text format. */
#include "status.h"

struct metric {
	const char *name, *type, *help;
	/* Negative where it has none. */
	double (*value)(const json_t *object, const char *key);
	const char *key;
};

static double number(const json_t *object, const char *key)
{
	return json_object_get(object, key) ? (double) count_at(object, key) :
					      -1;
}

static double in_seconds(const json_t *object, const char *key)
{
	return number(object, key) / 1000;
}

static double has_state(const json_t *object, const char *state)
{
	return *text_at(object, "state") ?
		       !strcmp(text_at(object, "state"), state) :
		       -1;
}

static bool is_operation(const json_t *op)
{
	return op && strcmp(text_at(op, "kind"), "unexpected") != 0;
}

static double pending_count(const json_t *peer, const char *key)
{
	size_t count = count_at(peer, "more_pending"), i;
	const json_t *op;

	json_array_foreach(json_object_get(peer, key), i, op)
		count += is_operation(op);
	return (double) count;
}

static double oldest_age(const json_t *peer, const char *key)
{
	const json_t *op = json_array_get(json_object_get(peer, key), 0);

	return is_operation(op) ? in_seconds(op, "age_ms") : 0;
}

static const struct metric of_process[] = {
	{"process_stopped", "gauge",
	 "Whether a signal or a debugger has stopped it.", has_state,
	 "stopped"},
	{"process_last_call_seconds", "gauge",
	 "Since it last called libfabric.", in_seconds, "last_call_ms"},
	{"process_still_seconds", "gauge", "Since it last moved a message.",
	 in_seconds, "still_ms"},
};

static const struct metric of_peer[] = {
	{"peer_connected", "gauge", "Whether the connection is up.", has_state,
	 "connected"},
	{"peer_sent_bytes_total", "counter", "The program's bytes to it.",
	 number, "sent"},
	{"peer_received_bytes_total", "counter", "The program's bytes from it.",
	 number, "received"},
	{"peer_connect_failures_total", "counter",
	 "Attempts to connect that failed.", number, "connect_failures"},
	{"peer_retransmits_total", "counter",
	 "tcp's, on the latest connection.", number, "retransmits"},
	{"peer_pending_operations", "gauge", "Operations that wait for it.",
	 pending_count, "pending"},
	{"peer_oldest_pending_seconds", "gauge",
	 "The age of the oldest of those.", oldest_age, "pending"},
};

static void print_label(const char *name, const json_t *object, const char *key)
{
	printf(",%s=\"", name);
	print_quoted(text_at(object, key));
	putchar('"');
}

/* Prometheus has a label "job" of its own. */
static void print_sample(const struct metric *metric, const json_t *process,
			 const json_t *peer)
{
	double value = metric->value(peer ? peer : process, metric->key);

	if (value < 0)
		return;
	printf("resil_%s{pid=\"%zu\"", metric->name, count_at(process, "pid"));
	print_label("host", process, "host");
	print_label("job_id", process, "job");
	print_label("rank", process, "rank");
	if (peer) {
		print_label("peer", peer, "address");
		print_label("peer_host", peer, "host");
		print_label("peer_rank", peer, "rank");
	}
	printf("} %.15g\n", value);
}

static void print_metric(const struct metric *metric, const json_t *report,
			 bool is_of_peers)
{
	const json_t *process, *peer;
	size_t i, j;

	printf("# HELP resil_%s %s\n# TYPE resil_%s %s\n", metric->name,
	       metric->help, metric->name, metric->type);
	json_array_foreach(json_object_get(report, "processes"), i, process) {
		if (!is_of_peers) {
			print_sample(metric, process, NULL);
			continue;
		}
		json_array_foreach(json_object_get(process, "peers"), j, peer)
			print_sample(metric, process, peer);
	}
}

void status_print_prometheus(const json_t *report)
{
	size_t i;

	for (i = 0; i < RESIL_COUNT(of_process); i++)
		print_metric(&of_process[i], report, false);
	for (i = 0; i < RESIL_COUNT(of_peer); i++)
		print_metric(&of_peer[i], report, true);
}
