#include "sim/setup/sweep_plan.h"

#include <string.h>

#include "sim/base/text.h"
#include "sim/machine/machine.h"
#include "sim/setup/builtins.h"
#include "sim/setup/choices.h"
#include "sim/setup/plugin.h"
#include "sim/setup/rows.h"
#include "sim/setup/run_trace.h"
#include "sim/setup/usage.h"
#include "sim/study/store/plans.h"
#include "sim/study/sweep/jobs.h"
#include "sim/study/sweep/study_file.h"
#include "sim/study/sweep/values.h"

static bool vary(GPtrArray *jobs, const char *variation, bool of_scenario, GError **error)
{
	g_auto(GStrv) halves = g_strsplit(variation, "=", 2);

	if (!halves[0] || !halves[1])
		return fail(error,
			    "--vary takes KEY=VALUES, as in 'audio.period=1..10 ms'; not '%s'",
			    variation);

	const bool is_cost = g_ascii_strcasecmp(g_strstrip(halves[0]), IBPB_COST) == 0;
	g_autofree char *prefix = is_cost ? g_strdup("--" IBPB_COST "=")
					  : g_strconcat("--set=", halves[0], "=", NULL);
	g_auto(GStrv) values = values_expand(halves[1], error);

	return values && (!(is_cost || of_scenario) ||
			  jobs_multiply(jobs, prefix, (const char *const *)values, error));
}

/* "N" is 1 to N. */
static bool add_seeds(GPtrArray *jobs, const char *text, GError **error)
{
	g_autofree char *range =
		text && !strpbrk(text, ".,") ? g_strconcat("1..", text, NULL) : g_strdup(text);
	g_autoptr(GError) cause = NULL;
	g_auto(GStrv) seeds = range ? values_expand(range, &cause) : NULL;
	bool ok = !text || seeds;

	for (char **seed = seeds; ok && seed && *seed; seed++)
		ok = g_ascii_string_to_unsigned(*seed, 10, 0, UINT32_MAX, NULL, NULL);
	if (!ok)
		return fail(error,
			    "--seeds takes a count, or the likes of 11..20 or 3,5,8; not '%s'%s%s",
			    text, cause ? "; " : "", cause ? cause->message : "");
	return jobs_multiply(jobs, "--seed=", (const char *const *)seeds, error);
}

static bool has_trace(const struct request *request)
{
	for (const char *const *id = request->operands; *id; id++)
		if (!names_scenario(*id))
			return true;
	return false;
}

/* Where there are traces, a change to a section of a machine file is for them. */
static GStrv changes_for(const struct request *request, bool of_scenario)
{
	g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();

	for (const char *const *change = request->changes; change && *change; change++)
		if ((machine_has_section(*change) && has_trace(request)) != of_scenario)
			g_strv_builder_add(chosen, *change);
	return g_strv_builder_end(chosen);
}

/* One pass over a trace serves every policy and CPU, while each is a simulation of its own. */
static bool add_workload(GPtrArray *all, const struct request *request, const char *const *profiles,
			 const char *id, GError **error)
{
	const bool of_scenario = names_scenario(id);
	g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_auto(GStrv) changes = changes_for(request, of_scenario);
	struct request shared = *request;

	shared.changes = (const char *const *)changes;
	shared.operands = WORDS(id);
	shared.format = shared.db = NULL;
	shared.profiles = of_scenario ? NULL : profiles;
	shared.policies = of_scenario ? NULL : request->policies;
	g_ptr_array_add(jobs, request_words(of_scenario ? COMMAND_RUN : COMMAND_REPLAY, &shared));
	for (const char *const *variation = request->variations; variation && *variation;
	     variation++)
		if (!vary(jobs, *variation, of_scenario, error))
			return false;
	if (of_scenario && !(jobs_multiply(jobs, "--cpu=", profiles, error) &&
			     jobs_multiply(jobs, "--policy=", request->policies, error) &&
			     add_seeds(jobs, request->seeds, error)))
		return false;
	g_ptr_array_extend_and_steal(all, g_steal_pointer(&jobs));
	return true;
}

