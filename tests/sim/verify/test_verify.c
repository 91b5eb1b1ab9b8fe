#include <string.h>

#include "tests/support/command.h"

/* Enough for every known gap on one CPU, in a fraction of a second. */
#define SMALL "--threads 3 --smt-tasks 1"

/* Enough for the gaps between two siblings. */
#define SMT "--threads 2"

struct known_gap {
	const char *kind;
	bool shared;
	int longest; /* the length of the sequence by which it is known */
};

static const char *cases_of(struct run run, const char *key)
{
	return query(run, formatted("SELECT value ->> '%s' FROM json_each(?1, '$.cases')", key));
}

/* From plain, flagged, sandbox and protect, to the same four. */
static const char *table_of(struct run run)
{
	static const char *const roles[] = { "plain", "flagged", "sandbox", "protect" };
	const char *table = "";

	for_each_case(from, roles) {
		table = formatted("%s%s", table, *table ? " " : "");
		for_each_case(to, roles)
			table = formatted("%s%c", table,
					  *field(run, formatted("table.%s.%s", *from, *to)) == 't'
						  ? 'y'
						  : 'n');
	}
	return table;
}

static const char *of_gap(struct run run, const char *kind, bool shared, const char *expression)
{
	return query(run, formatted("SELECT %s FROM json_each(?1, '$.violations') WHERE "
				    "value ->> 'kind' = '%s' AND value ->> 'shared' = %d",
				    expression, kind, shared));
}

static void expect_gap(struct run run, struct known_gap gap)
{
	const char *length =
		of_gap(run, gap.kind, gap.shared, "json_array_length(value, '$.steps')");

	cr_expect(*length && g_ascii_strtoll(length, NULL, 10) <= gap.longest,
		  "ibpbsim %s: %s takes '%s' steps, and %d are enough", run.arguments, gap.kind,
		  length, gap.longest);
}

/* Whether a row breaks the property at the last move, whose further lines are indented. */
static bool ends_in_violation(struct run run, const char *property, int row)
{
	const char *sign = "'exposed' AND value ->> 'cpu' = 0";

	if (g_str_equal(property, "guest") || g_str_equal(property, "jit"))
		sign = "'exposed'";
	if (g_str_equal(property, "sibling"))
		sign = "'beside_sibling'";
	if (g_str_equal(property, "force"))
		sign = "'result' = '0'";
	return *query(run, formatted("SELECT key FROM json_each(?1, '$.steps') WHERE key >= "
				     "(SELECT max(key) FROM json_each(?1, '$.steps') WHERE "
				     "value ->> 'step' NOT LIKE ' %%') AND "
				     "value -> '$.policies[%d]' ->> %s",
				     row, sign));
}

static void expect_explain_to_agree(struct run run)
{
	const int count = (int)g_ascii_strtoll(
		query(run, "SELECT json_array_length(?1, '$.violations')"), NULL, 10);

	for (int i = 0; i < count; i++) {
		const char *property = field(run, formatted("violations[%d].property", i));
		const bool shared = *field(run, formatted("violations[%d].shared", i)) == 't';
		const struct run told =
			ibpbsim("explain --format json --policy %s --policy %s --threat %s %s '%s'",
				field(run, "policy"), field(run, "baseline"), field(run, "threat"),
				*field(run, "seccomp_opts_in") == 't' ? "--seccomp-opts-in" : "",
				field(run, formatted("violations[%d].sequence", i)));

		cr_assert(told.status == 0, "ibpbsim %s: %s", told.arguments, told.err);
		cr_expect(ends_in_violation(told, property, 0), "ibpbsim %s: no violation",
			  told.arguments);
		cr_expect(ends_in_violation(told, property, 1) == shared,
			  "ibpbsim %s: the baseline contradicts shared=%d", told.arguments, shared);
	}
}

static void expect_modest_words(struct run run)
{
	g_autofree char *text = g_ascii_strdown(formatted("%s%s", run.out, run.err), -1);

	cr_expect(!strstr(text, "safe") && !strstr(text, "exploit"), "ibpbsim %s claims too much",
		  run.arguments);
}

/* Also checks what holds for every complete verification. */
static struct run verify(const char *options, int status)
{
	const struct run run = ibpbsim("verify --format json %s", options);

	cr_assert(run.status == status, "ibpbsim %s: status %d, not %d\n%s", run.arguments,
		  run.status, status, run.err);
	expect_field(run, "complete", "true");
	expect_modest_words(run);
	expect_explain_to_agree(run);
	return run;
}

static void expect_table(struct run run, const char *cases, const char *table, const char *needless)
{
	static const char *const keys[] = { "ibpb", "ibpb_after_kernel_thread", "ibpb_after_idle" };

	expect_text(run, "required", cases_of(run, "required"), "1 1 0 0");
	for_each_case(key, keys)
		expect_text(run, *key, cases_of(run, *key), cases);
	expect_text(run, "table", table_of(run), table);
	expect_text(run, "needless",
		    query(run, "SELECT value ->> 'from', value ->> 'to' FROM "
			       "json_each(?1, '$.needless') ORDER BY 1, 2"),
		    needless);
}

Test(verify, prctl_flushes_in_all_four_cases_and_has_five_known_gaps)
{
	static const struct known_gap gaps[] = {
		{ "stale-token", true, 3 },	 { "threads", true, 6 },  { "exec", true, 2 },
		{ "token-after-exec", true, 6 }, { "mm-reuse", true, 6 },
	};
	const struct run run = verify("--policy prctl --reuse " SMALL, 0);

	expect_table(run, "1 1 1 1", "nyyy yyyy yyyy yyyy",
		     "plain|sandbox protect|plain protect|sandbox");
	expect_text(run, "needless cases", cases_of(run, "needless"), "0 0 1 1");
	for_each_case(gap, gaps)
		expect_gap(run, *gap);
	expect_part(of_gap(run, "exec", true, "value ->> 'assumption'"), "another process");
	expect_text(run, "assumption", of_gap(run, "threads", true, "value ->> 'assumption'"),
		    "null");
}

