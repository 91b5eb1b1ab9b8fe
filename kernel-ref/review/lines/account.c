#include "kernel-ref/review/lines/account.h"

#include <string.h>

/* A line's fate is one of these two, or else the reason why it is not checked. */
static const char RAN[] = "ran";
static const char HARMLESS[] = "harmless";

static const char DID_NOT_RUN[] = "did not run";
static const char NOT_RUN_AT_ALL[] = "review does not run this file";

/* One version of one file, while its lines are judged. */
struct reading {
	const GPtrArray *edits;
	const struct edit *edit;
	enum side side;
	const struct listing *source;
	const char *config;
	bool is_left_out;
	GHashTable *states; /* by line number: coverage.sh's letter */
};

static GHashTable *states_of(const char *lines, const char *path)
{
	GHashTable *states = g_hash_table_new(NULL, NULL);
	const size_t length = strlen(path);

	for (const char *line = lines; line && *line;
	     line += strcspn(line, "\n"), line += *line == '\n') {
		char *file;
		const guint number = (guint)g_ascii_strtoull(line + 1, &file, 10);

		if (*file == ' ' && strncmp(file + 1, path, length) == 0 &&
		    file[length + 1] == '\n')
			g_hash_table_insert(states, GUINT_TO_POINTER(number),
					    GINT_TO_POINTER(*line));
	}
	return states;
}

/* Of the line that the token is on; 0 if that has no code of its own. */
static int state_at(const struct reading *reading, uint32_t token)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(
		reading->states, GUINT_TO_POINTER(token_at(reading->source, token)->line)));
}

static const char *fate_of_state(int state)
{
	return state == 'R' ? RAN : state == 'O' ? "a condition went only one way" : DID_NOT_RUN;
}

static bool is_on(const struct reading *reading, const char *option)
{
	g_autofree char *line = g_strconcat("\n", option, "=", NULL);

	return strstr(reading->config, line);
}

static const char *option_that_is_off(const struct reading *reading, uint32_t first, uint32_t end)
{
	for (; first < end; first++) {
		const char *word = word_at(reading->source, first);

		if (g_str_has_prefix(word, "CONFIG_") && !is_on(reading, word)) {
			g_autofree char *reason =
				g_strdup_printf("depends on %s, which is off in this build", word);

			return g_intern_string(reason);
		}
	}
	return NULL;
}

static bool is_conditional(const struct listing *source, uint32_t token)
{
	const uint32_t directive = token_at(source, token)->directive;

	return directive && word_is(source, directive, " if ifdef ifndef elif else endif ");
}

static void widen_to_statement(const struct listing *source, uint32_t *first, uint32_t *end)
{
	while (*first && !word_is(source, *first - 1, " ; { } ") &&
	       !token_at(source, *first - 1)->directive)
		--*first;
	while (*end < source->tokens->len && !word_is(source, *end - 1, " ; { } ") &&
	       !token_at(source, *end)->directive)
		++*end;
}

static bool has_condition(const struct listing *source, uint32_t first, uint32_t end)
{
	while (first < end && !word_is(source, first, " if while for switch ? && || "))
		first++;
	return first < end;
}

static bool is_changed(const struct listing *source, uint32_t first, uint32_t end)
{
	for (uint32_t i = 0; i < source->lines->len; i++)
		if (line_at(source, i)->end > first && line_at(source, i)->first < end &&
		    !line_at(source, i)->is_changed)
			return false;
	return true;
}

/* Whether the patch has the same tokens in changed lines of the other version, in any file. */
static bool is_moved(const struct reading *reading, uint32_t first, uint32_t end)
{
	for (guint i = 0; i < reading->edits->len; i++) {
		const struct listing *other =
			&((const struct edit *)reading->edits->pdata[i])->versions[!reading->side];

		for (uint32_t j = 0; j < other->lines->len; j++) {
			const struct line *line = line_at(other, j);
			uint32_t same = 0;

			while (line->is_changed && first + same < end &&
			       word_at(other, line->first + same) ==
				       word_at(reading->source, first + same))
				same++;
			if (first + same == end &&
			    (line->first + same == other->tokens->len ||
			     token_at(other, line->first + same)->directive != line->first + 1))
				return true;
		}
	}
	return false;
}

/* The token of the #if that belongs to this #else or #endif, or of the #endif of this #if. */
static uint32_t partner_of(const struct listing *source, uint32_t hash, int32_t direction)
{
	int32_t depth = 0;

	for (uint32_t i = hash + (uint32_t)direction; i < source->tokens->len;
	     i += (uint32_t)direction) {
		if (token_at(source, i)->directive != i + 1)
			continue;
		depth += direction * (word_is(source, i + 1, " if ifdef ifndef ") -
				      word_is(source, i + 1, " endif "));
		if (depth < 0)
			return i;
	}
	return hash;
}

