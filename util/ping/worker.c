/* SPDX-License-Identifier: BSD-2-Clause */
/* The child that makes the fabric calls.  After a failure it is killed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

struct worker {
	struct timeouts timeouts;
	struct port_list ports;
	struct endpoint endpoint;
};

static json_t *failed(const char *call, int ret)
{
	return json_pack("{sosb}", "failure",
			 finding_new(RESIL_PING_FAILED, "%s: %s", call,
				     fi_strerror(-ret)),
			 "own", true);
}

/*
 * resil calls a peer lost after three quarters of this.  Our own verdict must
 * come first, since it knows which messages passed.  A close does not wait for
 * it: only an endpoint whose traffic has all arrived is ever closed.
 */
static uint64_t peer_timeout(struct timeouts timeouts)
{
	return (transfer_limit(timeouts) + RESIL_SEC) * 4 / 3;
}

/* fi_open_ops needs a fabric and keeps one cause; the events have them all. */
static int set_environment(const struct worker_setup *setup, bool dealt)
{
	RESIL_TEXT(timeout, 32);
	RESIL_TEXT(peer, 32);
	RESIL_TEXT(events, 32);

	resil_text_add(&timeout, "%" PRIu64 "ms",
		       setup->timeouts.traffic / RESIL_MSEC);
	resil_text_add(&peer, "%" PRIu64 "ms",
		       peer_timeout(setup->timeouts) / RESIL_MSEC);
	resil_text_add(&events, "/proc/self/fd/%d", setup->events_fd);
	if (setenv("FI_RESIL_CONNECT_TIMEOUT", timeout.buf, 1) ||
	    setenv("FI_RESIL_PEER_TIMEOUT", peer.buf, 1) ||
	    setenv("FI_RESIL_EVENTS", events.buf, 1) ||
	    setenv("FI_RESIL_LOG", "off", 1) ||
	    setenv("FI_RESIL_HCA_POLICY", "all", dealt))
		return -errno;
	return 0;
}

static void close_endpoint(struct endpoint *endpoint)
{
	if (!endpoint->ep)
		return;
	(void) fi_close(&endpoint->ep->fid);
	(void) fi_close(&endpoint->av->fid);
	(void) fi_close(&endpoint->cq->fid);
	(void) fi_close(&endpoint->domain->fid);
	(void) fi_close(&endpoint->fabric->fid);
	*endpoint = (struct endpoint){0};
}

static json_t *open_endpoint(struct endpoint *at, struct fi_info *info)
{
	struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_MSG};
	struct fi_av_attr av_attr = {.count = 1};
	int ret;

	ret = fi_fabric(info->fabric_attr, &at->fabric, NULL);
	if (ret)
		return failed("fi_fabric", ret);
	ret = fi_domain(at->fabric, info, &at->domain, NULL);
	if (ret)
		return failed("fi_domain", ret);
	ret = fi_cq_open(at->domain, &cq_attr, &at->cq, NULL);
	if (ret)
		return failed("fi_cq_open", ret);
	ret = fi_av_open(at->domain, &av_attr, &at->av, NULL);
	if (ret)
		return failed("fi_av_open", ret);
	ret = fi_endpoint(at->domain, info, &at->ep, NULL);
	if (ret)
		return failed("fi_endpoint", ret);
	ret = fi_ep_bind(at->ep, &at->av->fid, 0);
	if (!ret)
		ret = fi_ep_bind(at->ep, &at->cq->fid, FI_TRANSMIT | FI_RECV);
	if (ret)
		return failed("fi_ep_bind", ret);
	ret = fi_enable(at->ep);
	return ret ? failed("fi_enable", ret) : NULL;
}

static json_t *open_port(struct worker *worker, const json_t *request)
{
	struct fi_info *info =
		port_list_find(&worker->ports, text_at(request, "port"));
	RESIL_TEXT(hex, 2 * MAX_ADDRESS + 1);
	uint8_t address[MAX_ADDRESS];
	json_t *failure;
	size_t i, len;
	int ret;

	if (!info)
		return failed("the port is no longer offered", -FI_ENODEV);
	close_endpoint(&worker->endpoint);
	failure = open_endpoint(&worker->endpoint, info);
	if (failure)
		return failure;

	len = sizeof(address);
	ret = fi_getname(&worker->endpoint.ep->fid, address, &len);
	if (ret)
		return failed("fi_getname", ret);
	for (i = 0; i < len; i++)
		resil_text_add(&hex, "%02x", address[i]);
	return json_pack("{ss}", "address", hex.buf);
}

