#include "tools/ibpbsim/commands.h"

#include <stdio.h>

#include "kernel-ref/review/review_report.h"
#include "kernel-ref/review/walk.h"
#include "sim/base/grid.h"
#include "sim/explain/explain_report.h"
#include "sim/sched/run_report.h"
#include "sim/sched/validate/validate_report.h"
#include "sim/setup/catalogue.h"
#include "sim/setup/live_setup.h"
#include "sim/trace/replay/inspect_report.h"
#include "sim/trace/replay/replay_report.h"
#include "sim/verify/verify_report.h"
#include "tools/ibpbsim/progress.h"

/* Calls PREFIX_table, PREFIX_json or PREFIX_csv. */
#define SHOW(call, prefix, result)                      \
	((call)->format == FORMAT_JSON	? prefix##_json \
	 : (call)->format == FORMAT_CSV ? prefix##_csv  \
					: prefix##_table)((result), (call)->out)

static void print_beside(const GString *remarks)
{
	progress_erase();
	fputs(remarks->str, stderr);
}

/* CSV has no place for notes, so they go to standard error. */
static void remark_beside_csv(const struct invocation *call, const GPtrArray *notes)
{
	for (guint i = 0; call->format == FORMAT_CSV && i < notes->len && notes->pdata[i]; i++)
		remark(call->request.on_remark, "%s", (const char *)notes->pdata[i]);
}

static enum status only_write(const struct invocation *call, GError **error)
{
	(call->command == COMMAND_RECORD ? perform_record : perform_report)(&call->request, error);
	return STATUS_DONE;
}

static enum status calibrate_program(const struct invocation *call, GError **error)
{
	struct program_result result;

	if (perform_calibrate_program(&call->request, &real_controls, workload_run, &result, error))
		SHOW(call, program_report, &result);
	program_result_clear(&result);
	return STATUS_DONE;
}

static enum status calibrate(const struct invocation *call, GError **error)
{
	struct calibrate_result result;

	if (call->request.operands)
		return calibrate_program(call, error);
	if (perform_calibrate(&call->request, &result, error))
		SHOW(call, calibrate_report, &result);
	calibrate_result_clear(&result);
	return STATUS_DONE;
}

static enum status inspect(const struct invocation *call, GError **error)
{
	struct traced *traced = perform_inspect(&call->request, error);

	if (traced)
		SHOW(call, inspect_report, traced->replay);
	traced_free(traced);
	return STATUS_DONE;
}

static enum status replay(const struct invocation *call, GError **error)
{
	if (call->format == FORMAT_CSV && word_count(call->request.splits) > 1) {
		fail(error, "CSV holds one table: give --by once, or use --format json");
		return STATUS_BAD_INPUT;
	}

	struct traced *traced = perform_replay(&call->request, error);
	g_autoptr(GString) remarks = g_string_new(NULL);

	if (traced)
		SHOW(call, replay_report, traced->replay);
	if (traced && call->format == FORMAT_CSV)
		replay_report_remarks(traced->replay, remarks);
	print_beside(remarks);
	traced_free(traced);
	return STATUS_DONE;
}

static enum status run(const struct invocation *call, GError **error)
{
	struct run *result = perform_run(&call->request, error);

	if (!result)
		return STATUS_BAD_INPUT;
	SHOW(call, run_report, result);
	remark_beside_csv(call, result->notes);
	run_free(result);
	return STATUS_DONE;
}

static enum status sum_up(const struct invocation *call, GError **error)
{
	static void (*const views[])(const struct summary *, GString *) = {
		[FORMAT_TABLE] = summary_report_table, [FORMAT_JSON] = summary_report_json,
		[FORMAT_CSV] = summary_report_csv,     [FORMAT_MARKDOWN] = summary_report_markdown,
		[FORMAT_LATEX] = summary_report_latex,
	};
	struct summary summary = { 0 };
	uint32_t failed = 0;

	if (call->command == COMMAND_SWEEP ? perform_sweep(&call->request, &summary, &failed, error)
	    : call->command == COMMAND_MERGE
		    ? perform_merge(&call->request, &summary, error)
		    : perform_summed_up(call->command, &call->request, &summary, error))
		views[call->format](&summary, call->out);
	summary_clear(&summary);
	return failed ? STATUS_BAD_INPUT : STATUS_DONE;
}

static enum status plot(const struct invocation *call, GError **error)
{
	g_autoptr(GString) remarks = g_string_new(NULL);
	g_autofree char *caption = perform_plot(&call->request, remarks, error);

	if (!caption)
		return STATUS_BAD_INPUT;
	print_beside(remarks);
	paragraph(call->out, "", "%s", caption);
	return STATUS_DONE;
}

static enum status verify(const struct invocation *call, GError **error)
{
	struct verified *verified = perform_verify(&call->request, error);

	if (!verified)
		return STATUS_BAD_INPUT;

	const enum status status = verified->verification->new_count  ? STATUS_FINDING
				   : verified->verification->complete ? STATUS_DONE
								      : STATUS_NOT_CHECKED;
	g_autofree char *verdict = verify_verdict(verified->verification);

	SHOW(call, verify_report, verified->verification);
	remark_beside_csv(call, verified->remarks);
	if (call->format == FORMAT_CSV)
		remark(call->request.on_remark, "%s", verdict);
	verified_free(verified);
	return status;
}

static enum status explain(const struct invocation *call, GError **error)
{
	if (call->request.tree)
		return perform_walk(&call->request, call->format, call->out, error)
			       ? STATUS_DONE
			       : STATUS_BAD_INPUT;

	g_autoptr(GString) remarks = g_string_new(NULL);
	struct explanation explanation;

	explanation_init(&explanation);
	if (perform_explain(&call->request, &explanation, remarks, error)) {
		SHOW(call, explain_report, &explanation);
		if (call->format == FORMAT_TABLE)
			g_string_append(call->out, remarks->str);
		else
			print_beside(remarks);
	}
	explanation_clear(&explanation);
	return STATUS_DONE;
}

static enum status review(const struct invocation *call, GError **error)
{
	static const enum status statuses[] = { [VERDICT_CLEAN] = STATUS_DONE,
						[VERDICT_NOT_CHECKED] = STATUS_NOT_CHECKED,
						[VERDICT_VIOLATION] = STATUS_FINDING };
	struct reviewed *reviewed =
		perform_review(&call->request, call->command == COMMAND_CONFORM, error);

	if (!reviewed)
		return STATUS_BAD_INPUT;

	const enum status status = statuses[reviewed->worst->verdict];

	SHOW(call, review_report, reviewed);
	reviewed_free(reviewed);
	return status;
}

static enum status validate(const struct invocation *call, GError **error)
{
	g_autoptr(GPtrArray) figures = perform_validate(&call->request, error);

	if (!figures)
		return STATUS_BAD_INPUT;
	SHOW(call, validate_report, figures);
	for (guint i = 0; i < figures->len; i++)
		if (!figure_holds(figures->pdata[i]))
			return STATUS_FINDING;
	return STATUS_DONE;
}

static enum status lab(const struct invocation *call, GError **error)
{
	return perform_lab(&call->request, call->format, call->out, error) ? STATUS_DONE
									   : STATUS_BAD_INPUT;
}

static enum status list(const struct invocation *call, GError **error)
{
	g_autoptr(Table) table = catalogue_table(call->request.operands, error);

	if (table && call->format == FORMAT_JSON)
		table_json_alone(table, "items", call->out);
	else if (table)
		(call->format == FORMAT_CSV ? table_csv : catalogue_report)(table, call->out);
	return STATUS_DONE;
}

enum status invoke(const struct invocation *call, GError **error)
{
	static enum status (*const handlers[COMMANDS])(const struct invocation *, GError **) = {
		[COMMAND_RECORD] = only_write, [COMMAND_CALIBRATE] = calibrate,
		[COMMAND_INSPECT] = inspect,   [COMMAND_REPLAY] = replay,
		[COMMAND_RUN] = run,	       [COMMAND_SWEEP] = sum_up,
		[COMMAND_MERGE] = sum_up,      [COMMAND_PLOT] = plot,
		[COMMAND_REPORT] = only_write, [COMMAND_VERIFY] = verify,
		[COMMAND_EXPLAIN] = explain,   [COMMAND_REVIEW] = review,
		[COMMAND_CONFORM] = review,    [COMMAND_VALIDATE] = validate,
		[COMMAND_LAB] = lab,	       [COMMAND_LIST] = list,
	};

	return (call->format >= FORMAT_MARKDOWN ? sum_up : handlers[call->command])(call, error);
}
