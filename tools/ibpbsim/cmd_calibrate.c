/* ibpbsim calibrate */
#include "sim/base/draft.h"
#include "sim/base/text.h"
#include "sim/live/calibrate_report.h"
#include "tools/ibpbsim/progress.h"
#include "sim/setup/run_setup.h"

/*
 * A scenario is told what its work takes without barriers, and the profile adds the rest. The
 * built-in rings name their tasks a, b, c and so on.
 */
static GStrv run_arguments(const struct calibrate_result *result, uint32_t trial)
{
	const struct trial_setup *setup = &trial_setups[trial];
	const char *profile = result->path;
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, g_free, TRUE);

	g_ptr_array_add(words, g_strdup("run"));
	g_ptr_array_add(words, g_strdup_printf("ring-%u", setup->ring_size));
	g_ptr_array_add(words, g_strdup("--policy=prctl"));
	g_ptr_array_add(words,
			g_strconcat("--cpu=", strchr(profile, '/') ? "" : "./", profile, NULL));
	g_ptr_array_add(words,
			g_strdup_printf("--set=machine.switch=%.0fns",
					result->calibration.plain[trial] / setup->ring_size));
	for (uint32_t i = 0; setup->branch_sites && i < setup->ring_size; i++)
		g_ptr_array_add(words, g_strdup_printf("--set=%c.branch_sites=%u", 'a' + (int)i,
						       setup->branch_sites));
	return (GStrv)g_ptr_array_steal(words, NULL);
}

static bool predict(struct calibrate_result *result, GError **error)
{
	for (uint32_t trial = FITTED_TRIALS; trial < TRIALS; trial++) {
		g_auto(GStrv) words = run_arguments(result, trial);
		enum format format = FORMAT_TABLE;

		result->commands[trial] = text_command(words);

		struct run *run = run_from_arguments(&words, &format, error);

		if (!run)
			return false;
		result->predicted_ns[trial] = 1e9 / row_throughput(run_row(run, 0), 0);
		run_free(run);
	}
	return true;
}

static bool measure(struct calibrate_result *result, GError **error)
{
	g_autofree struct timings *timings = g_new(struct timings, 1);
	g_autofree char *profile = NULL;

	if (g_file_test(result->path, G_FILE_TEST_EXISTS) &&
	    !g_file_test(result->path, G_FILE_TEST_IS_REGULAR))
		return fail(error, "%s is no regular file, and the profile is read back to test it",
			    result->path);
	if (!calibration_is_possible("/", error) ||
	    !calibration_time(timings, progress_show, error) ||
	    !calibration_fit(timings, &result->calibration, error)) {
		g_prefix_error(error, "nothing is written: ");
		return false;
	}
	profile = calibration_profile(&result->calibration, "/");
	return draft_write(result->path, profile, error) && predict(result, error);
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	static void (*const views[])(const struct calibrate_result *, GString *) = {
		[FORMAT_TABLE] = calibrate_report_table,
		[FORMAT_JSON] = calibrate_report_json,
		[FORMAT_CSV] = calibrate_report_csv,
	};
	struct common_options common = { 0 };
	struct calibrate_result result = { 0 };
	enum format format = FORMAT_TABLE;
	const GOptionEntry entries[] = {
		OPTION_OUTPUT(&result.path, "PROFILE", "The profile to write, for --cpu"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	const bool ok = cli_parse(command, argv, &common, tables, error) &&
			cli_has_output(command, result.path, error) &&
			(!common.operands || fail(error, "calibrate takes only options, not '%s'",
						  common.operands[0])) &&
			cli_format(&common, &format, error) && measure(&result, error);

	if (ok)
		views[format](&result, out);
	for (uint32_t trial = 0; trial < TRIALS; trial++)
		g_free(result.commands[trial]);
	common_options_clear(&common);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_calibrate = {
	.name = "calibrate",
	.arguments = "-o PROFILE",
	.summary = "Measure what a barrier costs on this CPU, and test that figure.",
	.example = "ibpbsim calibrate -o mine.profile",
	.lacks = MODEL_OPTIONS,
	.run = run,
};
