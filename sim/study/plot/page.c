#include "sim/study/plot/page.h"

#include <glib/gstdio.h>

#include "sim/base/draft.h"
#include "sim/base/text.h"
#include "sim/study/plot/charts.h"
#include "sim/study/plot/figure_files.h"
#include "sim/study/store/summary.h"

enum {
	MOST_DRAWN = 12 /* workloads */
};

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
	"<meta name=\"viewport\" content=\"width=device-width\"/>\n<title>ibpbsim "
	"report</title>\n<style>\n"
	"body { font: 15px/1.45 sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em }\n"
	"table { border-collapse: collapse; margin: .5em 0 1.5em }\n"
	"th, td { padding: .15em .7em; border-bottom: 1px solid #ddd; text-align: left; "
	"vertical-align: top }\n"
	".figure { text-align: right; white-space: nowrap }\n"
	"summary { cursor: pointer; margin: .4em 0 }\n"
	"figure { display: inline-block; width: 408px; margin: 0 1em 1em 0; vertical-align: top }\n"
	"figcaption { font-size: 90% }\npre { overflow-x: auto; background: #f4f4f4; padding: .7em "
	"}\n"
	"</style>\n</head>\n<body>\n<h1>ibpbsim report</h1>\n";

static const struct output_kind page_kind = { "report", "<!DOCTYPE html>",
					      .mark = "<title>ibpbsim report</title>" };

struct page {
	struct store *store;
	const char *folder;
	GString *html;
	GPtrArray *drafts;
	progress_handler on_progress;
	uint32_t figures;
};

/* The one way in which a database's text enters the page. */
static void element(struct page *page, const char *tag, const char *attributes, const char *bytes)
{
	g_autofree char *text = text_printable(bytes ? bytes : "");
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	g_string_append_printf(page->html, "<%s%s>%s</%s>", tag, attributes, escaped, tag);
}

static void add_line(struct page *page, const struct table *table, const uint32_t *row,
		     bool in_words)
{
	g_string_append(page->html, "<tr>");
	for (uint32_t column = in_words; column < table->columns->len; column++)
		element(page, row ? "td" : "th",
			in_words && summary_is_figure(table, column) ? " class=\"figure\"" : "",
			row ? table_cell(table, *row, column)->text
			    : table->columns->pdata[column]);
	g_string_append(page->html, "</tr>\n");
}

static void add_table(struct page *page, const struct table *table)
{
	g_string_append(page->html, "<table>\n");
	add_line(page, table, NULL, false);
	for (uint32_t row = 0; row < table->rows; row++)
		add_line(page, table, &row, false);
	g_string_append(page->html, "</table>\n");
}

/* A table for each group, which can be folded away. Takes the words. */
static void add_groups(struct page *page, struct table *words, bool is_open)
{
	for (uint32_t row = 0; row < words->rows;) {
		const char *group = table_text(words, row, "workload");

		g_string_append_printf(page->html, "<details%s>", is_open ? " open=\"\"" : "");
		element(page, "summary", "", group);
		g_string_append(page->html, "<table>\n");
		add_line(page, words, NULL, true);
		for (; row < words->rows && g_str_equal(table_text(words, row, "workload"), group);
		     row++)
			add_line(page, words, &row, true);
		g_string_append(page->html, "</table></details>\n");
	}
	table_free(words);
}

static bool write_csv(const struct page *page, const char *name, const struct table *table,
		      GError **error)
{
	g_autofree char *path = g_build_filename(page->folder, name, NULL);
	g_autoptr(GString) csv = g_string_new(NULL);

	table_csv(table, csv);

	/* Later versions may add columns, so an earlier table is known by its first three. */
	g_auto(GStrv) cells = g_strsplit_set(csv->str, ",\r\n", 4);
	g_autofree char *start =
		g_strjoin(",", cells[0], cells[1], table->columns->len > 2 ? cells[2] : NULL, NULL);
	const struct output_kind kind = { "table of a report", .start = start };

	return drafts_write(page->drafts, path, &kind, csv, error) != NULL;
}

static bool add_results(struct page *page, GError **error)
{
	struct summary summary;
	const bool ok = summary_load(&summary, page->store, error) &&
			write_csv(page, "results.csv", summary.results, error) &&
			write_csv(page, "tasks.csv", summary.tasks, error);

	if (ok) {
		element(page, "h2", "", "Results");
		element(page, "p", "", summary_legend);
		add_groups(page, summary_results_in_words(&summary), true);
		if (summary.tasks->rows)
			element(page, "h2", "", "Tasks");
		add_groups(page, summary_tasks_in_words(&summary), false);
	}
	summary_clear(&summary);
	return ok;
}

