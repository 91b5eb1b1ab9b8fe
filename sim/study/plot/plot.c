#include "sim/study/plot/plot.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/builtin.h"
#include "sim/base/draft.h"
#include "sim/base/text.h"

/* Generated from the folder scripts. */
extern const struct builtin_file builtin_scripts[];

/* The first line of a script and of its data. */
#define MARK "# For a figure by ibpbsim, which overwrites this file when it draws that again.\n"

/* Each is 3.4 inches wide, with text of about 8 points. */
static const struct terminal {
	const char *suffix;
	const char *name;
	const char *unit;
	double per_inch;
	const char *options;
} terminals[] = {
	{ ".svg", "svg", "", 120, "font 'sans-serif,11' background 'white'" },
	{ ".png", "pngcairo", "", 300, "font 'sans,8' fontscale 2.7 linewidth 2.5 pointscale 2.5" },
	{ ".pdf", "pdfcairo", "in", 1,
	  "font 'sans,8' fontscale 0.65 linewidth 0.7 pointscale 0.7" },
};

static const double column_inches = 3.4;

struct plot *plot_new(const char *caption_format, ...)
{
	struct plot *figure = g_new(struct plot, 1);
	va_list arguments;

	va_start(arguments, caption_format);
	*figure = (struct plot){ g_string_new(NULL), g_string_new(MARK),
				 g_strdup_vprintf(caption_format, arguments), 2.1 };
	va_end(arguments);
	return figure;
}

void plot_free(struct plot *figure)
{
	if (!figure)
		return;
	g_string_free(figure->script, TRUE);
	g_string_free(figure->data, TRUE);
	g_free(figure->caption);
	g_free(figure);
}

/*
 * Between quotes, gnuplot runs what is in backquotes, unless they are escaped in octal. It takes a
 * digit that follows for part of the escape.
 */
static void append_quoted(GString *script, const char *bytes)
{
	bool escaped = false;

	g_string_append_c(script, '"');
	for (; *bytes; bytes++) {
		escaped = g_ascii_isdigit(*bytes)
				  ? escaped
				  : !g_ascii_isalpha(*bytes) && !strchr(" +,-./:=_()[]", *bytes);
		g_string_append_printf(script, escaped ? "\\%03o" : "%c", (guchar)*bytes);
	}
	g_string_append_c(script, '"');
}

static void append_text(GString *script, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);

	append_quoted(script, text);
}

void plot_strings(struct plot *figure, const char *array, const GPtrArray *strings)
{
	g_string_append_printf(figure->script, "array %s[%u]\n", array, MAX(strings->len, 1));
	for (guint i = 0; i < strings->len; i++) {
		g_autofree char *element = g_strdup_printf("%s[%u]", array, i + 1);

		plot_string(figure, element, strings->pdata[i]);
	}
}

void plot_string(struct plot *figure, const char *variable, const char *bytes)
{
	g_string_append_printf(figure->script, "%s = ", variable);
	append_text(figure->script, bytes);
	g_string_append_c(figure->script, '\n');
}

bool has_long_name(const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++)
		if (strlen(names->pdata[i]) > 18)
			return true;
	return false;
}

void plot_fit_key(struct plot *figure, const GPtrArray *names, uint32_t others)
{
	const uint32_t columns = has_long_name(names) ? 1 : 2;
	const uint32_t rows = (names->len + others + columns - 1) / columns;

	g_string_append_printf(figure->script, "set key maxrows %u\nset tmargin %g\n", rows,
			       1 + 1.05 * rows);
	figure->height += 0.15 * rows;
}

void plot_number(struct plot *figure, const char *variable, double value)
{
	g_string_append_printf(figure->script, "%s = %g\n", variable, value);
}

struct plot *plot_finish(struct plot *figure, const char *script)
{
	g_string_append_printf(figure->script, "\n%s", builtin_find(builtin_scripts, script)->text);
	return figure;
}

void plot_x_up_to(struct plot *figure, double end)
{
	const double least = MAX(end, 1e-6) / (end < 1e5 ? 5 : 3);
	const double power = pow(10, floor(log10(least)));
	const double factor = least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10;

	g_string_append_printf(figure->script, "set xrange [0:%g]\nset xtics %g\n", MAX(end, 1e-6),
			       factor * power);
}

