/* SPDX-License-Identifier: BSD-2-Clause */
/* The memory behind a domain's status records. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resil_host.h"
#include "resil_status.h"

#define LARGEST_CHUNK ((size_t) 8 << 20)

_Static_assert(sizeof(struct resil_status_op) == RESIL_STATUS_CELL &&
		       sizeof(struct resil_status_peer) == 256,
	       "the layout of version 1");

/* Guards the list, each one's extent, and the names of peers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct resil_list all = {&all, &all};

static struct resil_status *status_of(struct resil_list *link)
{
	return resil_container(link, struct resil_status, link);
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

/* A replacement of the same size needs nothing that could run out. */
static void remap(struct resil_status *status, int sharing)
{
	size_t offset = 0, i;

	for (i = 0; i < status->chunk_count; offset += status->chunks[i++].size)
		(void) mmap(status->chunks[i].bytes, status->chunks[i].size,
			    PROT_READ | PROT_WRITE, sharing | MAP_FIXED,
			    status->fd, (off_t) offset);
}

static void hide(struct resil_status *status)
{
	if (status->fd >= 0)
		close(status->fd);
	status->fd = -1;
}

/* A child must neither pass for its parent nor write to its records. */
static void leave_to_parent(void)
{
	struct resil_status *status;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&all, entry) {
		status = status_of(entry);
		if (status->fd < 0)
			continue;
		remap(status, MAP_PRIVATE);
		hide(status);
		status->is_inherited = true;
	}
	drop_lock();
}

static void watch_forks(void)
{
	(void) pthread_atfork(take_lock, drop_lock, leave_to_parent);
}

/* The seal keeps others from causing a SIGBUS here. */
static void make_file(struct resil_status *status)
{
	status->fd = memfd_create(RESIL_STATUS_NAME,
				  MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (status->fd >= 0 && (fchmod(status->fd, S_IRUSR) ||
				fcntl(status->fd, F_ADD_SEALS, F_SEAL_SHRINK)))
		hide(status);
}

/* Past RLIMIT_FSIZE the kernel would raise SIGXFSZ. */
static bool extend_file(int fd, size_t size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur &&
	       !fallocate(fd, 0, 0, (off_t) size);
}

static bool add_chunk(struct resil_status *status)
{
	size_t size = RESIL_MAX(RESIL_MIN(status->file_size, LARGEST_CHUNK),
				2 * (size_t) getpagesize());
	void *bytes;

	if (status->file_size + size > RESIL_STATUS_LARGEST ||
	    status->chunk_count == RESIL_STATUS_CHUNKS)
		return false;
	if (status->fd >= 0 &&
	    !extend_file(status->fd, status->file_size + size)) {
		if (status->chunk_count)
			return false;
		hide(status);
	}
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     status->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
		     status->fd,
		     status->fd < 0 ? 0 : (off_t) status->file_size);
	if (bytes == MAP_FAILED)
		return false;
	status->chunks[status->chunk_count].bytes = bytes;
	status->chunks[status->chunk_count++].size = size;
	status->file_size += size;
	status->used = 0;
	return true;
}

static void *add(struct resil_status *status, size_t size)
{
	char *record;

	if (status->used + size >
		    status->chunks[status->chunk_count - 1].size &&
	    !add_chunk(status)) {
		status->head->is_partial = true;
		return status->spare;
	}
	record = status->chunks[status->chunk_count - 1].bytes + status->used;
	status->used += size;
	return record;
}

struct resil_status_op *resil_status_add_op(struct resil_status *status)
{
	struct resil_status_op *op;

	take_lock();
	op = add(status, sizeof(*op));
	drop_lock();
	return op;
}

/* Without memory, messages name that peer by its address alone. */
static void list_peer(struct resil_status *status,
		      struct resil_status_peer *peer)
{
	size_t room = RESIL_MAX(2 * status->peer_room, 16);
	struct resil_status_peer **peers;

	if (status->peer_count == status->peer_room) {
		peers = reallocarray(status->peers, room, sizeof(void *));
		if (!peers)
			return;
		status->peers = peers;
		status->peer_room = room;
	}
	status->peers[status->peer_count++] = peer;
}

struct resil_status_peer *resil_status_add_peer(struct resil_status *status,
						enum resil_status_kind kind)
{
	struct resil_status_peer *peer;

	take_lock();
	peer = add(status, sizeof(*peer));
	peer->kind = kind;
	if (kind == RESIL_STATUS_PEER && peer != status->spare)
		list_peer(status, peer);
	drop_lock();
	return peer;
}

