#include "kernel-ref/review/lines/edits.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "kernel-ref/review/lines/renaming.h"
#include "sim/base/text.h"
#include "sim/setup/request.h"

enum {
	MOST_NEW_OPTIONS = 32
};

static bool can_be_built(const char *path)
{
	return !g_regex_match_simple(
		"^(Documentation/|LICENSES/|samples/|tools/(?!objtool|arch/x86)|"
		"arch/(?!x86/)[^/]+/|MAINTAINERS$|CREDITS$|README$|\\.mailmap$)|"
		"\\.rst$",
		path, G_REGEX_RAW, 0);
}

static char *write_lines(const struct listing *source, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *path = NULL;
	const int file = g_file_open_tmp("ibpbsim-lines-XXXXXX", &path, error);

	if (file < 0)
		return NULL;
	close(file);
	for (uint32_t i = 0; i < source->lines->len; i++) {
		const struct line *line = line_at(source, i);
		g_autofree char *words = listing_text(source, line->first, line->end);

		/* A lost backslash takes the next line out of its macro. */
		g_string_append_printf(text, "%s%s\n",
				       token_at(source, line->first)->directive ? "# " : "", words);
	}
	if (g_file_set_contents(path, text->str, (gssize)text->len, error))
		return g_steal_pointer(&path);
	g_unlink(path);
	return NULL;
}

static void read_hunks(struct edit *edit, const char *numbers)
{
	for (char *at = (char *)numbers; *at && *at != '\n'; at++) {
		struct hunk hunk = { 0 };

		for (enum side side = 0; side < SIDES; side++) {
			hunk.first[side] = (uint32_t)g_ascii_strtoull(at, &at, 10) - 1;
			hunk.end[side] = hunk.first[side] + (uint32_t)g_ascii_strtoull(at, &at, 10);
		}
		g_array_append_val(edit->hunks, hunk);
	}
}

static bool compare(struct edit *edit, GError **error)
{
	g_autofree char *before = write_lines(&edit->versions[BEFORE], error);
	g_autofree char *after = before ? write_lines(&edit->versions[AFTER], error) : NULL;
	g_autofree char *numbers = NULL;
	const char *format = "%df %dn %dF %dN;";
	int status = 0;
	const bool ok =
		after &&
		g_spawn_sync(NULL,
			     (GStrv)WORDS("diff", "--text", "--unchanged-group-format=",
					  "--old-group-format", format, "--new-group-format",
					  format, "--changed-group-format", format, before, after),
			     NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &numbers, NULL, &status,
			     error) &&
		(status == 0 || *numbers || fail(error, "diff cannot compare %s", edit->path));

	if (before)
		g_unlink(before);
	if (after)
		g_unlink(after);
	if (ok)
		read_hunks(edit, numbers);
	return ok;
}

struct edit *edit_new(const char *path, const char *before, const char *after, GError **error)
{
	struct edit *edit = g_new(struct edit, 1);

	*edit = (struct edit){ g_strdup(path), language_of(path), can_be_built(path), !before,
			       .hunks = g_array_new(FALSE, FALSE, sizeof(struct hunk)) };
	listing_read(&edit->versions[BEFORE], edit->language, before);
	listing_read(&edit->versions[AFTER], edit->language, after);
	if (!compare(edit, error))
		g_clear_pointer(&edit, edit_free);
	return edit;
}

void edit_free(struct edit *edit)
{
	g_free(edit->path);
	listing_clear(&edit->versions[BEFORE]);
	listing_clear(&edit->versions[AFTER]);
	g_array_unref(edit->hunks);
	g_free(edit);
}

void hunk_tokens(const struct edit *edit, const struct hunk *hunk, enum side side, uint32_t *first,
		 uint32_t *end)
{
	const struct listing *source = &edit->versions[side];
	const bool is_empty = hunk->first[side] == hunk->end[side];

	*first = is_empty ? 0 : line_at(source, hunk->first[side])->first;
	*end = is_empty ? 0 : line_at(source, hunk->end[side] - 1)->end;
}

void edits_settle(GPtrArray *edits, const struct name_finder *finder)
{
	mark_renamings(edits, finder);
	for (guint i = 0; i < edits->len; i++) {
		struct edit *edit = edits->pdata[i];

		for (guint j = 0; j < edit->hunks->len; j++) {
			struct hunk *hunk = &g_array_index(edit->hunks, struct hunk, j);

			hunk->is_inert |= !edit->is_built;
			for (enum side side = 0; side < SIDES && !hunk->is_inert; side++)
				for (uint32_t line = hunk->first[side]; line < hunk->end[side];
				     line++)
					line_at(&edit->versions[side], line)->is_changed = true;
		}
	}
}

bool edits_are_inert(const GPtrArray *edits)
{
	for (guint i = 0; i < edits->len; i++) {
		const struct edit *edit = edits->pdata[i];

		for (guint j = 0; j < edit->hunks->len; j++)
			if (!g_array_index(edit->hunks, struct hunk, j).is_inert)
				return false;
	}
	return true;
}

/* The text of a string that could be an option's name or value, or NULL. */
static char *option_word(const char *token)
{
	return g_regex_match_simple("^\"[\\w,.-]{1,32}=?\"$", token, G_REGEX_RAW, 0)
		       ? g_strndup(token + 1, strcspn(token + 1, "=\""))
		       : NULL;
}

/* Any short string that the edit adds may be one of an option's values. */
static void gather_strings(const struct edit *edit, GPtrArray *names, GPtrArray *values)
{
	const struct listing *after = &edit->versions[AFTER];

	for (uint32_t i = 0; i < after->lines->len; i++) {
		const struct line *line = line_at(after, i);

		for (uint32_t token = line->first; line->is_changed && token < line->end; token++) {
			const bool is_name = word_is(after, token - 2, " early_param __setup ");

			if (!is_name || !listing_has(&edit->versions[BEFORE], 0, UINT32_MAX,
						     word_at(after, token)))
				texts_add_once(is_name ? names : values,
					       option_word(word_at(after, token)));
		}
	}
}

GStrv edits_new_options(const GPtrArray *edits)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *options = g_ptr_array_new();

	for (const char *const *value = WORDS("on", "off", "nonsense"); *value; value++)
		g_ptr_array_add(values, g_strdup(*value));
	for (guint i = 0; i < edits->len; i++)
		gather_strings(edits->pdata[i], names, values);
	for (guint i = 0; i < names->len; i++) {
		g_ptr_array_add(options, g_strdup(names->pdata[i]));
		for (guint j = 0; j < values->len && options->len < MOST_NEW_OPTIONS; j++)
			g_ptr_array_add(options,
					g_strconcat(names->pdata[i], "=", values->pdata[j], NULL));
	}
	g_ptr_array_add(options, NULL);
	return (GStrv)g_ptr_array_free(options, FALSE);
}
