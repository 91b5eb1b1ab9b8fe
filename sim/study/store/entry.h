/* One run on its way into the database: its result, and all that it depends on. */
#pragma once

#include "sim/core/series.h"
#include "sim/study/store/store.h"

enum input_role {
	INPUT_TRACE,
	INPUT_MACHINE,
	INPUT_SCENARIO,
	INPUT_PROFILE, /* from here on, an experiment may have several */
	INPUT_PLUGIN,
};

extern const char *const input_role_names[];

struct entry {
	const char *kind;
	const char *version;
	char *command;
	GString *options;
	GString *json; /* the result, as --format json prints it */
	GArray *inputs;
	GPtrArray *parameters; /* "NAME=VALUE" */
	GString *series;
};

void entry_init(struct entry *entry, const char *kind, const char *version);
void entry_clear(struct entry *entry);

/* The first is the workload. Takes the hash, which is NULL if the input cannot be read again. */
void entry_add_input(struct entry *entry, enum input_role role, const char *name, char *sha256);

/* Says which policy the last input, a plug-in, defines. The name is not copied. */
void entry_name_plugin(struct entry *entry, const char *policy);

void entry_add_parameter(struct entry *entry, const char *name_and_value);

/* `line` is an index in the JSON's policies[]. */
void entry_add_series(struct entry *entry, uint32_t line, const struct series *series,
		      uint32_t row);

/* In one transaction. */
bool entry_store(const struct entry *entry, const char *path, GError **error);
