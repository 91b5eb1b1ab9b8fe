/* Who runs when. Every expected value is worked out from the scenario beside it. */
#include "tests/support/scenario.h"

#define FOR(time) "[scenario]\nduration = " time "\n"
#define HOG "loop = compute 1 ms\n"

Test(scheduler, tasks_on_one_cpu_take_turns_of_one_slice)
{
	const struct run run = run_text(
		FOR("100 ms") "[machine]\nslice = 5 ms\n[task a]\n" HOG "[task b]\n" HOG, "");

	expect_task(run, 0, "operations", "50");
	expect_task(run, 1, "operations", "50");
	/* At 0, 5, ... 100 ms. */
	expect_column(run, "switches", "21");
}

Test(scheduler, a_task_alone_is_never_switched_out)
{
	const struct run run = run_text(FOR("1 s") "[task a]\n" HOG, "");

	expect_column(run, "switches", "1");
	expect_task(run, 0, "operations_per_s", "1000");
}

Test(scheduler, real_time_tasks_go_by_priority_and_have_no_slice)
{
	const struct run run = run_text(
		FOR("100 ms") "[task fair]\n" HOG "[task low]\npriority = 1\nrepeat = 60\n" HOG
			      "[task equal]\npriority = 1\n" HOG
			      "[task high]\npriority = 2\nstart = 10 ms\nrepeat = 30\n" HOG,
		"");

	/* `low` keeps its turn after it is preempted, so `equal` gets only the last 10 ms. */
	expect_task(run, 0, "operations", "0");
	expect_task(run, 1, "operations", "60");
	expect_task(run, 2, "operations", "10");
	expect_task(run, 3, "operations", "30");
	expect_task(run, 3, "latency_ns.max", "0");
}

Test(scheduler, a_waking_task_preempts_unless_it_is_batch)
{
	const char *scenario = FOR("20 ms") "[machine]\nslice = 10 ms\n[task hog]\n" HOG
					    "[task sleeper]\nstart = 4 ms\ndo = compute 1 us\n";

	expect_task(run_text(scenario, ""), 1, "latency_ns.max", "0");
	expect_task(run_text(scenario, "--set sleeper.batch=yes"), 1, "latency_ns.max", "6000000");
}

Test(scheduler, two_tasks_that_wake_each_other_do_not_starve_a_third)
{
	const struct run run =
		run_text(FOR("3 s") "[task hog]\n" HOG
				    "[task ping]\nloop = compute 10 us, send pong, receive\n"
				    "[task pong]\nloop = receive, compute 10 us, send ping\n",
			 "");
	const double loops = number(run, "policies[0].tasks[0].operations");

	/* It competes with one of them at a time, or at worst with both. */
	cr_expect(loops >= 990 && loops <= 1510, "%g", loops);
}

Test(scheduler, yield_passes_the_cpu_on)
{
	const struct run run =
		run_text("[task a]\ncount = 3\nrepeat = 10\nloop = compute 1 us, yield\n", "");

	/* 30 runs that compute, 3 that exit, and idle. */
	expect_column(run, "switches", "34");
	expect_column(run, "elapsed_ns", "30000");
}

Test(scheduler, no_cpu_idles_while_a_task_waits_unless_affinity_says_so)
{
	const char *scenario = FOR("120 ms") "[machine]\ncores = 4\n[task a]\ncount = 6\n" HOG;

	expect_task(run_text(scenario, ""), 0, "operations", "480");
	expect_task(run_text(scenario, "--set a.cpus=1-2"), 0, "operations", "240");
	expect_task(run_text(scenario, "--set a.cpus=3"), 0, "operations", "120");
	expect_task(run_text(scenario, "--set 'a.cpus=each 0,2-3'"), 0, "operations", "360");
}

Test(scheduler, a_cpu_that_runs_dry_takes_a_waiting_task)
{
	/* `b` and `c` start on CPU 1 and 0. When `b` ends, 19 ms of work remain for two CPUs. */
	const struct run run =
		run_text("[machine]\ncores = 2\nslice = 1 s\n[task a]\ndo = compute 10 ms\n"
			 "[task b]\ndo = compute 1 ms\n[task c]\ndo = compute 10 ms\n",
			 "");

	expect_column(run, "elapsed_ns", "11000000");
}

Test(scheduler, idle_cores_are_filled_before_siblings)
{
	const char *scenario =
		FOR("1 ms") "[machine]\ncores = 2\nthreads = 2\n[task a]\ncount = 2\n" HOG;

	expect_column(run_text(scenario, "--threat all"), "exposure.sibling_time_ns", "0");
	expect_column(run_text(scenario, "--threat all --set a.cpus=0-1"),
		      "exposure.sibling_time_ns", "2000000");
}

