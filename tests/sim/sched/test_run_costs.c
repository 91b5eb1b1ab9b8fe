/* What each mechanism costs in a scenario. */
#include "tests/support/scenario.h"

#define COST(section, cost) "[" section "]\ncost = " cost "\nsource = made up\n"
#define FACTOR(section, factor) "[" section "]\nfactor = " factor "\nsource = made up\n"
#define FAMILY(name) "[cpu]\nmicroarchitecture = " name "\n"

/* 100 round trips make 200 switches, between one from idle and one to it. */
#define PINGPONG                                                                              \
	"[task ping]\nrole = sandbox\nbatch = yes\nrepeat = 100\nloop = send pong, receive\n" \
	"[task pong]\nbatch = yes\nloop = receive, compute 1 us, send ping\n"

Test(run_costs, barriers_change_the_schedule)
{
	const struct run run =
		run_text(PINGPONG, "--policy off --policy prctl --policy rfc-v2 --policy floor");

	/* prctl flushes into and out of ping, the first time too; the RFC only out of it. */
	expect_column(run, "ibpb.total", "0 201 100 100");
	expect_column(run, "elapsed_ns", "100000 2110000 1100000 1100000");
	expect_column(run, "lost_ns.ibpb", "0 2010000 1000000 1000000");
	expect_column(run, "exposure.entries", "100 0 0 0");
}

Test(run_costs, every_task_warms_up_after_a_flush_and_only_once)
{
	const char *profile = COST("ibpb", "10 us") COST("warmup", "1 us");
	const struct run run = run_on(profile, PINGPONG, "--policy prctl --policy rfc-v2");

	/*
	 * Under the RFC ping pays although its own switch has no barrier; under prctl two flushes
	 * lie between its runs.
	 */
	expect_column(run, "lost_ns.warmup", "201000 200000");
	expect_column(run_on(profile, PINGPONG, "--set 'pong.warmup=0 ns'"), "lost_ns.warmup",
		      "101000");
}

Test(run_costs, a_cost_without_a_figure_is_missing_and_not_zero)
{
	const struct run run = run_on(COST("rsb_fill", "50 ns"), PINGPONG, "");

	expect_column(run, "lost_ns.ibpb", "null");
	expect_column(run, "unpriced.ibpb", "201");
	expect_column(run, "lost_ns.rsb_fill", "10100");
	expect_column(ibpbsim("run %s --policy on --format json", scratch_file("s", PINGPONG)),
		      "lost_ns.total", "null");
}

Test(run_costs, a_range_is_simulated_by_its_middle)
{
	const struct run run = run_on(COST("ibpb", "1 to 3 us"), PINGPONG, "");

	expect_column(run, "lost_ns.ibpb", "402000");
	expect_part(field(run, "notes"), "its middle");
}

#define CALLS "[task a]\nrepeat = 100\nloop = compute 1 us, syscall\n"

Test(run_costs, legacy_ibrs_writes_twice_for_a_system_call_and_eibrs_never)
{
	const char *profile = FAMILY("cascade-lake") COST("spec_ctrl_write", "100 ns");
	const struct run run =
		run_on(profile, CALLS, "--boot spectre_v2=ibrs --boot spectre_v2=eibrs");

	/* The exit is a call too, and the first return stands in for its last. */
	expect_column(run, "kernel_entries", "101 101");
	expect_column(run, "spec_ctrl_writes", "202 0");
	expect_column(run, "lost_ns.spec_ctrl_write", "20200 0");
	expect_column(run, "name", "prctl [spectre_v2=ibrs] prctl [spectre_v2=eibrs]");
}

Test(run_costs, an_interrupt_from_user_mode_is_a_kernel_entry)
{
	const struct run run =
		run_on(FAMILY("zen2") ROUND_CPU,
		       "[task hog]\ndo = compute 10 ms\n"
		       "[task timer]\nkernel = yes\npriority = 1\nrepeat = 5\nloop = sleep 1 ms\n",
		       "--boot retbleed=ibpb");

	/* Five timers and the hog's exit. */
	expect_column(run, "ibpb.entry", "6");
}

#define BESIDE                                                                              \
	"[scenario]\nduration = 10 ms\n[machine]\nthreads = 2\n[task a]\ncpus = 0\nloop = " \
	"compute 1 us\n"

Test(run_costs, stibp_slows_the_sibling_while_it_is_set)
{
	const char *profile = FACTOR("sibling_stibp", "2");
	const char *scenario = BESIDE "[task b]\ncpus = 1\nrole = flagged\ndo = compute 4 ms\n";
	const struct run run = run_on(profile, scenario, "--policy off --policy prctl --policy on");

	/* Under `on` both are slowed, and idle keeps the bit. */
	expect_task(run, 0, "operations", "10000 8000 5000");
	expect_column(run, "lost_ns.sibling_stibp", "0 2000000 9000000");
	/* The bit is set during b's barrier too. */
	expect_column(run_text(scenario, ""), "unpriced.sibling_stibp_ns", "4010000");
}

