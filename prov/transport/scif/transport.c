/* SPDX-License-Identifier: BSD-2-Clause */
/* The SCIF backend as the msg layer and the front see it, and its faults in
 * words.
 */
#include "resil_limits.h"
#include "scif.h"

static bool scif_is_usable(struct resil_finding *why_not)
{
	struct scif_device device;
	int ret;

	do {
		ret = scif_device_find(&device);
	} while (resil_files_raised(ret));
	if (!ret && device.node_count)
		return scif_memlock_allows(&device, why_not);

	why_not->cause = ret == -EACCES || ret == -EPERM ? RESIL_SCIF_DENIED :
							   RESIL_SCIF_NO_DEVICE;
	resil_text_add(&why_not->text, "scif is unusable: ");
	if (ret == -ENOENT)
		resil_text_add(&why_not->text,
			       "there is no " RESIL_SCIF_MPSS3_PATH
			       " and no " RESIL_SCIF_MAINLINE_PATH);
	else if (ret)
		resil_text_add(&why_not->text, "%s: %s", device.path,
			       fi_strerror(-ret));
	else
		resil_text_add(&why_not->text,
			       "%s has no nodes, since it has found no card",
			       device.path);
	return false;
}

static void scif_judge(const struct resil_wire *wire,
		       struct resil_failure *failure)
{
	failure->rejected = failure->err == FI_ECONNREFUSED &&
			    failure->prov_errno == SCIF_REJECTED;
	/*
	 * Locked memory that is about to be given back, or no thread to be had.
	 */
	if (failure->err == FI_EAGAIN)
		failure->passing = true;
}

static enum resil_cause explain_by_card(enum resil_card_health health,
					enum resil_cause cause)
{
	if (health == RESIL_CARD_ABSENT)
		return RESIL_SCIF_NO_NODE;
	return health == RESIL_CARD_DOWN || health == RESIL_CARD_STARTING ?
		       RESIL_SCIF_CARD_DOWN :
		       cause;
}

static enum resil_cause scif_explain(const struct resil_addr *dest,
				     const struct resil_failure *failure,
				     enum resil_cause cause,
				     struct resil_text *observed)
{
	struct resil_scif_name peer;
	RESIL_TEXT(card, 300);

	if (!resil_scif_name_of(dest->bytes, dest->len, &peer))
		return cause;
	if (failure->err == ENOTUNIQ) {
		resil_text_add(observed, "that address is of another machine");
		return RESIL_SCIF_OTHER_HOST;
	}
	if (failure->err == EPROTO) {
		resil_text_add(observed, "what listens there is not resil, or "
					 "not this version of it");
		return RESIL_SCIF_BROKEN;
	}

	cause = explain_by_card(resil_card_health(peer.node, &card), cause);
	resil_text_add(observed, "%s", card.buf);
	if (cause == RESIL_CONNECT_REFUSED)
		resil_text_add(observed, "%s, but nothing listens on that port",
			       card.len ? "" : "the node is up");
	else if (cause == RESIL_CONNECT_NO_ANSWER)
		resil_text_add(observed, "%sthe node does not answer",
			       card.len ? ", but " : "");
	else if (cause == RESIL_CONNECT_REJECTED)
		resil_text_add(observed, "%sthe peer rejects the request",
			       card.len ? ", but " : "");
	return cause;
}

const struct resil_transport resil_scif_transport = {
	.rdm_over_msg = true,
	.always_waitable = true,
	.empty_write_flushes = true,
	.target_takes_part = true,
	.getinfo = scif_getinfo,
	.fabric = scif_fabric_open,
	.is_usable = scif_is_usable,
	.judge = scif_judge,
	.explain = scif_explain,
	.pulse = resil_pulse_by_getpeer,
};