Test(scheduler, an_offline_cpu_gives_up_its_tasks_and_begins_again_with_a_barrier)
{
	const char *scenario =
		FOR("100 ms") "[machine]\ncores = 2\nslice = 1 ms\n[task a]\ncount = 2\n" HOG
			      "[task admin]\npriority = 1\ncpus = 0\nstart = 20 ms\ndo = offline "
			      "1, sleep 30 ms, online 1\n";
	const struct run run = run_text(scenario, "");

	/* 20 ms on two CPUs, 30 on one, and 50 on two less the barrier. */
	expect_task(run, 0, "operations", "169");
	expect_column(run, "ibpb.switch", "1");
	cr_expect_str_eq(query(run, "SELECT value FROM json_each(?1, '$.notes') WHERE value NOT "
				    "LIKE 'The totals %'"),
			 "");
	expect_part(field(run_text(scenario, "--set a.cpus=each"), "notes"),
		    "CPUs were all offline");
	expect_refusal(run_text("[task a]\ndo = offline 0\n", ""),
		       "my.scenario:2: CPU 0 is the last one online");
}

Test(scheduler, a_periodic_task_misses_the_deadlines_that_barriers_make_it_miss)
{
	const char *scenario =
		FOR("10 ms") "[task hog]\n" HOG "[task rt]\nrole = protect\npriority = 1\nperiod = "
			     "1 ms\ndeadline = 105 us\nloop = compute 100 us\n";
	const struct run run = run_text(scenario, "--policy off --policy prctl");

	expect_task(run, 1, "deadlines", "10 10");
	expect_task(run, 1, "missed_deadlines", "0 10");
	expect_task(run, 1, "latency_ns.p50", "0 10000");
	expect_task(run, 0, "missed_deadlines", "null null");
}

Test(scheduler, a_job_that_never_ran_has_missed_its_deadline)
{
	const struct run run =
		run_text(FOR("10 ms") "[task hog]\npriority = 1\n" HOG
				      "[task starved]\nperiod = 2 ms\nloop = compute 1 us\n",
			 "");

	expect_task(run, 1, "missed_deadlines", "5");
}

Test(scheduler, a_deep_idle_state_delays_the_wake_up_and_a_short_stay_avoids_it)
{
	const char *profile = "[cpu]\nmicroarchitecture = ice-lake-server\n" ROUND_CPU;
	const char *scenario = FOR("100 ms") "[task a]\nloop = sleep 5 ms\n";

	/* intel_idle's C6, C1E and C1. */
	expect_task(run_on(profile, scenario, ""), 0, "latency_ns.p50", "170000");
	expect_task(run_on(profile, scenario, "--set 'a.loop=sleep 100 us'"), 0, "latency_ns.p50",
		    "4000");
	expect_task(run_on(profile, scenario, "--boot intel_idle.max_cstate=1"), 0,
		    "latency_ns.max", "1000");
}

Test(scheduler, a_message_goes_round_a_ring)
{
	const struct run run =
		run_text("[task ring]\ncount = 8\nmessages = 1\nrepeat = 5\nrole = flagged\n"
			 "loop = receive, compute 1 us, send next\n",
			 "--policy off");

	expect_task(run, 0, "operations", "40");
	expect_column(run, "elapsed_ns", "40000");
}

Test(scheduler, a_seed_fixes_the_run_and_every_policy_draws_the_same_times)
{
	const char *scenario =
		"[machine]\ncores = 2\n[task a]\ncount = 5\nrole = flagged\nrepeat = 50\n"
		"loop = compute 0 to 1 ms, sleep 0 to 1 ms\n";
	const struct run run = run_text(scenario, "--policy off --policy prctl --seed 7");
	const double work = number(run, "policies[0].busy_ns");

	cr_expect_str_eq(run.out, run_text(scenario, "--policy off --policy prctl --seed 7").out);
	cr_expect_neq(work,
		      number(run_text(scenario, "--policy off --seed 8"), "policies[0].busy_ns"));
	/* 250 draws with a mean of 0.5 ms have a deviation of 4.6 ms. */
	cr_expect_float_eq(work, 125e6, 20e6);
	/* A barrier into idle is none, so all that was lost was busy time. */
	cr_expect_float_eq(number(run, "policies[1].busy_ns") -
				   number(run, "policies[1].lost_ns.total"),
			   work, 1000);
}

