/* The searches for guests and the JIT, and explain on their machines. */
#include <string.h>

#include "tests/support/command.h"

#define HOST_GAPS \
	"FROM json_each(?1, '$.violations') WHERE value ->> 'property' IN ('guest', 'jit')"

#define REUSE "jit, load(classic), run(P0), free(P0), load(classic), run(P0)"

static struct run verify(const char *options, int status)
{
	const struct run run =
		ibpbsim("verify --format json --threads 2 --smt-tasks 1 %s", options);

	cr_assert(run.status == status, "ibpbsim %s: status %d, not %d\n%s", run.arguments,
		  run.status, status, run.err);
	expect_field(run, "complete", "true");
	return run;
}

/* `expected` has "kind|shared" for each. */
static void expect_gaps(struct run run, const char *expected)
{
	expect_text(run, "gaps",
		    query(run, "SELECT value ->> 'kind', value ->> 'shared' " HOST_GAPS), expected);
}

static struct run explain(const char *options, const char *sequence)
{
	const struct run run = ibpbsim("explain --format json %s '%s'", options, sequence);

	cr_assert(run.status == 0, "ibpbsim %s: %s", run.arguments, run.err);
	return run;
}

/* The lines at which a row has a barrier or exposure, as "step|cpu". */
static void expect_lines(struct run run, int row, const char *key, const char *expected)
{
	expect_text(
		run, key,
		query(run, formatted("SELECT trim(value ->> 'step'), value ->> 'cpu' FROM "
				     "json_each(?1, '$.steps') WHERE value ->> '$.policies[%d].%s'",
				     row, key)),
		expected);
}

Test(host_search, with_the_barriers_on_neither_gap_is_found)
{
	static const char *const options[] = {
		"--threads 4 --processes 2",
		"--kernel 6.12",
		"--boot ibpbsim.bpf_stage=2",
		"--boot ibpbsim.bpf_stage=3",
		"--boot ibpbsim.bpf_stage=4",
		"--boot ibpbsim.bpf_stage=5",
		"--boot ibpbsim.bpf_stage=6",
		/* SVM then flushes at every exit, and neither at a load nor at a return. */
		"--boot spec_rstack_overflow=ibpb-vmexit",
		"--boot retbleed=ibpb",
		/* No flush for the JIT, and no need of one. */
		"--boot spectre_v2=eibrs,retpoline",
	};

	for_each_case(each, options)
		expect_gaps(verify(formatted("--policy prctl %s", *each), 0), "");
}

Test(host_search, without_its_barrier_vmscape_takes_a_guest_and_a_return)
{
	const struct run run = verify("--policy prctl --boot vmscape=off", 1);

	expect_gaps(run, "guest-to-user|0");
	expect_field(run, "boot", "vmscape=off");
	expect_field(run, "violations[0].sequence", "vmx, KVM_RUN, return");
	expect_part(field(run, "violations[0].cause"), "CVE-2025-40300");
	expect_part(field(run, "verdict"), "prctl booted with 'vmscape=off' has 1 kind of new");
}

Test(host_search, without_its_barrier_jit_reuse_takes_two_programs_in_one_slot)
{
	const struct run run = verify("--policy prctl --boot ibpbsim.bpf_stage=1", 1);

	expect_gaps(run, "jit-reuse|0");
	expect_field(run, "violations[0].sequence", REUSE);
	expect_part(field(run, "violations[0].cause"), "JIT memory reuse");
}

Test(host_search, a_kernel_older_than_both_barriers_shares_both_gaps)
{
	expect_gaps(verify("--policy prctl --kernel 5.12", 0), "guest-to-user|1 jit-reuse|1");
}

Test(host_search, without_an_ibpb_mode_vcpus_train_each_other_and_the_jit_still_flushes)
{
	expect_gaps(verify("--policy off", 1), "guest-to-user|0 vcpu-to-vcpu|0");
	expect_gaps(verify("--policy off --baseline off", 0), "guest-to-user|1 vcpu-to-vcpu|1");
	expect_gaps(verify("--policy prctl --baseline off", 0), "");
	expect_gaps(verify("--policy prctl --boot mitigations=off", 1),
		    "guest-to-user|0 vcpu-to-vcpu|0 jit-reuse|0");
}

Test(host_search, each_search_states_its_bounds_and_stops_at_the_limit)
{
	const struct run run = verify("--policy prctl", 0);
	const char *table =
		replaced(ibpbsim("verify --policy prctl --max-states 20").out, "\\s+", " ");

	expect_text(run, "bounds",
		    query(run, "SELECT value ->> 'cpus', value ->> 'threads', value ->> 'vcpus', "
			       "value ->> 'programs' FROM json_each(?1, '$.searches') WHERE "
			       "value ->> 'vcpus' OR value ->> 'programs'"),
		    "2|2|2|0 2|2|2|0 2|1|0|2");
	expect_field(run, "boot", "null");
	expect_part(replaced(table, "\\d+ incomplete", "N"),
		    "Intel VMX 2 3 2 0 N VMs on two CPUs, AMD SVM 2 3 2 0 N "
		    "BPF JIT on two CPUs, eIBRS 1 1 0 2 N");
	expect_part(table, "3 threads with 2 vCPUs, or 2 JIT programs");
}

