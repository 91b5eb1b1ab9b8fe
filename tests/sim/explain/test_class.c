/* The lab for a class: rosters, sheets as they are handed in, and the further kinds of exercise. */
#include <string.h>

#include "sim/explain/lab/sheet.h"
#include "tests/support/command.h"

#define LAB "ibpbsim lab --roster roster --secret 'open sesame'"
#define STUDENTS(columns) "SELECT " columns " FROM json_each(?1, '$.students')"
#define OF(key) "json_extract(value, '$." key "')"

enum {
	QUESTIONS = 14
};

Test(class, an_answer_is_taken_only_if_it_is_clear)
{
	static const char *const answers[][24] = {
		[ANSWER_YES] = { "yes", "Y", "yes?", "(yes)", "**yes**", "I think yes",
				 "Yes, as B is flagged", "IBPB", "yes because no flag is lost",
				 "_yes_", "Answer: yes", "1" },
		[ANSWER_NO] = { "no", "No.", "no IBPB", "`no`", "none", "no, the same mm",
				"I think no", "no\nThanks, Ana", "0" },
		[ANSWER_UNCLEAR] = { "no idea", "No, no idea", "yes/no", "yes or no", "n/a", "?",
				     "maybe", "maybe yes", "no wait yes", "yes... no", "~~yes~~ no",
				     "IBPB is not needed", "yes, no IBPB", "not sure", "no change",
				     "IBPB: none", "IBPB (not issued)", "IBPB = 0",
				     "yes, actually not" },
	};

	for (size_t meaning = 0; meaning < G_N_ELEMENTS(answers); meaning++)
		for (const char *const *answer = answers[meaning]; *answer; answer++)
			cr_expect_eq(answer_in_words(*answer), meaning, "%s", *answer);
}

/*
 * Solves a sheet by the lab's own rule, apart from the program: a barrier between two processes if
 * either is flagged.
 */
static const char *solved(const char *sheet, bool idle_forgets, const char *line_format)
{
	g_auto(GStrv) lines = g_strsplit(sheet, "\n", -1);
	g_autoptr(GString) out = g_string_new(NULL);
	const char *last = strstr(sheet, " has just been") - 2;
	uint32_t number = 0;

	for (char **line = lines; *line; line++) {
		const char *to = strstr(*line, "switch to ");
		const char *next = to ? to + strlen("switch to ") : last;
		const bool barrier =
			*next != *last && (strstr(sheet, formatted("%c is flagged", *last)) ||
					   strstr(sheet, formatted("%c is flagged", *next)));

		if (!g_str_has_suffix(*line, "= ")) {
			g_string_append(out, strstr(line_format, "LINE") ? formatted("%s\n", *line)
									 : "");
			continue;
		}
		last = idle_forgets && strstr(*line, "idle") ? "?" : next;
		g_string_append(out, replaced(replaced(replaced(line_format, "LINE", *line),
						       "NUMBER", formatted("%u", ++number)),
					      "WORD", barrier ? "yes" : "no"));
	}
	return formatted("%s", out->str);
}

static const char *sheet_of(uint32_t id)
{
	return file_text(scratch_path(formatted("sheets/s%u.txt", id)));
}

static const char *plainly_solved(uint32_t id)
{
	return solved(sheet_of(id), false, "LINEWORD\n");
}

static const char *handed_in(uint32_t id)
{
	static const char *const line_formats[] = {
		"LINEWORD\n",
		"LINEWORD, because the CPU's token says\nso, as we saw in 2 of the lectures\n",
		"LINE\nWORD\n",
		"NUMBER. WORD\n",
		"LINEWORD?\n",
		"LINE(WORD)\n",
		"LINE**WORD**\n",
		"LINEI think WORD\n",
		"NUMBER) WORD ",
		"> LINE\n\nWORD\n\n",
		"NUMBER WORD, ",
		"NUMBER,WORD\n",
	};
	const char *sheet =
		solved(sheet_of(id), false, line_formats[id % G_N_ELEMENTS(line_formats)]);

	switch (id / 10) {
	case 1:
		return formatted("Name: Ana\nDate: 30.12.2026\n%s\nThanks, and no worries!\nAna\n",
				 sheet);
	case 2:
		return formatted("On 30 Dec, Ana wrote:\n%s", replaced(sheet, "(?m)^", "> "));
	case 3:
		return formatted("\xef\xbb\xbf%s", replaced(sheet, "\n", "\r\n"));
	default:
		return sheet;
	}
}

