#include "sim/explain/lab/lab_report.h"

#include <math.h>

#include "sim/base/grid.h"
#include "sim/base/text.h"

static const char *const verdict_names[] = { [ANSWER_MISSING] = "unanswered",
					     [ANSWER_UNREADABLE] = "unreadable",
					     [ANSWER_WRONG] = "wrong",
					     [ANSWER_RIGHT] = "right" };

static const char *yes_or_no(stepset yes, uint32_t question)
{
	return yes >> question & 1 ? "yes" : "no";
}

char *beliefs_text(uint32_t beliefs, bool by_name)
{
	GString *text = g_string_new(NULL);

	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		if (beliefs >> belief & 1)
			g_string_append_printf(text, "%s%s",
					       !text->len ? ""
					       : by_name  ? " "
							  : ", or ",
					       by_name ? misconceptions[belief].name
						       : misconceptions[belief].belief);
	return g_string_free(text, FALSE);
}

static uint32_t trapped_at(const struct exercise *exercise, uint32_t step)
{
	uint32_t beliefs = 0;

	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		beliefs |= (exercise->misled[belief] >> step & 1) << belief;
	return beliefs;
}

static char *subject_of(const struct exercise *exercise)
{
	return exercise->request.kind == EXERCISE_BARRIERS
		       ? g_strconcat("under ", exercise->request.policy, NULL)
		       : g_strconcat("exercise ", exercise_names[exercise->request.kind], NULL);
}

static char *key_reason(const struct exercise *exercise, uint32_t question)
{
	g_autofree char *traps = beliefs_text(trapped_at(exercise, question), true);
	const char *reason = exercise->questions[question].reason;
	g_autoptr(GString) list = g_string_new(traps);

	g_string_replace(list, " ", " and ", 0);
	return *traps ? g_strdup_printf("%s (a trap for %s)", reason, list->str) : g_strdup(reason);
}

void lab_report_key(const struct exercise *exercise, const char *id, GString *out)
{
	static const char *const titles[EXERCISE_KINDS][5] = {
		[EXERCISE_BARRIERS] = { "", "step", "IBPB", "reason" },
		[EXERCISE_EXPOSED] = { "", "step", "exposed", "reason" },
		[EXERCISE_BREAK] = { "", "question", "one answer" },
		[EXERCISE_PLUGIN] = { "", "aim", "how" },
	};
	g_autofree char *subject = subject_of(exercise);
	struct grid *grid = grid_new();

	paragraph(out, "", "The key to %s %s, %s", id ? "the sheet of" : "seed",
		  id ? id : exercise->seed, subject);
	grid_titles(grid, titles[exercise->request.kind]);
	for (uint32_t i = 0; i < exercise->count; i++) {
		grid_take_right(grid, text_count(i + 1));
		grid_left(grid, exercise->questions[i].text);
		if (takes_yes_or_no(exercise))
			grid_left(grid, yes_or_no(exercise->yes, i));
		grid_take_left(grid, key_reason(exercise, i));
		grid_end_line(grid);
	}
	grid_finish(grid, g_string_append_c(out, '\n'));
	if (!exercise->sequence)
		return;

	const bool is_plugin = exercise->request.kind == EXERCISE_PLUGIN;
	g_autofree char *command =
		text_command((char *[]){ (char *)"explain", (char *)"--policy",
					 (char *)(is_plugin ? "tight" : exercise->request.policy),
					 exercise->sequence, NULL });

	g_string_append(out, is_plugin ? "\nThis shows each barrier of the budget:\n"
				       : "\nThese are the last steps of:\n");
	command_within(out, PROSE_WIDTH, command);
}

static char *comment_on(const struct exercise *exercise, const struct grade *grade,
			uint32_t question)
{
	g_autofree char *belief = beliefs_text(grade_diagnose(grade, exercise, question), false);

	if (grade->remarks[question])
		return g_strdup(grade->remarks[question]);
	if (grade->verdicts[question] != ANSWER_WRONG)
		return g_strdup("");
	return *belief ? g_strconcat("as if ", belief, NULL)
		       : g_strdup(exercise->questions[question].reason);
}

void lab_report_grade(const struct exercise *exercise, const struct grade *grade, const char *path,
		      GString *out)
{
	g_autofree char *subject = subject_of(exercise);
	struct grid *grid = grid_new();
	uint32_t named = 0;

	paragraph(out, "", "%s: %u of %u %s (seed %s, %s)", path, grade_score(grade, exercise),
		  exercise_marks(exercise),
		  exercise->request.kind == EXERCISE_PLUGIN ? "marks" : "right", exercise->seed,
		  subject);
	for (uint32_t i = 0; i < exercise->count; i++) {
		named |= grade_diagnose(grade, exercise, i);
		grid_take_right(grid, text_count(i + 1));
		grid_left(grid, exercise->questions[i].text);
		if (takes_yes_or_no(exercise))
			grid_left(grid, grade->verdicts[i] >= ANSWER_WRONG
						? yes_or_no(grade->yes, i)
						: "");
		grid_left(grid, verdict_names[grade->verdicts[i]]);
		grid_take_left(grid, comment_on(exercise, grade, i));
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	for (uint32_t belief = 0; belief < MISCONCEPTIONS; belief++)
		if (named >> belief & 1)
			paragraph(out, "- ", "%s", misconceptions[belief].truth);
}

struct table *lab_table_new(enum lab_view view)
{
	static const char *const columns[][6] = {
		[LAB_SHEET] = { "seed", "policy", "sequence", "step", "text" },
		[LAB_KEY] = { "ibpb", "reason", "trap_for" },
		[LAB_GRADE] = { "sheet", "verdict", "misconceptions", "score", "maximum" },
	};
	struct table *table = table_new();

	for (uint32_t part = 0; part <= view; part++)
		for (const char *const *column = columns[part]; *column; column++)
			table_add_column(table, *column);
	if (view != LAB_SHEET)
		table_add_column(table, "answer");
	table_add_column(table, "exercise");
	return table;
}

void lab_table_add(struct table *table, enum lab_view view, const struct exercise *exercise,
		   const char *id, const struct grade *grade, const char *path)
{
	const bool is_of_barriers = exercise->request.kind == EXERCISE_BARRIERS;

	for (uint32_t i = 0; i < exercise->count; i++) {
		const struct question *question = &exercise->questions[i];

		table_add_text(table, id ? id : exercise->seed);
		table_add_text(table, is_of_barriers ? exercise->request.policy : NULL);
		table_add_text(table, exercise->sequence);
		table_add_cell(table, NULL, i + 1);
		table_add_text(table, question->text);
		if (view >= LAB_KEY) {
			table_add_cell(table, NULL,
				       is_of_barriers ? (double)(exercise->yes >> i & 1)
						      : (double)NAN);
			table_add_text(table, question->reason);
			table_take_text(table, beliefs_text(trapped_at(exercise, i), true));
		}
		if (view == LAB_GRADE) {
			table_add_text(table, path);
			table_add_text(table, verdict_names[grade->verdicts[i]]);
			table_take_text(table,
					beliefs_text(grade_diagnose(grade, exercise, i), true));
			table_add_cell(table, NULL, grade_score(grade, exercise));
			table_add_cell(table, NULL, exercise_marks(exercise));
		}
		if (view != LAB_SHEET)
			table_add_text(table, takes_yes_or_no(exercise)
						      ? yes_or_no(exercise->yes, i)
					      : question->challenge ? question->reason
								    : NULL);
		table_add_text(table, exercise_names[exercise->request.kind]);
	}
}
