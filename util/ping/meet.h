/* SPDX-License-Identifier: BSD-2-Clause */
/* How the processes of one test find each other. */
#ifndef PING_MEET_H
#define PING_MEET_H

#include "channel.h"

#define KEY_SIZE  33
#define MAX_RANKS 16384
#define LOOPBACK  "127.0.0.1"

/* Where the listener is, and what it wants to hear. */
struct venue {
	char host[HOST_SIZE];
	unsigned port;
	char key[KEY_SIZE];
};

struct guest {
	struct channel channel;
	char host[HOST_SIZE];
};

/* Port 0 takes any, and is filled in; "bound" gets the address, in numbers.
 * The socket, or -1 after a complaint. */
int venue_listen(const char *address, unsigned *port, bool needs_network,
		 char bound[HOST_SIZE]);

struct door {
	int listener;
	const char *key;
	const char *host;
	unsigned size;
	uint64_t end;
};

/* Takes ranks 1 to size - 1 into guests[rank], until all are there or the time
 * is up, and closes the listener.  0 or -errno. */
int venue_admit(const struct door *door, struct guest *guests);

struct caller {
	const char *host;
	unsigned rank;
	unsigned size;
};

/* Tries until "end".  False after a complaint. */
bool venue_join(const struct venue *venue, const struct caller *caller,
		uint64_t end, struct guest *listener);

/* Passing the venue from rank 0 to the others through the launcher. */
struct exchange {
	/* Both return 0 or -errno.  *hosts may be set to the job's, to free. */
	int (*publish)(const char *value, uint64_t end, char **hosts);
	int (*look_up)(struct resil_text *value, uint64_t end);
	/* On rank 0, when nobody will look any more. */
	void (*withdraw)(void);
};

extern const struct exchange pmi_exchange, pmix_exchange;

bool pmix_is_there(void);
/* Adds nothing if the launcher does not tell. */
void pmi_job_name(struct resil_text *name, uint64_t end);

enum launcher_kind {
	LAUNCHER_OPEN_MPI,
	LAUNCHER_HYDRA,
	LAUNCHER_SLURM,
	LAUNCHER_OTHER,
};

struct launcher {
	enum launcher_kind kind;
	unsigned rank;
	/* 1 where there is no launcher. */
	unsigned size;
	bool one_node;
	/* This node, by the launcher's name for it. */
	char host[HOST_SIZE];
};

/* False after a complaint. */
bool launcher_read(struct launcher *launcher);
/* NULL if it has none. */
const struct exchange *launcher_exchange(const struct launcher *launcher);
/* Rank 0's host, as far as the variables tell; false if they do not. */
bool launcher_root(const struct launcher *launcher, struct venue *venue);
/*
 * A key, and a port unless there is one, that only this job's ranks work out.
 */
void launcher_derive(const struct launcher *launcher, uint64_t end,
		     struct venue *venue);
/* The same for a server and its client. */
void pair_derive(struct venue *venue);
/* The job's hosts as a host list; NULL if the variables do not tell. */
const char *launcher_hosts(const struct launcher *launcher);

/* root and listen are the user's, or NULL.  For rank 0: the listening socket,
 * or -1 after a complaint; *hosts is the job's host list to free, or NULL. */
int rendezvous_open(const struct launcher *launcher, const char *root,
		    const char *listen, uint64_t end, struct venue *venue,
		    char **hosts);
void rendezvous_close(void);
/* For the others.  False if rank 0 is not to be found. */
bool rendezvous_find(const struct launcher *launcher, const char *root,
		     const char *listen, uint64_t end, struct venue *venue);

#endif
