#include "kernel-ref/review/build/patchset.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "sim/setup/request.h"

/* A mail with a diff, and what its subject says: "[PATCH v3 2/5]". */
struct mail {
	struct patch *patch;
	uint32_t version;
	uint32_t number;
	uint32_t total; /* 0 if the subject has no numbers */
};

static void free_patch(gpointer data)
{
	struct patch *patch = data;

	if (!patch)
		return;
	g_free(patch->subject);
	g_free(patch->source);
	g_free(patch->diff);
	g_free(patch);
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool has_diff(const char *text)
{
	return matches("^(@@ -[0-9]|diff --git )", text);
}

static struct patch *patch_new(const char *subject, const char *source, const char *diff)
{
	struct patch *patch = g_new(struct patch, 1);

	/* A pasted diff may have lost its last newline. */
	*patch =
		(struct patch){ g_strdup(subject), g_strdup(source),
				g_strconcat(diff, g_str_has_suffix(diff, "\n") ? "" : "\n", NULL) };
	return patch;
}

/* These run the user's own git on the user's own files, and none of a patch's code. */
static char *output_of(const char *const *command, GError **error)
{
	g_autofree char *out = NULL;
	g_autofree char *complaint = NULL;
	int status;

	if (!g_spawn_sync(NULL, (GStrv)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out,
			  &complaint, &status, error))
		return NULL;
	if (g_spawn_check_wait_status(status, NULL))
		return g_steal_pointer(&out);
	complaint[strcspn(complaint, "\n")] = '\0';
	fail(error, "%s", complaint);
	return NULL;
}

/* Returns the mail's headers, an empty line, and its diff, all decoded. */
static char *decode(const char *mail, GError **error)
{
	static const char script[] = "git mailinfo -k /dev/null \"$1.diff\" < \"$1\" && "
				     "cat \"$1.diff\"; status=$?; rm -f \"$1.diff\"; exit $status";
	g_autofree char *path = NULL;
	const int file = g_file_open_tmp("ibpbsim-mail-XXXXXX", &path, error);

	if (file < 0)
		return NULL;
	close(file);

	char *decoded = g_file_set_contents(path, mail, -1, error)
				? output_of(WORDS("sh", "-c", script, "sh", path), error)
				: NULL;

	g_unlink(path);
	return decoded;
}

/* The first group of the first match, or NULL. */
static char *find(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex =
		g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static uint32_t find_number(const char *pattern, const char *text)
{
	g_autofree char *digits = find(pattern, text);

	return digits ? (uint32_t)g_ascii_strtoull(digits, NULL, 10) : 0;
}

static bool read_mail(GArray *mails, uint32_t *replies, const char *path, const char *text,
		      GError **error)
{
	g_autofree char *decoded = decode(text, error);

	if (!decoded) {
		g_prefix_error(error, "%s has a mail that cannot be decoded: ", path);
		return false;
	}

	const char *diff = strstr(decoded, "\n\n");
	g_autofree char *subject = find("^Subject: *(.*)", decoded);
	g_autofree char *reply =
		find("^((\\[[^]]*\\] *)*(re|aw|sv|antw) *:)", subject ? subject : "");
	g_autofree char *title = find("^(?:\\[[^]]*\\] *)*(.*)", subject ? subject : path);
	g_autofree char *tags = find("^((?:\\[[^]]*\\] *)*)", subject ? subject : "");

	if (!diff || !has_diff(diff))
		return true;
	if (reply) {
		++*replies;
		return true;
	}

	const struct mail mail = { patch_new(title, path, diff + 2),
				   MAX(find_number("(?:\\b|PATCH)v([0-9]{1,3})\\b", tags), 1),
				   find_number("\\b([0-9]{1,3})/[0-9]+", tags),
				   find_number("[0-9]/([0-9]{1,3})\\b", tags) };

	/* A cover letter may hold the differences from an earlier version. */
	if (mail.total && !mail.number)
		free_patch(mail.patch);
	else
		g_array_append_val(mails, mail);
	return true;
}

static gint compare_numbers(gconstpointer a, gconstpointer b)
{
	return (gint)((const struct mail *)a)->number - (gint)((const struct mail *)b)->number;
}

static void note_absent(struct patchset *series, const GArray *mails, uint32_t total)
{
	g_autoptr(GString) absent = g_string_new(NULL);
	uint32_t count = 0;

	for (uint32_t number = 1; number <= total; number++) {
		if (g_array_binary_search((GArray *)mails, &(struct mail){ .number = number },
					  compare_numbers, NULL))
			continue;
		g_string_append_printf(absent, "%s%u/%u", count++ ? ", " : "", number, total);
	}
	if (count)
		g_ptr_array_add(series->notes,
				g_strdup_printf("Of the series' %u patches, %u %s absent (%s), so "
						"the verdict is on the rest.",
						total, count, count == 1 ? "is" : "are",
						absent->str));
}

/* A thread may hold several versions, in the order of arrival, and some mails twice. */
static void take_thread(struct patchset *series, GArray *all, bool may_be_whole)
{
	g_autoptr(GArray) mails = g_array_new(FALSE, FALSE, sizeof(struct mail));
	uint32_t newest = 0;
	uint32_t older = 0;
	uint32_t total = 0;
	bool is_numbered = true;

	for (guint i = 0; i < all->len; i++)
		newest = MAX(newest, g_array_index(all, struct mail, i).version);
	for (struct mail *mail = (struct mail *)all->data;
	     mail < (struct mail *)all->data + all->len; mail++) {
		older += mail->version != newest;
		if (mail->version != newest) {
			free_patch(mail->patch);
			continue;
		}
		is_numbered &= mail->total && (!total || mail->total == total);
		total = mail->total;
		g_array_append_val(mails, *mail);
	}
	if (is_numbered)
		g_array_sort(mails, compare_numbers);
	for (guint i = 0; i < mails->len; i++) {
		const struct mail *mail = &g_array_index(mails, struct mail, i);
		const bool is_sent_again =
			i + 1 < mails->len && mail->number == mail[1].number &&
			g_str_equal(mail->patch->subject, mail[1].patch->subject);

		if (is_sent_again)
			free_patch(mail->patch);
		else
			g_ptr_array_add(series->patches, mail->patch);
	}
	if (older)
		g_ptr_array_add(
			series->notes,
			g_strdup_printf("Only v%u is reviewed, the newest in the thread.", newest));
	if (is_numbered && may_be_whole)
		note_absent(series, mails, total);
}

static bool read_mbox(struct patchset *series, const char *path, const char *text, bool is_alone,
		      GError **error)
{
	/* Each mail begins with such a line, and a header follows it. */
	g_auto(GStrv) texts = g_regex_split_simple("^From \\S+ .*[0-9]{4}.*\\n(?=[A-Za-z-]+:)",
						   text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
	g_autoptr(GArray) mails = g_array_new(FALSE, FALSE, sizeof(struct mail));
	uint32_t replies = 0;
	bool ok = true;

	for (char **mail = texts; ok && *mail; mail++)
		ok = !**mail || read_mail(mails, &replies, path, *mail, error);
	if (ok && !mails->len)
		ok = fail(error,
			  replies ? "%s has a diff only in a reply, which is no part of a series"
				  : "%s holds no unified diff",
			  path);
	take_thread(series, mails, is_alone);
	if (replies)
		g_ptr_array_add(series->notes,
				g_strdup_printf("The %s left out, as no part of the series.",
						replies == 1 ? "diff in a reply is"
							     : "diffs in replies are"));
	return ok;
}

static bool read_file(struct patchset *series, GChecksum *hash, const char *path, bool is_alone,
		      GError **error)
{
	g_autofree char *bytes = NULL;
	gsize size;

	if (!g_file_get_contents(path, &bytes, &size, NULL))
		return fail_errno(error, "read the patch", path);
	if (strlen(bytes) != size)
		return fail(error, "%s is not text; if it is compressed, unpack it first", path);
	g_checksum_update(hash, (const guchar *)bytes, (gssize)size);

	g_auto(GStrv) lines =
		g_strsplit(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0), "\r\n", -1);
	g_autofree char *text = g_strjoinv("\n", lines);
	g_autofree char *name = g_path_get_basename(path);

	if (matches("\\A(From \\S+ .*\\n)?([A-Za-z-]+:.*\\n([ \\t].*\\n)*)*Subject:", text))
		return read_mbox(series, path, text, is_alone, error);
	if (!has_diff(text))
		return fail(error, "%s holds no unified diff", path);
	g_ptr_array_add(series->patches, patch_new(name, path, text));
	return true;
}

/* The user's git configuration must not change the form of a diff. */
#define PLAIN_DIFF "-p", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "-U3"

static bool add_diff(GPtrArray *patches, const char *subject, const char *range,
		     const char *const *command, GError **error)
{
	g_autofree char *diff = output_of(command, error);

	if (diff && *diff)
		g_ptr_array_add(patches, patch_new(subject, range, diff));
	return diff != NULL;
}

static bool read_range(struct patchset *series, GChecksum *hash, const char *tree,
		       const char *range, GError **error)
{
	g_autofree char *log = output_of(WORDS("git", "-C", tree, "rev-list", "--reverse",
					       "--first-parent", "--no-commit-header",
					       "--format=%H %s", "--end-of-options", range, "--"),
					 error);

	if (!log) {
		g_prefix_error(error, "%s is no file, and no range of commits in %s: ", range,
			       tree);
		return false;
	}

	g_auto(GStrv) commits = g_strsplit(g_strchomp(log), "\n", -1);
	bool ok = true;

	g_checksum_update(hash, (const guchar *)log, -1);
	for (char **line = commits; ok && *line; line++) {
		g_autofree char *commit = g_strndup(*line, strcspn(*line, " "));
		g_autofree char *parent = g_strconcat(commit, "^", NULL);

		/* The tree's files may be those of any commit, and may have been edited since. */
		if (line == commits)
			ok = add_diff(
				series->prelude, "the way back to the range's start", range,
				WORDS("git", "-C", tree, "diff-index", "-R", PLAIN_DIFF, parent),
				error);
		ok = ok &&
		     add_diff(series->patches, g_strchug(*line + strlen(commit)), range,
			      WORDS("git", "-C", tree, "diff-tree", PLAIN_DIFF, parent, commit),
			      error);
	}
	return ok && (series->patches->len || fail(error, "the range %s changes nothing", range));
}

bool names_range(const char *operand)
{
	return matches("(^|[^./])\\.\\.([^/]|$)", operand) &&
	       !g_file_test(operand, G_FILE_TEST_EXISTS);
}

bool patchset_read(struct patchset *series, const char *tree, const char *const *operands,
		   GError **error)
{
	g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
	const bool is_alone = word_count(operands) == 1;

	*series = (struct patchset){ g_ptr_array_new_with_free_func(free_patch),
				     g_ptr_array_new_with_free_func(free_patch),
				     g_ptr_array_new_with_free_func(g_free), .hash = NULL };
	for (; operands && *operands; operands++) {
		const bool is_range = names_range(*operands);

		series->is_range = is_range;
		if (is_range && !is_alone)
			return fail(error, "give the range %s alone, or patches without a range",
				    *operands);
		if (!(is_range ? read_range(series, hash, tree, *operands, error)
			       : read_file(series, hash, *operands, is_alone, error)))
			return false;
	}
	series->hash = g_strndup(g_checksum_get_string(hash), 16);
	return true;
}

void patchset_clear(struct patchset *series)
{
	g_clear_pointer(&series->patches, g_ptr_array_unref);
	g_clear_pointer(&series->prelude, g_ptr_array_unref);
	g_clear_pointer(&series->notes, g_ptr_array_unref);
	g_clear_pointer(&series->hash, g_free);
}
