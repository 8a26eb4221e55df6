/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The trial: an ordinary program of libfabric's, which opens what MPI opens and
 * sends to itself on each port that it is offered.  The causes are the
 * provider's own.
 */
#include <fcntl.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../prov/transport/gni/gni_ext.h"
#include "node.h"
#include "resil_abi.h"

#define SMALL 64
/* Large enough for RDM to register it and fetch it by RMA. */
#define LARGE ((size_t) 512 * 1024)

struct trial {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t self;
	struct fi_context2 sending, receiving;
	int pending;
	const char *call;
};

static void announce(struct trial *trial, const char *call)
{
	trial->call = call;
	note_step("%s on %s", call, trial->info->domain_attr->name);
}

#define STEP(trial, call, ...) (announce(trial, #call), call(__VA_ARGS__))

static int open_endpoint(struct trial *trial)
{
	struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_TAGGED};
	struct fi_av_attr av_attr = {0};
	struct fi_info *info = trial->info;
	int ret;

	ret = STEP(trial, fi_fabric, info->fabric_attr, &trial->fabric, NULL);
	if (!ret)
		ret = STEP(trial, fi_domain, trial->fabric, info,
			   &trial->domain, NULL);
	if (!ret)
		ret = STEP(trial, fi_av_open, trial->domain, &av_attr,
			   &trial->av, NULL);
	if (!ret)
		ret = STEP(trial, fi_cq_open, trial->domain, &cq_attr,
			   &trial->cq, NULL);
	if (!ret)
		ret = STEP(trial, fi_endpoint, trial->domain, info, &trial->ep,
			   NULL);
	if (!ret)
		ret = STEP(trial, fi_ep_bind, trial->ep, &trial->av->fid, 0);
	if (!ret)
		ret = fi_ep_bind(trial->ep, &trial->cq->fid,
				 FI_TRANSMIT | FI_RECV);
	return ret ? ret : STEP(trial, fi_enable, trial->ep);
}

static int find_self(struct trial *trial)
{
	char name[256];
	size_t len = sizeof(name);
	int ret = STEP(trial, fi_getname, &trial->ep->fid, name, &len);

	if (ret)
		return ret;
	ret = STEP(trial, fi_av_insert, trial->av, name, 1, &trial->self, 0,
		   NULL);
	if (ret < 0)
		return ret;
	return ret ? 0 : -FI_EADDRNOTAVAIL;
}

static int progress(struct trial *trial)
{
	static const struct timespec moment = {.tv_nsec = 200 * RESIL_USEC};
	struct resil_cq_err_entry error = {0};
	struct fi_cq_tagged_entry entry;
	ssize_t ret = fi_cq_read(trial->cq, &entry, 1);

	if (ret == -FI_EAVAIL && fi_cq_readerr(trial->cq, &error.entry, 0) > 0)
		return error.entry.err ? -abs(error.entry.err) : -FI_EOTHER;
	if (ret > 0)
		trial->pending--;
	else if (ret == -FI_EAGAIN)
		(void) nanosleep(&moment, NULL);
	else
		return (int) ret;
	return 0;
}

/* Needs no deadline of its own, since the parent keeps one. */
static int exchange(struct trial *trial, size_t len)
{
	static uint8_t sent[LARGE], received[LARGE];
	ssize_t ret;
	size_t i;

	for (i = 0; i < len; i++)
		sent[i] = (uint8_t) (i % 251 + 1);
	memset(received, 0, len);
	announce(trial, len == SMALL ? "a first message to itself" :
				       "a large message to itself");

	trial->pending = 2;
	ret = fi_trecv(trial->ep, received, len, NULL, FI_ADDR_UNSPEC, 0, 0,
		       &trial->receiving);
	if (ret)
		return (int) ret;
	while ((ret = fi_tsend(trial->ep, sent, len, NULL, trial->self, 0,
			       &trial->sending)) == -FI_EAGAIN) {
		ret = progress(trial);
		if (ret)
			break;
	}
	while (!ret && trial->pending)
		ret = progress(trial);
	if (ret)
		return (int) ret;
	return memcmp(sent, received, len) != 0 ? -FI_ECRC : 0;
}

/* So that the next port has all the locked memory, as a rank would. */
static void close_all(struct trial *trial)
{
	struct fid *parts[] = {&trial->ep->fid, &trial->cq->fid,
			       &trial->av->fid, &trial->domain->fid,
			       &trial->fabric->fid};
	size_t i;

	announce(trial, "fi_close");
	for (i = 0; i < RESIL_COUNT(parts); i++)
		(void) fi_close(parts[i]);
}

static bool try_port(struct fi_info *info)
{
	struct trial trial = {info};
	int ret = open_endpoint(&trial);

	if (!ret)
		ret = find_self(&trial);
	if (!ret)
		ret = exchange(&trial, SMALL);
	if (!ret)
		ret = exchange(&trial, LARGE);

	if (!ret)
		close_all(&trial);
	else if (!check_heard_error())
		note_cause(RESIL_CHECK_FAILED, "%s on %s over %s failed: %s",
			   trial.call, info->domain_attr->name,
			   info->fabric_attr->prov_name, fi_strerror(-ret));
	return !ret;
}

