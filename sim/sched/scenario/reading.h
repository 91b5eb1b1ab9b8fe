/* What the parts of the scenario reader share. */
#pragma once

#include "sim/base/keyfile.h"
#include "sim/sched/scenario/scenario.h"

/* A part, with what matters only until the whole file has been read. */
struct draft_part {
	struct part part;
	uint32_t index;
	GArray *loop;
	struct setting process;
	const char *cpus_where;
	bool has_count;
	bool needs_start; /* it has a key that means nothing to a forked task */
};

struct reading {
	struct scenario *scenario;
	const char *where;   /* of the entry in hand */
	GHashTable *changes; /* from "SECTION.KEY" to the last change of it */
	uint32_t actions;    /* that have been read so far */
	uint32_t cpus_listed;
};

static inline const char *reading_keep(struct reading *reading, const char *text)
{
	return g_string_chunk_insert_const(reading->scenario->texts, text);
}

static inline struct draft_part *draft_at(const struct scenario *scenario, uint32_t index)
{
	return scenario->parts->pdata[index];
}

/* values.c. A range is refused unless `may_vary`. */
bool read_duration(struct reading *reading, const char *text, bool may_vary,
		   struct duration *duration, GError **error);
bool read_positive_time(struct reading *reading, const char *text, struct duration *duration,
			GError **error);
bool read_count(const char *what, const char *text, uint32_t max, uint32_t *count, GError **error);

/* script.c: appends the actions of a list such as "compute 1 ms, send pong". */
bool read_script(struct reading *reading, const struct keyfile_entry *entry, GArray *actions,
		 GError **error);

/* part.c */
struct draft_part *add_part(struct scenario *scenario, const char *where);
struct draft_part *declare_part(struct reading *reading, const char *name, GError **error);
bool read_part_entry(struct reading *reading, const char *name, const struct keyfile_entry *entry,
		     GError **error);
void part_free(gpointer part);

/* link.c: resolves names, and checks what no single line shows. */
bool link_parts(struct scenario *scenario, GError **error);
