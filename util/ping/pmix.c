/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Open MPI's key-value store.  libpmix is loaded only if it is there, and in a
 * child, since it starts threads and its calls have no time limit.  There is no
 * fence, which one missing rank would block.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "meet.h"

#define LIBRARY	    "libpmix.so.2"
#define VENUE_KEY   "fi_resil.ping"
#define HOSTS_LIMIT ((size_t) MAX_RANKS * HOST_SIZE)

/* The little that is used of PMIx's ABI, which is the same from 2.0 on. */
#define PMIX_STRING	   3
#define PMIX_GLOBAL	   3
#define PMIX_RANK_WILDCARD (UINT32_MAX - 1)
#define PMIX_NODE_LIST	   "pmix.nlist"

struct pmix_proc {
	char nspace[256];
	uint32_t rank;
};

struct pmix_value {
	uint16_t type;
	const char *string;
	uint64_t rest_of_union[2];
};

struct pmix {
	int (*init)(struct pmix_proc *self, void *info, size_t count);
	int (*finalize)(const void *info, size_t count);
	int (*put)(uint8_t scope, const char *key, struct pmix_value *value);
	int (*commit)(void);
	int (*get)(const struct pmix_proc *proc, const char *key,
		   const void *info, size_t count, struct pmix_value **value);
	struct pmix_proc self;
};

static struct child publisher;

static bool load(struct pmix *pmix)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);

	if (!library)
		return false;
	pmix->init = dlsym(library, "PMIx_Init");
	pmix->finalize = dlsym(library, "PMIx_Finalize");
	pmix->put = dlsym(library, "PMIx_Put");
	pmix->commit = dlsym(library, "PMIx_Commit");
	pmix->get = dlsym(library, "PMIx_Get");
	return pmix->init && pmix->finalize && pmix->put && pmix->commit &&
	       pmix->get;
}

bool pmix_is_there(void)
{
	struct pmix pmix;

	return getenv("PMIX_NAMESPACE") && load(&pmix);
}

static const char *get(const struct pmix *pmix, uint32_t rank, const char *key)
{
	struct pmix_proc owner = pmix->self;
	struct pmix_value *value = NULL;

	owner.rank = rank;
	if (pmix->get(&owner, key, NULL, 0, &value) || !value ||
	    value->type != PMIX_STRING)
		return NULL;
	return value->string;
}

static int answer(struct channel *parent, const char *value)
{
	return channel_send(parent,
			    json_pack("{so}", "value", json_text(value)));
}

/* Stays until the parent hangs up: a server may forget a client that left. */
static void run_publisher(struct channel *parent, const void *arg)
{
	struct pmix_value value = {.type = PMIX_STRING, .string = arg};
	struct pmix pmix;

	if (!load(&pmix) || pmix.init(&pmix.self, NULL, 0))
		return;
	if (!pmix.put(PMIX_GLOBAL, VENUE_KEY, &value) && !pmix.commit() &&
	    !answer(parent, get(&pmix, PMIX_RANK_WILDCARD, PMIX_NODE_LIST)))
		(void) resil_sleep_on(parent->fd, RESIL_NEVER);
	(void) pmix.finalize(NULL, 0);
}

static void run_reader(struct channel *parent, const void *arg)
{
	const uint64_t *end = arg;
	const char *value;
	struct pmix pmix;

	if (!load(&pmix) || pmix.init(&pmix.self, NULL, 0))
		return;
	while (!(value = get(&pmix, 0, VENUE_KEY)) && resil_now() < *end)
		pause_for(200 * RESIL_MSEC, *end);
	if (value)
		(void) answer(parent, value);
	(void) pmix.finalize(NULL, 0);
}

static int hear(struct child *child, uint64_t end, json_t **reply)
{
	child->channel.limit = HOSTS_LIMIT;
	return channel_wait(&child->channel, end, reply);
}

static int publish(const char *value, uint64_t end, char **hosts)
{
	int ret = child_start(&publisher, run_publisher, value);
	json_t *reply = NULL;

	if (!ret)
		ret = hear(&publisher, end, &reply);
	if (*text_at(reply, "value"))
		*hosts = strdup(text_at(reply, "value"));
	json_decref(reply);
	return ret;
}

static void withdraw(void)
{
	(void) child_stop(&publisher, resil_now() + 5 * RESIL_SEC);
}

static int look_up(struct resil_text *value, uint64_t end)
{
	json_t *reply = NULL;
	struct child reader;
	int ret = child_start(&reader, run_reader, &end);

	if (!ret)
		ret = hear(&reader, end, &reply);
	resil_text_add(value, "%s", text_at(reply, "value"));
	json_decref(reply);
	(void) child_stop(&reader, resil_now() + 5 * RESIL_SEC);
	return ret;
}

const struct exchange pmix_exchange = {publish, look_up, withdraw};
