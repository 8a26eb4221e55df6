/* SPDX-License-Identifier: BSD-2-Clause */
/* Wait objects that are descriptors. */
#ifndef RESIL_WAIT_H
#define RESIL_WAIT_H

#include "resil_abi.h"

int resil_epoll_add(int epoll_fd, int fd);
int resil_epoll_add_fid(int epoll_fd, struct fid *fid);
/* Answers FI_GETWAIT and FI_GETWAITOBJ with a single descriptor. */
int resil_getwait(int fd, enum fi_wait_obj wait_obj, int command, void *arg);

#endif
