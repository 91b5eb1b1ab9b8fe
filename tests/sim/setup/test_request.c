/* The library, asked directly and without any arguments to parse. */
#include "sim/setup/commands.h"
#include "tests/support/rig.h"

static const struct row *row_at(const GArray *rows, guint index)
{
	return &g_array_index(rows, struct row, index);
}

Test(request, a_policy_overrides_the_platforms_user_mode_and_the_users_options_override_both)
{
	const struct lineup lineup = { WORDS("rfc-v2"), WORDS("", "spectre_v2_user=on"),
				       .has_floor = false };
	struct platform platform = { &linux_5_12, rig_amd, .cmdline = { { 0 } } };
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) rows = rows_new();

	cmdline_add(&platform.cmdline, "spectre_v2_user=off nosmt");
	cr_assert(rows_add(rows, &platform, &lineup, remarks, NULL));
	cr_assert_eq(rows->len, 2);
	expect_equal(row_at(rows, 0)->kernel.config.ibpb, IBPB_SCOPE_PRCTL, "rfc-v2");
	expect_equal(row_at(rows, 0)->kernel.config.smt_active, false, "rfc-v2");
	expect_equal(row_at(rows, 1)->kernel.config.ibpb, IBPB_SCOPE_ALWAYS, "with the user's");
	cr_expect_str_eq(row_at(rows, 1)->name, "rfc-v2 [spectre_v2_user=on]");
}

Test(request, a_replay_needs_no_command_line)
{
	const struct request request = { .operands = WORDS("6.1-seccomp-churn"),
					 .policies = WORDS("recorded", "off") };
	struct traced *traced = perform_replay(&request, NULL);

	cr_assert(traced);

	const struct counts *counts = traced->replay->tally.rows;

	cr_expect_gt(counts[0].ibpb[CAUSE_SWITCH], 0);
	cr_expect_eq(counts[1].ibpb[CAUSE_SWITCH], 0);
	traced_free(traced);
}

Test(request, its_words_read_back_as_the_same_request)
{
	const struct request request = { .operands = WORDS("-odd name"),
					 .boots = WORDS("nosmt vmscape=off", ""),
					 .labels[ROLE_SANDBOX] = WORDS("web*"),
					 .seccomp_opts_in = TRUE };
	g_auto(GStrv) words = request_words(COMMAND_REPLAY, &request);
	struct request again;

	cr_assert(request_read(COMMAND_REPLAY, (const char *const *)words, &again, NULL));
	cr_expect_str_eq(again.operands[0], "./-odd name");
	cr_expect(g_strv_equal(again.boots, request.boots));
	cr_expect(g_strv_equal(again.labels[ROLE_SANDBOX], request.labels[ROLE_SANDBOX]));
	cr_expect(again.seccomp_opts_in && !again.policies);
	request_clear(&again);
}

Test(request, help_and_completion_name_every_kernel_version_and_boot_option)
{
	g_autoptr(GString) help = g_string_new(NULL);
	g_auto(GStrv) kernels = command_completions(COMMAND_REPLAY, "--kernel");
	g_auto(GStrv) options = command_completions(COMMAND_REPLAY, "--boot");

	command_help(COMMAND_REPLAY, help);
	for (const struct kernel_version *version = kernel_versions; version->name; version++)
		cr_expect(strstr(help->str, version->name) &&
				  g_strv_contains((const char *const *)kernels, version->name),
			  "%s", version->name);
	cr_expect_eq(g_strv_length(options), BOOT_KEYS);
}
