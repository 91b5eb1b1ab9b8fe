#include "tools/ibpbsim/cli.h"

#include <stdio.h>

#include "sim/base/spelling.h"
#include "sim/base/text.h"
#include "sim/setup/rows.h"
#include "sim/setup/choices.h"
#include "tools/ibpbsim/progress.h"

void common_options_clear(struct common_options *options)
{
	g_strfreev(options->policies);
	g_strfreev(options->boots);
	g_free(options->kernel);
	g_free(options->threat);
	g_free(options->format);
	g_strfreev(options->operands);
}

static void add_entries(GOptionContext *context, const GOptionEntry *entries, GPtrArray *names)
{
	g_option_context_add_main_entries(context, entries, NULL);
	for (; entries->long_name; entries++)
		g_ptr_array_add(names, g_strconcat("--", entries->long_name, NULL));
}

/* GLib's message ends with the option, in the C locale. */
static char *option_hint(const GError *cause, GPtrArray *names)
{
	const char *dashes = strstr(cause->message, "--");
	g_autofree char *option = dashes && cause->code == G_OPTION_ERROR_UNKNOWN_OPTION
					  ? g_strndup(dashes, strcspn(dashes, "="))
					  : g_strdup("");

	g_ptr_array_add(names, NULL);
	return spelling_hint(option, (const char *const *)names->pdata);
}

bool cli_parse(const struct command *command, char ***argv, struct common_options *common,
	       const GOptionEntry *const *entries, GError **error)
{
	/* In the order of enum common_option. */
	const GOptionEntry common_entries[] = {
		OPTION_LIST("policy", &common->policies, "POLICY",
			    "A policy's name, or a plug-in's path"),
		OPTION_LIST("boot", &common->boots, "OPTIONS",
			    "Boot options, such as 'spectre_v2=ibrs vmscape=off'"),
		OPTION_TEXT("kernel", &common->kernel, "VERSION",
			    "5.12 (the RFC's time), 6.1 or 6.12"),
		OPTION_TEXT("threat", &common->threat, "MODEL", "promised (default), pairs or all"),
		OPTION_SWITCH("seccomp-opts-in", &common->seccomp_opts_in,
			      "A seccomp install gives a task a role"),
		OPTION_TEXT("format", &common->format, "FORMAT", "table (default), json or csv"),
	};
	const GOptionEntry operand_entries[] = {
		OPTION_LIST(G_OPTION_REMAINING, &common->operands, command->arguments, NULL),
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *name = g_strconcat("ibpbsim ", command->name, NULL);
	g_autofree char *example = g_strdup_printf("Example:\n  %s\n", command->example);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) cause = NULL;

	g_set_prgname(name);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, example);
	for (size_t i = 0; i < G_N_ELEMENTS(common_entries); i++)
		if (!(command->lacks >> i & 1))
			add_entries(context,
				    (GOptionEntry[]){ common_entries[i], G_OPTION_ENTRY_NULL },
				    names);
	g_option_context_add_main_entries(context, operand_entries, NULL);
	for (; *entries; entries++)
		add_entries(context, *entries, names);
	if (!g_option_context_parse_strv(context, argv, &cause)) {
		g_autofree char *hint = option_hint(cause, names);

		return fail(error, "%s%s; see '%s --help'", cause->message, hint, name);
	}
	for (char **options = common->boots; options && *options; options++)
		if (!boot_options_check(*options, error))
			return false;
	return check_policy_names(common->policies, error);
}

bool cli_format(const struct common_options *options, enum format *format, GError **error)
{
	static const char *const names[] = {
		[FORMAT_TABLE] = "table", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv", NULL
	};
	guint index = FORMAT_TABLE;

	if (options->format && !choose("format", options->format, names, &index, error))
		return false;
	*format = index;
	return true;
}

bool cli_has_output(const struct command *command, const char *output, GError **error)
{
	return (output && *output) || fail(error, "%s needs -o and a path to write to, as in: %s",
					   command->name, command->example);
}

bool cli_number(const char *option, const char *text, uint32_t min, uint32_t max, uint32_t *number,
		GError **error)
{
	guint64 value = *number;

	if (text && !g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
		return fail(error, "--%s takes a whole number from %u to %u, not '%s'", option, min,
			    max, text);
	*number = (uint32_t)value;
	return true;
}

void cli_free_values(const GOptionEntry *entries)
{
	for (; entries->long_name; entries++) {
		if (entries->arg == G_OPTION_ARG_FILENAME)
			g_free(*(char **)entries->arg_data);
		else if (entries->arg == G_OPTION_ARG_FILENAME_ARRAY)
			g_strfreev(*(GStrv *)entries->arg_data);
	}
}

void cli_remark(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *printable = text_printable(text);

	va_end(arguments);
	progress_erase();
	fprintf(stderr, REMARK_PREFIX "%s\n", printable);
}
