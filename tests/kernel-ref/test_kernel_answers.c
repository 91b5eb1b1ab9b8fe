/* Holds the models to what real kernel code has answered. `make answers` records that anew. */
#include <string.h>

#include "kernel-ref/review/answers.h"
#include "models/models.h"
#include "tests/support/command.h"
#include "tests/support/rig.h"

struct pairing {
	const char *recording;
	const struct ibpb_policy *policy;
	const struct kernel_version *version;
	const char *options; /* for the model, or NULL */
};

static struct kernel boot(const struct booter *booter, const struct hardware *hardware,
			  const char *cmdline)
{
	const struct pairing *pairing = booter->data;
	g_autofree char *all = g_strjoin(" ", cmdline, pairing->options, NULL);

	return rig_boot(pairing->policy, pairing->version, hardware, all);
}

/* The first recorded line that the model answers otherwise, or NULL. */
static const char *first_difference(const struct pairing *pairing)
{
	const char *text = file_text(formatted("kernel-ref/answers/%s.txt", pairing->recording));
	g_autoptr(GPtrArray) answers = answers_of(&(struct booter){ boot, pairing }, true);
	g_autofree char *modelled_text = answers_text(answers);
	g_auto(GStrv) modelled = g_strsplit(modelled_text, "\n", -1);
	g_auto(GStrv) recorded = g_strsplit(strchr(text, '\n') + 1, "\n", -1);

	cr_assert(g_regex_match_simple("^# Linux [67]\\.[0-9.]+, patch SHA-256 ", text, 0, 0));
	cr_assert_eq(g_strv_length(recorded), g_strv_length(modelled));
	for (size_t i = 0; recorded[i]; i++)
		if (!g_str_equal(recorded[i], modelled[i]))
			return formatted("kernel: %s\nmodel:  %s", recorded[i], modelled[i]);
	return NULL;
}

Test(kernel_answers, each_model_answers_as_its_kernel)
{
	static const struct pairing pairings[] = {
		{ "6.1", &policy_prctl, &linux_6_1, NULL },
		{ "6.12", &policy_prctl, &linux_6_12, NULL },
		{ "7.3", &policy_prctl, &linux_7_3, NULL },
		{ "7.3-tight", &policy_tight, &linux_7_3, NULL },
		{ "6.1-rfc-v2", &policy_rfc_v2, &linux_6_1, NULL },
		{ "6.1-rfc-v2", &policy_in_out, &linux_6_1, NULL },
		{ "6.1-in-out", &policy_in_out, &linux_6_1, NULL },
		{ "6.1-in-out", &policy_rfc_v2, &linux_6_1, NULL },
		{ "6.1-ibrs-idle", &policy_prctl, &linux_6_1, "ibpbsim.idle_series" },
		{ "6.1-pbrsb-wrmsr", &policy_prctl, &linux_6_1, "ibpbsim.pbrsb=wrmsr" },
	};

	for_each_case(pairing, pairings) {
		const char *difference = first_difference(pairing);

		cr_expect_null(difference, "%s\n%s", pairing->recording, difference);
	}
}

Test(kernel_answers, a_faulty_model_does_not)
{
	static const struct pairing pairings[] = {
		{ "6.1", &policy_cve_2020_10767, &linux_6_1, NULL },
		{ "6.1", &policy_cve_2020_10768, &linux_6_1, NULL },
		{ "6.1", &policy_cve_2023_0045, &linux_6_1, NULL },
		{ "6.1", &policy_cve_2023_1998, &linux_6_1, NULL },
		{ "6.1", &policy_prctl, &linux_5_12, NULL },
		{ "6.1-rfc-v2", &policy_prctl, &linux_6_1, NULL },
	};

	for_each_case(pairing, pairings)
		cr_expect_not_null(first_difference(pairing), "%s", pairing->policy->name);
}

