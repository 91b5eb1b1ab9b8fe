#include "sim/setup/run_setup.h"

#include "sim/base/draft.h"
#include "sim/sched/trace_writer.h"
#include "sim/setup/rows.h"
#include "sim/setup/choices.h"
#include "sim/setup/keep.h"

struct plan {
	struct common_options common;
	GStrv profiles;
	GStrv changes;
	char *seed;
	char *trace;
	char *ibpb_cost;
	char *db;

	struct run *run;
	struct simulation_request request; /* what all rows share */
	const struct kernel_version *version;
	GStrv policies;
	GStrv boots;
	struct trace_writer *writer;
};

/* For a failure that a line of the scenario has caused. */
static bool blame(const struct setting *setting, GError **error)
{
	g_prefix_error(error, "%s: ", setting->where);
	return false;
}

static bool choose_version(struct plan *plan, GError **error)
{
	const struct setting *kernel = &plan->run->scenario->kernel;

	plan->version = &linux_6_1;
	return (choose_kernel(&(struct common_options){ .kernel = (char *)kernel->text },
			      &plan->version, error) ||
		blame(kernel, error)) &&
	       choose_kernel(&plan->common, &plan->version, error);
}

static GStrv split(const char *text, const char *separator)
{
	GStrv items = g_strsplit(*text ? text : " ", separator, -1);

	for (char **item = items; *item; item++)
		g_strstrip(*item);
	return items;
}

/* One trace holds one schedule, so with --trace only the first of a scenario's choices is taken. */
static GStrv choices_of(const struct plan *plan, GStrv given, const char *text,
			const char *separator)
{
	GStrv items = given ? g_strdupv(given) : split(text, separator);

	for (guint count = g_strv_length(items); plan->trace && !given && count > 1; count--)
		g_clear_pointer(&items[count - 1], g_free);
	return items;
}

static bool choose_rows(struct plan *plan, GError **error)
{
	const struct scenario *scenario = plan->run->scenario;
	const char *policies = plan->common.boots || scenario->compare.text || plan->trace
				       ? "prctl"
				       : "off, prctl, seccomp, on, rfc-v2, floor";

	plan->policies =
		choices_of(plan, plan->common.policies,
			   scenario->policies.text ? scenario->policies.text : policies, ",");
	plan->boots = choices_of(plan, plan->common.boots,
				 scenario->compare.text ? scenario->compare.text : "", "|");
	for (char **boot = plan->boots; *boot; boot++)
		if (!boot_options_check(*boot, error))
			return blame(&scenario->compare, error);
	if (scenario->boot.text && g_regex_match_simple("spectre_v2_user", scenario->boot.text,
							G_REGEX_CASELESS | G_REGEX_RAW, 0))
		return fail(error,
			    "%s: each row's policy chooses spectre_v2_user=; name it in 'policies' "
			    "in [scenario]",
			    scenario->boot.where);
	return boot_options_check(scenario->boot.text, error) || blame(&scenario->boot, error);
}

/* A path in a scenario starts from the scenario's folder, if there is such a file. */
static char *path_from(const struct scenario *scenario, const char *id)
{
	g_autofree char *folder = g_path_get_dirname(scenario->id);
	g_autofree char *path = g_build_filename(folder, id, NULL);

	return !g_str_equal(folder, ".") && g_file_test(path, G_FILE_TEST_IS_REGULAR)
		       ? g_steal_pointer(&path)
		       : g_strdup(id);
}

/* The scenario's clock is that of its own CPU. Another CPU takes it only for want of one. */
static bool add_profile(struct plan *plan, const char *id, bool is_own, GError **error)
{
	const double ghz = plan->run->scenario->ghz;
	struct profile *profile =
		profile_load(id, builtin_profiles,
			     (struct profile_changes){ is_own ? ghz : 0, plan->ibpb_cost }, error);

	if (profile && profile->ghz == 0 && ghz > 0) {
		profile_free(profile);
		profile = profile_load(id, builtin_profiles,
				       (struct profile_changes){ ghz, plan->ibpb_cost }, error);
	}
	if (!profile)
		return false;
	g_ptr_array_add(plan->run->profiles, profile);
	return !profile->in_cycles ||
	       fail(error, "%s has costs in cycles and no clock; pass --set 'machine.clock=3 GHz'",
		    profile->id);
}

static bool add_profiles(struct plan *plan, GError **error)
{
	const struct setting *cpu = &plan->run->scenario->cpu;
	g_auto(GStrv) ids = choose_profiles(plan->profiles);

	for (char **id = ids; id && *id; id++)
		if (!add_profile(plan, *id, false, error))
			return false;
	if (ids || !cpu->text)
		return ids || !plan->ibpb_cost || add_profile(plan, NULL, true, error);

	g_autofree char *id = path_from(plan->run->scenario, cpu->text);

	return add_profile(plan, id, true, error) || blame(cpu, error);
}

static const struct microarchitecture *microarchitecture_of(const struct plan *plan)
{
	const struct profile *profile = plan->request.profile;
	const struct microarchitecture *chosen = plan->run->scenario->microarchitecture;

	if (chosen && (!plan->profiles || profile->microarchitecture == generic_microarchitecture))
		return chosen;
	return profile ? profile->microarchitecture : generic_microarchitecture;
}