static bool changes_are_to_machine(const struct request *request)
{
	g_auto(GStrv) changes = changes_for(request, true);

	return !*changes;
}

static bool needs_scenario(const struct request *request)
{
	for (const char *const *variation = request->variations; variation && *variation;
	     variation++)
		if (g_ascii_strncasecmp(*variation + strspn(*variation, " \t"), IBPB_COST,
					strlen(IBPB_COST)) != 0)
			return true;
	return request->seeds || !changes_are_to_machine(request);
}

/* An option that no workload takes would be ignored in silence. */
static bool check_options(const struct request *request, GError **error)
{
	bool for_scenario = needs_scenario(request);
	bool for_trace = request_describes_trace(request) || request_has_window(request);

	for (const char *const *id = request->operands; *id; id++) {
		if (g_str_equal(*id, "-"))
			return fail(error, "a sweep reads files, and not standard input");
		*(names_scenario(*id) ? &for_scenario : &for_trace) = false;
	}
	if (for_scenario)
		return fail(error,
			    "--seeds, --set and any --vary but " IBPB_COST " need a scenario");
	return !for_trace ||
	       fail(error,
		    "labels, a window and --machine need a trace; a scenario's tasks have a role");
}

static bool names_key(const char *const *settings, const char *key)
{
	g_autofree char *pattern = g_strconcat("^\\s*\\Q", key, "\\E\\s*=", NULL);

	for (; settings && *settings; settings++)
		if (g_regex_match_simple(pattern, *settings, G_REGEX_RAW | G_REGEX_CASELESS, 0))
			return true;
	return false;
}

