/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a stack departs from the man pages, and so is spared a feature. */
#include "program.h"

#define ON(stack)	     (1U << (stack))
#define FROM(major, minor)   FI_VERSION(major, minor), UINT32_MAX
#define BEFORE(major, minor) 0, FI_VERSION(major, minor)
#define ALWAYS		     FROM(0, 0)

static const struct {
	unsigned int stacks;
	/* From this release, and before that one. */
	uint32_t from, before;
	enum feature feature;
} faults[] = {
	/* A claim takes only the first segment of 16 to 128 KiB. */
	{ON(PLAIN_RXM), BEFORE(2, 1), CLAIM_OF_SEGMENTS},
	/* A sender that waits for the receiver never hears of it. */
	{ON(PLAIN_RXM), ALWAYS, DISCARD_OF_LONG},
	/*
	 * olen is 0 (1.17), or segments crash (1.22) or complete twice (2.6).
	 */
	{ON(PLAIN_RXM), ALWAYS, TRUNCATION},
	/* The buffer is released while a long message still goes into it. */
	{ON(PLAIN_RXM), BEFORE(2, 1), LONG_MULTI_RECEIVE},
	/* What is left of the buffer moves ahead of earlier receives. */
	{ON(PLAIN_RXM), BEFORE(2, 1), MULTI_BEHIND_RECEIVES},
	/* A peek's entry lacks FI_REMOTE_CQ_DATA. */
	{ON(PLAIN_RXM), BEFORE(2, 1), PEEK_DATA},
	/* Both crash. */
	{ON(PLAIN_RXM), FROM(2, 1), DIRECTED_UNTAGGED},
	{ON(PLAIN_RXM), FROM(2, 1), CANCEL_OF_DIRECTED},
	/* The directed receive takes the earlier one's message. */
	{ON(PLAIN_RXM), FROM(2, 1), DIRECTED_BEHIND_WILDCARD},

	/* It offers none. */
	{ON(TCP_RDM), ALWAYS, ATOMICS},
	/* Later messages from that sender wait until it has been matched. */
	{ON(TCP_RDM), ALWAYS, UNEXPECTED_UNTAGGED},
	/* So they do while the sender is not in the address vector. */
	{ON(TCP_RDM), ALWAYS, LATE_INSERT},
	/* Later messages from that sender do not arrive. */
	{ON(TCP_RDM), ALWAYS, TRUNCATION},
	/* The source is ignored. */
	{ON(TCP_RDM), ALWAYS, DIRECTED_UNTAGGED},
	/* A multi-receive buffer loses its FI_COMPLETION. */
	{ON(TCP_RDM), ALWAYS, SELECTIVE},
};

unsigned int spared_features(enum stack stack)
{
	unsigned int spared = (unsigned int) number_from("TEST_SPARE", 0);
	int i;

	for (i = 0; i < COUNT(faults); i++) {
		if (faults[i].stacks & ON(stack) &&
		    fi_version() >= faults[i].from &&
		    fi_version() < faults[i].before)
			spared |= faults[i].feature;
	}
	return spared;
}