/* As an image, an SVG can run no script, and its ids cannot clash with another's. */
static bool add_figure(struct page *page, const struct plot *figure, enum chart chart,
		       GError **error)
{
	g_autofree char *name = g_strdup_printf("%u-%s.svg", ++page->figures, figure_names[chart]);
	g_autofree char *path = g_build_filename(page->folder, name, NULL);
	g_autoptr(GString) svg = g_string_new(NULL);

	if (!figure_write(figure, path, page->drafts, svg, error))
		return false;
	if (!gnuplot_is_installed())
		return true;

	g_autofree char *encoded = g_base64_encode((const guchar *)svg->str, svg->len);

	g_string_append_printf(page->html,
			       "<figure><img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"/>",
			       name, encoded);
	element(page, "figcaption", "", figure->caption);
	g_string_append(page->html, "</figure>\n");
	return true;
}

static bool add_charts(struct page *page, const struct selection *selection, GError **error)
{
	bool ok = true;

	for (uint32_t chart = 0; ok && chart < CHARTS; chart++) {
		g_autoptr(GError) lack = NULL;
		struct plot *figure = chart_draw(chart, page->store, selection, &lack);

		if (figure)
			ok = add_figure(page, figure, chart, error);
		else if (!g_error_matches(lack, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA))
			ok = fail(error, "%s", lack->message);
		plot_free(figure);
	}
	return ok;
}

static bool add_figures(struct page *page, GError **error)
{
	g_autoptr(Table) firsts = store_query(page->store, "SELECT * FROM page_drawn", NULL, error);
	bool ok = firsts != NULL;

	element(page, "h2", "", "Figures");
	element(page, "p", "",
		gnuplot_is_installed()
			? "These show the latest experiment of each of the first dozen "
			  "workloads, on its first CPU. "
			  "'ibpbsim plot' draws the others."
			: "gnuplot was not installed, so there are only scripts and "
			  "data, beside this page.");
	for (uint32_t row = 0; ok && row < MIN(firsts->rows, MOST_DRAWN); row++) {
		if (page->on_progress)
			page->on_progress((double)row / MIN(firsts->rows, MOST_DRAWN));
		ok = add_charts(
			page,
			&(struct selection){ table_text(firsts, row, "experiment"),
					     .profile = table_text(firsts, row, "profile") },
			error);
	}
	return ok;
}

static bool add_section(struct page *page, const char *title, const char *name, GError **error)
{
	g_autofree char *sql = g_strconcat("SELECT * FROM page_", name, NULL);
	g_autofree char *csv = g_strconcat(name, ".csv", NULL);
	g_autoptr(Table) table = store_query(page->store, sql, NULL, error);

	if (table && table->rows) {
		element(page, "h2", "", title);
		add_table(page, table);
	}
	return table && write_csv(page, csv, table, error);
}

static bool add_commands(struct page *page, GError **error)
{
	g_autoptr(Table) runs = store_query(page->store, "SELECT * FROM page_runs", NULL, error);

	if (!runs)
		return false;
	element(page, "h2", "", "Commands");
	element(page, "p", "",
		"Run these in the folder that holds the inputs, and then 'ibpbsim report again.db "
		"-o DIR'. A trace that came through a pipe must be piped in again.");
	g_string_append(page->html, "<pre>");
	for (uint32_t row = 0; row < runs->rows; row++) {
		if (row && g_str_equal(table_text(runs, row, "command"),
				       table_text(runs, row - 1, "command")))
			continue;
		element(page, "code", "", table_text(runs, row, "command"));
		g_string_append(page->html, " --db again.db\n");
	}
	g_string_append(page->html, "</pre>\n");
	return write_csv(page, "runs.csv", runs, error);
}

static bool add_all(struct page *page, GError **error)
{
	return store_execute(page->store, builtin_find(builtin_sql, "page")->text, NULL, error) &&
	       add_results(page, error) && add_figures(page, error) &&
	       add_section(page, "The processes with the most barriers", "processes", error) &&
	       add_section(page, "Assumptions and sources", "assumptions", error) &&
	       add_section(page, "Inputs", "inputs", error) && add_commands(page, error);
}

static bool write_all(struct store *store, const char *folder, progress_handler on_progress,
		      GError **error)
{
	g_autofree char *path = g_build_filename(folder, "index.html", NULL);
	g_autoptr(GString) html = g_string_new(head);
	g_autoptr(GPtrArray) drafts = drafts_new();

	return output_check(path, &page_kind, error) &&
	       add_all(&(struct page){ store, folder, html, drafts, on_progress, 0 }, error) &&
	       drafts_write(drafts, path, &page_kind, g_string_append(html, "</body>\n</html>\n"),
			    error) &&
	       drafts_commit(drafts, error);
}

bool page_write(struct store *store, const char *folder, progress_handler on_progress,
		GError **error)
{
	const bool is_new = !g_file_test(folder, G_FILE_TEST_EXISTS);

	if (g_mkdir_with_parents(folder, 0777) != 0)
		return fail_errno(error, "make the folder", folder);
	if (write_all(store, folder, on_progress, error))
		return true;
	if (is_new)
		g_rmdir(folder);
	return false;
}
