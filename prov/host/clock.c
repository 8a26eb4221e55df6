/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "resil_host.h"

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = {0};

	(void) clock_gettime(clock, &now);
	return (uint64_t) now.tv_sec * RESIL_SEC + (uint64_t) now.tv_nsec;
}

uint64_t resil_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t resil_coarse_now(void)
{
	return read_clock(CLOCK_MONOTONIC_COARSE);
}

uint32_t resil_random(void)
{
	uint64_t mixed;
	uint32_t value;

	if (getrandom(&value, sizeof(value), GRND_NONBLOCK) == sizeof(value))
		return value;

	mixed = resil_now() ^ (uint64_t) getpid() << 32;
	return (uint32_t) (mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

int resil_ms_until(uint64_t time)
{
	uint64_t now;

	if (time == RESIL_NEVER)
		return -1;

	now = resil_now();
	if (time <= now)
		return 0;
	return (int) RESIL_MIN((time - now - 1) / RESIL_MSEC + 1, INT_MAX);
}

uint64_t resil_timeout_end(int timeout_ms)
{
	if (timeout_ms < 0)
		return RESIL_NEVER;
	return resil_now() + (uint64_t) timeout_ms * RESIL_MSEC;
}

int resil_sleep_on(int fd, uint64_t end)
{
	struct pollfd pollfd = {.fd = fd, .events = POLLIN};
	int ret = poll(&pollfd, 1, resil_ms_until(end));

	if (ret < 0)
		return -errno;
	return ret ? 0 : -EAGAIN;
}
