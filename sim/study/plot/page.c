#include "sim/study/plot/page.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "sim/base/draft.h"

#include "sim/study/plot/charts.h"
#include "sim/study/plot/figure_files.h"
#include "sim/study/plot/html.h"
#include "sim/study/store/summary.h"

enum {
	MOST_DRAWN = 12 /* workloads */
};

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
	"<meta name=\"viewport\" content=\"width=device-width\"/>\n<title>ibpbsim "
	"report</title>\n<style>\n"
	"body { font: 15px/1.45 sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em }\n"
	"table { border-collapse: collapse; margin-bottom: 1em }\n"
	".table { overflow: auto }\n"
	".beside { display: flex; flex-wrap: wrap; gap: .5em 2em; align-items: start; margin: "
	"1.5em 0 }\n"
	".beside .table { flex: 1 1 24em; max-height: 44em; font-size: 90% }\n"
	"th, td { padding: .15em .7em; border-bottom: 1px solid #ddd; text-align: left; "
	"vertical-align: top }\n"
	".figure { text-align: right; white-space: nowrap }\n"
	"summary { cursor: pointer; margin: .4em 0 }\n"
	"figure { width: 440px; max-width: 100%; margin: 0 }\nimg { width: 100% }\n"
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
	GPtrArray *figures; /* their files' names */
	GString *contents;  /* the items of that list */
	uint32_t sections;
};

static void add_heading(struct page *page, const char *title)
{
	g_autofree char *id = g_strdup_printf(" id=\"s%u\"", ++page->sections);
	g_autofree char *link = g_strdup_printf(" href=\"#s%u\"", page->sections);

	html_element(page->html, "h2", id, title);
	html_element(g_string_append(page->contents, "<li>"), "a", link, title);
	g_string_append(page->contents, "</li>\n");
}

static void add_groups(struct page *page, const struct table *rows, uint32_t fields)
{
	for (struct row_span group = { 0 }; group.end < rows->rows;) {
		group = summary_group_at(rows, group.end);

		g_autoptr(Table) words = summary_words(rows, group, fields);

		html_folded_table(page->html, table_text(rows, group.first, "title"), words);
	}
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
	struct summary summary = { 0 };
	const bool ok = summary_load(&summary, page->store, NULL, error) &&
			write_csv(page, "results.csv", summary.results, error) &&
			write_csv(page, "tasks.csv", summary.tasks, error);

	if (ok) {
		g_autofree char *legend = summary_legend(summary.results, RESULT_FIELDS);

		add_heading(page, "All results");
		html_element(page->html, "p", "", legend);
		add_groups(page, summary.results, RESULT_FIELDS);
		if (summary.tasks->rows)
			add_heading(page, "The tasks of simulations");
		add_groups(page, summary.tasks, TASK_FIELDS);
	}
	summary_clear(&summary);
	return ok;
}

/* As an image, an SVG can run no script, and its ids cannot clash with another's. */
static bool add_figure(struct page *page, const struct plot *figure, enum chart chart,
		       GError **error)
{
	char *name = g_strdup_printf("%u-%s.svg", page->figures->len + 1, figure_names[chart]);
	g_autofree char *path = g_build_filename(page->folder, name, NULL);
	g_autoptr(GString) svg = g_string_new(NULL);

	g_ptr_array_add(page->figures, name);
	if (!figure_write(figure, path, page->drafts, svg, error))
		return false;

	g_autofree char *encoded = g_base64_encode((const guchar *)svg->str, svg->len);

	g_string_append(page->html, "<div class=\"beside\"><figure>");
	if (svg->len)
		g_string_append_printf(page->html,
				       "<img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"/>",
				       name, encoded);
	html_element(page->html, "figcaption", "", figure->caption);
	html_table(g_string_append(page->html, "</figure>\n"), figure->table);
	g_string_append(page->html, "</div>\n");
	return true;
}

