/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The order of the checks: the host, and then the trials, whose queues would
 * otherwise count as held.  Within each round all run at once.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../prov/transport/gni/gni_ext.h"
#include "node.h"

#define MOST_CARDS  32
#define MOST_CHECKS (MOST_CARDS + 8)

struct exam node_exam = {.timeout = NODE_TIMEOUT};

struct round {
	uint64_t end;
	size_t count;
	struct check checks[MOST_CHECKS];
};

static void begin(struct round *round)
{
	round->count = 0;
	round->end = resil_after(resil_now(), node_exam.timeout);
}

static void add(struct round *round, void (*body)(const char *subject),
		const char *title, const char *subject)
{
	struct check *check;

	if (round->count == MOST_CHECKS)
		return;
	check = &round->checks[round->count++];
	*check = (struct check){note_name("%s%s", title, subject), body};
	(void) snprintf(check->subject, sizeof(check->subject), "%s", subject);
	check_start(check);
}

static void finish(struct round *round, size_t first, enum status worst)
{
	for (; first < round->count; first++)
		(void) check_finish(&round->checks[first], round->end, worst);
}

static void add_cards(struct round *round)
{
	struct note_name card;
	int i;

	if (!access("/sys/module/micscif", F_OK)) {
		add(round, check_card, "the check of this card", "");
		return;
	}
	for (i = 0; i < MOST_CARDS; i++) {
		card = note_name("mic%d", i);
		if (!access(resil_path_in("/sys/class/mic", "%s", card.text)
				    .text,
			    F_OK))
			add(round, check_card, "the check of ", card.text);
	}
}

static void examine_host(void)
{
	struct round round;
	size_t vital, i;

	begin(&round);
	add(&round, check_library, "the check of the modules", "");
	add(&round, check_ports, "the check of the ports", "");
	/* A job can run without the rest, even if they hang. */
	vital = round.count;
	add(&round, check_holders, "the search for held RDMA resources", "");
	add(&round, check_shared_memory, "the search of /dev/shm", "");
	add_cards(&round);
	check_host();
	for (i = 0; i < vital; i++)
		(void) check_finish(&round.checks[i], round.end,
				    STATUS_FAILURE);
	finish(&round, vital, STATUS_WARNINGS);
}

/*
 * A node is worth checking from a shell that is not set up for resil, so what
 * is missing is supplied.  That is a fault only if the shell asks for resil.
 */
static bool supply_modules(bool named)
{
	const char *given = getenv("FI_PROVIDER_PATH");
	RESIL_FINDING(finding);

	if (node_has_modules() || !node_modules())
		return false;
	finding.cause = RESIL_NOT_LOADED;
	resil_text_add(&finding.text,
		       "%s does not load resil: FI_PROVIDER_PATH is ",
		       node_libfabric());
	resil_text_add(&finding.text, given ? "\"%s\"" : "not set%s",
		       given ? given : "");
	resil_text_add(&finding.fix,
		       "add %s to FI_PROVIDER_PATH, or start the program with "
		       "\"fi_resil run\"",
		       node_modules());
	if (named)
		note_finding(&finding, STATUS_FAILURE);
	note_detail("job.note", "libfabric does not load resil in this "
				"environment. Under \"fi_resil run\":");
	return node_offer_modules();
}

static bool name_resil(void)
{
	const char *given = getenv("FI_PROVIDER");

	if (resil_is_named(given, NULL))
		return true;
	if (node_is_hooked_only()) {
		note_detail("job.note",
			    "resil is selected by FI_HOOK, and the program "
			    "chooses the port. Under FI_PROVIDER:");
		if (!node_name_resil())
			note_cause(RESIL_CHECK_FAILED,
				   "cannot set FI_PROVIDER");
		return true;
	}
	if (given && *given)
		note_cause(RESIL_UNUSED,
			   "FI_PROVIDER is \"%s\", which does not name resil",
			   given);
	note_detail("job.note", "FI_PROVIDER does not name resil in this "
				"environment. Under \"fi_resil run\":");
	if (!node_name_resil())
		note_cause(RESIL_CHECK_FAILED, "cannot set FI_PROVIDER");
	return false;
}

/* The job's own trial settles whether the others' faults would stop it. */
static void try_backends(void)
{
	struct resil_backend_list backends;
	struct round round;
	size_t i;

	resil_allowed_backends(NULL, &backends);
	for (i = 0; i < backends.count; i++)
		note_fact(note_name("trial.%s", backends.names[i]).text,
			  "failed");

	begin(&round);
	add(&round, check_job, "the trial of ",
	    backends.count == 1 ? backends.names[0] : "a job");
	for (i = 0; backends.count > 1 && i < backends.count; i++)
		add(&round, check_backend, "the trial of ", backends.names[i]);
	if (node_may_use("gni") && !access(GNI_KDREG_DEVICE, F_OK))
		add(&round, check_beside_mpi,
		    "the trial, with kdreg held as by MPI, of ", "gni");

	(void) check_finish(&round.checks[0], round.end, STATUS_FAILURE);
	finish(&round, 1,
	       notes_have_fact("job.provider", "none") ? STATUS_FAILURE :
							 STATUS_WARNINGS);
}

static void forecast(void)
{
	struct round round;

	begin(&round);
	add(&round, check_forecast, "the choice of a backend", "");
	finish(&round, 0, STATUS_FAILURE);
}

/* RDMA passes the kernel's filters by. */
static void examine_firewall(void)
{
	const char *ports = notes_fact("job.ports");
	struct round round;

	if (!notes_have_fact("job.provider", RESIL_CORE_NAME ";tcp"))
		return;
	begin(&round);
	add(&round, check_firewall, "the check of the firewall on ",
	    note_name("%.*s", (int) strcspn(ports, ","), ports).text);
	finish(&round, 0, STATUS_WARNINGS);
}

void node_examine(void)
{
	bool valid, supplied;

	note_fact("job.provider", "none");
	valid = check_settings();
	supplied = supply_modules(name_resil());
	examine_host();
	if (!notes_have_fact("resil.loaded", "yes"))
		return;
	if (supplied)
		note_fact("resil.loaded", "only with FI_PROVIDER_PATH");

	if (valid && node_exam.quick)
		forecast();
	else if (valid)
		try_backends();
	examine_firewall();
}

/* Loads no module, since the command may bring another libfabric. */
void node_preflight(void)
{
	if (!node_has_modules())
		note_cause(RESIL_NOT_LOADED,
			   "resil's modules are neither beside this command "
			   "nor in libfabric's search path");
	/* Under the hook, the program chooses the backend and the port. */
	if (check_settings() && !node_is_hooked_only())
		forecast();
}
