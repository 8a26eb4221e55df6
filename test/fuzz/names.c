/* SPDX-License-Identifier: BSD-2-Clause */
/* The addresses that peers give: failover's names, and SCIF's. */
#include "fuzz.h"
#include "resil_course.h"
#include "resil_scif.h"

static const struct resil_path_name own = {{
	{RESIL_PATH_VERBS, {AF_INET, 24, {10, 0, 0, 1}}, 4000},
	{RESIL_PATH_VERBS, {AF_INET, 24, {10, 0, 1, 1}}, 4001},
	{RESIL_PATH_TCP, {AF_INET, 16, {192, 168, 0, 1}}, 4002},
}};

static bool are_same(const struct resil_path_name *a,
		     const struct resil_path_name *b)
{
	size_t i;

	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (a->ends[i].kind != b->ends[i].kind ||
		    a->ends[i].port != b->ends[i].port ||
		    !resil_ip_equal(&a->ends[i].ip, &b->ends[i].ip))
			return false;
	}
	return true;
}

/* A round tries each route once, and a route joins two ends that can meet. */
static void check_course(const struct resil_path_name *peers)
{
	const struct resil_path_end *from, *to;
	struct resil_course course = {0};
	int route, tries = 0;

	resil_course_plan(&course, &own, peers);
	while ((route = resil_course_next(&course, ~0U, 0, 0)) >= 0) {
		from = &own.ends[course.routes[route].own];
		to = &peers->ends[course.routes[route].peers];
		assert(from->ip.family == to->ip.family);
		assert(from->kind == to->kind || to->kind == RESIL_PATH_EITHER);
		tries++;
	}
	assert(tries == course.count && tries <= RESIL_MAX_ROUTES);
}

static void check_path_name(struct resil_span input)
{
	uint8_t packed[RESIL_PATH_NAME_SIZE], *exact;
	struct resil_path_name name, again;
	int len;

	resil_path_name_pack(&own, packed);
	disturb(&input, packed, sizeof(packed));
	len = resil_path_name_parse(packed, &name);
	if (len < 0)
		return;

	/* A plain peer's address has no more bytes than that. */
	exact = copy_of(packed, (size_t) len);
	assert(resil_path_name_parse(exact, &again) == len);
	assert(resil_path_name_is_marked(exact) ==
	       (len == RESIL_PATH_NAME_SIZE));
	free(exact);

	if (len == RESIL_PATH_NAME_SIZE) {
		resil_path_name_pack(&name, packed);
		assert(resil_path_name_parse(packed, &again) == len);
	}
	assert(are_same(&name, &again));
	check_course(&name);
}

static void check_scif_name(struct resil_scif_name name)
{
	struct sockaddr_in6 address = resil_scif_address(name);
	struct resil_scif_name again;

	assert(resil_scif_name_of(&address, sizeof(address), &again));
	assert(again.node == name.node && again.port == name.port &&
	       again.stamp == name.stamp);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *) data, size);
	struct resil_scif_name name;

	check_path_name(span_of(data, size));
	if (resil_scif_name_of(data, size, &name))
		check_scif_name(name);
	if (resil_scif_parse_node(text, 1, &name))
		check_scif_name(name);
	free(text);
	return 0;
}