Test(run_costs, ibrs_slows_the_sibling_in_the_kernel_and_not_in_user_mode)
{
	const char *profile = FAMILY("skylake-server") FACTOR("sibling_ibrs", "2");
	const char *scenario = BESIDE "[task b]\ncpus = 1\nloop = compute 3 ms, syscall 2 ms\n";

	expect_task(run_on(profile, scenario, ""), 0, "operations", "8000");
	expect_task(run_on(profile, scenario, "--boot retbleed=off"), 0, "operations", "10000");
}

Test(run_costs, ibrs_off_has_an_unpriced_cost_and_says_where_it_does_nothing)
{
	const char *boot = "--boot 'intel_idle.max_cstate=1 intel_idle.ibrs_off' --format json";
	const struct run run = ibpbsim("run dpdk %s", boot);

	expect_column(run, "unpriced.interrupt_latency", "1");
	expect_part(field(run, "notes"), "is not published");
	expect_part(field(ibpbsim("run dpdk %s --kernel 6.1", boot), "notes"),
		    "intel_idle.ibrs_off has no effect: this kernel lacks it");
	expect_part(field(ibpbsim("run dpdk %s --cpu xeon-6354", boot), "notes"),
		    "has no effect: eIBRS");
}

Test(run_costs, a_jit_flush_costs_every_online_cpu_and_the_sender_waits)
{
	const char *profile = FAMILY("alder-lake") ROUND_CPU COST("ipi", "1 us");
	const struct run run = run_on(profile,
				      "[machine]\ncores = 4\n[task a]\ndo = offline 3, compute 1 "
				      "us, seccomp, unload, seccomp\n",
				      "");

	/* The first pack begins clean. */
	expect_column(run, "ibpb.bpf", "3");
	expect_column(run, "ipis", "2");
	expect_column(run, "elapsed_ns", "12000");
}

Test(run_costs, guests_pay_at_load_and_at_the_return_to_user_mode)
{
	const char *scenario = "[task vm]\ncount = 2\nrepeat = 10\nloop = 3 x guest 1 us, yield\n";
	const struct run run =
		run_on(FAMILY("zen2") ROUND_CPU, scenario, "--boot '' --boot vmscape=off");

	expect_column(run, "vm_exits", "60 60");
	expect_column(run, "ibpb.vcpu", "20 20");
	expect_column(run, "ibpb.user_return", "20 0");
}

Test(run_costs, a_child_inherits_its_flag_and_a_thread_its_address_space)
{
	const char *scenario = "[task parent]\nrole = flagged\ndo = fork child, wait\n[task "
			       "child]\ndo = compute 1 us\n";

	/* Into the parent, the child, and the parent again. */
	expect_column(run_text(scenario, ""), "ibpb.switch", "3");
	expect_column(run_text(scenario, "--set 'parent.do=thread child, wait'"), "ibpb.switch",
		      "1");
	expect_column(run_text(scenario, "--set 'child.do=exec, seccomp' --policy seccomp"),
		      "ibpb.prctl", "1");
}

Test(run_costs, a_flush_waits_for_sleeping_cpus_and_no_share_is_above_one)
{
	const struct run run =
		run_on(FAMILY("ice-lake-server") ROUND_CPU,
		       "[machine]\ncores = 64\n[task a]\ndo = compute 1 us, seccomp\n",
		       "--boot ibpbsim.bpf_stage=2");

	/*
	 * The others take 170 us to leave C6. 64 barriers and that wait are all but 1 us of the
	 * work.
	 */
	expect_column(run, "lost_ns.ipi", "170000");
	cr_expect_float_eq(number(run, "policies[0].lost_share"), 810.0 / 811, 1e-6);
}

Test(run_costs, a_warm_up_can_be_preempted_and_does_not_change_the_draws)
{
	const char *audio =
		"[task audio]\npriority = 1\nperiod = 1 ms\nrole = protect\nloop = compute 100 us\n"
		"[task encoder]\nwarmup = 5 ms\nloop = compute 10 ms\n";
	const struct run draws = run_on(COST("ibpb", "0 ns"),
					"[task a]\nwarmup = 0 to 0.1 ns\nrepeat = 5\nloop = prctl "
					"disable, compute 500 us to 100 ms\n",
					"--policy off --policy prctl");

	expect_task(run_text(audio, ""), 0, "latency_ns.max", "10000");
	expect_task(run_text(audio, ""), 1, "operations", "0");
	cr_expect_float_eq(number(draws, "policies[0].elapsed_ns"),
			   number(draws, "policies[1].elapsed_ns"), 1);
}

Test(run_costs, an_option_that_overrides_a_policy_says_so)
{
	expect_part(field(run_text(PINGPONG, "--policy off --boot spectre_v2_user=on"), "notes"),
		    "takes the place of the mode");
	expect_refusal(run_text(PINGPONG, "--policy floor --boot spectre_v2_user=on"),
		       "the floor needs");
	expect_refusal(run_text(PINGPONG, "--set machine.boot=spectre_v2_user=on"),
		       "policy chooses");
	expect_part(
		field(run_text(PINGPONG, "--policy on --set machine.boot=retbleed=ibpb"), "notes"),
		"not affected by Retbleed");
}
