/* SPDX-License-Identifier: BSD-2-Clause */
/* Which machine the errors and warnings of the others point at. */
#include <stdlib.h>

#include "hostlist.h"
#include "show.h"
#include "tally.h"

#define TIME_SIZE 32

/* An address with its port. */
struct peer {
	struct entry entry;
	char *address;
	/* Set if the address means something on that host alone. */
	char *host;
	struct table nodes;
	struct table processes;
	/* Somebody has found its host silent, which no exit explains; and
	 * somebody has seen it end. */
	bool is_silent, has_ended;
	char blamed_at[TIME_SIZE];
};

struct accuser {
	struct entry entry;
	/* While a peer was silent, other nodes answered it; or none did. */
	bool reaches_others, reaches_none;
	/* The suspects that it blames. */
	size_t suspects;
	/* When it first lost a peer on another host, or "". */
	char lost_at[TIME_SIZE];
};

struct owner {
	struct entry entry;
	char *host;
	/* Several hosts have it, as with a container bridge. */
	bool shared;
};

/* A machine: the key is its host name if that is known, or else its address. */
struct suspect {
	struct entry entry;
	const char *host;
	struct list peers;
	struct table nodes;
	struct table processes;
	bool is_silent, has_ended;
	char blamed_at[TIME_SIZE];
	/* What its own events say; NULL without any. */
	const struct accuser *own;
	/* How many of those that blame it are not cut off themselves. */
	size_t witnesses;
};

/* Drops the port from 10.0.0.7:4011, [fd00::7]:4011 and "node 1 port 40". */
static struct resil_span machine_of(struct resil_span address)
{
	const char *colon = memchr(address.ptr, ':', address.len);
	const char *port = memmem(address.ptr, address.len, " port ", 6);
	struct resil_span machine = address;

	if (resil_span_skip(&address, "["))
		(void) resil_span_next(&address, ']', &machine);
	else if (port)
		machine.len = (size_t) (port - address.ptr);
	else if (colon && colon == memrchr(address.ptr, ':', address.len))
		machine.len = (size_t) (colon - address.ptr);
	return machine;
}

static bool is_scif(struct resil_span address)
{
	return resil_span_skip(&address, "node ");
}

static bool is_host_local(struct resil_span address)
{
	struct resil_span machine = machine_of(address);

	return is_scif(address) || resil_span_is(machine, "::1") ||
	       resil_span_skip(&machine, "127.");
}

static void set_owner(struct blame *blame, struct resil_span address,
		      const char *host)
{
	struct owner *owner =
		table_get(&blame->owners, machine_of(address), sizeof(*owner));

	if (!owner->host)
		owner->host = copy_span(resil_span_of(host));
	owner->shared |= strcmp(owner->host, host) != 0;
}

/* A message gives the writer's own address as "from mlx5_0 (10.0.0.12)". */
static void learn_owners(struct blame *blame, const json_t *event)
{
	const char *at = strstr(text_at(event, "text"), " from ");
	struct resil_span rest, address;

	if (*text_at(event, "peer") && *text_at(event, "peer_host"))
		set_owner(blame, resil_span_of(text_at(event, "peer")),
			  text_at(event, "peer_host"));
	if (!at)
		return;
	rest = resil_span_of(at + strlen(" from "));
	(void) resil_span_next(&rest, ' ', &address);
	if (resil_span_skip(&rest, "(") &&
	    resil_span_next(&rest, ')', &address))
		set_owner(blame, address, text_at(event, "host"));
}

static void keep_earlier(char earliest[TIME_SIZE], const char *time)
{
	if (*time && (!*earliest || strcmp(time, earliest) < 0))
		(void) snprintf(earliest, TIME_SIZE, "%s", time);
}

