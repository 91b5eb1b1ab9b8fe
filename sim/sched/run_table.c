/* A run for a person to read. A column in which nothing has happened is left out. */
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/machine/counts_report.h"
#include "sim/sched/run_report.h"
#include "sim/sched/traced/workload.h"

/* A trace may have thousands. */
enum {
	PROCESSES_SHOWN = 5
};

/* The rows of one profile. */
struct group {
	const struct run *run;
	const struct run_row *first;
	const struct run_row *end;
};

#define for_each_run_row(row, group) \
	for (const struct run_row *row = (group)->first; row < (group)->end; row++)

/* What a cell says, or NULL for nothing. `index` picks among the columns of one function. */
typedef char *(*cell_text)(const struct run_row *row, uint32_t index);

struct column {
	const char *heading[2];
	cell_text text;
	uint32_t index;
	const char *nothing; /* stands for NULL */
};

static char *count_or_null(uint64_t count)
{
	return count ? text_count(count) : NULL;
}

static char *elapsed(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	return text_duration(nanoseconds(row->result.elapsed));
}

static char *finish(const struct run_row *row, uint32_t part)
{
	return row->request.scenario->workload
		       ? text_duration(nanoseconds(row->result.parts[part].lifetime))
		       : NULL;
}

static char *added(const struct run_row *row, uint32_t part)
{
	if (!row_has_added_time(row))
		return NULL;

	const double ns = row_added_ns(row, part);
	return at_least_if(row_shortfall(row).at_least && ns > 0, text_duration(ns));
}

static char *switches(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	return text_count(row->result.switches);
}

static char *barriers(const struct run_row *row, uint32_t cause)
{
	const struct counts *counts = &row->result.counts;

	return cause == CAUSE_COUNT ? text_count(counts_total(counts))
				    : count_or_null(counts->ibpb[cause]);
}

static char *actions(const struct run_row *row, uint32_t extra)
{
	const struct counts *counts = &row->result.counts;

	return count_or_null(extra == EXTRA_COUNT ? counts->spec_ctrl_writes
						  : counts->extras[extra]);
}

static char *exposed(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	if (row->exposure_is_unknown)
		return g_strdup("unknown");
	return row_has_exposure(row) ? text_count(row->result.counts.exposed_entries) : NULL;
}

static char *overlap(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	const uint64_t time = row->result.counts.sibling_ns;

	if (time && row->request.with_floor)
		return g_strdup("-");
	return time ? text_duration((double)time) : NULL;
}

static char *lost(const struct run_row *row, uint32_t kind)
{
	const struct simulation_result *result = &row->result;

	if (kind == COST_KINDS)
		return at_least_if(row_shortfall(row).at_least,
				   text_duration(nanoseconds(simulation_lost(result))));
	if (result->lost[kind])
		return text_duration(nanoseconds(result->lost[kind]));
	return result->unpriced[kind] ? g_strdup("unpriced") : NULL;
}

static char *share(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	return at_least_if(row_shortfall(row).at_least, share_text(row_lost_share(row)));
}

static char *unpriced(const struct run_row *row, uint32_t unused G_GNUC_UNUSED)
{
	return count_or_null(simulation_unpriced_actions(&row->result));
}

static char *operations(const struct run_row *row, uint32_t part)
{
	const bool loops =
		part_has_verb(scenario_part(row->request.scenario, part), VERB_END_OF_LOOP);

	return loops ? text_count(row->result.parts[part].operations) : NULL;
}

static char *throughput(const struct run_row *row, uint32_t part)
{
	const double rate = row_throughput(row, part);

	if (!row->result.parts[part].operations || !row->result.parts[part].lifetime)
		return NULL;
	return rate < 1000 ? g_strdup_printf("%.4g", rate) : text_count((uint64_t)(rate + 0.5));
}

static char *latency(const struct run_row *row, uint32_t index)
{
	const struct histogram *wakeups = &row->result.parts[index / PERCENTILES].wakeups;

	return wakeups->count ? text_duration(nanoseconds(histogram_percentile(
					wakeups, percentiles[index % PERCENTILES].percent)))
			      : NULL;
}

