/* ibpbsim run */
#include "sim/sched/run_report.h"
#include "sim/setup/run_setup.h"

static enum status run(const struct command *command G_GNUC_UNUSED, char ***argv, GString *out,
		       GError **error)
{
	static void (*const views[])(const struct run *, GString *) = {
		[FORMAT_TABLE] = run_report_table,
		[FORMAT_JSON] = run_report_json,
		[FORMAT_CSV] = run_report_csv,
	};
	enum format format = FORMAT_TABLE;
	struct run *result = run_from_arguments(argv, &format, error);

	if (!result)
		return STATUS_BAD_INPUT;
	views[format](result, out);
	for (guint i = 0; format == FORMAT_CSV && i < result->notes->len; i++)
		cli_remark("%s", (const char *)result->notes->pdata[i]);
	run_free(result);
	return *error ? STATUS_BAD_INPUT : STATUS_DONE;
}

const struct command command_run = {
	.name = "run",
	.arguments = "SCENARIO",
	.summary = "Simulate a workload, in which the barriers' cost changes the schedule.",
	.example = "ibpbsim run audio --cpu a4-9120c --cpu ryzen-3600 --set 'audio.period=1 ms'",
	.run = run,
};
