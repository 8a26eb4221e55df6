/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPI tries hints that it expects to fail, so a failure for their sake is not
 * worth a word when it happens.  If the process ends without getting any
 * further, that was the reason, and only then is it looked into.
 */
#include <pthread.h>
#include <unistd.h>

#include "query.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool settled, registered;
static struct {
	pid_t pid;
	struct query query;
	char backend[RESIL_NAME_SIZE];
} last;

enum part {
	INFO,
	TX,
	RX,
	EP,
	DOMAIN,
	FABRIC
};

/* NOLINTBEGIN(bugprone-macro-parentheses): two literals are joined. */
#define PART_FIELD(part, type, prefix, field, shown)                 \
	{                                                            \
		prefix #field, part, offsetof(struct type, field),   \
			sizeof(((struct type *) NULL)->field), shown \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define NUMBER (-1)
#define NAME   (-2)

/* In the order in which they are added back, until the answer is no. */
static const struct hint {
	const char *name;
	enum part part;
	size_t offset;
	size_t size;
	/* An enum fi_type, NUMBER or NAME. */
	int shown;
} hints[] = {
	PART_FIELD(EP, fi_ep_attr, "ep_attr->", type, FI_TYPE_EP_TYPE),
	PART_FIELD(INFO, fi_info, "", caps, FI_TYPE_CAPS),
	PART_FIELD(INFO, fi_info, "", mode, FI_TYPE_MODE),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", mr_mode,
		   FI_TYPE_MR_MODE),
	PART_FIELD(INFO, fi_info, "", addr_format, FI_TYPE_ADDR_FORMAT),
	PART_FIELD(FABRIC, fi_fabric_attr, "fabric_attr->", name, NAME),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", name, NAME),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", threading,
		   FI_TYPE_THREADING),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", data_progress,
		   FI_TYPE_PROGRESS),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", caps, FI_TYPE_CAPS),
	PART_FIELD(DOMAIN, fi_domain_attr, "domain_attr->", cq_data_size,
		   NUMBER),
	PART_FIELD(EP, fi_ep_attr, "ep_attr->", protocol, FI_TYPE_PROTOCOL),
	PART_FIELD(EP, fi_ep_attr, "ep_attr->", max_msg_size, NUMBER),
	PART_FIELD(EP, fi_ep_attr, "ep_attr->", tx_ctx_cnt, NUMBER),
	PART_FIELD(EP, fi_ep_attr, "ep_attr->", rx_ctx_cnt, NUMBER),
	PART_FIELD(TX, fi_tx_attr, "tx_attr->", op_flags, FI_TYPE_OP_FLAGS),
	PART_FIELD(TX, fi_tx_attr, "tx_attr->", msg_order, FI_TYPE_MSG_ORDER),
	PART_FIELD(TX, fi_tx_attr, "tx_attr->", inject_size, NUMBER),
	PART_FIELD(TX, fi_tx_attr, "tx_attr->", size, NUMBER),
	PART_FIELD(TX, fi_tx_attr, "tx_attr->", iov_limit, NUMBER),
	PART_FIELD(RX, fi_rx_attr, "rx_attr->", msg_order, FI_TYPE_MSG_ORDER),
	PART_FIELD(RX, fi_rx_attr, "rx_attr->", size, NUMBER),
	PART_FIELD(RX, fi_rx_attr, "rx_attr->", iov_limit, NUMBER),
};

static void *field_of(const struct fi_info *info, const struct hint *hint)
{
	const void *parts[] = {
		info,	       info->tx_attr,	  info->rx_attr,
		info->ep_attr, info->domain_attr, info->fabric_attr};

	return parts[hint->part] ? (char *) parts[hint->part] + hint->offset :
				   NULL;
}

static bool is_offered(const struct fi_info *trial)
{
	struct query query = {last.query.version, .hints = trial};
	struct fi_info *list;

	if (resil_list_stacks(&query, last.backend, &list))
		return false;
	resil_freeinfo(list);
	return true;
}

static uint64_t caps_not_offered(struct fi_info *trial)
{
	uint64_t wanted = trial->caps, missing = 0, bit;

	for (bit = 1; bit; bit <<= 1) {
		trial->caps = bit | (wanted & FI_MSG);
		if (wanted & bit && !is_offered(trial))
			missing |= bit;
	}
	return missing ? missing : wanted;
}

static void describe(struct resil_text *text, const struct hint *hint,
		     struct fi_info *trial)
{
	const void *value = field_of(trial, hint);
	char words[512];

	if (value == &trial->caps)
		trial->caps = caps_not_offered(trial);

	resil_text_add(text, "the hint %s = ", hint->name);
	if (hint->shown == NUMBER)
		resil_text_add(text, "%zu", *(const size_t *) value);
	else if (hint->shown == NAME)
		resil_text_add(text, "%s", *(char *const *) value);
	else
		resil_text_add(
			text, "[%s]",
			fi_tostr_r(words, sizeof(words), value, hint->shown));
}

/* False if it is none of those in the table. */
static bool find_hint(struct resil_text *text, const struct fi_info *given)
{
	struct fi_info *trial = resil_dupinfo(NULL);
	const struct hint *hint;
	bool found = false;

	if (!trial)
		return false;
	resil_info_allow_everything(trial, last.query.version);

	for (hint = hints; hint < hints + RESIL_COUNT(hints) && !found;
	     hint++) {
		if (!field_of(given, hint))
			continue;
		memcpy(field_of(trial, hint), field_of(given, hint),
		       hint->size);
		found = !is_offered(trial);
		if (found)
			describe(text, hint, trial);
	}
	/* The names were only borrowed. */
	trial->fabric_attr->name = trial->domain_attr->name = NULL;
	resil_freeinfo(trial);
	return found;
}

static void explain(const struct query *query)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);

	if (query->hints && find_hint(&text, query->hints))
		;
	else if (query->node || query->service)
		resil_text_add(&text, "the %s %s:%s",
			       query->flags & FI_SOURCE ? "source" :
							  "destination",
			       query->node ? query->node : "",
			       query->service ? query->service : "");
	else if (query->hints &&
		 (query->hints->src_addr || query->hints->dest_addr))
		resil_text_add(&text, "the addresses among the hints");
	else
		resil_text_add(
			&text,
			"the hints on any port that works and is allowed");
	resil_report(RESIL_HINTS_UNMET, "%s works here, but has nothing for %s",
		     last.backend, text.buf);
}

static void at_exit(void)
{
	if (pthread_mutex_trylock(&lock))
		return;
	if (last.pid == getpid())
		explain(&last.query);
	pthread_mutex_unlock(&lock);
}

/* Hold the lock. */
static void clear(void)
{
	free((char *) last.query.node);
	free((char *) last.query.service);
	resil_freeinfo((struct fi_info *) last.query.hints);
	memset(&last, 0, sizeof(last));
}

void resil_unmet_remember(const struct query *query, const char *backend)
{
	pthread_mutex_lock(&lock);
	clear();
	if (!settled && !registered)
		registered = !atexit(at_exit);
	if (!settled) {
		last.pid = getpid();
		last.query = *query;
		last.query.node = query->node ? strdup(query->node) : NULL;
		last.query.service =
			query->service ? strdup(query->service) : NULL;
		last.query.hints =
			query->hints ? resil_dupinfo(query->hints) : NULL;
		memcpy(last.backend, backend, strlen(backend));
	}
	pthread_mutex_unlock(&lock);
}

void resil_unmet_forget(bool for_good)
{
	pthread_mutex_lock(&lock);
	clear();
	settled |= for_good;
	pthread_mutex_unlock(&lock);
}