Test(verify, the_rfc_and_its_in_out_form_flush_only_where_required_and_open_new_gaps)
{
	static const char *const policies[] = { "rfc-v2", "in-out" };

	for_each_case(policy, policies) {
		const struct run run = verify(formatted("--policy %s " SMALL, *policy), 1);

		expect_table(run, "1 1 0 0", "nyny yyyy yyyy nyny", "");
		expect_gap(run, (struct known_gap){ "stale-token", false, 4 });
		expect_gap(run, (struct known_gap){ "token-after-drop", false, 9 });
		expect_gap(run, (struct known_gap){ "stale-token", true, 3 });
	}
}

Test(verify, off_fails_both_required_cases)
{
	const struct run run = verify("--policy off " SMALL, 1);

	expect_table(run, "0 0 0 0", "nnnn nnnn nnnn nnnn", "");
	expect_gap(run, (struct known_gap){ "roles", false, 3 });
}

Test(verify, on_issues_no_barrier_for_a_disable_after_exec)
{
	const struct run run = verify("--policy on " SMALL, 1);

	expect_text(run, "sequence",
		    of_gap(run, "request-after-exec", false, "value ->> 'sequence'"),
		    "exec, DISABLE");
}

Test(verify, in_seccomp_mode_tsync_flags_a_thread_after_its_switch_is_decided)
{
	const struct run run = verify("--policy seccomp --baseline seccomp --seccomp-opts-in "
				      "--processes 2 --forced 2 " SMALL,
				      0);

	expect_gap(run, (struct known_gap){ "late-flag", true, 5 });
	expect_part(field(run, "verdict"), "seccomp giving a role");
}

Test(verify, each_historical_bug_is_rediscovered_and_is_absent_from_the_mended_rule)
{
	static const struct {
		const char *policy;
		struct known_gap gap;
	} cases[] = {
		{ "cve-2023-0045", { "request", false, 3 } },
		{ "cve-2020-10768", { "force", false, 2 } },
		{ "cve-2020-10767", { "roles", false, 3 } },
		{ "cve-2023-1998", { "sibling", false, 4 } },
	};
	/* With --threads 2 the one-CPU search for force has one task, which is enough here. */
	const struct run mended = verify("--policy prctl " SMT, 0);

	for_each_case(each, cases) {
		expect_gap(verify(formatted("--policy %s " SMT, each->policy), 1), each->gap);
		expect_text(mended, each->gap.kind, of_gap(mended, each->gap.kind, true, "1"), "");
	}
}

Test(verify, the_default_searches_are_complete_and_the_verdict_states_their_terms)
{
	const struct run run = ibpbsim("verify --policy prctl");
	const char *prose = replaced(run.out, "\\s+", " ");

	cr_expect(run.status == 0);
	expect_modest_words(run);
	expect_part(prose, "3. protect to plain, so a victim is left no yes yes yes needless");
	expect_part(prose, "Violations shared with prctl");
	expect_part(prose, "assuming that an exec'd image counts as another process");
	expect_part(prose, "Verdict prctl has no new violation");
	expect_part(prose,
		    "threat model 'promised', within these bounds: 3 processes and 4 threads");
	expect_part(prose, "2 tasks on two SMT siblings, no mm address reuse");
	cr_expect(!strstr(prose, "ncomplete") && !strstr(prose, "New violations"));
}

Test(verify, the_threat_model_decides_which_barriers_are_required)
{
	static const struct {
		const char *threat;
		const char *required;
	} cases[] = { { "pairs", "0 0 0 0" }, { "all", "1 1 1 1" } };

	for_each_case(each, cases) {
		const struct run run =
			verify(formatted("--policy prctl --threads 2 --smt-tasks 1 --threat %s",
					 each->threat),
			       0);

		expect_text(run, "required", cases_of(run, "required"), each->required);
		expect_part(field(run, "verdict"), formatted("'%s'", each->threat));
	}
}

Test(verify, a_search_that_reaches_its_limit_says_so_in_every_format)
{
	const struct run json = ibpbsim("verify --policy prctl --max-states 100 --format json");
	const struct run csv = ibpbsim("verify --policy prctl --max-states 100 --format csv");
	const struct run table = ibpbsim("verify --policy prctl --max-states 100");

	cr_expect_eq(json.status, 3);
	expect_field(json, "complete", "false");
	expect_field(json, "searches[0].complete", "false");
	expect_part(field(json, "verdict"), "no new violation so far");
	expect_part(csv.out, "prctl,exposure,exec,1,\"DISABLE, exec\"");
	expect_part(csv.err, "Incomplete: a search stopped at its limit; raise --max-states");
	expect_part(table.out, "Verdict   Incomplete");
	expect_modest_words(csv);
}

Test(verify, bad_usage_is_refused)
{
	static const char *const cases[][2] = {
		{ "", "one --policy" },
		{ "--policy on --policy off", "one --policy" },
		{ "--policy floor", "unknown policy 'floor'" },
		{ "--policy on --baseline none", "unknown policy 'none'" },
		{ "--policy on --threads 9", "--threads" },
		{ "--policy on --processes 5", "--threads" },
		{ "--policy on --max-states 0", "--max-states" },
	};

	for_each_case(each, cases)
		expect_refusal(ibpbsim("verify %s", (*each)[0]), (*each)[1]);
}
