/* The published figures, with the tolerances stated here and not in the file under test. */
#include "tests/support/command.h"

static double simulated(struct run run, const char *name)
{
	const char *value = query(run, formatted("SELECT value ->> 'simulated' FROM json_each(?1, "
						 "'$.figures') WHERE value ->> 'name' LIKE '%s'",
						 name));

	cr_assert_str_not_empty(value, "%s", name);
	return g_ascii_strtod(value, NULL);
}

Test(validate, the_predictions_come_near_what_was_published)
{
	const struct run run = ibpbsim("validate --format json");

	cr_assert_eq(run.status, 0, "%s", run.err);
	cr_expect_float_eq(simulated(run, "%A4%sandbox%"), 55.67, 0.15 * 55.67);
	cr_expect_float_eq(simulated(run, "%i3%flagged"), 9.59, 0.20 * 9.59);
	cr_expect_float_eq(simulated(run, "Audio%: barriers"), 0.9, 0.1);
	cr_expect_float_eq(simulated(run, "Audio%RFC"), 0.45, 0.05);
	cr_expect_float_eq(simulated(run, "%Zen 3%syscall loop"), 212, 0.05 * 212);
	cr_expect_float_eq(simulated(run, "%C1 for half%"), (7.8 + 10.4) / 2, 0.1);
	expect_text(run, "out of model, and simulated",
		    query(run, "SELECT count(*), count(value ->> 'simulated') FROM json_each(?1, "
			       "'$.figures') WHERE value ->> 'basis' = 'out of model'"),
		    "6|0");
}

static struct run validate_one(const char *lines, const char *format)
{
	return ibpbsim(
		"validate %s --format %s",
		scratch_file("my.figures",
			     formatted("[x]\nname = x\nsource = x\nbasis = predicted\nmeasure = "
				       "lost_percent\nrun = audio --policy prctl\n%s\n",
				       lines)),
		format);
}

Test(validate, a_miss_stays_in_the_table_and_only_a_broken_tolerance_is_a_finding)
{
	const struct run miss = validate_one("published = 5", "json");
	const struct run broken = validate_one("published = 5\ntolerance = 10%", "table");

	/* 200 barriers a second of 42.1 us, whatever is published. */
	cr_expect_eq(miss.status, 0);
	expect_field(miss, "figures[0].simulated", "0.842");
	cr_expect_eq(broken.status, 1);
	expect_part(broken.out, "10%: BROKEN");
	cr_expect_eq(validate_one("tolerance = 0.8 to 0.9", "csv").status, 0);
	cr_expect_eq(validate_one("tolerance = 0.9 to 1", "csv").status, 1);
	expect_refusal(validate_one("tolerance = 10%", "json"),
		       "percentage of the published figure");
	expect_refusal(validate_one("against = audio", "json"), "needs one policy");
}
