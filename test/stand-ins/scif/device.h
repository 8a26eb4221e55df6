/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The parts of the SCIF test device.  Functions that take an endpoint run
 * under the device lock, and fail by returning a negated errno.
 */
#ifndef SCIFDEV_DEVICE_H
#define SCIFDEV_DEVICE_H

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "abi.h"

/* Defines what the program gets when it calls the C library's "name". */
#define HOOK(type, name, ...)                         \
	__attribute__((visibility("default")))        \
	type hook_##name(__VA_ARGS__) __asm__(#name); \
	type hook_##name(__VA_ARGS__)

#define HOOK_ALIAS(name, original)                                    \
	__attribute__((visibility("default"),                         \
		       alias(#original))) __typeof__(hook_##original) \
		hook_##name __asm__(#name)

/* Looked up at first use, since other libraries' constructors run first. */
#define NEXT(name)                                       \
	({                                               \
		static void *_Atomic found;              \
		if (!found)                              \
			found = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&(name))) found;             \
	})

/* Times are in microseconds. */
#define MILLISECOND INT64_C(1000)
#define SECOND	    (1000 * MILLISECOND)
#define TICK	    (20 * MILLISECOND)
#define NEVER	    INT64_MAX

#define MAX_NODE    256
#define MAX_WINDOWS 256

enum abi {
	ABI_NONE,
	ABI_MPSS3,
	ABI_MAINLINE,
};

/* The environment, as it was when the descriptor was opened. */
struct settings {
	char dir[512];
	uint64_t network;
	enum abi abi;
	uint16_t node;
	bool reorder;
	uint64_t seed;
	int64_t timeout;
};

/* A place in a System V shared memory segment. */
struct pages {
	int segment;
	size_t start;
};

struct extent {
	int64_t offset;
	uint64_t length;
	int protection;
	struct pages pages;
};

struct window {
	/* Changes with the extent, and is 0 while that is being written. */
	atomic_uint serial;
	struct extent extent;
	atomic_bool registered;
	atomic_int mappers;
};

/*
 * One end's half of the memory that a connection shares.  It holds no lock,
 * so a process that is stopped or killed cannot hold up the other.
 */
struct side {
	atomic_uint unread;
	unsigned int write_at, read_at;
	char outgoing[STREAM_CAPACITY];
	atomic_uint jobs_started, copies_landed;
	atomic_int slots_used;
	struct window windows[MAX_WINDOWS];
};

enum owner {
	OURS,
	THEIRS,
};

/* This process's attachment to a window, which also pins its pages. */
struct view {
	unsigned int serial;
	char *base;
	size_t charged;
};

enum state {
	UNBOUND,
	BOUND,
	LISTENING,
	CONNECTING,
	CONNECTED,
};

struct endpoint {
	struct endpoint *prev, *next;
	struct settings settings;
	enum state state;
	/* A Unix socket: readable while bytes wait, hung up with the peer. */
	int fd;
	/* The descriptor, each mapping and each call under way. */
	int holders;
	bool inherited;
	struct port *port;
	struct address peer;

	int64_t connect_deadline;
	int connect_result;
	bool uncollected, connect_ended;

	/* Set between the two steps of an accept. */
	struct endpoint *listener;
	uint64_t token;

	struct side *link, *sides[2];
	struct view views[2][MAX_WINDOWS];
	int ticks_down;
	bool severed;

	struct job *jobs;
	int job_count;
};

struct copy {
	bool to_peer;
	/* The local end is the address if there is one, or else the offset. */
	char *address;
	int64_t local, remote;
	uint64_t length;
};

struct signal {
	bool wanted[2];
	int64_t offset[2];
	uint64_t value[2];
	bool after_peer;
};

/* lock.c */
void device_lock(void);
void device_unlock(void);
bool device_locked(void);
int64_t now(void);
int device_wait(int fd, short events, int64_t duration);
void device_idle(int64_t until);
void device_wake(void);

/* network.c */
enum abi chosen_abi(void);
int settings_read(struct settings *settings);
bool network_has(const char *dir, const char *name);
bool node_is_up(const struct settings *settings, unsigned int node);
bool route_is_up(const struct settings *settings, unsigned int node);
bool memlock_is_enforced(const struct settings *settings);
bool has_capability(int capability);
void wait_out_stall(const struct endpoint *ep);

/* endpoint.c */
extern struct endpoint *endpoints;
int device_open(int flags);
bool is_endpoint(int fd);
struct endpoint *endpoint_new(const struct settings *settings, int fd);
struct endpoint *endpoint_enter(int fd);
void endpoint_leave(struct endpoint *ep);
void endpoint_put(struct endpoint *ep);
int endpoint_close(struct endpoint *ep);
int endpoint_swap_socket(struct endpoint *ep, int fd);
short socket_events(const struct endpoint *ep);
int check_connected(const struct endpoint *ep);

/* port.c */
int port_bind(struct endpoint *ep, int *number);
int port_listen(struct endpoint *ep, int backlog);
int port_dial(const struct endpoint *ep, int fd);
uint16_t port_number(const struct port *port);
struct port *port_share(struct port *port);
void port_put(struct port *port);

/* connect.c */
int connect_call(struct endpoint *ep, struct connect_arg *arg);
void connect_progress(struct endpoint *ep);
int accept_request(struct endpoint *ep, struct accept_arg *arg);
int accept_register(struct endpoint *ep, const uint64_t *token);

/* stream.c */
int stream_call(struct endpoint *ep, struct message_arg *arg, bool sending);

/* poll.c */
int device_poll(struct pollfd *fds, nfds_t count, int timeout_ms);

/* ioctl.c */
int device_ioctl(struct endpoint *ep, unsigned int request, void *arg);

/* memory.c */
void *segment_new(size_t size, int *segment);
void *segment_attach(int segment);
int pages_share(char *address, size_t length, bool writable,
		struct pages *pages);
int pages_map(struct pages pages, char *address, size_t length, int protection);
int checked_copy(void *to, const void *from, size_t length);

/* window.c */
struct span {
	struct window *window;
	struct pages pages;
	char *address;
	size_t length;
};

int window_register(struct endpoint *ep, struct register_arg *arg);
int window_unregister(struct endpoint *ep, const struct unregister_arg *arg);
int window_span(struct endpoint *ep, enum owner owner, int64_t offset,
		uint64_t length, int protection, struct span *span);
int window_check(struct endpoint *ep, enum owner owner, int64_t offset,
		 uint64_t length, int protection);
void windows_release(struct endpoint *ep);

/* mapping.c */
int mapping_add(struct endpoint *ep, char **address, size_t length,
		int protection, int flags, int64_t offset);
void mappings_forget(char *address, size_t length);
void mappings_revoke(const struct endpoint *ep);
void mappings_after_fork(void);

/* rma.c */
int rma_call(struct endpoint *ep, enum call call, const struct copy_arg *arg);
int copy_part(struct endpoint *ep, const struct copy *copy, uint64_t from,
	      uint64_t to);
void signal_store(struct endpoint *ep, const struct signal *signal);
int fence_mark(struct endpoint *ep, const struct mark_arg *arg);
int fence_wait(struct endpoint *ep, uint32_t mark);
int fence_signal(struct endpoint *ep, const struct signal_arg *arg);

/* dma.c */
int dma_queue_copy(struct endpoint *ep, const struct copy *copy, bool ordered);
int dma_queue_signal(struct endpoint *ep, const struct signal *signal);
void dma_land_through(struct endpoint *ep, unsigned int number);
void dma_drain(struct endpoint *ep);
int64_t dma_progress(struct endpoint *ep);

/* worker.c */
int worker_start(void);
void worker_after_fork(void);

static inline bool is_mainline(const struct endpoint *ep)
{
	return ep->settings.abi == ABI_MAINLINE;
}

static inline bool crosses_nodes(const struct endpoint *ep)
{
	return ep->state == CONNECTED && ep->peer.node != ep->settings.node;
}

/* Turns a negated errno into what the C library returns. */
static inline int libc_result(int ret)
{
	if (ret >= 0)
		return ret;
	errno = -ret;
	return -1;
}

#endif
