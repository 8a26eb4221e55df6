/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "conn.h"

#define PORT_WAIT RESIL_SEC

static atomic_int closing, closing_windows;

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static struct scif_conn *all;

static void lock_all(void)
{
	pthread_mutex_lock(&all_lock);
}

static void unlock_all(void)
{
	pthread_mutex_unlock(&all_lock);
}

/*
 * There is no shutdown, so a child's copy would hide our close from the peer.
 */
static void close_in_child(void)
{
	struct scif_conn *conn;

	DL_FOREACH(all, conn) {
		if (conn->end.fd >= 0)
			close(conn->end.fd);
		conn->end.fd = -1;
	}
	closing = closing_windows = 0;
	unlock_all();
}

static void watch_forks(void)
{
	(void) pthread_atfork(lock_all, unlock_all, close_in_child);
}

bool scif_is_freeing_windows(void)
{
	return closing_windows;
}

static void free_window(struct scif_conn *conn)
{
	(void) munmap(conn->control, SCIF_PAGE + conn->ring_size);
	scif_budget_give(conn->ring_size);
	conn->control = NULL;
}

static void *destroy(void *arg)
{
	struct scif_conn *conn = arg;
	struct scif_retiree *retiree, *next;

	lock_all();
	DL_DELETE(all, conn);
	unlock_all();
	LL_FOREACH_SAFE(conn->retirees, retiree, next)
		free(retiree);
	/* First, since a mapping would keep the connection up. */
	if (conn->mapped)
		(void) munmap(conn->mapped,
			      SCIF_PAGE + conn->peer_hello.ring_size);
	if (conn->end.fd >= 0)
		close(conn->end.fd);
	if (conn->control) {
		free_window(conn);
		closing_windows--;
	}
	pthread_mutex_destroy(&conn->lock);
	free(conn);
	closing--;
	return NULL;
}

void scif_conn_close(struct scif_conn *conn)
{
	bool busy;

	if (!conn)
		return;
	closing++;
	if (conn->control)
		closing_windows++;
	pthread_mutex_lock(&conn->lock);
	busy = conn->errand;
	conn->abandoned = true;
	pthread_mutex_unlock(&conn->lock);

	/* Only the close of a connected descriptor waits for the other node. */
	if (!busy && (!conn->reached || resil_thread_start(destroy, conn)))
		(void) destroy(conn);
}

int scif_conn_open(const struct scif_device *device, struct scif_conn **result)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct scif_conn *conn = calloc(1, sizeof(*conn));
	int ret;

	if (!conn)
		return -ENOMEM;
	ret = -pthread_mutex_init(&conn->lock, NULL);
	if (ret) {
		free(conn);
		return ret;
	}

	conn->device = *device;
	ret = scif_open(device, &conn->end);
	(void) pthread_once(&once, watch_forks);
	lock_all();
	DL_APPEND(all, conn);
	unlock_all();
	if (ret)
		scif_conn_close(conn);
	else
		*result = conn;
	return ret;
}

int scif_conn_make_window(struct scif_conn *conn)
{
	int ret = scif_budget_take(&conn->device);
	void *memory;

	if (ret < 0)
		return ret;
	conn->ring_size = (uint32_t) ret;
	memory = mmap(NULL, SCIF_PAGE + conn->ring_size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED) {
		scif_budget_give(conn->ring_size);
		return -ENOMEM;
	}

	/* After a fork, our next store would move us off the pinned page. */
	conn->control = memory;
	if (!madvise(memory, SCIF_PAGE + conn->ring_size, MADV_DONTFORK))
		return 0;
	ret = -errno;
	free_window(conn);
	return ret;
}

/* A port that this process has just closed is free only a moment later. */
int scif_conn_bind(struct scif_conn *conn, uint16_t *port)
{
	uint64_t end = resil_now() + PORT_WAIT;
	bool may_come_free;
	int ret;

	for (;;) {
		may_come_free = closing;
		ret = scif_bind(conn->end, port);
		if (ret != -EADDRINUSE || !may_come_free || resil_now() > end)
			return ret;
		(void) nanosleep(&(struct timespec){.tv_nsec = RESIL_MSEC},
				 NULL);
	}
}

static void *run_errand(void *arg)
{
	struct scif_conn *conn = arg;
	bool abandoned;
	int ret;

	/* Retirees may come while it ends. */
	for (;;) {
		ret = conn->errand(conn);
		pthread_mutex_lock(&conn->lock);
		if (!conn->retirees)
			break;
		pthread_mutex_unlock(&conn->lock);
	}
	conn->errand = NULL;
	conn->result = ret;
	abandoned = conn->abandoned;
	if (!abandoned && conn->notify_fd >= 0)
		(void) eventfd_write(conn->notify_fd, 1);
	pthread_mutex_unlock(&conn->lock);
	return abandoned ? destroy(conn) : NULL;
}

int scif_errand_start(struct scif_conn *conn,
		      int (*errand)(struct scif_conn *conn), int notify_fd)
{
	int ret;

	conn->errand = errand;
	conn->notify_fd = notify_fd;
	ret = resil_thread_start(run_errand, conn);
	if (ret)
		conn->errand = NULL;
	return ret;
}

int scif_errand_result(struct scif_conn *conn)
{
	int ret;

	pthread_mutex_lock(&conn->lock);
	ret = conn->errand ? -EINPROGRESS : conn->result;
	pthread_mutex_unlock(&conn->lock);
	return ret;
}

static int unregister_one(struct scif_conn *conn)
{
	struct scif_retiree *retiree;

	pthread_mutex_lock(&conn->lock);
	retiree = conn->retirees;
	conn->retirees = retiree->next;
	pthread_mutex_unlock(&conn->lock);

	(void) scif_unregister(conn->end, retiree->offset, retiree->len);
	free(retiree);
	return 0;
}

/* Without a thread to be had, it waits for the next one or for the close. */
void scif_conn_retire(struct scif_conn *conn, struct scif_retiree *retiree)
{
	pthread_mutex_lock(&conn->lock);
	LL_PREPEND(conn->retirees, retiree);
	if (!conn->errand)
		(void) scif_errand_start(conn, unregister_one, -1);
	pthread_mutex_unlock(&conn->lock);
}
