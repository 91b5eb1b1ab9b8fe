#include "sim/study/store/store.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

#include "sim/base/interrupt.h"
#include "sim/base/ledger.h"
#include "sim/study/store/aggregates.h"

#define SCHEMA_VERSION 2
#define APPLICATION_ID 0x49425042 /* "IBPB" */

enum {
	PATIENCE_MS = 10 * 60 * 1000
};

struct store {
	sqlite3 *db;
	char *path;
	sigset_t signals; /* as they were before the transaction */
};

/* The start of every SQLite file. Its numbers are big-endian. */
struct header {
	char magic[60];
	uint32_t user_version;
	uint32_t incremental_vacuum;
	uint32_t application_id;
};

/* Reads the file itself, as SQLite would recover or checkpoint one that it had only looked at. */
static bool check_header(const char *path, enum store_mode mode, GError **error)
{
	struct header header = { 0 };

	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return fail(error, "%s is not a results database, nor even a regular file", path);

	FILE *file = fopen(path, "re");

	if (!file)
		return (mode == STORE_WRITE && errno == ENOENT) || fail_errno(error, "read", path);

	const size_t size = fread(&header, 1, sizeof(header), file);

	fclose(file);
	if (!size && mode == STORE_WRITE)
		return true;
	if (GUINT32_FROM_BE(header.application_id) != APPLICATION_ID ||
	    !g_str_has_prefix(header.magic, "SQLite format 3"))
		return fail(error, "%s is not a results database of ibpbsim, and is left as it is",
			    path);
	const uint32_t version = GUINT32_FROM_BE(header.user_version);

	return (version >= 1 && version <= SCHEMA_VERSION) ||
	       fail(error, "%s has schema version %u, and this ibpbsim knows only 1 to %d", path,
		    version, SCHEMA_VERSION);
}

bool store_check(const char *path, enum store_mode mode, GError **error)
{
	g_autofree char *target = path_resolve(path);
	g_autofree char *folder = g_path_get_dirname(target);

	if (!*path)
		return fail(error, "a database needs a file name");
	ledger_add(path);
	return check_header(path, mode, error) &&
	       (mode == STORE_READ ||
		(g_access(folder, W_OK) == 0 && (g_access(path, W_OK) == 0 || errno == ENOENT)) ||
		fail_errno(error, "write", path));
}

static bool fail_sql(const struct store *store, GError **error)
{
	const int cause =
		sqlite3_errcode(store->db) == SQLITE_IOERR ? sqlite3_system_errno(store->db) : 0;

	return fail(error, "%s: %s%s%s", store->path, sqlite3_errmsg(store->db), cause ? ": " : "",
		    cause ? g_strerror(cause) : "");
}

static bool run_statement(sqlite3_stmt *statement, const struct binding *bindings,
			  struct table *table)
{
	int status;

	for (; bindings && bindings->name; bindings++)
		sqlite3_bind_text(statement,
				  sqlite3_bind_parameter_index(statement, bindings->name),
				  bindings->text, -1, SQLITE_STATIC);
	for (int column = 0; column < sqlite3_column_count(statement); column++)
		table_add_column(table, sqlite3_column_name(statement, column));
	while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
		for (int column = 0; column < sqlite3_column_count(statement); column++) {
			const int type = sqlite3_column_type(statement, column);
			const bool is_number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
			const double number =
				is_number ? sqlite3_column_double(statement, column) : (double)NAN;

			table_add_cell(table, (const char *)sqlite3_column_text(statement, column),
				       number);
		}
	}
	return status == SQLITE_DONE;
}

struct table *store_query(struct store *store, const char *sql, const struct binding *bindings,
			  GError **error)
{
	struct table *table = NULL;
	bool ok = true;

	while (ok && *sql) {
		sqlite3_stmt *statement = NULL;

		ok = sqlite3_prepare_v2(store->db, sql, -1, &statement, &sql) == SQLITE_OK;
		if (statement) {
			table_free(table);
			table = table_new();
			ok = run_statement(statement, bindings, table);
		}
		if (!ok)
			fail_sql(store, error);
		sqlite3_finalize(statement);
	}
	if (!ok)
		g_clear_pointer(&table, table_free);
	return table;
}

bool store_execute(struct store *store, const char *sql, const struct binding *bindings,
		   GError **error)
{
	g_autoptr(Table) table = store_query(store, sql, bindings, error);

	return table != NULL;
}