static const char *judge_directive(const struct reading *reading, uint32_t hash)
{
	const struct listing *source = reading->source;
	uint32_t end = hash;

	while (end < source->tokens->len && token_at(source, end)->directive == hash + 1)
		end++;
	if (word_is(source, hash + 1, " include "))
		return HARMLESS;
	if (is_conditional(source, hash)) {
		const uint32_t opening = word_is(source, hash + 1, " if ifdef ifndef ")
						 ? hash
						 : partner_of(source, hash, -1);

		return is_changed(source, opening, partner_of(source, opening, 1) + 1)
			       ? HARMLESS
			       : "changes which configurations have the code, and only one is "
				 "built";
	}

	/* A new macro acts through the lines that use it, and those are new too. */
	const bool is_new =
		reading->side == AFTER && !listing_has(&reading->edit->versions[BEFORE], 0,
						       UINT32_MAX, word_at(source, hash + 2));

	if (word_is(source, hash + 1, " define ") && is_changed(source, hash, end) &&
	    !has_condition(source, hash, end) && (is_new || is_moved(reading, hash, end)))
		return HARMLESS;
	return "changes a macro, whose uses review cannot follow";
}

/* The nearest line with code in the same block, case and arm of an #ifdef; or 0. */
static int neighbour_state(const struct reading *reading, uint32_t token, int32_t direction)
{
	const struct listing *source = reading->source;
	const uint32_t depth = token_at(source, token)->depth;

	for (; token < source->tokens->len && token_at(source, token)->depth >= depth;
	     token += (uint32_t)direction) {
		if (is_conditional(source, token))
			return 0;
		if (token_at(source, token)->depth > depth)
			continue;
		if (word_is(source, token, " case default "))
			return direction < 0 ? state_at(reading, token) : 0;
		if (state_at(reading, token))
			return state_at(reading, token);
	}
	return 0;
}

static const char *judge_header(const struct reading *reading, const struct item *item)
{
	for (uint32_t token = item->first; token < item->end; token++)
		if (state_at(reading, token))
			return state_at(reading, token) == 'N' ? DID_NOT_RUN : RAN;
	return "is in a function that is not built, or that nothing calls";
}

/* The compiler has folded the line into others, or left it out. */
static const char *judge_without_code(const struct reading *reading, const struct line *line)
{
	const struct listing *source = reading->source;
	uint32_t first = line->first;
	uint32_t end = line->end;
	int worst = 0;

	while (first < end && word_is(source, first, " { } else "))
		first++;
	if (first == end)
		return HARMLESS;
	widen_to_statement(source, &first, &end);
	for (uint32_t token = first; token < end; token++)
		if (state_at(reading, token) && (!worst || worst == 'R'))
			worst = state_at(reading, token);
	if (option_that_is_off(reading, first, end))
		return option_that_is_off(reading, first, end);
	if (worst)
		return fate_of_state(worst);

	const int earlier = neighbour_state(reading, first, -1);
	const int later = neighbour_state(reading, first, 1);
	const bool is_never_true = word_is(source, first, " if while ") &&
				   !listing_has(source, first, end, "IS_ENABLED");

	if (is_never_true || (!earlier && !later))
		return "has no code in this build";
	return earlier == 'N' || later == 'N' ? DID_NOT_RUN : RAN;
}

static bool shares_its_case(const struct listing *source, const struct line *line)
{
	return word_is(source, line->first, " case ") &&
	       (word_is(source, line->first - 1, " : ") ||
		word_is(source, line->end, " case default ") ||
		listing_has(source, line->first, line->end, "."));
}

static const char *judge_in_function(const struct reading *reading, const struct line *line)
{
	const struct item *item = item_of(reading->source, line->first);
	const char *whole = judge_header(reading, item);
	uint32_t first = line->first;
	uint32_t end = line->end;

	if (shares_its_case(reading->source, line))
		return "shares its code with other cases, so its own value may never have come up";
	widen_to_statement(reading->source, &first, &end);
	/*
	 * A branch inside one of the kernel's own macros, such as a WARN's, is none of the patch's.
	 */
	if (state_at(reading, line->first) == 'O' && !has_condition(reading->source, first, end))
		return RAN;
	if (state_at(reading, line->first))
		return fate_of_state(state_at(reading, line->first));
	return whole != RAN || !token_at(reading->source, line->first)->depth
		       ? whole
		       : judge_without_code(reading, line);
}

static bool has_at_top(const struct listing *source, const struct item *item, const char *words)
{
	for (uint32_t token = item->first; token < item->end; token++)
		if (!token_at(source, token)->depth && !token_at(source, token)->directive &&
		    word_is(source, token, words))
			return true;
	return false;
}

