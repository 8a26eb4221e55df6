/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line of fi_resil ping. */
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "options.h"

static const struct option known[] = {
	{"listen", required_argument, NULL, 'l'},
	{"root", required_argument, NULL, 'r'},
	{"port", required_argument, NULL, 'p'},
	{"timeout", required_argument, NULL, 't'},
	{"open-timeout", required_argument, NULL, 'o'},
	{"wait", required_argument, NULL, 'w'},
	{"size", required_argument, NULL, 's'},
	{"min-bandwidth", required_argument, NULL, 'B'},
	{"max-latency", required_argument, NULL, 'L'},
	{"all-pairs", no_argument, NULL, 'a'},
	{"progress", no_argument, NULL, 'P'},
	{"json", no_argument, NULL, 'j'},
	{0},
};

static bool read_time(const char *value, uint64_t *time)
{
	RESIL_TEXT(ignored, 1);

	return resil_type_patience.parse(NULL, resil_span_of(value), time,
					 &ignored);
}

static bool read_size(const char *value, size_t *size)
{
	struct resil_span digits = {value, strspn(value, "0123456789")};
	struct resil_span unit = resil_span_of(value + digits.len);
	unsigned number, shift = 0;

	if (resil_span_is(unit, "K") || resil_span_is(unit, "KiB"))
		shift = 10;
	else if (resil_span_is(unit, "M") || resil_span_is(unit, "MiB"))
		shift = 20;
	if ((unit.len && !shift) ||
	    !resil_span_number(digits, MAX_MESSAGE >> shift, &number))
		return false;
	*size = (size_t) number << shift;
	return *size >= MIN_MESSAGE;
}

static bool is_host(const char *value)
{
	return *value && strlen(value) < HOST_SIZE;
}

/* These two return what is allowed, if the value is not. */
static const char *take_timeout(const char *value, uint64_t *time)
{
	return timeout_parse(value, time) ? NULL : TIMEOUT_ALLOWED;
}

static const char *take(int option, const char *value,
			struct ping_options *options)
{
	switch (option) {
	case 'l':
	case 'r':
		*(option == 'l' ? &options->listen : &options->root) = value;
		return is_host(value) ? NULL : "a host name or an address";
	case 'p':
		if (resil_span_number(resil_span_of(value), UINT16_MAX,
				      &options->port) &&
		    options->port)
			return NULL;
		return "a number from 1 to 65535";
	case 't':
		return take_timeout(value, &options->timeouts.traffic);
	case 'o':
		return take_timeout(value, &options->timeouts.open);
	case 'w':
		return read_time(value, &options->wait) ?
			       NULL :
			       resil_type_patience.allowed;
	case 's':
		return read_size(value, &options->size) ?
			       NULL :
			       "a size from 8 to 64M";
	case 'B':
		return bandwidth_parse(value, &options->min_bandwidth) ?
			       NULL :
			       "a rate in bytes or bits, such as 800MB/s or "
			       "90Gbit/s";
	case 'L':
		return latency_parse(value, &options->max_latency) ?
			       NULL :
			       "a time with its unit, such as 2.5us or 1ms";
	case 'a':
		options->all_pairs = true;
		return NULL;
	default:
		*(option == 'j' ? &options->json : &options->progress) = true;
		return NULL;
	}
}

static int parse(int argc, char **argv, struct ping_options *options)
{
	const char *allowed;
	int option, index;

	while ((option = getopt_long(argc, argv, ":", known, &index)) != -1) {
		if (option == ':' || option == '?')
			return bad_option(&ping_command, option, argv);
		allowed = take(option, optarg, options);
		if (allowed)
			return misuse(&ping_command,
				      "--%s is \"%.80s\", and must be %s",
				      known[index].name, optarg, allowed);
	}
	if (optind < argc)
		options->server = argv[optind++];
	if (optind < argc ||
	    (options->server && (options->listen || options->root)))
		return misuse(&ping_command, "a client takes one server, and "
					     "neither --listen nor --root");
	if (options->server && !is_host(options->server))
		return misuse(&ping_command,
			      "the server must be a host name or an address");
	return STATUS_FINE;
}

bool ping_options_read(int argc, char **argv, struct ping_options *options)
{
	/* Not standard output: Open MPI makes that a terminal in any case. */
	*options = (struct ping_options){
		.timeouts = {.traffic = 10 * RESIL_SEC, .open = 30 * RESIL_SEC},
		.size = 1 << 20,
		.progress = isatty(STDERR_FILENO),
	};
	return parse(argc, argv, options) == STATUS_FINE;
}
