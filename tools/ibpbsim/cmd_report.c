/* ibpbsim report */
#include "sim/study/plot/page.h"
#include "sim/study/plot/plot.h"
#include "tools/ibpbsim/cli.h"

static bool report(char *const *paths, const char *folder, GError **error)
{
	if (!paths || paths[1])
		return fail(error, "report takes one database, as in: %s", command_report.example);

	struct store *store = store_open(paths[0], STORE_READ, error);
	const bool ok = store && page_write(store, folder, error);

	if (ok)
		cli_remark("Wrote index.html and its tables in %s%s.", folder,
			   gnuplot_is_installed()
				   ? ""
				   : ", without figures, as gnuplot is not installed");
	store_close(store);
	return ok;
}

static enum status run(const struct command *command, char ***argv, GString *out G_GNUC_UNUSED,
		       GError **error)
{
	struct common_options common = { 0 };
	char *output = NULL;
	const GOptionEntry entries[] = {
		OPTION_OUTPUT(&output, "DIR",
			      "The folder for the page, its tables and its figures"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	const bool ok = cli_parse(command, argv, &common, tables, error) &&

			cli_has_output(command, output, error) &&
			report(common.operands, output, error);

	common_options_clear(&common);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_report = {
	.name = "report",
	.arguments = "DB -o DIR",
	.summary = "Write a database as one HTML page, with the commands that rerun it.",
	.example = "ibpbsim report study.db -o study",
	.lacks = MODEL_OPTIONS | FORMAT_OPTION,
	.run = run,
};
