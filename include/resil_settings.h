/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings table, and reading values for it from text. */
#ifndef RESIL_SETTINGS_H
#define RESIL_SETTINGS_H

#include "resil_backoff.h"
#include "resil_cause.h"
#include "resil_choice.h"
#include "resil_pin.h"

#define RESIL_SETTING_PREFIX "FI_RESIL_"
#define RESIL_VALUE_SIZE     1024
#define RESIL_SITE_FILE_MAX  65536

enum resil_setting {
	RESIL_SET_BACKEND,
	RESIL_SET_CONNECT_TIMEOUT,
	RESIL_SET_BACKOFF_MIN,
	RESIL_SET_BACKOFF_MAX,
	RESIL_SET_MEMLOCK,
	RESIL_SET_RAISE_LIMITS,
	RESIL_SET_HCA,
	RESIL_SET_HCA_POLICY,
	RESIL_SET_MR_CACHE,
	RESIL_SET_GNI_ALT,
	RESIL_SET_FAILOVER,
	RESIL_SET_PEER_TIMEOUT,
	RESIL_SET_ON_LOSS,
	RESIL_SET_STALL_WARNING,
	RESIL_SET_CLOSE_ON_FORK,
	RESIL_SET_RDM,
	RESIL_SET_UNEXPECTED_LIMIT,
	RESIL_SET_LOG,
	RESIL_SET_EVENTS,
	RESIL_SET_CONFIG,
	RESIL_SETTING_COUNT,
};

enum resil_origin {
	RESIL_FROM_DEFAULT,
	RESIL_FROM_SITE_FILE,
	RESIL_FROM_ENVIRONMENT,
};

/* The values of FI_RESIL_MR_CACHE. */
enum resil_cache_mode {
	RESIL_CACHE_TRY,
	RESIL_CACHE_REQUIRE,
	RESIL_CACHE_OFF,
};

/* The values of FI_RESIL_FAILOVER. */
enum resil_failover {
	RESIL_FAILOVER_NO,
	RESIL_FAILOVER_YES,
	RESIL_FAILOVER_AUTO,
};

/* The values of FI_RESIL_RDM. */
enum resil_rdm_choice {
	RESIL_RDM_OWN,
	RESIL_RDM_RXM,
};

/* The values of FI_RESIL_ON_LOSS. */
enum resil_on_loss {
	RESIL_ON_LOSS_FAIL,
	RESIL_ON_LOSS_WAIT,
	RESIL_ON_LOSS_EXIT,
};

struct resil_settings {
	struct resil_backend_list backends;
	struct resil_retry_policy retry;
	int memlock;
	bool raise_limits;
	struct resil_hca_pin hca;
	int hca_policy;
	int mr_cache;
	char gni_alt[RESIL_VALUE_SIZE];
	int failover;
	uint64_t peer_timeout;
	int on_loss;
	uint64_t stall_warning;
	bool close_on_fork;
	int rdm;
	uint64_t unexpected_limit;
	int log;
	char events[RESIL_VALUE_SIZE];
	char config[RESIL_VALUE_SIZE];
	enum resil_origin origin[RESIL_SETTING_COUNT];
};

struct resil_setting_def;

struct resil_value_type {
	/* Leaves *field alone on failure, and may then say more in "why". */
	bool (*parse)(const struct resil_setting_def *def,
		      struct resil_span value, void *field,
		      struct resil_text *why);
	/* In words that parse would take. */
	void (*show)(const struct resil_setting_def *def, const void *field,
		     struct resil_text *text);
	/* NULL where the setting lists its words. */
	const char *allowed;
	/* Otherwise an empty value means that the setting is not given. */
	bool may_be_empty;
};

extern const struct resil_value_type resil_type_timeout, resil_type_wait,
	resil_type_patience, resil_type_word, resil_type_path,
	resil_type_backends, resil_type_flag, resil_type_failover,
	resil_type_pin, resil_type_size;

/* Takes the words that libfabric takes for its own settings. */
bool resil_parse_flag(struct resil_span value, bool *flag);

struct resil_setting_def {
	/* Without RESIL_SETTING_PREFIX. */
	const char *name;
	const struct resil_value_type *type;
	size_t offset;
	/* For resil_type_word; the value is the word's index. */
	const char *const *words;
	const char *initial;
	const char *help;
};

extern const struct resil_setting_def resil_setting_defs[RESIL_SETTING_COUNT];

/* Everything wrong with the input, gathered so that each cause is told once. */
struct resil_complaints {
	struct resil_text invalid_environment;
	struct resil_text invalid_site_file;
	struct resil_text unknown;
};

void resil_setting_allowed(const struct resil_setting_def *def,
			   struct resil_text *text);
void resil_settings_init(struct resil_settings *settings);

/*
 * A value from the environment outranks one from the site file, in whichever
 * order they come.  "place" starts each complaint, as in "resil.conf:3: ".
 */
void resil_settings_assign(struct resil_settings *settings,
			   struct resil_span name, struct resil_span value,
			   enum resil_origin origin, const char *place,
			   struct resil_complaints *complaints);
void resil_settings_read_environment(struct resil_settings *settings,
				     char *const *environment,
				     struct resil_complaints *complaints);
/* May rewrite the content. */
void resil_settings_read_site_file(struct resil_settings *settings,
				   const char *path, char *content, size_t len,
				   struct resil_complaints *complaints);
/* Checks the settings against each other, once all are read. */
void resil_settings_finish(struct resil_settings *settings,
			   struct resil_complaints *complaints);

/* Starts another complaint in the text. */
RESIL_PRINTF(2, 3)
void resil_complain(struct resil_text *text, const char *format, ...);

#endif
