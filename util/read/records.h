/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds JSON objects among lines that launchers label, split and interleave. */
#ifndef READ_RECORDS_H
#define READ_RECORDS_H

#include "label.h"
#include "lines.h"

#define LARGEST_RECORD ((size_t) 256 << 10)
#define DEEPEST_RECORD 32

/* What the records of all inputs go to.  The caller sets the first four. */
struct reader {
	/* "report" or "event", for messages. */
	const char *noun;
	/*
	 * "host" is a label's, or NULL.  Returns NULL, or why it is of no use.
	 */
	const char *(*take)(void *context, json_t *record, const char *host);
	void *context;
	bool may_be_empty;

	size_t taken;
	size_t skipped;
	/* Lines of other text, such as a launcher's errors. */
	size_t strays;
	/* An input could not be read, or went past a limit. */
	bool failed;
};

/* Standard input if there are none. */
void reader_take_files(struct reader *reader, char **paths, int count);
/* What the state of the input alone calls for. */
enum status reader_status(const struct reader *reader);

#endif
