#include "sim/setup/rows.h"

#include <string.h>

#include "models/options.h"
#include "sim/core/kernel_text.h"

static GStrv words_of(const char *options)
{
	g_autofree char *lower = g_ascii_strdown(options ? options : "", -1);

	return g_regex_split_simple("\\s+", g_strstrip(lower), G_REGEX_RAW, 0);
}

static const char *value_of(const char *word)
{
	return strchr(word, '=') ? strchr(word, '=') + 1 : "";
}

static const struct boot_option *option_of(const char *word, GError **error)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "="));
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	guint index;

	for (const struct boot_option *option = boot_options; option->name; option++)
		g_ptr_array_add(names, (gpointer)option->name);
	g_ptr_array_add(names, NULL);
	return choose("boot option", name, (const char *const *)names->pdata, &index, error)
		       ? &boot_options[index]
		       : NULL;
}

static bool check_word(const char *word, GError **error)
{
	const struct boot_option *option = option_of(word, error);
	const char *value = value_of(word);

	if (!option)
		return false;
	if (g_strv_contains(option->values, "N"))
		return g_ascii_string_to_unsigned(value, 10, 0, UINT8_MAX, NULL, NULL) ||
		       fail(error, "%s takes a small whole number, not '%s'", option->name, value);
	if (g_strv_contains(option->values, value) && !g_str_has_suffix(word, "="))
		return true;

	const bool bare = !*option->values[0];
	g_autofree char *values = g_strjoinv(" | ", (char **)option->values + bare);

	return fail(error, "%s takes %s%s%s, not '%s'", option->name, bare ? "no value" : "",
		    bare && *values ? " or " : "", values, value);
}

bool boot_options_check(const char *options, GError **error)
{
	g_auto(GStrv) words = words_of(options);

	for (char **word = words; *word; word++)
		if (!check_word(*word, error))
			return false;
	return true;
}

char *boot_choice_cmdline(const struct boot_choice *choice)
{
	g_autofree char *all = g_strjoin(" ", choice->given, policy_boot_options(choice->policy),
					 choice->options, NULL);
	g_auto(GStrv) words = words_of(all);

	return g_strjoinv(" ", words);
}

struct kernel boot_choice_kernel(const struct boot_choice *choice)
{
	g_autofree char *cmdline = boot_choice_cmdline(choice);

	return kernel_boot_with(choice->policy, choice->version, choice->hardware, cmdline);
}

static bool changes_nothing(const struct boot_choice *choice, const struct kernel *kernel,
			    char *const *words, char *const *left_out)
{
	g_autoptr(GString) others = g_string_new(NULL);
	struct boot_choice without = *choice;

	for (; *words; words++)
		if (words != left_out)
			g_string_append_printf(others, " %s", *words);
	without.options = others->str;

	const struct kernel other = boot_choice_kernel(&without);
	g_autofree char *text = kernel_text(kernel);
	g_autofree char *other_text = kernel_text(&other);

	return g_str_equal(text, other_text);
}

/* NULL if the option simply works. */
static char *remark_on(const struct boot_choice *choice, char *const *words, char *const *word)
{
	const struct kernel kernel = boot_choice_kernel(choice);
	const char *why = option_of(*word, NULL)
				  ->obstacle(&(struct booted){ &kernel, choice->version,
							       choice->hardware, value_of(*word) });

	if (why)
		return g_strdup_printf("%s has no effect: %s.", *word, why);
	if (changes_nothing(choice, &kernel, words, word))
		return g_strdup_printf(
			"%s makes no difference: the kernel makes the same choices without it.",
			*word);
	if (g_str_has_prefix(*word, "spectre_v2_user=") || g_str_equal(*word, "spectre_v2=on"))
		return g_strdup_printf(
			"%s takes the place of the mode that a row's policy would choose.", *word);
	return NULL;
}

void boot_choice_remarks(const struct boot_choice *choice, GPtrArray *remarks)
{
	g_auto(GStrv) words = words_of(choice->options);

	for (char **word = words; *word; word++) {
		g_autofree char *remark = remark_on(choice, words, word);

		if (remark && !g_ptr_array_find_with_equal_func(remarks, remark, g_str_equal, NULL))
			g_ptr_array_add(remarks, g_steal_pointer(&remark));
	}
}

char *boot_choice_name(const struct boot_choice *choice, bool among_others)
{
	g_auto(GStrv) words = words_of(choice->options);
	g_autofree char *options = g_strjoinv(" ", words);

	return among_others && *options ? g_strdup_printf("%s [%s]", choice->policy->name, options)
					: g_strdup(choice->policy->name);
}
