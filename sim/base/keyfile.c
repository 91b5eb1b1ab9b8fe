#include "sim/base/keyfile.h"

#include <stdio.h>
#include <string.h>

#include "sim/base/ledger.h"

enum {
	MAX_FILE_SIZE = 64 << 20
};

struct parser {
	keyfile_handler handler;
	void *data;
	bool shows_headings;
	char *section;
	char *heading;
	uint32_t line;
	GHashTable *seen; /* "section]key" */
};

/* " #1" is no comment: Firefox names its threads "DNS Resolver #1" and so on. */
static bool starts_comment(const char *at, bool first, bool after_space)
{
	if (first)
		return *at == '#' || *at == ';';
	return *at == '#' && after_space && !g_ascii_isdigit(at[1]);
}

/* Drops a comment, and leaves single spaces between words. Works in place. */
static char *tidy(char *line)
{
	static const char no_break_space[] = "\xc2\xa0";
	char *out = line;

	for (const char *in = line; *in; in++) {
		const bool after_space = out == line || out[-1] == ' ';
		const bool no_break = in[0] == no_break_space[0] && in[1] == no_break_space[1];

		if (starts_comment(in, out == line, after_space))
			break;
		if (!no_break && !g_ascii_isspace(*in))
			*out++ = *in;
		else if (!after_space)
			*out++ = ' ';
		in += no_break;
	}
	*out = '\0';
	return g_strchomp(line);
}

static bool parse_section(struct parser *parser, char *line, GError **error)
{
	if (!g_str_has_suffix(line, "]"))
		return fail(error, "'%.60s' lacks its closing ']'", line);
	line[strlen(line) - 1] = '\0';
	g_free(parser->section);
	g_free(parser->heading);
	parser->heading = g_strdup(g_strstrip(line + 1));
	parser->section = g_ascii_strdown(parser->heading, -1);
	return !parser->shows_headings ||
	       parser->handler(parser->data,
			       &(struct keyfile_entry){ parser->section, .line = parser->line,
							.heading = parser->heading },
			       error);
}

char *keyfile_unquote(char *text)
{
	char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;

	if (!closing || closing[1])
		return text;
	*closing = '\0';
	return g_strstrip(text + 1);
}

static bool parse_line(struct parser *parser, char *line, GError **error)
{
	char *equals = strchr(line, '=');

	if (!*line)
		return true;
	if (*line == '[')
		return parse_section(parser, line, error);
	if (!equals)
		return fail(error, "expected '[section]' or 'key = value', not '%.60s'", line);
	*equals = '\0';

	g_autofree char *key = g_ascii_strdown(g_strchomp(line), -1);

	if (!parser->section)
		return fail(error, "'%.60s' stands before any [section]", key);
	if (!g_hash_table_add(parser->seen, g_strconcat(parser->section, "]", key, NULL)))
		return fail(error, "'%.60s' is repeated in [%s]", key, parser->section);

	const char *value = keyfile_unquote(g_strchug(equals + 1));
	g_autofree char *bare = g_strchomp(g_strndup(value, strcspn(value, ";#")));
	const struct keyfile_entry entry = { parser->section,	    key,	  value,
					     keyfile_unquote(bare), parser->line, parser->heading };

	return parser->handler(parser->data, &entry, error);
}

static bool parse(const char *name, const char *text, struct parser parser, GError **error)
{
	static const char bom[] = "\xef\xbb\xbf";
	g_autoptr(GHashTable) seen = parser.seen =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	bool ok = true;

	if (g_str_has_prefix(text, bom))
		text += strlen(bom);
	while (ok && *text) {
		const size_t length = strcspn(text, "\r\n");
		g_autofree char *line = g_strndup(text, length);

		parser.line++;
		ok = parse_line(&parser, tidy(line), error);
		text += length;
		text += *text == '\r';
		text += *text == '\n';
	}
	if (!ok)
		g_prefix_error(error, "%s:%u: ", name, parser.line);
	else if (!g_hash_table_size(seen))
		ok = fail(error, "%s is empty; expected [section] and 'key = value' lines", name);
	g_free(parser.section);
	g_free(parser.heading);
	return ok;
}

