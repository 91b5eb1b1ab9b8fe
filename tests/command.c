#include "tests/command.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/trace/input.h"

static GPtrArray *kept;
static const char *scratch_folder;

static void remove_tree(const char *path)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, g_strdup(path));
	for (guint i = 0; i < paths->len; i++) {
		const char *parent = paths->pdata[i];
		g_autoptr(GDir) folder = g_file_test(parent, G_FILE_TEST_IS_SYMLINK)
						 ? NULL
						 : g_dir_open(parent, 0, NULL);

		for (const char *name; folder && (name = g_dir_read_name(folder));)
			g_ptr_array_add(paths, g_build_filename(parent, name, NULL));
	}
	for (guint i = paths->len; i > 0; i--)
		g_remove(paths->pdata[i - 1]);
}

static void clean_up(void)
{
	if (scratch_folder)
		remove_tree(scratch_folder);
	g_ptr_array_unref(kept);
}

static const char *keep(char *text)
{
	if (!kept) {
		kept = g_ptr_array_new_with_free_func(g_free);
		atexit(clean_up);
	}
	g_ptr_array_add(kept, text);
	return text;
}

const char *formatted(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	const char *text = keep(g_strdup_vprintf(format, values));

	va_end(values);
	return text;
}

const char *replaced(const char *text, const char *pattern, const char *replacement)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

	cr_assert(regex, "bad pattern %s", pattern);
	return keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

const char *scratch_path(const char *name)
{
	if (!scratch_folder)
		scratch_folder = keep(g_dir_make_tmp("ibpbsim-test-XXXXXX", NULL));
	cr_assert(scratch_folder, "cannot make a scratch folder");
	return formatted("%s/%s", scratch_folder, name);
}

const char *scratch_bytes(const char *name, const void *bytes, size_t size)
{
	const char *path = scratch_path(name);

	cr_assert(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
					   0600, NULL),
		  "cannot write %s", path);
	return path;
}

const char *scratch_file(const char *name, const char *text)
{
	return scratch_bytes(name, text, strlen(text));
}

const char *file_text(const char *path)
{
	struct input *input = input_open(path, NULL);
	GString *text = g_string_new(NULL);
	char piece[4096];
	gssize count = -1;

	while (input && (count = input_read(input, piece, sizeof(piece), NULL)) > 0)
		g_string_append_len(text, piece, count);
	input_close(input);
	cr_assert(count == 0, "cannot read %s", path);
	return keep(g_string_free(text, FALSE));
}

static void redirect_input(gpointer path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || dup2(fd, STDIN_FILENO) < 0)
		_exit(127);
}

static struct run spawn(const char *input_path, const char *format, va_list values)
{
	const char *arguments = keep(g_strdup_vprintf(format, values));
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) argv = NULL;
	char *out = NULL;
	char *err = NULL;
	int status = 0;
	const bool ran =
		g_shell_parse_argv(formatted(BUILD_DIR "/ibpbsim %s", arguments), NULL, &argv,
				   &error) &&
		g_spawn_sync(NULL, argv, NULL, G_SPAWN_DEFAULT, input_path ? redirect_input : NULL,
			     (gpointer)input_path, &out, &err, &status, &error);

	cr_assert(ran, "ibpbsim %s: %s", arguments, error ? error->message : "");
	cr_assert(WIFEXITED(status), "ibpbsim %s was killed: %s", arguments, err);
	return (struct run){ arguments, WEXITSTATUS(status), keep(out), keep(err) };
}

struct run ibpbsim(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	const struct run run = spawn(NULL, format, values);

	va_end(values);
	return run;
}

struct run ibpbsim_fed(const char *input_path, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	const struct run run = spawn(input_path, format, values);

	va_end(values);
	return run;
}

static void append_row(GString *text, sqlite3_stmt *statement)
{
	for (int column = 0; column < sqlite3_column_count(statement); column++) {
		const char *value = (const char *)sqlite3_column_text(statement, column);

		g_string_append_printf(text, "%s%s", column ? "|" : "", value ? value : "null");
	}
}

const char *query(struct run run, const char *sql)
{
	GString *text = g_string_new(NULL);
	sqlite3_stmt *statement = NULL;
	sqlite3 *database = NULL;

	sqlite3_open(":memory:", &database);
	if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK) {
		sqlite3_bind_text(statement, 1, run.out, -1, SQLITE_STATIC);
		for (bool first = true; sqlite3_step(statement) == SQLITE_ROW; first = false)
			append_row(g_string_append(text, first ? "" : " "), statement);
	}
	cr_assert(sqlite3_errcode(database) == SQLITE_DONE, "ibpbsim %s: %s: %s\n%s", run.arguments,
		  sql, sqlite3_errmsg(database), run.err);
	sqlite3_finalize(statement);
	sqlite3_close(database);
	return keep(g_string_free(text, FALSE));
}

const char *field(struct run run, const char *path)
{
	const char *type = query(run, formatted("SELECT ifnull(json_type(?1, '$.%s'), '')", path));

	cr_assert(*type, "ibpbsim %s: the output has no %s", run.arguments, path);
	if (g_str_equal(type, "true") || g_str_equal(type, "false"))
		return type;
	return query(run, formatted("SELECT json_extract(?1, '$.%s')", path));
}

double number(struct run run, const char *path)
{
	const char *text = field(run, path);
	char *end;
	const double value = g_ascii_strtod(text, &end);

	cr_assert(*text && !*end, "ibpbsim %s: %s is '%s', not a number", run.arguments, path,
		  text);
	return value;
}

void expect_text(struct run run, const char *what, const char *actual, const char *expected)
{
	cr_expect(g_str_equal(actual, expected), "ibpbsim %s: %s is '%s', not '%s'", run.arguments,
		  what, actual, expected);
}

void expect_part(const char *text, const char *part)
{
	cr_expect(strstr(text, part), "'%s' is not in:\n%s", part, text);
}

void expect_refusal(struct run run, const char *part)
{
	const char *newline = strchr(run.err, '\n');

	cr_expect(run.status == 2 && !*run.out && newline && !newline[1] && strstr(run.err, part),
		  "ibpbsim %s: expected status 2 and one line with '%s'; got %d and: %s",
		  run.arguments, part, run.status, run.err);
}
