/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a domain's status records.  Their owner may be writing them, so they
 * are read twice, and what has changed in between is left out.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "status.h"

/* Of one peer. */
#define MOST_PENDING 64
#define FIRST_RECORD \
	(sizeof(struct resil_status_head) + sizeof(struct resil_status_peer))
/* A process that waits on a descriptor is woken twice a second. */
#define CALL_INTERVAL (1500 * RESIL_MSEC)

/* Endpoints that share a peer share this. */
struct peer {
	struct entry entry;
	struct resil_status_peer record;
	char *path;
	struct list pending;
};

struct peer_id {
	struct entry entry;
	struct peer *peer;
};

struct reading {
	struct snapshot *snapshot;
	const char *before, *after;
	size_t size;
	struct table ids;
};

static struct resil_span id_key(const uint32_t *id)
{
	return (struct resil_span){(const char *) id, sizeof(*id)};
}

static void add_peer(struct reading *reading,
		     const struct resil_status_peer *record)
{
	const struct resil_status_head *head = (const void *) reading->after;
	struct peer *peer =
		table_get(&reading->snapshot->peers,
			  RESIL_STATUS_TEXT(record->address), sizeof(*peer));
	struct resil_status_peer sum = peer->record;
	struct peer_id *id;

	if (!peer->path || record->state == RESIL_PEER_CONNECTED) {
		peer->record = *record;
		free(peer->path);
		peer->path = copy_span(*record->path ?
					       RESIL_STATUS_TEXT(record->path) :
					       RESIL_STATUS_TEXT(head->path));
	}
	peer->record.bytes_sent = sum.bytes_sent + record->bytes_sent;
	peer->record.bytes_received =
		sum.bytes_received + record->bytes_received;
	peer->record.connect_failures =
		sum.connect_failures + record->connect_failures;
	peer->record.retransmits = sum.retransmits + record->retransmits;
	id = table_get(&reading->ids, id_key(&record->id), sizeof(*id));
	id->peer = peer;
}

static void take_peer(struct reading *reading, size_t at)
{
	const struct resil_status_peer *record =
					       (const void *) (reading->after +
							       at),
				       *before =
					       (const void *) (reading->before +
							       at);
	struct snapshot *snapshot = reading->snapshot;

	if (!record->id || record->id != before->id)
		return;
	if (record->state > RESIL_PEER_LEFT ||
	    record->reach > RESIL_REACH_NONE || !*record->address) {
		snapshot->damaged++;
	} else if (record->kind == RESIL_STATUS_PEER) {
		add_peer(reading, record);
	} else {
		(void) table_get(&snapshot->endpoints,
				 RESIL_STATUS_TEXT(record->address),
				 sizeof(struct entry));
		if (record->reach && snapshot->reach != RESIL_REACH_OTHERS)
			snapshot->reach = record->reach;
	}
}

static void take_op(struct reading *reading, size_t at)
{
	const struct resil_status_head *head = (const void *) reading->after;
	const struct resil_status_op *op = (const void *) (reading->after + at),
				     *before = (const void *) (reading->before +
							       at);
	struct peer_id *id = table_find(&reading->ids, id_key(&op->peer));
	struct resil_status_op *copy;
	struct peer *peer;

	if (op->kind != before->kind || op->since != before->since ||
	    op->tag != before->tag || op->peer != before->peer ||
	    (op->kind >= RESIL_STATUS_RETRY && op->moves != head->moves) ||
	    (op->peer && !id))
		return;
	peer = op->peer ? id->peer :
			  table_get(&reading->snapshot->peers,
				    resil_span_of(ANY_PEER), sizeof(*peer));
	copy = must_have(aligned_alloc(RESIL_STATUS_CELL, sizeof(*copy)));
	*copy = *op;
	list_add(&peer->pending, copy);
}

/* Operations name peers, so they have a pass of their own. */
static void take_records(struct reading *reading, bool takes_ops)
{
	size_t at, size;
	uint32_t kind;

	for (at = FIRST_RECORD; at < reading->size; at += size) {
		memcpy(&kind, reading->after + at, sizeof(kind));
		size = RESIL_STATUS_CELL;
		if (kind > RESIL_STATUS_ENDPOINT ||
		    (kind >= RESIL_STATUS_PEER &&
		     at + sizeof(struct resil_status_peer) > reading->size)) {
			reading->snapshot->damaged +=
				takes_ops && !memcmp(reading->before + at,
						     &kind, sizeof(kind));
		} else if (kind >= RESIL_STATUS_PEER) {
			size = sizeof(struct resil_status_peer);
			if (!takes_ops)
				take_peer(reading, at);
		} else if (kind && takes_ops) {
			take_op(reading, at);
		}
	}
}

