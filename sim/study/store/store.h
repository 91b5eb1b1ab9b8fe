/* The results database: opening it safely, and asking it. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/table.h"

enum store_mode {
	STORE_READ,
	STORE_WRITE, /* a missing or empty file becomes a new database */
};

struct store;

/* Generated from the SQL files under sim. */
extern const struct builtin_file builtin_sql[];

/* Fails as store_open() would, but makes no file. No other output may then take that path. */
bool store_check(const char *path, enum store_mode mode, GError **error);

/* A foreign or newer database is refused untouched. An older one is upgraded only to write. */
struct store *store_open(const char *path, enum store_mode mode, GError **error);
/* A new database that goes when it is closed. */
struct store *store_open_temporary(GError **error);

void store_close(struct store *store);

const char *store_path(const struct store *store);

/* The text for one ":name" of the SQL. Lists of them end with a NULL name. */
struct binding {
	const char *name;
	const char *text;
};

#define BIND(...) ((const struct binding[]){ __VA_ARGS__, { 0 } })

/* Runs any number of statements. Returns the rows of the last, or NULL. `bindings` may be NULL. */
struct table *store_query(struct store *store, const char *sql, const struct binding *bindings,
			  GError **error);
bool store_execute(struct store *store, const char *sql, const struct binding *bindings,
		   GError **error);

/* A number or a text, or else NULL. */
struct value {
	bool is_number;
	uint64_t number;
	const char *text;
};

struct new_rows {
	const char *table;
	uint32_t columns;
	size_t count;
	/* Its texts must last until all rows are added. */
	void (*fill)(const void *data, size_t row, struct value *values);
	const void *data;
};

/* For many rows, within a transaction. */
bool store_insert(struct store *store, const struct new_rows *rows, GError **error);

/*
 * Waits for other writers, and makes Ctrl-C wait. store_end() commits if `ok`, and else undoes all;
 * it returns which.
 */
bool store_begin(struct store *store, GError **error);
bool store_end(struct store *store, bool ok, GError **error);

/*
 * Adds the runs of another database, except those that are there already, which keep the later time
 * of storing.
 */
bool store_merge(struct store *store, const char *other_path, uint64_t *added, GError **error);
