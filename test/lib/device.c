/* SPDX-License-Identifier: BSD-2-Clause */
#include <sys/mman.h>

#include "device.h"

void device_map(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

	setenv("FI_PROVIDER_PATH",
	       format("%s:%s", getenv("FI_PROVIDER_PATH"), STAND_INS), 1);
	MUST(mmap(DEVICE_BASE, 2 * DEVICE_SIZE, PROT_READ | PROT_WRITE, flags,
		  -1, 0) == DEVICE_BASE);
	OK(mprotect(DEVICE_BASE, DEVICE_SIZE, PROT_NONE));
}

struct fid_mr *device_register(struct node *node)
{
	struct device_dmabuf dmabuf = {-1, 0, DEVICE_SIZE, DEVICE_BASE};
	struct iovec iov = {DEVICE_BASE, DEVICE_SIZE};
	struct {
		struct fi_mr_attr attr;
		uint64_t newer_fields[8];
	} roomy = {{&iov, 1,
		    FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ |
			    FI_REMOTE_WRITE,
		    .requested_key = 999}};
	uint64_t flags = 0;
	struct fid_mr *mr;

	roomy.attr.iface = FI_HMEM_CUDA;
	if (node->type == FI_EP_MSG) {
		roomy.attr.mr_iov = (struct iovec *) &dmabuf;
		flags = DEVICE_MR_DMABUF;
	}
	OK(fi_mr_regattr(node->domain, &roomy.attr, flags, &mr));
	return mr;
}
