/* The command lab: an exercise's kernel, and the sheets to set or to grade. */
#include "sim/base/table_report.h"
#include "sim/explain/lab/lab_report.h"
#include "sim/setup/commands.h"

const char *const lab_policy_names[] = { "prctl", "rfc-v2", NULL };

struct lab {
	const struct request *request;
	enum lab_view view;
	struct table *table; /* for JSON and CSV */
	GString *out;
};

static bool show(const struct lab *lab, const char *seed, const char *policy_name,
		 const struct sheet *sheet, const char *path, GError **error)
{
	const struct platform platform = platform_of_board(BOARD_ONE_CPU, default_kernel_version);
	g_autoptr(GArray) rows = rows_new();
	guint index = 0;

	if ((policy_name &&
	     !choose("policy for a lab", policy_name, lab_policy_names, &index, error)) ||
	    !rows_add(rows, &platform,
		      &(struct lineup){ .policies = WORDS(lab_policy_names[index]) }, NULL, error))
		return false;

	const struct kernel *kernel = &g_array_index(rows, struct row, 0).kernel;
	struct exercise *exercise =
		exercise_new(seed, kernel, kernel->policy == &policy_rfc_v2, error);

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

	if (ok && !(is_as_set("seed", lab->request->seed, sheet.seed, error) &&
		    is_as_set("policy", last_word(lab->request->policies), policy, error) &&
		    show(lab, sheet.seed, policy, &sheet, path, error))) {
		g_prefix_error(error, "%s: ", path);
		ok = false;
	}
	sheet_clear(&sheet);
	return ok;
}

/* One unreadable sheet does not hold up a class's. */
static bool grade_all(const struct lab *lab, const char *const *paths)
{
	bool ok = true;

	for (; *paths; paths++) {
		g_autoptr(GError) error = NULL;

		if (!grade(lab, *paths, &error)) {
			remark(lab->request->on_remark, "%s", error->message);
			ok = false;
		}
	}
	return ok;
}

bool perform_lab(const struct request *request, enum format format, GString *out, GError **error)
{
	if (request->key && request->grade)
		return fail(error, "give --key or --grade, and not both");
	if (request->grade ? !request->operands : !request->seed || request->operands)
		return fail(error,
			    "lab takes --seed, or --grade and sheets; see 'ibpbsim lab --help'");

	const enum lab_view view = request->grade ? LAB_GRADE : request->key ? LAB_KEY : LAB_SHEET;
	g_autoptr(Table) table = format == FORMAT_TABLE ? NULL : lab_table_new(view);
	const struct lab lab = { request, view, table, out };
	const bool ok = request->grade ? grade_all(&lab, request->operands)
				       : show(&lab, request->seed, last_word(request->policies),
					      NULL, NULL, error);

	if (format == FORMAT_JSON && table->rows)
		table_json_alone(table, "steps", out);
	else if (format == FORMAT_CSV && table->rows)
		table_csv(table, out);
	return ok;
}
