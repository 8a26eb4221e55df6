/* SPDX-License-Identifier: BSD-2-Clause */
/* Small attributes under /sys and /proc, and the parts of an inventory. */
#ifndef RESIL_SYSFS_H
#define RESIL_SYSFS_H

#include <dirent.h>

#include "resil_inventory.h"

struct resil_path {
	char text[512];
};

/* For a file or folder within another. */
RESIL_PRINTF(2, 3)
struct resil_path resil_path_in(const char *folder, const char *format, ...);

struct resil_attribute {
	char text[256];
};

/* Without the line end; empty if it cannot be read. */
struct resil_attribute resil_attribute(const char *folder, const char *name);
long resil_attribute_number(const char *folder, const char *name,
			    long otherwise);
/* Calls back for each entry in natural order, until one returns an error. */
int resil_each_entry(const char *folder,
		     int (*visit)(const char *name, void *arg), void *arg);
/* For a folder under /sys/class/infiniband. */
bool resil_is_efa(const char *folder);
/* From a device's local_cpulist. */
void resil_read_locality(const char *folder, struct resil_port *port);

struct resil_scan {
	struct resil_inventory *inventory;
	const struct resil_host_view *view;
};

/* A new, empty port at the end; NULL without memory. */
struct resil_port *resil_scan_add(struct resil_scan *scan, const char *name);
void resil_scan_add_address(const struct resil_scan *scan,
			    struct resil_port *port,
			    struct resil_address address);
int resil_scan_hcas(struct resil_scan *scan);

#endif
