/* SPDX-License-Identifier: BSD-2-Clause */
/* How much locked memory a stack needs, and what to do with less.  Pure. */
#ifndef RESIL_MEMLOCK_H
#define RESIL_MEMLOCK_H

#include "resil_text.h"

#define RESIL_UNLIMITED UINT64_MAX

/* The values of FI_RESIL_MEMLOCK. */
enum resil_memlock_mode {
	RESIL_MEMLOCK_FIT_IN,
	RESIL_MEMLOCK_STRICT,
	RESIL_MEMLOCK_OFF,
};

struct resil_limit {
	uint64_t soft;
	uint64_t hard;
};

/* What decides how much one RDM endpoint over verbs pins. */
struct resil_pin_shape {
	uint64_t buffer_size;
	/* For each connection; or for all of them, if they are shared. */
	uint64_t receives;
	bool shared_receives;
	uint64_t sends;
	uint64_t connections;
	/* Failover may open a second HCA port. */
	bool has_standby;
	/* Real adapters pin their queues; Soft-RoCE does not. */
	bool pins_queues;
	uint64_t page;
	/* If not 0, the endpoint is libfabric's rxm, with this
	 * FI_UNIVERSE_SIZE. */
	uint64_t rxm_universe;
};

/* What a process that is short of locked memory may pin, in bytes. */
struct resil_budget {
	uint64_t total;
	/* The part of it that the program's own memory may take. */
	uint64_t whole;
};

/*
 * An endpoint's buffers: at first, at least, and how many are added at a time.
 */
#define RESIL_BUFFER_SIZE	   16384
#define RESIL_SHARED_RECEIVES	   128
#define RESIL_MOST_SHARED_RECEIVES 4096
#define RESIL_SEND_BUFFERS	   64
#define RESIL_FEWEST_BUFFERS	   3
#define RESIL_POOL_STEP		   32
/* A connection's send queue: as a rule, and within a budget. */
#define RESIL_SENDS	128
#define RESIL_FIT_SENDS 32

/* What a standby rail starts with. */
#define RESIL_STANDBY_BUFFERS 32

enum resil_memlock_plan {
	RESIL_PLAN_FULL,
	RESIL_PLAN_FIT,
	RESIL_PLAN_REFUSE,
};

/* The bytes from one buffer of the pool to the next. */
uint64_t resil_buffer_stride(uint64_t buffer_size);
/* Beyond those at first, for receives and again for sends. */
uint64_t resil_extra_buffers(uint64_t connections);
/* For each connection, where they cannot be shared. */
uint64_t resil_unshared_receives(uint64_t buffer_size, uint64_t connections);

uint64_t resil_memlock_need(const struct resil_pin_shape *shape);
/* The need, and room to pin the messages themselves. */
uint64_t resil_memlock_comfort(const struct resil_pin_shape *shape);
/* The least with which a budget can be made. */
uint64_t resil_memlock_least(const struct resil_pin_shape *shape);
/* Fills in *budget for RESIL_PLAN_FIT. */
enum resil_memlock_plan resil_memlock_plan(const struct resil_pin_shape *shape,
					   enum resil_memlock_mode mode,
					   uint64_t available,
					   struct resil_budget *budget);

/* What hints at who set this process's limits. */
struct resil_launch_facts {
	bool slurm;
	bool container;
	bool ssh;
	/* PAM registered a login session. */
	bool session;
	/* The content of /proc/self/cgroup. */
	const char *cgroup;
};

struct resil_limit_names {
	const char *systemd;
	const char *pam;
	const char *slurm;
	char ulimit;
};

extern const struct resil_limit_names resil_memlock_names, resil_files_names;

/* How to lift the limit, in the place that it came from. */
void resil_limit_fix(const struct resil_limit_names *names,
		     const struct resil_limit *limit,
		     const struct resil_launch_facts *facts,
		     struct resil_text *fix);
/* That place, as far as it can be told. */
void resil_text_limit_source(struct resil_text *text,
			     const struct resil_launch_facts *facts);
/* "the limit is 64 KiB (soft and hard)" */
void resil_text_memlock(struct resil_text *text,
			const struct resil_limit *limit);

#endif
