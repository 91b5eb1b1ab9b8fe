/* What the commands share. */
#pragma once

#include "sim/base/error.h"
#include "sim/setup/builtins.h"

enum status {
	STATUS_DONE = 0,
	STATUS_FINDING = 1,
	STATUS_BAD_INPUT = 2,
};

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

/* Of struct common_options. */
enum common_option {
	POLICY_OPTION = 1 << 0,
	BOOT_OPTION = 1 << 1,
	KERNEL_OPTION = 1 << 2,
	THREAT_OPTION = 1 << 3,
	SECCOMP_OPTION = 1 << 4,
	FORMAT_OPTION = 1 << 5,
	MODEL_OPTIONS = FORMAT_OPTION - 1,
};

struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	const char *example;
	uint32_t lacks; /* enum common_option */
	/* Appends its result to `out`. With STATUS_BAD_INPUT it has said why, or sets the error. */
	enum status (*run)(const struct command *command, char ***argv, GString *out,
			   GError **error);
};

extern const struct command command_inspect, command_replay, command_run, command_validate,
	command_verify, command_explain, command_review, command_conform, command_record,
	command_calibrate, command_sweep, command_merge, command_plot, command_report, command_lab,
	command_list;

/*
 * Options are read as file names, which GLib leaves as bytes: task names need not be valid in
 * the user's locale.
 */
#define OPTION_TEXT(name, target, value, help)                                          \
	{                                                                               \
		name, 0, G_OPTION_FLAG_NONE, G_OPTION_ARG_FILENAME, target, help, value \
	}
#define OPTION_LIST(name, target, value, help)                                                \
	{                                                                                     \
		name, 0, G_OPTION_FLAG_NONE, G_OPTION_ARG_FILENAME_ARRAY, target, help, value \
	}
#define OPTION_SWITCH(name, target, help)                                          \
	{                                                                          \
		name, 0, G_OPTION_FLAG_NONE, G_OPTION_ARG_NONE, target, help, NULL \
	}
#define OPTION_OUTPUT(target, value, help)                                                    \
	{                                                                                     \
		"output", 'o', G_OPTION_FLAG_NONE, G_OPTION_ARG_FILENAME, target, help, value \
	}

/* Options that mean the same in every command. */
struct common_options {
	GStrv policies;
	GStrv boots;
	char *kernel;
	char *threat;
	char *format;
	gboolean seccomp_opts_in;
	GStrv operands;
};

void common_options_clear(struct common_options *options);

/* `entries` is a NULL-terminated list of the command's own option tables. */
bool cli_parse(const struct command *command, char ***argv, struct common_options *common,
	       const GOptionEntry *const *entries, GError **error);

bool cli_format(const struct common_options *options, enum format *format, GError **error);

/* For a command that cannot do without OPTION_OUTPUT. */
bool cli_has_output(const struct command *command, const char *output, GError **error);

/* Leaves `number` as it is if `text` is NULL. */
bool cli_number(const char *option, const char *text, uint32_t min, uint32_t max, uint32_t *number,
		GError **error);

/* Frees the strings that parsing has stored for a table of options. */
void cli_free_values(const GOptionEntry *entries);

/* Says something that is no part of the result, on standard error. */
void cli_remark(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define REMARK_PREFIX "ibpbsim: "
