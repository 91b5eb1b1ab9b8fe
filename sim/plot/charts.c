#include "sim/plot/charts.h"

#include <math.h>
#include <string.h>

#include "sim/engine/engine.h"
#include "sim/report/json.h"

const char *const chart_names[CHARTS] = {
	[CHART_CAUSES] = "causes", [CHART_TRADEOFF] = "tradeoff", [CHART_SWEEP] = "sweep",
	[CHART_TIME] = "time",	   [CHART_PAIRS] = "pairs",
};

struct drawing {
	const struct table *anchor; /* one result of the experiment */
	const struct table *data;   /* the chart's view in charts.sql, which has rows */
	GPtrArray *names;	    /* of the lines or bars */
};

/* `settings` is false where a chart goes across them. */
static struct plot *captioned(const struct drawing *drawing, const char *what, bool settings)
{
	const char *profile = table_text(drawing->anchor, 0, "profile");
	const char *chosen = settings ? table_text(drawing->anchor, 0, "settings") : "";

	return plot_new(
		g_strdup_printf("%s: %s%s%s%s%s", what, table_text(drawing->anchor, 0, "subject"),
				*chosen ? ", " : "", chosen, *profile ? ", on " : "", profile));
}

static struct plot *draw_causes(const struct drawing *drawing)
{
	static const char *const titles[CAUSE_COUNT] = {
		[CAUSE_SWITCH] = "switch",
		[CAUSE_PRCTL] = "prctl",
		[CAUSE_BPF] = "BPF JIT",
		[CAUSE_VCPU] = "vCPU load",
		[CAUSE_USER_RETURN] = "user return",
		[CAUSE_ENTRY] = "kernel entry",
	};
	const struct table *bars = drawing->data;
	bool occurs[CAUSE_COUNT] = { [CAUSE_SWITCH] = true };
	double longest = 1;
	struct plot *figure = captioned(drawing, "Barriers by policy and cause", true);

	g_string_append(figure->data, "# bar, then the running sum over the causes from 0\n");
	for (uint32_t row = 0; row < bars->rows; row++) {
		double values[CAUSE_COUNT + 2] = { row + 1, 0 };

		for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++) {
			const double count = table_cell(bars, row, cause)->number;
			const bool counts = count > 0 && table_number(bars, row, "known") > 0;

			values[cause + 2] = values[cause + 1] + (counts ? count : 0);
			occurs[cause] |= counts;
		}
		longest = MAX(longest, values[CAUSE_COUNT + 1]);
		g_ptr_array_add(drawing->names, (gpointer)table_text(bars, row, "name"));
		plot_row(figure, values, G_N_ELEMENTS(values), table_text(bars, row, "name"));
	}
	plot_x_up_to(figure, 1.05 * longest);
	figure->height = 1.1 + 0.2 * bars->rows;
	plot_strings(figure, "policy", drawing->names);
	g_string_append_printf(
		figure->script,
		"set xlabel 'IBPBs (count)'\nset yrange [%u.6:0.4]\n"
		"set ytics scale 0\nset grid xtics\nset style fill solid noborder\nplot ",
		bars->rows);
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		if (occurs[cause])
			g_string_append_printf(
				figure->script,
				"%sdata using %u:1:%u:%u:($1-0.35):($1+0.35):ytic(policy[int($1)]) "
				"with boxxyerror linetype %u title '%s'",
				cause ? ", \\\n     " : "", cause + 2, cause + 2, cause + 3,
				cause + 1, titles[cause]);
	g_string_append_c(figure->script, '\n');
	return figure;
}

/* The best that the results have: a share of CPU time, or a time, or a count. */
struct measure {
	const char *title;
	const char *value;
	const char *margin;
	const char *high;
	double scale;
};

static const struct measure *overhead_in(const struct table *table)
{
	static const struct measure measures[] = {
		{ "overhead (% of busy time)", "share", "share_margin", "share_high", 100 },
		{ "overhead (ms)", "cost_ns", "cost_margin_ns", "cost_high_ns", 1e-6 },
		{ "IBPBs (count)", "ibpb", "ibpb_margin", "ibpb", 1 },
	};
	const struct measure *measure = measures;

	for (uint32_t row = 0; row < table->rows; row++)
		while (measure < measures + G_N_ELEMENTS(measures) - 1 &&
		       isnan(table_number(table, row, measure->value)))
			measure++;
	return measure;
}