static char *missed(const struct run_row *row, uint32_t part)
{
	const struct part_result *result = &row->result.parts[part];
	g_autofree char *some = text_count(result->missed);
	g_autofree char *all = text_count(result->deadlines);

	return result->deadlines ? g_strdup_printf("%s of %s", some, all) : NULL;
}

static void add_column(GArray *columns, const struct group *group, struct column column)
{
	for_each_run_row(row, group) {
		g_autofree char *text = column.text(row, column.index);

		if (text) {
			g_array_append_val(columns, column);
			return;
		}
	}
}

static void write_grid(GString *out, const struct group *group, const char *title,
		       const GArray *columns)
{
	const struct column *first = (const struct column *)columns->data;

	if (!columns->len)
		return;

	struct grid *grid = grid_new();

	for (size_t line = 0; line < 2; line++) {
		grid_left(grid, line ? "policy" : title);
		for (guint i = 0; i < columns->len; i++)
			grid_right(grid, first[i].heading[line]);
		grid_end_line(grid);
	}
	for_each_run_row(row, group) {
		grid_left(grid, row->name);
		for (guint i = 0; i < columns->len; i++) {
			char *text = first[i].text(row, first[i].index);

			grid_take_right(grid, text ? text : g_strdup(first[i].nothing));
		}
		grid_end_line(grid);
	}
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
}

static GArray *new_columns(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct column));
}

static void write_actions(GString *out, const struct group *group)
{
	static const struct column others[] = {
		{ { "MSR", "writes" }, actions, EXTRA_COUNT, "0" },
		{ { "RSB", "fills" }, actions, EXTRA_RSB_FILL, "0" },
		{ { "PBRSB", "calls" }, actions, EXTRA_RSB_CALL, "0" },
		{ { "", "IPIs" }, actions, EXTRA_IPI, "0" },
		{ { "stale", "cache" }, actions, EXTRA_STALE_CACHE, "0" },
		{ { "exposed", "entries" }, exposed, 0, "undefined" },
		{ { "sibling", "overlap" }, overlap, 0, "0" },
	};
	g_autoptr(GArray) columns = new_columns();

	add_column(columns, group, (struct column){ { "", "time" }, elapsed, 0, "0" });
	add_column(columns, group, (struct column){ { "", "switches" }, switches, 0, "0" });
	add_column(columns, group,
		   (struct column){ { "IBPB", "total" }, barriers, CAUSE_COUNT, "0" });
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		add_column(columns, group,
			   (struct column){ { cause_heading(cause, 0), cause_heading(cause, 1) },
					    barriers,
					    cause,
					    "0" });
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		add_column(columns, group, others[i]);
	write_grid(out, group, "Actions", columns);
}

static void write_losses(GString *out, const struct group *group)
{
	static const struct column all[] = {
		{ { "added time", "to finish" }, added, WHOLE_RUN, "0" },
		{ { "priced", "total" }, lost, COST_KINDS, "0" },
		{ { "of busy", "CPU time" }, share, 0, "0" },
		{ { "", "IBPB" }, lost, COST_IBPB, "0" },
		{ { "", "warm-up" }, lost, COST_WARMUP, "0" },
		{ { "MSR", "writes" }, lost, COST_SPEC_CTRL_WRITE, "0" },
		{ { "RSB", "fills" }, lost, COST_RSB_FILL, "0" },
		{ { "PBRSB", "calls" }, lost, COST_RSB_CALL, "0" },
		{ { "", "IPIs" }, lost, COST_IPI, "0" },
		{ { "sibling's", "IBRS" }, lost, COST_SIBLING_IBRS, "0" },
		{ { "sibling's", "STIBP" }, lost, COST_SIBLING_STIBP, "0" },
		{ { "own", "STIBP" }, lost, COST_OWN_STIBP, "0" },
		{ { "own", "SSBD" }, lost, COST_OWN_SSBD, "0" },
		{ { "unpriced", "actions" }, unpriced, 0, "0" },
	};
	g_autoptr(GArray) columns = new_columns();
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		add_column(columns, group, all[i]);
	write_grid(out, group, "Time lost", columns);
	run_shortfall_notes(group->run, group->first->request.profile, notes);
	for (guint i = 0; i < notes->len; i++)
		paragraph(out, "  ", "%s", (const char *)notes->pdata[i]);
}