/* The option would win, and the tables would be headed with a value that was not used. */
static bool check_clashes(const struct request *request, GError **error)
{
	const struct {
		const char *key;
		const char *option;
		bool given;
	} rivals[] = {
		{ IBPB_COST, IBPB_COST, request->ibpb_cost != NULL },
		{ "machine.cpu", "cpu", request->profiles != NULL },
		{ "machine.kernel", "kernel", request->kernel != NULL },
		{ "scenario.policies", "policy", request->policies != NULL },
		{ "scenario.compare", "boot", request->boots != NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++)
		if (rivals[i].given && (names_key(request->variations, rivals[i].key) ||
					names_key(request->changes, rivals[i].key)))
			return fail(error,
				    "--%s and the key %s choose the same thing; give one of them",
				    rivals[i].option, rivals[i].key);
	return true;
}

/* A mistyped name would fail every job. A file that is at fault fails only its own. */
static bool check_names(const char *const *policies, const char *const *profiles, GError **error)
{
	static const char *const specials[] = { "recorded", "floor", NULL };
	g_autofree const char **names = builtin_names(builtin_profiles);
	guint index;

	for (; policies && *policies; policies++)
		if (!plugin_is_path(*policies) &&
		    !choose("policy", *policies, specials, &index, NULL) &&
		    !choose_policy(*policies, specials, error))
			return false;
	for (; profiles && *profiles; profiles++)
		if (!strpbrk(*profiles, "/.") && !g_file_test(*profiles, G_FILE_TEST_EXISTS) &&
		    !choose("CPU profile", *profiles, names, &index, error))
			return false;
	return true;
}

static bool read_shard(const char *text, uint32_t *number, uint32_t *count, GError **error)
{
	g_auto(GStrv) halves = g_strsplit(text ? text : "1/1", "/", 2);

	return (halves[0] && halves[1] &&
		choose_number("shard", halves[1], 1, MAX_SWEEP_JOBS, count, NULL) &&
		choose_number("shard", halves[0], 1, *count, number, NULL)) ||
	       fail(error, "--shard takes I/N, with I from 1 to N; not '%s'", text);
}

static bool add_jobs(GPtrArray *jobs, const struct request *request, GError **error)
{
	g_auto(GStrv) chosen = choose_profiles(request->profiles);
	const char *const *profiles = (const char *const *)chosen;
	bool ok = lineup_check(request->policies, request->boots, error) &&
		  check_clashes(request, error) && check_names(request->policies, profiles, error);

	for (const char *const *id = request->operands; ok && *id; id++)
		ok = add_workload(jobs, request, profiles, *id, error);
	return ok;
}

#define OVERRIDE(field) (own.field = given->field ? given->field : own.field)

/* A workload is a sweep of its own. Options on the command line replace the study's shared keys. */
static bool add_part_of_study(GPtrArray *jobs, const struct request *given,
			      const struct study_workload *workload, GError **error)
{
	g_auto(GStrv) words = study_workload_words(workload);
	struct request read;
	bool ok = request_read(COMMAND_SWEEP, (const char *const *)words, &read, error);
	struct request own = read;
	guint index;

	OVERRIDE(policies);
	OVERRIDE(profiles);
	OVERRIDE(boots);
	OVERRIDE(kernel);
	OVERRIDE(ibpb_cost);
	OVERRIDE(seeds);
	OVERRIDE(seccomp_opts_in);
	own.variations = given->variations;
	if (ok && !has_trace(&own) && (request_describes_trace(&own) || request_has_window(&own)))
		ok = fail(error, "labels, a window and a machine file need recordings; a "
				 "scenario's tasks have a role");
	if (ok && has_trace(&own) && !changes_are_to_machine(&own))
		ok = fail(error, "a recording takes only the keys of a machine file, such as "
				 "cpu.microarchitecture");

	const char *const *threats =
		given->threat ? WORDS(given->threat) : (const char *const *)workload->threats;

	for (guint i = 0; ok && i < MAX(word_count(threats), 1); i++) {
		own.threat = threats ? threats[i] : NULL;
		ok = (!own.threat ||
		      choose("threat model", own.threat, threat_names, &index, error)) &&
		     add_jobs(jobs, &own, error);
	}
	request_clear(&read);
	if (!ok)
		g_prefix_error(error, "%s, workload %s: ", given->study, workload->name);
	return ok;
}

static bool add_study(struct sweep_plan *plan, const struct request *request, GError **error)
{
	const struct study_builtins builtins = { builtin_studies, builtin_traces,
						 builtin_scenarios };
	bool has_scenario = false;

	if (request->operands || request_describes_trace(request) || request->domains ||
	    request_has_window(request) || request->changes)
		return fail(error, "with --study, the workloads and their labels, windows and "
				   "settings belong in the study file");
	if (!(plan->study = study_load(request->study, &builtins, error)))
		return false;
	for (guint place = 0; place < plan->study->workloads->len; place++) {
		const struct study_workload *workload = plan->study->workloads->pdata[place];
		const guint first = plan->jobs->len;

		has_scenario |= workload->is_scenario;
		if (!add_part_of_study(plan->jobs, request, workload, error))
			return false;
		for (guint i = first; i < plan->jobs->len; i++)
			g_array_append_val(
				plan->commands,
				((struct planned){ workload->name, place,
						   text_command(plan->jobs->pdata[i]) }));
	}
	return has_scenario || !needs_scenario(request) ||
	       fail(error, "--seeds and any --vary but " IBPB_COST " need a scenario");
}

bool sweep_plan(const struct request *request, struct sweep_plan *plan, GError **error)
{
	uint32_t shard = 1;
	uint32_t shards = 1;

	*plan = (struct sweep_plan){ g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
				     .commands = planned_new() };
	if (!read_shard(request->shard, &shard, &shards, error) ||
	    !(request->study
		      ? add_study(plan, request, error)
		      : check_options(request, error) && add_jobs(plan->jobs, request, error)))
		return false;
	jobs_keep_shard(plan->jobs, shard - 1, shards);
	return true;
}

void sweep_plan_clear(struct sweep_plan *plan)
{
	g_ptr_array_unref(plan->jobs);
	g_array_unref(plan->commands);
	study_free(plan->study);
}
