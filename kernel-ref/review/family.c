#include "kernel-ref/review/family.h"

#include "kernel-ref/review/real_kernel.h"
#include "sim/setup/rows.h"

static struct kernel boot(const struct booter *booter, const struct hardware *hardware,
			  const char *given)
{
	const struct family *family = booter->data;
	g_autofree char *cmdline = g_strjoin(" ", given, family->options, NULL);
	const struct platform platform = { family->version, *hardware, .cmdline = { { 0 } } };
	struct kernel model = platform_boot(&platform, family->policy, cmdline);

	if (family->tracks_filters)
		model.config.ibpb = IBPB_SCOPE_SECCOMP;
	return family->switchboard
		       ? real_kernel_boot(family->switchboard, &model, hardware, cmdline)
		       : model;
}

void family_of_model(struct family *family, const struct ibpb_policy *policy,
		     const struct kernel_version *version)
{
	*family = (struct family){ policy, version, .booter = { boot, family } };
}

void family_of_testbed(struct family *family, struct testbed *testbed)
{
	const struct kernel_build *build = testbed->build;
	bool mirrors;

	/* Of the built-in policies, the RFC's depends on the most: a patched tree may too. */
	family_of_model(family, build->parent ? &policy_rfc_v2 : &policy_prctl,
			kernel_version_nearest(build->release, &mirrors));
	family->switchboard = switchboard_new(testbed);
}

bool family_is_void(const struct booter *booter)
{
	const struct family *family = booter->data;

	return family->switchboard && switchboard_has_failed(family->switchboard);
}

void family_stop(struct family *family)
{
	g_clear_pointer(&family->switchboard, switchboard_free);
}
