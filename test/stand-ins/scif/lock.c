/* SPDX-License-Identifier: BSD-2-Clause */
/* One lock for the whole process, and the ways to sleep without it. */
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "device.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wakeup;
static _Thread_local bool held;
static _Thread_local int cancel_state;

void device_lock(void)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	held = true;
	pthread_mutex_lock(&lock);
}

void device_unlock(void)
{
	pthread_mutex_unlock(&lock);
	held = false;
	pthread_setcancelstate(cancel_state, NULL);
}

/* The hooks let the device's own calls through. */
bool device_locked(void)
{
	return held;
}

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

static struct timespec to_timespec(int64_t time)
{
	return (struct timespec){time / SECOND, time % SECOND * 1000};
}

/* With fd -1 it only sleeps.  Returns 0, or -EINTR after a signal. */
int device_wait(int fd, short events, int64_t duration)
{
	struct pollfd entry = {fd, events};
	struct timespec limit = to_timespec(duration);
	int ret;

	pthread_mutex_unlock(&lock);
	ret = ppoll(&entry, 1, &limit, NULL) < 0 ? -EINTR : 0;
	pthread_mutex_lock(&lock);
	return ret;
}

/* For the worker.  A semaphore, unlike a condition, is sound after a fork. */
void device_idle(int64_t until)
{
	struct timespec limit = to_timespec(until);

	pthread_mutex_unlock(&lock);
	sem_clockwait(&wakeup, CLOCK_MONOTONIC, &limit);
	pthread_mutex_lock(&lock);
	while (!sem_trywait(&wakeup))
		;
}

void device_wake(void)
{
	sem_post(&wakeup);
}

__attribute__((constructor)) static void init_wakeup(void)
{
	sem_init(&wakeup, 0, 0);
}
