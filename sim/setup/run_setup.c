/* The command run: the rows of a scenario or a trace, on each CPU that is asked for. */
#include "sim/sched/trace_writer.h"
#include "sim/setup/builtins.h"
#include "sim/setup/commands.h"
#include "sim/setup/keep.h"
#include "sim/setup/run_trace.h"

struct plan {
	const struct request *asked;
	struct run *run;
	struct simulation_request request; /* what all rows share */
	const struct kernel_version *version;
	GStrv policies;
	GStrv boots;
	struct trace_writer *writer;
	struct traced *traced; /* if the workload is a trace */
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

	plan->version = default_kernel_version;
	return (choose_kernel(kernel->text, &plan->version, error) || blame(kernel, error)) &&
	       choose_kernel(plan->asked->kernel, &plan->version, error);
}

/* One trace holds one schedule, so with --trace only the first of a scenario's choices is taken. */
static GStrv choices_of(const struct plan *plan, const char *const *given, const char *text,
			const char *separator)
{
	GStrv items =
		given ? g_strdupv((GStrv)given) : g_strsplit(*text ? text : " ", separator, -1);

	for (char **item = items; *item; item++)
		g_strstrip(*item);
	for (guint count = g_strv_length(items); plan->asked->trace && !given && count > 1; count--)
		g_clear_pointer(&items[count - 1], g_free);
	return items;
}

