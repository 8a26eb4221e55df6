/* SPDX-License-Identifier: BSD-2-Clause */
/* Which machine the errors and warnings of the others point at. */
#include <stdlib.h>

#include "hostlist.h"
#include "show.h"
#include "tally.h"

#define TIME_SIZE 32

/* With its port. */
struct address {
	size_t processes;
	char text[];
};

/* What those that blame a machine say of it. */
struct charges {
	/* A set of accusers. */
	struct list by;
	/* Somebody has found its host silent, which no exit explains; and
	 * somebody has seen it end. */
	bool is_silent, has_ended;
	char blamed_at[TIME_SIZE];
};

/* The key is the address, after the host's name if it is local to that. */
struct machine {
	struct entry entry;
	const char *name;
	/* Set if the address means something on that host alone. */
	const char *host;
	/* In the order of their texts. */
	struct list addresses;
	struct charges charges;
	struct suspect *suspect;
	/* Another of the same suspect. */
	struct machine *next;
};

struct complaint {
	/* A hash of its host, pid and job. */
	uint64_t process;
	struct machine *machine;
	/* NULL if there was no room for it. */
	struct address *address;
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

/* The key is its host name if that is known, or else its address. */
struct suspect {
	struct entry entry;
	const char *host;
	/* The first has the charges of all. */
	struct machine *machines;
	size_t processes;
	/* The last that was counted. */
	const struct complaint *counted;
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

static struct accuser *note_accuser(struct blame *blame, const json_t *event)
{
	struct accuser *accuser = table_get(
		&blame->accusers, resil_span_of(text_at(event, "host")),
		sizeof(*accuser));