static bool trace_row(struct plan *plan, struct simulation_request *request,
		      const struct boot_choice *choice, GError **error)
{
	g_autofree char *cmdline = boot_choice_cmdline(choice);
	/* Every stable release of a series is modelled alike, but for the first few of 6.1. */
	g_autofree char *release = g_strconcat(choice->version->name, ".99", NULL);
	const struct traced_system system = { request->scenario, microarchitecture_of(plan),
					      release, cmdline,
					      choice->policy == &policy_rfc_v2 ||
						      choice->policy == &policy_in_out };

	if (plan->writer)
		return fail(error,
			    "--trace writes one schedule: give one --policy, --boot and --cpu");
	if (is_same_file(plan->trace, plan->db))
		return fail(error, "--trace would overwrite the database %s", plan->db);
	plan->writer = trace_writer_open(plan->trace, &system, request->scenario->id, error);
	request->observer = trace_writer_observe;
	request->observer_data = plan->writer;
	return plan->writer != NULL;
}

/* The floor's barriers come on top of a kernel that has none between tasks. */
static bool add_row(struct plan *plan, const char *name, const char *options, GError **error)
{
	static const char *const others[] = { "floor", NULL };
	static const struct ibpb_policy floor = { .name = "floor" };
	const struct scenario *scenario = plan->run->scenario;
	const bool is_floor = g_ascii_strcasecmp(name, others[0]) == 0;
	struct hardware hardware = microarchitecture_of(plan)->hardware;
	struct boot_choice choice = { is_floor ? &policy_off : choose_policy(name, others, error),
				      plan->version, &hardware,
				      scenario->boot.text ? scenario->boot.text : "", options };
	struct run_row row = { .request = plan->request };

	if (!choice.policy)
		return plan->common.policies ? false : blame(&scenario->policies, error);
	hardware.smt = scenario->threads > 1;
	row.request.kernel = boot_choice_kernel(&choice);
	row.request.with_floor = is_floor;
	if (is_floor && row.request.kernel.config.ibpb != IBPB_SCOPE_NONE)
		return fail(error, "the floor needs a kernel with no barriers between tasks, and "
				   "the boot options turn them on; choose rows with --policy");
	if (plan->trace && !trace_row(plan, &row.request, &choice, error))
		return false;
	boot_choice_remarks(&choice, plan->run->notes);
	boot_choice_remarks(
		&(struct boot_choice){ &policy_prctl, choice.version, &hardware, "", choice.given },
		plan->run->notes);
	if (is_floor)
		choice.policy = &floor;
	row.name = boot_choice_name(&choice, plan->boots[1] != NULL);
	row.boot = *options ? g_strdup(options) : NULL;
	g_array_append_val(plan->run->rows, row);
	return true;
}

static bool add_rows(struct plan *plan, const struct profile *profile, GError **error)
{
	const struct scenario *scenario = plan->run->scenario;

	plan->request.profile = profile;
	plan->request.ghz = profile ? profile->ghz : scenario->ghz;
	if (scenario->cycles_where && plan->request.ghz == 0)
		return fail(
			error,
			"%s: a time in cycles needs a clock, in [machine] or in the CPU's profile",
			scenario->cycles_where);
	for (char **policy = plan->policies; *policy; policy++)
		for (char **boot = plan->boots; *boot; boot++)
			if (!add_row(plan, *policy, *boot, error))
				return false;
	return true;
}

static bool carry_out(struct plan *plan, GError **error)
{
	const struct common_options *common = &plan->common;

	if (!common->operands || common->operands[1])
		return fail(error,
			    "run takes one scenario, by name or path; see 'ibpbsim run --help'");

	struct scenario *scenario =
		scenario_load(common->operands[0], builtin_scenarios, plan->changes, error);

	if (!scenario)
		return false;
	plan->run = run_new(scenario);
	plan->request =
		(struct simulation_request){ scenario, .seccomp_opts_in = common->seccomp_opts_in,
					     .with_series = plan->db != NULL, .seed = 1 };
	if (!cli_number("seed", plan->seed, 0, UINT32_MAX, &plan->request.seed, error) ||
	    !choose_threat(common, &plan->request.threat, error) || !choose_version(plan, error) ||
	    !choose_rows(plan, error) || !add_profiles(plan, error))
		return false;
	plan->run->kernel_version = plan->version->name;

	const GPtrArray *profiles = plan->run->profiles;

	for (guint i = 0; i < MAX(profiles->len, 1); i++)
		if (!add_rows(plan, profiles->len ? profiles->pdata[i] : NULL, error))
			return false;
	return run_simulate(plan->run, error) &&
	       (!plan->writer || trace_writer_commit(plan->writer, error));
}

struct run *run_from_arguments(char ***argv, enum format *format, GError **error)
{
	g_auto(GStrv) command = g_strdupv(*argv);
	struct plan plan = { 0 };
	const GOptionEntry entries[] = {
		OPTION_LIST("cpu", &plan.profiles, "PROFILE",
			    "Simulate this CPU: a name, a path, or 'all'"),
		OPTION_IBPB_COST(&plan.ibpb_cost),
		OPTION_DB(&plan.db),
		OPTION_LIST("set", &plan.changes, "KEY=VALUE",
			    "Change a line, as in machine.cores=4 or audio.period=5ms"),
		OPTION_TEXT("seed", &plan.seed, "N", "For the times that are ranges (default: 1)"),
		OPTION_TEXT("trace", &plan.trace, "FILE",
			    "Write the schedule as ftrace text, for replay"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };

	if (!cli_parse(&command_run, argv, &plan.common, tables, error) ||
	    !cli_format(&plan.common, format, error) ||
	    (plan.db && !store_check(plan.db, STORE_WRITE, error)) || !carry_out(&plan, error))
		g_clear_pointer(&plan.run, run_free);
	if (plan.run && plan.db)
		keep_run(&(struct keeping){ plan.db, command, &plan.common, plan.policies,
					    plan.changes, plan.ibpb_cost },
			 plan.run, error);
	trace_writer_free(plan.writer);
	g_strfreev(plan.policies);
	g_strfreev(plan.boots);
	common_options_clear(&plan.common);
	cli_free_values(entries);
	return plan.run;
}
