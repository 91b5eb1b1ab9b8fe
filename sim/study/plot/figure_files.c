#include "sim/study/plot/figure_files.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/builtin.h"
#include "sim/base/draft.h"
#include "sim/base/text.h"
#include "sim/trace/spill.h"

/* The first line of a script and of its data. */
#define MARK "# For a figure by ibpbsim, which overwrites this file when it draws that again.\n"

static const struct output_kind source_kind = { "script or data of a figure", .start = MARK };

/* Each is 3.4 inches wide, with text of about 7 points. */
static const struct terminal {
	const char *suffix;
	const char *magic; /* the first bytes of its files */
	const char *name;
	const char *unit;
	double per_inch;
	const char *options;
} terminals[] = {
	{ ".svg", "<?xml", "svg", "", 120, "font 'sans-serif,11' background 'white'" },
	{ ".png", "\x89PNG", "pngcairo", "", 300,
	  "font 'sans,8' fontscale 2.7 linewidth 2.5 pointscale 2.5" },
	{ ".pdf", "%PDF", "pdfcairo", "in", 1,
	  "font 'sans,8' fontscale 0.65 linewidth 0.7 pointscale 0.7" },
};

struct figure_files {
	const struct terminal *terminal;
	struct output_kind image_kind;
	char *stem;
	char *script;
	char *data;
	char *image_name; /* as the script has it */
};

static void figure_files_clear(struct figure_files *files)
{
	g_free(files->stem);
	g_free(files->script);
	g_free(files->data);
	g_free(files->image_name);
}

static const struct terminal *terminal_for(const char *path, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(terminals); i++)
		if (g_str_has_suffix(lower, terminals[i].suffix))
			return &terminals[i];
	fail(error, "a figure's name ends in .svg, .png or .pdf, and '%s' does not", path);
	return NULL;
}

bool gnuplot_is_installed(void)
{
	g_autofree char *program = g_find_program_in_path("gnuplot");

	return program != NULL;
}

/* In gnuplot's quotes. With "./", a name that starts with '<' or '|' is no command. */
static char *local_name(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *local = g_strconcat("./", name, NULL);
	GString *quoted = g_string_new(NULL);

	plot_quote(quoted, local);
	return g_string_free(quoted, FALSE);
}

static bool script_names(const char *script_path, const char *quoted_name)
{
	return output_is_of_kind(script_path,
				 &(struct output_kind){ .start = MARK, .mark = quoted_name });
}

/* Whatever it returns, the files must be cleared. */
static bool name_files(struct figure_files *files, const char *path, GError **error)
{
	*files = (struct figure_files){ .terminal = terminal_for(path, error) };
	if (!files->terminal)
		return false;
	files->stem = g_strndup(path, strlen(path) - strlen(files->terminal->suffix));
	files->script = g_strconcat(files->stem, ".gp", NULL);
	files->data = g_strconcat(files->stem, ".tsv", NULL);
	files->image_name = local_name(path);
	/*
	 * An image is just what gnuplot makes of the script, so only the script shows that it is
	 * ours.
	 */
	files->image_kind =
		(struct output_kind){ "figure with its script beside it",
				      .start = script_names(files->script, files->image_name)
						       ? files->terminal->magic
						       : NULL };
	return true;
}

bool figure_check_path(const char *path, GError **error)
{
	struct figure_files files;
	const bool ok = name_files(&files, path, error) &&
			output_check(path, &files.image_kind, error) &&
			output_check(files.script, &source_kind, error) &&
			output_check(files.data, &source_kind, error);

	figure_files_clear(&files);
	return ok;
}

/* One script serves a figure in each of its types, and must go on naming those drawn earlier. */
static void name_other_images(GString *script, const struct figure_files *files)
{
	for (size_t i = 0; i < G_N_ELEMENTS(terminals); i++) {
		g_autofree char *path = g_strconcat(files->stem, terminals[i].suffix, NULL);
		g_autofree char *name = local_name(path);

		if (&terminals[i] != files->terminal && script_names(files->script, name))
			g_string_append_printf(script, "# An earlier version drew %s.\n", name);
	}
}