static sqlite3_stmt *prepare_insert(struct store *store, const struct new_rows *rows, size_t count)
{
	g_autoptr(GString) sql = g_string_new(NULL);
	sqlite3_stmt *statement = NULL;

	/* A failure undoes the whole transaction, so no single statement needs a journal. */
	g_string_printf(sql, "INSERT OR FAIL INTO %s VALUES (?", rows->table);
	for (size_t i = 1; i < count * rows->columns; i++)
		g_string_append(sql, i % rows->columns ? ", ?" : "), (?");
	sqlite3_prepare_v2(store->db, g_string_append_c(sql, ')')->str, -1, &statement, NULL);
	return statement;
}

static void bind_rows(sqlite3_stmt *statement, const struct new_rows *rows, size_t first,
		      size_t count)
{
	g_autofree struct value *values = g_new(struct value, rows->columns);
	int parameter = 1;

	for (size_t row = first; row < first + count; row++) {
		rows->fill(rows->data, row, values);
		for (const struct value *value = values; value < values + rows->columns; value++) {
			if (value->is_number)
				sqlite3_bind_int64(statement, parameter++, (int64_t)value->number);
			else
				sqlite3_bind_text(statement, parameter++, value->text, -1,
						  SQLITE_STATIC);
		}
	}
}

/* Most of a statement's cost is in finding its place in the table, so each adds many rows. */
bool store_insert(struct store *store, const struct new_rows *rows, GError **error)
{
	enum {
		AT_ONCE = 64
	};
	sqlite3_stmt *statement = NULL;
	bool ok = true;

	for (size_t first = 0; ok && first < rows->count; first += AT_ONCE) {
		const size_t count = MIN(rows->count - first, AT_ONCE);

		if (!statement || count < AT_ONCE) {
			sqlite3_finalize(statement);
			statement = prepare_insert(store, rows, count);
		}
		if (statement)
			bind_rows(statement, rows, first, count);
		ok = (statement && sqlite3_step(statement) == SQLITE_DONE) ||
		     fail_sql(store, error);
		sqlite3_reset(statement);
	}
	sqlite3_finalize(statement);
	return ok;
}

/* A writer that is killed leaves its journal beside the database. */
bool store_begin(struct store *store, GError **error)
{
	if (!store_execute(store, "BEGIN IMMEDIATE", NULL, error))
		return false;
	store->signals = interrupt_hold();
	return true;
}

bool store_end(struct store *store, bool ok, GError **error)
{
	ok = ok && store_execute(store, "COMMIT", NULL, error);
	if (!ok)
		store_execute(store, "ROLLBACK", NULL, NULL);
	interrupt_release(&store->signals);
	return ok;
}

/* 0 for an empty database. */
static bool read_version(struct store *store, uint32_t *version, GError **error)
{
	g_autoptr(Table) answer = store_query(store, "PRAGMA user_version", NULL, error);

	*version = answer ? (uint32_t)table_cell(answer, 0, 0)->number : 0;
	return answer != NULL;
}

static bool write_schema(struct store *store, uint32_t from_version, GError **error)
{
	g_autofree char *sql = g_strdup_printf(
		"%s PRAGMA application_id = %d; PRAGMA user_version = %d",
		builtin_find(builtin_sql, from_version ? "upgrade" : "schema")->text,
		APPLICATION_ID, SCHEMA_VERSION);

	return from_version == SCHEMA_VERSION || store_execute(store, sql, NULL, error);
}

/* Another writer may have got there first. */
static bool make_current(struct store *store, GError **error)
{
	uint32_t version = 0;

	return store_begin(store, error) && store_end(store,
						      read_version(store, &version, error) &&
							      write_schema(store, version, error),
						      error);
}

static bool copy_database(const struct store *to, const char *schema, const struct store *from,
			  GError **error)
{
	sqlite3_backup *backup = sqlite3_backup_init(to->db, schema, from->db, "main");
	const bool is_copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;

	sqlite3_backup_finish(backup);
	return is_copied || fail_sql(to, error);
}

static bool connect_to(struct store *store, const char *file, enum store_mode mode, GError **error)
{
	/* Even a reader must be able to roll back what a killed writer has left. */
	if (sqlite3_open_v2(file, &store->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
				    (mode == STORE_WRITE ? SQLITE_OPEN_CREATE : 0),
			    NULL) != SQLITE_OK)
		return fail_sql(store, error);
	sqlite3_busy_timeout(store->db, PATIENCE_MS);
	aggregates_define(store->db);
	return store_execute(store, "PRAGMA trusted_schema = off; PRAGMA temp_store = memory", NULL,
			     error);
}