bool keyfile_parse(const char *name, const char *text, keyfile_handler handler, void *data,
		   GError **error)
{
	return parse(name, text, (struct parser){ handler, .data = data }, error);
}

/* Reads in pieces up to a limit, since the path may name a device or a trace by mistake. */
static bool read_bytes(const char *path, GString *bytes, GError **error)
{
	FILE *file = fopen(path, "rb");
	char piece[4096];
	size_t length;

	if (!file)
		return fail_errno(error, "read", path);
	while (bytes->len <= MAX_FILE_SIZE && (length = fread(piece, 1, sizeof(piece), file)) > 0)
		g_string_append_len(bytes, piece, (gssize)length);

	const bool ok = !ferror(file) || fail_errno(error, "read", path);

	fclose(file);
	return ok && (bytes->len <= MAX_FILE_SIZE ||
		      fail(error, "%s: larger than %d MiB", path, MAX_FILE_SIZE >> 20));
}

char *keyfile_text(const char *path, GError **error)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	char *converted = NULL;

	if (!read_bytes(path, bytes, error))
		return NULL;
	ledger_add_content(path, bytes->str, bytes->len);
	if (g_str_has_prefix(bytes->str, "\xff\xfe") || g_str_has_prefix(bytes->str, "\xfe\xff"))
		converted = g_convert(bytes->str, (gssize)bytes->len, "UTF-8", "UTF-16", NULL, NULL,
				      NULL);
	if (!converted && strlen(bytes->str) != bytes->len) {
		fail(error, "%s: not a text file", path);
		return NULL;
	}
	return converted ? converted : g_strdup(bytes->str);
}

bool keyfile_read(const char *path, keyfile_handler handler, void *data, GError **error)
{
	g_autofree char *text = keyfile_text(path, error);

	return text && keyfile_parse(path, text, handler, data, error);
}

static bool load(const char *what, const char *id, const struct builtin_file *builtins,
		 struct parser parser, GError **error)
{
	g_autofree const char **names = builtin_names(builtins);
	g_autoptr(GError) unknown = NULL;
	guint index;

	if (choose(what, id, names, &index, &unknown))
		return parse(id, builtins[index].text, parser, error);
	if (!strchr(id, '/') && !g_file_test(id, G_FILE_TEST_EXISTS))
		return fail(error, "%s, or a file's path", unknown->message);

	g_autofree char *text = keyfile_text(id, error);

	return text && parse(id, text, parser, error);
}

bool keyfile_load(const char *what, const char *id, const struct builtin_file *builtins,
		  keyfile_handler handler, void *data, GError **error)
{
	return load(what, id, builtins, (struct parser){ handler, .data = data }, error);
}

bool keyfile_load_with_headings(const char *what, const char *id,
				const struct builtin_file *builtins, keyfile_handler handler,
				void *data, GError **error)
{
	return load(what, id, builtins, (struct parser){ handler, data, .shows_headings = true },
		    error);
}

bool keyfile_boolean(const char *value, bool *result, GError **error)
{
	static const char *const words[] = { "false", "true", "no", "yes", "0", "1", NULL };
	guint index;

	if (!choose("truth value", value, words, &index, error))
		return false;
	*result = index % 2;
	return true;
}

bool keyfile_integer(const char *what, const char *value, uint32_t max, uint32_t *result,
		     GError **error)
{
	g_autofree char *bare = g_strstrip(g_strdup(value));
	guint64 number;

	if (!g_ascii_string_to_unsigned(bare, 10, 0, max, &number, NULL))
		return fail(error, "%s must be a whole number from 0 to %u, not '%.60s'", what, max,
			    bare);
	*result = (uint32_t)number;
	return true;
}

bool keyfile_cpu_range(const char *text, uint32_t max, uint32_t *low, uint32_t *high,
		       GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	if (!keyfile_integer("a CPU", ends[0] ? ends[0] : "", max, low, error) ||
	    !keyfile_integer("a CPU", ends[ends[1] != NULL], max, high, error))
		return false;
	return *low <= *high || fail(error, "the CPU range '%s' runs backwards", text);
}
