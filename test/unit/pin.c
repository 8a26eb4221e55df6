/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"
#include "resil_pin.h"

static struct resil_hca_pin pin;
static char why[1024];

static bool parse(const char *value)
{
	struct resil_text text = {.buf = why, .size = sizeof(why)};

	why[0] = '\0';
	return resil_hca_pin_parse((struct resil_span){value, strlen(value)},
				   &pin, &text);
}

static const char *written(void)
{
	static char buf[4096];
	struct resil_text text = {.buf = buf, .size = sizeof(buf)};

	buf[0] = '\0';
	resil_text_pin(&text, &pin);
	return buf;
}

static const char *random_term(uint64_t *seed)
{
	unsigned a = next_random(seed) % 200, b = 1 + next_random(seed) % 31;

	switch (next_random(seed) % 5) {
	case 0:
		return format("mlx5_%u", a);
	case 1:
		return format("mlx5_%u:%u", a, b);
	case 2:
		return format("bond%u.%u", b, a);
	case 3:
		return format("10.%u.0.0/%u", a, b);
	default:
		return format("fd00:%x::/%u", b, 32 + b);
	}
}

TEST(valid_lists_survive_a_round_trip)
{
	uint64_t seed = 11;
	size_t count, i;
	int round;

	for (round = 0; round < 5000; round++) {
		RESIL_TEXT(plain, 2048);
		RESIL_TEXT(spaced, 2048);

		count = 1 + next_random(&seed) % RESIL_MAX_PIN_TERMS;
		for (i = 0; i < count; i++) {
			const char *sign =
				i && next_random(&seed) % 4 == 0 ? "^" : "";
			const char *term = random_term(&seed);

			resil_text_add(&plain, "%s%s%s", i ? "," : "", sign,
				       term);
			resil_text_add(&spaced, "%s %s%s\t", i ? "," : "", sign,
				       term);
		}
		MUST(parse(spaced.buf));
		MUST_BE(pin.count, count);
		MUST(!strcmp(written(), plain.buf));
	}
}

TEST(any_text_is_taken_or_has_its_bad_part_quoted)
{
	static const char alphabet[] = "ml5_0129:,.^=/ *f\"%\xc3";
	uint64_t seed = 12;
	char value[24];
	int round, i, len, refused = 0;

	for (round = 0; round < 50000; round++) {
		len = (int) (next_random(&seed) % sizeof(value));
		for (i = 0; i < len; i++)
			value[i] = alphabet[next_random(&seed) %
					    (sizeof(alphabet) - 1)];
		value[len] = '\0';
		if (parse(value)) {
			MUST(pin.count <= RESIL_MAX_PIN_TERMS && !why[0]);
			continue;
		}
		refused++;
		MUST(!strncmp(why, "at \"", 4) && strstr(why, "\": "));
		*strstr(why + 4, "\": ") = '\0';
		MUST_CONTAIN(value, why + 4);
	}
	MUST(refused > 1000 && refused < 49000);
}

TEST(bad_syntax_is_explained)
{
	static const char *const cases[][2] = {
		{"mlx5_0:mlx5_1", "for several devices write mlx5_0,mlx5_1"},
		{"ib0,mlx5_0:0",
		 "at \"mlx5_0:0\": after the colon comes a port"},
		{"mlx5_0:256", "from 1 to 255"},
		{"10.1.0.0/33,ib0", "at \"10.1.0.0/33\": that is no address"},
		{"10.1.0", "that is no address"},
		{"mlx5_0 mlx5_1", "separate names with commas"},
		{"a,,b", "a name is missing"},
	};
	RESIL_TEXT(many, 200);
	int i;

	for (i = 0; i < COUNT(cases); i++) {
		MUST(!parse(cases[i][0]));
		MUST_CONTAIN(why, cases[i][1]);
	}
	for (i = 0; i <= RESIL_MAX_PIN_TERMS; i++)
		resil_text_add(&many, "a,");
	MUST(!parse(many.buf));
	MUST_CONTAIN(why, "more than 32 terms");
}

TEST(names_match_whole)
{
	static const struct {
		const char *value;
		int rank;
	} cases[] = {
		{"mlx5_1", -1},
		{"mlx5_10", 0},
		{"mlx5_10:2", 0},
		{"mlx5_10:1", -1},
		{"mlx5_*", 0},
		{"ib", -1},
		{"eth0,ib0", 1},
		{"10.1.0.0/16", 0},
		{"10.1.0.0/24", -1},
		{"^mlx5_1", 0},
		{"^mlx5_1,mlx5_10", -1},
		{"mlx5_*,^ib0", -1},
		{"=mlx5_10:2", 0},
		{"all", 0},
		{"all,", 0},
		{"ALL,^ib1", 0},
		{"all,^ib0", -1},
		{"eth0,all", 1},
	};
	static const struct resil_port port = {RESIL_PORT_INFINIBAND, "mlx5_10",
					       2};
	static const struct resil_address address = {
		"ib0",
		{AF_INET, 16, {10, 1, 2, 3}}};
	int i;

	for (i = 0; i < COUNT(cases); i++) {
		MUST(parse(cases[i].value));
		ck_assert_msg(resil_hca_pin_rank(&pin, &port, &address) ==
				      cases[i].rank,
			      "%s", cases[i].value);
	}
}
