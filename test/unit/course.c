/* SPDX-License-Identifier: BSD-2-Clause */
/* Names with several paths, the routes between two of them, and the choice of
 * one. */
#include <errno.h>
#include <netinet/in.h>

#include "harness.h"
#include "resil_course.h"

#define ALL_UP 7U

/* Such as "v10.0.0.1/24 t10.1.0.1/24": verbs, tcp or either. */
static struct resil_path_name name_of(const char *text)
{
	struct resil_span rest = resil_span_of(text), word;
	struct resil_path_name name = {0};
	struct resil_path_end *end;

	for (end = name.ends; resil_span_next(&rest, ' ', &word); end++) {
		end->kind = (enum resil_path_kind) strcspn(
			"-vte", (char[]){*word.ptr, 0});
		end->port = (uint16_t) (1000 + (end - name.ends));
		MUST(resil_ip_parse(
			(struct resil_span){word.ptr + 1, word.len - 1},
			&end->ip));
	}
	return name;
}

static struct resil_course planned(const char *own, const char *peers)
{
	struct resil_path_name names[] = {name_of(own), name_of(peers)};
	struct resil_course course = {0};

	resil_course_plan(&course, &names[0], &names[1]);
	return course;
}

#define THREE_PATHS "v10.0.0.1/24 v10.1.0.1/24 t10.2.0.1/24"

TEST(name_comes_back_as_it_was_packed, .variants = 2)
{
	struct resil_path_name parsed,
		name = name_of(_i ? "vfd00::1 vfd01::2 tfd02::3" :
				    "t10.0.0.1 t10.1.0.2");
	uint8_t packed[RESIL_PATH_NAME_SIZE];
	int i;

	resil_path_name_pack(&name, packed);
	MUST_BE(resil_path_name_parse(packed, &parsed), sizeof(packed));
	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		MUST_BE(parsed.ends[i].kind, name.ends[i].kind);
		MUST_BE(parsed.ends[i].port, name.ends[i].port);
		MUST(!name.ends[i].kind ||
		     resil_ip_equal(&parsed.ends[i].ip, &name.ends[i].ip));
	}
}

/* Ranks of different releases may meet, and users may have stored a name. */
TEST(packed_name_keeps_its_layout)
{
	struct resil_path_name name = name_of("v10.0.0.1 t10.1.0.2");
	uint8_t packed[RESIL_PATH_NAME_SIZE];

	resil_path_name_pack(&name, packed);
	ck_assert_mem_eq(packed + 2, "\x03\xe8\x0a\0\0\x01rs\x01\x09", 10);
	ck_assert_mem_eq(packed + 28, "\x03\xe9\x0a\x01\0\x02", 6);
}

TEST(plain_address_is_a_name_of_either_kind)
{
	struct sockaddr_in address = {AF_INET, htons(7)};
	struct resil_path_name name;

	MUST_BE(resil_path_name_parse(&address, &name), sizeof(address));
	MUST(name.ends[0].kind == RESIL_PATH_EITHER && !name.ends[1].kind);
	address.sin_family = AF_UNIX;
	MUST_BE(resil_path_name_parse(&address, &name), -EINVAL);
}

static const struct {
	const char *own, *peers, *routes;
} plans[] = {
	{THREE_PATHS, "v10.0.0.2 v10.1.0.2 t10.2.0.2", "00 11 22 "},
	/* The peer was dealt the other port first. */
	{THREE_PATHS, "v10.1.0.2 v10.0.0.2 t10.2.0.2", "01 10 22 "},
	{"v10.0.0.1/24 v10.0.0.3/24", "v10.0.0.2 v10.0.0.4", "00 11 01 10 "},
	{THREE_PATHS, "t10.0.0.2 t10.2.0.2", "21 "},
	{"t10.0.0.1/24 t10.1.0.1/24", "t10.5.0.2 t10.6.0.2", "00 11 01 10 "},
	{THREE_PATHS, "e10.1.0.2", "10 20 "},
	{"v10.0.0.1/24", "t10.0.0.2", ""},
	{"t10.0.0.1/24", "tfd00::1", ""},
};

TEST(routes_join_ends_of_one_kind_and_subnet, .variants = COUNT(plans))
{
	struct resil_course course = planned(plans[_i].own, plans[_i].peers);
	RESIL_TEXT(routes, 64);
	int i;

	for (i = 0; i < course.count; i++)
		resil_text_add(&routes, "%u%u ", course.routes[i].own,
			       course.routes[i].peers);
	ck_assert_str_eq(routes.buf, plans[_i].routes);
}

static struct resil_course three_routes(void)
{
	return planned(plans[0].own, plans[0].peers);
}

