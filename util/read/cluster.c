/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes in the doctor's reports. */
#include <fnmatch.h>
#include <stdlib.h>

#include "cluster.h"
#include "hostlist.h"
#include "parts.h"
#include "show.h"

static const char *check_report(const json_t *report)
{
	const json_t *findings = json_object_get(report, "findings"), *finding;
	size_t host_len = strlen(text_at(report, "host")), i;
	enum status status;

	if (strcmp(text_at(report, "kind"), "doctor") != 0)
		return "it is not from \"fi_resil doctor --json\"";
	if (count_at(report, "version") != REPORT_VERSION)
		return "its version is not the integer 1; compare with the "
		       "fi_resil that "
		       "wrote it";
	if (!host_len || host_len > LONGEST_HOST)
		return "it has no \"host\" of 1 to 255 bytes";
	if (!status_parse(text_at(report, "status"), &status))
		return "its \"status\" is not ok, warning or error";
	if (!json_is_object(json_object_get(report, "facts")))
		return "it has no \"facts\"";
	if (findings && !json_is_array(findings))
		return "its \"findings\" are no list";
	json_array_foreach(findings, i, finding) {
		if (!*text_at(finding, "cause") ||
		    !status_parse(text_at(finding, "level"), &status))
			return "a finding lacks its \"level\" or \"cause\"";
	}
	return NULL;
}

static bool is_ignored(const struct cluster *cluster, const char *name)
{
	size_t i;

	for (i = 0; i < cluster->ignored.count; i++) {
		if (!fnmatch(cluster->ignored.items[i], name, 0))
			return true;
	}
	return false;
}

static struct value *intern(struct cluster *cluster, const char *name,
			    const json_t *json)
{
	struct fact *fact =
		table_get(&cluster->facts, resil_span_of(name), sizeof(*fact));
	const char *text = json_string_value(json);
	char *dumped = NULL;
	struct value *value;

	if (!text)
		text = dumped = must_have(json_dumps(
			json, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS));
	value = table_get(&fact->values, resil_span_of(text), sizeof(*value));
	value->fact = fact->absent.fact = fact;
	free(dumped);
	return value;
}

static int address_order(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t) * (void *const *) a;
	uintptr_t y = (uintptr_t) * (void *const *) b;

	return (x > y) - (x < y);
}

static bool has_same_values(struct list *a, struct list *b)
{
	if (a->count != b->count)
		return false;
	list_sort(a, address_order);
	list_sort(b, address_order);
	return !a->count ||
	       !memcmp(a->items, b->items, a->count * sizeof(*a->items));
}

static void release_node(void *item)
{
	struct node *node = item;

	list_free(&node->values);
	json_decref(node->findings);
}

/* node12.example.org also answers to node12. */
static void add_aliases(struct cluster *cluster, const char *name)
{
	if (!table_count(&cluster->expected))
		return;
	set_add(&cluster->aliases, name);
	(void) table_get(&cluster->aliases,
			 (struct resil_span){name, strcspn(name, ".")},
			 sizeof(struct entry));
}

static void add_node(struct cluster *cluster, const char *name, json_t *report)
{
	struct node *known = table_find(&cluster->nodes, resil_span_of(name));
	json_t *findings = json_object_get(report, "findings"), *json;
	struct node node = {0};
	const char *key;

	(void) status_parse(text_at(report, "status"), &node.status);
	if (json_array_size(findings))
		node.findings = json_incref(findings);
	json_object_foreach(json_object_get(report, "facts"), key, json) {
		if (!is_ignored(cluster, key))
			list_add(&node.values, intern(cluster, key, json));
	}

	if (known) {
		node.changed = known->changed || known->status != node.status ||
			       !has_same_values(&known->values, &node.values);
		release_node(known);
	} else {
		known = table_get(&cluster->nodes, resil_span_of(name),
				  sizeof(node));
	}
	node.entry = known->entry;
	*known = node;
	add_aliases(cluster, name);
}

static const char *take_report(void *context, json_t *report, const char *label)
{
	const char *wrong = check_report(report);
	const char *host = text_at(report, "host"), *name;
	struct cluster *cluster = context;
	json_t *whole = NULL;

	if (wrong)
		return wrong;
	if (label &&
	    (is_hostlist(resil_span_of(label)) || strlen(label) > LONGEST_HOST))
		return "its label is no list of hosts, or names too many";

	/* The launcher's names are those that the user knows the nodes by. */
	name = label ? label : host;
	if (json_object_get(report, "parts"))
		wrong = assembly_add(table_get(&cluster->assemblies,
					       resil_span_of(name),
					       sizeof(struct assembly)),
				     report, &whole);
	else
		whole = json_incref(report);
	if (whole) {
		add_node(cluster, name, whole);
		add_aliases(cluster, host);
		json_decref(whole);
	}
	return wrong;
}

void cluster_skip_unfinished(const struct cluster *cluster,
			     struct reader *reader)
{
	const struct assembly *assembly;

	TABLE_FOREACH(&cluster->assemblies, assembly) {
		if (!assembly->report ||
		    table_find(&cluster->nodes,
			       resil_span_of(assembly->entry.key)))
			continue;
		reader->skipped++;
		complain("skipped the report of %s: some of its %zu parts are "
			 "missing",
			 assembly->entry.key, assembly->parts);
	}
}

struct reader cluster_reader(struct cluster *cluster)
{
	return (struct reader){"report", take_report, cluster};
}

static void release_value(void *item)
{
	list_free(&((struct value *) item)->nodes);
}

static void release_fact(void *item)
{
	struct fact *fact = item;

	table_free(&fact->values, release_value);
	release_value(&fact->absent);
}

static void release_assembly(void *item)
{
	json_decref(((struct assembly *) item)->report);
}

void cluster_free(struct cluster *cluster)
{
	table_free(&cluster->assemblies, release_assembly);
	table_free(&cluster->expected, NULL);
	list_free(&cluster->ignored);
	table_free(&cluster->nodes, release_node);
	table_free(&cluster->aliases, NULL);
	table_free(&cluster->facts, release_fact);
}
