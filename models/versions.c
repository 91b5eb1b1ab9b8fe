/* The kernels that can be modelled, how they differ, and which releases each stands for. */
#include <stdlib.h>

#include "models/models.h"

#define SINCE_6_1                                                                                  \
	.prctl_barrier = true, .l1d_prctl = true, .bpf_barrier = true, .return_mitigations = true, \
	.vmscape = true, .idle_clears_ibrs = true, .nested_barrier = true, .ibpb_fills_rsb = true
#define SINCE_6_12 SINCE_6_1, .idle_series = true, .retbleed_stuff = true, .knows_zen5 = true

const struct kernel_version kernel_versions[] = {
	{
		.name = "5.12",
		.about = "the kernel of the RFC's time, April 2021",
		.mirrors_from = RELEASE(5, 12, 0),
		.auto_means_seccomp = true,
		.eibrs_fills_rsb = true,
		.old_svm_exit = true,
	},
	{
		.name = "6.1",
		.about = "as in 6.1.195",
		.nearest_from = RELEASE(5, 16, 0), /* where seccomp stopped being the default */
		.mirrors_from = RELEASE(6, 1, 5),  /* which brought the barrier in DISABLE */
		SINCE_6_1,
		.intel_takes_amd_retbleed = true,
		.old_svm_exit = true,
	},
	{
		.name = "6.12",
		.about = "as in 6.12.122; at switches and requests, the same as 6.1",
		.nearest_from = RELEASE(6, 7, 0),
		.mirrors_from = RELEASE(6, 12, 0),
		SINCE_6_12,
	},
	{
		.name = "7.3",
		.about = "as in 7.3.8, with attack vectors in mitigations=",
		.nearest_from = RELEASE(6, 17, 0), /* which brought them */
		.mirrors_from = RELEASE(7, 3, 0),
		SINCE_6_12,
		.attack_vectors = true,
		.write_ibpb = true,
		.early_exit_event = true,
		.has_sheaves = true,
	},
	{ 0 },
};

const struct kernel_version *const default_kernel_version = &kernel_versions[1];

const struct kernel_version *kernel_version_nearest(const char *release, bool *mirrors)
{
	const struct kernel_version *nearest = kernel_versions;
	char *end;
	const uint64_t major = strtoull(release, &end, 10);
	const uint64_t minor = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
	const uint64_t patch = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
	/* Debian calls every 6.1 kernel 6.1.0-N, so such a name is taken for a late one. */
	const uint64_t number = RELEASE(major, minor, !patch && *end == '-' ? LAST_PATCH : patch);

	while (nearest[1].name && nearest[1].nearest_from <= number)
		nearest++;
	*mirrors =
		number >= nearest->mirrors_from && number <= (nearest->mirrors_from | LAST_PATCH);
	return nearest;
}