static void hand_in(uint32_t id, const char *text)
{
	scratch_file(formatted("in/s%u.txt", id), text);
}

Test(class, a_roster_of_60_is_graded_rightly_however_its_sheets_are_handed_in)
{
	succeeding(shell(
		"{ echo 'Student,ID,Section'; echo '  Points Possible,,'; for i in {0..59}; do "
		"echo \"\\\"Doe, J$i\\\",s$i,1\"; done; } > roster; mkdir in; " LAB " -o sheets"));
	for (uint32_t id = 0; id < 50; id++)
		hand_in(id, handed_in(id));
	hand_in(51, plainly_solved(0));
	/* This one has put its own id and code on another's questions. */
	hand_in(52, replaced(sheet_of(52), "(?s)\\[answers].*",
			     strstr(plainly_solved(1), "[answers]")));
	hand_in(53, replaced(plainly_solved(53), "(?m)^( 3\\..*= ).*", "\\1no idea"));
	hand_in(54, solved(sheet_of(54), false, "LINEno\n"));
	hand_in(55, solved(sheet_of(55), false, "LINEyes\n"));
	hand_in(56, solved(sheet_of(56), true, "LINEWORD\n"));
	hand_in(57, sheet_of(57));
	scratch_bytes("in/s58.docx", "PK\3\4\0", 5);
	scratch_file("in/doe_renamed_by_a_site.txt", plainly_solved(59));

	const struct run run = succeeding(shell(LAB " --grade in/* --format json"));

	cr_expect_str_eq(query(run, STUDENTS("DISTINCT " OF("score") "," OF("maximum") "," OF(
					    "status")) " WHERE key < 50"),
			 "14|14|graded");
	cr_expect_str_eq(
		query(run, STUDENTS(OF("score") "," OF("status")) " WHERE key >= 50 AND key != 56"),
		"0|missing 0|copied 0|copied 13|unclear 7|graded 7|graded 0|unclear 0|unclear "
		"14|graded");
	expect_part(field(run, "students[52].note"), "the exercise of s1.");
	expect_part(field(run, "students[53].note"), "Question 3: it says 'no idea'");
	expect_field(run, "students[56].misconceptions", "idle-forgets");
	expect_field(run, "misconceptions.idle-forgets", "1");
	expect_field(run, "misconceptions.exec-flushes", "0");

	const struct run csv = shell(LAB " --grade in/* --format csv");

	cr_expect(g_str_has_prefix(csv.out, "id,score,maximum,status,"));
	expect_part(csv.err, "1 student answered as if idle forgets");
}

Test(class, answers_to_other_questions_are_not_taken_for_ones_own)
{
	scratch_file("roster", "s1\ns2\n");
	succeeding(shell(LAB " -o sheets"));
	hand_in(1, formatted("%s%s", sheet_of(1), strstr(plainly_solved(2), "[answers]")));
	expect_field(shell(LAB " --grade in/* --format json"), "students[0].score", "0");
}

Test(class, an_afterword_that_may_change_an_answer_is_left_to_the_teacher)
{
	scratch_file("roster", "s1\ns2\n");
	succeeding(shell(LAB " -o sheets"));
	hand_in(1, formatted("%s\nNo, I could not finish\n",
			     replaced(plainly_solved(1), "^(14\\..*= ).*", "\\1")));
	hand_in(2, formatted("%s\nCorrection: question 1 should be %s.\n", plainly_solved(2),
			     g_str_has_prefix(solved(sheet_of(2), false, "WORD"), "no") ? "yes"
											: "no"));
	cr_expect_str_eq(query(shell(LAB " --grade in/* --format json"),
			       STUDENTS(OF("score") "," OF("status"))),
			 "13|unclear 13|unclear");
}

Test(class, without_the_secret_there_is_no_key_and_no_grade)
{
	scratch_file("roster", "s1\ns2\n");
	succeeding(shell(LAB " -o sheets"));
	cr_expect_null(strstr(sheet_of(1), "seed"));
	cr_expect_str_neq(shell(LAB " --key").out,
			  shell("ibpbsim lab --roster roster --secret other --key").out);
	expect_refusal(shell("ibpbsim lab --grade sheets/s1.txt"), "only its teacher can grade it");
	expect_refusal(shell("ibpbsim lab --roster roster --secret other --grade sheets/*"),
		       "give the same --secret");
	expect_part(shell("echo '1. no' > s1.txt; " LAB " --grade s1.txt").out,
		    "nothing shows that --secret");
	expect_refusal(shell("ibpbsim lab --roster roster --key"), "takes --roster and --secret");
	succeeding(shell(LAB " -o sheets; echo '1. yes' >> sheets/s2.txt"));
	expect_refusal(shell(LAB " -o sheets"), "sheets/s2.txt");

	const struct run stray = shell("echo '1. no' > who.txt; " LAB " --grade sheets/* who.txt");

	cr_expect_eq(stray.status, 2);
	expect_part(stray.err, "who.txt is not named for anybody");
	expect_part(stray.out, "s2");
}

