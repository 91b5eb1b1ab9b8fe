#include "sim/setup/request.h"
#include "tests/support/command.h"

#define STEPS "SELECT %s FROM json_each(?1, '$.steps')"

/*
 * Students who believe one wrong thing, written apart from the program's own. Under prctl the rule
 * is: a barrier between two processes if either is flagged.
 */
static const char *sheet_of(const char *seed, const char *belief)
{
	const char *sheet = ibpbsim("lab --seed %s", seed).out;
	g_auto(GStrv) lines = g_strsplit(sheet, "\n", -1);
	g_autoptr(GString) answered = g_string_new(NULL);
	const char *last = strstr(sheet, " has just been") - 2;

	for (char **line = lines; *line; line++) {
		const char *comment = g_str_has_suffix(*line, "= ") ? *line : NULL;
		const char *next =
			comment && strstr(comment, "switch to") ? strstr(*line, "to ") + 3 : NULL;
		bool barrier =
			comment && strstr(comment, "exec") && g_str_equal(belief, "exec-flushes");

		if (comment && strstr(comment, "idle") && g_str_equal(belief, "idle-forgets"))
			last = "?0";
		if (next) {
			const bool leaves = strstr(sheet, formatted("%c is flagged", *last)) &&
					    !g_str_equal(belief, "only-incoming-counts");
			const size_t identity =
				g_str_equal(belief, "threads-are-processes") ? 2 : 1;

			barrier = strncmp(last, next, identity) != 0 &&
				  (leaves || strstr(sheet, formatted("%c is flagged", *next)));
			last = next;
		}
		g_string_append_printf(answered, "%s\n",
				       comment ? replaced(*line, "=", barrier ? "= yes" : "= no")
					       : *line);
	}
	return scratch_file("sheet", answered->str);
}

Test(lab, each_misconception_is_caught_and_named_on_every_sheet)
{
	static const char *const beliefs[] = { "idle-forgets", "threads-are-processes",
					       "only-incoming-counts", "exec-flushes" };

	for (uint32_t seed = 1; seed <= 6; seed++) {
		expect_part(ibpbsim("lab --grade %s", sheet_of(formatted("%u", seed), "")).out,
			    "14 of 14 right");
		for_each_case(belief, beliefs) {
			const char *sheet = sheet_of(formatted("%u", seed), *belief);
			const struct run grade = ibpbsim("lab --grade %s --format json", sheet);

			cr_expect_str_eq(
				query(grade,
				      formatted(STEPS " WHERE value ->> 'verdict' != 'right'",
						"DISTINCT value ->> 'misconceptions'")),
				*belief);
			cr_expect_str_neq(shell("grep -c '= yes' %s", sheet).out, "6\n",
					  "%s reaches the right total", *belief);
		}
	}
}

Test(lab, exercises_differ_and_are_equally_hard)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t seed = 0; seed < 60; seed++) {
		const struct run key = ibpbsim("lab --seed %u --policy %s --key --format json",
					       seed / 2, seed % 2 ? "rfc-v2" : "prctl");

		cr_expect_str_eq(query(key, formatted(STEPS, "count(*), sum(value ->> 'ibpb'), "
							     "sum(value ->> 'trap_for' != '')")),
				 "14|6|7");
		cr_expect(g_hash_table_add(seen, (gpointer)field(key, "steps[0].sequence")));
	}
}

/* Teachers rely on this. If it fails, mend the program and not the test. */
Test(lab, a_seed_gives_the_same_exercise_in_every_release)
{
	expect_field(ibpbsim("lab --seed 1042 --format json"), "steps[0].sequence",
		     "B=flagged, C=plain, D=flagged, >B0, thread, >idle, >B0, >D0, >idle, >D0, "
		     "exec, >C0, >A0, >D0, >B0, >B1, >A0, >B0, >B1");
	expect_field(ibpbsim("lab --seed 1042 --policy rfc-v2 --format json"), "steps[0].sequence",
		     "B=sandbox, C=flagged, D=protect, >B0, thread, >B1, >B0, >A0, >B0, >idle, "
		     ">C0, >idle, >C0, >B0, >D0, exec, >B1, >A0, >C0");
	cr_expect_str_eq(ibpbsim("lab --seed ' GRUPP\u00c9  7'").out,
			 ibpbsim("lab --seed 'gruppe\u0301 7'").out);
}

Test(lab, the_key_is_what_explain_says_and_the_sheet_has_none_of_it)
{
	const struct run key = ibpbsim("lab --seed 7 --policy rfc-v2 --key --format json");
	const struct run explained = ibpbsim("explain --policy rfc-v2 --format json '%s'",
					     field(key, "steps[0].sequence"));

	/* The start, three declarations, a switch and a thread come first. */
	cr_expect_str_eq(query(key, formatted(STEPS, "value ->> 'ibpb'")),
			 query(explained, formatted(STEPS " WHERE key >= 6",
						    "value ->> '$.policies[0].ibpb'")));
	cr_expect_null(strstr(ibpbsim("lab --seed 7 --format json").out, "ibpb"));
}

Test(lab, a_class_is_graded_past_a_bad_sheet)
{
	const struct run run =
		shell("ibpbsim lab --seed a > blank; sed s,^.3,15, blank > bad\n"
		      "sed -E 's,^ 1.*=,& perhaps,; s,^ 2.*=,& Yes. I think so,' blank > vague\n"
		      "ibpbsim lab --grade bad blank vague");

	cr_expect_eq(run.status, 2);
	expect_part(run.err, "bad:20: a line starts with its step");
	cr_expect(g_regex_match_simple(" 1 .*unreadable .*\n 2 .* yes ", run.out, 0, 0), "%s",
		  run.out);
	expect_part(run.out, "blank: 0 of 14 right");
	expect_part(run.out, "unanswered");
	expect_refusal(shell("ibpbsim lab --seed b --grade blank"),
		       "blank: its seed is 'a', not 'b'");
	expect_refusal(ibpbsim("lab"), "lab takes --seed");
	expect_refusal(ibpbsim("lab --seed 'a #b'"), "a seed is a number or a name");
	expect_refusal(ibpbsim("lab --seed 1 --policy on"), "choose from: prctl, rfc-v2");
}

Test(help, every_command_has_an_example_and_every_built_in_name_a_line)
{
	const struct run help = succeeding(shell(
		"for command in $(ibpbsim --help | sed -n 's/^  \\([a-z]*\\)  .*/\\1/p'); do\n"
		"  ibpbsim $command --help | grep -A1 ^Example: | grep -q \"ibpbsim $command\"; "
		"echo\n"
		"done | wc -l"));

	cr_expect_str_eq(help.out, formatted("%d\n", COMMANDS));
	cr_expect_str_eq(
		formatted("%s\n", query(ibpbsim("list profiles scenarios traces --format json"),
					"SELECT count(*) FROM json_each(?1, '$.items') WHERE value "
					"->> 'about' GLOB '[A-Z]* *'")),
		shell("ls $TOP/{models/profiles/*,scenarios/*.scenario,scenarios/traces/*.zst} | "
		      "wc -l")
			.out);
}
