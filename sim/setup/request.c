#include "sim/setup/request.h"

#include <string.h>

#include "sim/base/grid.h"
#include "sim/base/spelling.h"
#include "sim/setup/catalogue.h"
#include "sim/setup/usage.h"

#define for_each_option(option, command)                                                    \
	for (const struct command_option *option = command_options; option->name; option++) \
		if (option->commands >> (command)&1)

static void *field_of(const struct request *request, const struct command_option *option)
{
	return (char *)request + option->offset;
}

static GStrv values_of(const struct command_option *option)
{
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();

	if (option->choices)
		g_strv_builder_addv(values, (const char **)option->choices);
	for (const char *const *list = option->lists; list && *list; list++) {
		g_auto(GStrv) names = catalogue_names(*list);

		g_strv_builder_addv(values, (const char **)names);
	}
	return g_strv_builder_end(values);
}

static bool has_letter(const struct command_option *option)
{
	return g_strv_contains(WORDS("output", "help"), option->name);
}

/* GLib's own --help is left out, because it prints and exits. */
static GOptionContext *context_for(enum command command, struct request *request)
{
	GOptionContext *context = g_option_context_new(NULL);

	g_option_context_set_help_enabled(context, FALSE);
	for_each_option(option, command) {
		const GOptionEntry entries[] = {
			{ option->name, (gchar)(has_letter(option) ? *option->name : 0),
			  G_OPTION_FLAG_NONE, option->type, field_of(request, option), NULL, NULL },
			G_OPTION_ENTRY_NULL,
		};

		g_option_context_add_main_entries(context, entries, NULL);
	}
	return context;
}

/* GLib's message ends with the option, in the C locale. */
static bool fail_to_parse(enum command command, const GError *cause, GError **error)
{
	const char *dashes = strstr(cause->message, "--");
	g_autofree char *option = dashes && cause->code == G_OPTION_ERROR_UNKNOWN_OPTION
					  ? g_strndup(dashes, strcspn(dashes, "="))
					  : g_strdup("");
	g_auto(GStrv) names = command_completions(command, NULL);
	g_autofree char *hint = spelling_hint(option, (const char *const *)names);

	return fail(error, "%s%s; see 'ibpbsim %s --help'", cause->message, hint,
		    usages[command].name);
}

bool request_read(enum command command, const char *const *words, struct request *request,
		  GError **error)
{
	g_autoptr(GOptionContext) context = context_for(command, request);
	g_auto(GStrv) left = g_strdupv((GStrv)words);
	g_autoptr(GError) cause = NULL;

	*request = (struct request){ (const char *const *)g_strdupv(left), .help = FALSE };
	return g_option_context_parse_strv(context, &left, &cause) ||
	       fail_to_parse(command, cause, error);
}

void request_clear(struct request *request)
{
	for (const struct command_option *option = command_options; option->name; option++) {
		if (option->type == G_OPTION_ARG_FILENAME)
			g_clear_pointer((char **)field_of(request, option), g_free);
		else if (option->type == G_OPTION_ARG_FILENAME_ARRAY)
			g_clear_pointer((GStrv *)field_of(request, option), g_strfreev);
	}
	g_strfreev((GStrv)request->words);
}

/* An operand that starts with a dash is a path, and must not read as an option. */
static void add_word(GStrvBuilder *words, const char *option, const char *value)
{
	g_autofree char *word =
		*option || !value ? g_strconcat("--", option, value ? "=" : "", value, NULL)
				  : g_strconcat(*value == '-' && value[1] ? "./" : "", value, NULL);

	g_strv_builder_add(words, word);
}

GStrv request_words(enum command command, const struct request *request)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	g_strv_builder_add(words, usages[command].name);
	for_each_option(option, command) {
		const void *field = field_of(request, option);

		if (option->type == G_OPTION_ARG_NONE) {
			if (*(const gboolean *)field)
				add_word(words, option->name, NULL);
			continue;
		}

		const char *const *values = option->type == G_OPTION_ARG_FILENAME
						    ? WORDS(*(const char *const *)field)
						    : *(const char *const *const *)field;

		for (; values && *values; values++)
			add_word(words, option->name, *values);
	}
	return g_strv_builder_end(words);
}

