#include "kernel-ref/review/lines/listing.h"

#include <string.h>

enum language language_of(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	if (g_str_has_suffix(name, ".c") || g_str_has_suffix(name, ".h"))
		return LANGUAGE_C;
	if (g_str_has_suffix(name, ".S"))
		return LANGUAGE_ASSEMBLY;
	if (g_str_has_prefix(name, "Kconfig"))
		return LANGUAGE_KCONFIG;
	return g_str_has_prefix(name, "Makefile") || g_str_equal(name, "Kbuild") ? LANGUAGE_MAKE
										 : LANGUAGE_OTHER;
}

static bool is_word_letter(char letter)
{
	return g_ascii_isalnum(letter) || letter == '_';
}

bool is_identifier(const char *word)
{
	return is_word_letter(*word) && !g_ascii_isdigit(*word) && !strchr(word, '(');
}

static void add_token(struct listing *source, const char *start, size_t length, uint32_t line,
		      uint32_t directive)
{
	g_autofree char *text = g_strndup(start, length);
	const struct token token = { g_intern_string(text), line, .directive = directive };

	g_array_append_val(source->tokens, token);
}

static size_t token_length(const char *at)
{
	size_t length = 1;

	if (is_word_letter(*at)) {
		while (is_word_letter(at[length]))
			length++;
		return length;
	}
	if (*at == '"' || *at == '\'') {
		while (at[length] && at[length] != *at && at[length] != '\n')
			length += at[length] == '\\' && at[length + 1] && at[length + 1] != '\n'
					  ? 2
					  : 1;
		return length + (at[length] == *at);
	}
	/* Operators stay whole, so that "a & &b" differs from "a && b". */
	if (strchr("+-&|<>#", *at) && at[1] == *at)
		length++;
	else if (*at == '-' && at[1] == '>')
		return 2;
	return length + (strchr("+-*/%&|^<>=!", *at) && at[length] == '=');
}

static void read_tokens(struct listing *source, const char *at)
{
	uint32_t line = 1;
	uint32_t directive = 0;
	bool begins_line = true;

	while (*at) {
		const char *end = at + 1;

		if (at[0] == '/' && at[1] == '*') {
			end = strstr(at + 2, "*/");
			end = end ? end + 2 : at + strlen(at);
		} else if (at[0] == '/' && at[1] == '/') {
			for (end = at; *end && (*end != '\n' || end[-1] == '\\');)
				end++;
		} else if (at[0] == '\\' && at[1] == '\n') {
			end++;
		} else if (*at == '\n') {
			directive = 0;
			begins_line = true;
		} else if (!g_ascii_isspace(*at)) {
			if (begins_line && *at == '#')
				directive = source->tokens->len + 1;
			end = at + token_length(at);
			add_token(source, at, (size_t)(end - at), line, directive);
			/* "#define F (x)" is not "#define F(x)". */
			if (directive && source->tokens->len == directive + 2 && *end == '(')
				add_token(source, "##", 2, line, directive);
			begins_line = false;
		}
		for (; at < end; at++)
			line += *at == '\n';
	}
}

static size_t indentation_of(const char *line)
{
	size_t column = 0;

	for (; *line == ' ' || *line == '\t'; line++)
		column = *line == '\t' ? (column / 8 + 1) * 8 : column + 1;
	return column;
}

static void read_words(struct listing *source, enum language language, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	size_t help_column = SIZE_MAX; /* a help text is indented by at least this */
	bool begins_help = false;

	for (uint32_t i = 0; lines[i]; i++) {
		const size_t column = indentation_of(lines[i]);
		const char *at = g_strstrip(lines[i]);

		if (*at && begins_help && column)
			help_column = column;
		if (!*at || column >= help_column) {
			begins_help &= !*at;
			continue;
		}
		help_column = SIZE_MAX;
		begins_help = language == LANGUAGE_KCONFIG && g_str_equal(at, "help");
		while (*at && !begins_help && (*at != '#' || language == LANGUAGE_OTHER)) {
			add_token(source, at, strcspn(at, " \t"), i + 1, 0);
			at += strcspn(at, " \t");
			at += strspn(at, " \t");
		}
	}
}

const char *word_at(const struct listing *source, uint32_t index)
{
	return index < source->tokens->len ? token_at(source, index)->text : "";
}

bool word_is(const struct listing *source, uint32_t index, const char *words)
{
	const char *word = word_at(source, index);
	const size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

/* The two arms of an #ifdef may each open a brace. A brace alone on its line sets that right. */
static bool closes_function(const struct listing *source, uint32_t index, const char *const *lines)
{
	return word_is(source, index, " } ") &&
	       lines[token_at(source, index)->line - 1][0] == '}' &&
	       token_at(source, index - 1)->line != token_at(source, index)->line;
}

static void find_items(struct listing *source, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	struct item item = { 0 };
	uint32_t depth = 0;
	uint32_t parentheses = 0;
	bool has_value = false;
	bool has_parameters = false;

	for (uint32_t i = 0; i < source->tokens->len; i++) {
		struct token *token = &g_array_index(source->tokens, struct token, i);
		const char letter = *(token->directive || token->text[1] ? "" : token->text);

		if (letter == '}' && depth)
			depth = item.is_function && closes_function(source, i,
								    (const char *const *)lines)
					? 0
					: depth - 1;
		token->item = source->items->len;
		token->depth = depth;
		if (!depth) {
			parentheses += (uint32_t)(letter == '(') - (letter == ')' && parentheses);
			has_value |= letter == '=' && !parentheses;
			has_parameters |= letter == ')';
			item.is_function |=
				letter == '{' && !parentheses && !has_value && has_parameters;
		}
		depth += letter == '{';
		if (token->directive && item.first == i)
			item.first++;
		if (depth || parentheses || (letter != ';' && !(letter == '}' && item.is_function)))
			continue;
		item.end = i + 1;
		g_array_append_val(source->items, item);
		item = (struct item){ .first = i + 1 };
		has_value = has_parameters = false;
	}
	item.end = source->tokens->len;
	g_array_append_val(source->items, item);
}

void listing_read(struct listing *source, enum language language, const char *text)
{
	*source = (struct listing){ g_array_new(FALSE, FALSE, sizeof(struct token)),
				    g_array_new(FALSE, FALSE, sizeof(struct item)),
				    g_array_new(FALSE, FALSE, sizeof(struct line)) };
	text = text ? text : "";
	if (language == LANGUAGE_C || language == LANGUAGE_ASSEMBLY)
		read_tokens(source, text);
	else
		read_words(source, language, text);
	find_items(source, text);
	for (uint32_t i = 0; i < source->tokens->len; i++) {
		const struct line line = { token_at(source, i)->line, i, i, false };

		if (!i || line.number != token_at(source, i - 1)->line)
			g_array_append_val(source->lines, line);
		line_at(source, source->lines->len - 1)->end++;
	}
}

void listing_clear(struct listing *source)
{
	g_array_unref(source->tokens);
	g_array_unref(source->items);
	g_array_unref(source->lines);
}

bool listing_has(const struct listing *source, uint32_t first, uint32_t end, const char *word)
{
	const char *interned = g_intern_string(word);

	for (; first < MIN(end, source->tokens->len); first++)
		if (token_at(source, first)->text == interned)
			return true;
	return false;
}

char *listing_text(const struct listing *source, uint32_t first, uint32_t end)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = first; i < end; i++)
		g_string_append_printf(text, "%s%s", i > first ? " " : "", word_at(source, i));
	return g_string_free(text, FALSE);
}
