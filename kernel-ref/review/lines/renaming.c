#include "kernel-ref/review/lines/renaming.h"

#include "sim/setup/request.h"

struct renamer {
	const GPtrArray *edits;
	const struct name_finder *finder;
	GHashTable *verdicts; /* on names of the whole tree: each old name's new one, or itself */
};

/* Whether only a type stands between the start of a declaration and this name. */
static bool is_declared_at(const struct listing *source, uint32_t index, bool is_in_function)
{
	uint32_t start = index;

	while (is_identifier(word_at(source, start - 1)) || word_is(source, start - 1, " * "))
		start--;

	const bool is_parameter = is_in_function && !token_at(source, index)->depth &&
				  word_is(source, start - 1, " ( , ");

	return start < index && is_identifier(word_at(source, start)) &&
	       !word_is(source, start, " return else goto case do sizeof extern ") &&
	       !word_is(source, index - 1, " struct union enum static ") &&
	       word_is(source, index + 1, " = ; , ) [ ( ") &&
	       (is_parameter || !is_in_function || word_is(source, start - 1, " ; { } "));
}

static bool is_local(const struct listing *source, const struct item *item, const char *name)
{
	for (uint32_t i = item->first; item->is_function && i < item->end; i++)
		if (word_at(source, i) == name &&
		    (is_declared_at(source, i, true)
			     ? !word_is(source, i + 1, " ( ")
			     : word_is(source, i + 1, " : ") && word_is(source, i - 1, " ; { } ")))
			return true;
	return false;
}

static bool is_static(const struct listing *source, const char *name)
{
	for (guint i = 0; i < source->items->len; i++) {
		const struct item *item = &g_array_index(source->items, struct item, i);

		for (uint32_t token = item->first;
		     word_is(source, item->first, " static ") && token < item->end &&
		     !word_is(source, token, " ( = { ");
		     token++)
			if (word_at(source, token) == name &&
			    is_declared_at(source, token, false) &&
			    !g_str_has_prefix(name, "DEFINE_") &&
			    !g_str_has_prefix(name, "DECLARE_"))
				return true;
	}
	return false;
}

/* A member of a structure is in no scope of a variable's. */
static uint32_t count_uses(const struct listing *source, uint32_t first, uint32_t end,
			   const char *name, bool with_members)
{
	uint32_t count = 0;

	for (; first < MIN(end, source->tokens->len); first++)
		count += word_at(source, first) == name &&
			 (with_members || !word_is(source, first - 1, " . -> "));
	return count;
}

static bool is_renamed_in(const struct edit *edit, const struct item *const items[SIDES],
			  const char *const names[SIDES], bool with_members)
{
	uint32_t uses[SIDES][SIDES];

	for (enum side side = 0; side < SIDES; side++)
		for (enum side name = 0; name < SIDES; name++)
			uses[side][name] = count_uses(
				&edit->versions[side], items ? items[side]->first : 0,
				items ? items[side]->end : UINT32_MAX, names[name], with_members);
	return !uses[BEFORE][AFTER] && !uses[AFTER][BEFORE] &&
	       uses[BEFORE][BEFORE] == uses[AFTER][AFTER];
}

static bool is_renamed_in_tree(const struct renamer *renamer, const char *const names[SIDES])
{
	if (!g_hash_table_contains(renamer->verdicts, names[BEFORE])) {
		bool is_renamed = true;

		for (guint i = 0; is_renamed && i < renamer->edits->len; i++) {
			const struct edit *edit = renamer->edits->pdata[i];

			is_renamed = !edit->is_built || is_renamed_in(edit, NULL, names, true);
		}
		is_renamed =
			is_renamed && !renamer->finder->finds(renamer->finder->data,
							      WORDS(names[BEFORE], names[AFTER]));
		g_hash_table_insert(renamer->verdicts, (gpointer)names[BEFORE],
				    (gpointer)names[is_renamed ? AFTER : BEFORE]);
	}
	return g_hash_table_lookup(renamer->verdicts, names[BEFORE]) == names[AFTER];
}

static bool is_renaming(const struct renamer *renamer, const struct edit *edit,
			const uint32_t tokens[SIDES])
{
	const struct listing *before = &edit->versions[BEFORE];
	const struct listing *after = &edit->versions[AFTER];
	const char *const names[SIDES] = { word_at(before, tokens[BEFORE]),
					   word_at(after, tokens[AFTER]) };
	const struct item *const items[SIDES] = { item_of(before, tokens[BEFORE]),
						  item_of(after, tokens[AFTER]) };

	if (!is_identifier(names[BEFORE]) || !is_identifier(names[AFTER]))
		return false;
	if (edit->language == LANGUAGE_C && !word_is(before, tokens[BEFORE] - 1, " . -> ")) {
		if (is_local(before, items[BEFORE], names[BEFORE]))
			return is_renamed_in(edit, items, names, false);
		if (g_str_has_suffix(edit->path, ".c") && is_static(before, names[BEFORE]))
			return is_renamed_in(edit, NULL, names, false);
	}
	return is_renamed_in_tree(renamer, names);
}

static bool only_renames(const struct renamer *renamer, const struct edit *edit,
			 const struct hunk *hunk)
{
	const struct listing *before = &edit->versions[BEFORE];
	const struct listing *after = &edit->versions[AFTER];
	uint32_t tokens[SIDES];
	uint32_t end[SIDES];

	for (enum side side = 0; side < SIDES; side++)
		hunk_tokens(edit, hunk, side, &tokens[side], &end[side]);
	/* In assembly the end of a line has a meaning. */
	if (end[BEFORE] - tokens[BEFORE] != end[AFTER] - tokens[AFTER] ||
	    (edit->language == LANGUAGE_ASSEMBLY &&
	     hunk->end[BEFORE] - hunk->first[BEFORE] != hunk->end[AFTER] - hunk->first[AFTER]))
		return false;
	for (; tokens[BEFORE] < end[BEFORE]; tokens[BEFORE]++, tokens[AFTER]++) {
		const struct token *old = token_at(before, tokens[BEFORE]);
		const struct token *new = token_at(after, tokens[AFTER]);

		if (!old->directive != !new->directive ||
		    (old->text != new->text && !is_renaming(renamer, edit, tokens)))
			return false;
	}
	return true;
}

void mark_renamings(GPtrArray *edits, const struct name_finder *finder)
{
	g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
	const struct renamer renamer = { edits, finder, verdicts };

	for (guint i = 0; i < edits->len; i++) {
		struct edit *edit = edits->pdata[i];

		for (guint j = 0;
		     edit->is_built && edit->language <= LANGUAGE_ASSEMBLY && j < edit->hunks->len;
		     j++) {
			struct hunk *hunk = &g_array_index(edit->hunks, struct hunk, j);

			hunk->is_inert = only_renames(&renamer, edit, hunk);
		}
	}
}
