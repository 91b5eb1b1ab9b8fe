/* Holds the models to what real kernel code has answered. `make answers` records that anew. */
#include <string.h>

#include "kernel-ref/answers.h"
#include "models/models.h"
#include "tests/command.h"

struct pairing {
	const char *recording;
	const struct ibpb_policy *policy;
	const struct kernel_version *version;
};

static struct kernel boot(const struct booter *booter, const struct hardware *hardware,
			  const char *cmdline)
{
	const struct pairing *pairing = booter->data;

	return kernel_boot_with(pairing->policy, pairing->version, hardware, cmdline);
}

/* The first recorded line that the model answers otherwise, or NULL. */
static const char *first_difference(const struct pairing *pairing)
{
	const char *text = file_text(formatted("kernel-ref/answers/%s.txt", pairing->recording));
	g_autoptr(GPtrArray) answers = answers_of(&(struct booter){ boot, pairing }, true);
	g_autofree char *modelled_text = answers_text(answers);
	g_auto(GStrv) modelled = g_strsplit(modelled_text, "\n", -1);
	g_auto(GStrv) recorded = g_strsplit(strchr(text, '\n') + 1, "\n", -1);

	cr_assert(g_regex_match_simple("^# Linux 6\\.[0-9.]+, patch SHA-256 ", text, 0, 0));
	cr_assert_eq(g_strv_length(recorded), g_strv_length(modelled));
	for (size_t i = 0; recorded[i]; i++)
		if (!g_str_equal(recorded[i], modelled[i]))
			return formatted("kernel: %s\nmodel:  %s", recorded[i], modelled[i]);
	return NULL;
}

Test(kernel_answers, each_model_answers_as_its_kernel)
{
	static const struct pairing pairings[] = {
		{ "6.1", &policy_prctl, &linux_6_1 },
		{ "6.12", &policy_prctl, &linux_6_12 },
		{ "6.1-rfc-v2", &policy_rfc_v2, &linux_6_1 },
		{ "6.1-rfc-v2", &policy_in_out, &linux_6_1 },
		{ "6.1-in-out", &policy_in_out, &linux_6_1 },
		{ "6.1-in-out", &policy_rfc_v2, &linux_6_1 },
		{ "6.1-ibrs-idle", &policy_prctl, &linux_6_1 },
		{ "6.1-pbrsb-wrmsr", &policy_prctl, &linux_6_1 },
	};

	for_each_case(pairing, pairings)
	{
		const char *difference = first_difference(pairing);

		cr_expect_null(difference, "%s\n%s", pairing->recording, difference);
	}
}

Test(kernel_answers, a_faulty_model_does_not)
{
	static const struct pairing pairings[] = {
		{ "6.1", &policy_cve_2020_10767, &linux_6_1 },
		{ "6.1", &policy_cve_2020_10768, &linux_6_1 },
		{ "6.1", &policy_cve_2023_0045, &linux_6_1 },
		{ "6.1", &policy_cve_2023_1998, &linux_6_1 },
		{ "6.1", &policy_prctl, &linux_5_12 },
		{ "6.1-rfc-v2", &policy_prctl, &linux_6_1 },
	};

	for_each_case(pairing, pairings)
		cr_expect_not_null(first_difference(pairing), "%s", pairing->policy->name);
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
