/* Nothing is wider than the terminal, and no figure is lost on the way. */
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "tests/support/command.h"

static size_t widest_line(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	size_t widest = 0;

	for (char **line = lines; *line; line++)
		widest = MAX(widest, text_width(*line));
	return widest;
}

Test(width, a_table_wraps_its_words_and_then_repeats_its_keys)
{
	struct grid *grid = grid_new();
	g_autoptr(GString) out = g_string_new(NULL);

	page_set_width(40);
	grid_titles(grid, (const char *[]){ "key", "why", "first", "second", NULL });
	grid_left(grid, "a");
	grid_left(grid, "one two three four five six");
	grid_right(grid, "at least 1,000 ms");
	grid_right(grid, "at least 2,000 ms");
	grid_end_line(grid);
	grid_finish(grid, out);
	cr_expect_str_eq(out->str, "key  why               first\n"
				   "a    one two three     at least 1,000 ms\n"
				   "     four five six\n\n"
				   "key  second\n"
				   "a    at least 2,000 ms\n");
}

Test(width, every_help_fits_and_keeps_its_options)
{
	const struct run run = succeeding(shell(
		"for command in '' $(ibpbsim --help | sed -n 's/^  \\([a-z]*\\)  .*/\\1/p'); do\n"
		"  COLUMNS=80 ibpbsim $command --help | tee narrow\n"
		"  diff <(grep -o -- '--[a-z-]*' narrow) <(ibpbsim $command --help | grep -o -- "
		"'--[a-z-]*')\n"
		"done"));

	cr_expect_leq(widest_line(run.out), 80);
	cr_expect_leq(widest_line(shell("unset COLUMNS; ibpbsim sweep --help").out), 80);
}

Test(width, a_narrow_page_has_every_figure_of_a_wide_one)
{
	static const char *const commands[] = {
		"replay 6.12-smt-churn --cpu ryzen-3600 --by process --by pair",
		"run dpdk --set scenario.duration=10ms",
		"inspect containers",
		"explain --policy prctl --policy rfc-v2 --policy tight 'DISABLE, fork, >B'",
		"sweep 6.1-on-shell --threat all --cpu ryzen-3600 --db a.db",
		"lab --seed 1 --key",
		"list policies profiles options families",
	};

	for_each_case(command, commands) {
		for (uint32_t width = 50; width <= 80; width += 30) {
			const struct run run = succeeding(shell(
				"figures() { grep -oE '[0-9][0-9,.]*[0-9]|[0-9]' | sort -u; }\n"
				"COLUMNS=%u ibpbsim %s | tee narrow\n"
				"diff <(figures < narrow) <(ibpbsim %s | figures) >&2",
				width, *command, *command));

			cr_expect_leq(widest_line(run.out), width, "%s", run.out);
			cr_expect(widest_line(run.err) <= width || strstr(*command, "sweep"), "%s",
				  run.err);
		}
	}
}

Test(width, a_broken_command_can_still_be_pasted)
{
	g_autoptr(GString) out = g_string_new(NULL);

	page_set_width(40);
	command_within(out, 40,
		       "printf '%s|' --boot 'one two three four' --tree linux-source-7.3 'fork, "
		       "DISABLE, >B0, exec, >A0, thread, >A1'");
	cr_expect_leq(widest_line(out->str), 40);
	cr_expect_str_eq(replaced(shell("%s", out->str).out, "\n +", " "),
			 "--boot|one two three four|--tree|linux-source-7.3|fork, DISABLE, >B0, "
			 "exec, >A0, thread, >A1|");
}
