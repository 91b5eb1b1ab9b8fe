#include "tests/support/command.h"

#define EXAMPLE "docs/examples/exec_barrier.c"
#define SMALL "--threads 2 --smt-tasks 1"

#define POLICY(hooks) \
	"const struct ibpb_policy ibpb_plugin = { IBPB_POLICY_ABI, \"mine\", " hooks " };"

/* A switch rule in terms of `out` and `in`, the flags of the token and the incoming thread. */
#define RULE(statements)                                                                      \
	"static void rule(struct ibpb_call *call) {"                                          \
	"  const uint32_t out = call->cpu->last_bits, in = call->thread->tif & IBPB_SPEC_IB;" \
	"  const bool differs = call->cpu->last_mm != call->mm || out != in;"                 \
	"  call->cpu->last_mm = call->mm; call->cpu->last_bits = in;" statements              \
	"}" POLICY(".switch_mm = rule")

#define AFTER(statements)                                                               \
	"static void after(struct ibpb_call *call, enum ibpb_event event) {" statements \
	"}" POLICY(".after = after")

/* With the documented command. */
static const char *compile(const char *source_path)
{
	const char *path = scratch_path("mine.so");
	const char *command =
		formatted("cc -shared -fPIC -I sim/include %s -o %s", source_path, path);
	int status = 0;

	cr_assert(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && status == 0,
		  "%s failed", command);
	return path;
}

static const char *plugin_of(const char *source)
{
	return compile(
		scratch_file("mine.c", formatted("#include <ibpbsim/policy.h>\n%s\n", source)));
}

static const char *kinds_of(struct run run, const char *condition)
{
	return query(
		run,
		formatted("SELECT value ->> 'kind' FROM json_each(?1, '$.violations') WHERE %s",
			  condition));
}

/*
 * The header in tests/released is that of the first release, and is never to be brought up to date.
 */
Test(plugin, one_built_against_the_first_header_answers_like_one_built_against_todays)
{
	static const char replay[] = "ibpbsim replay rfc-churn-b --format csv --policy ./mine.so";
	static const char compiler[] = "cc -shared -fPIC $TOP/" EXAMPLE " -o mine.so -I $TOP/";
	const struct run old = succeeding(shell("%stests/released; %s", compiler, replay));
	const struct run new = succeeding(shell("%ssim/include; %s", compiler, replay));

	expect_part(old.out, "exec-barrier");
	cr_expect_str_eq(old.out, new.out);
}

Test(plugin, the_example_closes_the_exec_gap_in_replay_verify_and_explain)
{
	const char *path = compile(EXAMPLE);
	const char *rows = formatted("--policy prctl --policy %s", path);
	const struct run replay =
		replay_script("run 20; run 10; disable; load; exec; lazy 5", rows);
	const struct run explain = ibpbsim("explain --format json %s 'DISABLE, exec'", rows);
	const struct run verify =
		ibpbsim("verify --format json --threads 3 --smt-tasks 1 --policy %s", path);

	expect_column(replay, "name", "prctl exec-barrier");
	expect_column(replay, "ibpb.total", "1 2");
	expect_column(replay, "exposure.entries", "1 0");
	expect_field(explain, "steps[2].policies[0].exposed", "true");
	expect_field(explain, "steps[2].policies[1].exposed", "false");
	expect_field(explain, "steps[2].policies[1].reason", "the task starts a new image");
	cr_expect(verify.status == 0, "%s", verify.out);
	expect_text(verify, "gaps at exec", kinds_of(verify, "value ->> 'kind' = 'exec'"), "");
	expect_part(kinds_of(verify, "value ->> 'shared'"), "stale-token");
}

Test(plugin, the_example_names_its_command_and_is_under_60_lines)
{
	g_auto(GStrv) lines = g_strsplit(file_text(EXAMPLE), "\n", -1);

	expect_part(file_text(EXAMPLE), "cc -shared -fPIC -I sim/include " EXAMPLE " -o mine.so");
	cr_expect(g_strv_length(lines) < 60);
}

