/* Replay of idle, kernel entries, guests and the JIT. */
#include "tests/support/command.h"

static struct run recording_without(const char *name, const char *events, const char *options)
{
	const char *trace = file_text(formatted("scenarios/traces/%s.txt.zst", name));

	return replay_text(replaced(trace, formatted("^.*: (ibpb_[a-z_]+%s): .*\n", events), ""),
			   file_text(formatted("scenarios/traces/%s.machine", name)), options);
}

/* The real kernel's probes have counted 118 and 209. */
Test(replay_hardware, the_jit_and_vmscape_barriers_are_within_two_of_the_kernels)
{
	const struct run jit = recording_without("6.1-ibrs-bpf", "", "--policy recorded");
	const struct run kvm = recording_without("6.1-vmscape-kvm", "", "--policy recorded");

	cr_expect_float_eq(number(jit, "policies[0].ibpb.bpf"), 118, 2);
	cr_expect_float_eq(number(kvm, "policies[0].ibpb.user_return"), 209, 2);
	expect_column(jit, "accuracy", "estimated");
	expect_column(kvm, "accuracy", "estimated");
}

Test(replay_hardware, without_their_events_they_are_unknown)
{
	expect_column(recording_without("6.1-ibrs-bpf", "|bpf_jit_[a-z]+", "--policy recorded"),
		      "ibpb.bpf", "null");
	expect_column(
		recording_without("6.1-vmscape-kvm", "|kvm_userspace_exit", "--policy recorded"),
		"ibpb.user_return", "null");
	expect_column(recording_without("6.1-vmscape-kvm", "",
					"--policy prctl --boot spec_rstack_overflow=ibpb"),
		      "ibpb.entry", "null");
}

Test(replay_hardware, boots_are_compared_side_by_side)
{
	/* 60 allocations on 2 CPUs. */
	const struct run run = recording_without(
		"6.1-ibrs-bpf", "",
		"--policy prctl --boot 'spectre_v2=ibrs ibpbsim.bpf_stage=2' --boot "
		"'spectre_v2=retpoline ibpbsim.bpf_stage=2'");

	expect_column(run, "ibpb.bpf", "120 0");
	expect_part(field(run, "notes"),
		    "ibpbsim.bpf_stage=2 has no effect: the kernel uses retpolines");
}

#define EVENT(task, time, text) "  " task " [000] ..... 9." time ": " text "\n"

Test(replay_hardware, an_interrupt_is_an_entry_only_from_user_mode)
{
	const char *trace = formatted(
		"%s%s", trace_of("run 10"),
		EVENT("a-10", "1", "sys_enter: NR 0 (3, 0, 0, 0, 0, 0)") EVENT(
			"a-10", "2", "local_timer_entry: vector=236") EVENT("a-10", "3",
									    "sys_exit: NR 0 = 1")
			EVENT("a-10", "4", "local_timer_entry: vector=236")
				EVENT("a-10", "5",
				      "page_fault_user: address=0x1000 ip=0x1000 error_code=0x4")
					EVENT("a-10", "6", "sys_enter: NR 0 (3, 0, 0, 0, 0, 0)")
						EVENT("a-10", "7", "sys_exit: NR 0 = 1"));
	const char *machine = replaced(known_machine, "^cores.*", "\\0\nmicroarchitecture=skylake");
	const struct run run = replay_text(trace, machine,
					   "--policy prctl --boot 'spectre_v2=ibrs retbleed=ibpb'");

	expect_column(run, "ibpb.entry", "4");
	expect_column(run, "spec_ctrl_writes", "8");
}

Test(replay_hardware, only_a_deep_idle_stay_clears_ibrs)
{
	const char *trace =
		formatted("%s%s", trace_of("run 10; lazy 0"),
			  EVENT("<idle>-0", "1", "cpu_idle: state=1 cpu_id=0")
				  EVENT("<idle>-0", "2", "cpu_idle: state=4294967295 cpu_id=0")
					  EVENT("<idle>-0", "3", "cpu_idle: state=3 cpu_id=0")
						  EVENT("<idle>-0", "4",
							"cpu_idle: state=4294967295 cpu_id=0"));
	const char *machine =
		replaced(known_machine, "^cores.*", "cores=0-1\nmicroarchitecture=skylake-server");
	const struct run run = replay_text(trace, machine,
					   "--policy prctl --kernel 6.12 --boot spectre_v2=ibrs "
					   "--boot 'spectre_v2=ibrs intel_idle.ibrs_off'");

	expect_column(run, "spec_ctrl_writes", "2 4");
}
