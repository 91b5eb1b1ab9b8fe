#include "sim/sched/validate/validate_report.h"

#include <math.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/json.h"

static char *number_text(double number)
{
	if (!isfinite(number))
		return g_strdup("-");
	return g_strdup_printf(fabs(number) < 1000 ? "%.4g" : "%.0f", number);
}

static char *error_text(const struct figure *figure)
{
	const double error = figure_error(figure);

	return isfinite(error) ? g_strdup_printf("%+.1f%%", fabs(error) < 0.05 ? 0 : error)
			       : g_strdup("");
}

static void add_figure(struct grid *grid, const struct figure *figure)
{
	grid_take_left(grid, g_strconcat("  ", figure->name, NULL));
	grid_take_right(grid, number_text(figure->published));
	grid_take_right(grid, number_text(figure->simulated));
	grid_left(grid, figure->unit);
	grid_take_right(grid, error_text(figure));
	grid_left(grid, basis_names[figure->basis]);
	grid_take_left(grid, figure->tolerance
				     ? g_strconcat(figure->tolerance,
						   figure_holds(figure) ? "" : ": BROKEN", NULL)
				     : g_strdup(""));
	grid_end_line(grid);
}

/* Returns the index after the group's last figure. */
static guint write_group(const GPtrArray *figures, guint start, GString *out)
{
	const struct figure *const *all = (const struct figure *const *)figures->pdata;
	struct grid *grid = grid_new();
	guint end = start;

	paragraph(out, "", "%s", all[start]->group);
	grid_left(grid, "");
	grid_right(grid, "published");
	grid_right(grid, "simulated");
	grid_left(grid, "unit");
	grid_right(grid, "error");
	grid_left(grid, "basis");
	grid_left(grid, "tolerance");
	grid_end_line(grid);
	for (; end < figures->len && g_str_equal(all[end]->group, all[start]->group); end++)
		add_figure(grid, all[end]);
	grid_finish(grid, out);
	for (guint i = start; i < end; i++)
		if (all[i]->note)
			paragraph(out, "  ", "%s", all[i]->note);
	for (guint i = start; i < end; i++)
		if (i == start || !g_str_equal(all[i]->source, all[i - 1]->source))
			paragraph(out, "  Source: ", "%s", all[i]->source);
	g_string_append_c(out, '\n');
	return end;
}

void validate_report_table(const GPtrArray *figures, GString *out)
{
	uint32_t stated = 0;
	uint32_t held = 0;

	for (guint i = 0; i < figures->len;)
		i = write_group(figures, i, out);
	for (guint i = 0; i < figures->len; i++) {
		const struct figure *figure = figures->pdata[i];

		stated += figure->tolerance != NULL;
		held += figure->tolerance && figure_holds(figure);
	}
	paragraph(out, "",
		  "%u of %u stated tolerances hold. Only a predicted figure with a published value "
		  "tests the model against a real machine; --format json gives each row's command.",
		  held, stated);
}

static char *full_name(const struct figure *figure)
{
	return g_strconcat(figure->group, *figure->group ? ": " : "", figure->name, NULL);
}

static char *command_text(const char *arguments)
{
	return arguments ? g_strconcat("ibpbsim run ", arguments, NULL) : NULL;
}

void validate_report_json(const GPtrArray *figures, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_open_array(&json, "figures");
	for (guint i = 0; i < figures->len; i++) {
		const struct figure *figure = figures->pdata[i];
		g_autofree char *name = full_name(figure);
		g_autofree char *command = command_text(figure->run);
		g_autofree char *against = command_text(figure->against);

		json_open_object(&json, NULL);
		json_string(&json, "name", name);
		json_number_if(&json, "published", isfinite(figure->published), figure->published);
		json_number_if(&json, "simulated", isfinite(figure->simulated), figure->simulated);
		json_string(&json, "unit", figure->unit);
		json_number_if(&json, "error_percent", isfinite(figure_error(figure)),
			       figure_error(figure));
		json_string(&json, "basis", basis_names[figure->basis]);
		json_string(&json, "tolerance", figure->tolerance);
		json_bool(&json, "broken", !figure_holds(figure));
		json_string(&json, "source", figure->source);
		json_string(&json, "note", figure->note);
		json_string(&json, "command", command);
		json_string(&json, "against", against);
		json_string(&json, "measure", command ? figure->measure : NULL);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

void validate_report_csv(const GPtrArray *figures, GString *out)
{
	g_string_append(
		out, "name,published,simulated,unit,error_percent,basis,tolerance,broken,source\n");
	for (guint i = 0; i < figures->len; i++) {
		const struct figure *figure = figures->pdata[i];
		g_autofree char *name = full_name(figure);

		csv_text(out, name);
		csv_number_if(out, isfinite(figure->published), figure->published);
		csv_number_if(out, isfinite(figure->simulated), figure->simulated);
		csv_text(out, figure->unit);
		csv_number_if(out, isfinite(figure_error(figure)), figure_error(figure));
		csv_text(out, basis_names[figure->basis]);
		csv_text(out, figure->tolerance ? figure->tolerance : "");
		csv_text(out, figure_holds(figure) ? "false" : "true");
		csv_text(out, figure->source);
		csv_end_line(out);
	}
}