static const char *judge_declaration(const struct reading *reading, const struct line *line)
{
	const struct listing *source = reading->source;
	const struct item *item = item_of(source, line->first);
	const bool is_whole = is_changed(source, item->first, item->end);
	const bool has_value = has_at_top(source, item, " = ");
	g_autofree char *text = listing_text(source, item->first, item->end);
	/* A function's name follows its type, and is in lower case where a macro's is not. */
	const bool is_prototype =
		g_regex_match_simple("^((extern|EXPORT_\\w+|DECLARE_\\w+) [^={]*|([\\w*]+ "
				     ")+[a-z_][a-z0-9_]* \\( [^={]*\\) );$",
				     text, G_REGEX_RAW, 0);

	if (is_prototype || (is_whole && is_moved(reading, item->first, item->end)))
		return HARMLESS;
	/* What is new acts through the code that uses it, unless it registers itself. */
	if (reading->side == AFTER && is_whole)
		return strstr(word_at(source, item->first), "initcall")
			       ? "adds an initcall, which review does not run"
			       : HARMLESS;
	if (reading->side == AFTER && !has_value &&
	    word_is(source, item->first, " struct union enum typedef "))
		return HARMLESS;
	return "changes data or a type, of which review cannot tell whether every use was tried";
}

/* No test of one step at a time can tell whether these are needed. */
static const char *lost_guard(const struct reading *reading, const struct line *line)
{
	for (uint32_t token = line->first; reading->side == BEFORE && token < line->end; token++) {
		const char *word = word_at(reading->source, token);
		uint32_t uses[SIDES] = { 0 };

		if (!g_regex_match_simple("nospec$|fence|^(smp_)?[rw]?mb(__|$)|^(raw_)?(preempt_"
					  "disable|local_irq_(disable|save))|"
					  "_lock(_irq|_irqsave)?$|^(noinstr|__always_inline)$",
					  word, G_REGEX_RAW, 0))
			continue;
		for (guint i = 0; i < reading->edits->len; i++)
			for (enum side side = 0; side < SIDES; side++) {
				const struct listing *source =
					&((const struct edit *)reading->edits->pdata[i])
						 ->versions[side];

				for (uint32_t each = 0; each < source->tokens->len; each++)
					uses[side] += word_at(source, each) == word;
			}
		if (uses[AFTER] < uses[BEFORE])
			return "removes a fence, lock or other guard, whose need review cannot "
			       "judge";
	}
	return NULL;
}

static const char *judge_assembly(const struct reading *reading, const struct line *line)
{
	g_autofree char *text = listing_text(reading->source, line->first, line->end);

	if (state_at(reading, line->first))
		return fate_of_state(state_at(reading, line->first));
	return g_regex_match_simple("^(ANNOTATE_|UNWIND_HINT|EXPORT_SYMBOL|SYM_(FUNC|CODE)_END)",
				    text, G_REGEX_RAW, 0)
		       ? HARMLESS
		       : "is a label, or assembly in a macro or not built, which review cannot "
			 "follow";
}

static const char *judge_code(const struct reading *reading, const struct line *line)
{
	const struct token *token = token_at(reading->source, line->first);
	const bool is_function = item_of(reading->source, line->first)->is_function;
	const char *obstacle = lost_guard(reading, line);

	if (obstacle || (obstacle = option_that_is_off(reading, line->first, line->end)))
		return obstacle;
	if (token->directive)
		return judge_directive(reading, token->directive - 1);
	if (!g_hash_table_size(reading->states) && !g_str_has_suffix(reading->edit->path, ".h"))
		return is_function || reading->edit->language == LANGUAGE_ASSEMBLY
			       ? NOT_RUN_AT_ALL
			       : judge_declaration(reading, line);
	if (reading->edit->language == LANGUAGE_ASSEMBLY)
		return judge_assembly(reading, line);
	if (is_function || state_at(reading, line->first))
		return judge_in_function(reading, line);

	/* A header may hold assembly, which no rule for C may be applied to. */
	for (uint32_t i = line->first; i < reading->source->tokens->len && i + 1 > 0; i--)
		if (word_is(reading->source, i - 1, " . ") &&
		    word_is(reading->source, i, " macro endm "))
			return word_is(reading->source, i, " macro ")
				       ? judge_assembly(reading, line)
				       : judge_declaration(reading, line);
	return judge_declaration(reading, line);
}

