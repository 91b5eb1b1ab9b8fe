/* Calibration, on made-up machines: no test here depends on how fast this one is. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "sim/live/profile_text.h"
#include "tests/support/scenario.h"

#define ROUND_IBPB "[ibpb]\ncost = 10 us\nsource = made up\n"

/* A barrier takes 3 us and a site 5 ns. The machine slows down from round to round. */
static struct timings *timings_with(double noise_ns, double cpu_share)
{
	static struct timings timings;

	for (uint32_t round = 0; round < ROUNDS; round++) {
		for (uint32_t trial = 0; trial < TRIALS; trial++) {
			const struct trial_setup *setup = &trial_setups[trial];
			const double plain = setup->ring_size * (4000.0 + 20 * round);
			const double added =
				2 * 3000 + setup->ring_size * setup->branch_sites * 5.0;

			timings.plain[round][trial] = (struct lap_time){ plain, cpu_share };
			timings.flagged[round][trial] =
				(struct lap_time){ plain + added + noise_ns * ((double)round - 50),
						   cpu_share };
		}
	}
	return &timings;
}

static void expect_unfit(const struct timings *timings, const char *reason)
{
	g_autoptr(GError) error = NULL;
	struct calibration calibration;

	cr_assert_not(calibration_fit(timings, &calibration, &error));
	expect_part(error->message, reason);
}

Test(calibrate, the_fit_ignores_drift_and_its_profile_predicts_a_ring)
{
	struct calibration calibration;

	scratch_file("proc/cpuinfo", "vendor_id\t: AuthenticAMD\ncpu family\t: 23\nmodel\t\t: 49\n"
				     "model name\t: Made Up 9\nmicrocode\t: 0x830\n");
	scratch_file("proc/sys/kernel/osrelease", "6.1.7\n");
	cr_assert(calibration_fit(timings_with(10, 1), &calibration, NULL));

	g_autofree char *profile = ring_profile(&calibration, scratch_path(""), 0);
	const struct run run =
		ibpbsim("run ring-3 --cpu %s --policy prctl --set machine.switch=5us --set "
			"a.branch_sites=100 "
			"--set b.branch_sites=100 --set c.branch_sites=0 --format json",
			scratch_file("made.profile", profile));

	expect_part(profile, "name = Made Up 9\nmicroarchitecture = zen2\n");
	expect_part(profile, "Linux 6.1.7, microcode 0x830");
	expect_part(profile, "in_loop = true\ncost = 3000 ns");
	expect_part(profile, "95% interval 2950 to 3050 ns");
	expect_part(profile, "branch_sites = 256\ncost = 1280 ns");
	/* Three switches, two barriers, and 200 sites. */
	cr_expect_float_eq(1e9 / number(run, "policies[0].tasks[0].operations_per_s"),
			   15000 + 6000 + 1000, 2);
}

Test(calibrate, a_task_without_branch_sites_has_no_price_for_its_warm_up)
{
	const struct run run =
		run_on(ROUND_IBPB "[warmup]\nbranch_sites = 10\ncost = 1 us\nsource = made up\n",
		       "[task a]\nrole = flagged\nloop = compute 1 ms, exit\n", "");

	expect_column(run, "lost_ns.warmup", "null");
	expect_part(field(run, "notes"), "unpriced for a task with no branch_sites");
}

Test(calibrate, a_noisy_or_busy_machine_gives_no_figure)
{
	expect_unfit(timings_with(100, 1), "too noisy");
	expect_unfit(timings_with(0, 0.5), "other work took 50% of the CPU");
}

/*
 * The filter grants requests about indirect branches without making them, and kills for any other.
 */
Test(calibrate, a_ring_asks_only_about_indirect_branches)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 6),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_SPECULATION_CTRL, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SPEC_INDIRECT_BRANCH, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct lap_time time = { 0 };

	cr_assert_eq(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), 0);
	cr_assert_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			   &(struct sock_fprog){ G_N_ELEMENTS(code), code }),
		     0);

	struct ring *ring = ring_start(MAX_RING_SIZE, (uint32_t)sched_getcpu(), NULL);

	cr_assert(ring);
	cr_expect(ring_time(ring, (struct laps){ 5, MAX_BRANCH_SITES, true }, &time, NULL));
	cr_expect(ring_time(ring, (struct laps){ 5, 1, false }, &time, NULL));
	cr_expect_gt(time.ns, 0);
	ring_stop(ring);
}

Test(calibrate, bad_usage_is_refused_before_any_measuring)
{
	expect_refusal(ibpbsim("calibrate"), "calibrate needs -o");
	expect_refusal(ibpbsim("calibrate -- true"), "calibrate needs -o");
	expect_refusal(ibpbsim("calibrate -o scenarios"), "no regular file");
}

/* The quantiles are from any table of Student's t, and of the sign test. */
Test(statistics, intervals_agree_with_the_tables)
{
	static const struct {
		size_t count;
		double quantile;
	} table[] = { { 2, 12.706 }, { 3, 4.303 }, { 6, 2.571 }, { 11, 2.228 }, { 100, 1.984 } };
	double values[100];

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		values[i] = (double)i + 1;
	for_each_case(row, table) {
		const double n = (double)row->count;
		const struct estimate mean = estimate_mean(values, row->count);

		cr_expect_float_eq(mean.value, (n + 1) / 2, 1e-9);
		cr_expect_float_eq((mean.interval.high - mean.value) / sqrt((n + 1) / 12),
				   row->quantile, 1e-3);
	}
	cr_expect(isnan(estimate_mean(values, 1).interval.low));
	cr_expect_eq(estimate_median(values, 100).interval.low, 40);
	cr_expect_eq(estimate_median(values, 100).interval.high, 61);
	cr_expect(isnan(estimate_median(values, 5).interval.low));
}
