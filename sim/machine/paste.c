#include "sim/machine/paste.h"

#include <string.h>

#include "sim/base/text.h"
#include "sim/machine/flaws.h"

/* The first group of each is the value. lscpu translates its headings, so some go by the value. */
/* clang-format off */
static const struct rule {
	const char *section;
	const char *key;
	const char *pattern;
} rules[] = {
	{ "kernel", "release", "^(?:Linux (?:\\S+ )?)?(\\d+\\.\\d+\\.\\d+\\S*)(?: .*)?$" },
	{ "kernel", "cmdline", "^(?:.*command line: )?((?:BOOT_IMAGE=|initrd=|(?:\\S+ )*root=).*)" },
	{ "cpu", "architecture",
	  "^(?:Linux .* |[^:]*:\\s*)(x86_64|i[3-6]86|aarch64|armv\\w+|ppc\\w*|s390x?|riscv\\d+|"
	  "loongarch64|mips\\d*)(?: GNU/Linux)?$" },
	{ "cpu", "vendor", "^vendor[ _]id\\s*:\\s*(.+)" },
	{ "cpu", "vendor", ":\\s*(GenuineIntel|AuthenticAMD|HygonGenuine)$" },
	{ "cpu", "family", "^cpu family\\s*:\\s*(\\d{1,3})$" },
	{ "cpu", "model", "^model\\s*:\\s*(\\d{1,3})$" },
	{ "cpu", "threads_per_core", "^thread\\(s\\) per core\\s*:\\s*(\\d)$" },
	{ "cpu", "flags", ":\\s*(fpu .*)" },
};
/* clang-format on */

/* A line, with any later ones onto which it was wrapped. */
struct line {
	GString *text;
	uint32_t number;
};

struct paste {
	GRegex *rules[G_N_ELEMENTS(rules)];
	GRegex *flaw_line; /* its groups are the heading and the line of sysfs */
	GRegex *own_line;  /* a section's header, in the first group, or a key */
	GArray *lines;
	GString *rest; /* what is left for the reader of key files */
	bool in_section;
	bool has_key;
};

static GRegex *regex_of(const char *pattern)
{
	return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
}

/* NULL if the text does not match. */
static char *group_in(const GRegex *regex, const char *text, gint group)
{
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, group) : NULL;
}

/* The flaw with whose name a path or a heading ends, or FLAWS. */
static uint32_t flaw_ending(const char *heading)
{
	g_autofree char *squeezed = text_squeezed(heading);

	for (uint32_t flaw = 0; flaw < FLAWS; flaw++) {
		g_autofree char *name = text_squeezed(flaw_names[flaw]);

		if (g_str_has_suffix(squeezed, name))
			return flaw;
	}
	return FLAWS;
}

/*
 * The line of sysfs that a pasted line holds, or NULL. *flaw is FLAWS if we know none of its name.
 */
static char *flaw_line_in(const struct paste *paste, const char *text, uint32_t *flaw)
{
	g_autofree char *heading = group_in(paste->flaw_line, text, 1);
	char *line = group_in(paste->flaw_line, text, 2);

	if (!line)
		return NULL;
	*flaw = flaw_ending(heading);
	/* That one can be told without its name. */
	if (*flaw == FLAWS &&
	    (flaw_read(FLAW_SPECTRE_V2, line).claims & (IBPB_CLAIMS | STIBP_CLAIMS)))
		*flaw = FLAW_SPECTRE_V2;
	return line;
}

static bool continues(const struct paste *paste, const char *before, const char *text,
		      bool indented)
{
	uint32_t flaw = FLAWS;
	g_autofree char *line = flaw_line_in(paste, before, &flaw);

	if (indented && !strchr(text, ':') && strchr(before, ':') && !g_str_has_suffix(before, ":"))
		return true;
	if (line) {
		g_autofree char *joined = g_strconcat(line, text, NULL);

		return flaw < MODELLED_FLAWS &&
		       flaw_read(flaw, joined).known_length > flaw_read(flaw, line).known_length;
	}

	/* A file's name may have a line to itself, as in a prompt, or the output of tail. */
	g_autofree char *heading = group_in(paste->flaw_line, text, 1);

	return heading && !*heading && flaw_ending(before) < FLAWS;
}

static void add_line(struct paste *paste, const char *raw, uint32_t number)
{
	const char *unquoted = raw + strspn(raw, "> \t");
	g_autofree char *text = g_strchomp(g_strdup(unquoted));
	g_autofree char *header = group_in(paste->own_line, text, 1);
	const bool is_own =
		header && (*header || paste->in_section) && !g_str_has_prefix(text, "BOOT_IMAGE=");
	const guint count = paste->lines->len;
	struct line *last = count ? &g_array_index(paste->lines, struct line, count - 1) : NULL;

	paste->in_section |= header && *header;
	paste->has_key |= is_own && !*header;
	if (is_own)
		g_string_append(paste->rest, raw);
	else if (!*text || *text == ';' || (paste->in_section && *text == '#'))
		return;
	else if (last && continues(paste, last->text->str, text, unquoted - raw > 8))
		g_string_append_printf(last->text, " %s", text);
	else
		g_array_append_vals(paste->lines, &(struct line){ g_string_new(text), number }, 1);
}

