/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a job's log for resil's own messages and for known ones of others. */
#include <stdlib.h>

#include "clues.h"
#include "show.h"

/* How many lines an "after" holds for; other ranks write in between. */
#define REACH		 12
#define MOST_EVIDENCE	 3
#define LONGEST_EVIDENCE 600
#define LONGEST_ID	 64

/* The key is a cause's id, or the note of an aftermath. */
struct lead {
	struct entry entry;
	enum weight weight;
	size_t lines;
	size_t order;
	json_t *evidence;
	/* From resil's own message, which is more exact than the catalogue. */
	char *fix;
};

/* Free it.  A file that several nodes write has holes, which read as NULs. */
static char *excerpt(struct resil_span line)
{
	struct buffer filled = {0};
	size_t len, i;
	char *text;

	buffer_add(&filled, line);
	for (i = 0; i < filled.len; i++) {
		if (!filled.bytes[i])
			filled.bytes[i] = ' ';
	}
	line = resil_span_trim((struct resil_span){filled.bytes, filled.len});

	/* Not in the middle of a character, which has up to four bytes. */
	len = RESIL_MIN(line.len, LONGEST_EVIDENCE);
	while (len < line.len && len > LONGEST_EVIDENCE - 3 &&
	       (line.ptr[len] & 0xc0) == 0x80)
		len--;
	text = copy_span((struct resil_span){line.ptr, len});
	free(filled.bytes);
	return text;
}

static json_t *evidence_json(const struct log *log, struct resil_span line,
			     const char *note)
{
	char *text = excerpt(line);
	json_t *evidence;

	evidence =
		json_pack("{so sI so ss?}", "file", json_text(log->lines.name),
			  "line", (json_int_t) log->lines.number, "text",
			  json_text(text), "note", note);
	free(text);
	return evidence;
}

/* A thousand ranks say the same, so one line for each kind of message does. */
static bool is_news(const struct lead *lead, const char *note)
{
	const json_t *evidence;
	size_t i;

	json_array_foreach(lead->evidence, i, evidence) {
		if (!strcmp(text_at(evidence, "note"), note ? note : ""))
			return false;
	}
	return i < MOST_EVIDENCE;
}

static struct lead *add_lead(struct log *log, struct resil_span key,
			     enum weight weight, struct resil_span line,
			     const char *note)
{
	struct lead *lead = table_get(&log->leads, key, sizeof(*lead));

	if (!lead->lines++) {
		lead->evidence = json_array();
		lead->order = table_count(&log->leads);
	}
	if (weight > lead->weight || is_news(lead, note))
		json_array_append_new(lead->evidence,
				      evidence_json(log, line, note));
	lead->weight = RESIL_MAX(lead->weight, weight);
	return lead;
}

/* An error about a peer that is gone follows from that peer's own. */
static enum weight weight_of_error(struct resil_span id)
{
	return resil_span_is(id, "connect-refused") ||
			       resil_span_is(id, "exit-on-loss") ||
			       resil_span_is(id, "peer-lost") ?
		       LIKELY :
		       CERTAIN;
}

/* As the provider prints them, and as they stand in events and reports. */
static const struct {
	const char *before_id;
	enum resil_level level;
} own_forms[] = {
	{"resil: error [", RESIL_ERROR},
	{"resil: warning [", RESIL_WARN},
	{"resil: info [", RESIL_INFO},
	{"\"level\":\"error\",\"cause\":\"", RESIL_ERROR},
	{"\"level\":\"warn\",\"cause\":\"", RESIL_WARN},
	{"\"level\":\"warning\",\"cause\":\"", RESIL_WARN},
};

static bool take_own(struct log *log, struct resil_span line, size_t form)
{
	const char *at = strstr(log->lowered.bytes, own_forms[form].before_id);
	enum resil_level level = own_forms[form].level;
	struct resil_span id;
	struct lead *lead;

	if (!at)
		return false;
	id.ptr = at + strlen(own_forms[form].before_id);
	id.len = strspn(id.ptr, "abcdefghijklmnopqrstuvwxyz0123456789-");
	if (!id.len || id.len > LONGEST_ID ||
	    (id.ptr[id.len] != ']' && id.ptr[id.len] != '"'))
		return false;
	if (level == RESIL_INFO)
		return true;

	lead = add_lead(log, id,
			level == RESIL_ERROR ? weight_of_error(id) : POSSIBLE,
			line, NULL);
	log->awaits_fix = lead->fix ? NULL : lead;
	return true;
}

/* resil writes both lines at once, so only the very next line can be it. */
static bool take_fix(struct log *log, struct resil_span line)
{
	static const char mark[] = "resil:   fix: ";
	const char *at = memmem(line.ptr, line.len, mark, strlen(mark));
	struct lead *lead = log->awaits_fix;
	struct resil_span fix;

	log->awaits_fix = NULL;
	if (at && lead) {
		fix.ptr = at + strlen(mark);
		fix.len = line.len - (size_t) (fix.ptr - line.ptr);
		lead->fix = excerpt(fix);
	}
	return at;
}

static bool matches(const struct log *log, size_t index)
{
	const struct signature *signature = &signatures[index];
	size_t seen = log->after_seen[index], i;

	if (signature->after && (!seen || log->lines.number - seen > REACH))
		return false;
	for (i = 0; i < RESIL_COUNT(signature->words) && signature->words[i];
	     i++) {
		if (!strstr(log->lowered.bytes, signature->words[i]))
			return false;
	}
	return true;
}

