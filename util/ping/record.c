/* SPDX-License-Identifier: BSD-2-Clause */
/* The findings of a test, and the JSON report. */
#include <string.h>

#include "job.h"

#define MAX_TOLD (MAX_PORTS + MAX_WARNINGS + 4)

static json_t *describe(const struct port *port)
{
	RESIL_TEXT(ip, 64);

	if (port->ip.family)
		resil_text_ip(&ip, &port->ip);
	return json_pack("{sosisoso}", "host",
			 json_text(port->member->guest->host), "rank",
			 port->member->rank, "port", json_text(port->name),
			 "address", json_text(ip.len ? ip.buf : NULL));
}

/* Takes both over. */
static void add(struct job *job, enum status level, json_t *finding,
		json_t *where)
{
	json_t *entry = json_pack("{ss}", "level", status_name(level));

	job->out_of_memory |= json_object_update(entry, finding) ||
			      json_object_update(entry, where) ||
			      json_array_append(job->findings, entry);
	json_decref(entry);
	json_decref(finding);
	json_decref(where);
}

/* Each new endpoint repeats the warnings of the last. */
static bool is_news(struct member *member, enum status level,
		    const json_t *finding, const struct port *port)
{
	RESIL_TEXT(key, 600);

	resil_text_add(&key, "%d %s %s", level, text_at(finding, "cause"),
		       port ? port->name : "");
	if (!member->told)
		member->told = json_object();
	if (json_object_get(member->told, key.buf) ||
	    (level != STATUS_FAILURE &&
	     json_object_size(member->told) >= MAX_TOLD))
		return false;
	(void) json_object_set_new_nocheck(member->told, key.buf, json_true());
	return true;
}

void job_record(struct job *job, enum status level, json_t *finding,
		struct member *member, const struct port *port)
{
	const char *host = member->guest->host;

	if (!is_news(member, level, finding, port))
		json_decref(finding);
	else if (port)
		add(job, level, finding, describe(port));
	else
		add(job, level, finding,
		    json_pack("{so*si}", "host", *host ? json_text(host) : NULL,
			      "rank", member->rank));
}

void job_record_host(struct job *job, json_t *finding, const char *host)
{
	add(job, STATUS_FAILURE, finding,
	    json_pack("{so}", "host", json_text(host)));
}

void job_record_path(struct job *job, enum status level, json_t *finding,
		     const struct test *test)
{
	add(job, level, finding,
	    json_pack("{soso}", "from", describe(test->ends[0]), "to",
		      describe(test->ends[1])));
}

bool job_is_error(const json_t *entry)
{
	return !strcmp(text_at(entry, "level"), "error");
}

enum status job_status(const struct job *job)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(job->findings, i, finding) {
		if (job_is_error(finding))
			return STATUS_FAILURE;
	}
	return i ? STATUS_WARNINGS : STATUS_FINE;
}

static json_t *bad_hosts(const struct job *job)
{
	json_t *hosts = json_array(), *seen = json_object(), *finding;
	const char *host;
	size_t i;

	json_array_foreach(job->findings, i, finding) {
		host = text_at(finding, "host");
		if (!*host || !job_is_error(finding) ||
		    json_object_get(seen, host))
			continue;
		if (json_object_set_new(seen, host, json_true()) ||
		    json_array_append_new(hosts, json_text(host))) {
			json_decref(hosts);
			hosts = NULL;
		}
	}
	json_decref(seen);
	return hosts;
}

static json_t *describe_test(const struct test *test)
{
	return json_pack(
		"{sososossso*so*}", "from", describe(test->ends[0]), "to",
		describe(test->ends[1]), "backend",
		json_text(test->ends[0]->backend), "status",
		test->passed ? "ok" : "error", "latency_ns",
		test->passed ? json_integer((json_int_t) test->latency) : NULL,
		"bytes_per_second",
		test->passed ? json_integer((json_int_t) test->bandwidth) :
			       NULL);
}

json_t *job_report(const struct job *job)
{
	json_t *tests = json_array();
	const struct test *test;

	for (test = job->tests; test; test = test->next) {
		if (json_array_append_new(tests, describe_test(test))) {
			json_decref(tests);
			return NULL;
		}
	}
	return json_pack("{sisssssisisosOso}", "version", REPORT_VERSION,
			 "kind", "ping", "status", status_name(job_status(job)),
			 "ranks", job->size, "nodes", job->node_count, "bad",
			 bad_hosts(job), "findings", job->findings, "tests",
			 tests);
}
