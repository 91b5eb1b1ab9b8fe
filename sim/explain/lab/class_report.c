#include "sim/explain/lab/class_report.h"

#include "sim/base/grid.h"
#include "sim/base/table_report.h"
#include "sim/base/text.h"
#include "sim/explain/lab/lab_report.h"

static uint32_t believers(const struct class *class, enum misconception belief)
{
	uint32_t count = 0;

	for (const struct student *each = class->students; each < class->students + class->count;
	     each++)
		count += grade_beliefs(&each->grade, each->exercise) >> belief & 1;
	return count;
}

GPtrArray *class_findings(const struct class *class)
{
	GPtrArray *findings = g_ptr_array_new_with_free_func(g_free);
	uint32_t counts[STUDENT_STATUSES] = { 0 };
	uint32_t marks = 0;

	for (const struct student *each = class->students; each < class->students + class->count;
	     each++) {
		counts[each->status]++;
		marks += each->status == STUDENT_GRADED ? grade_score(&each->grade, each->exercise)
							: 0;
	}
	g_ptr_array_add(findings,
			g_strdup_printf("Sheets: %u graded, %u unclear, %u copied and %u missing.",
					counts[STUDENT_GRADED], counts[STUDENT_UNCLEAR],
					counts[STUDENT_COPIED], counts[STUDENT_MISSING]));
	if (counts[STUDENT_GRADED])
		g_ptr_array_add(
			findings,
			g_strdup_printf("The graded sheets have a mean of %.1f marks out of %u.",
					(double)marks / counts[STUDENT_GRADED],
					exercise_marks(class->students->exercise)));
	if (counts[STUDENT_GRADED] && !class->is_confirmed)
		g_ptr_array_add(findings, g_strdup("No sheet has kept its code or its questions, "
						   "so nothing shows that --secret is the right "
						   "one. If it is not, these marks are wrong."));
	if (counts[STUDENT_UNCLEAR])
		g_ptr_array_add(findings,
				g_strdup("An unclear sheet's score counts only its clear answers. "
					 "Read its note, and add what it has earned."));
	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++) {
		g_autofree char *students =
			text_quantity(believers(class, belief), "student", "students");

		if (believers(class, belief))
			g_ptr_array_add(findings,
					g_strdup_printf("%s answered as if %s. %s", students,
							misconceptions[belief].belief,
							misconceptions[belief].truth));
	}
	return findings;
}

void class_report_table(const struct class *class, GString *out)
{
	g_autoptr(GPtrArray) findings = class_findings(class);
	struct grid *grid = grid_new();

	grid_titles(grid, (const char *[]){ "id", "score", "status", "note", NULL });
	for (const struct student *each = class->students; each < class->students + class->count;
	     each++) {
		g_autofree char *beliefs =
			beliefs_text(grade_beliefs(&each->grade, each->exercise), true);

		grid_left(grid, each->id);
		grid_take_right(grid, g_strdup_printf("%u of %u",
						      grade_score(&each->grade, each->exercise),
						      exercise_marks(each->exercise)));
		grid_left(grid, student_status_names[each->status]);
		grid_take_left(grid, g_strstrip(g_strjoin(" ", each->note->str, beliefs, NULL)));
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	g_string_append_c(out, '\n');
	for (guint i = 0; i < findings->len; i++)
		paragraph(out, "- ", "%s", (const char *)findings->pdata[i]);
}

static struct table *table_of(const struct class *class)
{
	static const char *const columns[] = { "id",	 "score",	   "maximum",
					       "status", "misconceptions", "note",
					       "sheet" };
	struct table *table = table_new();

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		table_add_column(table, columns[i]);
	for (const struct student *each = class->students; each < class->students + class->count;
	     each++) {
		table_add_text(table, each->id);
		table_add_cell(table, NULL, grade_score(&each->grade, each->exercise));
		table_add_cell(table, NULL, exercise_marks(each->exercise));
		table_add_text(table, student_status_names[each->status]);
		table_take_text(table,
				beliefs_text(grade_beliefs(&each->grade, each->exercise), true));
		table_add_text(table, each->note->str);
		table_add_text(table, each->sheet);
	}
	return table;
}

void class_report_json(const struct class *class, GString *out)
{
	g_autoptr(Table) table = table_of(class);
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	table_json(table, "students", &json);
	json_open_object(&json, "misconceptions");
	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		if (class->students->exercise->misled[belief])
			json_count(&json, misconceptions[belief].name, believers(class, belief));
	json_close_object(&json);
	json_close_object(&json);
}

void class_report_csv(const struct class *class, GString *out)
{
	g_autoptr(Table) table = table_of(class);

	table_csv(table, out);
}
