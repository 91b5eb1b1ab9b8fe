#include "sim/explain/lab/class.h"

#include <nettle/pbkdf2.h>
#include <string.h>

#include "sim/base/draft.h"
#include "sim/base/ledger.h"
#include "sim/base/text.h"
#include "sim/explain/lab/lab_report.h"

const char *const student_status_names[STUDENT_STATUSES] = { "missing", "copied", "unclear",
							     "graded" };

enum {
	KEY_SIZE = 32,
	CODE_LENGTH = 10,
	ROUNDS = 200000, /* so that trying a dictionary of secrets against a sheet is slow */
};

static char *keyed_hash(const uint8_t *key, const char *purpose, const char *id,
			const struct exercise_request *request)
{
	g_autofree char *plain = exercise_seed(id);
	g_autofree char *text = g_strjoin("\n", purpose, exercise_names[request->kind],
					  request->policy, plain, NULL);

	return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, KEY_SIZE, text, -1);
}

struct class *class_new(char *const *ids, const char *secret,
			const struct exercise_request *request)
{
	static const uint8_t salt[] = "ibpbsim lab";
	struct class *class = g_new0(struct class, 1);
	uint8_t key[KEY_SIZE];

	pbkdf2_hmac_sha256(strlen(secret), (const uint8_t *)secret, ROUNDS, sizeof(salt), salt,
			   KEY_SIZE, key);
	class->count = g_strv_length((GStrv)ids);
	class->students = g_new(struct student, class->count);
	for (uint32_t i = 0; i < class->count; i++) {
		g_autofree char *seed = keyed_hash(key, "seed", ids[i], request);
		g_autofree char *code = keyed_hash(key, "code", ids[i], request);

		class->students[i] =
			(struct student){ g_strdup(ids[i]), g_strndup(code, CODE_LENGTH),
					  exercise_new(seed, request, NULL),
					  .note = g_string_new(NULL) };
	}
	return class;
}

#define for_each_student(student, class)                  \
	for (struct student *student = (class)->students; \
	     student < (class)->students + (class)->count; student++)

void class_free(struct class *class)
{
	if (!class)
		return;
	for_each_student(student, class) {
		g_free(student->id);
		g_free(student->code);
		g_free(student->sheet);
		exercise_free(student->exercise);
		grade_clear(&student->grade);
		g_string_free(student->note, TRUE);
	}
	g_free(class->students);
	g_free(class);
}

bool class_write_sheets(const struct class *class, const char *folder, GError **error)
{
	static const struct output_kind never_replaced = { "blank sheet with the same questions",
							   .start = NULL };

	if (g_mkdir_with_parents(folder, 0777) != 0)
		return fail_errno(error, "make the folder", folder);
	for_each_student(student, class) {
		g_autofree char *path = g_strdup_printf("%s/%s.txt", folder, student->id);
		g_autoptr(GString) sheet = g_string_new(NULL);
		g_autofree char *earlier = NULL;

		lab_report_sheet(student->exercise, student->id, student->code, sheet);
		if (!(g_file_get_contents(path, &earlier, NULL, NULL) &&
		      g_str_equal(earlier, sheet->str)) &&
		    !draft_write(path, &never_replaced, sheet->str, error))
			return false;
	}
	return true;
}

static struct student *student_with_id(const struct class *class, const char *id)
{
	g_autofree char *wanted = id ? exercise_seed(id) : NULL;

	for_each_student(student, class) {
		g_autofree char *own = exercise_seed(student->id);

		if (g_strcmp0(own, wanted) == 0)
			return student;
	}
	return NULL;
}

/* By its file's name, with or without a suffix. */
static struct student *student_named(const struct class *class, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	char *dot = strrchr(name, '.');

	if (dot)
		*dot = '\0';

	struct student *student = student_with_id(class, name);

	if (dot)
		*dot = '.';
	return student ? student : student_with_id(class, name);
}

/* A student may have retyped or spoilt one question in seven. */
static bool is_near_enough(struct likeness likeness)
{
	return 6 * likeness.different <= likeness.same;
}

static bool has_questions_of(const struct sheet *sheet, const struct exercise *exercise)
{
	const struct likeness likeness = sheet_likeness(sheet, exercise);

	if (exercise->request.kind == EXERCISE_PLUGIN) {
		g_autofree char *schedule = text_squeezed(exercise->sequence);
		g_autofree char *content = text_squeezed(sheet->content);

		return strstr(content, schedule);
	}
	return 2 * likeness.same > exercise->count && is_near_enough(likeness);
}

static bool has_code_of(const struct sheet *sheet, const struct student *student)
{
	return sheet->values[SHEET_CODE] &&
	       g_ascii_strcasecmp(sheet->values[SHEET_CODE], student->code) == 0;
}