static bool choose_rows(struct plan *plan, GError **error)
{
	const struct scenario *scenario = plan->run->scenario;
	const struct request *asked = plan->asked;
	g_autofree char *policies =
		asked->boots || scenario->compare.text || asked->trace
			? g_strdup("prctl")
			: g_strjoinv(",", (GStrv)default_policies_for(scenario->domains->len));
	struct cmdline own = { 0 };

	plan->policies =
		choices_of(plan, asked->policies,
			   scenario->policies.text ? scenario->policies.text : policies, ",");
	plan->boots = choices_of(plan, asked->boots,
				 scenario->compare.text ? scenario->compare.text : "", "|");
	if (!lineup_check(asked->policies, asked->boots, error))
		return false;
	if (!lineup_check(NULL, (const char *const *)plan->boots, error))
		return blame(&scenario->compare, error);
	cmdline_add(&own, scenario->boot.text);
	if (own.asks[BOOT_USER_MODE])
		return fail(error,
			    "%s: each row's policy chooses spectre_v2_user=; name it in 'policies' "
			    "in [scenario]",
			    scenario->boot.where);
	return cmdline_check(scenario->boot.text, error) || blame(&scenario->boot, error);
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
	struct profile *profile = profile_load(
		id, builtin_profiles,
		(struct profile_changes){ is_own ? ghz : 0, plan->asked->ibpb_cost }, error);

	if (profile && profile->ghz == 0 && ghz > 0) {
		profile_free(profile);
		profile = profile_load(id, builtin_profiles,
				       (struct profile_changes){ ghz, plan->asked->ibpb_cost },
				       error);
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
	g_auto(GStrv) ids = choose_profiles(plan->asked->profiles);

	for (char **id = ids; id && *id; id++)
		if (!add_profile(plan, *id, false, error))
			return false;
	if (ids || !cpu->text)
		return ids || !plan->asked->ibpb_cost || add_profile(plan, NULL, true, error);

	g_autofree char *id = path_from(plan->run->scenario, cpu->text);

	return add_profile(plan, id, true, error) || blame(cpu, error);
}

static const struct microarchitecture *microarchitecture_of(const struct plan *plan)
{
	const struct profile *profile = plan->request.profile;
	const struct microarchitecture *chosen = plan->run->scenario->microarchitecture;

	if (chosen && (!plan->asked->profiles || !profile ||
		       profile->microarchitecture == generic_microarchitecture))
		return chosen;
	return profile ? profile->microarchitecture : generic_microarchitecture;
}

static bool trace_row(struct plan *plan, struct simulation_request *request, const char *cmdline,
		      GError **error)
{
	const struct request *asked = plan->asked;
	const struct ibpb_policy *policy = request->kernel.policy;
	/* Every stable release of a series is modelled alike, but for the first few of 6.1. */
	g_autofree char *release = g_strconcat(plan->version->name, ".99", NULL);
	const struct traced_system system = { request->scenario,
					      microarchitecture_of(plan),
					      release,
					      cmdline,
					      policy == &policy_rfc_v2 ||
						      policy == &policy_in_out ||
						      policy == &policy_tight,
					      request->kernel.is_minimal ? policy->name : NULL };

	if (plan->writer)
		return fail(error,
			    "--trace writes one schedule: give one --policy, --boot and --cpu");
	plan->writer = trace_writer_open(asked->trace, &system, error);
	request->observer = trace_writer_observe;
	request->on_wakeup = trace_writer_wakeup;
	request->observer_data = plan->writer;
	return plan->writer != NULL;
}

static bool add_row(struct plan *plan, const struct row *row, GError **error)
{
	struct run_row added = { g_strdup(row->name), g_strdup(row_options(row)),
				 .request = plan->request };

	added.request.kernel = row->kernel;
	added.request.with_floor = row->is_floor;

	const bool ok = !plan->asked->trace || trace_row(plan, &added.request, row->cmdline, error);

	g_array_append_val(plan->run->rows, added);
	return ok;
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

	const struct lineup lineup = { (const char *const *)plan->policies,
				       (const char *const *)plan->boots, .has_floor = true,
				       .floor_has_kernel = true };
	struct platform platform = { plan->version, microarchitecture_of(plan)->hardware,
				     .cmdline = { { 0 } } };
	g_autoptr(GArray) rows = rows_new();

	platform.hardware.smt = scenario->threads > 1;
	cmdline_add(&platform.cmdline, scenario->boot.text);
	if (!rows_add(rows, &platform, &lineup, plan->run->notes, error))
		return !plan->asked->policies && scenario->policies.text &&
		       blame(&scenario->policies, error);
	platform_remark(&platform, scenario->boot.text, plan->run->notes);
	for (guint i = 0; i < rows->len; i++)
		if (!add_row(plan, &g_array_index(rows, struct row, i), error))
			return false;
	return true;
}

static bool plan_trace(struct plan *plan, GError **error)
{
	struct scenario *scenario = run_trace_import(plan->asked, &plan->traced, error);

	if (!scenario)
		return false;
	plan->run = run_new(scenario);
	plan->policies = g_strdupv((GStrv)plan->asked->policies);
	return add_profiles(plan, error) &&
	       run_trace_add_rows(plan->run, plan->asked, plan->traced, error);
}

static bool plan_scenario(struct plan *plan, GError **error)
{
	const struct request *asked = plan->asked;

	if (request_describes_trace(asked))
		return fail(error,
			    "labels and --machine need a trace; a scenario's tasks have a role");

	struct scenario *scenario = scenario_load(asked->operands[0], builtin_scenarios,
						  (char *const *)asked->changes, error);

	if (!scenario)
		return false;
	plan->run = run_new(scenario);
	for (const char *const *option = asked->domains; option && *option; option++)
		if (!scenario_add_domain(scenario, *option, error))
			return false;
	plan->request = (struct simulation_request){
		scenario, .threat = scenario->domains->len ? THREAT_DOMAINS : THREAT_PROMISED,
		.seccomp_opts_in = asked->seccomp_opts_in,
		.with_series = request_keeps_result(asked), .seed = 1
	};
	if (!choose_number("seed", asked->seed, 0, UINT32_MAX, &plan->request.seed, error) ||
	    !choose_threat(asked, &plan->request.threat, error) || !choose_version(plan, error) ||
	    !choose_rows(plan, error) || !add_profiles(plan, error))
		return false;
	plan->run->kernel_version = plan->version->name;

	const GPtrArray *profiles = plan->run->profiles;

	for (guint i = 0; i < MAX(profiles->len, 1); i++)
		if (!add_rows(plan, profiles->len ? profiles->pdata[i] : NULL, error))
			return false;
	return true;
}

static bool carry_out(struct plan *plan, GError **error)
{
	const struct request *asked = plan->asked;

	return request_has_operand(COMMAND_RUN, asked, "scenario or trace, by name or path",
				   error) &&
	       (!g_str_equal(asked->operands[0], "-") ||
		fail(error, "run reads a file, and not standard input; save the trace or scenario "
			    "first")) &&
	       (names_trace(asked->operands[0]) ? plan_trace : plan_scenario)(plan, error) &&
	       run_simulate(plan->run, asked->on_progress, error) &&
	       (!plan->writer || trace_writer_commit(plan->writer, error));
}

struct run *perform_run(const struct request *request, GError **error)
{
	struct plan plan = { .asked = request };

	if ((request->db && !store_check(request->db, STORE_WRITE, error)) ||
	    !carry_out(&plan, error))
		g_clear_pointer(&plan.run, run_free);
	if (plan.run && request_keeps_result(request))
		keep_run(request, (const char *const *)plan.policies, plan.run,
			 plan.traced ? plan.traced->replay : NULL, error);
	traced_free(plan.traced);
	trace_writer_free(plan.writer);
	g_strfreev(plan.policies);
	g_strfreev(plan.boots);
	return plan.run;
}