Test(class, a_roster_is_read_as_gradebooks_write_it_or_refused)
{
	static const struct {
		const char *text;
		const char *ids;
	} cases[] = {
		{ "# group 1\n7\n\n 8 \n", "7 8" },
		{ "\xef\xbb\xbfID\r\n7\r\n8\r\n", "7 8" },
		{ "Spring term\n\nFirst name;Last name;ID number\nA;\"B; jr\";7\n;;\nC;D;8\n",
		  "7 8" },
		{ "\"Last Name\"\t\"Username\"\t\"Student ID\"\n\"B\"\t\"b\"\t\"7\"\n", "7" },
		{ "7,\n8,\n", "7 8" },
		{ "```\nid,marks\n7.0,3\n8.0,4\nTotal,7\n```\n", "7 8" },
		{ "7\nname\nlogin\n", "7 name login" },
		{ "a,7\nb,8\n", "!--id-column" },
		{ "7\n8\n7\n", "!row 3: the id '7' is there twice" },
		{ "../7\n", "!cannot name a sheet" },
		{ "id,name\n1.23457E+11,a\n", "!a spreadsheet has rounded" },
		{ "id,name\n", "!lists no student" },
	};

	for_each_case(each, cases) {
		scratch_file("roster", each->text);

		const struct run run = shell(LAB " --key --format json");

		if (*each->ids == '!')
			expect_refusal(run, each->ids + 1);
		else
			expect_text(run, each->text,
				    query(run, "SELECT DISTINCT " OF(
						       "seed") " FROM json_each(?1, '$.steps')"),
				    each->ids);
	}
	scratch_file("roster", "Name,Matrikel\na,7\n");
	expect_field(shell(LAB " --id-column matrikel --key --format json"), "steps[0].seed", "7");
}

Test(class, one_answer_throughout_earns_at_most_half_the_marks)
{
	static const char *const tries[][2] = {
		{ "barriers", "yes" },
		{ "barriers", "no" },
		{ "barriers --policy rfc-v2", "no" },
		{ "exposed", "yes" },
		{ "exposed", "no" },
		{ "break", "B=plain, C=plain, DISABLE, >B0" },
	};

	succeeding(shell("seq 20 > roster"));
	for_each_case(each, tries) {
		const struct run run = succeeding(
			shell("rm -rf d; " LAB " --exercise %s -o d; sed -i 's/= $/= %s/' d/*\n" LAB
			      " --exercise %s --grade d/* --format json",
			      (*each)[0], (*each)[1], (*each)[0]));

		expect_text(run, (*each)[0],
			    query(run, STUDENTS("DISTINCT 2 * " OF("score") " <= " OF(
					       "maximum") "," OF("status"))),
			    "1|graded");
	}
}

/*
 * The engine's own shadow predictor judges a plug-in that issues just the sheet's barriers. The
 * second thread has to be made first, so one more barrier brings the CPU back to a clean start.
 */