static const char *take_head(struct snapshot *snapshot,
			     const struct resil_status_head *head,
			     bool has_peers)
{
	if (head->magic == RESIL_STATUS_MAGIC &&
	    head->version != RESIL_STATUS_VERSION)
		return "it is of another version; use that resil's fi_resil";
	if (head->magic != RESIL_STATUS_MAGIC ||
	    head->checksum != resil_status_checksum(head))
		return "it is damaged";
	if (!snapshot->domains++)
		snapshot->head = *head;
	if (!head->is_rdm)
		return NULL;

	snapshot->is_rdm = true;
	snapshot->is_partial |= head->is_partial;
	/* With peers it would wake, unless it is frozen. */
	snapshot->is_asleep |= head->sleepers && !has_peers;
	snapshot->moves += head->moves;
	snapshot->called_at = RESIL_MAX(snapshot->called_at, head->called_at);
	snapshot->moved_at =
		RESIL_MAX(snapshot->moved_at, head->moves == head->moves_seen ?
						      head->moved_at :
						      head->called_at);
	return NULL;
}

static char *read_copy(int fd, size_t size)
{
	char *copy = must_have(aligned_alloc(RESIL_STATUS_CELL, size));

	if (pread(fd, copy, size, 0) == (ssize_t) size)
		return copy;
	free(copy);
	return NULL;
}

const char *snapshot_add(struct snapshot *snapshot, int fd, bool with_peers)
{
	struct reading reading = {snapshot};
	const char *wrong = "it is damaged";
	struct snapshot trial = {0};
	char *before, *after;
	struct stat file;

	if (fstat(fd, &file) || (size_t) file.st_size < FIRST_RECORD ||
	    (size_t) file.st_size > RESIL_STATUS_LARGEST ||
	    file.st_size % RESIL_STATUS_CELL)
		return wrong;
	reading.size = with_peers ? (size_t) file.st_size : FIRST_RECORD;
	reading.before = before = read_copy(fd, reading.size);
	reading.after = after = read_copy(fd, reading.size);
	if (before && after)
		wrong = take_head(&trial, (const void *) after, false);
	if (!wrong) {
		take_records(&reading, false);
		take_records(&reading, true);
		(void) take_head(snapshot, (const void *) after,
				 table_count(&reading.ids));
	}
	table_free(&reading.ids, NULL);
	free(before);
	free(after);
	return wrong;
}

static json_t *span_json(struct resil_span span)
{
	char *text = copy_span(span);
	json_t *json = *text ? json_text(text) : NULL;

	free(text);
	return json;
}

static json_int_t count_of(uint64_t count)
{
	return (json_int_t) RESIL_MIN(count, INT64_MAX);
}

static json_int_t ms_since(uint64_t time, uint64_t now)
{
	return (json_int_t) ((now - RESIL_MIN(time, now)) / RESIL_MSEC);
}

/* Not every reader of JSON has 64 bits for a number. */
static json_t *tag_json(uint64_t tag, bool is_wanted)
{
	return is_wanted ? json_sprintf("0x%llx", (unsigned long long) tag) :
			   NULL;
}

static json_t *op_json(const struct resil_status_op *op, uint64_t now)
{
	static const char *const kinds[] = {
		[RESIL_STATUS_RECEIVE] = "receive",
		[RESIL_STATUS_MATCHED] = "matched",
		[RESIL_STATUS_SEND] = "send",
		[RESIL_STATUS_OFFER] = "offer",
		[RESIL_STATUS_WRITE] = "write",
		[RESIL_STATUS_READ] = "read",
		[RESIL_STATUS_ATOMIC] = "atomic",
		[RESIL_STATUS_UNEXPECTED] = "unexpected",
		[RESIL_STATUS_RETRY] = "retry",
		[RESIL_STATUS_PEEK] = "peek",
	};

	return json_pack("{ss so* so* sI sI}", "kind", kinds[op->kind], "tag",
			 tag_json(op->tag, op->is_tagged), "ignore",
			 tag_json(op->ignore, op->is_tagged && op->ignore),
			 "size", count_of(op->size), "age_ms",
			 ms_since(op->since, now));
}

/* Unexpected messages are few, and come last. */
static int op_order(const void *a, const void *b)
{
	const struct resil_status_op *x = *(void *const *) a,
				     *y = *(void *const *) b;

	RESIL_LOWER_FIRST(x->kind == RESIL_STATUS_UNEXPECTED,
			  y->kind == RESIL_STATUS_UNEXPECTED);
	RESIL_LOWER_FIRST(x->since, y->since);
	RESIL_LOWER_FIRST(x->tag, y->tag);
	return 0;
}

static void add_pending(json_t *json, struct list *pending, uint64_t now)
{
	const struct resil_status_op *op;
	json_t *list = json_array();
	size_t i, more = 0;

	list_sort(pending, op_order);
	for (i = 0; i < pending->count; i++) {
		op = pending->items[i];
		if (i < MOST_PENDING ||
		    (op->kind == RESIL_STATUS_UNEXPECTED &&
		     json_array_size(list) < (size_t) 2 * MOST_PENDING))
			json_array_append_new(list, op_json(op, now));
		else
			more += op->kind != RESIL_STATUS_UNEXPECTED;
	}
	if (more)
		json_object_set_new(json, "more_pending",
				    json_integer((json_int_t) more));
	json_object_set_new(json, "pending", list);
}

