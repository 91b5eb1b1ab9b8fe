#include "sim/setup/request.h"

#include <string.h>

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

static const char *help_of(const struct command_option *option)
{
	const bool lists = option->help && g_str_has_suffix(option->help, ":");
	g_auto(GStrv) values = lists ? values_of(option) : NULL;
	g_autofree char *list = lists ? g_strjoinv(", ", values) : NULL;
	g_autofree char *help = option->help ? g_strjoin(" ", option->help, list, NULL) : NULL;

	return g_intern_string(help);
}

/* GLib's own --help is left out, because it prints and exits. */
static GOptionContext *context_for(enum command command, struct request *request)
{
	GOptionContext *context = g_option_context_new(NULL);

	g_option_context_set_help_enabled(context, FALSE);
	for_each_option(option, command)
	{
		const bool has_letter = g_strv_contains(WORDS("output", "help"), option->name);
		const GOptionEntry entries[] = {
			{ option->name, (gchar)(has_letter ? *option->name : 0), G_OPTION_FLAG_NONE,
			  option->type, field_of(request, option), help_of(option),
			  *option->name ? option->value : usages[command].operands },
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
	for_each_option(option, command)
	{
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

char *command_help(enum command command)
{
	struct request unused = { 0 };
	g_autoptr(GOptionContext) context = context_for(command, &unused);
	g_autofree char *example = g_strdup_printf("Example:\n  %s\n", usages[command].example);

	g_option_context_set_summary(context, usages[command].summary);
	g_option_context_set_description(context, example);
	return g_option_context_get_help(context, TRUE, NULL);
}

GStrv command_completions(enum command command, const char *previous)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	const char *name = previous && g_str_has_prefix(previous, "--") ? previous + 2 : "";

	for_each_option(option, command)
	{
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
	for_each_option(option, command)
	{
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
