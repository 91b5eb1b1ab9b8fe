/* The command explain: the rows of a sequence, on its board, or those of a trace. */
#include "sim/base/grid.h"
#include "sim/setup/commands.h"
#include "sim/trace/replay/replay_report.h"

static void name_rows(struct explanation *explanation, const struct row *rows, uint32_t count)
{
	explanation->rows = count;
	for (uint32_t i = 0; i < count; i++) {
		explanation->names[i] = explanation_keep(explanation, g_strdup(rows[i].name));
		if (row_options(&rows[i]))
			explanation->boots[i] =
				explanation_keep(explanation, g_strdup(rows[i].boot));
	}
}

static bool play(struct explanation *explanation, const struct request *request,
		 const struct sequence *sequence, GString *remarks, GError **error)
{
	const struct lineup lineup = { request->policies ? request->policies : WORDS("prctl"),
				       request->boots, .has_floor = true };
	struct platform platform = platform_of_board(sequence->board, default_kernel_version);
	struct engine_setup setup = { .threat = threat_of_policies(request->policies),
				      .seccomp_opts_in = request->seccomp_opts_in };
	g_autoptr(GPtrArray) boot_remarks = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) rows = rows_new();

	if (!choose_kernel(request->kernel, &platform.version, error) ||
	    !choose_threat(request, &setup.threat, error) ||
	    !rows_add(rows, &platform, &lineup, boot_remarks, error) ||
	    !rows_fit_engine(rows, error))
		return false;
	for (guint i = 0; i < boot_remarks->len; i++)
		paragraph(remarks, "", "%s", (const char *)boot_remarks->pdata[i]);
	for (; setup.rows < rows->len; setup.rows++)
		setup.kernels[setup.rows] =
			row_kernel(&g_array_index(rows, struct row, setup.rows));
	name_rows(explanation, (const struct row *)rows->data, rows->len);
	explanation->threat = setup.threat;
	return explain_sequence(explanation, &setup, sequence, error);
}

static bool of_sequence(struct explanation *explanation, const struct request *request,
			GString *remarks, GError **error)
{
	g_autofree char *text = g_strjoinv(",", (GStrv)request->operands);
	struct sequence sequence;

	if (request_has_window(request) || request_describes_trace(request) || request->changes ||
	    request->domains)
		return fail(error, "a window, a machine file and labels need --trace; in a "
				   "sequence, write 'B=protect' or 'domain=1'");
	if (!sequence_parse(text, &sequence, error)) {
		if (g_file_test(text, G_FILE_TEST_IS_REGULAR))
			g_prefix_error(error, "for a trace, pass --trace; ");
		return false;
	}

	const bool ok = play(explanation, request, &sequence, remarks, error);

	sequence_clear(&sequence);
	return ok;
}

static bool of_trace(struct explanation *explanation, const struct request *request,
		     GString *remarks, GError **error)
{
	struct window window;
	struct traced *traced =
		choose_window(request, &window, error)
			? traced_open(request, request->trace, WORDS("prctl"), error)
			: NULL;

	if (!traced)
		return false;
	/* By default one row is enough: `recorded` where it is known. */
	if (!request->policies && !request->boots)
		traced->request.row_count = 1;
	name_rows(explanation, traced->request.rows, traced->request.row_count);
	explanation->threat = traced->request.threat;

	const bool ok =
		(traced->replay = explain_trace(explanation, &traced->request, &window, error));

	if (ok)
		replay_report_remarks(traced->replay, remarks);
	traced_free(traced);
	return ok;
}

bool perform_explain(const struct request *request, struct explanation *explanation,
		     GString *remarks, GError **error)
{
	if (request->profiles || request->config || request->unconfined)
		return fail(error, "--cpu, --config and --unconfined need --tree");
	if (!request->trace == !request->operands)
		return fail(
			error,
			"explain takes either a sequence or --trace; see 'ibpbsim explain --help'");
	if (!(request->trace ? of_trace : of_sequence)(explanation, request, remarks, error))
		return false;
	if (explanation->omitted)
		paragraph(remarks, "",
			  "Only the first %u steps are shown; narrow the window with --from and "
			  "--to.",
			  explanation->steps->len);
	return true;
}