Test(host_search, nosmt_leaves_no_sibling_to_need_stibp)
{
	const struct run run = verify("--policy prctl --smt-tasks 2 --boot nosmt", 0);

	cr_expect(!strstr(run.out, "\"sibling\""));
}

Test(host_search, explain_shows_who_pays_for_a_guest_or_runs_on_its_training)
{
	const struct run run =
		explain("--boot '' --boot vmscape=off", "svm, fork, KVM_RUN, KVM_RUN, >B");

	expect_lines(run, 0, "ibpb", "vCPU load|0 to user mode|0");
	expect_lines(run, 0, "exposed", "");
	expect_lines(run, 1, "ibpb", "vCPU load|0");
	expect_lines(run, 1, "exposed", "to user mode|0");
	expect_field(run, "steps[#-1].task", "B0");
	expect_field(run, "steps[#-1].policies[0].trainers", "B");
	expect_field(run, "steps[#-1].policies[1].trainers", "A B vCPU1");
	expect_part(field(run, "steps[#-1].policies[0].reason"), "a guest has run on this CPU");
	expect_part(field(run, "steps[#-1].policies[1].reason"), "issues no barrier");
}

Test(host_search, a_guest_trains_only_the_cpu_that_it_ran_on_and_does_itself_no_harm)
{
	expect_lines(explain("--policy off", "vmx, KVM_RUN, KVM_RUN, >idle, cpu1:>A, cpu1:return"),
		     0, "exposed", "");
}

Test(host_search, after_exec_a_thread_runs_another_vcpu)
{
	expect_lines(explain("", "svm, KVM_RUN, return, KVM_RUN, return, exec, KVM_RUN"), 0, "ibpb",
		     "vCPU load|0 return|0 return|0 vCPU load|0");
}

Test(host_search, explain_shows_the_jit_flush_reach_the_other_cpu)
{
	const struct run run = explain(
		"--boot '' --boot ibpbsim.bpf_stage=1",
		"jit, load(eBPF), cpu1:run(P0), free(P0), load(classic), run(P0), cpu1:run(P0)");

	expect_lines(run, 0, "ibpb", "flush|0 flush|1");
	expect_lines(run, 0, "exposed", "");
	expect_lines(run, 1, "ibpb", "");
	expect_lines(run, 1, "exposed", "cpu1:run(P0)|1");
	expect_field(run, "steps[#-1].policies[1].trainers", "P0(freed) P0");
}

Test(host_search, only_a_classic_program_in_a_slot_that_has_run_is_exposed)
{
	static const char *const cases[][2] = {
		{ REUSE, "run(P0)|0" },
		{ "jit, load(classic), run, free, load(eBPF), run", "" },
		{ "jit, load(classic), free, load(classic), run", "" },
		{ "jit, load(classic), load(classic), run(P0), free(P0), run(P1)", "" },
		/* Any barrier will do. */
		{ "jit, load(classic), run, free, DISABLE, load(classic), run", "" },
		/* This machine has retpolines. */
		{ "svm, load(classic), run, free, load(classic), run", "" },
	};

	for_each_case(each, cases)
		expect_lines(explain("--boot ibpbsim.bpf_stage=1", (*each)[0]), 0, "exposed",
			     (*each)[1]);
}

Test(host_search, an_impossible_step_is_refused_with_its_fault)
{
	static const char *const cases[][2] = {
		{ "KVM_RUN", "begin with 'vmx', 'svm' or 'jit'" },
		{ "'smt, load(classic)'", "begin with 'vmx', 'svm' or 'jit'" },
		{ "'fork, vmx'", "must come first" },
		{ "'vmx, return'", "no thread is inside KVM_RUN" },
		{ "'vmx, KVM_RUN, fork'", "'return' first" },
		{ "'vmx, cpu1:KVM_RUN'", "no user task is running" },
		{ "'vmx, cpu2:KVM_RUN'", "no such CPU" },
		{ "'vmx, KVM_RUN, B=protect'", "before the first step" },
		{ "'jit, run(P0)'", "no such program" },
		{ "'jit, load(eBPF), free(P200)'", "no such program" },
		{ "'jit, run(A0)'", "names no program" },
		{ "'jit, run('", "names no program" },
		{ "'jit, free()'", "names no program" },
		{ "--policy floor 'vmx, KVM_RUN'", "the floor knows tasks only" },
	};
	const char *programs = "jit";
	const char *vcpus = "vmx";

	for_each_case(each, cases)
		expect_refusal(ibpbsim("explain %s", (*each)[0]), (*each)[1]);
	for (int i = 0; i < 9; i++)
		programs = formatted("%s, load(eBPF)", programs);
	for (int i = 0; i < 64; i++)
		vcpus = formatted("%s, KVM_RUN, return, exec", vcpus);
	expect_refusal(ibpbsim("explain '%s'", programs), "step 9, 'load(eBPF)': at most 8");
	expect_refusal(ibpbsim("explain '%s'", vcpus), "step 190, 'KVM_RUN': at most 63");
}
