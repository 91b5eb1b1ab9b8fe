/* A run for programs to read. */
#include "sim/base/csv.h"
#include "sim/machine/counts_report.h"
#include "sim/sched/run_report.h"
#include "sim/sched/traced/workload.h"

/* A cost with no figure is missing, not 0. */
static bool loss_is_known(const struct simulation_result *result, uint32_t kind)
{
	return result->lost[kind] || !result->unpriced[kind];
}

/* A trace does not say what one operation of a program is. */
static bool has_throughput(const struct run_row *row, uint32_t part)
{
	return row->result.parts[part].lifetime && !row->request.scenario->workload;
}

static double added_ns_or_0(const struct run_row *row, uint32_t part)
{
	return row_has_added_time(row) ? row_added_ns(row, part) : 0;
}

static void json_added_time(struct json *json, const struct run_row *row, uint32_t part)
{
	json_number_if(json, "added_ns", row_has_added_time(row), added_ns_or_0(row, part));
}

static void json_part(struct json *json, const struct run_row *row, uint32_t index)
{
	const struct part *part = scenario_part(row->request.scenario, index);
	const struct part_result *result = &row->result.parts[index];

	json_open_object(json, NULL);
	json_string(json, "name", part->name.text);
	if (row->request.scenario->workload) {
		json_count(json, "pid", (uint64_t)part->pid);
		json_count(json, "finish_ns", result->lifetime / PS_PER_NS);
		json_added_time(json, row, index);
	}
	json_count(json, "count", result->tasks);
	json_count_if(json, "operations", !row->request.scenario->workload, result->operations);
	json_number_if(json, "operations_per_s", has_throughput(row, index),
		       row_throughput(row, index));
	json_count(json, "ibpb", result->barriers);
	json_number_if(json, "lost_ns", row->request.profile || result->lost,
		       nanoseconds(result->lost));
	json_count(json, "wakeups", result->wakeups.count);
	json_open_object(json, "latency_ns");
	for (uint32_t i = 0; i < PERCENTILES; i++)
		json_number_if(json, percentiles[i].name, result->wakeups.count,
			       nanoseconds(histogram_percentile(&result->wakeups,
								percentiles[i].percent)));
	json_close_object(json);
	json_count_if(json, "deadlines", part->period.low, result->deadlines);
	json_count_if(json, "missed_deadlines", part->period.low, result->missed);
	json_close_object(json);
}

static void json_costs(struct json *json, const struct run_row *row)
{
	const struct simulation_result *result = &row->result;

	json_open_object(json, "lost_ns");
	for (uint32_t kind = 0; kind < COST_KINDS; kind++)
		json_number_if(json, cost_names[kind], loss_is_known(result, kind),
			       nanoseconds(result->lost[kind]));
	json_number_if(json, "total", row->request.profile, nanoseconds(simulation_lost(result)));
	json_close_object(json);
	json_number_if(json, "lost_share", row->request.profile, row_lost_share(row));
	json_shortfall(json, row_shortfall(row));
	json_open_object(json, "unpriced");
	for (uint32_t kind = 0; kind < TIMED_COSTS; kind++)
		json_count(json, cost_names[kind], result->unpriced[kind]);
	json_count(json, "interrupt_latency", result->counts.extras[EXTRA_LATE_INTERRUPTS]);
	json_count(json, "actions", simulation_unpriced_actions(result));
	for (uint32_t kind = TIMED_COSTS; kind < COST_KINDS; kind++) {
		g_autofree char *key = g_strconcat(cost_names[kind], "_ns", NULL);

		json_count(json, key, result->unpriced[kind] / PS_PER_NS);
	}
	json_close_object(json);
}

