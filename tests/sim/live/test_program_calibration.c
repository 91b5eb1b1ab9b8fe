/* calibrate with a command, on made-up timings whose right answers follow from the sums below. */
#include "sim/setup/live_setup.h"
#include "tests/support/controls.h"

#define EARLIER_PROFILE "[cpu]\n[ibpb]\ncost = 1 us\nsource = ibpbsim calibrate, earlier\n"

enum {
	BARRIER_NS = 9000,
	INTERRUPTION_NS = 4000,
	WAKE_NS = 2000,
};

/* By default it is a server and its client, which take a second and switch 50,000 times. */
static struct {
	double cpu_ns;
	double switches;
	double crossings; /* the switches that are between processes */
	double idle_spells;
	double interruptions;
	double stibp;
	double ssbd;
	double drift_ns; /* each run takes this much longer than the last */
	double noise_ns; /* every other protected run takes this much longer, and the rest less */
	uint32_t noisy_runs;  /* the noise ends after these */
	uint32_t failing_run; /* counted from 1 */
} program = {
	1e9, 50000, 50000, .interruptions = 8000, .stibp = 1, .ssbd = 1.25, .noisy_runs = UINT32_MAX
};

static uint32_t runs;
static uint32_t runs_in[CONDITIONS];

static bool run_made_up(const struct workload *workload G_GNUC_UNUSED, enum condition condition,
			bool with_census, struct workload_usage *usage, GError **error)
{
	*usage = (struct workload_usage){ .cpu_ns = program.cpu_ns,
					  .switches = program.switches,
					  .crossings = with_census ? program.crossings : 0,
					  .idle_spells = program.idle_spells };
	if (condition == CONDITION_FLAGGED)
		usage->cpu_ns = program.cpu_ns * program.stibp + program.crossings * BARRIER_NS;
	if (condition == CONDITION_SSBD)
		usage->cpu_ns *= program.ssbd;
	if (condition == CONDITION_PLAIN_WAKER || condition == CONDITION_FLAGGED_WAKER) {
		/* Of an interruption's two barriers, the program's has all the warm-up. */
		const double barriers_ns =
			condition == CONDITION_FLAGGED_WAKER ? 2 * BARRIER_NS : 0;

		usage->interruptions = program.interruptions;
		usage->cpu_ns += program.interruptions * (INTERRUPTION_NS + 0.75 * barriers_ns);
		usage->wake_ns = WAKE_NS + 0.25 * barriers_ns;
	}
	if (condition != CONDITION_PLAIN && runs < program.noisy_runs)
		usage->cpu_ns += runs_in[condition]++ % 2 ? program.noise_ns : -program.noise_ns;
	usage->cpu_ns += program.drift_ns * runs;
	usage->wall_ns = usage->cpu_ns;
	return ++runs != program.failing_run || fail(error, "it broke");
}

static void ignore_progress(double share G_GNUC_UNUSED)
{
}

/* Returns the JSON report, or the error. There is an earlier profile to be replaced. */
static struct run calibrate_on(struct controls controls)
{
	static const char *const words[] = { "/opt/my server", "--password=secret", NULL };
	const struct request request = { .operands = words,
					 .output = scratch_file("made.profile", EARLIER_PROFILE),
					 .on_progress = ignore_progress };
	g_autoptr(GString) json = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	struct program_result result;

	runs = 0;
	if (perform_calibrate_program(&request, &controls, run_made_up, &result, &error))
		program_report_json(&result, json);
	program_result_clear(&result);
	return (struct run){ "calibrate", error ? 2 : 0, formatted("%s", json->str),
			     error ? formatted("%s\n", error->message) : "" };
}

static struct run calibrate(const char *spectre_v2, const char *store_bypass)
{
	return calibrate_on(made_up_controls(spectre_v2, store_bypass));
}

/* After file_text() the profile would be an input of this process, which no output may replace. */
static const char *profile(void)
{
	return succeeding(shell("cat made.profile")).out;
}