/* An option that is new acts through the code that asks for it. */
static const char *judge_kconfig(const struct reading *reading, const struct line *line)
{
	const struct listing *source = reading->source;
	const struct line *start = line;

	while (start->first && start->is_changed &&
	       !word_is(source, start->first, " config menuconfig "))
		start--;
	if (reading->side == AFTER && start->is_changed &&
	    word_is(source, start->first, " config menuconfig ") &&
	    !listing_has(&reading->edit->versions[BEFORE], 0, UINT32_MAX,
			 word_at(source, start->first + 1)) &&
	    !word_is(source, line->first, " select imply "))
		return HARMLESS;
	return "changes the configuration, of which only one is built";
}

static bool names_new_file(const struct reading *reading, const char *word)
{
	for (guint i = 0; g_str_has_suffix(word, ".o") && i < reading->edits->len; i++) {
		const struct edit *edit = reading->edits->pdata[i];
		g_autofree char *object = g_strdup(edit->path);

		object[strlen(object) - 1] = 'o';
		if (edit->is_new && g_str_has_suffix(object, word))
			return true;
	}
	return false;
}

/* A Makefile's hunk is harmless if all that it does is to add the patch's own new files. */
static const char *judge_makefile(const struct reading *reading, const struct hunk *hunk)
{
	const struct listing *before = &reading->edit->versions[BEFORE];
	const struct listing *after = &reading->edit->versions[AFTER];
	uint32_t old, old_end, new, new_end;
	bool only_adds = true;

	hunk_tokens(reading->edit, hunk, BEFORE, &old, &old_end);
	hunk_tokens(reading->edit, hunk, AFTER, &new, &new_end);

	const bool is_new_line = old == old_end;

	for (; new < new_end; new ++) {
		if (old < old_end && word_at(before, old) == word_at(after, new))
			old++;
		else
			only_adds &= names_new_file(reading, word_at(after, new)) ||
				     word_is(after, new, " \\ ") ||
				     (is_new_line &&
				      (word_is(after, new, " += ") ||
				       (word_is(after, new + 1, " += ") &&
					names_new_file(reading, word_at(after, new + 2)))));
	}
	return only_adds && old == old_end ? HARMLESS
					   : "changes the build, of which review makes only a part";
}

static const char *judge(const struct reading *reading, const struct hunk *hunk,
			 const struct line *line)
{
	if (hunk->is_inert)
		return HARMLESS;
	switch (reading->edit->language) {
	case LANGUAGE_KCONFIG:
		return judge_kconfig(reading, line);
	case LANGUAGE_MAKE:
		return judge_makefile(reading, hunk);
	case LANGUAGE_OTHER:
		return NOT_RUN_AT_ALL;
	default:
		return judge_code(reading, line);
	}
}

static void account_for_hunk(struct line_account *account, const struct reading readings[SIDES],
			     const struct hunk *hunk)
{
	g_autoptr(GPtrArray) told = g_ptr_array_new();

	/* Where both versions have the same reason, the line is named as it is after the patch. */
	for (enum side side = SIDES; side-- > 0;) {
		for (uint32_t i = hunk->first[side];
		     i < hunk->end[side] && !readings[side].is_left_out; i++) {
			const struct line *line = line_at(readings[side].source, i);
			const char *fate = judge(&readings[side], hunk, line);

			++*(fate == RAN	       ? &account->ran
			    : fate == HARMLESS ? &account->harmless
					       : &account->unchecked);
			if (fate == RAN || fate == HARMLESS || g_ptr_array_find(told, fate, NULL))
				continue;
			g_ptr_array_add(told, (gpointer)fate);
			g_ptr_array_add(account->reasons,
					g_strdup_printf("%s:%u: %s%s", readings[side].edit->path,
							line->number,
							side == BEFORE ? "(removed) " : "", fate));
		}
	}
}

void account_for(struct line_account *account, const GPtrArray *edits,
		 const struct coverage coverage[SIDES])
{
	*account = (struct line_account){ .reasons = g_ptr_array_new_with_free_func(g_free) };
	for (guint i = 0; i < edits->len; i++) {
		const struct edit *edit = edits->pdata[i];
		struct reading readings[SIDES];

		for (enum side side = 0; side < SIDES; side++)
			readings[side] =
				(struct reading){ edits,
						  edit,
						  side,
						  &edit->versions[side],
						  coverage[side].config,
						  !coverage[side].lines,
						  states_of(coverage[side].lines, edit->path) };
		for (guint j = 0; j < edit->hunks->len; j++)
			account_for_hunk(account, readings,
					 &g_array_index(edit->hunks, struct hunk, j));
		for (enum side side = 0; side < SIDES; side++)
			g_hash_table_unref(readings[side].states);
	}
}

void line_account_clear(struct line_account *account)
{
	g_clear_pointer(&account->reasons, g_ptr_array_unref);
}