void plot_row(struct plot *figure, const double *values, size_t count, const char *name)
{
	g_autofree char *text = text_printable(name);
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(figure->data, "%s\t",
				       isfinite(values[i]) ? g_ascii_formatd(digits, sizeof(digits),
									     "%.9g", values[i])
							   : "NaN");
	g_string_append_printf(figure->data, "# %s\n", text);
}

uint32_t place_of(GPtrArray *names, const char *name)
{
	guint index = names->len;

	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
		g_ptr_array_add(names, (gpointer)name);
	return index + 1;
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

bool plot_check_path(const char *path, GError **error)
{
	return terminal_for(path, error) != NULL;
}

bool gnuplot_is_installed(void)
{
	g_autofree char *program = g_find_program_in_path("gnuplot");

	return program != NULL;
}

/* With "./", a name that starts with '<' or '|' is no command. */
static char *local_name(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_strconcat("./", name, NULL);
}

static char *whole_script(const struct plot *figure, const struct terminal *terminal,
			  const char *path, const char *data_path)
{
	g_autofree char *name = local_name(path);
	g_autofree char *data_name = local_name(data_path);
	GString *script = g_string_new(MARK "# Edit it, and run gnuplot on it in this folder.\nset "
					    "encoding utf8\ncaption = ");

	append_text(script, figure->caption);
	g_string_append_printf(script,
			       "\nset terminal %s noenhanced size %g%s, %g%s %s\nif "
			       "(!exists('to_stdout')) { set output ",
			       terminal->name,
			       round(100 * column_inches * terminal->per_inch) / 100,
			       terminal->unit, round(20 * figure->height) * terminal->per_inch / 20,
			       terminal->unit, terminal->options);
	append_quoted(script, name);
	g_string_append(script, " }\ndata = ");
	append_quoted(script, data_name);
	g_string_append_printf(script, "\n%s\n%s", builtin_find(builtin_scripts, "style")->text,
			       figure->script->str);
	return g_string_free(script, FALSE);
}

/* The figure comes through a pipe, since gnuplot does not report a full disk. */
static bool draw_into(FILE *file, const char *script_path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(script_path);
	g_autofree char *name = local_name(script_path);
	const char *argv[] = { "gnuplot", "--default-settings", "-e", "to_stdout = 1", name, NULL };
	char bytes[BUFSIZ];
	GPid child = 0;
	int output = -1;
	int status = 0;

	if (!g_spawn_async_with_pipes(folder, (char **)argv, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
					      G_SPAWN_STDERR_TO_DEV_NULL,
				      NULL, NULL, &child, NULL, &output, NULL, error))
		return false;
	for (ssize_t size; (size = read(output, bytes, sizeof(bytes))) > 0;)
		fwrite(bytes, 1, (size_t)size, file);
	close(output);
	return (waitpid(child, &status, 0) == child && g_spawn_check_wait_status(status, NULL)) ||
	       fail(error,
		    "gnuplot failed on %s; run it in that folder to see why. It must be 5.4 or "
		    "later",
		    script_path);
}

static bool draw(const char *path, const char *script_path, GError **error)
{
	struct draft draft;
	const bool ok = draft_open(&draft, path, error) &&
			draw_into(draft.file, script_path, error) && draft_commit(&draft, error);

	draft_clear(&draft);
	return ok;
}

/* The user did not name this file, so it may be another of theirs. */
static bool is_free(const char *path, GError **error)
{
	g_autofree char *text = NULL;

	return !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
	       (g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, MARK)) ||
	       fail(error,
		    "the figure would overwrite %s, which is not from an earlier one; give it "
		    "another name",
		    path);
}

bool plot_write(const struct plot *figure, const char *path, GError **error)
{
	const struct terminal *terminal = terminal_for(path, error);

	if (!terminal)
		return false;

	g_autofree char *stem = g_strndup(path, strlen(path) - strlen(terminal->suffix));
	g_autofree char *script_path = g_strconcat(stem, ".gp", NULL);
	g_autofree char *data_path = g_strconcat(stem, ".tsv", NULL);
	g_autofree char *script = whole_script(figure, terminal, path, data_path);

	return is_free(data_path, error) && is_free(script_path, error) &&
	       draft_write(data_path, figure->data->str, error) &&
	       draft_write(script_path, script, error) &&
	       (!gnuplot_is_installed() || draw(path, script_path, error));
}
