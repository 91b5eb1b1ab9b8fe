#include "sim/live/calibrate_report.h"

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/text.h"

static double error_beyond(const struct calibrate_result *result, uint32_t trial, double given_ns)
{
	const double measured = result->calibration.flagged[trial];

	return 100 * (result->predicted_ns[trial] - measured) / (measured - given_ns);
}

static double error_percent(const struct calibrate_result *result, uint32_t trial)
{
	return error_beyond(result, trial, 0);
}

/* The plain lap is an input, so this is the harder test. */
static double added_error_percent(const struct calibrate_result *result, uint32_t trial)
{
	return error_beyond(result, trial, result->calibration.plain[trial]);
}

void calibrate_put_cost(GString *out, const char *lead, const struct estimate *cost, const char *of)
{
	g_autofree char *value = text_duration(cost->value);
	g_autofree char *low = text_duration(cost->interval.low);
	g_autofree char *high = text_duration(cost->interval.high);

	paragraph(out, lead, "%s %s (95%% interval: %s to %s)", value, of, low, high);
}

void calibrate_report_table(const struct calibrate_result *result, GString *out)
{
	static const char *const titles[] = { "processes",	  "branch sites", "plain",
					      "one flagged",	  "predicted",	  "error",
					      "in the added time" };
	const struct calibration *calibration = &result->calibration;
	g_autofree char *sites =
		g_strdup_printf("for %u branch sites", trial_setups[TRIAL_BRANCHES].branch_sites);
	struct grid *grid = grid_new();

	calibrate_put_cost(out, "IBPB     ", &calibration->ibpb, "each");
	if (calibration->has_warmup)
		calibrate_put_cost(out, "Warm-up  ", &calibration->warmup, sites);
	else
		paragraph(out, "Warm-up  ",
			  "did not stand out from the noise, and is left unpriced");
	paragraph(out, "Profile  ", "%s", result->path);
	paragraph(g_string_append_c(out, '\n'), "",
		  "The time of a lap round a ring of processes on one CPU:");
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		grid_right(grid, titles[i]);
	grid_end_line(grid);
	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		grid_take_right(grid, text_count(trial_setups[trial].ring_size));
		grid_take_right(grid, text_count(trial_setups[trial].branch_sites));
		grid_take_right(grid, text_duration(calibration->plain[trial]));
		grid_take_right(grid, text_duration(calibration->flagged[trial]));
		if (trial < FITTED_TRIALS) {
			grid_right(grid, "fitted");
		} else {
			grid_take_right(grid, text_duration(result->predicted_ns[trial]));
			grid_take_right(grid,
					g_strdup_printf("%+.1f%%", error_percent(result, trial)));
			grid_take_right(grid, g_strdup_printf("%+.1f%%",
							      added_error_percent(result, trial)));
		}
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	paragraph(g_string_append_c(out, '\n'), "",
		  "Each prediction is given the plain lap, as in:");
	command_within(out, PROSE_WIDTH, result->commands[FITTED_TRIALS]);
}

void calibrate_json_estimate(struct json *json, const char *key, const struct estimate *estimate)
{
	if (!estimate) {
		json_null(json, key);
		return;
	}
	json_open_object(json, key);
	json_number_if(json, "median", true, estimate->value);
	json_number_if(json, "low", true, estimate->interval.low);
	json_number_if(json, "high", true, estimate->interval.high);
	json_close_object(json);
}

void calibrate_report_json(const struct calibrate_result *result, GString *out)
{
	const struct calibration *calibration = &result->calibration;
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "profile", result->path);
	calibrate_json_estimate(&json, "ibpb_ns", &calibration->ibpb);
	calibrate_json_estimate(&json, "warmup_ns",
				calibration->has_warmup ? &calibration->warmup : NULL);
	json_open_array(&json, "rings");
	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		const bool is_test = trial >= FITTED_TRIALS;

		json_open_object(&json, NULL);
		json_count(&json, "processes", trial_setups[trial].ring_size);
		json_count(&json, "branch_sites", trial_setups[trial].branch_sites);
		json_number_if(&json, "plain_ns", true, calibration->plain[trial]);
		json_number_if(&json, "flagged_ns", true, calibration->flagged[trial]);
		json_number_if(&json, "predicted_ns", is_test, result->predicted_ns[trial]);
		json_number_if(&json, "error_percent", is_test, error_percent(result, trial));
		json_number_if(&json, "added_error_percent", is_test,
			       added_error_percent(result, trial));
		json_string(&json, "command", result->commands[trial]);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

void calibrate_report_csv(const struct calibrate_result *result, GString *out)
{
	g_string_append(out, "processes,branch_sites,plain_ns,flagged_ns,predicted_ns\n");
	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		csv_count_if(out, true, trial_setups[trial].ring_size);
		csv_count_if(out, true, trial_setups[trial].branch_sites);
		csv_number_if(out, true, result->calibration.plain[trial]);
		csv_number_if(out, true, result->calibration.flagged[trial]);
		csv_number_if(out, trial >= FITTED_TRIALS, result->predicted_ns[trial]);
		csv_end_line(out);
	}
}

void calibrate_result_clear(struct calibrate_result *result)
{
	for (uint32_t trial = 0; trial < TRIALS; trial++)
		g_free(result->commands[trial]);
}
