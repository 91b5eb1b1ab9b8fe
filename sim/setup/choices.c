#include "sim/setup/choices.h"

#include <math.h>

#include "sim/machine/profile.h"
#include "sim/setup/builtins.h"
#include "sim/setup/catalogue.h"
#include "sim/setup/plugin.h"

const char *const format_names[] = { "table", "json", "csv", "markdown", "latex", NULL };
const char *const mode_names[MODES + 1] = { "prctl", "seccomp", "on", "off", NULL };

const char *const *default_policies_for(bool has_domains)
{
	static const char *const rows[2][8] = {
		{ "off", "prctl", "seccomp", "on", "rfc-v2", "floor" },
		{ "off", "prctl", "seccomp", "on", "rfc-v2", "domains", "floor" },
	};

	return rows[has_domains];
}

const struct ibpb_policy *choose_policy(const char *name, const char *const *others, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	guint index;

	if (plugin_is_path(name))
		return plugin_load(name, error);
	for (const struct builtin_policy *each = builtin_policies; each->policy; each++)
		g_strv_builder_add(builder, each->policy->name);
	g_strv_builder_addv(builder, (const char **)others);

	g_auto(GStrv) names = g_strv_builder_end(builder);

	return choose("policy", name, (const char *const *)names, &index, error)
		       ? builtin_policies[index].policy
		       : NULL;
}

const char *policy_name(const char *policy)
{
	const struct ibpb_policy *plugin =
		plugin_is_path(policy) ? plugin_load(policy, NULL) : NULL;

	return plugin ? plugin->name : policy;
}

GStrv choose_profiles(const char *const *ids)
{
	g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();

	for (const char *const *id = ids; id && *id; id++) {
		const bool is_all = g_ascii_strcasecmp(*id, "all") == 0;

		if (!is_all)
			g_strv_builder_add(chosen, *id);
		for (const struct builtin_file *file = builtin_profiles; is_all && file->name;
		     file++) {
			struct profile *profile = profile_load(file->name, builtin_profiles,
							       (struct profile_changes){ 0 }, NULL);

			if (profile->costs[COST_IBPB].given && !profile->in_cycles)
				g_strv_builder_add(chosen, file->name);
			profile_free(profile);
		}
	}
	return ids ? g_strv_builder_end(chosen) : NULL;
}

bool choose_kernel(const char *text, const struct kernel_version **version, GError **error)
{
	g_auto(GStrv) names = catalogue_names("kernels");
	guint index;

	if (text && !choose("kernel", text, (const char *const *)names, &index, error))
		return false;
	if (text)
		*version = &kernel_versions[index];
	return true;
}

enum threat threat_of_policies(const char *const *policies)
{
	for (; policies && *policies; policies++)
		if (g_ascii_strcasecmp(*policies, policy_domains.name) == 0)
			return THREAT_DOMAINS;
	return THREAT_PROMISED;
}

bool choose_threat(const struct request *request, enum threat *threat, GError **error)
{
	guint index = request->domains && !request_gives_roles(request) ? THREAT_DOMAINS : *threat;
	const bool ok = !request->threat ||
			choose("threat model", request->threat, threat_names, &index, error);

	*threat = index;
	return ok;
}

bool choose_format(enum command command, const char *text, enum format *format, GError **error)
{
	/* A command takes the first few of format_names. */
	g_auto(GStrv) names = command_completions(command, "--format");
	guint index = *format;
	const bool ok = !text || choose("format", text, (const char *const *)names, &index, error);

	*format = index;
	return ok;
}

bool choose_number(const char *option, const char *text, uint32_t min, uint32_t max,
		   uint32_t *number, GError **error)
{
	guint64 value = *number;

	if (text && !g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
		return fail(error, "--%s takes a whole number from %u to %u, not '%s'", option, min,
			    max, text);
	*number = (uint32_t)value;
	return true;
}

static bool parse_offset(const char *option, const char *text, uint64_t *ns, GError **error)
{
	static const char *const units[] = { "", "s", "ms", "us", "ns", "min", NULL };
	static const double unit_ns[] = { 1e9, 1e9, 1e6, 1e3, 1, 60e9 };
	const double longest_ns = 1e18;
	struct range range = { 0 };
	guint unit = 0;

	if (!quantity_read(text + 1, units, &range, &unit, NULL) || range.low != range.high ||
	    range.low * unit_ns[unit] > longest_ns)
		return fail(
			error,
			"--%s takes a time from the trace's start as in +2s or +500ms, not '%s'",
			option, text);
	*ns = (uint64_t)llround(range.low * unit_ns[unit]);
	return true;
}

/* Seconds, as the trace prints them. A double would lose the last digits of a long uptime. */
static bool parse_time(const char *option, const char *text, uint64_t *ns, bool *is_offset,
		       GError **error)
{
	enum {
		NS_DIGITS = 9
	};

	*is_offset = text && *text == '+';
	if (*is_offset)
		return parse_offset(option, text, ns, error);
	if (!text)
		return true;
	if (!g_regex_match_simple("^\\d{1,10}(\\.\\d{0,9})?$", text,
				  G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
		return fail(error,
			    "--%s takes a timestamp of the trace in seconds, such as 38.6005, or a "
			    "time from its start, such as +2s; not '%s'",
			    option, text);

	char *end;

	*ns = g_ascii_strtoull(text, &end, 10);
	end += *end == '.';
	for (uint32_t digit = 0; digit < NS_DIGITS; digit++)
		*ns = *ns * 10 + (*end ? (uint64_t)(*end++ - '0') : 0);
	return true;
}

bool choose_window(const struct request *request, struct window *window, GError **error)
{
	uint32_t cpu = 0;

	*window = (struct window){ .to_ns = UINT64_MAX };
	if (!parse_time("from", request->from, &window->from_ns, &window->from_is_offset, error) ||
	    !parse_time("to", request->to, &window->to_ns, &window->to_is_offset, error) ||
	    !choose_number("on-cpu", request->on_cpu, 0, MAX_CPUS - 1, &cpu, error))
		return false;
	window->cpu = request->on_cpu ? (int32_t)cpu : NO_CPU;
	return true;
}

bool choose_bounds(const struct request *request, struct verify_request *bounds, GError **error)
{
	const uint32_t most_states = 1000000000;

	*bounds = verify_defaults();
	bounds->seccomp_opts_in = request->seccomp_opts_in;
	bounds->reuse = request->reuse;
	bounds->threat = threat_of_policies(request->policies);
	if (!choose_number("processes", request->processes, 2, SEARCH_MAX_TASKS, &bounds->processes,
			   error) ||
	    !choose_number("threads", request->threads, 2, SEARCH_MAX_TASKS, &bounds->threads,
			   error) ||
	    !choose_number("forced", request->forced, 0, SEARCH_MAX_TASKS, &bounds->forced,
			   error) ||
	    !choose_number("smt-tasks", request->smt_tasks, 1, SEARCH_MAX_TASKS, &bounds->smt_tasks,
			   error) ||
	    !choose_number("max-states", request->max_states, 1, most_states, &bounds->max_states,
			   error))
		return false;
	if (request->processes && bounds->processes > bounds->threads)
		return fail(error, "%u processes need as many threads; pass --threads too",
			    bounds->processes);
	bounds->processes = MIN(bounds->processes, bounds->threads);
	return choose_threat(request, &bounds->threat, error);
}
