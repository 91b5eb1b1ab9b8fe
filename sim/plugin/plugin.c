#include "sim/plugin/plugin.h"

#include <gmodule.h>
#include <string.h>

bool plugin_is_path(const char *name)
{
	return strchr(name, '/') || g_str_has_suffix(name, ".so");
}

/* All that one call of a hook leaves behind. */
struct trial {
	struct ibpb_cpu cpu;
	struct ibpb_thread thread;
	struct ibpb_global global;
	uint32_t barrier;
};

/* Rewrites an mm of a trial that switched from `base` to `base + 1` as if base were 1. */
static ibpb_mm relative(ibpb_mm mm, ibpb_mm base)
{
	return mm == IBPB_MM_NONE ? mm : mm - base + 1;
}

static struct trial try_switch(const struct ibpb_policy *policy, ibpb_mm base, uint32_t flag)
{
	static const struct ibpb_config config = { .ibpb = IBPB_SCOPE_PRCTL,
						   .prctl_barrier = true };
	struct trial trial = { .cpu.last_mm = base, .thread = { flag, flag } };
	struct ibpb_call call = { &config,	 &trial.global, &trial.cpu,
				  &trial.thread, base + 1,	.current = true };

	if (policy->switch_mm)
		policy->switch_mm(&call);
	if (policy->after)
		policy->after(&call, IBPB_EVENT_SWITCH);
	trial.barrier = call.barrier;
	trial.cpu.last_mm = relative(trial.cpu.last_mm, base);
	trial.cpu.own_mm = relative(trial.cpu.own_mm, base);
	return trial;
}

static bool trials_differ(const struct ibpb_policy *policy, ibpb_mm base, ibpb_mm other_base)
{
	bool differ = false;

	for (uint32_t flag = 0; flag <= IBPB_SPEC_IB; flag++) {
		const struct trial one = try_switch(policy, base + 2 * flag, flag);
		const struct trial other = try_switch(policy, other_base + 2 * flag, flag);

		differ |= memcmp(&one, &other, sizeof(one)) != 0;
	}
	return differ;
}

/* The two likeliest breaches of the header's rules would make verify wrong without a sign. */
static bool check(const struct ibpb_policy *policy, const char *path, GError **error)
{
	if (policy->abi != IBPB_POLICY_ABI)
		return fail(error,
			    "plug-in %s is built for version %u of ibpbsim/policy.h, and this "
			    "ibpbsim takes version %d; set .abi = IBPB_POLICY_ABI and rebuild it",
			    path, policy->abi, IBPB_POLICY_ABI);
	if (!policy->name || !*policy->name)
		return fail(error, "plug-in %s has no .name", path);
	if (trials_differ(policy, 10, 10))
		return fail(error,
			    "plug-in %s answers the same switch in two ways; keep its state in the "
			    "records of struct ibpb_call, not in static variables",
			    path);
	if (trials_differ(policy, 20, 1001))
		return fail(error,
			    "plug-in %s depends on an mm's value; store one unchanged, and only in "
			    "last_mm or own_mm",
			    path);
	return true;
}

const struct ibpb_policy *plugin_load(const char *path, GError **error)
{
	/* A bare name would be sought among the system's libraries. */
	g_autofree char *full_path = g_canonicalize_filename(path, NULL);
	gpointer policy = NULL;

	if (!g_file_test(full_path, G_FILE_TEST_IS_REGULAR)) {
		fail(error, "cannot load plug-in %s: no such file", path);
		return NULL;
	}

	GModule *module = g_module_open(full_path, G_MODULE_BIND_LOCAL);

	if (!module) {
		fail(error, "cannot load plug-in %s: %s", path, g_module_error());
		return NULL;
	}
	g_module_make_resident(module);
	if (!g_module_symbol(module, "ibpb_plugin", &policy) || !policy) {
		fail(error, "plug-in %s does not define 'const struct ibpb_policy ibpb_plugin'",
		     path);
		return NULL;
	}
	return check(policy, path, error) ? policy : NULL;
}
