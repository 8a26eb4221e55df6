/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: hold COUNT [fork|thread]
 *
 * A rank that hangs with COUNT queue pairs.  With "fork" it dies instead, and
 * leaves a child with its descriptors; with "thread" they are made by a thread
 * that ends.  Prints the pid that stays.
 */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *make_queues(void *how_many)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context =
		list && *list ? ibv_open_device(*list) : NULL;
	struct ibv_qp_init_attr attr = {.cap = {1, 1, 1, 1},
					.qp_type = IBV_QPT_RC};
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	long count = strtol(how_many, NULL, 10);

	if (!pd)
		_exit(1);
	attr.send_cq = attr.recv_cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	while (count--) {
		if (!attr.send_cq || !ibv_create_qp(pd, &attr))
			_exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	pthread_t thread;

	if (argc < 2)
		return 1;
	if (strcmp(mode, "thread") != 0)
		(void) make_queues(argv[1]);
	else if (pthread_create(&thread, NULL, make_queues, argv[1]) ||
		 pthread_join(thread, NULL))
		return 1;
	if (!strcmp(mode, "fork") && fork())
		_exit(0);
	printf("%d\n", getpid());
	if (fclose(stdout))
		return 1;
	sleep(600);
	return 0;
}
