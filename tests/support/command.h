/*
 * Runs the program as a user does, and reads what it printed.
 *
 * Criterion gives each test a process of its own, so whatever these functions return, scratch
 * files included, lasts until the test ends and is never freed by the caller.
 */
#pragma once

#include <criterion/criterion.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct run {
	const char *arguments;
	int status; /* a signal fails the test instead */
	const char *out;
	const char *err;
};

/* The formatted arguments are split and unquoted as by a shell, but nothing is expanded. */
struct run ibpbsim(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, with the file at `input_path` on standard input. */
struct run ibpbsim_fed(const char *input_path, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs bash -eu in the scratch folder, with ibpbsim on the PATH, and the tree's top in $TOP. */
struct run shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Ends the test unless the status is 0. */
struct run succeeding(struct run run);

/*
 * A value of the JSON output, at a path such as "policies[0].ibpb.total". Strings come bare, and
 * all else as compact JSON, such as "null" or "[1,2]". A path that leads nowhere fails the test.
 */
const char *field(struct run run, const char *path);
double number(struct run run, const char *path);

/* Runs SQL in which ?1 is the JSON output. Joins columns with '|' and rows with ' '. */
const char *query(struct run run, const char *sql);

/* The same on a database in the scratch folder. */
const char *stored(const char *name, const char *sql);

#define expect_stored(name, sql, expected) \
	cr_expect_str_eq(stored((name), (sql)), (expected), "%s: %s", (sql), stored((name), (sql)))

#define expect_field(run, path, expected) \
	expect_text((run), (path), field((run), (path)), (expected))
void expect_text(struct run run, const char *what, const char *actual, const char *expected);
void expect_part(const char *text, const char *part);

/* Status 2, no output, and one line on stderr that holds `part`. */
void expect_refusal(struct run run, const char *part);

/* Paths in a folder of the test's own. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);
const char *scratch_bytes(const char *name, const void *bytes, size_t size);

/* A whole file, unpacked if it is zstd. */
const char *file_text(const char *path);

const char *formatted(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Replaces each match of a regular expression, in which ^ and $ match at every line. */
const char *replaced(const char *text, const char *pattern, const char *replacement);

/*
 * ftrace text from a script. Commands stand between semicolons and take 1 ms each. CPU 0 is
 * chosen at first, and every CPU is idle.
 *
 *     run TID        switch to it, and load its mm     cpu N       choose a CPU
 *     lazy TID       switch to it without a load       lost        a lost-events marker
 *     dead           the next switch is the last       become TID  change id without an event
 *     load, ipi      an mm load; one in an interrupt   rename NAME, exec, exit
 *     fork TID, vfork TID, thread TID                  disable     PR_SPEC_DISABLE, granted
 *     prctl WHICH VALUE RESULT                         seccomp FLAGS RESULT
 */
const char *trace_of(const char *script);

/*
 * Linux 6.1 in prctl mode on two cores, with nothing left unknown. It runs a (10, with the thread
 * a-io, 11), b (20), c (30) and kworker/0:0 (5), none of which has opted in.
 */
extern const char known_machine[];

/* Replays a trace's text into JSON. `machine` is a machine file's text, or NULL. */
struct run replay_text(const char *trace, const char *machine, const char *options);
struct run replay_script(const char *script, const char *options);

/* A value such as "ibpb.total" from every row, joined with spaces. */
const char *column(struct run run, const char *path);

#define expect_column(run, path, expected) \
	expect_text((run), (path), column((run), (path)), (expected))

#define for_each_case(each, cases) \
	for (__typeof__(&(cases)[0]) each = (cases); each < (cases) + G_N_ELEMENTS(cases); each++)