/* A libfabric that was built without loadable providers finds none. */
static bool has_loaded_resil(void)
{
	struct fi_info *list, *info;
	bool found = false;

	if (fi_getinfo(fi_version(), NULL, NULL, FI_PROV_ATTR_ONLY, NULL,
		       &list))
		return false;
	for (info = list; info; info = info->next)
		found |=
			info->fabric_attr->prov_name &&
			!strcmp(info->fabric_attr->prov_name, RESIL_FRONT_NAME);
	fi_freeinfo(list);
	return found;
}

static struct fi_info *list_offers(void)
{
	struct fi_info *hints = fi_allocinfo(), *list = NULL;
	int ret = -FI_ENOMEM;

	if (hints) {
		hints->caps = FI_MSG | FI_TAGGED;
		hints->mode = FI_CONTEXT | FI_CONTEXT2;
		hints->ep_attr->type = FI_EP_RDM;
		hints->domain_attr->threading = FI_THREAD_DOMAIN;
		hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR |
					      FI_MR_ALLOCATED | FI_MR_PROV_KEY |
					      FI_MR_ENDPOINT;
		note_step("fi_getinfo");
		ret = fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, hints,
				 &list);
		fi_freeinfo(hints);
	}
	if (!has_loaded_resil()) {
		note_fact("resil.loaded", "no");
		note_cause(RESIL_NOT_LOADED,
			   "%s does not load resil, though the modules are "
			   "sound; it may be built without loadable providers, "
			   "or have a search path of its own",
			   node_libfabric());
	} else if (ret && !check_heard_error()) {
		note_cause(RESIL_BACKEND_UNUSABLE,
			   "FI_PROVIDER=\"%s\" offers no endpoint for tagged "
			   "messages: %s",
			   getenv("FI_PROVIDER"), fi_strerror(-ret));
	}
	return ret ? NULL : list;
}

static bool is_first_of_domain(const struct fi_info *list,
			       const struct fi_info *info)
{
	if (strcmp(list->fabric_attr->prov_name,
		   info->fabric_attr->prov_name) != 0)
		return false;
	while (strcmp(list->domain_attr->name, info->domain_attr->name) != 0)
		list = list->next;
	return list == info;
}

/*
 * Gives the provider's name, as "resil;verbs", if every port carried the data.
 */
static bool try_offers(struct note_name *provider, struct resil_text *ports)
{
	struct resil_stack_name stack;
	struct fi_info *list, *info;
	bool works;

	check_collect_events();
	/* So that the provider names the cause before the parent loses
	 * patience. */
	(void) setenv(
		"FI_RESIL_CONNECT_TIMEOUT",
		note_name("%llums", (unsigned long long) (node_exam.timeout /
							  2 / RESIL_MSEC))
			.text,
		1);
	list = list_offers();
	works = list;
	for (info = list; info && works; info = info->next) {
		if (!is_first_of_domain(list, info))
			continue;
		works = try_port(info);
		resil_text_add(ports, "%s%s", ports->len ? ", " : "",
			       info->domain_attr->name);
	}
	if (works) {
		stack = resil_stack_name_parse(
			resil_span_of(list->fabric_attr->prov_name));
		*provider = note_name("%s%.*s",
				      stack.resil ? RESIL_CORE_NAME ";" : "",
				      RESIL_SPAN_ARG(stack.backend));
	}
	fi_freeinfo(list);
	return works;
}

void check_job(const char *unused)
{
	struct note_name provider;
	const char *backend;
	RESIL_TEXT(ports, RESIL_MESSAGE_SIZE);

	if (!try_offers(&provider, &ports))
		return;
	note_fact("job.provider", "%s", provider.text);
	note_fact("job.ports", "%s", ports.buf);
	backend = strchr(provider.text, ';');
	if (backend)
		note_fact(note_name("trial.%s", backend + 1).text, "ok");
	else
		note_cause(RESIL_UNUSED,
			   "with FI_PROVIDER=\"%s\", libfabric offers plain %s "
			   "first",
			   getenv("FI_PROVIDER"), provider.text);
}

static bool try_alone(const char *backend)
{
	struct note_name provider;
	RESIL_TEXT(ports, 1);

	if (setenv("FI_PROVIDER",
		   note_name(RESIL_CORE_NAME ";%s", backend).text, 1))
		_Exit(EXIT_FAILURE);
	return try_offers(&provider, &ports);
}

void check_backend(const char *backend)
{
	if (try_alone(backend))
		note_fact(note_name("trial.%s", backend).text, "ok");
}

/* A process may open kdreg once, and Cray MPICH does so before gni can. */
void check_beside_mpi(const char *backend)
{
	if (open(GNI_KDREG_DEVICE, O_RDWR | O_CLOEXEC) >= 0)
		note_fact(note_name("trial.%s.beside_mpi", backend).text,
			  try_alone(backend) ? "ok" : "failed");
}
