/* SPDX-License-Identifier: BSD-2-Clause */
#include <assert.h>

#include "resil_resume.h"

void resil_resume_detach(struct resil_resume *resume)
{
	resume->phase = RESIL_DETACHED;
}

void resil_resume_ask(struct resil_resume *resume, bool is_planned)
{
	assert(resume->phase == RESIL_DETACHED);
	resume->epoch += is_planned ? 2 : 1;
	resume->told = resume->received;
	resume->phase = RESIL_ASKING;
}

/* After a tie in any other phase, the request is one that its sender has given
 * up. */
bool resil_resume_yields(const struct resil_resume *resume, uint32_t epoch,
			 bool outranks)
{
	int32_t lead = (int32_t) (epoch - resume->epoch);

	return lead > 0 || (!lead && outranks && resume->phase == RESIL_ASKING);
}

void resil_resume_answer(struct resil_resume *resume, uint32_t epoch)
{
	assert(resume->phase == RESIL_DETACHED);
	resume->epoch = epoch;
	resume->told = resume->received;
	resume->phase = RESIL_ANSWERING;
}

bool resil_resume_rewind(struct resil_resume *resume, uint32_t count)
{
	assert(resume->phase >= RESIL_ASKING);
	if (count != resume->confirmed)
		return false;
	resume->sent = count;
	return true;
}

void resil_resume_attach(struct resil_resume *resume)
{
	assert(resume->phase >= RESIL_ASKING);
	resume->phase = RESIL_ATTACHED;
}
