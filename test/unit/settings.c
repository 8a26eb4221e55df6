/* SPDX-License-Identifier: BSD-2-Clause */
#include <iconv.h>

#include "harness.h"
#include "resil_settings.h"

static struct resil_settings settings;
static struct resil_complaints complaints;

static void load(const char *variable, const char *site_file, size_t len)
{
	static char storage[3][2048], content[4096];
	char *environment[] = {"PATH=/bin", (char *) variable, NULL};

	complaints = (struct resil_complaints){
		resil_text_on(storage[0], sizeof(storage[0])),
		resil_text_on(storage[1], sizeof(storage[1])),
		resil_text_on(storage[2], sizeof(storage[2])),
	};
	memcpy(content, site_file, len);
	resil_settings_init(&settings);
	resil_settings_read_environment(&settings, environment, &complaints);
	resil_settings_read_site_file(&settings, "site", content, len,
				      &complaints);
	resil_settings_finish(&settings, &complaints);
}

#define LOAD(variable, literal) load(variable, literal, sizeof(literal) - 1)

static void no_complaints(void)
{
	ck_assert_str_eq(complaints.invalid_environment.buf, "");
	ck_assert_str_eq(complaints.invalid_site_file.buf, "");
	ck_assert_str_eq(complaints.unknown.buf, "");
}

TEST(every_default_is_valid)
{
	const struct resil_setting_def *def = resil_setting_defs;

	for (; def < resil_setting_defs + RESIL_SETTING_COUNT; def++) {
		LOAD(format("FI_RESIL_%s=%s", def->name, def->initial), "");
		no_complaints();
	}
	LOAD(NULL, "");
	MUST(settings.retry.timeout == 60 * RESIL_SEC &&
	     settings.retry.min_wait == 10 * RESIL_MSEC &&
	     settings.retry.max_wait == RESIL_SEC &&
	     settings.log == RESIL_WARN);
}

TEST(durations)
{
	static const struct {
		const char *text;
		uint64_t value;
	} good[] = {
		{"0", 0},
		{"90", 90 * RESIL_SEC},
		{"1.5", 1500 * RESIL_MSEC},
		{".25s", 250 * RESIL_MSEC},
		{" '250 MS' ", 250 * RESIL_MSEC},
		{"2m", 120 * RESIL_SEC},
		{"1 hour", 3600 * RESIL_SEC},
		{"INF", RESIL_NEVER},
		{"", 60 * RESIL_SEC},
	};
	static const char *const bad[] = {
		"-1",  "s",    ".",	    "1..2", "1,5",
		"1e3", "0x10", "5 parsecs", "1s2",  "99999999999999999999999",
		"\"1",
	};
	int i;

	for (i = 0; i < COUNT(good); i++) {
		LOAD(format("FI_RESIL_CONNECT_TIMEOUT=%s", good[i].text), "");
		no_complaints();
		ck_assert_uint_eq(settings.retry.timeout, good[i].value);
	}
	for (i = 0; i < COUNT(bad); i++) {
		LOAD(format("FI_RESIL_CONNECT_TIMEOUT=%s", bad[i]), "");
		MUST_CONTAIN(
			complaints.invalid_environment.buf,
			format("FI_RESIL_CONNECT_TIMEOUT=\"%s\" is not valid; "
			       "allowed: a duration",
			       bad[i]));
	}
}

#define FORM(literal)                        \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

TEST(site_file_as_people_save_it)
{
	static const struct resil_span forms[] = {
		FORM("FI_RESIL_LOG=info\nFI_RESIL_EVENTS=/a#b\n"),
		FORM("\xef\xbb\xbf"
		     "FI_RESIL_LOG=info\r\nFI_RESIL_EVENTS=/a#b"),
		FORM("FI_RESIL_LOG=info\rFI_RESIL_EVENTS=/a#b\r"),
		FORM("# site's\n\n export fi_resil_log = \"INFO\" # loud\n"
		     "EXPORT\tFI_RESIL_EVENTS='/a#b'\n"),
		FORM("FI_RESIL_LOG=off\nFI_RESIL_EVENTS=/a#b\xc2\xa0\n"
		     "FI_RESIL_LOG=\xe2\x80\x9cinfo\xe2\x80\x9d\n"),
	};
	char wide[200] = "\xff\xfe";
	size_t i;

	for (i = 0; i < forms[0].len; i++)
		wide[2 + 2 * i] = forms[0].ptr[i];

	for (i = 0; i <= RESIL_COUNT(forms); i++) {
		if (i < RESIL_COUNT(forms))
			load(NULL, forms[i].ptr, forms[i].len);
		else
			load(NULL, wide, 2 + 2 * forms[0].len);
		no_complaints();
		MUST_BE(settings.log, RESIL_INFO);
		ck_assert_str_eq(settings.events, "/a#b");
	}
}

