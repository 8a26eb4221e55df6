/* SPDX-License-Identifier: BSD-2-Clause */
/* Which process of a node prints a message, and the wait until it is read. */
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report.h"

#define LONGEST_WAIT (500 * RESIL_MSEC)

/*
 * The first process of a job on this node to bind a name prints for all.  An
 * abstract socket dies with its owner, so it leaves nothing behind and cannot
 * silence a later run.  When in doubt, print.
 */
bool resil_delivery_claim(struct resil_delivery *delivery,
			  const struct resil_event *event,
			  const struct resil_job *job)
{
	struct sockaddr_un *name = &delivery->name;
	struct resil_text path =
		resil_text_on(name->sun_path + 1, sizeof(name->sun_path) - 1);
	uint64_t hash = RESIL_HASH_START;
	int fd;

	if (!job->id && !job->rank)
		return true;

	hash = resil_hash_text(hash, job->id ? job->id : "");
	hash = resil_hash_text(hash, job->step ? job->step : "");
	if (!resil_causes[event->cause].for_any_peer)
		hash = resil_hash_text(hash,
				       event->peer ? event->peer : event->text);
	name->sun_family = AF_UNIX;
	/* A launcher that gives no job id is the parent of all its ranks. */
	resil_text_add(&path, "resil/%u/%d/%llx/%s", getuid(),
		       job->id ? 0 : getppid(), (unsigned long long) hash,
		       resil_causes[event->cause].id);

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return true;
	if (!bind(fd, (struct sockaddr *) name, sizeof(*name))) {
		delivery->claim = fd;
		return true;
	}

	delivery->is_left_to_another = errno == EADDRINUSE;
	close(fd);
	return !delivery->is_left_to_another;
}

/* The owner of a claim listens once its message has been read. */
static bool is_unread(const struct resil_delivery *delivery)
{
	bool is_refused;
	int bytes, fd;

	if (delivery->is_written)
		return !ioctl(STDERR_FILENO, FIONREAD, &bytes) && bytes;

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return false;
	is_refused = connect(fd, (const struct sockaddr *) &delivery->name,
			     sizeof(delivery->name)) &&
		     errno == ECONNREFUSED;
	close(fd);
	return is_refused;
}

static void await_reader(const struct resil_delivery *delivery)
{
	/* Some programs read the pipe only at the end; wait for those once. */
	static atomic_bool has_timed_out;
	uint64_t end = resil_now() + LONGEST_WAIT;
	struct stat status;

	if (fstat(STDERR_FILENO, &status) || !S_ISFIFO(status.st_mode))
		return;
	while (!has_timed_out && is_unread(delivery)) {
		if (resil_now() >= end)
			has_timed_out = true;
		else
			(void) poll(NULL, 0, 1);
	}
}

/*
 * MPI aborts on an error, and MPICH's launcher may then exit before it has read
 * what is in the ranks' pipes.  What it has read goes ahead of the abort.
 */
void resil_delivery_finish(const struct resil_delivery *delivery,
			   const struct resil_event *event)
{
	if (resil_causes[event->cause].level == RESIL_ERROR &&
	    (delivery->is_written || delivery->is_left_to_another))
		await_reader(delivery);
	if (delivery->claim >= 0)
		(void) listen(delivery->claim, 0);
}
