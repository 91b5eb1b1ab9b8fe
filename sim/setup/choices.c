#include "sim/setup/choices.h"

#include "sim/machine/profile.h"
#include "sim/setup/plugin.h"

const struct ibpb_policy *choose_policy(const char *name, const char *const *others, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	guint index;

	if (plugin_is_path(name))
		return plugin_load(name, error);
	for (const struct ibpb_policy *const *policy = builtin_policies; *policy; policy++)
		g_ptr_array_add(names, (gpointer)(*policy)->name);

	const guint builtins = names->len;

	for (; *others; others++)
		g_ptr_array_add(names, (gpointer)*others);
	g_ptr_array_add(names, NULL);
	if (!choose("policy", name, (const char *const *)names->pdata, &index, error))
		return NULL;
	g_assert(index < builtins);
	return builtin_policies[index];
}

const char *policy_name(const char *policy)
{
	const struct ibpb_policy *plugin =
		plugin_is_path(policy) ? plugin_load(policy, NULL) : NULL;

	return plugin ? plugin->name : policy;
}

bool check_policy_names(char *const *policies, GError **error)
{
	for (char *const *one = policies; one && *one; one++)
		for (char *const *other = policies; other < one; other++)
			if ((plugin_is_path(*one) || plugin_is_path(*other)) &&
			    !g_str_equal(*one, *other) &&
			    g_str_equal(policy_name(*one), policy_name(*other)))
				return fail(error,
					    "%s and %s are both named '%s'; give each plug-in a "
					    ".name of its own",
					    *other, *one, policy_name(*one));
	return true;
}

GStrv choose_profiles(char *const *ids)
{
	g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();

	for (char *const *id = ids; id && *id; id++) {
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

bool choose_kernel(const struct common_options *options, const struct kernel_version **version,
		   GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	guint index;

	if (!options->kernel)
		return true;
	for (const struct kernel_version *const *each = kernel_versions; *each; each++)
		g_ptr_array_add(names, (gpointer)(*each)->name);
	g_ptr_array_add(names, NULL);
	if (!choose("kernel", options->kernel, (const char *const *)names->pdata, &index, error))
		return false;
	*version = kernel_versions[index];
	return true;
}

bool choose_threat(const struct common_options *options, enum threat *threat, GError **error)
{
	guint index = *threat;

	if (options->threat &&
	    !choose("threat model", options->threat, threat_names, &index, error))
		return false;
	*threat = index;
	return true;
}