TEST(route_that_failed_is_tried_last)
{
	struct resil_course course = three_routes();

	resil_course_failed(&course, 0, false);
	MUST_BE(resil_course_next(&course, ALL_UP & ~2U, 1, 0), 2);
	MUST_BE(resil_course_next(&course, ALL_UP, 1, 0), 1);
	MUST_BE(resil_course_next(&course, ALL_UP, 1, 0), 0);
	MUST_BE(resil_course_next(&course, ALL_UP, 1, 0),
		RESIL_COURSE_ROUND_OVER);
	MUST_BE(resil_course_next(&course, ALL_UP, 2, 0), RESIL_COURSE_WAIT);
	MUST_BE(resil_course_next(&course, ALL_UP, RESIL_SEC, 0), 1);
}

TEST(peer_is_gone_only_if_every_route_refuses, .variants = 2)
{
	struct resil_course course = three_routes();
	int route;

	for (route = 0; route < 3; route++) {
		MUST_BE(resil_course_next(&course, ALL_UP, 1, 0), route);
		resil_course_failed(&course, route, _i || route);
	}
	MUST_BE(resil_course_next(&course, ALL_UP, 1, 0),
		_i ? RESIL_COURSE_GONE : RESIL_COURSE_ROUND_OVER);
}

/* Fails over to the second route, and returns the seconds until it is back. */
static int relapse(struct resil_course *course, uint64_t *now, int failed_trial)
{
	int waited = 0;

	resil_course_lost(course, true, *now, *now);
	resil_course_attached(course, 1, 1, false, *now);
	MUST_BE(resil_course_trial(course, ALL_UP, *now), RESIL_COURSE_WAIT);
	do {
		*now += RESIL_SEC;
		waited++;
	} while (resil_course_trial(course, ALL_UP, *now) != 0 ||
		 !resil_course_tried(course, 0, waited != failed_trial, *now));
	resil_course_attached(course, 0, 0, true, *now);
	MUST_BE(resil_course_trial(course, ALL_UP, *now + 9 * RESIL_SEC),
		RESIL_COURSE_WAIT);
	return waited;
}

TEST(route_that_keeps_failing_must_stay_healthy_for_longer)
{
	struct resil_course course = three_routes();
	uint64_t now = RESIL_SEC;

	MUST_BE(relapse(&course, &now, 0), 4);
	MUST_BE(relapse(&course, &now, 0), 8);
	MUST_BE(relapse(&course, &now, 0), 16);
	MUST_BE(relapse(&course, &now, 0), 32);
	MUST_BE(relapse(&course, &now, 0), 64);
	MUST_BE(relapse(&course, &now, 0), 128);
	MUST_BE(relapse(&course, &now, 0), 128);
	now += 60 * RESIL_SEC;
	MUST_BE(relapse(&course, &now, 3), 8);
}

TEST(routes_that_carry_nothing_do_not_put_off_the_deadline, .variants = 2)
{
	struct resil_course course = three_routes();
	uint64_t now = RESIL_SEC;

	for (; now < 14 * RESIL_SEC; now += 2 * RESIL_SEC) {
		resil_course_attached(&course, 0, 0, false, now);
		resil_course_lost(&course, _i, now, now + RESIL_SEC);
	}
	MUST_BE(resil_course_expired(&course, 10 * RESIL_SEC, now), !_i);
	MUST(!resil_course_expired(&course, RESIL_NEVER, now));
}

TEST(barred_route_is_not_taken_until_it_passes_a_trial)
{
	struct resil_course course =
		planned("t10.0.0.1/24 t10.1.0.1/24", "t10.0.0.2 t10.1.0.2");

	resil_course_attached(&course, 0, 0, false, 1);
	MUST(resil_course_bar(&course));
	resil_course_attached(&course, 1, 1, false, 1);
	MUST_BE(resil_course_other(&course, ALL_UP, 0), RESIL_COURSE_WAIT);
	(void) resil_course_tried(&course, 0, true, 1);
	MUST_BE(resil_course_other(&course, ALL_UP, 0), 0);

	MUST(resil_course_bar(&course));
	resil_course_attached(&course, 0, 0, true, 1);
	MUST(!resil_course_bar(&course));
}

TEST(each_route_gets_a_turn_however_late_it_is)
{
	struct resil_course course = three_routes();
	uint64_t now = 100 * RESIL_SEC;

	resil_course_attached(&course, 0, 0, false, 1);
	resil_course_lost(&course, true, 1, now);
	do {
		MUST(!resil_course_expired(&course, RESIL_SEC, now));
	} while (resil_course_next(&course, ALL_UP, now, 0) >= 0);
	MUST(resil_course_expired(&course, RESIL_SEC, now));
}