	accuser->reaches_others |= !strcmp(text_at(event, "reach"), "others");
	accuser->reaches_none |= !strcmp(text_at(event, "reach"), "none");
	if (!strcmp(text_at(event, "level"), "error") &&
	    strcmp(text_at(event, "peer_host"), text_at(event, "host")) != 0)
		keep_earlier(accuser->lost_at, text_at(event, "time"));
	return accuser;
}

static struct machine *get_machine(struct blame *blame,
				   struct resil_span address,
				   const struct accuser *accuser)
{
	const char *host = is_host_local(address) ? accuser->entry.key : NULL;
	struct buffer key = {0};
	struct machine *machine;
	size_t name_at;

	buffer_printf(&key, "%s\n", host ? host : "");
	name_at = key.len;
	buffer_add(&key, machine_of(address));
	machine = table_get(&blame->machines, resil_span_of(key.bytes),
			    sizeof(*machine));
	machine->name = machine->entry.key + name_at;
	machine->host = host;
	free(key.bytes);
	return machine;
}

static int text_order(const void *text, const void *address)
{
	return strcmp(text, ((const struct address *) address)->text);
}

static struct address *get_address(struct blame *blame, struct machine *machine,
				   const char *text)
{
	size_t at, size = strlen(text) + 1;
	struct address *address;

	if (list_seek(&machine->addresses, text, text_order, &at))
		return machine->addresses.items[at];
	if (machine->addresses.count >= MOST_OWN_ADDRESSES &&
	    blame->extra_addresses++ >= MOST_EXTRA_ADDRESSES) {
		blame->partial = true;
		return NULL;
	}
	address = must_have(calloc(1, sizeof(*address) + size));
	memcpy(address->text, text, size);
	list_insert(&machine->addresses, at, address);
	return address;
}

static int complaint_order(const void *a, const void *b)
{
	const struct complaint *x = a, *y = b;

	RESIL_LOWER_FIRST(x->process, y->process);
	RESIL_LOWER_FIRST((uintptr_t) x->machine, (uintptr_t) y->machine);
	RESIL_LOWER_FIRST((uintptr_t) x->address, (uintptr_t) y->address);
	return 0;
}

/* Leaves them sorted, and so those of one process together. */
static void drop_repeats(struct blame *blame)
{
	struct complaint *all = blame->complaints;
	size_t i, kept = 1;

	if (!blame->complaint_count)
		return;
	qsort(all, blame->complaint_count, sizeof(*all), complaint_order);
	for (i = 1; i < blame->complaint_count; i++) {
		if (complaint_order(&all[kept - 1], &all[i]))
			all[kept++] = all[i];
	}
	blame->complaint_count = kept;
}

/* Leaves half of the room free or gives up, so that sorting stays rare. */
static void make_room(struct blame *blame)
{
	drop_repeats(blame);
	if (2 * blame->complaint_count < blame->complaint_room)
		return;
	blame->complaints_full = blame->complaint_room == MOST_COMPLAINTS;
	if (blame->complaints_full)
		return;
	blame->complaint_room = RESIL_MAX(2 * blame->complaint_room, 64);
	blame->complaints = must_have(
		realloc(blame->complaints,
			blame->complaint_room * sizeof(*blame->complaints)));
}

static void add_complaint(struct blame *blame, struct complaint complaint)
{
	if (blame->complaint_count == blame->complaint_room &&
	    !blame->complaints_full)
		make_room(blame);
	if (!blame->complaints_full)
		blame->complaints[blame->complaint_count++] = complaint;
	else if (!bsearch(&complaint, blame->complaints, blame->complaint_count,
			  sizeof(complaint), complaint_order))
		blame->partial = true;
}

static uint64_t process_of(const json_t *event)
{
	const char *host = text_at(event, "host");
	size_t pid = count_at(event, "pid");
	uint64_t hash =
		resil_hash_bytes(RESIL_HASH_START, host, strlen(host) + 1);

	return resil_hash_text(resil_hash_bytes(hash, &pid, sizeof(pid)),
			       text_at(event, "job"));
}

void blame_take(struct blame *blame, const json_t *event, bool is_complaint)
{
	const char *peer = text_at(event, "peer");
	struct accuser *accuser;
	struct machine *machine;
	struct charges *charges;

	learn_owners(blame, event);
	if (!is_complaint || !*peer)
		return;

	accuser = note_accuser(blame, event);
	machine = get_machine(blame, resil_span_of(peer), accuser);
	add_complaint(blame,
		      (struct complaint){process_of(event), machine,
					 get_address(blame, machine, peer)});
	charges = &machine->charges;
	list_include(&charges->by, accuser);
	charges->is_silent |=
		*text_at(event, "reach") ||
		!strcmp(text_at(event, "cause"), "connect-no-answer");
	charges->has_ended |=
		*text_at(event, "peer_host") && !*text_at(event, "reach");
	keep_earlier(charges->blamed_at, text_at(event, "time"));
}

static struct charges *charges_of(const struct suspect *suspect)
{
	return &suspect->machines->charges;
}

static void add_charges(struct charges *sum, const struct charges *more)
{
	size_t i;

	sum->is_silent |= more->is_silent;
	sum->has_ended |= more->has_ended;
	keep_earlier(sum->blamed_at, more->blamed_at);
	for (i = 0; i < more->by.count; i++)
		list_include(&sum->by, more->by.items[i]);
}

static void add_to_suspect(struct blame *blame, struct machine *machine)
{
	struct resil_span name = resil_span_of(machine->name);
	const struct owner *owner = table_find(&blame->owners, name);
	const char *host = machine->host;
	struct suspect *suspect;
	struct buffer key = {0};

	if (!host && owner && !owner->shared)
		host = owner->host;
	buffer_printf(&key, "%s", host ? host : "");
	/* A card is a machine of its own. */
	if (host && is_scif(name))
		buffer_printf(&key, ", SCIF ");
	if (!host || is_scif(name))
		buffer_add(&key, name);
	suspect = table_get(&blame->suspects, resil_span_of(key.bytes),
			    sizeof(*suspect));
	free(key.bytes);

	suspect->host = host;
	machine->suspect = suspect;
	if (!suspect->machines) {
		suspect->machines = machine;
		return;
	}
	add_charges(charges_of(suspect), &machine->charges);
	machine->next = suspect->machines->next;
	suspect->machines->next = machine;
}

static void count_processes(struct blame *blame)
{
	const struct complaint *complaint;
	struct suspect *suspect;
	size_t i;

	drop_repeats(blame);
	for (i = 0; i < blame->complaint_count; i++) {
		complaint = &blame->complaints[i];
		suspect = complaint->machine->suspect;
		if (complaint->address)
			complaint->address->processes++;
		suspect->processes +=
			!suspect->counted ||
			suspect->counted->process != complaint->process;
		suspect->counted = complaint;
	}
	/* Where complaints were left out, each node still stands for one. */
	TABLE_FOREACH(&blame->suspects, suspect)
		suspect->processes = RESIL_MAX(suspect->processes,
					       charges_of(suspect)->by.count);
}

/* It hears no other node, or blames several that nobody else does. */
static bool is_cut_off(const struct accuser *accuser)
{
	return !accuser->reaches_others &&
	       (accuser->reaches_none || accuser->suspects > 1);
}

static void weigh(struct blame *blame)
{
	const struct list *by;
	struct suspect *suspect;
	size_t i;

	TABLE_FOREACH(&blame->suspects, suspect) {
		by = &charges_of(suspect)->by;
		suspect->own = table_find(&blame->accusers,
					  resil_span_of(suspect->entry.key));
		if (by->count == 1 && charges_of(suspect)->is_silent)
			((struct accuser *) by->items[0])->suspects++;
	}
	TABLE_FOREACH(&blame->suspects, suspect) {
		by = &charges_of(suspect)->by;
		for (i = 0; i < by->count; i++)
			suspect->witnesses += !is_cut_off(by->items[i]);
	}
}

/* Other nodes answered it, or it ended after it had lost a peer itself. */
static bool is_excused(const struct suspect *suspect)
{
	const struct charges *charges = charges_of(suspect);

	return suspect->own &&
	       (suspect->own->reaches_others ||
		(*suspect->own->lost_at &&
		 strcmp(suspect->own->lost_at, charges->blamed_at) < 0 &&
		 charges->has_ended && !charges->is_silent));
}

/* Nodes count first: one that is cut off blames others with all its ranks. */
static int suspect_order(const void *a, const void *b)
{
	const struct suspect *x = *(void *const *) a, *y = *(void *const *) b;

	RESIL_LOWER_FIRST(!x->witnesses, !y->witnesses);
	RESIL_LOWER_FIRST(is_excused(x), is_excused(y));
	RESIL_LOWER_FIRST(y->witnesses, x->witnesses);
	RESIL_LOWER_FIRST(charges_of(y)->by.count, charges_of(x)->by.count);
	RESIL_LOWER_FIRST(y->processes, x->processes);
	return host_order(a, b);
}

void blame_rank(struct blame *blame)
{
	struct machine *machine;

	TABLE_FOREACH(&blame->machines, machine)
		add_to_suspect(blame, machine);
	count_processes(blame);
	weigh(blame);
	blame->ranking = list_of(&blame->suspects);
	list_sort(&blame->ranking, suspect_order);
}

static int address_order(const void *a, const void *b)
{
	const struct address *x = *(void *const *) a, *y = *(void *const *) b;

	RESIL_LOWER_FIRST(y->processes, x->processes);
	return strcmp(x->text, y->text);
}

static void add_items(struct list *list, const struct list *more)
{
	size_t i;

	for (i = 0; i < more->count; i++)
		list_add(list, more->items[i]);
}

static json_t *list_addresses(const struct suspect *suspect)
{
	json_t *result = json_array();
	const struct machine *machine;
	const struct address *address;
	struct list all = {0};
	size_t i;

	for (machine = suspect->machines; machine; machine = machine->next)
		add_items(&all, &machine->addresses);
	list_sort(&all, address_order);
	for (i = 0; i < all.count; i++) {
		address = all.items[i];
		json_array_append_new(
			result, json_pack("{ss sI}", "address", address->text,
					  "processes",
					  (json_int_t) RESIL_MAX(
						  address->processes, 1)));
	}
	list_free(&all);
	return result;
}

json_t *blame_describe(const struct blame *blame, size_t place)
{
	const struct suspect *suspect;
	struct list by = {0};
	json_t *result;

	if (place >= blame->ranking.count)
		return NULL;
	suspect = blame->ranking.items[place];
	add_items(&by, &charges_of(suspect)->by);
	result = json_pack(
		"{ss ss? sI sb sb so sI so}", "peer", suspect->entry.key,
		"host", suspect->host, "witnesses",
		(json_int_t) suspect->witnesses, "excused", is_excused(suspect),
		"silent", charges_of(suspect)->is_silent, "addresses",
		list_addresses(suspect), "processes",
		(json_int_t) suspect->processes, "by", hosts_json(&by));
	list_free(&by);
	return result;
}

bool blame_has_one_accuser(const struct blame *blame)
{
	return table_count(&blame->accusers) == 1;
}

static void release_machine(void *item)
{
	struct machine *machine = item;
	size_t i;

	for (i = 0; i < machine->addresses.count; i++)
		free(machine->addresses.items[i]);
	list_free(&machine->addresses);
	list_free(&machine->charges.by);
}

static void release_owner(void *item)
{
	free(((struct owner *) item)->host);
}

void blame_free(struct blame *blame)
{
	list_free(&blame->ranking);
	table_free(&blame->suspects, NULL);
	table_free(&blame->machines, release_machine);
	table_free(&blame->owners, release_owner);
	table_free(&blame->accusers, NULL);
	free(blame->complaints);
}
