/* SPDX-License-Identifier: BSD-2-Clause */
/* When RDM endpoints are those of libfabric's own rxm, of whose insides resil
 * knows nothing. */
#include "front.h"

/* Before this release, rxm's FI_CLAIM takes only a message's first segment. */
#define CLAIMS_SEGMENTS FI_VERSION(2, 1)

static atomic_bool was_offered, has_lnx;

const char *resil_rxm_reason(const struct fi_info *info)
{
	if (resil_settings()->rdm == RESIL_RDM_RXM)
		return "FI_RESIL_RDM is rxm";
	if (!info)
		return NULL;
	if (info->caps & FI_COLLECTIVE)
		return "the program asks for FI_COLLECTIVE";
	/* MPICH asks for every capability that it sees, and uses few. */
	if (info->caps & FI_PEER && has_lnx)
		return "lnx shares its queues with it";
	/* Hints with every mode only say that anything will do. */
	if (info->mode & RESIL_BUFFERED_RECV && !(info->mode & 1))
		return "the program asks for FI_BUFFERED_RECV";
	if (info->ep_attr && info->ep_attr->protocol == FI_PROTO_RXM_TCP)
		return "FI_OFI_RXM_ENABLE_PASSTHRU is set";
	return NULL;
}

void resil_rxm_note_offer(void)
{
	was_offered = true;
}

void resil_rxm_note_lnx(void)
{
	has_lnx = true;
}

bool resil_rxm_was_offered(void)
{
	return was_offered;
}

int resil_rxm_fabric(const char *backend, struct fi_fabric_attr attr,
		     struct fid_fabric **fabric, void *context)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);

	resil_msg_rxm_name(backend, RESIL_OWNER_RXM, &name);
	attr.prov_name = name.buf;
	attr.prov_version = 0;
	attr.fabric = NULL;
	return resil_open_fabric(&attr, fabric, context);
}

void resil_rxm_warn(const struct fi_info *info)
{
	resil_report(
		RESIL_RXM_IN_USE,
		"using libfabric's rxm, since %s: there is no failover and no "
		"memlock budget, and what waits for a lost peer may hang%s",
		resil_rxm_reason(info),
		fi_version() < CLAIMS_SEGMENTS ?
			"; in this libfabric, a matched probe of 16 to 128 KiB "
			"gives wrong data unless FI_OFI_RXM_SAR_LIMIT=0" :
			"");
}