Test(scheduler, a_deadlock_or_a_loop_without_time_ends_with_a_message)
{
	const char *pair = "[task a]\nloop = receive, send b\n[task b]\nloop = receive, send a\n";

	expect_refusal(run_text(pair, ""), "deadlock: 'a' waits for a message (");
	expect_refusal(run_text(formatted("%s[task hog]\n" HOG, pair), ""),
		       "'b' waits for a message");
	expect_refusal(
		run_text("[task a]\ndo = fork b, wait, send b\n[task b]\ndo = receive\n", ""),
		"'a' waits for its children");
	expect_refusal(run_text("[task a]\ncount = 3\nloop = receive, send next\n", ""),
		       "deadlock");
	expect_refusal(run_text(pair, "--set a.messages=1"), "no time passes in the loop of");
	expect_refusal(run_text("[task a]\nloop = compute 0 ns\n", ""),
		       "no time passes in the loop of 'a'");
}

Test(scheduler, a_server_that_outlives_its_client_is_no_deadlock)
{
	const struct run run = run_text("[task client]\nrepeat = 3\nloop = send proxy, receive\n"
					"[task proxy]\nloop = receive, send server\n[task "
					"server]\nloop = receive, compute 1 ms, send client\n",
					"");

	expect_column(run, "elapsed_ns", "3000000");
	expect_part(field(run, "notes"), "'server' was left waiting");
}

Test(scheduler, a_chain_of_servers_that_answer_each_other_ends_with_its_client)
{
	const struct run run =
		run_text("[task client]\nrepeat = 10\nloop = send web, receive\n"
			 "[task web]\nloop = receive, send db, receive, send client\n"
			 "[task db]\nloop = receive, compute 1 us, send web\n",
			 "");

	expect_task(run, 0, "operations", "10");
}

Test(scheduler, a_send_that_is_past_does_not_hide_a_deadlock)
{
	expect_refusal(run_text("[task a]\ndo = receive\nloop = receive, send b\n[task b]\nloop = "
				"receive, send a\n"
				"[task c]\ndo = send a\n" HOG,
				""),
		       "deadlock: 'a' waits");
}

Test(scheduler, one_server_replies_to_each_of_several_clients)
{
	const char *scenario =
		"[task client]\ncount = 4\nrepeat = 10\nloop = send server, receive\n"
		"[task server]\nloop = receive, compute 10 us, reply\n";

	expect_task(run_text(scenario, ""), 0, "operations", "40");
	expect_task(run_text(scenario, "--set machine.cores=3"), 0, "operations", "40");
	expect_refusal(run_text(replaced(scenario, "reply", "send client"), ""),
		       "only 1 of the 4 copies of 'client' get messages; use 'reply'");
	expect_refusal(run_text("[task a]\ndo = reply\n", ""), "replies before");
}

Test(scheduler, throughput_is_over_the_life_of_a_task)
{
	const struct run run = run_text(
		"[machine]\ncores = 3\n[task background]\n" HOG
		"[task brief]\nstart = 100 ms\nrepeat = 10\nloop = compute 1 ms, send server\n"
		"[task server]\nstart = 100 ms\nloop = receive\n",
		"");

	expect_task(run, 1, "operations_per_s", "1000");
	expect_task(run, 2, "operations_per_s", "1000");
}

Test(scheduler, a_task_that_is_overtaken_moves_to_an_idle_cpu)
{
	expect_task(run_text("[machine]\ncores = 2\n[task fair]\n" HOG
			     "[task rt]\ncpus = 0\npriority = 1\n" HOG,
			     ""),
		    0, "operations", "1000");
}

Test(scheduler, a_waiting_real_time_task_takes_a_cpu_from_a_fair_one)
{
	const struct run run =
		run_text("[machine]\ncores = 2\n[task high]\npriority = 50\ncpus = 0\n" HOG
			 "[task brief]\npriority = 60\ncpus = 1\ndo = compute 1 ms\n[task "
			 "middle]\npriority = 10\n" HOG "[task fair]\ncpus = 1\n" HOG,
			 "");

	expect_task(run, 2, "operations", "999");
	expect_task(run, 3, "operations", "0");
}

Test(scheduler, a_batch_task_waits_for_the_slice_of_one_that_has_long_run_alone)
{
	expect_task(run_text("[task hog]\n" HOG
			     "[task b]\nbatch = yes\nstart = 100 ms\ndo = compute 1 us\n",
			     ""),
		    1, "latency_ns.max", "2000000");
}

Test(scheduler, a_task_that_starves_shows_it)
{
	const struct run run =
		run_text("[task hog]\npriority = 1\n" HOG "[task v]\nstart = 100 ms\n" HOG, "");

	expect_task(run, 1, "latency_ns.max", "900000000");
}

Test(scheduler, a_pool_shares_its_messages)
{
	const struct run run =
		run_text("[machine]\ncores = 5\n[task boss]\ndo = 8 x send worker\n"
			 "[task worker]\ncount = 4\npool = yes\nloop = receive, compute 1 ms\n",
			 "");

	expect_column(run, "elapsed_ns", "2000000");
}
