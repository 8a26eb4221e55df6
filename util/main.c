/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil: picks the subcommand. */
#include <string.h>

#include "fi_resil.h"

static const struct command *const commands[] = {
	&doctor_command,  &compare_command, &ping_command,
	&run_command,	  &status_command,  &why_command,
	&explain_command, &events_command,  &settings_command,
};

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static void list_commands(FILE *to)
{
	size_t i;

	(void) fputs("usage: fi_resil COMMAND [--help]\n\n", to);
	for (i = 0; i < RESIL_COUNT(commands); i++)
		(void) fprintf(to, "  %-9s %s\n", commands[i]->name,
			       commands[i]->summary);
	(void) fputs(
		"\nExit status: 0 fine, 1 warnings, 2 failure, 3 misuse.\n",
		to);
}

static int run(const struct command *command, int argc, char **argv)
{
	if (argc < 2 || !is_help(argv[1]))
		return command->run(argc, argv);

	printf("usage: fi_resil %s %s\n\n%s\n", command->name,
	       command->arguments, command->summary);
	if (command->options)
		printf("\n%s", command->options);
	return STATUS_FINE;
}

static int dispatch(int argc, char **argv)
{
	size_t i;

	if (argc > 1 && (is_help(argv[1]) || !strcmp(argv[1], "help"))) {
		list_commands(stdout);
		return STATUS_FINE;
	}
	if (argc > 1 && !strcmp(argv[1], "--version")) {
		puts("fi_resil " PACKAGE_VERSION);
		return STATUS_FINE;
	}
	for (i = 0; argc > 1 && i < RESIL_COUNT(commands); i++) {
		if (!strcmp(argv[1], commands[i]->name))
			return run(commands[i], argc - 1, argv + 1);
	}

	if (argc > 1)
		complain("there is no command \"%s\"", argv[1]);
	list_commands(stderr);
	return STATUS_MISUSE;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (!fflush(stdout) && !ferror(stdout))
		return status;
	complain("cannot write the output");
	return RESIL_MAX(status, STATUS_FAILURE);
}
