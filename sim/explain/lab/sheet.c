#include "sim/explain/lab/sheet.h"

#include <string.h>

#include "sim/base/keyfile.h"
#include "sim/base/text.h"

#define YES "(?:yes|y|yep|yeah|true|1)"
#define NO "(?:no|n|nope|none|false|0)"
#define SHORT_ANSWER "(?:yes|no|y|n)\\b"

static GRegex *compiled(const char *pattern)
{
	return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

/* The whole match and then its groups, or NULL. */
static GStrv groups_of(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = compiled(pattern);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

/* Takes the text. */
static char *replaced(char *text, const char *pattern, const char *replacement)
{
	g_autoptr(GRegex) regex = compiled(pattern);
	char *result = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);

	g_free(text);
	return result;
}

enum word_answer answer_in_words(const char *answer)
{
	/* "no" also begins phrases that say something else, such as "no idea" and "no change". */
	static const char says_no[] =
		"^" NO "(?:$| *[^\\w /]| (?:because|since|as|ibpb|barrier|flush|exposure|i|it|the|"
		"there|they|same|both|not exposed|[a-g]\\d?)\\b)";
	static const char says_yes[] = "^(?:" YES "\\b(?! */| (?:or|and|but|if|maybe)\\b)|"
				       "(?:ibpb|exposed)(?:\\W*$|,? (?:because|since|as)\\b))";
	static const char has_doubt[] = "\\bno\\W+(?:idea|clue)|\\bdon.?t "
					"know|\\bdunno|\\b(?:or|actually|rather) not\\b|~~";
	static const char has_no[] =
		"\\bno\\b(?! \\w)|\\bno (?:ibpb|barrier)\\b(?! (?:has|since|in between))";
	g_autofree char *words =
		replaced(g_strdup(answer),
			 "^(?:[^\\w~]|_|i (?:think|guess|believe|would say)|i.d say|(?:my |the "
			 ")?answer(?: is)?|it.s |it is |probably)*|[*_]",
			 "");

	if (matches(has_doubt, words))
		return ANSWER_UNCLEAR;
	if (matches(says_yes, words))
		return matches(has_no, words) ? ANSWER_UNCLEAR : ANSWER_YES;
	return (matches(says_no, words) || matches("^not exposed\\b", words)) &&
			       !matches("\\byes\\b", words)
		       ? ANSWER_NO
		       : ANSWER_UNCLEAR;
}

struct reading {
	struct sheet *sheet;
	struct reply *open; /* the reply that the next line may continue */
	uint32_t line;
	bool after_blank; /* the last line was empty */
};

static bool read_value(struct sheet *sheet, const char *line)
{
	static const char *const keys[] = { "seed", "policy", "exercise", "id", "code", NULL };
	/* A plug-in's sheet has them in a comment of C. */
	g_auto(GStrv) parts = groups_of("^[* ]*(seed|policy|exercise|id|code) *= *([^#;]*)", line);
	guint key;

	if (!parts || !choose("key", parts[1], keys, &key, NULL))
		return false;
	if (!sheet->values[key] && parts[2] && *g_strstrip(parts[2]))
		sheet->values[key] = g_strdup(keyfile_unquote(parts[2]));
	return true;
}

/*
 * The '=' after a question is not one of those within an answer, as in "B=plain" or "yes, as x =
 * y".
 */
static struct reply reply_of(uint32_t question, char *rest)
{
	char *equals = strchr(rest, '=');
	g_autofree char *before =
		equals ? g_strstrip(g_strndup(rest, (gsize)(equals - rest))) : NULL;
	const bool has_text = before && !matches("(?:^|,) *\\W?(?:[a-z]|mode|domain)$", before) &&
			      answer_in_words(before) == ANSWER_UNCLEAR;

	return (struct reply){ question, has_text && *before ? g_steal_pointer(&before) : NULL,
			       .answer = g_string_new(g_strstrip(has_text ? equals + 1 : rest)) };
}

static bool read_reply(struct reading *reading, const char *line)
{
	g_auto(GStrv) parts =
		groups_of("^[-*_ ]*(?:step|question|q)? *\\(?(\\d{1,2})[*_]*"
			  "(?:[.):](?!\\d[\\d.:])| *(?==)| +[-\u2013] | +(?=switch "
			  "|the cpu |\\w+ calls )| *[-, ] *(?=" SHORT_ANSWER ")|$)[*_]*(.*)",
			  line);
	const uint32_t number = parts ? (uint32_t)g_ascii_strtoull(parts[1], NULL, 10) : 0;
	GArray *replies = reading->sheet->replies;

	/* A line that is just 0 or 1 is an answer. */
	if (!parts || (number < 2 && !line[1]))
		return false;

	struct reply reply = reply_of(number - 1, parts[2]);

	g_array_append_val(replies, reply);
	reading->open = &g_array_index(replies, struct reply, replies->len - 1);
	if ((number < 1 || number > MOST_QUESTIONS) && !reading->sheet->stray_line &&
	    (reply.text || answer_in_words(reply.answer->str) != ANSWER_UNCLEAR))
		reading->sheet->stray_line = reading->line;
	return true;
}

static void continue_reply(struct reading *reading, const char *line)
{
	struct reply *reply = reading->open;

	if (!reply->answer->len)
		reply->may_be_greeting = reading->after_blank && matches("\\w \\w+ \\w", line);
	g_string_append_printf(reply->answer, "%s%s", reply->answer->len ? "\n" : "", line);
}

static void read_line(struct reading *reading, char *line)
{
	const bool is_blank = !*g_strstrip(line);

	if (is_blank ? reading->open && reading->open->answer->len
		     : strchr("#;", *line) || matches("^\\[\\w+\\]$", line) ||
			       read_value(reading->sheet, line))
		reading->open = NULL;
	else if (!is_blank && !read_reply(reading, line) && reading->open)
		continue_reply(reading, line);
	reading->after_blank = is_blank;
}

/* Gives a line of its own to each answer of a bare list, and to a correction within a sentence. */
static char *one_answer_a_line(const char *content)
{
	char *text = replaced(g_strdup(content),
			      "(\\b" SHORT_ANSWER "[,;.]?) +(?=\\d{1,2}[-.): ] *" SHORT_ANSWER ")",
			      "\\1\n");

	return replaced(text,
			"\\b(?:question|step|answer|number|q) *#?(\\d{1,2}) "
			"(?:should be|should have been|is actually|to) \\W?(yes|no)\\b",
			"\n\\1. \\2\n\n");
}

static void clear_reply(gpointer reply)
{
	g_free(((struct reply *)reply)->text);
	g_string_free(((struct reply *)reply)->answer, TRUE);
}

/* A '>' before a task's name is a switch, and no quoting. */
static char *unquoted(const char *bytes)
{
	char *text = replaced(g_utf8_make_valid(bytes, -1), "\\r\\n?", "\n");

	text = replaced(replaced(text, "\\x{feff}", ""), "[\\t\\x{a0}]", " ");
	return replaced(text, "^(?: *>(?![a-g]\\d?\\b| [a-g]\\d? *(?:,|$)|idle|kthread) ?)+", "");
}

struct sheet *sheet_read(const char *path, GError **error)
{
	g_autofree char *bytes = keyfile_text(path, error);

	if (!bytes)
		return NULL;

	struct sheet *sheet = g_new(struct sheet, 1);

	*sheet = (struct sheet){ g_strdup(path), unquoted(bytes),
				 .replies = g_array_new(FALSE, FALSE, sizeof(struct reply)) };
	g_array_set_clear_func(sheet->replies, clear_reply);

	g_autofree char *listed = one_answer_a_line(sheet->content);
	g_auto(GStrv) lines = g_strsplit(listed, "\n", -1);
	struct reading reading = { .sheet = sheet };

	while (lines[reading.line])
		read_line(&reading, lines[reading.line++]);
	return sheet;
}

void sheet_free(struct sheet *sheet)
{
	if (!sheet)
		return;
	for (size_t key = 0; key < SHEET_KEYS; key++)
		g_free(sheet->values[key]);
	g_array_unref(sheet->replies);
	g_free(sheet->content);
	g_free(sheet->path);
	g_free(sheet);
}

struct likeness sheet_likeness(const struct sheet *sheet, const struct exercise *exercise)
{
	struct likeness likeness = { 0 };

	for (guint i = 0; i < sheet->replies->len; i++) {
		const struct reply *reply = &g_array_index(sheet->replies, struct reply, i);

		if (!reply->text || reply->question >= exercise->count)
			continue;

		g_autofree char *theirs = text_squeezed(reply->text);
		g_autofree char *ours = text_squeezed(exercise->questions[reply->question].text);

		*(g_str_has_prefix(theirs, ours) ? &likeness.same : &likeness.different) += 1;
	}
	return likeness;
}
