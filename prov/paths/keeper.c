/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread that looks after a domain while the application computes.  A send
 * that has completed may still have to be posted again, and the peer may be
 * waiting for nothing else.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "paths.h"

#define LOOK_PAUSE    (100 * RESIL_MSEC)
#define HURRIED_PAUSE (2 * RESIL_MSEC)
#define KNOCK_PAUSE   (20 * RESIL_MSEC)
#define LONGEST_STEP  (5 * LOOK_PAUSE)
#define READS	      16

struct paths_keeper {
	struct paths_keeper *prev, *next;
	struct paths_domain *domain;
	pthread_t thread;
	/*
	 * The process that has the thread, which a forked child has not; or 0.
	 */
	pid_t pid;
	/* For asking about interfaces. */
	int sock;
	bool must_stop;
};

static pthread_mutex_t keepers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct paths_keeper *keepers;

uint64_t paths_clock(struct paths_domain *domain)
{
	uint64_t now = resil_now();

	domain->clock += RESIL_MIN(now - domain->clock_read_at, LONGEST_STEP);
	domain->clock_read_at = now;
	return domain->clock;
}

void paths_hurry(struct paths_domain *domain)
{
	if (!atomic_exchange(&domain->is_hurried, true))
		resil_futex_wake(&domain->is_hurried);
}

static void read_interfaces(struct paths_keeper *keeper)
{
	struct paths_domain *domain = keeper->domain;
	struct ifreq request;
	unsigned i;

	domain->paths_up = 0;
	for (i = 0; i < domain->path_count; i++) {
		memset(&request, 0, sizeof(request));
		memcpy(request.ifr_name, domain->paths[i].interface,
		       sizeof(request.ifr_name));
		/* One that cannot be asked is left to the watch on each leg. */
		if (ioctl(keeper->sock, SIOCGIFFLAGS, &request) ||
		    request.ifr_flags & IFF_RUNNING)
			domain->paths_up |= 1U << i;
	}
}

static void look_after(struct paths_hub *hub, bool watches)
{
	int reads = READS;

	while (reads && paths_queues_read(hub))
		reads--;
	if (watches)
		paths_watch(hub, paths_clock(hub->domain));
	paths_serve(hub);

	/* One read may be the application's leavings; more is its absence. */
	if (reads < READS - 1 || hub->restless || hub->strays ||
	    hub->with_chores)
		hub->domain->is_hurried = true;
}

static void *keep(void *arg)
{
	struct paths_keeper *keeper = arg;
	struct paths_domain *domain = keeper->domain;
	uint64_t now, watched_at = 0;
	struct paths_hub *hub;
	bool watches, is_hurried;

	paths_lock(domain);
	while (!keeper->must_stop) {
		now = paths_clock(domain);
		watches = now - watched_at >= KNOCK_PAUSE;
		if (watches) {
			watched_at = now;
			domain->is_hurried = false;
			read_interfaces(keeper);
		}
		DL_FOREACH(domain->hubs, hub) {
			if (hub->is_listening)
				look_after(hub, watches);
		}
		is_hurried = domain->is_hurried;
		paths_unlock(domain);
		resil_futex_wait(&domain->is_hurried, is_hurried,
				 resil_now() + (is_hurried ? HURRIED_PAUSE :
							     LOOK_PAUSE));
		paths_lock(domain);
	}
	paths_unlock(domain);
	return NULL;
}

static void end_thread(struct paths_keeper *keeper, uint64_t end)
{
	if (keeper->pid != getpid() ||
	    !resil_mutex_await(&keeper->domain->lock, end))
		return;
	keeper->must_stop = true;
	paths_hurry(keeper->domain);
	paths_unlock(keeper->domain);
	(void) pthread_join(keeper->thread, NULL);
	keeper->pid = 0;
}

/*
 * libfabric is about to unload the backends.  exit may come with a lock held.
 */
static void stop_all_at_exit(void)
{
	uint64_t end = resil_now() + 2 * RESIL_SEC;
	struct paths_keeper *keeper;

	if (pthread_mutex_trylock(&keepers_lock))
		return;
	DL_FOREACH(keepers, keeper)
		end_thread(keeper, end);
	pthread_mutex_unlock(&keepers_lock);
}

static int enrol(struct paths_keeper *keeper)
{
	static bool stops_at_exit;
	int ret = -FI_ENOMEM;

	pthread_mutex_lock(&keepers_lock);
	if (!stops_at_exit)
		stops_at_exit = !atexit(stop_all_at_exit);
	if (stops_at_exit)
		ret = resil_thread_create(&keeper->thread, keep, keeper);
	if (!ret)
		DL_APPEND(keepers, keeper);
	pthread_mutex_unlock(&keepers_lock);
	return ret;
}

int paths_keeper_start(struct paths_domain *domain)
{
	struct paths_keeper *keeper = calloc(1, sizeof(*keeper));
	int ret;

	if (!keeper)
		return -FI_ENOMEM;
	keeper->domain = domain;
	keeper->pid = getpid();
	keeper->sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	ret = keeper->sock < 0 ? -errno : enrol(keeper);
	if (!ret) {
		domain->keeper = keeper;
		return 0;
	}
	if (keeper->sock >= 0)
		close(keeper->sock);
	free(keeper);
	return ret;
}

void paths_keeper_stop(struct paths_domain *domain)
{
	struct paths_keeper *keeper = domain->keeper;

	pthread_mutex_lock(&keepers_lock);
	DL_DELETE(keepers, keeper);
	pthread_mutex_unlock(&keepers_lock);

	end_thread(keeper, RESIL_NEVER);
	close(keeper->sock);
	free(keeper);
}
