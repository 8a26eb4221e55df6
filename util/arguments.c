/* SPDX-License-Identifier: BSD-2-Clause */
/* What the subcommands' options have in common. */
#include <getopt.h>
#include <string.h>

#include "fi_resil.h"
#include "resil_settings.h"

int bad_option(const struct command *command, int option, char **argv)
{
	if (option == ':')
		return misuse(command, "%s needs a value", argv[optind - 1]);
	if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		return misuse(command, "there is no option -%c", optopt);
	return misuse(command, "there is no option %s", argv[optind - 1]);
}

bool timeout_parse(const char *text, uint64_t *timeout)
{
	RESIL_TEXT(ignored, 1);

	return resil_type_wait.parse(NULL, resil_span_of(text), timeout,
				     &ignored) &&
	       *timeout >= MIN_TIMEOUT && *timeout <= MAX_TIMEOUT;
}
