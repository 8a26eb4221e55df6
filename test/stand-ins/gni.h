/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef STAND_IN_GNI_H
#define STAND_IN_GNI_H

/* An inject of this size gets -FI_EAGAIN for ever. */
#define STAND_IN_REFUSED_SIZE 13

#endif
