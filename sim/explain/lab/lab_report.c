#include "sim/explain/lab/lab_report.h"

#include "sim/base/grid.h"
#include "sim/base/text.h"

static char *step_text(const struct exercise *exercise, uint32_t step)
{
	const struct move *move = &exercise->moves[step];

	if (move->kind == MOVE_IDLE)
		return g_strdup("the CPU goes idle");
	return g_strdup_printf(move->kind == MOVE_EXEC ? "%c%u calls exec" : "switch to %c%u",
			       move->target.letter, move->target.number);
}

static const char *yes_or_no(stepset barriers, uint32_t step)
{
	return barriers >> step & 1 ? "yes" : "no";
}

/* `beliefs` has a bit for each. */
static char *beliefs_text(uint32_t beliefs, bool by_name)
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

void lab_report_sheet(const struct exercise *exercise, GString *out)
{
	static const char *const roles[ROLE_COUNT] = {
		[ROLE_PLAIN] = "plain",
		[ROLE_SANDBOX] = "a sandbox",
		[ROLE_PROTECT] = "protected",
		[ROLE_FLAGGED] = "flagged (both attacker and victim)"
	};
	const struct ibpb_policy *policy = exercise->kernel->policy;

	g_string_append_printf(out, "# One CPU runs Linux under the policy %s:\n# %s.\n#\n",
			       policy->name, policy->summary);
	for (uint32_t process = 0; process < EXERCISE_PROCESSES; process++) {
		const int letter = 'A' + (int)process;

		g_string_append_printf(out, "#   Process %c is %s, and has the ", letter,
				       roles[exercise->roles[process]]);
		g_string_append_printf(out,
				       letter == exercise->threaded ? "threads %c0 and %c1.\n"
								    : "thread %c0.\n",
				       letter, letter);
	}
	g_string_append_printf(
		out,
		"#\n# %c0 has just been switched in. Does the kernel issue an IBPB at each step?\n"
		"# Write yes or no after each =, and then run: ibpbsim lab --grade FILE\n\n"
		"[exercise]\nseed = %s\npolicy = %s\n\n[answers]\n",
		exercise->threaded, exercise->seed, policy->name);
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		g_autofree char *text = step_text(exercise, step);

		g_string_append_printf(out, "%2u. %-17s = \n", step + 1, text);
	}
}

void lab_report_key(const struct exercise *exercise, GString *out)
{
	const char *policy = exercise->kernel->policy->name;
	g_autofree char *command = text_command((char *[]){
		(char *)"explain", (char *)"--policy", (char *)policy, exercise->sequence, NULL });
	struct grid *grid = grid_new();

	paragraph(out, "", "The key to seed %s, under %s", exercise->seed, policy);
	g_string_append_c(out, '\n');
	grid_titles(grid, (const char *[]){ "", "step", "IBPB", "a trap for", "reason", NULL });
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		grid_take_right(grid, text_count(step + 1));
		grid_take_left(grid, step_text(exercise, step));
		grid_left(grid, yes_or_no(exercise->barriers, step));
		grid_take_left(grid, beliefs_text(trapped_at(exercise, step), true));
		grid_left(grid, exercise->reasons[step]);
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	g_string_append_printf(out, "\nThese are the last %d steps of:\n  %s\n", EXERCISE_STEPS,
			       command);
}

static char *verdict_text(const struct exercise *exercise, const struct sheet *sheet, uint32_t step)
{
	if (!(sheet->answered >> step & 1))
		return g_strdup(sheet->unreadable >> step & 1 ? "unreadable" : "unanswered");
	return g_strdup(sheet_wrong_steps(sheet, exercise) >> step & 1 ? "wrong" : "right");
}

void lab_report_grade(const struct exercise *exercise, const struct sheet *sheet, const char *path,
		      GString *out)
{
	const stepset wrong = sheet_wrong_steps(sheet, exercise);
	struct grid *grid = grid_new();
	uint32_t named = 0;

	paragraph(out, "", "%s: %d of %d right (seed %s, under %s)", path,
		  __builtin_popcount(sheet->answered & ~wrong), EXERCISE_STEPS, exercise->seed,
		  exercise->kernel->policy->name);
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		const uint32_t beliefs = sheet_diagnose(sheet, exercise, step);
		g_autofree char *belief = beliefs_text(beliefs, false);

		named |= beliefs;
		grid_take_right(grid, text_count(step + 1));
		grid_take_left(grid, step_text(exercise, step));
		grid_left(grid,
			  sheet->answered >> step & 1 ? yes_or_no(sheet->barriers, step) : "");
		grid_take_left(grid, verdict_text(exercise, sheet, step));
		if (wrong >> step & 1)
			grid_take_left(grid, beliefs ? g_strconcat("as if ", belief, NULL)
						     : g_strdup(exercise->reasons[step]));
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
		[LAB_GRADE] = { "sheet", "verdict", "misconceptions" },
	};
	struct table *table = table_new();

	for (uint32_t part = 0; part <= view; part++)
		for (const char *const *column = columns[part]; *column; column++)
			table_add_column(table, *column);
	return table;
}

void lab_table_add(struct table *table, enum lab_view view, const struct exercise *exercise,
		   const struct sheet *sheet, const char *path)
{
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		table_add_text(table, exercise->seed);
		table_add_text(table, exercise->kernel->policy->name);
		table_add_text(table, exercise->sequence);
		table_add_cell(table, NULL, step + 1);
		table_take_text(table, step_text(exercise, step));
		if (view == LAB_SHEET)
			continue;
		table_add_cell(table, NULL, exercise->barriers >> step & 1);
		table_add_text(table, exercise->reasons[step]);
		table_take_text(table, beliefs_text(trapped_at(exercise, step), true));
		if (view == LAB_KEY)
			continue;
		table_add_text(table, path);
		table_take_text(table, verdict_text(exercise, sheet, step));
		table_take_text(table, beliefs_text(sheet_diagnose(sheet, exercise, step), true));
	}
}
