/* The command lab: sheets, keys and grades, for one seed or for a whole class. */
#include "sim/base/confinement.h"
#include "sim/base/table_report.h"
#include "sim/explain/lab/class_list.h"
#include "sim/explain/lab/class_report.h"
#include "sim/explain/lab/lab_report.h"
#include "sim/setup/builtins.h"
#include "sim/setup/commands.h"

const char *const lab_policy_names[] = { "prctl", "rfc-v2", NULL };

struct lab {
	const struct request *request;
	enum format format;
	enum lab_view view;
	struct table *table; /* for JSON and CSV */
	struct workshop workshop;
	GString *out;
};

static struct kernel boot_for_lab(const char *policy)
{
	const struct platform platform = platform_of_board(BOARD_ONE_CPU, default_kernel_version);
	g_autoptr(GArray) rows = rows_new();
	const bool is_built_in = rows_add(
		rows, &platform, &(struct lineup){ .policies = WORDS(policy) }, NULL, NULL);

	g_assert(is_built_in);
	return g_array_index(rows, struct row, 0).kernel;
}

/* Each of the names may be NULL, for the default. */
static bool choose_exercise(const char *kind_name, const char *policy_name,
			    struct exercise_request *chosen, GError **error)
{
	guint kind = EXERCISE_BARRIERS;
	guint policy = 0;

	if ((kind_name && !choose("exercise", kind_name, exercise_names, &kind, error)) ||
	    (policy_name &&
	     !choose("policy for a lab", policy_name, lab_policy_names, &policy, error)))
		return false;
	*chosen = (struct exercise_request){ kind, lab_policy_names[policy], .boot = boot_for_lab };
	return !policy_name || kind == EXERCISE_BARRIERS ||
	       fail(error, "only the exercise barriers takes a policy");
}

static bool can_grade(const struct lab *lab, enum exercise_kind kind, GError **error)
{
	g_autofree char *compiler = g_find_program_in_path("cc");

	return kind != EXERCISE_PLUGIN ||
	       ((compiler ||
		 fail(error, "grading a plug-in needs a C compiler, and there is no cc")) &&
		(!lab->workshop.is_confined || confinement_works(error)));
}

static void show(const struct lab *lab, const struct exercise *exercise, const char *id,
		 const struct grade *grade, const char *path)
{
	if (lab->table) {
		lab_table_add(lab->table, lab->view, exercise, id, grade, path);
		return;
	}
	g_string_append(lab->out, lab->out->len ? "\n" : "");
	if (grade)
		lab_report_grade(exercise, grade, path, lab->out);
	else if (lab->view == LAB_KEY)
		lab_report_key(exercise, id, lab->out);
	else
		lab_report_sheet(exercise, NULL, NULL, lab->out);
}

static bool set_one(const struct lab *lab, GError **error)
{
	const struct request *request = lab->request;
	struct exercise_request chosen;
	struct exercise *exercise =
		choose_exercise(request->exercise, last_word(request->policies), &chosen, error)
			? exercise_new(request->seed, &chosen, error)
			: NULL;

	if (!exercise)
		return false;
	show(lab, exercise, NULL, NULL, NULL);
	exercise_free(exercise);
	return true;
}

/*
 * An option says what the sheet must be of, in case it is another student's, or stands in for a
 * line that it lacks.
 */
static bool settle(const char *what, const char *expected, const char *found, const char **value,
		   GError **error)
{
	g_autofree char *one = exercise_seed(expected ? expected : "");
	g_autofree char *other = exercise_seed(found ? found : "");

	*value = found ? found : expected;
	return !expected || !found || g_str_equal(one, other) ||
	       fail(error, "its %s is '%s', not '%s'", what, found, expected);
}

static struct exercise *exercise_of(const struct lab *lab, const struct sheet *sheet,
				    GError **error)
{
	const struct request *request = lab->request;
	struct exercise_request chosen;
	const char *seed;
	const char *policy;
	const char *kind;

	if (sheet->values[SHEET_CODE]) {
		fail(error, "it was set for a class, so only its teacher can grade it, with "
			    "--roster and --secret");
		return NULL;
	}
	if (!settle("seed", request->seed, sheet->values[SHEET_SEED], &seed, error) ||
	    !settle("policy", last_word(request->policies), sheet->values[SHEET_POLICY], &policy,
		    error) ||
	    !settle("exercise", request->exercise, sheet->values[SHEET_EXERCISE], &kind, error) ||
	    !(seed || fail(error, "it lacks its line 'seed ='; pass --seed")) ||
	    !choose_exercise(kind, policy, &chosen, error) || !can_grade(lab, chosen.kind, error))
		return NULL;
	return exercise_new(seed, &chosen, error);
}