/* A point's bar spans its 95% interval, or else the range of its cost. */
static struct plot *draw_overhead(const struct drawing *drawing, struct plot *figure,
				  const struct table *points, const char *with)
{
	const struct measure *y = overhead_in(points);

	g_string_append_printf(figure->data, "# line, x, %s, low, high\n", y->title);
	for (uint32_t row = 0; row < points->rows; row++) {
		const char *name = table_text(points, row, "name");
		const double value = y->scale * table_number(points, row, y->value);
		const double margin = fmax(y->scale * table_number(points, row, y->margin), 0);
		const uint32_t lines = drawing->names->len;
		const uint32_t line = place_of(drawing->names, name);

		if (line > lines && lines)
			g_string_append(figure->data, "\n\n");
		PLOT_ROW(figure, name, line, table_number(points, row, "x"), value, value - margin,
			 y->scale * table_number(points, row, y->high) + margin);
	}
	plot_strings(figure, "policy", drawing->names);
	g_string_append_printf(
		figure->script,
		"set ylabel '%s'\nset yrange [0:1e-9<*]\nset grid\n"
		"plot for [i=1:|policy|] data index i-1 using 2:3:4:5 with yerrorbars linetype i "
		"pointtype -1 notitle, \\\n"
		"     for [i=1:|policy|] data index i-1 using 2:3 with %s title policy[i]\n",
		y->title, with);
	return figure;
}

static struct plot *draw_tradeoff(const struct drawing *drawing)
{
	const struct table *points = drawing->data;
	struct plot *figure = captioned(drawing, "Overhead against exposure", true);
	double most = 1;

	for (uint32_t row = 0; row < points->rows; row++)
		most = MAX(most, table_number(points, row, "x"));
	plot_x_up_to(figure, 1.05 * most);
	/* Policies often coincide, so the marks are hollow. */
	g_string_append(figure->script, "set xlabel 'exposed entries (count)'\n"
					"array hollow = [6, 4, 8, 12, 10, 1, 2, 3]\n");
	return draw_overhead(
		drawing, figure, points,
		"points linetype i pointtype hollow[(i-1)%8+1] pointsize 1.2 linewidth 1.5");
}

static struct plot *draw_sweep(const struct drawing *drawing)
{
	const struct table *points = drawing->data;
	const double least = table_number(points, 0, "least");
	const char *parameter = table_text(points, 0, "parameter");
	g_autofree char *what = g_strconcat("Overhead against ", parameter, NULL);
	g_autofree char *title =
		g_strdup_printf("%s (%s)", parameter, table_text(points, 0, "shown_unit"));
	struct plot *figure =
		captioned(drawing, what, strchr(table_text(drawing->anchor, 0, "settings"), ','));

	plot_string(figure, "parameter", title);
	g_string_append(figure->script, "set xlabel parameter\n");
	if (least > 0 && table_number(points, 0, "most") > 15 * least)
		g_string_append(figure->script, "set logscale x 2\nset autoscale xfix\n");
	return draw_overhead(drawing, figure, points, "linespoints linetype i dashtype i");
}

static struct plot *draw_time(const struct drawing *drawing)
{
	const struct table *bins = drawing->data;
	struct plot *figure = captioned(drawing, "Barriers over time", true);
	const bool in_ms = table_number(bins, 0, "end_ns") < 1e9;
	const double unit_ns = in_ms ? 1e6 : 1e9;