/* A chart that the results cannot show is left out. */
static bool add_chart(struct page *page, enum chart chart, const struct selection *selection,
		      GError **error)
{
	g_autoptr(GError) lack = NULL;
	struct plot *figure = chart_draw(chart, page->store, selection, &lack);
	const bool ok = figure ? add_figure(page, figure, chart, error)
			       : g_error_matches(lack, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA) ||
					 fail(error, "%s", lack->message);

	plot_free(figure);
	return ok;
}

static char *finding_text(const struct table *findings, uint32_t row)
{
	g_autofree char *barriers = summary_text(findings, row, FIELD_IBPB);
	g_autofree char *exposed = summary_text(findings, row, FIELD_EXPOSED);
	g_autofree char *ratio = summary_text(findings, row, FIELD_RATIO);
	g_autofree char *interval = summary_text(findings, row, FIELD_INTERVAL);
	const bool has_exposure = !isnan(table_number(findings, row, "exposed_entries"));
	GString *text = g_string_new(table_text(findings, row, "title"));

	if (has_exposure)
		g_string_append_printf(text,
				       ". The least exposure of any policy is %s entries. Of the "
				       "policies that reach it,",
				       exposed);
	else
		g_string_append(text, ". No exposure is known. Apart from off,");
	g_string_append_printf(text, " the fewest barriers, %s, are those of %s", barriers,
			       table_text(findings, row, "labels"));
	if (!isnan(table_number(findings, row, "ratio_low")))
		g_string_append_printf(text,
				       ". That is %s times as many as under %s (95%% interval %s)",
				       ratio, table_text(findings, row, "baseline"), interval);
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static bool add_summary(struct page *page, const struct table *drawn, GError **error)
{
	g_autoptr(Table) findings =
		store_query(page->store, "SELECT * FROM page_findings", NULL, error);
	g_autofree const char **titles = table_column_texts(drawn, "title");

	if (!findings)
		return false;
	g_string_append(page->html, "<h2>Summary</h2>\n<ul>\n");
	for (uint32_t row = 0; row < MIN(findings->rows, MOST_DRAWN); row++) {
		g_autofree char *text = finding_text(findings, row);

		html_element(page->html, "li", "", text);
	}
	g_string_append(page->html, "</ul>\n");
	if (!drawn->rows)
		html_element(page->html, "p", "", "The database holds no result.");
	if (drawn->rows > MOST_DRAWN) {
		titles[MOST_DRAWN] = NULL;
		html_element(page->html, "p", "",
			     "Only the first dozen workloads are summed up and drawn. 'ibpbsim "
			     "plot' draws the others.");
	}
	if (!gnuplot_is_installed())
		html_element(page->html, "p", "",
			     "gnuplot was not installed, so the figures are only scripts and data, "
			     "beside this page.");
	return !drawn->rows ||
	       add_chart(page, CHART_COMPARE, &(struct selection){ .runs = titles }, error);
}

static bool add_workload(struct page *page, const struct table *drawn, uint32_t row, GError **error)
{
	const char *const title[] = { table_text(drawn, row, "title"), NULL };
	const char *const profile[] = { table_text(drawn, row, "profile"), NULL };
	bool ok = true;

	add_heading(page, *title);
	if (table_number(drawn, row, "priced") > 1) {
		html_element(page->html, "p", "",
			     "The first figure has every CPU, and the others the one whose cost is "
			     "the median.");
		ok = add_chart(page, CHART_COMPARE, &(struct selection){ title, .by_cpu = true },
			       error);
	}
	for (uint32_t chart = CHART_CAUSES; ok && chart < CHARTS; chart++)
		ok = add_chart(page, chart, &(struct selection){ title, .profiles = profile },
			       error);
	return ok;
}

static bool add_workloads(struct page *page, const struct table *drawn, GError **error)
{
	const uint32_t count = MIN(drawn->rows, MOST_DRAWN);
	bool ok = true;

	for (uint32_t row = 0; ok && row < count; row++) {
		if (page->on_progress)
			page->on_progress((double)row / count);
		ok = add_workload(page, drawn, row, error);
	}
	return ok;
}

static bool add_section(struct page *page, const char *title, const char *name, GError **error)
{
	g_autofree char *sql = g_strconcat("SELECT * FROM page_", name, NULL);
	g_autofree char *csv = g_strconcat(name, ".csv", NULL);
	g_autoptr(Table) table = store_query(page->store, sql, NULL, error);

	if (table && table->rows) {
		add_heading(page, title);
		html_table(page->html, table);
	}
	return table && write_csv(page, csv, table, error);
}

static bool add_commands(struct page *page, GError **error)
{
	g_autoptr(Table) runs = store_query(page->store, "SELECT * FROM page_runs", NULL, error);

	if (!runs)
		return false;
	add_heading(page, "Commands");
	html_element(
		page->html, "p", "",
		"Run these in the folder that holds the inputs, and then 'ibpbsim report again.db "
		"-o DIR'. A trace that came through a pipe must be piped in again. For a study's "
		"names and repeats, sweep its file into again.db too.");
	g_string_append(page->html, "<pre>");
	for (uint32_t row = 0; row < runs->rows; row++) {
		if (row && g_str_equal(table_text(runs, row, "command"),
				       table_text(runs, row - 1, "command")))
			continue;
		html_element(page->html, "code", "", table_text(runs, row, "command"));
		g_string_append(page->html, " --db again.db\n");
	}
	g_string_append(page->html, "</pre>\n");
	return write_csv(page, "runs.csv", runs, error);
}

/* The contents follow the summary, but are known only at the end. */
static bool add_all(struct page *page, GError **error)
{
	g_autoptr(Table) drawn =
		store_execute(page->store, builtin_find(builtin_sql, "page")->text, NULL, error)
			? store_query(page->store, "SELECT * FROM page_drawn", NULL, error)
			: NULL;

	if (!drawn || !add_summary(page, drawn, error))
		return false;

	const size_t contents_at = page->html->len;
	const bool ok =
		add_workloads(page, drawn, error) && add_results(page, error) &&
		add_section(page, "The processes with the most barriers", "processes", error) &&
		add_section(page, "Assumptions and sources", "assumptions", error) &&
		add_section(page, "Inputs", "inputs", error) && add_commands(page, error);

	g_string_insert(page->html, (gssize)contents_at,
			g_string_append(page->contents, "</ol>\n")->str);
	return ok;
}

/* Those of an earlier report in the same folder would pass for this one's. */
static void remove_old_figures(const struct page *page)
{
	g_autoptr(GDir) folder = g_dir_open(page->folder, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (!g_regex_match_simple("^\\d+-[a-z]+\\.gp$", name, G_REGEX_RAW, 0))
			continue;

		g_autofree char *image = g_strdup_printf("%.*ssvg", (int)strlen(name) - 2, name);
		g_autofree char *path = g_build_filename(page->folder, image, NULL);

		if (!g_ptr_array_find_with_equal_func(page->figures, image, g_str_equal, NULL))
			figure_remove(path);
	}
}

static bool write_all(struct store *store, const char *folder, progress_handler on_progress,
		      GError **error)
{
	g_autofree char *path = g_build_filename(folder, "index.html", NULL);
	g_autoptr(GString) html = g_string_new(head);
	g_autoptr(GString) contents = g_string_new("<h2>Contents</h2>\n<ol>\n");
	g_autoptr(GPtrArray) drafts = drafts_new();
	g_autoptr(GPtrArray) figures = g_ptr_array_new_with_free_func(g_free);
	struct page page = { store, folder, html, drafts, on_progress, figures, contents, 0 };
	const bool ok = output_check(path, &page_kind, error) && add_all(&page, error) &&
			drafts_write(drafts, path, &page_kind,
				     g_string_append(html, "</body>\n</html>\n"), error) &&
			drafts_commit(drafts, error);

	if (ok)
		remove_old_figures(&page);
	return ok;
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
