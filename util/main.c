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

	(void) fputs("usage: fi_resil COMMAND [ARGUMENT...]\n"
		     "       fi_resil help [COMMAND]\n\n",
		     to);
	for (i = 0; i < RESIL_COUNT(commands); i++)
		(void) fprintf(to, "  %-9s %s\n", commands[i]->name,
			       commands[i]->summary);
	(void) fputs(
		"\nExit status: 0 fine, 1 warnings, 2 failure, 3 misuse.\n",
		to);
}

static int describe(const struct command *command)
{
	printf("usage: fi_resil %s %s\n\n%s\n", command->name,
	       command->arguments, command->summary);
	if (command->options)
		printf("\n%s", command->options);
	return STATUS_FINE;
}

/* "--" ends the options, and so does the command that "run" starts. */
static bool asks_for_help(const struct command *command, char **words)
{
	for (; *words && strcmp(*words, "--") != 0; words++) {
		if (is_help(*words))
			return true;
		if (command == &run_command && **words != '-')
			break;
	}
	return false;
}

static int dispatch(int argc, char **argv)
{
	bool helps = false;
	size_t i;

	for (argc--, argv++;
	     argc > 0 && (is_help(*argv) || !strcmp(*argv, "help"));
	     argc--, argv++)
		helps = true;

	for (i = 0; argc > 0 && i < RESIL_COUNT(commands); i++) {
		if (strcmp(*argv, commands[i]->name) != 0)
			continue;
		return helps || asks_for_help(commands[i], argv + 1) ?
			       describe(commands[i]) :
			       commands[i]->run(argc, argv);
	}
	if (argc > 0 ? **argv == '-' && (helps || asks_for_help(NULL, argv)) :
		       helps) {
		list_commands(stdout);
		return STATUS_FINE;
	}
	if (argc > 0 && !strcmp(*argv, "--version")) {
		puts("fi_resil " PACKAGE_VERSION);
		return STATUS_FINE;
	}

	if (argc > 0)
		complain("there is no command \"%s\"", *argv);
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
