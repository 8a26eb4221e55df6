/* SPDX-License-Identifier: BSD-2-Clause */
/* What we use of gni's extension, as in fi_ext_gni.h of libfabric 1.20.2, its
 * last release. */
#ifndef RESIL_GNI_EXT_H
#define RESIL_GNI_EXT_H

#include <rdma/fabric.h>

#define GNI_KDREG_DEVICE "/dev/kdreg"
#define GNI_DOMAIN_OPS	 "domain ops 1"

enum gni_domain_value {
	/* An int32_t. */
	GNI_LAZY_DEREGISTRATION = 14,
	/* A char *: "internal", "udreg" or "none".  Fixed by the first
	 * registration. */
	GNI_CACHE_TYPE = 15,
};

struct gni_domain_ops {
	int (*set_val)(struct fid *fid, enum gni_domain_value which,
		       void *value);
	int (*get_val)(struct fid *fid, enum gni_domain_value which,
		       void *value);
	int (*flush_cache)(struct fid *fid);
};

#endif