static void load_in(const char *encoding, const char *text)
{
	iconv_t encoder = iconv_open(encoding, "UTF-8");
	char saved[1024], *from = (char *) text, *to = saved;
	size_t left = strlen(text), room = sizeof(saved);

	MUST(!iconv(encoder, &from, &left, &to, &room));
	MUST(!iconv_close(encoder));
	load(NULL, saved, sizeof(saved) - room);
}

#define BOM "\ufeff"

TEST(site_file_in_any_unicode_encoding, .variants = 3)
{
	static const char *const encodings[] = {"UTF-8", "UTF-16LE",
						"UTF-16BE"};
	/*
	 * Each part of a joined file has a mark, and some tools add a second.
	 */
	static const char file[] =
		BOM BOM "FI_RESIL_LOG=\u201cinfo\u201d\r\n" BOM
			"FI_RESIL_EVENTS=/\u00e9\u20ac\u65e5\U0001f600\r\n";

	load_in(encodings[_i], file);
	no_complaints();
	MUST_BE(settings.log, RESIL_INFO);
	ck_assert_str_eq(settings.events, "/\u00e9\u20ac\u65e5\U0001f600");
}

TEST(broken_utf16_spoils_only_its_line)
{
	static const char text[] = "FI_RESIL_EVENTS=/?\nFI_RESIL_LOG=info";
	char wide[2 * sizeof(text)] = "\xff\xfe";
	size_t i;

	/* Half of a surrogate pair takes the question mark's place. */
	for (i = 0; text[i]; i++) {
		wide[2 + 2 * i] = text[i];
		wide[3 + 2 * i] = text[i] == '?' ? '\xd8' : '\0';
	}
	load(NULL, wide, sizeof(wide));
	MUST_CONTAIN(complaints.invalid_site_file.buf, "site:1: ");
	MUST(!settings.events[0] && settings.log == RESIL_INFO);
}

static const char *const commented[][2] = {
	{"/a\u00a0# pasted", "/a"},
	{"\u201c/a #b\u201d # pasted", "/a #b"},
	{"/home/o'neil # the site's", "/home/o'neil"},
	{" '/a #b'\t# the site's", "/a #b"},
	{" # none", ""},
};

TEST(comment_stays_out_of_the_value, .variants = COUNT(commented))
{
	load_in("UTF-8", format("FI_RESIL_EVENTS=%s", commented[_i][0]));
	no_complaints();
	ck_assert_str_eq(settings.events, commented[_i][1]);
}

TEST(environment_wins)
{
	LOAD("FI_RESIL_LOG=off",
	     "FI_RESIL_LOG=info\nFI_RESIL_BACKEND=Verbs, tcp");
	MUST_BE(settings.log, RESIL_OFF);
	MUST_BE(settings.backends.count, 2);
	ck_assert_str_eq(settings.backends.names[0], "verbs");

	LOAD("FI_RESIL_EVENTS=", "FI_RESIL_EVENTS=/tmp/x");
	ck_assert_str_eq(settings.events, "");
}

TEST(typo_in_the_site_file_spoils_only_its_line)
{
	LOAD(NULL,
	     "FI_RESIL_LOG=loud\nnonsense\nFI_RESIL_BACKOFF_MAX=2\nA\0=1");
	MUST(settings.log == RESIL_WARN &&
	     settings.retry.max_wait == 2 * RESIL_SEC);
	MUST(!complaints.invalid_environment.len);
	MUST_CONTAIN(
		complaints.invalid_site_file.buf,
		"site:1: FI_RESIL_LOG=\"loud\" is not valid; allowed: off, "
		"error, warn or info. site:2: \"nonsense\" is not");
	MUST_CONTAIN(complaints.invalid_site_file.buf, "site:4: ");
}

