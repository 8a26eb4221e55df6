/* SPDX-License-Identifier: BSD-2-Clause */
#include <pthread.h>
#include <signal.h>

#include "resil_host.h"

int resil_thread_create(pthread_t *thread, void *(*body)(void *arg), void *arg)
{
	sigset_t all, before;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(thread, NULL, body, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -ret;
}

int resil_thread_start(void *(*body)(void *arg), void *arg)
{
	pthread_t thread;
	int ret = resil_thread_create(&thread, body, arg);

	if (!ret)
		(void) pthread_detach(thread);
	return ret;
}
