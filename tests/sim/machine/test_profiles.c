#include "tests/support/command.h"

/* Under `on`: three barriers in 3 ms of busy time. */
#define SCRIPT "run 10; run 20; run 10; lazy 0"

static void expect_range(struct run run, const char *key, double low, double high)
{
	const char *path = formatted("policies[0].costs[0].%s", key);
	const char *found = field(run, path);

	cr_expect_float_eq(number(run, formatted("%s.low", path)), low, low / 500, "%s: %s",
			   run.arguments, found);
	cr_expect_float_eq(number(run, formatted("%s.high", path)), high, high / 500, "%s: %s",
			   run.arguments, found);
}

static struct run replay_with(const char *profile)
{
	return replay_script(
		SCRIPT, formatted("--policy on --cpu %s", scratch_file("my.profile", profile)));
}

/* Each profile names the publication that its figure is from. */
Test(profiles, every_built_in_profile_gives_its_published_cost_and_a_source)
{
	static const struct {
		const char *name;
		double low;
		double high;
		const char *unit;
	} published[] = {
		{ "a4-9120c", 42100, 42100, "time_ns" },
		{ "epyc-7252", 597, 1206, "time_ns" },
		{ "epyc-7452", 463, 463, "time_ns" },
		{ "epyc-9755", 557, 563, "cycles" },
		/* A round trip with two barriers rose from 4.62 to 9.59 us. */
		{ "i3-8130u", 2485, 2485, "time_ns" },
		{ "i5-1035g1", 2455, 2455, "time_ns" },
		{ "i7-6600u", 1745, 1745, "time_ns" },
		{ "intel-2018", 2000, 2000, "time_ns" },
		/* It has no figure for an IBPB. */
		{ "intel-eibrs-2022", 0, 0, "cycles" },
		{ "ryzen-1200", 2377, 2377, "time_ns" },
		{ "ryzen-1600x", 2333, 2794, "time_ns" },
		{ "ryzen-2600x", 2457, 3007, "time_ns" },
		{ "ryzen-3600", 357, 357 + 627, "time_ns" },
		{ "ryzen-3600x", 435, 876, "time_ns" },
		{ "ryzen-5600g", 209, 212, "time_ns" },
		{ "ryzen-5600x", 808 / 3.7, 808 / 3.7, "time_ns" },
		{ "ryzen-7700x", 236, 237, "time_ns" },
		{ "skylake-2018", 2000, 2000, "time_ns" },
		{ "xeon-4114", 0, 0, "time_ns" },
		{ "xeon-4210r", 340 / 2.4, 340 / 2.4, "time_ns" },
		{ "xeon-6354", 836 / 3.0, 836 / 3.0, "time_ns" },
		{ "xeon-e5-2640v4", 2322, 2322, "time_ns" },
	};
	g_autoptr(GString) names = g_string_new("choose from: ");

	for_each_case(cpu, published) {
		const struct run run =
			replay_script(SCRIPT, formatted("--policy on --cpu %s", cpu->name));

		expect_range(run, cpu->unit, 3 * cpu->low, 3 * cpu->high);
		if (cpu->high > 0)
			cr_expect_str_not_empty(field(run, "profiles[0].ibpb.source"));
		else
			expect_column(run, "costs[0].unpriced", "3");
		g_string_append_printf(names, "%s, ", cpu->name);
	}
	/* No profile is left out of the table above. */
	expect_refusal(replay_script(SCRIPT, "--cpu z80"),
		       formatted("%sor a file's path", names->str));
}

Test(profiles, a_share_is_of_the_time_that_the_cpus_were_busy)
{
	expect_range(replay_script("cpu 1; lazy 0; cpu 0;" SCRIPT, "--policy on --cpu ryzen-3600"),
		     "share", 357e-6, 984e-6);
}

Test(profiles, there_is_no_share_of_emulated_time_or_of_cycles_without_a_clock)
{
	const char *emulated = replaced(known_machine, "^cores.*", "\\0\nemulated=true");
	const struct run run =
		replay_text(trace_of(SCRIPT), emulated, "--policy on --cpu intel-2018");

	expect_range(run, "time_ns", 6000, 6000);
	expect_column(run, "costs[0].share", "null");
	expect_column(replay_script(SCRIPT, "--policy on --cpu epyc-9755"), "costs[0].share",
		      "null");
}

Test(profiles, writes_without_a_figure_are_counted_as_unpriced)
{
	const char *trace =
		"replay scenarios/traces/6.12-smt-churn.txt.zst --policy recorded --format json";
	const char *full = scratch_file(
		"full", "[ibpb]\ncost=1 us\nsource=x\n[spec_ctrl_write]\ncost=100 ns\nsource=x\n");
	const struct run run = ibpbsim("%s --cpu %s", trace, full);
	const double total = (1634 + 89) * 1000 + 1840 * 100;

	expect_column(ibpbsim("%s --cpu intel-2018", trace), "costs[0].unpriced", "1840");
	expect_column(run, "costs[0].unpriced", "0");
	expect_range(run, "time_ns", total, total);
}

Test(profiles, a_cost_may_be_typed_in_any_unit)
{
	static const char *const costs[] = { "1500 ns",
					     "1.5us",
					     "1.5 \u00b5s",
					     "0.0015 MS",
					     "3000 cycles\n[cpu]\nclock = 2 GHz",
					     "3000 cycles\n[cpu]\nclock = 2000 MHz" };

	for_each_case(cost, costs)
		expect_range(replay_with(formatted("[ibpb]\nsource = x\ncost = %s\n", *cost)),
			     "time_ns", 4500, 4500);
}

Test(profiles, a_cost_that_could_be_misread_or_has_no_source_is_refused)
{
	static const struct {
		const char *lines;
		const char *message;
	} mistakes[] = {
		{ "cost = 1500", "my.profile:2: '1500' lacks a unit" },
		{ "cost = 1,500 ns", "my.profile:2: expected a number" },
		{ "cost = -1 ns", "my.profile:2: expected a number" },
		{ "cost = nan ns", "my.profile:2: expected a number" },
		{ "cost = 2 to 1 ns", "my.profile:2: the range '2 to 1 ns' runs backwards" },
		{ "cost = 1 tick", "my.profile:2: unknown unit 'tick'; choose from: ns," },
		{ "cost = 1 us", "[ibpb] needs a cost and its source" },
		{ "cost=1 us\nsource=x\n[warmup]\ncost=9 cycles\nsource=x", "need a clock" },
		{ "cost=1 us\nsource=x\nincludes_warmup=yes\n[warmup]\ncost=1 us\nsource=x",
		  "count twice" },
	};

	for_each_case(mistake, mistakes)
		expect_refusal(replay_with(formatted("[ibpb]\n%s\n", mistake->lines)),
			       mistake->message);
}
