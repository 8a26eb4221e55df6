/* SPDX-License-Identifier: BSD-2-Clause */
/* The address of an endpoint that has several paths.  Pure. */
#ifndef RESIL_PATH_NAME_H
#define RESIL_PATH_NAME_H

#include "resil_port.h"

#define RESIL_MAX_PATHS 3

/* The most that MPI has room for, and the same for every rank. */
#define RESIL_PATH_NAME_SIZE 64
#define RESIL_PATHS_VERSION  1

enum resil_path_kind {
	RESIL_PATH_NONE,
	RESIL_PATH_VERBS,
	RESIL_PATH_TCP,
	/* A plain sockaddr does not say. */
	RESIL_PATH_EITHER,
};

struct resil_path_end {
	enum resil_path_kind kind;
	/* The prefix is known only of our own. */
	struct resil_ip ip;
	uint16_t port;
};

/* All of one family.  RDM knows the endpoint by the first. */
struct resil_path_name {
	struct resil_path_end ends[RESIL_MAX_PATHS];
};

/* It starts as the first end's sockaddr, with a mark in bytes that are
 * otherwise 0. */
void resil_path_name_pack(const struct resil_path_name *name,
			  uint8_t packed[RESIL_PATH_NAME_SIZE]);
/* Reads no more than a sockaddr. */
bool resil_path_name_is_marked(const void *raw);
/*
 * Also takes a plain sockaddr.  Returns the length of what it read, -EINVAL, or
 * -EPROTONOSUPPORT for another version's name.
 */
int resil_path_name_parse(const void *raw, struct resil_path_name *name);

#endif
