#include "tests/support/command.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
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

	g_mkdir_with_parents(keep(g_path_get_dirname(path)), 0700);
	/* Without the slow, synced replacement, GLib 2.74 does not truncate an old file. */
	g_remove(path);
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
	struct input *input = input_open(&(struct origin){ .path = path }, NULL);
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

/* So that a test can look for a phrase, the page is too wide for a table or a message to wrap. */
__attribute__((constructor)) static void widen_page(void)
{
	g_setenv("COLUMNS", "2000", TRUE);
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

struct run shell(const char *format, ...)
{
	va_list values;

	va_start(values, format);

	const char *script = keep(g_strdup_vprintf(format, values));
	const char *top = keep(g_get_current_dir());
	const char *path = formatted("PATH=%s:%s", keep(g_canonicalize_filename(BUILD_DIR, NULL)),
				     g_getenv("PATH"));
	const char *argv[] = {
		"env", path, formatted("TOP=%s", top), "bash", "-euc", script, NULL
	};
	char *out = NULL;
	char *err = NULL;
	int status = 0;

	va_end(values);
	cr_assert(g_spawn_sync(scratch_path(""), (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL,
			       NULL, &out, &err, &status, NULL));
	cr_assert(WIFEXITED(status), "%s was killed: %s", script, err);
	return (struct run){ script, WEXITSTATUS(status), keep(out), keep(err) };
}

struct run succeeding(struct run run)
{
	cr_assert_eq(run.status, 0, "%s: status %d: %s", run.arguments, run.status, run.err);
	return run;
}

static void append_row(GString *text, sqlite3_stmt *statement)
{
	for (int column = 0; column < sqlite3_column_count(statement); column++) {
		const char *value = (const char *)sqlite3_column_text(statement, column);

		g_string_append_printf(text, "%s%s", column ? "|" : "", value ? value : "null");
	}
}

static const char *ask(const char *path, struct run run, const char *sql)
{
	GString *text = g_string_new(NULL);
	sqlite3_stmt *statement = NULL;
	sqlite3 *database = NULL;

	sqlite3_open(path, &database);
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

const char *query(struct run run, const char *sql)
{
	return ask(":memory:", run, sql);
}

const char *stored(const char *name, const char *sql)
{
	return ask(scratch_path(name), (struct run){ name, 0, "", "" }, sql);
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

enum {
	SCRIPT_CPUS = 4,
	SCRIPT_TIDS = 100
};

struct script {
	GString *text;
	uint32_t ms;
	int64_t cpu;
	int64_t current[SCRIPT_CPUS];
	bool dead;
	char names[SCRIPT_TIDS][16];
};

G_GNUC_PRINTF(3, 4)
static void add_event(struct script *script, bool in_interrupt, const char *format, ...)
{
	const int64_t tid = script->current[script->cpu];
	va_list values;

	g_string_append_printf(script->text,
			       "%16s-%-7d [%03d] d.%c2. %5u.%03u000: ", script->names[tid],
			       (int)tid, (int)script->cpu, in_interrupt ? 'h' : '.',
			       1 + script->ms / 1000, script->ms % 1000);
	va_start(values, format);
	g_string_append_vprintf(script->text, format, values);
	va_end(values);
	g_string_append_c(script->text, '\n');
}

static void add_load(struct script *script, bool in_interrupt)
{
	add_event(script, in_interrupt, "tlb_flush: pages:-1 reason:flush on task switch (0)");
}

static void add_switch(struct script *script, int64_t next, bool loads)
{
	const int64_t prev = script->current[script->cpu];

	add_event(script, false,
		  "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%c ==> "
		  "next_comm=%s next_pid=%d next_prio=120",
		  script->names[prev], (int)prev, script->dead ? 'X' : 'S', script->names[next],
		  (int)next);
	if (loads)
		add_load(script, false);
	script->current[script->cpu] = next;
	script->dead = false;
}

static void add_birth(struct script *script, int64_t child, const char *clone_flags)
{
	const char *name = script->names[script->current[script->cpu]];

	g_strlcpy(script->names[child], name, sizeof(script->names[0]));
	add_event(script, false, "task_newtask: pid=%d comm=%s clone_flags=%s oom_score_adj=0",
		  (int)child, name, clone_flags);
}

static void add_prctl(struct script *script, const int64_t *values)
{
	add_event(script, false,
		  "sys_prctl(option: 35, arg2: %" PRIx64 ", arg3: %" PRIx64 ", arg4: 0, arg5: 0)",
		  values[0], values[1]);
	add_event(script, false, "sys_prctl -> 0x%" PRIx64, values[2]);
}

static bool add_task_event(struct script *script, const char *verb, const char *rest,
			   const int64_t *values)
{
	const int tid = (int)script->current[script->cpu];
	char *name = script->names[tid];

	if (g_str_equal(verb, "rename")) {
		add_event(script, false,
			  "task_rename: pid=%d oldcomm=%s newcomm=%s oom_score_adj=0", tid, name,
			  rest);
		g_strlcpy(name, rest, sizeof(script->names[0]));
	} else if (g_str_equal(verb, "exec")) {
		add_event(script, false, "sched_process_exec: filename=/x pid=%d old_pid=%d", tid,
			  tid);
	} else if (g_str_equal(verb, "exit")) {
		add_event(script, false, "sched_process_exit: comm=%s pid=%d prio=120", name, tid);
	} else if (g_str_equal(verb, "disable")) {
		add_prctl(script, (const int64_t[]){ 1, 4, 0 });
	} else if (g_str_equal(verb, "prctl")) {
		add_prctl(script, values);
	} else if (g_str_equal(verb, "seccomp")) {
		add_event(script, false, "sys_seccomp(op: 1, flags: %" PRIx64 ", uargs: 7ffc10)",
			  values[0]);
		add_event(script, false, "sys_seccomp -> 0x%" PRIx64, values[1]);
	} else {
		return false;
	}
	return true;
}

static void add_command(struct script *script, char *verb)
{
	char *rest = verb + strcspn(verb, " ");
	int64_t values[3];

	if (*rest)
		*rest++ = '\0';
	char *at = rest;

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		values[i] = g_ascii_strtoll(at, &at, 10);
	if (g_str_equal(verb, "run") || g_str_equal(verb, "lazy"))
		add_switch(script, values[0], *verb == 'r');
	else if (g_str_equal(verb, "load") || g_str_equal(verb, "ipi"))
		add_load(script, *verb == 'i');
	else if (g_str_equal(verb, "fork") || g_str_equal(verb, "vfork"))
		add_birth(script, values[0], *verb == 'v' ? "4100" : "1200000");
	else if (g_str_equal(verb, "thread"))
		add_birth(script, values[0], "3d0f00");
	else if (g_str_equal(verb, "cpu"))
		script->cpu = values[0];
	else if (g_str_equal(verb, "become"))
		script->current[script->cpu] = values[0];
	else if (g_str_equal(verb, "dead"))
		script->dead = true;
	else if (g_str_equal(verb, "lost"))
		g_string_append_printf(script->text, "CPU:%d [LOST 7 EVENTS]\n", (int)script->cpu);
	else
		cr_assert(add_task_event(script, verb, rest, values), "no command '%s'", verb);
	script->ms++;
}

const char *trace_of(const char *script)
{
	struct script state = {
		.text = g_string_new("# tracer: nop\n"),
		.names = { [0] = "swapper",
			   [5] = "kworker/0:0",
			   [10] = "a",
			   [11] = "a-io",
			   [20] = "b",
			   [30] = "c" },
	};
	g_auto(GStrv) commands = g_strsplit_set(script, ";", -1);

	for (char **command = commands; *command; command++)
		if (*g_strstrip(*command))
			add_command(&state, *command);
	return keep(g_string_free(state.text, FALSE));
}

const char known_machine[] =
	"[kernel]\n"
	"release=6.1.195\n"
	"spectre_v2=Mitigation: Retpolines; IBPB: conditional; STIBP: disabled\n"
	"[cpu]\n"
	"cores=0;1\n"
	"[trace]\n"
	"prctl=true\n"
	"seccomp=true\n"
	"[tasks]\n"
	"5=5;kernel;conditional enabled;kworker/0:0\n"
	"10=10;user;conditional enabled;a\n"
	"11=10;user;conditional enabled;a-io\n"
	"20=20;user;conditional enabled;b\n"
	"30=30;user;conditional enabled;c\n"
	"[seccomp]\n"
	"*=none\n";

struct run replay_text(const char *trace, const char *machine, const char *options)
{
	return ibpbsim("replay %s %s --format json %s", scratch_file("trace.txt", trace),
		       machine ? formatted("--machine %s", scratch_file("host.machine", machine))
			       : "",
		       options);
}

struct run replay_script(const char *script, const char *options)
{
	return replay_text(trace_of(script), known_machine, options);
}

const char *column(struct run run, const char *path)
{
	return query(run, formatted("SELECT iif(json_type(value, '$.%s') IS NULL, 'missing', "
				    "json_extract(value, '$.%s')) FROM json_each(?1, '$.policies')",
				    path, path));
}