static json_t *peer_json(const struct peer *peer)
{
	static const char *const states[] = {"uncontacted", "connected", "gone",
					     "left"};
	const struct resil_status_peer *record = &peer->record;

	if (!peer->path)
		return json_pack("{ss}", "address", ANY_PEER);
	return json_pack(
		"{so so* so* ss so* so sI sI sI sI}", "address",
		json_text(peer->entry.key), "host",
		span_json(RESIL_STATUS_TEXT(record->host)), "rank",
		span_json(RESIL_STATUS_TEXT(record->rank)), "state",
		record->is_connecting ? "connecting" : states[record->state],
		"silent", record->is_silent ? json_true() : NULL, "path",
		json_text(peer->path), "sent", count_of(record->bytes_sent),
		"received", count_of(record->bytes_received),
		"connect_failures", (json_int_t) record->connect_failures,
		"retransmits", (json_int_t) record->retransmits);
}

static int peer_order(const void *a, const void *b)
{
	const struct peer *x = *(void *const *) a, *y = *(void *const *) b;
	unsigned x_rank = UINT32_MAX, y_rank = UINT32_MAX;

	(void) resil_span_number(RESIL_STATUS_TEXT(x->record.rank), INT32_MAX,
				 &x_rank);
	(void) resil_span_number(RESIL_STATUS_TEXT(y->record.rank), INT32_MAX,
				 &y_rank);
	RESIL_LOWER_FIRST(x_rank, y_rank);
	return strverscmp(x->entry.key, y->entry.key);
}

static json_t *peers_json(struct snapshot *snapshot, uint64_t now, bool brief)
{
	struct list peers = list_of(&snapshot->peers);
	json_t *result = json_array(), *json;
	struct peer *peer;
	size_t i;

	list_sort(&peers, peer_order);
	for (i = 0; i < peers.count; i++) {
		peer = peers.items[i];
		if (brief && !peer->pending.count && !peer->record.is_silent &&
		    peer->record.state != RESIL_PEER_GONE)
			continue;
		json = peer_json(peer);
		add_pending(json, &peer->pending, now);
		json_array_append_new(result, json);
	}
	list_free(&peers);
	return result;
}

json_t *snapshot_json(struct snapshot *snapshot, uint64_t now, bool brief)
{
	static const char *const reaches[] = {NULL, "others", "none"};
	const struct resil_status_head *head = &snapshot->head;
	json_t *json =
		json_pack("{so* so* so* so* sb}", "host",
			  span_json(RESIL_STATUS_TEXT(head->host)), "job",
			  span_json(RESIL_STATUS_TEXT(head->job)), "rank",
			  span_json(RESIL_STATUS_TEXT(head->rank)), "ranks",
			  head->ranks ? json_integer(head->ranks) : NULL, "rdm",
			  snapshot->is_rdm);
	json_t *endpoints = json_array();
	const struct entry *endpoint;

	TABLE_FOREACH(&snapshot->endpoints, endpoint)
		json_array_append_new(endpoints, json_text(endpoint->key));
	if (snapshot->is_rdm)
		json_object_update_new(
			json,
			json_pack("{sb sI sI ss* so*}", "in_libfabric",
				  snapshot->is_asleep ||
					  now < snapshot->called_at +
							  CALL_INTERVAL,
				  "last_call_ms",
				  snapshot->is_asleep ?
					  0 :
					  ms_since(snapshot->called_at, now),
				  "still_ms", ms_since(snapshot->moved_at, now),
				  "reach", reaches[snapshot->reach], "partial",
				  snapshot->is_partial ? json_true() : NULL));
	json_object_set_new(json, "endpoints", endpoints);
	json_object_set_new(json, "peers", peers_json(snapshot, now, brief));
	return json;
}

static void release_peer(void *item)
{
	struct peer *peer = item;

	while (peer->pending.count)
		free(peer->pending.items[--peer->pending.count]);
	list_free(&peer->pending);
	free(peer->path);
}

void snapshot_free(struct snapshot *snapshot)
{
	table_free(&snapshot->endpoints, NULL);
	table_free(&snapshot->peers, release_peer);
}

bool tag_at(const json_t *op, const char *key, uint64_t *tag)
{
	*tag = strtoull(text_at(op, key), NULL, 16);
	return *text_at(op, key);
}

uint64_t duration_at(const json_t *object, const char *key)
{
	json_int_t ms = json_integer_value(json_object_get(object, key));

	return (uint64_t) RESIL_MIN(RESIL_MAX(ms, 0), (json_int_t) 1 << 40) *
	       RESIL_MSEC;
}