Test(plugin, each_planted_fault_is_caught_and_the_faultless_rule_passes)
{
	static const struct {
		const char *fault;
		const char *source;
		int status;
		const char *cases; /* 1 and 2: directly, and after idle */
	} cases[] = {
		{ "none", RULE("call->barrier = differs && (in || out);"), 0, "1|1 1|1" },
		{ "entry only", RULE("call->barrier = differs && in;"), 1, "0|0 1|1" },
		{ "leave only", RULE("call->barrier = differs && out;"), 1, "1|1 0|0" },
		{ "idle forgets the token",
		  AFTER("if (event == IBPB_EVENT_MM_DROP) call->cpu->last_mm = "
			"call->cpu->last_bits = 0;"),
		  1, "1|0 1|1" },
		/* The table has no fork in it, so only the search can see this one. */
		{ "flag not inherited",
		  AFTER("if (event == IBPB_EVENT_FORK) call->thread->pfa = call->thread->tif = 0;"),
		  1, "1|1 1|1" },
	};

	for_each_case(each, cases) {
		const struct run run = ibpbsim("verify --format json " SMALL " --policy %s",
					       plugin_of(each->source));

		cr_assert(run.status == each->status, "%s: status %d\n%s", each->fault, run.status,
			  run.err);
		expect_text(run, each->fault,
			    query(run, "SELECT value ->> 'ibpb', value ->> 'ibpb_after_idle' FROM "
				       "json_each(?1, '$.cases') WHERE value ->> 'required'"),
			    each->cases);
	}
}

Test(plugin, the_role_table_says_when_a_barrier_goes_missing)
{
	const char *path =
		plugin_of(AFTER("if (event == IBPB_EVENT_MM_DROP) call->cpu->last_bits = 0;"));

	expect_part(ibpbsim("verify " SMALL " --policy %s", path).out, "yes, missing after idle");
}

Test(plugin, a_policy_with_unbounded_state_leaves_the_search_incomplete)
{
	const char *path =
		plugin_of(AFTER("call->global->own = call->global->own * 31 + event + 1;"));
	const struct run run = ibpbsim("verify --format json " SMALL " --policy %s", path);

	expect_field(run, "complete", "false");
	expect_part(field(run, "verdict"), "Incomplete: the policy's own state");
}

Test(plugin, one_that_breaks_the_rules_is_refused_by_name)
{
	static const char *const cases[][2] = {
		{ "int unrelated;", "does not define" },
		{ "const struct ibpb_policy ibpb_plugin = { 99, \"mine\" };", "version 99" },
		{ "const struct ibpb_policy ibpb_plugin = { IBPB_POLICY_ABI };", "no .name" },
		{ "void absent(void);" AFTER("absent();"), "absent" },
		{ RULE("static ibpb_mm last; call->barrier = last != call->mm; last = call->mm;"),
		  "static variables" },
		{ RULE("static bool was; call->barrier = was || in; was = in;"),
		  "static variables" },
		{ AFTER("static int execs; call->barrier |= event == IBPB_EVENT_EXEC && ++execs % "
			"8 == 0;"),
		  "static variables" },
		{ RULE("call->cpu->last_mm = call->mm << 1 | in;"), "an mm's value" },
		{ RULE("call->cpu->own = call->mm;"), "an mm's value" },
		{ AFTER("call->barrier |= call->mm > call->cpu->last_mm;"), "an mm's value" },
	};

	for_each_case(each, cases) {
		const char *path = plugin_of((*each)[0]);
		const struct run run = ibpbsim("verify " SMALL " --policy %s", path);

		expect_refusal(run, (*each)[1]);
		expect_part(run.err, path);
	}
}

Test(plugin, every_command_refuses_a_file_that_is_no_plugin_by_name)
{
	static const char *const commands[] = {
		"verify", "explain fork", "replay scenarios/traces/rfc-pingpong-sandbox.txt.zst"
	};
	const char *text = scratch_file("text.so", "not a library\n");

	for_each_case(command, commands) {
		expect_refusal(ibpbsim("%s --policy ./absent.so", *command),
			       "./absent.so: no such file");
		expect_refusal(ibpbsim("%s --policy %s", *command, text), text);
		expect_refusal(ibpbsim("%s --policy " EXAMPLE, *command), EXAMPLE " is source");
	}
}

/* A plug-in's row makes every row take the full step, in place of the table of switch cases. */
Test(plugin, its_row_changes_no_other_row)
{
	static const char *const recordings[] = { "6.1-ibrs-bpf", "6.1-seccomp-churn",
						  "6.1-vmscape-kvm", "6.12-smt-churn",
						  "rfc-churn-b" };
	static const char rows[] = "--policy recorded --policy prctl --policy seccomp --policy on "
				   "--policy rfc-v2 --policy in-out";
	const char *plugin = compile(EXAMPLE);

	for_each_case(name, recordings) {
		const char *replay = formatted(
			"replay scenarios/traces/%s.txt.zst --format json %s", *name, rows);
		const struct run alone = ibpbsim("%s", replay);
		const struct run beside = ibpbsim("%s --policy %s", replay, plugin);

		for (uint32_t row = 0; row < 6; row++) {
			const char *path = formatted("policies[%u]", row);

			expect_field(beside, path, field(alone, path));
		}
	}
}
