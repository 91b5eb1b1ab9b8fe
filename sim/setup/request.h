/*
 * A request is everything that a user can ask of a command, as it was typed and not yet checked.
 *
 * The program fills one from its arguments. A test can fill one directly, and pass it to the
 * functions of sim/setup/commands.h. Sweeps, stored runs and published figures name their work by
 * its command line, so a request can also be turned into words and back.
 */
#pragma once

#include "sim/base/error.h"
#include "sim/core/roles.h"

/* In the order of the help. */
enum command {
	COMMAND_RECORD,
	COMMAND_CALIBRATE,
	COMMAND_INSPECT,
	COMMAND_REPLAY,
	COMMAND_RUN,
	COMMAND_SWEEP,
	COMMAND_MERGE,
	COMMAND_PLOT,
	COMMAND_REPORT,
	COMMAND_VERIFY,
	COMMAND_EXPLAIN,
	COMMAND_REVIEW,
	COMMAND_CONFORM,
	COMMAND_VALIDATE,
	COMMAND_LAB,
	COMMAND_LIST,
	COMMANDS,
};

struct usage {
	const char *name;
	const char *operands;
	const char *summary;
	const char *example;
	const char *details; /* what else the command's own help says, or NULL */
};

extern const struct usage usages[COMMANDS];
extern const char program_summary[];

/* What the program puts before each remark and error. */
#define REMARK_PREFIX "ibpbsim: "

/* A list that ends with NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A field is NULL or FALSE unless its option was given. sim/setup/usage.c says what each means. */
struct request {
	const char *const *words; /* the whole command line, if the request was read from one */
	const char *const *operands;
	gboolean help;
	const char *format;
	const char *output;
	const char *db;

	/* The rows, and what they are judged by. */
	const char *const *policies;
	const char *const *boots;
	const char *kernel;
	const char *const *profiles;
	const char *ibpb_cost;
	const char *threat;
	gboolean seccomp_opts_in;

	/* Traces. */
	const char *trace;
	const char *machine;
	const char *const *labels[ROLE_COUNT];
	const char *const *domains;
	const char *from;
	const char *to;
	const char *on_cpu;
	const char *const *splits;
	const char *decisions;
	const char *exposures;

	/* Scenarios, sweeps and figures. */
	const char *const *changes;
	const char *seed;
	const char *const *variations;
	const char *seeds;
	const char *shard;
	const char *jobs;
	const char *study;
	const char *const *runs;
	const char *parameter;

	/* Searches. */
	const char *baseline; /* also of ratios */
	gboolean reuse;
	const char *processes;
	const char *threads;
	const char *forced;
	const char *smt_tasks;
	const char *max_states;

	/* Real kernel code. */
	const char *tree;
	const char *config;
	const char *const *base;
	const char *record;
	gboolean each;
	gboolean detail;
	gboolean unconfined;

	/* Recording. */
	const char *duration;
	const char *buffer;
	const char *mode_prctl;
	gboolean probe;
	gboolean idle;
	gboolean kvm;
	gboolean bpf;
	gboolean entries;
	gboolean cmdlines;

	/* The lab. */
	const char *exercise;
	const char *roster;
	const char *secret;
	const char *id_column;
	gboolean key;
	gboolean grade;

	/* Both are optional. `share` is from 0 to 1, or less than 0 if the end is unknown. */
	void (*on_progress)(double share);
	remark_handler on_remark;

	struct store *also_into; /* an open database that gets the result too; or NULL */
};

/* `words` starts with the command's name. Whatever it returns, the request must be cleared. */
bool request_read(enum command command, const char *const *words, struct request *request,
		  GError **error);

/* Only for a request that request_read() has filled. */
void request_clear(struct request *request);

/* The command's name, the operands, and those of the request's options that the command takes. */
GStrv request_words(enum command command, const struct request *request);

void command_help(enum command command, GString *out);
void program_help(GString *out);

/* The words that may follow `previous`, an option or the command's name. NULL lists the options. */
GStrv command_completions(enum command command, const char *previous);

/* Whether --flag, --sandbox or --protect is given. */
bool request_gives_roles(const struct request *request);

/* Whether a machine file or labels are given, which only a trace can use. */
bool request_describes_trace(const struct request *request);

static inline bool request_keeps_result(const struct request *request)
{
	return request->db || request->also_into;
}

/* Fails if an option that takes one value is given several, of which the last would win. */
bool request_has_no_repeats(enum command command, const struct request *request, GError **error);

/* Fails, with the command's example, unless -o is given. */
bool request_has_output(enum command command, const struct request *request, GError **error);

/* Fails unless there is exactly one operand, which is `what`. */
bool request_has_operand(enum command command, const struct request *request, const char *what,
			 GError **error);

static inline guint word_count(const char *const *words)
{
	return words ? g_strv_length((GStrv)words) : 0;
}

/* For an option that may be repeated, in a command that takes it once. NULL if there is none. */
static inline const char *last_word(const char *const *words)
{
	return word_count(words) ? words[word_count(words) - 1] : NULL;
}