static void json_row(struct json *json, const struct run_row *row)
{
	const struct simulation_result *result = &row->result;
	const struct counts *counts = &result->counts;
	const struct workload *workload = row->request.scenario->workload;
	const bool defined = row_has_exposure(row);
	g_autofree char *choices = kernel_text(&row->request.kernel);

	json_open_object(json, NULL);
	json_string(json, "name", row->name);
	json_string(json, "boot", row->boot);
	json_string(json, "cpu", row->request.profile ? row->request.profile->id : NULL);
	json_string(json, "mitigations", choices);
	json_string(json, "accuracy", workload ? "estimated" : "exact");
	json_open_object(json, "ibpb");
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		json_count(json, cause_names[cause], counts->ibpb[cause]);
	json_count(json, "total", counts_total(counts));
	json_close_object(json);
	json_count(json, "spec_ctrl_writes", counts->spec_ctrl_writes);
	for (uint32_t extra = 0; extra < EXTRA_BARRIER; extra++)
		json_count(json, extra_names[extra], counts->extras[extra]);
	json_open_object(json, "exposure");
	if (workload)
		json_string(json, "accuracy",
			    defined		       ? "estimated"
			    : row->exposure_is_unknown ? "unknown"
						       : "undefined");
	json_count_if(json, "entries", defined, counts->exposed_entries);
	json_count_if(json, "time_ns", defined, counts->exposed_ns);
	json_count_if(json, "sibling_time_ns", defined && !row->request.with_floor,
		      counts->sibling_ns);
	json_close_object(json);
	json_count(json, "switches", result->switches);
	json_count_if(json, "kernel_entries", !workload || workload->has_modes,
		      result->kernel_entries);
	json_count(json, "vm_exits", result->vm_exits);
	json_count(json, "elapsed_ns", result->elapsed / PS_PER_NS);
	if (workload)
		json_added_time(json, row, WHOLE_RUN);
	json_count(json, "busy_ns", result->busy_ns);
	json_costs(json, row);
	json_open_array(json, "tasks");
	for (uint32_t part = 0; part < result->part_count; part++)
		json_part(json, row, part);
	json_close_array(json);
	json_close_object(json);
}

void run_report_json(const struct run *run, GString *out)
{
	const struct simulation_request *request = &run_row(run, 0)->request;
	g_autoptr(GPtrArray) of_costs = g_ptr_array_new_with_free_func(g_free);
	struct json json = { .out = out };

	for (guint i = 0; i < run->profiles->len; i++)
		run_shortfall_notes(run, run->profiles->pdata[i], of_costs);

	json_open_object(&json, NULL);
	json_string(&json, "scenario", run->scenario->id);
	json_string(&json, "about", run->scenario->about);
	if (run->scenario->workload)
		json_count(&json, "traced_ns", run->scenario->workload->span_ns);
	json_count(&json, "cpus", scenario_cpus(run->scenario));
	json_count(&json, "seed", request->seed);
	json_string(&json, "kernel", run->kernel_version);
	json_string(&json, "threat", threat_names[request->threat]);
	json_open_array(&json, "policies");
	for (guint i = 0; i < run->rows->len; i++)
		json_row(&json, run_row(run, i));
	json_close_array(&json);
	json_profiles(&json, run->profiles, SIMULATED_COSTS);
	json_open_array(&json, "notes");
	for (guint i = 0; i < run->notes->len; i++)
		json_string(&json, NULL, run->notes->pdata[i]);
	for (guint i = 0; i < of_costs->len; i++)
		json_string(&json, NULL, of_costs->pdata[i]);
	json_close_array(&json);
	json_close_object(&json);
}

/* The first release's columns keep their places, so later costs come at the end of a line. */
enum {
	FIRST_LATE_COST = COST_OWN_STIBP
};

static void csv_loss_titles(GString *out, uint32_t from, uint32_t to)
{
	for (uint32_t kind = from; kind < to; kind++)
		g_string_append_printf(out, "lost_%s_ns,", cost_names[kind]);
}

static void csv_losses(GString *out, const struct simulation_result *result, uint32_t from,
		       uint32_t to)
{
	for (uint32_t kind = from; kind < to; kind++)
		csv_number_if(out, loss_is_known(result, kind), nanoseconds(result->lost[kind]));
}