static void take_foreign(struct log *log, struct resil_span line)
{
	const struct signature *signature;
	size_t i;

	for (i = 0; i < signature_count; i++) {
		if (signatures[i].after &&
		    strstr(log->lowered.bytes, signatures[i].after))
			log->after_seen[i] = log->lines.number;
	}
	for (i = 0; i < signature_count && !matches(log, i);)
		i++;
	if (i == signature_count)
		return;

	signature = &signatures[i];
	(void) add_lead(
		log,
		resil_span_of(signature->cause == NO_CAUSE ?
				      signature->note :
				      resil_causes[signature->cause].id),
		signature->weight, line, signature->note);
}

/* Logs get pasted through mail and web pages, which change the blanks. */
static void lower(struct buffer *lowered, struct resil_span line)
{
	size_t len = 0, i;
	char c;

	lowered->len = 0;
	buffer_add(lowered, line);
	for (i = 0; i < line.len; i++) {
		c = resil_lower(line.ptr[i]);
		if (c == '\xc2' && lowered->bytes[i + 1] == '\xa0')
			continue;
		if (!c || c == '\t' || c == '\xa0')
			c = ' ';
		if (c != ' ' || (len && lowered->bytes[len - 1] != ' '))
			lowered->bytes[len++] = c;
	}
	lowered->bytes[len] = '\0';
}

/* libfabric's chatter has errors that are none, as it tries each provider. */
static bool is_chatter(const char *line)
{
	return strstr(line, "libfabric:") &&
	       (strstr(line, "<info>") || strstr(line, "<debug>") ||
		strstr(line, "<trace>"));
}

static void take_line(void *context, struct resil_span line)
{
	struct log *log = context;
	bool is_own = false;
	size_t i;

	if (take_fix(log, line))
		return;
	lower(&log->lowered, line);
	for (i = 0; i < RESIL_COUNT(own_forms); i++)
		is_own |= take_own(log, line, i);
	if (!is_own && !is_chatter(log->lowered.bytes))
		take_foreign(log, line);
}

static void begin(struct log *log, const char *name)
{
	free(log->after_seen);
	log->after_seen =
		must_have(calloc(signature_count, sizeof(*log->after_seen)));
	log->awaits_fix = NULL;
	log->lines = (struct lines){name, take_line, log};
}

void log_take_bytes(struct log *log, const char *name, struct resil_span bytes)
{
	begin(log, name);
	lines_feed(&log->lines, bytes);
	lines_end(&log->lines);
}

bool log_take_file(struct log *log, const char *path)
{
	begin(log, path);
	return lines_read(&log->lines);
}

static int likeliest_first(const void *a, const void *b)
{
	const struct lead *x = *(void *const *) a, *y = *(void *const *) b;

	if (x->weight != y->weight)
		return (int) y->weight - (int) x->weight;
	return (x->order > y->order) - (x->order < y->order);
}

static json_t *lead_json(const struct lead *lead)
{
	static const char *const words[] = {[POSSIBLE] = "possible",
					    [LIKELY] = "likely",
					    [CERTAIN] = "certain"};
	enum resil_cause cause = cause_find(resil_span_of(lead->entry.key));
	/* A later resil has causes that this one has not. */
	json_t *result = cause == NO_CAUSE ?
				 json_pack("{ss}", "cause", lead->entry.key) :
				 cause_json(cause);

	json_object_set_new(result, "certainty",
			    json_string(words[lead->weight]));
	json_object_set_new(result, "lines",
			    json_integer((json_int_t) lead->lines));
	json_object_set(result, "evidence", lead->evidence);
	if (lead->fix)
		json_object_set_new(result, "fix", json_text(lead->fix));
	return result;
}

/* Whatever keeps libfabric from starting also leaves it nothing to offer. */
static bool follows_from(const struct lead *lead, const struct lead *other)
{
	return lead != other && lead->weight < CERTAIN &&
	       other->weight >= LIKELY &&
	       !strcmp(lead->entry.key,
		       resil_causes[RESIL_BACKEND_UNUSABLE].id);
}

json_t *log_conclude(const struct log *log, enum status *status)
{
	json_t *causes = json_array(), *aftermath = json_array();
	struct list leads = list_of(&log->leads);
	const struct lead *lead;
	size_t i;

	list_sort(&leads, likeliest_first);
	for (i = 0; i < leads.count; i++) {
		lead = leads.items[i];
		if (lead->weight == AFTERMATH ||
		    follows_from(lead, leads.items[0]))
			json_array_extend(aftermath, lead->evidence);
		else
			json_array_append_new(causes, lead_json(lead));
		*status = RESIL_MAX(*status, lead->weight >= LIKELY ?
						     STATUS_FAILURE :
						     STATUS_WARNINGS);
	}
	list_free(&leads);
	return json_pack("{so so}", "causes", causes, "aftermath", aftermath);
}

static void release_lead(void *item)
{
	struct lead *lead = item;

	json_decref(lead->evidence);
	free(lead->fix);
}

void log_free(struct log *log)
{
	table_free(&log->leads, release_lead);
	free(log->lowered.bytes);
	free(log->after_seen);
}