static void add_option_help(struct grid *grid, const struct command_option *option)
{
	g_auto(GStrv) values = g_str_has_suffix(option->help, ":") ? values_of(option) : NULL;
	g_autofree char *list = values ? g_strjoinv(", ", values) : NULL;
	g_autofree char *letter =
		has_letter(option) ? g_strdup_printf("-%c, ", *option->name) : g_strdup("");

	grid_take_left(grid, g_strconcat("  ", letter, "--", option->name,
					 option->value ? "=" : NULL, option->value, NULL));
	grid_take_left(grid, g_strjoin(" ", option->help, list, NULL));
	grid_end_line(grid);
}

void command_help(enum command command, GString *out)
{
	const struct usage *usage = &usages[command];
	struct grid *grid = grid_new();

	paragraph_within(g_string_append(out, "Usage:\n"), SIZE_MAX, "  ",
			 "ibpbsim %s [OPTION...] %s", usage->name, usage->operands);
	paragraph_within(g_string_append_c(out, '\n'), SIZE_MAX, "", "%s %s", usage->summary,
			 usage->details ? usage->details : "");
	for_each_option(option, command)
		if (*option->name)
			add_option_help(grid, option);
	grid_finish(grid, g_string_append(out, "\nOptions:\n"));
	command_within(g_string_append(out, "\nExample:\n"), SIZE_MAX, usage->example);
}

void program_help(GString *out)
{
	struct grid *grid = grid_new();

	paragraph(out, "Usage: ", "ibpbsim COMMAND [OPTION...], or ibpbsim --version");
	paragraph(g_string_append_c(out, '\n'), "", "%s", program_summary);
	for (size_t i = 0; i < COMMANDS; i++) {
		grid_take_left(grid, g_strconcat("  ", usages[i].name, NULL));
		grid_left(grid, usages[i].summary);
		grid_end_line(grid);
	}
	grid_finish(grid, g_string_append_c(out, '\n'));
	paragraph(g_string_append_c(out, '\n'), "",
		  "See 'ibpbsim COMMAND --help' for a command's options and an example. The "
		  "manual's glossary.md explains the words that are used here.");
}

GStrv command_completions(enum command command, const char *previous)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	const char *name = previous && g_str_has_prefix(previous, "--") ? previous + 2 : "";

	for_each_option(option, command) {
		if (previous && g_str_equal(option->name, name))
			return values_of(option);
		if (!previous && *option->name)
			add_word(names, option->name, NULL);
	}
	return g_strv_builder_end(names);
}

bool request_gives_roles(const struct request *request)
{
	return request->labels[ROLE_FLAGGED] || request->labels[ROLE_SANDBOX] ||
	       request->labels[ROLE_PROTECT];
}

bool request_describes_trace(const struct request *request)
{
	return request->machine || request_gives_roles(request);
}

bool request_has_no_repeats(enum command command, const struct request *request, GError **error)
{
	for_each_option(option, command) {
		g_autofree char *alone = g_strconcat("--", option->name, NULL);
		g_autofree char *with_value = g_strconcat(alone, "=", NULL);
		uint32_t times = 0;

		for (const char *const *word = request->words; word && *word; word++)
			times += g_str_equal(*word, alone) || g_str_has_prefix(*word, with_value);
		if (option->type == G_OPTION_ARG_FILENAME && times > 1)
			return fail(error, "%s takes %s only once", usages[command].name, alone);
	}
	return true;
}

bool request_has_output(enum command command, const struct request *request, GError **error)
{
	return (request->output && *request->output) ||
	       fail(error, "%s needs -o and a path to write to, as in: %s", usages[command].name,
		    usages[command].example);
}

bool request_has_operand(enum command command, const struct request *request, const char *what,
			 GError **error)
{
	return word_count(request->operands) == 1 ||
	       fail(error, "%s takes one %s; see 'ibpbsim %s --help'", usages[command].name, what,
		    usages[command].name);
}
