/* One run on its way into the database: its result, and all that it depends on. */
#pragma once

#include "sim/core/breakdown.h"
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

/* The rows for which each figure of a breakdown is known. */
struct known_shares {
	uint32_t rows;
	rowset ibpb;
	rowset spec_ctrl_writes;
	rowset exposed_entries;
};

struct entry {
	const char *kind;
	const char *version;
	char *command;
	GString *options;
	GString *json; /* the result, as --format json prints it without --by */
	const struct breakdown *breakdowns[SPLIT_COUNT]; /* each may be NULL */
	const GPtrArray *domains;			 /* that the breakdowns refer to */
	struct known_shares known_shares;
	GArray *inputs;
	GPtrArray *parameters; /* "NAME=VALUE" */
	GString *series;
};

void entry_init(struct entry *entry, const char *kind, const char *version);
void entry_clear(struct entry *entry);

/* The first is the workload. Takes the hash, which is NULL if it is unknown. */
void entry_add_input(struct entry *entry, enum input_role role, const char *name, char *sha256);

/* Says which policy the last input, a plug-in, defines. The name is not copied. */
void entry_name_plugin(struct entry *entry, const char *policy);

void entry_add_parameter(struct entry *entry, const char *name_and_value);

/* `line` is an index in the JSON's policies[]. */
void entry_add_series(struct entry *entry, uint32_t line, const struct series *series,
		      uint32_t row);

/* In one transaction. */
bool entry_store(const struct entry *entry, struct store *store, GError **error);