static bool grade_one(const struct lab *lab, const char *path, GError **error)
{
	struct sheet *sheet = sheet_read(path, error);
	struct exercise *exercise = sheet ? exercise_of(lab, sheet, error) : NULL;
	struct grade grade = { 0 };
	bool ok = exercise != NULL;

	if (sheet && !exercise)
		g_prefix_error(error, "%s: ", path);
	if (ok && sheet->stray_line && exercise->request.kind != EXERCISE_PLUGIN)
		ok = fail(error, "%s:%u: a line starts with its step, from 1 to %u", path,
			  sheet->stray_line, exercise->count);
	ok = ok && grade_sheet(&grade, sheet, exercise, &lab->workshop, error);
	if (ok)
		show(lab, exercise, NULL, &grade, path);
	grade_clear(&grade);
	exercise_free(exercise);
	sheet_free(sheet);
	return ok;
}

/* One unreadable sheet does not hold up the others. */
static bool grade_each(const struct lab *lab)
{
	bool ok = true;

	for (const char *const *path = lab->request->operands; *path; path++) {
		g_autoptr(GError) error = NULL;

		if (!grade_one(lab, *path, &error)) {
			remark(lab->request->on_remark, "%s", error->message);
			ok = false;
		}
	}
	return ok;
}

static bool grade_class(const struct lab *lab, struct class *class, GError **error)
{
	static void (*const views[])(const struct class *,
				     GString *) = { [FORMAT_TABLE] = class_report_table,
						    [FORMAT_JSON] = class_report_json,
						    [FORMAT_CSV] = class_report_csv };
	const struct request *request = lab->request;
	g_autoptr(GPtrArray) strays = g_ptr_array_new_with_free_func(g_free);

	if (!can_grade(lab, class->students->exercise->request.kind, error) ||
	    !class_grade(class, request->operands, &lab->workshop, request->on_progress, strays,
			 error))
		return false;
	views[lab->format](class, lab->out);

	g_autoptr(GPtrArray) findings = class_findings(class);

	for (guint i = 0; lab->format == FORMAT_CSV && i < findings->len; i++)
		remark(request->on_remark, "%s", (const char *)findings->pdata[i]);
	for (guint i = 0; i < strays->len; i++)
		remark(request->on_remark, "Not graded: %s.", (const char *)strays->pdata[i]);
	return !strays->len;
}

static bool of_class(const struct lab *lab, GError **error)
{
	const struct request *request = lab->request;
	struct exercise_request chosen;

	if (!request->roster || !request->secret || !*request->secret || request->seed ||
	    (request->output != NULL) + request->key + request->grade != 1 ||
	    !request->grade != !request->operands)
		return fail(error, "for a class, lab takes --roster and --secret, and then -o DIR, "
				   "--key, or --grade and sheets");
	if (!choose_exercise(request->exercise, last_word(request->policies), &chosen, error))
		return false;
	chosen.is_balanced = true;

	g_auto(GStrv) ids =
		class_list_read(request->roster, request->id_column, request->on_remark, error);
	struct class *class = ids ? class_new(ids, request->secret, &chosen) : NULL;
	const bool ok = class &&
			(request->grade ? grade_class(lab, class, error)
					: request->key || class_write_sheets(class, request->output,
									     error));

	for (uint32_t i = 0; ok && request->key && i < class->count; i++)
		show(lab, class->students[i].exercise, class->students[i].id, NULL, NULL);
	if (ok && request->output)
		remark(request->on_remark,
		       "Sheets in %s: %u. Keep the secret, as grading needs it.", request->output,
		       class->count);
	class_free(class);
	return ok;
}

static bool for_practice(const struct lab *lab, GError **error)
{
	const struct request *request = lab->request;

	if (request->key && request->grade)
		return fail(error, "give --key or --grade, and not both");
	if (request->grade ? !request->operands : !request->seed || request->operands)
		return fail(error, "lab takes --seed, --roster, or --grade and sheets; see "
				   "'ibpbsim lab --help'");
	return request->grade ? grade_each(lab) : set_one(lab, error);
}

bool perform_lab(const struct request *request, enum format format, GString *out, GError **error)
{
	const enum lab_view view = request->grade ? LAB_GRADE : request->key ? LAB_KEY : LAB_SHEET;
	g_autoptr(Table) table = format == FORMAT_TABLE ? NULL : lab_table_new(view);
	const struct lab lab = {
		request, format, view, table, { builtin_headers->text, !request->unconfined }, out
	};
	const bool is_for_class =
		request->roster || request->secret || request->output || request->id_column;
	const bool ok = (is_for_class ? of_class : for_practice)(&lab, error);

	if (format == FORMAT_JSON && table->rows)
		table_json_alone(table, "steps", out);
	else if (format == FORMAT_CSV && table->rows)
		table_csv(table, out);
	return ok;
}