Test(kernel_answers, a_model_of_another_idle_or_exit_rule_is_caught_at_that_rule)
{
	static const struct {
		const char *recording;
		const char *options;
		const char *question;
	} cases[] = {
		{ "6.1-ibrs-idle", NULL, "idle on skylake with quiet" },
		{ "6.1-ibrs-idle", "ibpbsim.idle_series ibpbsim.idle_keeps_cache=0", "idle on" },
		{ "6.1-ibrs-idle", "ibpbsim.idle_series ibpbsim.offline_ibrs_off=0", "idle on" },
		{ "6.1-ibrs-idle", "ibpbsim.idle_series intel_idle.ibrs_off=0", "ibrs_off:" },
		{ "6.1", "ibpbsim.idle_series", "idle on" },
		{ "6.1", "ibpbsim.deep_ibrs_off=0", "idle on" },
		{ "6.1", "intel_idle.max_cstate=7", "idle on" },
		{ "6.1-pbrsb-wrmsr", NULL, "guests on icelake-x with quiet" },
		{ "6.1-pbrsb-wrmsr", "ibpbsim.pbrsb=none", "guests on icelake-x" },
		{ "6.1", "ibpbsim.pbrsb=wrmsr", "guests on icelake-x" },
		{ "6.1", "ibpbsim.pbrsb=fill", "guests on icelake-x" },
		{ "6.1", "vmscape=off", "guests on" },
		{ "6.1", "ibpbsim.bpf_stage=1", "guests on" },
		{ "6.12", "ibpbsim.idle_series", "guests on" },
	};

	for_each_case(one, cases) {
		const char *difference = first_difference(&(struct pairing){
			one->recording, &policy_prctl, &linux_6_1, one->options });

		cr_assert_not_null(difference, "%s", one->question);
		expect_part(difference, one->question);
	}
}

Test(kernel_answers, our_patch_is_the_one_that_was_recorded)
{
	g_autofree char *hash = g_compute_checksum_for_string(
		G_CHECKSUM_SHA256, file_text("kernel-ref/patches/in-out.linux-6.1.patch"), -1);

	expect_part(file_text("kernel-ref/answers/6.1-in-out.txt"),
		    formatted("patch SHA-256 %.16s\n", hash));
}

Test(review, refuses_what_it_cannot_build)
{
	const char *patch = "kernel-ref/patches/in-out.linux-6.1.patch";

	g_setenv("XDG_CACHE_HOME", scratch_path("cache"), TRUE);
	expect_refusal(ibpbsim("review %s", patch), "--tree DIR");
	expect_refusal(ibpbsim("review --tree docs"), "at least one patch");
	expect_refusal(ibpbsim("review --tree docs %s", patch), "docs is not a Linux source tree");
	expect_refusal(ibpbsim("review --tree docs --policy rfc-v2 %s", patch), "prctl, seccomp");
}

Test(review, refuses_boot_options_that_it_would_not_apply)
{
	const char *review = "review --tree docs kernel-ref/patches/in-out.linux-6.1.patch";

	expect_refusal(ibpbsim("%s --boot IBPBSIM.idle_series", review), "only our models");
	expect_refusal(ibpbsim("%s --boot spectre_v2_user=on", review), "--policy");
	expect_refusal(ibpbsim("%s --boot nosmt --boot vmscape=off", review), "at most one --boot");
}

static struct kernel boot_without_table(const struct booter *booter,
					const struct hardware *hardware, const char *cmdline)
{
	struct kernel kernel = boot(booter, hardware, cmdline);

	cr_assert(kernel.has_switch_cases);
	kernel.has_switch_cases = false;
	return kernel;
}

Test(kernel_answers, a_switch_that_is_looked_up_equals_one_that_is_worked_out)
{
	for (const struct builtin_policy *each = builtin_policies; each->policy; each++) {
		if (!each->is_stateless)
			continue;

		const struct pairing pairing = { .policy = each->policy, .version = &linux_6_1 };
		g_autoptr(GPtrArray) fast = answers_of(&(struct booter){ boot, &pairing }, true);
		g_autoptr(GPtrArray) slow =
			answers_of(&(struct booter){ boot_without_table, &pairing }, true);
		g_autofree char *fast_text = answers_text(fast);
		g_autofree char *slow_text = answers_text(slow);

		cr_expect(g_str_equal(fast_text, slow_text), "%s", each->policy->name);
	}
}