static void split_lines(struct paste *paste, const char *text)
{
	/* Line ends, a byte-order mark, a no-break space, and the colon of Chinese and Japanese. */
	static const char *const plainer[][2] = { { "\r\n", "\n" },
						  { "\r", "\n" },
						  { "\xef\xbb\xbf", "" },
						  { "\xc2\xa0", " " },
						  { "\xef\xbc\x9a", ":" } };
	g_autoptr(GString) plain = g_string_new(text);

	for (size_t i = 0; i < G_N_ELEMENTS(plainer); i++) {
		g_auto(GStrv) parts = g_strsplit(plain->str, plainer[i][0], -1);
		g_autofree char *joined = g_strjoinv(plainer[i][1], parts);

		g_string_assign(plain, joined);
	}

	g_auto(GStrv) lines = g_strsplit(plain->str, "\n", -1);

	for (uint32_t i = 0; lines[i]; i++) {
		add_line(paste, lines[i], i + 1);
		g_string_append_c(paste->rest, '\n');
	}
}

static void add_entry(GArray *entries, const char *section, const char *key, const char *value,
		      uint32_t number)
{
	g_array_append_vals(
		entries, &(struct keyfile_entry){ section, key, value, value, number, section }, 1);
}

/* Returns whether the line is accounted for, as a fact or as something that holds none. */
static bool read_line(const struct paste *paste, const struct line *line, GArray *entries)
{
	const char *text = line->text->str;
	const guint count = entries->len;
	uint32_t flaw = FLAWS;
	g_autofree char *value = flaw_line_in(paste, text, &flaw);

	/* A comment, unless it is root's prompt, and the output of cat has been joined to it. */
	if (*text == '#' && !(value && g_str_has_prefix(text, "# cat ")))
		return true;
	if (value) {
		if (flaw < FLAWS)
			add_entry(entries, "kernel", flaw_names[flaw], g_steal_pointer(&value),
				  line->number);
		return flaw < FLAWS;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if ((value = group_in(paste->rules[i], text, 1)))
			add_entry(entries, rules[i].section, rules[i].key, g_steal_pointer(&value),
				  line->number);
	/* The other lines of lscpu and /proc/cpuinfo, prompts, and the fences of Markdown. */
	return entries->len > count || strpbrk(text, ":$#") || strchr("`~", *text);
}

static void clear_line(gpointer line)
{
	g_string_free(((struct line *)line)->text, TRUE);
}

static void clear_entry(gpointer entry)
{
	g_free((char *)((struct keyfile_entry *)entry)->value);
}

/* Returns whether a key remains. */
static bool find_entries(const char *text, GArray *entries, GString *rest, GPtrArray *unread)
{
	g_autoptr(GRegex) flaw_line = regex_of("^(.*?)\\W*\\b(" FLAW_LINE_START ".*?)[`\"]*$");
	g_autoptr(GRegex) own_line =
		regex_of("^(?:(\\[\\s*\\w+\\s*\\])\\s*(?:[#;].*)?$|[\\w*-]+\\s*=)()");
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
	struct paste paste = {
		.flaw_line = flaw_line, .own_line = own_line, .lines = lines, .rest = rest
	};

	g_array_set_clear_func(lines, clear_line);
	split_lines(&paste, text);
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		paste.rules[i] = regex_of(rules[i].pattern);
	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		if (!read_line(&paste, line, entries))
			g_ptr_array_add(unread, g_strdup_printf("%u '%.60s'", line->number,
								line->text->str));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		g_regex_unref(paste.rules[i]);
	return paste.has_key;
}

char *paste_read(const char *name, const char *text, keyfile_handler handler, void *data,
		 GPtrArray *unread, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct keyfile_entry));
	g_autoptr(GString) rest = g_string_new(NULL);

	g_array_set_clear_func(entries, clear_entry);

	const bool has_key = find_entries(text, entries, rest, unread);

	for (guint i = 0; i < entries->len; i++) {
		const struct keyfile_entry *entry =
			&g_array_index(entries, struct keyfile_entry, i);

		if (!handler(data, entry, error)) {
			g_prefix_error(error, "%s:%u: ", name, entry->line);
			return NULL;
		}
	}
	if (entries->len)
		return g_strdup(has_key ? rest->str : "");
	g_ptr_array_set_size(unread, 0);
	return g_strdup(*text ? text : "\n");
}
