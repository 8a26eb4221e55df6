/* SPDX-License-Identifier: BSD-2-Clause */
/* Nothing that a peer sends is used before it has passed these checks. */
#include "wire.h"

static bool window_is_valid(const struct scif_hello *hello)
{
	uint32_t size = hello->ring_size;

	return size >= SCIF_LEAST_RING && size <= SCIF_FULL_RING &&
	       !(size & (size - 1)) && hello->window >= 0 &&
	       hello->window % SCIF_PAGE == 0 &&
	       hello->window <= INT64_MAX - (SCIF_PAGE + size - 1);
}

bool scif_hello_is_valid(const struct scif_hello *hello)
{
	if (hello->magic != SCIF_MAGIC || hello->version != SCIF_VERSION ||
	    hello->data_len > sizeof(hello->data))
		return false;
	if (hello->kind == SCIF_HELLO_REQUEST ||
	    hello->kind == SCIF_HELLO_ACCEPT)
		return window_is_valid(hello);
	return hello->kind == SCIF_HELLO_REJECT ||
	       hello->kind == SCIF_HELLO_OTHER_HOST;
}

bool scif_frame_is_valid(const struct scif_frame *frame, size_t room,
			 const struct scif_inbound *inbound)
{
	if (frame->type < SCIF_FRAME_SEND ||
	    frame->type > SCIF_FRAME_READ_REPLY ||
	    frame->flags & ~(SCIF_FRAME_HAS_DATA | SCIF_FRAME_CONFIRM |
			     SCIF_FRAME_LENT) ||
	    frame->window < 0 ||
	    frame->len > (uint64_t) (INT64_MAX - frame->window) + 1 ||
	    scif_frame_size(frame) > room || frame->left > INT64_MAX ||
	    (frame->type == SCIF_FRAME_READ && frame->len))
		return false;
	return !inbound->left || (frame->type == inbound->type &&
				  frame->len + frame->left == inbound->left);
}