static void csv_row(GString *out, const struct run_row *row)
{
	const struct simulation_result *result = &row->result;
	const struct counts *counts = &result->counts;

	csv_text(out, row->name);
	csv_text(out, row->boot ? row->boot : "");
	csv_text(out, row->request.profile ? row->request.profile->id : "");
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		csv_count_if(out, true, counts->ibpb[cause]);
	csv_count_if(out, true, counts_total(counts));
	csv_count_if(out, true, counts->spec_ctrl_writes);
	for (uint32_t extra = 0; extra < EXTRA_BARRIER; extra++)
		csv_count_if(out, true, counts->extras[extra]);
	csv_count_if(out, row_has_exposure(row), counts->exposed_entries);
	csv_count_if(out, row_has_exposure(row), counts->exposed_ns);
	csv_count_if(out, true, result->switches);
	csv_count_if(out, true, result->elapsed / PS_PER_NS);
	csv_count_if(out, true, result->busy_ns);
	csv_losses(out, result, 0, FIRST_LATE_COST);
	csv_number_if(out, row->request.profile, row_lost_share(row));
	csv_count_if(out, true, simulation_unpriced_actions(result));
}

static void csv_part(GString *out, const struct run_row *row, uint32_t index)
{
	const struct part *part = scenario_part(row->request.scenario, index);
	const struct part_result *result = &row->result.parts[index];

	csv_text(out, part->name.text);
	csv_count_if(out, !row->request.scenario->workload, result->operations);
	csv_number_if(out, has_throughput(row, index), row_throughput(row, index));
	for (uint32_t i = 0; i < PERCENTILES; i++)
		csv_number_if(out, result->wakeups.count,
			      nanoseconds(histogram_percentile(&result->wakeups,
							       percentiles[i].percent)));
	csv_count_if(out, part->period.low, result->missed);
}

static void csv_process(GString *out, const struct run_row *row, uint32_t part)
{
	csv_count_if(out, true, (uint64_t)scenario_part(row->request.scenario, part)->pid);
	csv_count_if(out, true, row->result.parts[part].lifetime / PS_PER_NS);
	csv_number_if(out, row_has_added_time(row), added_ns_or_0(row, part));
	csv_number_if(out, row_has_added_time(row), added_ns_or_0(row, WHOLE_RUN));
}

void run_report_csv(const struct run *run, GString *out)
{
	g_string_append(out, "policy,boot,profile,");
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		g_string_append_printf(out, "ibpb_%s,", cause_names[cause]);
	g_string_append(out, "ibpb_total,spec_ctrl_writes,");
	for (uint32_t extra = 0; extra < EXTRA_BARRIER; extra++)
		g_string_append_printf(out, "%s,", extra_names[extra]);
	g_string_append(out, "exposure_entries,exposure_time_ns,switches,elapsed_ns,busy_ns,");
	csv_loss_titles(out, 0, FIRST_LATE_COST);
	g_string_append(out, "lost_share,unpriced,task,operations,operations_per_s,");
	for (uint32_t i = 0; i < PERCENTILES; i++)
		g_string_append_printf(out, "latency_%s_ns,", percentiles[i].name);
	g_string_append(out, "missed_deadlines,");
	csv_loss_titles(out, FIRST_LATE_COST, COST_KINDS);
	g_string_append(out, SHORTFALL_COLUMNS);
	g_string_append(out,
			run->scenario->workload ? ",pid,finish_ns,task_added_ns,added_ns\n" : "\n");
	for (guint i = 0; i < run->rows->len; i++) {
		const struct run_row *row = run_row(run, i);

		for (uint32_t part = 0; part < run->scenario->parts->len; part++) {
			csv_row(out, row);
			csv_part(out, row, part);
			csv_losses(out, &row->result, FIRST_LATE_COST, COST_KINDS);
			csv_shortfall(out, row->request.profile, row_shortfall(row));
			if (run->scenario->workload)
				csv_process(out, row, part);
			csv_end_line(out);
		}
	}
}