/* A reader leaves an older file as it is, and upgrades a copy that goes when it is closed. */
static bool read_as_current(struct store *store, GError **error)
{
	const struct store file = *store;
	uint32_t version = 0;

	if (!read_version(store, &version, error))
		return false;
	if (version == SCHEMA_VERSION)
		return true;

	const bool ok = connect_to(store, "", STORE_WRITE, error) &&
			copy_database(store, "main", &file, error) && make_current(store, error);

	sqlite3_close(file.db);
	return ok;
}

static struct store *open_file(const char *path, const char *file, enum store_mode mode,
			       GError **error)
{
	struct store *store = g_new0(struct store, 1);

	store->path = g_strdup(path);
	if (connect_to(store, file, mode, error) &&
	    (mode == STORE_READ ? read_as_current(store, error) : make_current(store, error)))
		return store;
	store_close(store);
	return NULL;
}

static struct store *open_checked(const char *path, enum store_mode mode, GError **error)
{
	/* SQLite gives ":memory:" and "file:..." meanings of their own. */
	g_autofree char *file = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);

	return open_file(path, file, mode, error);
}

struct store *store_open(const char *path, enum store_mode mode, GError **error)
{
	return store_check(path, mode, error) ? open_checked(path, mode, error) : NULL;
}

struct store *store_open_temporary(GError **error)
{
	return open_file("the result", ":memory:", STORE_WRITE, error);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	sqlite3_close(store->db);
	g_free(store->path);
	g_free(store);
}

const char *store_path(const struct store *store)
{
	return store->path;
}

/*
 * These tables have a column `run`. The other's numbers are moved past our own. A run that both
 * have takes the later time, by which the view `latest` chooses.
 */
static bool copy_runs(struct store *store, uint64_t *added, GError **error)
{
	static const char *const tables[] = { "runs",	    "inputs", "parameters", "results",
					      "breakdowns", "tasks",  "series",	    "notes" };
	g_autoptr(Table) fresh = store_query(
		store,
		"CREATE TEMP TABLE last AS SELECT fingerprint, run, max(stored_at) AS stored_at"
		" FROM other.runs GROUP BY fingerprint;"
		"UPDATE main.runs SET stored_at = last.stored_at FROM last"
		" WHERE last.fingerprint = runs.fingerprint AND last.stored_at > runs.stored_at"
		" AND runs.run IN (SELECT max(run) FROM main.runs GROUP BY fingerprint);"
		"CREATE TEMP TABLE fresh AS SELECT run,"
		" (SELECT coalesce(max(run), 0) FROM main.runs) AS shift FROM last"
		" WHERE fingerprint NOT IN (SELECT fingerprint FROM main.runs);"
		"SELECT run FROM fresh",
		NULL, error);
	bool ok = fresh != NULL;

	for (size_t i = 0; ok && i < G_N_ELEMENTS(tables); i++) {
		g_autofree char *sql =
			g_strdup_printf("CREATE TEMP TABLE moved AS SELECT * FROM other.%s WHERE "
					"run IN (SELECT run FROM fresh);"
					"UPDATE moved SET run = run + (SELECT shift FROM fresh);"
					"INSERT INTO main.%s SELECT * FROM moved; DROP TABLE moved",
					tables[i], tables[i]);

		ok = store_execute(store, sql, NULL, error);
	}
	*added += ok ? fresh->rows : 0;
	return ok && store_execute(store, "DROP TABLE fresh; DROP TABLE last", NULL, error);
}

/* A plan replaces any earlier one of the same study, or for a workload of the same name. */
static bool copy_plans(struct store *store, GError **error)
{
	return store_execute(store, builtin_find(builtin_sql, "merge_plans")->text, NULL, error);
}

bool store_merge(struct store *store, const char *other_path, uint64_t *added, GError **error)
{
	if (!check_header(other_path, STORE_READ, error))
		return false;

	struct store *other = open_checked(other_path, STORE_READ, error);
	const bool ok =
		other && store_execute(store, "ATTACH '' AS other", NULL, error) &&
		copy_database(store, "other", other, error) && store_begin(store, error) &&
		store_end(store, copy_runs(store, added, error) && copy_plans(store, error), error);

	store_execute(store, "DETACH other", NULL, NULL);
	store_close(other);
	if (!ok)
		g_prefix_error(error, "cannot merge %s into ", other_path);
	return ok;
}