	g_string_append(figure->data, "# the middle of a bin, IBPBs a second in it\n");
	for (uint32_t row = 0; row < bins->rows; row++) {
		const uint32_t lines = drawing->names->len;
		const double width = table_number(bins, row, "width_ns");

		if (place_of(drawing->names, table_text(bins, row, "name")) > lines && lines)
			g_string_append(figure->data, "\n\n");
		PLOT_ROW(figure, table_text(bins, row, "name"),
			 (table_number(bins, row, "start_ns") + width / 2) / unit_ns,
			 1e9 * table_number(bins, row, "ibpb") / width);
	}
	plot_x_up_to(figure, table_number(bins, 0, "end_ns") / unit_ns);
	plot_strings(figure, "policy", drawing->names);
	g_string_append_printf(figure->script,
			       "set xlabel 'time (%s)'\nset ylabel 'IBPBs (per second)'\nset "
			       "yrange [0:1<*]\nset grid\n"
			       "plot for [i=1:|policy|] data index i-1 using 1:2 with lines "
			       "linetype i linewidth 1.4 dashtype i title policy[i]\n",
			       in_ms ? "ms" : "s");
	return figure;
}

static struct plot *draw_pairs(const struct drawing *drawing)
{
	const struct table *cells = drawing->data;
	g_autofree char *what = g_strconcat("Barriers between processes under ",
					    table_text(cells, 0, "label"), NULL);
	struct plot *figure = captioned(drawing, what, true);

	g_string_append(figure->data, "# from, to, IBPBs\n");
	for (uint32_t row = 0; row < cells->rows; row++) {
		const uint32_t from = place_of(drawing->names, table_text(cells, row, "previous"));

		PLOT_ROW(figure, table_text(cells, row, "name"), from,
			 place_of(drawing->names, table_text(cells, row, "name")),
			 table_number(cells, row, "ibpb"));
	}
	figure->height = 2.9;
	plot_strings(figure, "process", drawing->names);
	g_string_append(
		figure->script,
		"set xlabel 'to process'\nset ylabel 'from process'\nset cblabel 'IBPBs "
		"(count)'\nset cbrange [0:*]\n"
		"set xrange [0.5:|process|+0.5]\nset yrange [|process|+0.5:0.5]\nset xtics rotate "
		"by 90 right\nset border 15\n"
		"set palette defined (0 'white', 1 colour[5], 2 colour[1], 3 'black')\nset style "
		"fill solid noborder\n"
		"plot data using 2:1:(0.5):(0.5):3:xtic(process[int($2)]):ytic(process[int($1)]) "
		"with boxxyerror fillcolor palette notitle\n");
	return figure;
}

static const struct {
	struct plot *(*draw)(const struct drawing *drawing);
	const char *lack;
} kinds[CHARTS] = {
	[CHART_CAUSES] = { draw_causes, "no such policy" },
	[CHART_TRADEOFF] = { draw_tradeoff, "no exposure that is known and defined; give some task "
					    "a role, or pass --threat all" },
	[CHART_SWEEP] = { draw_sweep, "no such swept parameter; see sweep's --vary" },
	[CHART_TIME] = { draw_time, "no count that is known over time" },
	[CHART_PAIRS] = { draw_pairs,
			  "no barrier between processes; pairs are counted in a replay" },
};

static struct table *select_anchor(struct store *store, const struct selection *selection,
				   GError **error)
{
	g_autoptr(GString) policies = g_string_new(NULL);

	json_strings(&(struct json){ .out = policies }, NULL, selection->policies);

	g_autoptr(Table) anchor =
		store_query(store, builtin_find(builtin_sql, "charts")->text,
			    BIND({ ":run", selection->run }, { ":profile", selection->profile },
				 { ":policies", g_strstrip(policies->str) },
				 { ":parameter", selection->parameter }),
			    error);

	if (!anchor || anchor->rows)
		return g_steal_pointer(&anchor);
	fail(error, "%s holds no %sresult", store_path(store),
	     selection->run || selection->profile ? "such " : "");
	return NULL;
}

struct plot *chart_draw(enum chart chart, struct store *store, const struct selection *selection,
			GError **error)
{
	g_autofree char *sql = g_strconcat("SELECT * FROM chart_", chart_names[chart], NULL);
	g_autoptr(Table) anchor = select_anchor(store, selection, error);
	g_autoptr(Table) data = anchor ? store_query(store, sql, NULL, error) : NULL;
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (data && data->rows)
		return kinds[chart].draw(&(struct drawing){ anchor, data, names });
	if (data)
		g_set_error(error, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA, "%s has %s",
			    table_text(anchor, 0, "subject"), kinds[chart].lack);
	return NULL;
}
