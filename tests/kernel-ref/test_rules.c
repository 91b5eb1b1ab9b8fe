/*
 * How a review reads sysfs, and holds made-up effects to it. tests/kernel does so with real ones.
 */
#include "kernel-ref/review/machine/questions.h"
#include "tests/support/command.h"

Test(claims, less_protection_is_told_from_more_and_from_other_words)
{
	static const struct {
		const char *before, *after;
		enum claim_change change;
	} cases[] = {
		{ "spectre_v2:Mitigation: IBRS; IBPB: conditional",
		  "spectre_v2:Mitigation: IBRS; IBPB: disabled", CLAIMS_LESS },
		{ "spectre_v2:Mitigation: IBRS; STIBP: forced",
		  "spectre_v2:Mitigation: IBRS; STIBP: conditional", CLAIMS_LESS },
		{ "spectre_v2:Mitigation: IBRS; RSB filling", "spectre_v2:Mitigation: IBRS",
		  CLAIMS_LESS },
		{ "spectre_v2:Mitigation: IBRS", "spectre_v2:Mitigation: Retpolines", CLAIMS_LESS },
		{ "retbleed:Mitigation: IBRS", "retbleed:Vulnerable", CLAIMS_LESS },
		{ "retbleed:Mitigation: IBRS", "retbleed:Not affected", CLAIMS_LESS },
		{ "retbleed:Vulnerable", "retbleed:Mitigation: IBRS", CLAIMS_MORE },
		{ "spectre_v2:Mitigation: IBRS", "spectre_v2:Mitigation: IBRS; RSB filling",
		  CLAIMS_MORE },
		{ "spectre_v2:Mitigation: IBRS; RSB filling",
		  "spectre_v2:Mitigation: IBRS; RSB stuffing", CLAIMS_OTHERWISE },
		{ "vmscape:Mitigation: IBPB before exit to userspace",
		  "vmscape:Mitigation: Clear BHB", CLAIMS_OTHERWISE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GArray) differences = claims_compare(cases[i].before, cases[i].after);

		cr_assert_eq(differences->len, 1);
		cr_expect_eq(g_array_index(differences, struct claim_difference, 0).change,
			     cases[i].change, "%s", cases[i].after);
	}
}

Test(questions, every_script_is_possible_and_reads_back_as_it_was_written)
{
	for (const struct question *question = questions; question < questions + QUESTIONS;
	     question++) {
		g_autoptr(GArray) acts = acts_parse(question->script, NULL);
		g_autofree char *text = acts_text(acts);
		const char *objection;

		cr_expect_eq(acts_check(acts, &objection), acts->len, "%s: %s", question->about,
			     objection);
		cr_expect_str_eq(text, question->script);
	}
}

/*
 * The rules that the last act breaks, in a kernel that grants all and flushes at the marked acts.
 */
static ruleset broken_by(const char *sequence, const char *flushes, uint32_t claims)
{
	g_autoptr(GArray) acts = acts_parse(sequence, NULL);
	const struct promise promise = { processor_named("haswell", NULL), claims, false };
	struct ledger ledger = { .trained_by_mms = { 0 } };
	struct stage stage;
	struct ref_action action = stage_begin(&stage);
	ruleset broken = rules_apply(
		&ledger, &promise,
		&(struct deed){ &stage, &stage, &action, &(struct ref_effect){ .result = 0 } });

	for (guint i = 0; i < acts->len; i++) {
		const struct stage before = stage;
		const uint16_t barriers = flushes[i] == 'I';
		struct ref_effect effect = { .barriers = { barriers },
					     .full_barriers = { barriers } };

		for (enum ref_mark mark = REF_PAUSED; mark < REF_MARKS; mark++)
			effect.moments[mark].counts[REF_BARRIERS] = barriers;
		action = stage_take(&stage, g_array_index(acts, struct act, i));
		broken = rules_apply(&ledger, &promise,
				     &(struct deed){ &before, &stage, &action, &effect });
	}
	return broken;
}

Test(rules, training_must_be_flushed_before_it_reaches_a_victim)
{
	static const struct {
		const char *sequence, *enough, *too_few;
		uint32_t claims;
		enum rule rule;
	} cases[] = {
		{ "fork, >B0, DISABLE", "..I", "I..", SYSFS_IBPB, RULE_REQUEST },
		{ "fork, DISABLE, >B0, >kthread, >A0", "...I.", "..I..", SYSFS_IBPB, RULE_SWITCH },
		{ "fork, >B0", ".I", "..", SYSFS_IBPB_ALWAYS, RULE_SWITCH_ALWAYS },
		{ "KVM_RUN(0), replace(0), KVM_RUN(0)", "..I", "I..", SYSFS_IBPB, RULE_VCPU },
		{ "fork, KVM_RUN(0), >B0", "..I", ".I.", SYSFS_VMSCAPE, RULE_GUEST_TO_USER },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const ruleset rule = rule_bit(cases[i].rule);

		cr_expect_not(broken_by(cases[i].sequence, cases[i].enough, cases[i].claims) & rule,
			      "%s", cases[i].sequence);
		cr_expect(broken_by(cases[i].sequence, cases[i].too_few, cases[i].claims) & rule,
			  "%s", cases[i].sequence);
		cr_expect_not(broken_by(cases[i].sequence, cases[i].too_few, 0) & rule, "%s",
			      cases[i].sequence);
	}
}