static bool insert_peer(struct worker *worker, const char *hex)
{
	/* The zeros end an address that is text. */
	_Alignas(uint64_t) uint8_t address[MAX_ADDRESS + 1] = {0};
	size_t i, len = strlen(hex) / 2;
	char pair[3] = "";

	if (!len || len > MAX_ADDRESS ||
	    strspn(hex, "0123456789abcdef") != 2 * len || hex[2 * len])
		return false;
	for (i = 0; i < len; i++) {
		memcpy(pair, hex + 2 * i, 2);
		address[i] = (uint8_t) strtoul(pair, NULL, 16);
	}
	return fi_av_insert(worker->endpoint.av, address, 1,
			    &worker->endpoint.peer, 0, NULL) == 1;
}

static json_t *run(struct worker *worker, const json_t *request)
{
	int64_t size = number_in(request, "size", MAX_MESSAGE);
	struct traffic traffic = {
		.leads = json_is_true(json_object_get(request, "leads")),
		.size = (size_t) size,
		.timeouts = worker->timeouts,
	};

	if (!worker->endpoint.ep || size < MIN_MESSAGE)
		return failed("the request to run", -FI_EINVAL);
	if (!insert_peer(worker, text_at(request, "peer")))
		return json_pack(
			"{so}", "failure",
			finding_new(RESIL_PING_MISMATCH,
				    "the peer's address is not valid here"));
	if (!traffic_run(&worker->endpoint, &traffic))
		return json_pack("{so}", "failure", traffic.failure);
	return json_pack("{sbsIsI}", "busy", traffic.busy, "latency",
			 (json_int_t) traffic.latency, "bandwidth",
			 (json_int_t) traffic.bandwidth);
}

static json_t *list_ports(const struct worker *worker)
{
	RESIL_TEXT(stack, STACK_NAME_SIZE);

	network_stack_name(&stack);
	return json_pack("{sosOsO}", "stack", json_text(stack.buf), "ports",
			 worker->ports.described, "warnings",
			 worker->ports.warnings);
}

/* The provider cannot tell of a bad value that set_environment has replaced. */
static json_t *invalid_setting;

static void hear_of_setting(enum resil_cause cause, const char *text)
{
	if (cause == RESIL_SETTING_INVALID)
		invalid_setting = finding_new(cause, "%s", text);
}

static json_t *carry_out(struct worker *worker, const json_t *request)
{
	int ret;

	if (invalid_setting)
		return json_pack("{sOsb}", "failure", invalid_setting, "own",
				 true);
	ret = worker->ports.all ? 0 : port_list_read(&worker->ports);
	if (ret)
		return failed("fi_getinfo finds nothing of resil's", ret);
	if (op_is(request, "list"))
		return list_ports(worker);
	return op_is(request, "open") ? open_port(worker, request) :
					run(worker, request);
}

void worker_run(struct channel *agent, const void *arg)
{
	const struct worker_setup *setup = arg;
	struct worker worker = {.timeouts = setup->timeouts};
	int policy = resil_settings()->hca_policy, ret;
	json_t *request, *reply;

	resil_settings_problems(hear_of_setting);
	worker.ports.dealt =
		policy == RESIL_HCA_SPREAD || policy == RESIL_HCA_NEAREST;
	ret = set_environment(setup, worker.ports.dealt);

	/* Stuck in a driver, this process must not hold the others' files. */
	close(setup->control_fd);
	if (!freopen("/dev/null", "w", stdout) ||
	    (!getenv("FI_LOG_LEVEL") && !freopen("/dev/null", "w", stderr)))
		ret = -errno;
	(void) signal(SIGPIPE, SIG_IGN);

	while (!channel_wait(agent, RESIL_NEVER, &request)) {
		reply = ret ? failed("preparing the process", ret) :
			      carry_out(&worker, request);
		json_decref(request);
		if (channel_send(agent, reply))
			return;
	}
}