static void note_accuser(struct blame *blame, const json_t *event)
{
	struct accuser *accuser = table_get(
		&blame->accusers, resil_span_of(text_at(event, "host")),
		sizeof(*accuser));

	accuser->reaches_others |= !strcmp(text_at(event, "reach"), "others");
	accuser->reaches_none |= !strcmp(text_at(event, "reach"), "none");
	if (!strcmp(text_at(event, "level"), "error") &&
	    strcmp(text_at(event, "peer_host"), text_at(event, "host")) != 0)
		keep_earlier(accuser->lost_at, text_at(event, "time"));
}

void blame_take(struct blame *blame, const json_t *event, bool is_complaint)
{
	struct resil_span address = resil_span_of(text_at(event, "peer"));
	const char *host = text_at(event, "host");
	bool is_local = is_host_local(address);
	struct buffer key = {0};
	struct peer *peer;

	learn_owners(blame, event);
	if (!is_complaint || !address.len)
		return;

	buffer_printf(&key, "%s\n%s", is_local ? host : "", address.ptr);
	peer = table_get(&blame->peers, resil_span_of(key.bytes),
			 sizeof(*peer));
	if (!peer->address) {
		peer->address = copy_span(address);
		peer->host = is_local ? copy_span(resil_span_of(host)) : NULL;
	}
	key.len = 0;
	buffer_printf(&key, "%s\n%zu\n%s", host, count_at(event, "pid"),
		      text_at(event, "job"));
	set_add(&peer->processes, key.bytes);
	set_add(&peer->nodes, host);
	peer->is_silent |=
		*text_at(event, "reach") ||
		!strcmp(text_at(event, "cause"), "connect-no-answer");
	peer->has_ended |=
		*text_at(event, "peer_host") && !*text_at(event, "reach");
	keep_earlier(peer->blamed_at, text_at(event, "time"));
	note_accuser(blame, event);
	free(key.bytes);
}

static void add_all(struct table *set, const struct table *more)
{
	const struct entry *entry;

	TABLE_FOREACH(more, entry)
		set_add(set, entry->key);
}

static void add_to_suspect(struct table *suspects, const struct blame *blame,
			   struct peer *peer)
{
	struct resil_span machine = machine_of(resil_span_of(peer->address));
	const struct owner *owner = table_find(&blame->owners, machine);
	const char *host = peer->host;
	struct suspect *suspect;
	struct buffer key = {0};

	if (!host && owner && !owner->shared)
		host = owner->host;
	buffer_printf(&key, "%s", host ? host : "");
	/* A card is a machine of its own. */
	if (host && is_scif(machine))
		buffer_printf(&key, ", SCIF ");
	if (!host || is_scif(machine))
		buffer_add(&key, machine);
	suspect =
		table_get(suspects, resil_span_of(key.bytes), sizeof(*suspect));
	free(key.bytes);

	suspect->host = host;
	suspect->is_silent |= peer->is_silent;
	suspect->has_ended |= peer->has_ended;
	keep_earlier(suspect->blamed_at, peer->blamed_at);
	list_add(&suspect->peers, peer);
	add_all(&suspect->nodes, &peer->nodes);
	add_all(&suspect->processes, &peer->processes);
}

static int larger_first(const struct table *a, const struct table *b)
{
	return (table_count(a) < table_count(b)) -
	       (table_count(a) > table_count(b));
}

static int peer_order(const void *a, const void *b)
{
	const struct peer *x = *(void *const *) a, *y = *(void *const *) b;
	int order = larger_first(&x->processes, &y->processes);

	return order ? order : strcmp(x->address, y->address);
}

static struct accuser *accuser_of(const struct blame *blame, const char *host)
{
	return table_find(&blame->accusers, resil_span_of(host));
}

/* It hears no other node, or blames several that nobody else does. */
static bool is_cut_off(const struct accuser *accuser)
{
	return accuser && !accuser->reaches_others &&
	       (accuser->reaches_none || accuser->suspects > 1);
}

