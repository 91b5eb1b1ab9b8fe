#include "kernel-ref/review/family.h"

#include "kernel-ref/review/real_kernel.h"
#include "sim/setup/rows.h"

/* Generated from kernel-ref/harness. */
extern const struct builtin_file builtin_harness[];

static struct kernel boot(const struct booter *booter, const struct hardware *hardware,
			  const char *given)
{
	const struct family *family = booter->data;
	g_autofree char *cmdline = g_strjoin(" ", given, family->options, NULL);
	const struct platform platform = { family->version, *hardware, .cmdline = { { 0 } } };
	const struct kernel model = platform_boot(&platform, family->policy, cmdline);

	return family->build ? real_kernel_boot(family->build, &model, hardware, cmdline) : model;
}

void family_of_model(struct family *family, const struct ibpb_policy *policy,
		     const struct kernel_version *version)
{
	*family = (struct family){ policy, version, .booter = { boot, family } };
}

bool family_of_tree(struct family *family, const char *tree, const char *const *patches,
		    GError **error)
{
	bool same_series;

	/* Of the built-in policies, the RFC's depends on the most: a patched tree may too. */
	family_of_model(family, patches ? &policy_rfc_v2 : &policy_prctl, default_kernel_version);
	family->build = kernel_build_new(builtin_harness, tree, patches, error);
	if (!family->build)
		return false;
	family->version = kernel_version_nearest(family->build->release, &same_series);
	return real_kernel_self_test(family->build, error);
}

bool family_is_void(const struct booter *booter)
{
	const struct family *family = booter->data;

	return family->build && g_atomic_int_get(&family->build->has_failed);
}

bool family_stop(struct family *family, GError **error)
{
	return !family->build || real_kernels_stop(family->build, error);
}

void family_clear(struct family *family)
{
	family_stop(family, NULL);
	g_clear_pointer(&family->build, kernel_build_free);
}
