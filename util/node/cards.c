/* SPDX-License-Identifier: BSD-2-Clause */
/* A Xeon Phi card, as an offload program needs it. */
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../prov/transport/scif/driver.h"
#include "node.h"

#define COI_PORT    40
#define COI_ACCOUNT "micuser"

/* Leaves the folder alone if the file has no MicDir line. */
static void read_mic_dir(const char *name, struct resil_path *folder)
{
	FILE *file =
		fopen(resil_path_in("/etc/mpss", "%s.conf", name).text, "re");
	struct resil_path given;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " MicDir %511s", given.text) == 1)
			*folder = given;
	}
	if (file)
		(void) fclose(file);
}

/* MPSS makes a card's root from this folder at each boot. */
static struct resil_path accounts_of(const char *card)
{
	struct resil_path folder = resil_path_in("/var/mpss", "%s", card);

	read_mic_dir("default", &folder);
	read_mic_dir(card, &folder);
	return resil_path_in(folder.text, "etc/passwd");
}

static void check_account(const char *card, struct resil_path accounts)
{
	struct note_name fact = note_name("card.%s." COI_ACCOUNT, card);
	FILE *file = fopen(accounts.text, "re");
	const struct passwd *entry;
	bool found = false;

	if (!file) {
		note_fact(fact.text, "unknown: %s: %s", accounts.text,
			  strerror(errno));
		return;
	}
	while (!found && (entry = fgetpwent(file)))
		found = !strcmp(entry->pw_name, COI_ACCOUNT);
	(void) fclose(file);

	note_fact(fact.text, found ? "present" : "missing");
	if (!found)
		note_cause(RESIL_SCIF_NO_MICUSER,
			   "%s has no account " COI_ACCOUNT " in %s", card,
			   accounts.text);
}

/* Node 0 stands for the card that we run on. */
static int knock(uint16_t *node)
{
	struct scif_device device;
	struct scif_fd end;
	uint16_t port = 0;
	int ret = scif_device_find(&device);

	if (!ret)
		ret = scif_open(&device, &end);
	if (ret)
		return ret;
	if (!*node)
		*node = device.own_node;
	ret = scif_bind(end, &port);
	if (!ret)
		ret = scif_connect(end,
				   (struct resil_scif_name){*node, COI_PORT});
	close(end.fd);
	return ret;
}

static void check_daemon(const char *card, uint16_t node)
{
	int ret;
	RESIL_FINDING(finding);

	note_step("connecting to its COI daemon on SCIF port %d", COI_PORT);
	ret = knock(&node);
	note_fact(note_name("card.%s.coi", card).text, "%s",
		  ret ? strerror(-ret) : "listening");
	if (!ret)
		return;

	finding.cause = ret == -EACCES || ret == -EPERM ? RESIL_SCIF_DENIED :
			ret == -ENOENT			? RESIL_SCIF_NO_DEVICE :
							  RESIL_SCIF_COI_DOWN;
	resil_text_add(&finding.text, "%s is online, but ", card);
	if (ret == -ECONNREFUSED)
		resil_text_add(&finding.text,
			       "nothing listens on port %d of SCIF node %u",
			       COI_PORT, node);
	else
		resil_text_add(&finding.text,
			       "port %d of SCIF node %u cannot be reached: %s",
			       COI_PORT, node, strerror(-ret));
	note_finding(&finding, STATUS_WARNINGS);
}

static bool check_state(const char *card, uint16_t node)
{
	struct resil_path folder = resil_path_in("/sys/class/mic", "%s", card);
	RESIL_FINDING(finding);

	note_step("reading its state");
	note_fact(note_name("card.%s.state", card).text, "%s",
		  resil_attribute(folder.text, "state").text);
	note_fact(note_name("card.%s.flash", card).text, "%s",
		  resil_attribute(folder.text, "flashversion").text);
	if (resil_card_health(node, &finding.text) == RESIL_CARD_ONLINE)
		return true;
	finding.cause = RESIL_SCIF_CARD_DOWN;
	note_finding(&finding, STATUS_WARNINGS);
	return false;
}

/* Only warnings, since jobs that keep to the host still run. */
void check_card(const char *card)
{
	bool is_own = !*card;
	uint16_t node =
		is_own ? 0 :
			 (uint16_t) (strtoul(card + strlen("mic"), NULL, 10) +
				     1);

	if (is_own)
		card = "self";
	check_account(card, is_own ? resil_path_in("/etc", "passwd") :
				     accounts_of(card));
	if ((is_own || check_state(card, node)) && !node_exam.quick)
		check_daemon(card, node);
}