static GString *whole_script(const struct plot *figure, const struct figure_files *files)
{
	const struct terminal *terminal = files->terminal;
	g_autofree char *caption = text_printable(figure->caption);
	g_autofree char *data_name = local_name(files->data);
	GString *script = g_string_new(MARK "# Edit it, and run gnuplot on it in this folder.\n"
					    "set encoding utf8\ncaption = ");

	plot_quote(script, caption);
	g_string_append_printf(
		script, "\nset terminal %s noenhanced size %g%s, %g%s %s\n", terminal->name,
		round(100 * COLUMN_INCHES * terminal->per_inch) / 100, terminal->unit,
		figure->height * terminal->per_inch, terminal->unit, terminal->options);
	g_string_append_printf(script,
			       "if (!exists('to_stdout')) { set output %s }\n"
			       "data = exists('draft') ? draft : %s\n%s\n%s",
			       files->image_name, data_name,
			       builtin_find(builtin_scripts, "style")->text, figure->script->str);
	name_other_images(script, files);
	return script;
}

void figure_remove(const char *path)
{
	struct figure_files files;

	if (name_files(&files, path, NULL) && files.image_kind.start) {
		if (output_is_of_kind(path, &files.image_kind))
			unlink(path);
		if (output_is_of_kind(files.data, &source_kind))
			unlink(files.data);
		unlink(files.script);
	}
	figure_files_clear(&files);
}

static bool fail_drawing(int said, GError **error)
{
	char text[BUFSIZ] = "";
	const char *last_line;

	read_fully_at(said, "", 0, text, sizeof(text) - 1, NULL);
	last_line = strrchr(g_strstrip(text), '\n');
	return fail(error, "gnuplot, which must be 5.4 or later, has failed: %s",
		    last_line ? last_line + 1 : text);
}

/* The image comes through a pipe, since gnuplot does not report a full disk. */
static bool draw(const char *script_path, const char *data_path, GString *image, GError **error)
{
	g_autoptr(GString) settings = g_string_new("to_stdout = 1; draft = ");
	const int said = spill_open(error);
	char bytes[BUFSIZ];
	GPid child = 0;
	int output = -1;
	int status = 0;

	if (said < 0)
		return false;
	plot_quote(settings, data_path);

	const char *const argv[] = { "gnuplot",	    "--default-settings", "-e",
				     settings->str, script_path,	  NULL };
	bool ok = g_spawn_async_with_pipes_and_fds(
		NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, -1,
		-1, said, NULL, NULL, 0, &child, NULL, &output, NULL, error);

	if (ok) {
		for (ssize_t size; (size = read(output, bytes, sizeof(bytes))) > 0;)
			g_string_append_len(image, bytes, size);
		close(output);
		ok = (waitpid(child, &status, 0) == child &&
		      g_spawn_check_wait_status(status, NULL)) ||
		     fail_drawing(said, error);
	}
	close(said);
	return ok;
}

static bool write_files(const struct plot *figure, const char *path,
			const struct figure_files *files, GPtrArray *drafts, GString *image,
			GError **error)
{
	g_autoptr(GString) script = whole_script(figure, files);
	g_autoptr(GString) data = g_string_append(g_string_new(MARK), figure->data->str);
	const char *data_draft = drafts_write(drafts, files->data, &source_kind, data, error);
	const char *script_draft =
		data_draft ? drafts_write(drafts, files->script, &source_kind, script, error)
			   : NULL;

	if (!script_draft || !gnuplot_is_installed())
		return script_draft != NULL;
	return draw(script_draft, data_draft, image, error) &&
	       drafts_write(drafts, path, &files->image_kind, image, error) != NULL;
}

bool figure_write(const struct plot *figure, const char *path, GPtrArray *drafts, GString *image,
		  GError **error)
{
	struct figure_files files;
	const bool ok = name_files(&files, path, error) &&
			write_files(figure, path, &files, drafts, image, error);

	figure_files_clear(&files);
	return ok;
}