static void write_part(GString *out, const struct group *group, uint32_t part)
{
	const struct part *shown = scenario_part(group->first->request.scenario, part);
	g_autofree char *name = text_printable(shown->name.text);
	g_autofree char *title = shown->pid ? g_strdup_printf("Process %s (%d)", name, shown->pid)
					    : g_strconcat("Task ", shown->name.text, NULL);
	g_autoptr(GArray) columns = new_columns();

	add_column(columns, group, (struct column){ { "last ran", "at" }, finish, part, "0" });
	add_column(columns, group, (struct column){ { "later", "by" }, added, part, "0" });

	add_column(columns, group, (struct column){ { "", "loops" }, operations, part, "0" });
	add_column(columns, group,
		   (struct column){ { "loops", "a second" }, throughput, part, "0" });
	for (uint32_t i = 0; i < PERCENTILES; i++)
		add_column(columns, group,
			   (struct column){ { "wake-up", percentiles[i].name },
					    latency,
					    part * PERCENTILES + i,
					    "-" });
	add_column(columns, group, (struct column){ { "deadlines", "missed" }, missed, part, "-" });
	write_grid(out, group, title, columns);
}

static void write_group(GString *out, const struct group *group)
{
	const struct profile *profile = group->first->request.profile;

	if (profile) {
		paragraph(out, "CPU      ", "%s", profile->name);
		profile_sources(out, profile, SIMULATED_COSTS);
	}
	write_actions(out, group);
	if (profile)
		write_losses(out, group);
	const uint32_t parts = group->first->result.part_count;
	const uint32_t shown = group->run->scenario->workload ? MIN(parts, PROCESSES_SHOWN) : parts;

	for (uint32_t part = 0; part < shown; part++)
		write_part(out, group, part);
	if (shown < parts)
		paragraph(out, "  ",
			  "These are the %u busiest of %u processes; --format csv has them all.",
			  shown, parts);
}

static void write_heading(GString *out, const struct run *run)
{
	const struct scenario *scenario = run->scenario;
	g_autofree char *cores = text_quantity(scenario->cores, "core", "cores");
	g_autofree char *threads = text_quantity(scenario->threads, "thread", "threads");

	if (scenario->workload) {
		g_autofree char *path = text_printable(scenario->id);
		g_autofree char *span = text_duration((double)scenario->workload->span_ns);

		paragraph(out, "Trace    ", "%s: %s, simulated anew for each policy", path, span);
		paragraph(out, "Machine  ", "%s of %s; Linux %s", cores, threads,
			  run->kernel_version);
		return;
	}
	paragraph(out, "Scenario ", "%s%s%s", scenario->id, scenario->about ? ": " : "",
		  scenario->about ? scenario->about : "");
	paragraph(out, "Machine  ", "%s of %s; Linux %s; seed %u", cores, threads,
		  run->kernel_version, run_row(run, 0)->request.seed);
}

void run_report_table(const struct run *run, GString *out)
{
	const struct run_row *first = run_row(run, 0);
	const guint per_profile = run->rows->len / MAX(run->profiles->len, 1);

	write_heading(out, run);
	if (first->boot && !g_strrstr(first->name, " ["))
		paragraph(out, "Boot     ", "%s", first->boot);
	if (row_has_exposure(first))
		paragraph(out, "Threat   ", "%s: %s", threat_names[first->request.threat],
			  threat_meaning(first->request.threat));
	for (guint i = 0; i < run->rows->len; i += per_profile) {
		g_string_append(out, i ? "\n" : "");
		write_group(out, &(struct group){ run, first + i, first + i + per_profile });
	}
	g_string_append(out, run->notes->len ? "\n" : "");
	for (guint i = 0; i < run->notes->len; i++)
		paragraph(out, "Note     ", "%s", (const char *)run->notes->pdata[i]);
}
