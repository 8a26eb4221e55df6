/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a connection goes on over a new MSG endpoint of the backend.  Each is
 * ordered and reliable, so counts of packets are enough.  Pure;
 * docs/failover.md describes it.
 */
#ifndef RESIL_RESUME_H
#define RESIL_RESUME_H

#include "resil.h"

enum resil_resume_phase {
	RESIL_ATTACHED,
	/* The last endpoint is closed, and all that it delivered is counted. */
	RESIL_DETACHED,
	/* We have asked to resume. */
	RESIL_ASKING,
	/* We have accepted the peer's request, and wait for the backend. */
	RESIL_ANSWERING,
};

/* All zeroes for a new connection.  The counts wrap round. */
struct resil_resume {
	/* Those from "confirmed" to "sent" may or may not have arrived. */
	uint32_t sent, confirmed;
	/* "told" is what the peer was last sent of "received". */
	uint32_t received, told;
	/* Of the latest request that we have made or accepted. */
	uint32_t epoch;
	enum resil_resume_phase phase;
};

/* How many more packets the peer's count confirms; -1 if it is impossible. */
static inline int32_t resil_resume_news(const struct resil_resume *resume,
					uint32_t count)
{
	int32_t news = (int32_t) (count - resume->confirmed);

	if (news <= 0)
		return 0;
	return (uint32_t) news <= resume->sent - resume->confirmed ? news : -1;
}

void resil_resume_detach(struct resil_resume *resume);
/* Takes the next epoch.  A planned move outranks a request that it provokes. */
void resil_resume_ask(struct resil_resume *resume, bool is_planned);
/* Whether to accept the peer's request.  "outranks" settles a tie. */
bool resil_resume_yields(const struct resil_resume *resume, uint32_t epoch,
			 bool outranks);
void resil_resume_answer(struct resil_resume *resume, uint32_t epoch);
/*
 * After the peer's count, from its request or answer, has been confirmed.  What
 * is still unconfirmed counts anew as it is sent again.  False if packets that
 * were confirmed have not arrived.
 */
bool resil_resume_rewind(struct resil_resume *resume, uint32_t count);
void resil_resume_attach(struct resil_resume *resume);

#endif
