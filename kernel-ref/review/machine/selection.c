#include "kernel-ref/review/machine/selection.h"

#include <string.h>

/* All names are interned, so the tables compare them as pointers. */
struct glossary {
	GHashTable *variables[SIDES]; /* a set */
	GHashTable *features[SIDES];  /* each one's bit, plus 1 */
};

static GHashTable *read_variables(const struct kernel_build *build)
{
	GHashTable *variables = g_hash_table_new(NULL, NULL);

	/* A name with a dot belongs to a function, as the flag of a pr_once() does. */
	for (guint i = 0; i < build->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(build->symbols, struct symbol, i);

		if (symbol->size <= sizeof(uint64_t) && !strchr(symbol->name, '.'))
			g_hash_table_add(variables, (gpointer)symbol->name);
	}
	return variables;
}

static guint number_in(const GMatchInfo *match, gint group)
{
	g_autofree char *digits = g_match_info_fetch(match, group);

	return (guint)g_ascii_strtoull(digits, NULL, 10);
}

/* "#define X86_FEATURE_IBPB ( 7*32+26)", or "X86_BUG(1*32 + 3)", which counts from NCAPINTS. */
static GHashTable *read_features(const struct kernel_build *build)
{
	GHashTable *features = g_hash_table_new(NULL, NULL);
	g_autofree char *text = kernel_build_text(build, "features");
	g_autoptr(GRegex) regex = g_regex_new(
		"^#define\\s+(\\w+)\\s+(X86_BUG)?\\(?\\s*(?:(\\d+)\\*32\\s*\\+\\s*)?(\\d+)",
		G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	guint feature_words = 0;

	for (g_regex_match(regex, text ? text : "", 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);
		g_autofree char *is_bug = g_match_info_fetch(match, 2);
		const guint bit = 32 * (number_in(match, 3) + (*is_bug ? feature_words : 0)) +
				  number_in(match, 4);

		if (g_str_equal(name, "NCAPINTS"))
			feature_words = bit;
		else if (bit < 32 * REF_FEATURE_WORDS)
			g_hash_table_insert(features, (gpointer)g_intern_string(name),
					    GUINT_TO_POINTER(bit + 1));
	}
	return features;
}

struct glossary *glossary_new(const struct pair *pair)
{
	struct glossary *glossary = g_new(struct glossary, 1);

	for (enum side side = 0; side < SIDES; side++) {
		glossary->variables[side] = read_variables(pair->testbeds[side]->build);
		glossary->features[side] = read_features(pair->testbeds[side]->build);
	}
	return glossary;
}

void glossary_free(struct glossary *glossary)
{
	for (enum side side = 0; side < SIDES; side++) {
		g_hash_table_unref(glossary->variables[side]);
		g_hash_table_unref(glossary->features[side]);
	}
	g_free(glossary);
}

/* Addresses differ between builds, so a pointer stands for the name of what it points into. */
static gpointer meaning_of(const struct kernel_build *build, uint64_t value)
{
	const struct symbol *target = kernel_build_symbol(build, value);
	const uint64_t stub = (value - REF_STUB_BASE) / REF_STUB_SLOT - 1;

	if (stub < REF_STUBS && stub < g_strv_length(build->stubs))
		return (gpointer)g_intern_string(build->stubs[stub]);
	return target ? (gpointer)target->name : GSIZE_TO_POINTER(value);
}

static void read_word(const struct kernel_build *build, const struct ref_word *word,
		      uint64_t original, GHashTable *values)
{
	for (uint64_t offset = 0; offset < sizeof(uint64_t); offset++) {
		if (!((word->value ^ original) >> 8 * offset & UINT8_MAX))
			continue;

		const struct symbol *symbol = kernel_build_symbol(build, word->address + offset);

		if (!symbol || symbol->size > sizeof(uint64_t) || symbol->address < word->address)
			continue;

		const uint64_t value = word->value >> 8 * (symbol->address - word->address) &
				       UINT64_MAX >> 8 * (sizeof(uint64_t) - symbol->size);

		g_hash_table_insert(values, (gpointer)symbol->name, meaning_of(build, value));
	}
}

static void add_name(GPtrArray *names, gpointer name)
{
	if (!g_ptr_array_find(names, name, NULL))
		g_ptr_array_add(names, name);
}

void compare_variables(const struct glossary *glossary, struct pair *pair, GPtrArray *names)
{
	g_autofree struct ref_variables *variables = g_new(struct ref_variables, 1);
	GHashTable *values[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		values[side] = g_hash_table_new(NULL, NULL);
		runner_send(pair->runners[side], REF_MESSAGE_VARIABLES, NULL, 0);
		runner_receive(pair->runners[side], REF_TOPIC_BOOT, variables, sizeof(*variables));
		for (uint32_t i = 0; i < MIN(variables->count, REF_VARIABLES); i++)
			read_word(pair->testbeds[side]->build, &variables->words[i],
				  variables->originals[i], values[side]);
	}
	for (enum side side = 0; side < SIDES; side++) {
		GHashTableIter iterator;
		gpointer name, value, other;

		g_hash_table_iter_init(&iterator, values[side]);
		while (g_hash_table_iter_next(&iterator, &name, &value))
			if (g_hash_table_contains(glossary->variables[!side], name) &&
			    (!g_hash_table_lookup_extended(values[!side], name, NULL, &other) ||
			     other != value))
				add_name(names, name);
	}
	for (enum side side = 0; side < SIDES; side++)
		g_hash_table_unref(values[side]);
}

static bool has_bit(const struct ref_started *started, gpointer number)
{
	const guint bit = GPOINTER_TO_UINT(number) - 1;

	return started->features[bit / 32] >> bit % 32 & 1;
}

void compare_features(const struct glossary *glossary, const struct pair *pair, GPtrArray *names)
{
	GHashTableIter iterator;
	gpointer name, before;

	g_hash_table_iter_init(&iterator, glossary->features[BEFORE]);
	while (g_hash_table_iter_next(&iterator, &name, &before)) {
		gpointer after = has_bit(&pair->started[BEFORE], before)
					 ? g_hash_table_lookup(glossary->features[AFTER], name)
					 : NULL;

		if (after && !has_bit(&pair->started[AFTER], after))
			add_name(names, name);
	}
}