static void expect_nothing_written(struct run run, const char *cause)
{
	expect_refusal(run, cause);
	expect_part(run.err, "nothing is written: ");
	cr_expect_str_eq(profile(), EARLIER_PROFILE);
}

static struct run replay_with_profile(void)
{
	return succeeding(ibpbsim("replay rfc-pingpong-sandbox --cpu %s --format json",
				  scratch_path("made.profile")));
}

Test(calibrate_program, the_added_time_is_divided_among_the_switches_and_prices_a_replay)
{
	const struct controls controls = made_up_controls(BARRIERS_ONLY, SSBD_BY_PRCTL);

	scratch_file("sys/devices/cpu_atom/cpus", "0-9999\n");

	const struct run run = succeeding(calibrate_on(controls));

	expect_field(run, "barrier_method", "own");
	expect_field(run, "rounds", "11");
	expect_field(run, "core_kind", "efficiency");
	expect_field(run, "stibp_factor", "null");
	expect_part(profile(), "name = Made Up 9, efficiency core\n");
	expect_part(profile(), "[ibpb]\nincludes_warmup = true\nin_loop = false\ncost = 9000 ns\n");
	expect_part(profile(), "[own_ssbd]\nfactor = 1.250\n");
	expect_part(profile(), "# Left out: STIBP is always on");
	expect_part(profile(), "CPU time of my_server");
	cr_expect_null(strstr(profile(), "secret"));

	const struct run replay = replay_with_profile();
	const double barriers = number(replay, "policies[0].ibpb.total");

	cr_expect_gt(barriers, 0);
	cr_expect_eq(number(replay, "policies[0].costs[0].time_ns.low"), barriers * BARRIER_NS);
	cr_expect_eq(number(replay, "policies[0].costs[0].time_ns.high"), barriers * BARRIER_NS);
	expect_field(replay, "policies[0].costs[0].at_least", "false");
}

/* The flagged run is in turn one after the plain one and one before: 1 ms in 50,000 is 20 ns. */
Test(calibrate_program, drift_falls_on_both_sides_of_the_cost)
{
	program.drift_ns = 1e6;

	const struct run run = succeeding(calibrate(BARRIERS_ONLY, "Vulnerable"));

	cr_expect_float_eq(number(run, "ibpb_ns.low"), BARRIER_NS - 20, 0.01);
	cr_expect_float_eq(number(run, "ibpb_ns.high"), BARRIER_NS + 20, 0.01);
}

/* Dividing by all its switches would give a fifth of the cost. */
Test(calibrate_program, switches_between_threads_are_not_taken_for_barriers)
{
	program.crossings = program.switches / 5;

	const struct run run = succeeding(calibrate(BARRIERS_ONLY, "Vulnerable"));

	expect_field(run, "barrier_method", "forced");
	cr_expect_float_eq(number(run, "barriers"), 2 * program.interruptions, 0.01);
	cr_expect_float_eq(number(run, "ibpb_ns.median"), BARRIER_NS, 0.01);
}

/* Its 1,000 barriers add 0.9%, which is no part of STIBP's 20%. */
Test(calibrate_program, stibp_is_told_apart_from_the_barriers_of_the_same_flag)
{
	program.switches = program.crossings = 1000;
	program.stibp = 1.2;

	const struct run run = succeeding(calibrate(BARRIERS_AND_STIBP, SSBD_BY_PRCTL));

	cr_expect_float_eq(number(run, "ibpb_ns.median"), BARRIER_NS, 0.01);
	expect_part(profile(), "[own_stibp]\nfactor = 1.200\n");
	expect_part(profile(), "95% interval 1.191 to 1.209\n");
	replay_with_profile();
}

Test(calibrate_program, stibp_is_left_out_where_barriers_hide_it)
{
	program.stibp = 1.2;

	const struct run run = succeeding(calibrate(BARRIERS_AND_STIBP, "Vulnerable"));

	cr_expect_float_eq(number(run, "ibpb_ns.median"), BARRIER_NS, 0.01);
	expect_part(field(run, "left_out.stibp_factor"), "add about 45%");
	cr_expect_null(strstr(profile(), "[own_stibp]"));
}