Test(exercise, who_is_exposed_is_what_the_engine_says)
{
	for (uint32_t seed = 0; seed < 3; seed++) {
		const char *sheet = ibpbsim("lab --exercise exposed --seed %u", seed).out;
		const struct run key =
			ibpbsim("lab --exercise exposed --seed %u --key --format json", seed);
		const char sandbox = strstr(sheet, " is a sandbox")[-1];
		const char protected = strstr(sheet, " is protected")[-1];
		g_autoptr(GString) steps = g_string_new(
			formatted("%c=sandbox, %c=protect, %c=plain, >%c0, thread, >A0", sandbox,
				  protected, 'B' + 'C' + 'D' - sandbox - protected, protected));
		uint32_t loads = 3; /* of A, of the protected process, and of A again */
		uint32_t barriers = 1U << (loads - 1);
		char last = 'A';

		for (uint32_t i = 0; i < QUESTIONS; i++) {
			const char *text = field(key, formatted("steps[%u].text", i));
			const char *task = strrchr(text, ' ') + 1;

			barriers |= (uint32_t)(strstr(text, "barrier") != NULL) << loads;
			loads += *task != last;
			last = *task;
			g_string_append_printf(steps, "%s, >%s",
					       strstr(text, "idle") ? ", >idle" : "", task);
		}
		scratch_file("p.c", formatted("#include <ibpbsim/policy.h>\n"
					      "static void at(struct ibpb_call *c) { c->barrier = "
					      "%uU >> c->cpu->own++ & 1; }\n"
					      "const struct ibpb_policy ibpb_plugin = { 2, \"p\", "
					      ".switch_mm = at };\n",
					      barriers));

		const struct run run =
			succeeding(shell("cc -shared -fPIC -I $TOP/sim/include p.c -o p.so; "
					 "ibpbsim explain --policy ./p.so --format json '%s'",
					 steps->str));
		const char *exposed = query(
			run,
			"SELECT iif(value ->> '$.policies[0].exposed', 'yes', 'no') "
			"FROM json_each(?1, '$.steps') WHERE value ->> 'step' GLOB '>[A-D][01]'");
		const char *answers =
			query(key, "SELECT value ->> 'answer' FROM json_each(?1, '$.steps')");

		cr_expect(g_str_has_suffix(exposed, answers), "%s: '%s', not '%s'", steps->str,
			  exposed, answers);
	}
}

Test(exercise, a_sequence_earns_its_mark_only_by_the_gap_that_is_asked_for)
{
	for (uint32_t seed = 0; seed < 8; seed++) {
		const struct run key =
			ibpbsim("lab --exercise break --seed %u --key --format json", seed);
		g_autoptr(GString) right = g_string_new(NULL);
		g_autoptr(GString) padded = g_string_new(NULL);

		for (uint32_t i = 0; i < 4; i++) {
			const char *answer = field(key, formatted("steps[%u].answer", i));

			g_string_append_printf(
				right, "%u. %s\n", i + 1,
				replaced(answer, ", >", seed % 2 ? ",\n>" : ",\n> "));
			g_string_append_printf(padded, "%u. %s, exec\n", i + 1, answer);
		}
		expect_part(
			ibpbsim("lab --exercise break --seed %u --grade %s", seed,
				scratch_file("r", formatted("%sBest wishes\nAna\n", right->str)))
				.out,
			"4 of 4");
		expect_part(ibpbsim("lab --exercise break --seed %u --grade %s", seed,
				    scratch_file("p", padded->str))
				    .out,
			    "0 of 4");
	}
	expect_part(ibpbsim("lab --exercise break --seed 1 --grade %s",
			    scratch_file("v", "1. fork, DISABEL, >B\n"))
			    .out,
		    "unreadable");
}

/*
 * The first remembers whether the last process was flagged, and whether another has run since the
 * barrier.
 */
Test(exercise, a_plug_in_earns_marks_for_having_no_gap_and_for_its_budget)
{
	static const char *const rules[] = {
		"const bool other = cpu->last_mm != call->mm; cpu->own |= other;"
		"call->barrier = (is_flagged && cpu->own) || (other && cpu->last_bits);"
		"if (call->barrier) cpu->own = cpu->last_bits = 0; cpu->last_bits |= is_flagged;",
		"call->barrier = true;",
		"call->barrier = false;",
		"call->barrier = ;",
	};

	succeeding(shell("printf 's%%d\\n' 0 1 2 3 > roster; mkdir in; " LAB
			 " --exercise plugin -o sheets"));
	for (uint32_t id = 0; id < G_N_ELEMENTS(rules); id++)
		hand_in(id, formatted("Name: Ana\n%s\nThanks!\n",
				      replaced(sheet_of(id), "call->barrier = is_flagged.*;",
					       rules[id])));

	const struct run run =
		succeeding(shell(LAB " --exercise plugin --grade in/* --format json"));

	cr_expect_str_eq(query(run, STUDENTS(OF("score") "," OF("maximum") "," OF("status"))),
			 "3|3|graded 1|3|graded 0|3|graded 0|3|unclear");
	expect_part(field(run, "students[3].note"), "it does not compile");
}

Test(exercise, explain_takes_a_sheets_own_words)
{
	cr_expect_str_eq(
		ibpbsim("explain 'B=flagged, switch to B0, B0 calls exec, the CPU goes idle'").out,
		ibpbsim("explain 'B=flagged, >B0, exec, >idle'").out);
	expect_refusal(ibpbsim("explain 'B=flagged, B0 calls exec'"), "only the running task");
}
