/* --boot: what is refused, what gets a remark, and the rows that it makes. */
#include "tests/support/command.h"

#define VERIFY "verify --policy prctl --threads 2 --smt-tasks 1 "

/* With JSON, the remarks are all of standard error. */
static const char *remarks_of(const char *options, const char *machine)
{
	const struct run run = ibpbsim("explain --format json %s '%s, fork'", options, machine);

	cr_assert(run.status == 0, "ibpbsim %s: %s", run.arguments, run.err);
	return run.err;
}

Test(boot_choice, an_option_without_effect_gets_the_reason)
{
	static const char *const cases[][3] = {
		{ "--boot spectre_v2=eibrs", "vmx", "neither eIBRS nor AutoIBRS" },
		{ "--boot spectre_v2=ibrs", "svm", "only on Intel" },
		{ "--boot 'spectre_v2=off spectre_v2_user=on'", "", "mitigations are off" },
		{ "--boot nosmt", "", "one thread for each core" },
		{ "--boot spec_store_bypass_disable=on", "", "no SSBD" },
		{ "--boot retbleed=ibpb", "jit", "not affected by Retbleed" },
		{ "--boot retbleed=stuff", "vmx", "pass --kernel 6.12" },
		{ "--boot retbleed=ibpb --kernel 5.12", "svm", "older than the option" },
		{ "--boot spec_rstack_overflow=ibpb", "vmx", "not affected by SRSO" },
		{ "--boot vmscape=off", "", "not affected by VMSCAPE" },
		{ "--boot vmscape=off --kernel 5.12", "vmx", "older than the option" },
		{ "--boot vmscape=force --policy off", "vmx", "needs an IBPB mode" },
		{ "--boot vmscape=ibpb", "vmx", "the same choices without it" },
		{ "--boot intel_idle.max_cstate=1", "svm", "does not drive this CPU" },
		{ "--boot intel_idle.ibrs_off", "jit", "eIBRS stays on" },
		{ "--boot intel_idle.ibrs_off", "smt", "does not use legacy IBRS" },
		{ "--boot intel_idle.ibrs_off", "smt=ibrs", "idle states are not modelled" },
		{ "--boot ibpbsim.pbrsb=fill", "jit", "not affected by PBRSB" },
		{ "--boot ibpbsim.bpf_stage=2", "svm", "uses retpolines here" },
		{ "--boot ibpbsim.bpf_stage=6", "jit", "the same choices without it" },
	};

	for_each_case(each, cases) {
		const char *remarks = remarks_of((*each)[0], (*each)[1]);

		expect_part(remarks, strstr((*each)[2], "same choices") ? " makes no difference: "
									: " has no effect: ");
		expect_part(remarks, (*each)[2]);
	}
}

Test(boot_choice, an_option_that_changes_the_kernel_gets_no_remark)
{
	static const char *const cases[][2] = {
		{ "--boot ''", "" },
		{ "--boot vmscape=off", "svm" },
		{ "--boot '  VMSCAPE=Force  '", "" },
		{ "--boot nosmt", "smt" },
		{ "--boot ibpbsim.offline_ibrs_off", "vmx" },
		{ "--boot ibpbsim.bpf_stage=6 --kernel 5.12", "jit" },
	};

	for_each_case(each, cases)
		cr_expect_str_empty(remarks_of((*each)[0], (*each)[1]), "%s", (*each)[0]);
}

Test(boot_choice, what_an_option_changes_outside_the_model_is_named)
{
	static const char *const cases[][3] = {
		{ "--boot spectre_v2=retpoline", "smt=ibrs", "changes the cost of retpolines," },
		{ "--boot retbleed=stuff --kernel 6.12", "vmx", "retpolines and return thunks" },
		{ "--boot spec_rstack_overflow=off", "svm",
		  "cost of return thunks is not modelled" },
		{ "--boot spectre_bhi=off", "jit", "cost of history clearing is not modelled" },
		{ "--boot 'ro nosmp nospectre_v1 x=\"a nosmt\"'", "smt",
		  "left out: ro nosmp nospectre_v1 x=\"a nosmt\"\n" },
		{ "--boot mitigations=auto,no_user_user", "", "knows no attack vectors" },
	};

	for_each_case(each, cases)
		expect_part(replaced(remarks_of((*each)[0], (*each)[1]), "\n(?=[a-z])", " "),
			    (*each)[2]);
}