static void weigh(const struct blame *blame, struct table *suspects)
{
	struct suspect *suspect;
	const struct entry *node;

	TABLE_FOREACH(suspects, suspect) {
		suspect->own = accuser_of(blame, suspect->entry.key);
		if (table_count(&suspect->nodes) == 1 && suspect->is_silent)
			accuser_of(blame, suspect->nodes.first->key)
				->suspects++;
	}
	TABLE_FOREACH(suspects, suspect) {
		TABLE_FOREACH(&suspect->nodes, node)
			suspect->witnesses +=
				!is_cut_off(accuser_of(blame, node->key));
	}
}

/* Other nodes answered it, or it ended after it had lost a peer itself. */
static bool is_excused(const struct suspect *suspect)
{
	return suspect->own &&
	       (suspect->own->reaches_others ||
		(*suspect->own->lost_at &&
		 strcmp(suspect->own->lost_at, suspect->blamed_at) < 0 &&
		 suspect->has_ended && !suspect->is_silent));
}

static int evidence_order(const struct suspect *x, const struct suspect *y)
{
	RESIL_LOWER_FIRST(!x->witnesses, !y->witnesses);
	RESIL_LOWER_FIRST(is_excused(x), is_excused(y));
	RESIL_LOWER_FIRST(y->witnesses, x->witnesses);
	return larger_first(&x->nodes, &y->nodes);
}

/* Nodes count first: one that is cut off blames others with all its ranks. */
static int suspect_order(const void *a, const void *b)
{
	const struct suspect *x = *(void *const *) a, *y = *(void *const *) b;
	int order = evidence_order(x, y);

	if (!order)
		order = larger_first(&x->processes, &y->processes);
	return order ? order : host_order(a, b);
}

static json_t *suspect_json(struct suspect *suspect)
{
	json_t *addresses = json_array();
	const struct peer *peer;
	size_t i;

	list_sort(&suspect->peers, peer_order);
	for (i = 0; i < suspect->peers.count; i++) {
		peer = suspect->peers.items[i];
		json_array_append_new(
			addresses,
			json_pack("{ss sI}", "address", peer->address,
				  "processes",
				  (json_int_t) table_count(&peer->processes)));
	}
	return json_pack("{ss ss? sI sb sb so sI so}", "peer",
			 suspect->entry.key, "host", suspect->host, "witnesses",
			 (json_int_t) suspect->witnesses, "excused",
			 is_excused(suspect), "silent", suspect->is_silent,
			 "addresses", addresses, "processes",
			 (json_int_t) table_count(&suspect->processes), "by",
			 host_set_json(&suspect->nodes));
}

static void release_suspect(void *item)
{
	struct suspect *suspect = item;

	list_free(&suspect->peers);
	table_free(&suspect->nodes, NULL);
	table_free(&suspect->processes, NULL);
}

json_t *blame_list(const struct blame *blame)
{
	struct table suspects = {0};
	json_t *result = json_array();
	struct list sorted;
	struct peer *peer;
	size_t i;

	TABLE_FOREACH(&blame->peers, peer)
		add_to_suspect(&suspects, blame, peer);
	weigh(blame, &suspects);
	sorted = list_of(&suspects);
	list_sort(&sorted, suspect_order);
	for (i = 0; i < sorted.count; i++)
		json_array_append_new(result, suspect_json(sorted.items[i]));
	list_free(&sorted);
	table_free(&suspects, release_suspect);
	return result;
}

static void release_peer(void *item)
{
	struct peer *peer = item;

	free(peer->address);
	free(peer->host);
	table_free(&peer->nodes, NULL);
	table_free(&peer->processes, NULL);
}

static void release_owner(void *item)
{
	free(((struct owner *) item)->host);
}

void blame_free(struct blame *blame)
{
	table_free(&blame->peers, release_peer);
	table_free(&blame->owners, release_owner);
	table_free(&blame->accusers, NULL);
}
