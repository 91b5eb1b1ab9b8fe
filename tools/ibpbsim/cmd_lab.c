/* ibpbsim lab */
#include "models/models.h"
#include "sim/base/table_report.h"
#include "sim/explain/lab/lab_report.h"

#include "tools/ibpbsim/cli.h"

struct lab {
	char *seed;
	char *policy;
	enum lab_view view;
	struct table *table; /* for JSON and CSV */
	GString *out;
};

static bool show(const struct lab *lab, const char *seed, const char *policy_name,
		 const struct sheet *sheet, const char *path, GError **error)
{
	const struct ibpb_policy *const policies[] = { &policy_prctl, &policy_rfc_v2 };
	const char *const names[] = { policy_prctl.name, policy_rfc_v2.name, NULL };
	const struct board_kind *board = &boards[BOARD_ONE_CPU];
	guint index = 0;

	if (policy_name && !choose("policy for a lab", policy_name, names, &index, error))
		return false;

	const struct kernel kernel =
		kernel_boot(policies[index], &linux_6_1, &board->hardware, board->cmdline);
	struct exercise *exercise =
		exercise_new(seed, &kernel, policies[index] == &policy_rfc_v2, error);

	if (!exercise)
		return false;
	if (lab->table)
		lab_table_add(lab->table, lab->view, exercise, sheet, path);
	else if (lab->view == LAB_GRADE)
		lab_report_grade(exercise, sheet, path,
				 lab->out->len ? g_string_append_c(lab->out, '\n') : lab->out);
	else
		(lab->view == LAB_KEY ? lab_report_key : lab_report_sheet)(exercise, lab->out);
	exercise_free(exercise);
	return true;
}

/* --seed and --policy say what the sheet must be of, in case it is another student's. */
static bool is_as_set(const char *what, const char *expected, const char *found, GError **error)
{
	g_autofree char *one = exercise_seed(expected ? expected : found);
	g_autofree char *other = exercise_seed(found);

	return g_str_equal(one, other) ||
	       fail(error, "its %s is '%s', not '%s'", what, found, expected);
}

static bool grade(const struct lab *lab, const char *path, GError **error)
{
	struct sheet sheet;
	bool ok = sheet_read(path, &sheet, error);
	const char *policy = sheet.policy ? sheet.policy : policy_prctl.name;

	if (ok && !(is_as_set("seed", lab->seed, sheet.seed, error) &&
		    is_as_set("policy", lab->policy, policy, error) &&
		    show(lab, sheet.seed, policy, &sheet, path, error))) {
		g_prefix_error(error, "%s: ", path);
		ok = false;
	}
	sheet_clear(&sheet);
	return ok;
}

/* One unreadable sheet does not hold up a class's. */
static bool grade_all(const struct lab *lab, char *const *paths)
{
	bool ok = true;

	for (; *paths; paths++) {
		g_autoptr(GError) error = NULL;

		if (!grade(lab, *paths, &error)) {
			cli_remark("%s", error->message);
			ok = false;
		}
	}
	return ok;
}

static bool teach(struct lab *lab, const struct common_options *common, GError **error)
{
	enum format format = FORMAT_TABLE;

	if (lab->view == LAB_GRADE ? !common->operands : !lab->seed || common->operands)
		return fail(error,
			    "lab takes --seed, or --grade and sheets; see 'ibpbsim lab --help'");
	if (!cli_format(common, &format, error))
		return false;

	g_autoptr(Table) table = lab->table =
		format == FORMAT_TABLE ? NULL : lab_table_new(lab->view);
	const bool ok = lab->view == LAB_GRADE
				? grade_all(lab, common->operands)
				: show(lab, lab->seed, lab->policy, NULL, NULL, error);

	if (format == FORMAT_JSON && table->rows)
		table_json_alone(table, "steps", lab->out);
	else if (format == FORMAT_CSV && table->rows)
		table_csv(table, lab->out);
	return ok;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct common_options common = { 0 };
	struct lab lab = { .out = out };
	gboolean key = FALSE;
	gboolean grading = FALSE;
	const GOptionEntry entries[] = {
		OPTION_TEXT("seed", &lab.seed, "SEED", "A student's number or name"),
		OPTION_TEXT("policy", &lab.policy, "POLICY", "prctl (default) or rfc-v2"),
		OPTION_SWITCH("key", &key, "Print the answers in place of the sheet"),
		OPTION_SWITCH("grade", &grading, "Grade the sheets that are named"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	bool ok = cli_parse(command, argv, &common, tables, error) &&
		  (!(key && grading) || fail(error, "give --key or --grade, and not both"));

	lab.view = grading ? LAB_GRADE : key ? LAB_KEY : LAB_SHEET;
	ok = ok && teach(&lab, &common, error);
	common_options_clear(&common);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_lab = {
	.name = "lab",
	.arguments = "[SHEET...]",
	.summary = "Set a student's own exercise, print its key, or grade it step by step.",
	.example = "ibpbsim lab --seed 1042 > sheet.txt; ibpbsim lab --grade sheet.txt",
	.lacks = MODEL_OPTIONS,
	.run = run,
};
