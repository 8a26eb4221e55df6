/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a program can ask of the resil provider.  See fi_resil(7).
 *
 * Link with libresil, or take the same functions from fi_open_ops() on a
 * fabric or domain of resil's, which needs no linking.
 */
#ifndef FI_EXT_RESIL_H
#define FI_EXT_RESIL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FI_RESIL_OPS_1 "resil ops 1"

struct fi_resil_cause {
	/* Stable, such as "connect-refused". */
	char id[64];
	char text[1024];
	char fix[512];
};

/* Totals for the process.  Later versions add fields only at the end. */
struct fi_resil_counters {
	uint64_t connect_attempts;
	uint64_t connect_failures;
	uint64_t connections;
	uint64_t errors;
	uint64_t warnings;
	/* Of connections to another path, or back, with failover. */
	uint64_t moves;
};

/*
 * The latest error or warning in this process, printed or not.
 * Returns 0, -FI_ENOENT if there was none, or -FI_EINVAL for NULL.
 */
int fi_resil_last_cause(struct fi_resil_cause *cause);

/* Pass sizeof(*counters).  Returns 0, or -FI_EINVAL for NULL. */
int fi_resil_get_counters(struct fi_resil_counters *counters, size_t size);

struct fi_resil_ops {
	size_t size;
	int (*last_cause)(struct fi_resil_cause *cause);
	int (*get_counters)(struct fi_resil_counters *counters, size_t size);
};

#ifdef __cplusplus
}
#endif

#endif