Test(boot_choice, verify_remarks_only_on_what_changes_none_of_its_machines)
{
	const char *boot = "--boot 'ibpbsim.bpf_stage=2 ibpbsim.pbrsb=fill retbleed=ibpb'";
	const char *remark = "ibpbsim.pbrsb=fill has no effect: this CPU is not affected by PBRSB.";
	const char *table = ibpbsim(VERIFY "%s", boot).out;

	expect_field(ibpbsim(VERIFY "--format json %s", boot), "remarks",
		     formatted("[\"%s\"]", remark));
	expect_part(ibpbsim(VERIFY "--format csv %s", boot).err, remark);
	expect_part(table, remark);
	expect_part(table, "Boot      ibpbsim.bpf_stage=2 ibpbsim.pbrsb=fill retbleed=ibpb");
	expect_field(ibpbsim(VERIFY "--format json"), "remarks", "[]");
}

Test(boot_choice, explain_has_a_row_for_each_policy_under_each_boot_and_one_floor)
{
	const struct run run =
		ibpbsim("explain --format json --policy prctl --policy floor --policy off "
			"--boot '' --boot spectre_v2_user=on 'fork, >B'");

	expect_text(
		run, "rows",
		query(run, "SELECT value ->> 'name', value ->> 'ibpb' FROM "
			   "json_each(?1, '$.steps[2].policies')"),
		"prctl|0 prctl [spectre_v2_user=on]|1 floor|0 off|0 off [spectre_v2_user=on]|1");
	expect_field(run, "steps[0].policies[0].boot", "null");
	expect_field(run, "steps[0].policies[1].boot", "spectre_v2_user=on");
}

Test(boot_choice, a_near_miss_or_an_unknown_value_is_refused_with_the_choices)
{
	static const char *const cases[][2] = {
		{ "'quiet mitigation=off'", "'mitigation' (did you mean 'mitigations'?)" },
		{ "spec_store_bypass=off", "did you mean 'spec_store_bypass_disable'" },
		{ "ibpbsim.stage=2", "unknown boot option 'ibpbsim.stage'" },
		{ "mitigations=off,nosmt", "mitigations takes off | auto,nosmt | auto, and after" },
		{ "retbleed=ibpb,smt", "not 'ibpb,smt'" },
		{ "'vmscape=off vmscap=off'", "unknown boot option 'vmscap'" },
		{ "vmscape", "vmscape takes off | ibpb | force, not ''" },
		{ "vmscape=on", "vmscape takes off | ibpb | force, not 'on'" },
		{ "nosmt=", "nosmt takes no value or force" },
		{ "nospectre_v2=1", "nospectre_v2 takes no value, not '1'" },
		{ "ibpbsim.bpf_stage=7", "1 | 2 | 3 | 4 | 5 | 6, not '7'" },
		{ "intel_idle.max_cstate=-1", "a small whole number" },
	};
	const char *boots = "";

	for_each_case(each, cases) {
		expect_refusal(ibpbsim(VERIFY "--boot %s", (*each)[0]), (*each)[1]);
		expect_refusal(ibpbsim("explain fork --boot %s", (*each)[0]), (*each)[1]);
	}
	expect_refusal(ibpbsim(VERIFY "--boot nosmt --boot vmscape=off"), "one --boot");
	for (int i = 0; i < 9; i++)
		boots = formatted("%s --boot intel_idle.max_cstate=%d", boots, i);
	expect_refusal(ibpbsim("explain fork --policy on --policy off %s", boots), "at most 16");
}