Test(calibrate_program, barriers_that_cannot_be_counted_are_left_out)
{
	program.idle_spells = 5000;

	const struct run sleepy = succeeding(calibrate(BARRIERS_AND_STIBP, SSBD_BY_PRCTL));

	expect_part(field(sleepy, "left_out.ibpb_ns"), "it sleeps too often");
	expect_part(field(sleepy, "left_out.stibp_factor"), "whose cost is unknown");
	replay_with_profile();
	program.idle_spells = 0;
	program.interruptions = 20;
	expect_nothing_written(calibrate(BARRIERS_AND_STIBP, "Vulnerable"), "seldom lets");
}

Test(calibrate_program, a_speed_up_is_reported_but_written_as_no_slowdown)
{
	program.ssbd = 0.99;
	cr_expect_float_eq(
		number(succeeding(calibrate("Not affected", SSBD_BY_PRCTL)), "ssbd_factor.median"),
		0.99, 1e-6);
	expect_part(profile(), "factor = 1.000\n");
	replay_with_profile();
}

/*
 * Eight rounds are off either way. The interval of 21 leaves out five at each end, and of 11 one.
 */
Test(calibrate_program, rounds_are_added_until_the_noise_is_outvoted)
{
	program.noise_ns = 2e8;
	program.noisy_runs = 1 + 2 * 8;
	expect_field(succeeding(calibrate("Not affected", SSBD_BY_PRCTL)), "rounds", "21");
	expect_part(profile(), "95% interval 1.250 to 1.250\n");
}

Test(calibrate_program, a_noisy_result_writes_nothing)
{
	program.noise_ns = 1e8;
	expect_nothing_written(calibrate(BARRIERS_ONLY, "Vulnerable"),
			       "after 101 rounds a barrier took from 7000 to 11000 ns");
	expect_nothing_written(calibrate("Not affected", SSBD_BY_PRCTL),
			       "SSBD was from 1.150 to 1.350");
}

Test(calibrate_program, a_barrier_that_adds_nothing_writes_nothing)
{
	program.stibp = 1 - program.crossings * BARRIER_NS / program.cpu_ns;
	program.noise_ns = 1e5;
	expect_nothing_written(calibrate(BARRIERS_ONLY, SSBD_BY_PRCTL),
			       "the hypervisor drops IBPB");
}

/* One rehearsal and two rounds come first, and the third round begins with the plain run. */
Test(calibrate_program, a_run_that_fails_or_is_too_short_writes_nothing)
{
	program.failing_run = 7;
	expect_nothing_written(calibrate("Not affected", SSBD_BY_PRCTL),
			       "in round 3, with SSBD, it broke");
	program.cpu_ns = 1e6;
	expect_nothing_written(calibrate(BARRIERS_ONLY, SSBD_BY_PRCTL), "too little to time");
}

static bool always(void)
{
	return true;
}

Test(calibrate_program, on_an_unfit_machine_the_command_is_never_run)
{
	struct controls emulated = made_up_controls(BARRIERS_ONLY, SSBD_BY_PRCTL);

	emulated.is_emulated = always;
	expect_nothing_written(calibrate_on(emulated), "this CPU is emulated");
	cr_expect_eq(runs, 0);

	const struct run run =
		calibrate("Vulnerable; IBPB: disabled; STIBP: disabled", "Not affected");

	expect_nothing_written(run, "IBPB is turned off");
	expect_part(run.err, "STIBP is turned off");
	expect_part(run.err, "SSBD is not used");
	cr_expect_eq(runs, 0);
}

/* Whether this machine or the command is at fault depends on the machine. */
Test(calibrate_program, the_real_command_leaves_no_file_after_a_failure)
{
	expect_refusal(shell("ibpbsim calibrate -o new.profile -- false"), "nothing is written: ");
	cr_expect_str_empty(shell("ls -A").out);
}