static void set_text(char *field, size_t size, struct resil_span text)
{
	memset(field, 0, size);
	memcpy(field, text.ptr, RESIL_MIN(text.len, size));
}

#define SET_TEXT(field, text) set_text(field, sizeof(field), text)

uint64_t resil_status_checksum(const struct resil_status_head *head)
{
	return resil_hash_bytes(RESIL_HASH_START, head,
				offsetof(struct resil_status_head, checksum));
}

static void write_head(struct resil_status_head *head, const char *path,
		       bool is_rdm)
{
	struct resil_job job;

	resil_job_identify(&job);
	head->version = RESIL_STATUS_VERSION;
	head->ranks = (uint32_t) resil_job_size();
	head->is_rdm = is_rdm;
	SET_TEXT(head->host, resil_span_of(job.host));
	SET_TEXT(head->job, resil_span_of(job.id ? job.id : ""));
	SET_TEXT(head->rank, resil_span_of(job.rank ? job.rank : ""));
	SET_TEXT(head->path, resil_span_of(path));
	head->called_at = head->moved_at = resil_now();
	head->magic = RESIL_STATUS_MAGIC;
	head->checksum = resil_status_checksum(head);
}

int resil_status_open(struct resil_status *status, const char *path,
		      bool is_rdm)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool has_room;

	(void) pthread_once(&once, watch_forks);
	take_lock();
	*status = (struct resil_status){0};
	make_file(status);
	has_room = add_chunk(status);
	if (has_room) {
		status->head = add(status, sizeof(*status->head));
		status->spare = add(status, sizeof(struct resil_status_peer));
		write_head(status->head, path, is_rdm);
		resil_list_insert(&all, &status->link);
	} else {
		hide(status);
	}
	drop_lock();
	return has_room ? 0 : -ENOMEM;
}

void resil_status_close(struct resil_status *status)
{
	if (!status->head)
		return;
	take_lock();
	resil_list_remove(&status->link);
	hide(status);
	while (status->chunk_count--)
		(void) munmap(status->chunks[status->chunk_count].bytes,
			      status->chunks[status->chunk_count].size);
	free(status->peers);
	status->head = NULL;
	drop_lock();
}

static bool copy_to_file(const struct resil_status *status)
{
	size_t i;

	if (!extend_file(status->fd, status->file_size))
		return false;
	for (i = 0; i < status->chunk_count; i++) {
		if (resil_write_quietly(status->fd, status->chunks[i].bytes,
					status->chunks[i].size))
			return false;
	}
	return true;
}

void resil_status_refresh(struct resil_status *status)
{
	if (!status->is_inherited)
		return;
	take_lock();
	status->is_inherited = false;
	make_file(status);
	if (status->fd >= 0 && copy_to_file(status))
		remap(status, MAP_SHARED);
	else
		hide(status);
	drop_lock();
}

void resil_status_name(struct resil_status_peer *peer, uint32_t id,
		       const char *address)
{
	take_lock();
	*peer = (struct resil_status_peer){peer->kind};
	SET_TEXT(peer->address, resil_span_of(address));
	peer->id = id;
	drop_lock();
}

void resil_status_introduce(struct resil_status_peer *peer,
			    struct resil_span host, struct resil_span rank)
{
	take_lock();
	SET_TEXT(peer->host, host);
	SET_TEXT(peer->rank, rank);
	drop_lock();
}

/* The search ends at that address; another port there gives only the host. */
static bool search(const struct resil_status *status, const char *address,
		   struct resil_text *host, struct resil_text *rank)
{
	const char *port = strrchr(address, ':');
	size_t machine = port ? (size_t) (port - address) + 1 : 0, i;
	const struct resil_status_peer *peer;
	bool is_exact;

	for (i = 0; i < status->peer_count; i++) {
		peer = status->peers[i];
		is_exact =
			!strncmp(peer->address, address, sizeof(peer->address));
		if (!peer->id || !*peer->host ||
		    !(is_exact ||
		      (machine && machine <= sizeof(peer->address) &&
		       !strncmp(peer->address, address, machine))))
			continue;
		*host = resil_text_on(host->buf, host->size);
		resil_text_add(host, "%.*s", (int) sizeof(peer->host),
			       peer->host);
		if (is_exact) {
			resil_text_add(rank, "%.*s", (int) sizeof(peer->rank),
				       peer->rank);
			return true;
		}
	}
	return false;
}

void resil_status_look_up(const char *address, struct resil_text *host,
			  struct resil_text *rank)
{
	struct resil_list *entry;

	take_lock();
	RESIL_LIST_FOREACH(&all, entry) {
		if (search(status_of(entry), address, host, rank))
			break;
	}
	drop_lock();
}
