/* The commands calibrate and record, which work on the running machine. */
#include "sim/setup/live_setup.h"

#include "sim/base/draft.h"
#include "sim/base/text.h"
#include "sim/live/host.h"
#include "sim/live/pinned.h"
#include "sim/live/profile_text.h"
#include "sim/live/recording.h"
#include "sim/setup/commands.h"

/*
 * A scenario is told what its work takes without barriers, and the profile adds the rest. The
 * built-in rings name their tasks a, b, c and so on.
 */
static GStrv run_arguments(const struct calibrate_result *result, uint32_t trial)
{
	const struct trial_setup *setup = &trial_setups[trial];
	const char *profile = result->path;
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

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
	g_ptr_array_add(words, NULL);
	return (GStrv)g_ptr_array_steal(words, NULL);
}

static bool predict(struct calibrate_result *result, GError **error)
{
	for (uint32_t trial = FITTED_TRIALS; trial < TRIALS; trial++) {
		g_auto(GStrv) words = run_arguments(result, trial);
		struct request request;
		struct run *run =
			request_read(COMMAND_RUN, (const char *const *)words, &request, error)
				? perform_run(&request, error)
				: NULL;

		request_clear(&request);
		result->commands[trial] = text_command(words);
		if (!run)
			return false;
		result->predicted_ns[trial] = 1e9 / row_throughput(run_row(run, 0), 0);
		run_free(run);
	}
	return true;
}

static bool write_nothing(GError **error)
{
	g_prefix_error(error, "nothing is written: ");
	return false;
}

bool perform_calibrate(const struct request *request, struct calibrate_result *result,
		       GError **error)
{
	const uint32_t cpu = pinned_choose_cpu();
	g_autofree char *profile = NULL;
	struct timings timings;

	*result = (struct calibrate_result){ .path = request->output };
	if (!request_has_output(COMMAND_CALIBRATE, request, error))
		return false;
	if (g_file_test(result->path, G_FILE_TEST_EXISTS) &&
	    !g_file_test(result->path, G_FILE_TEST_IS_REGULAR))
		return fail(error, "%s is no regular file, and the profile is read back to test it",
			    result->path);
	if (!output_check(result->path, &calibrated_profile, error))
		return false;
	if (!calibration_time(&timings, cpu, request->on_progress, error) ||
	    !calibration_fit(&timings, &result->calibration, error))
		return write_nothing(error);
	profile = ring_profile(&result->calibration, real_controls.root, cpu);
	return draft_write(result->path, &calibrated_profile, profile, error) &&
	       predict(result, error);
}

bool perform_calibrate_program(const struct request *request, const struct controls *controls,
			       workload_runner run, struct program_result *result, GError **error)
{
	const char *root = controls->root;
	struct workload workload = { request->operands, controls, .cpu = pinned_choose_cpu() };
	g_autofree char *cpuinfo = host_read(root, "proc/cpuinfo");
	g_autofree char *profile = NULL;

	*result = (struct program_result){ request->output, workload_name(&workload),
					   host_cpu_name(cpuinfo), workload.cpu,
					   .core_kind = host_core_kind(root, workload.cpu) };
	if (!request_has_output(COMMAND_CALIBRATE, request, error) ||
	    !output_check(result->path, &calibrated_profile, error))
		return false;
	if (!program_calibration_begin(&result->calibration, &workload, error) ||
	    !calibration_check_cpu(controls, error) ||
	    !program_calibration_measure(&result->calibration, &workload, run, request->on_progress,
					 error))
		return write_nothing(error);
	profile = program_profile(&result->calibration, result->program, root, workload.cpu);
	return draft_write(result->path, &calibrated_profile, profile, error);
}

static bool read_duration(const char *text, int64_t *us, GError **error)
{
	static const char *const units[] = { "", "s", "ms", "min", "h", NULL };
	static const double unit_us[] = { 1e6, 1e6, 1e3, 60e6, 3600e6 };
	const double year_us = 365 * 24 * 3600e6;
	struct range range = { 0 };
	guint unit = 0;

	*us = INT64_MAX / 2;
	if (!text)
		return true;
	if (!quantity_read(text, units, &range, &unit, NULL) || range.low != range.high ||
	    range.low <= 0 || range.low * unit_us[unit] > year_us)
		return fail(error,
			    "--duration takes seconds, or a time such as 500ms or 2min; not '%s'",
			    text);
	*us = (int64_t)(range.low * unit_us[unit]);
	return true;
}

bool perform_record(const struct request *request, GError **error)
{
	enum {
		DEFAULT_BUFFER_KIB = 4096,
		FIRST_FREE_WHICH = 2,
	};
	struct record_request record = {
		request->output,
		request->operands,
		.events = { [EVENTS_PROBES] = request->probe,
			    [EVENTS_IDLE] = request->idle,
			    [EVENTS_KVM] = request->kvm,
			    [EVENTS_BPF] = request->bpf,
			    [EVENTS_ENTRIES] = request->entries },
		.with_cmdlines = request->cmdlines,
		.buffer_kib = DEFAULT_BUFFER_KIB,
		.options_of = cmdline_our_part,
		.on_remark = request->on_remark,
	};

	return request_has_output(COMMAND_RECORD, request, error) &&
	       read_duration(request->duration, &record.duration_us, error) &&
	       choose_number("buffer", request->buffer, 8, 1 << 22, &record.buffer_kib, error) &&
	       choose_number("ibpb-mode-prctl", request->mode_prctl, FIRST_FREE_WHICH, INT32_MAX,
			     &record.ibpb_mode_prctl, error) &&
	       record_machine(&record, error);
}