/* Whose exercise the sheet holds, or NULL. Its code is easy to change, so questions count more. */
static struct student *owner_of(const struct class *class, const struct sheet *sheet,
				struct student *sender)
{
	if (sender && has_questions_of(sheet, sender->exercise))
		return sender;
	for_each_student(student, class)
		if (has_code_of(sheet, student) && has_questions_of(sheet, student->exercise))
			return student;
	for_each_student(student, class)
		if (has_questions_of(sheet, student->exercise))
			return student;
	for_each_student(student, class)
		if (has_code_of(sheet, student))
			return student;
	return NULL;
}

static void note(struct student *student, enum student_status status, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
static void note(struct student *student, enum student_status status, const char *format, ...)
{
	va_list arguments;

	student->status = MIN(student->status, status);
	va_start(arguments, format);
	g_string_append_vprintf(g_string_append(student->note, student->note->len ? " " : ""),
				format, arguments);
	va_end(arguments);
}

static void note_doubts(struct student *student, const struct sheet *sheet)
{
	const struct exercise *exercise = student->exercise;
	const stepset missing = grade_questions(&student->grade, exercise, ANSWER_MISSING);

	for (uint32_t i = 0; i < exercise->count; i++)
		if (student->grade.verdicts[i] == ANSWER_UNREADABLE && student->grade.remarks[i])
			note(student, STUDENT_UNCLEAR, "Question %u: %s.", i + 1,
			     student->grade.remarks[i]);
	if (sheet->stray_line && exercise->request.kind != EXERCISE_PLUGIN)
		note(student, STUDENT_UNCLEAR,
		     "Line %u answers a question that is not on the sheet.", sheet->stray_line);
	if ((uint32_t)__builtin_popcount(missing) == exercise->count)
		note(student, STUDENT_UNCLEAR, "No answer was found.");
	else if (missing)
		note(student, STUDENT_GRADED, "Questions with no answer: %d.",
		     __builtin_popcount(missing));
}

static bool grade_student(struct student *student, const struct student *owner,
			  const struct sheet *sheet, const struct workshop *workshop,
			  GError **error)
{
	const struct likeness likeness = sheet_likeness(sheet, student->exercise);
	const bool is_foreign =
		(!owner && (sheet->values[SHEET_CODE] || sheet->values[SHEET_SEED])) ||
		(student->exercise->request.kind != EXERCISE_PLUGIN && !is_near_enough(likeness));

	if (owner && owner != student) {
		note(student, STUDENT_COPIED, "It holds the exercise of %s.", owner->id);
		return true;
	}
	if (is_foreign) {
		note(student, STUDENT_UNCLEAR,
		     "It holds questions that were not set for this student.");
		return true;
	}
	if (!grade_sheet(&student->grade, sheet, student->exercise, workshop, error))
		return false;
	note_doubts(student, sheet);
	return true;
}

struct grading {
	struct class *class;
	const struct workshop *workshop;
	GPtrArray *strays;
	uint32_t with_code; /* sheets that have one */
	uint32_t recognised;
};

/* A course's web site may rename a sheet. One that is named for nobody goes by its line `id`. */
static bool take_in(struct grading *grading, const char *path, GError **error)
{
	g_autoptr(GError) cause = NULL;
	struct sheet *sheet = sheet_read(path, &cause);
	struct student *named = student_named(grading->class, path);
	struct student *student =
		named || !sheet ? named : student_with_id(grading->class, sheet->values[SHEET_ID]);
	const struct student *owner = sheet ? owner_of(grading->class, sheet, student) : NULL;
	bool ok = true;

	grading->with_code += sheet && sheet->values[SHEET_CODE];
	grading->recognised += owner != NULL;
	if (!student) {
		g_ptr_array_add(
			grading->strays,
			cause ? g_strdup(cause->message)
			      : g_strdup_printf("%s is not named for anybody on the roster", path));
	} else if (student->sheet) {
		if (!is_same_file(student->sheet, path))
			note(student, STUDENT_UNCLEAR, "%s has this id too, and is not graded.",
			     path);
	} else {
		student->sheet = g_strdup(path);
		student->status = STUDENT_GRADED;
		if (sheet)
			ok = grade_student(student, owner, sheet, grading->workshop, error);
		else
			note(student, STUDENT_UNCLEAR, "%s.", cause->message);
	}
	sheet_free(sheet);
	return ok;
}

bool class_grade(struct class *class, const char *const *paths, const struct workshop *workshop,
		 progress_handler on_progress, GPtrArray *strays, GError **error)
{
	struct grading grading = { class, workshop, .strays = strays };
	const guint count = g_strv_length((GStrv)paths);
	uint32_t done = 0;

	/* Sheets that are named for a student go first, so that no other file takes their place. */
	for (uint32_t pass = 0; pass < 2; pass++) {
		for (const char *const *path = paths; *path; path++) {
			if ((student_named(class, *path) == NULL) != (pass == 1))
				continue;
			if (on_progress)
				on_progress((double)done++ / count);
			if (!take_in(&grading, *path, error))
				return false;
		}
	}
	class->is_confirmed = grading.recognised > 0;
	return grading.recognised || !grading.with_code ||
	       fail(error, "no sheet holds an exercise of this class; give the same --secret, "
			   "--exercise and --policy as when the sheets were written");
}
