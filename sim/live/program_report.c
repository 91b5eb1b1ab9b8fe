#include "sim/live/program_report.h"

#include <math.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/live/calibrate_report.h"

static const char *const figure_keys[PROTECTIONS] = { "ibpb_ns", "stibp_factor", "ssbd_factor" };

void program_result_clear(struct program_result *result)
{
	g_free(result->program);
	g_free(result->cpu_name);
	program_calibration_clear(&result->calibration);
}

static void put_slowdown(GString *out, const char *lead, const struct estimate *factor)
{
	const bool is_none = factor->interval.low <= 1 && factor->interval.high >= 1;

	paragraph(out, lead, "%.3f times the CPU time (95%% interval: %.3f to %.3f)%s",
		  factor->value, factor->interval.low, factor->interval.high,
		  is_none ? ", so no slowdown was found" : "");
}

void program_report_table(const struct program_result *result, GString *out)
{
	static const char *const leads[PROTECTIONS] = { "IBPB     ", "STIBP    ", "SSBD     " };
	const struct program_calibration *calibration = &result->calibration;
	g_autofree char *time = text_duration(calibration->cpu_ns);
	g_autofree char *switches =
		text_quantity((uint64_t)llround(calibration->switches), "switch", "switches");
	g_autofree char *barriers = text_count((uint64_t)llround(calibration->barriers));

	paragraph(out, "Program  ", "%s: %s of CPU time and %s in a plain run; %u rounds",
		  result->program, time, switches, calibration->rounds);
	if (result->core_kind)
		paragraph(out, "Core     ", "CPU %u, one of the %s cores of %s", result->cpu,
			  result->core_kind, result->cpu_name);
	else
		paragraph(out, "Core     ",
			  "CPU %u of %s, for which Linux names only one kind of core", result->cpu,
			  result->cpu_name);
	for (enum protection each = 0; each < PROTECTIONS; each++) {
		const struct program_figure *figure = &calibration->figures[each];

		if (figure->left_out) {
			paragraph(out, leads[each], "left out: %s", figure->left_out);
		} else if (each == PROTECTION_IBPB) {
			calibrate_put_cost(out, leads[each], &figure->estimate,
					   "each, with the program's warm-up");
			paragraph(out, "         ", "from %s barriers in a run, %s", barriers,
				  calibration->method == BARRIERS_OWN
					  ? "one at each of its switches"
					  : "forced by a flagged process that interrupted it");
		} else {
			put_slowdown(out, leads[each], &figure->estimate);
		}
	}
	paragraph(out, "Profile  ", "%s", result->path);
}

void program_report_json(const struct program_result *result, GString *out)
{
	static const char *const methods[] = {
		[BARRIERS_OWN] = "own", [BARRIERS_FORCED] = "forced"
	};
	const struct program_calibration *calibration = &result->calibration;
	const bool has_barriers = !calibration->figures[PROTECTION_IBPB].left_out;
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "profile", result->path);
	json_string(&json, "program", result->program);
	json_string(&json, "cpu_name", result->cpu_name);
	json_count(&json, "cpu", result->cpu);
	json_string(&json, "core_kind", result->core_kind);
	json_count(&json, "rounds", calibration->rounds);
	json_number_if(&json, "cpu_ns", true, calibration->cpu_ns);
	json_number_if(&json, "switches", true, calibration->switches);
	json_number_if(&json, "barriers", has_barriers, calibration->barriers);
	json_string(&json, "barrier_method", has_barriers ? methods[calibration->method] : NULL);
	for (enum protection each = 0; each < PROTECTIONS; each++) {
		const struct program_figure *figure = &calibration->figures[each];

		calibrate_json_estimate(&json, figure_keys[each],
					figure->left_out ? NULL : &figure->estimate);
	}
	json_open_object(&json, "left_out");
	for (enum protection each = 0; each < PROTECTIONS; each++)
		json_string(&json, figure_keys[each], calibration->figures[each].left_out);
	json_close_object(&json);
	json_close_object(&json);
}

void program_report_csv(const struct program_result *result, GString *out)
{
	g_string_append(out, "figure,median,low,high,core_kind,left_out\n");
	for (enum protection each = 0; each < PROTECTIONS; each++) {
		const struct program_figure *figure = &result->calibration.figures[each];

		csv_text(out, figure_keys[each]);
		csv_number_if(out, !figure->left_out, figure->estimate.value);
		csv_number_if(out, !figure->left_out, figure->estimate.interval.low);
		csv_number_if(out, !figure->left_out, figure->estimate.interval.high);
		csv_text(out, result->core_kind ? result->core_kind : "");
		csv_text(out, figure->left_out ? figure->left_out : "");
		csv_end_line(out);
	}
}
