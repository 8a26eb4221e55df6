/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers every request in time, whatever becomes of the worker. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

struct agent {
	struct channel *control;
	struct worker_setup setup;
	struct child worker;
	off_t events_read;
};

static json_t *own_failure(json_t *finding)
{
	return json_pack("{sosb}", "failure", finding, "own", true);
}

static const char *activity(const json_t *request)
{
	if (op_is(request, "list"))
		return "listing the ports";
	return op_is(request, "open") ? "opening the port" : "moving data";
}

static json_t *explain_silence(struct agent *agent, const json_t *request,
			       int ret)
{
	int status = child_stop(&agent->worker,
				ret == -EAGAIN ? 0 : resil_now() + RESIL_SEC);
	RESIL_TEXT(limit, 40);

	resil_text_duration(&limit, worker_limit(agent->setup.timeouts,
						 op_is(request, "run")));
	if (ret == -EAGAIN)
		return own_failure(finding_new(
			RESIL_PING_HANG,
			"libfabric did not return within %s, while %s",
			limit.buf, activity(request)));
	return own_failure(finding_new(RESIL_PING_CRASH,
				       "the process died while %s: %s",
				       activity(request),
				       status >= 0 && WIFSIGNALED(status) ?
					       strsignal(WTERMSIG(status)) :
					       "it exited"));
}

/* Anything from the control channel, or its end, calls the request off. */
static json_t *await_worker(struct agent *agent, const json_t *request)
{
	uint64_t end = resil_now() + worker_limit(agent->setup.timeouts,
						  op_is(request, "run"));
	struct pollfd fds[] = {{agent->worker.channel.fd, POLLIN},
			       {agent->control->fd, POLLIN}};
	json_t *reply;
	int ret;

	while ((ret = channel_take(&agent->worker.channel, &reply)) ==
		       -EAGAIN &&
	       resil_now() < end) {
		if (fds[1].revents || agent->control->len)
			return json_pack("{sb}", "stopped", true);
		(void) poll(fds, RESIL_COUNT(fds), resil_ms_until(end));
	}
	return ret ? explain_silence(agent, request, ret) : reply;
}

static void add_event(json_t *reply, const json_t *event)
{
	const json_t *failure = json_object_get(reply, "failure");
	json_t *warnings = json_object_get(reply, "warnings");
	const char *level = text_at(event, "level");

	/* resil would have waited on; the warning is about the peer. */
	if (failure && finding_is(event, RESIL_CONNECT_DROPPED)) {
		if (finding_is(failure, RESIL_PING_STALLED))
			(void) json_object_set_new(reply, "failure",
						   finding_copy(event));
		return;
	}
	if (!strcmp(level, "warn") && json_array_size(warnings) < MAX_WARNINGS)
		(void) json_array_append_new(warnings, finding_copy(event));
	/* resil knows better than an errno or a time limit does. */
	else if (!strcmp(level, "error") &&
		 (json_object_get(reply, "stopped") ||
		  finding_is(failure, RESIL_PING_FAILED) ||
		  finding_is(failure, RESIL_PING_STALLED)))
		(void) json_object_set_new(reply, "failure",
					   finding_copy(event));
}

static void add_events(struct agent *agent, json_t *reply)
{
	char buf[LINE_LIMIT];
	ssize_t len = pread(agent->setup.events_fd, buf, sizeof(buf),
			    agent->events_read);
	struct resil_span rest = {buf, (size_t) RESIL_MAX(len, 0)}, line;
	json_t *event;

	agent->events_read = lseek(agent->setup.events_fd, 0, SEEK_END);
	if (!json_object_get(reply, "warnings"))
		(void) json_object_set_new(reply, "warnings", json_array());
	while (resil_span_next(&rest, '\n', &line)) {
		event = json_loadb(line.ptr, line.len, 0, NULL);
		add_event(reply, event);
		json_decref(event);
	}
}

static int carry_out(struct agent *agent, json_t *request)
{
	int64_t timeout = number_in(request, "timeout", MAX_TIMEOUT);
	int64_t open = number_in(request, "open_timeout", MAX_TIMEOUT);
	json_t *reply;
	int ret = 0;

	if (RESIL_MIN(timeout, open) < (int64_t) MIN_TIMEOUT)
		return -EPROTO;
	agent->setup.timeouts =
		(struct timeouts){(uint64_t) timeout, (uint64_t) open};
	if (!agent->worker.pid)
		ret = child_start(&agent->worker, worker_run, &agent->setup);

	if (ret) {
		reply = own_failure(finding_new(RESIL_PING_FAILED,
						"cannot start a process: %s",
						strerror(-ret)));
	} else {
		/* A worker that is gone shows in the wait. */
		(void) channel_send(&agent->worker.channel,
				    json_incref(request));
		reply = await_worker(agent, request);
	}
	if (json_object_get(reply, "failure") ||
	    json_object_get(reply, "stopped"))
		(void) child_stop(&agent->worker, 0);
	add_events(agent, reply);
	return channel_send(agent->control, reply);
}

static int serve(struct agent *agent, uint64_t end)
{
	int ret, status = -1;
	json_t *request;

	do {
		ret = channel_wait(agent->control, end, &request);
		if (op_is(request, "end"))
			status = (int) number_in(request, "status",
						 STATUS_FAILURE);
		if (op_is(request, "list") || op_is(request, "open") ||
		    op_is(request, "run"))
			ret = carry_out(agent, request);
		else if (!ret && status < 0 && !op_is(request, "idle") &&
			 !op_is(request, "stop"))
			ret = -EPROTO;
		json_decref(request);
		end = resil_now() + agent_limit(agent->setup.timeouts, false) +
		      agent_limit(agent->setup.timeouts, true);
	} while (!ret && status < 0);
	return ret ? ret : status;
}

int agent_serve(struct channel *control, uint64_t first_by)
{
	struct agent agent = {.control = control,
			      .setup.control_fd = control->fd};
	int ret;

	agent.setup.events_fd = memfd_create("events", MFD_CLOEXEC);
	if (agent.setup.events_fd < 0)
		return -errno;
	ret = serve(&agent, first_by);
	(void) child_stop(&agent.worker, 0);
	close(agent.setup.events_fd);
	return ret;
}