TEST(unknown_name_gets_the_nearest)
{
	LOAD("FI_RESIL_CONECT_TIMEOUT=1", "LOG=info");
	MUST_CONTAIN(complaints.unknown.buf,
		     "FI_RESIL_CONECT_TIMEOUT is not a setting; the nearest is "
		     "FI_RESIL_CONNECT_TIMEOUT");
	MUST_CONTAIN(complaints.unknown.buf, "site:1: LOG is not a setting");
	MUST(!complaints.invalid_environment.len);
}

TEST(foreign_variable_is_sent_to_the_environment)
{
	LOAD(NULL, "export "
		   "FI_PROVIDER=resil\nFI_HOOK=x\nFI_PROVIDER_PATH=/"
		   "x\nOMPI_MCA_pml=cm");
	MUST_CONTAIN(complaints.unknown.buf,
		     "site:1: FI_PROVIDER has no effect here: libfabric reads "
		     "it from the environment");
	MUST_CONTAIN(complaints.unknown.buf, "with FI_RESIL_BACKEND");
	MUST_CONTAIN(complaints.unknown.buf, "site:2: FI_HOOK has no effect");
	MUST_CONTAIN(complaints.unknown.buf,
		     "site:3: FI_PROVIDER_PATH has no effect");
	MUST_CONTAIN(complaints.unknown.buf, "here: MPI reads it");
	MUST(!strstr(complaints.unknown.buf, "nearest"));

	LOAD(NULL,
	     "FI_RESL_CONNECT_TIMEOUT=1\nFI_PEER_TIMEOUT=1\nFI_RESILLOG=off");
	MUST_CONTAIN(complaints.unknown.buf,
		     "nearest is FI_RESIL_CONNECT_TIMEOUT");
	MUST_CONTAIN(complaints.unknown.buf,
		     "nearest is FI_RESIL_PEER_TIMEOUT");
	MUST(!strstr(complaints.unknown.buf, "libfabric"));
}

TEST(waits_stay_in_order)
{
	LOAD("FI_RESIL_BACKOFF_MIN=5", "");
	no_complaints();
	MUST(settings.retry.max_wait == 5 * RESIL_SEC);

	LOAD(NULL, "FI_RESIL_BACKOFF_MIN=5\nFI_RESIL_BACKOFF_MAX=2");
	MUST_CONTAIN(complaints.invalid_site_file.buf, "must not be above");
	MUST(settings.retry.max_wait == RESIL_SEC);

	LOAD("FI_RESIL_BACKOFF_MIN=0", "");
	MUST(complaints.invalid_environment.len);
}

TEST(overlong_value_is_refused)
{
	LOAD(format("FI_RESIL_EVENTS=%01024d", 0), "");
	MUST_CONTAIN(complaints.invalid_environment.buf,
		     "longer than 1023 bytes");
	ck_assert_str_eq(settings.events, "");
}

TEST(noise_leaves_valid_settings)
{
	static const char *const pieces[] = {
		"FI_RESIL_", "LOG", "BACKOFF_MIN", "BACKOFF_MAX", "BACKEND",
		"=",	     "=",   "\n",	   "\r",	  "\"",
		"'",	     "#",   " ",	   "1",		  ".",
		"ms",	     "inf", ",",	   "\xff\xfe",	  "export ",
		"%s",
	};
	uint64_t seed = 3;
	int round, i;

	for (round = 0; round < 3000; round++) {
		RESIL_TEXT(text, 1000);

		for (i = 0; i < 40; i++)
			resil_text_add(
				&text, "%s",
				pieces[next_random(&seed) % COUNT(pieces)]);
		load(NULL, text.buf, text.len);
		MUST(settings.retry.min_wait &&
		     settings.retry.min_wait <= settings.retry.max_wait);
		MUST(!complaints.invalid_environment.len);
	}
}
