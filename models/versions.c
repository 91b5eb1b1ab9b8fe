/* The kernels that can be modelled, and how they differ. */
#include <stdlib.h>

#include "models/models.h"

/* The kernel of the RFC's time, April 2021. */
const struct kernel_version linux_5_12 = {
	.name = "5.12",
	.auto_means_seccomp = true,
	.eibrs_fills_rsb = true,
	.old_svm_exit = true,
};

/* 6.1.195. The barrier in DISABLE arrived in 6.1.5. */
const struct kernel_version linux_6_1 = {
	.name = "6.1",
	.intel_takes_amd_retbleed = true,
	.old_svm_exit = true,
	.prctl_barrier = true,
	.l1d_prctl = true,
	.bpf_barrier = true,
	.return_mitigations = true,
	.vmscape = true,
	.idle_clears_ibrs = true,
};

/* 6.12.122: at switches and requests, the same as 6.1. */
const struct kernel_version linux_6_12 = {
	.name = "6.12",
	.idle_series = true,
	.retbleed_stuff = true,
	.prctl_barrier = true,
	.l1d_prctl = true,
	.bpf_barrier = true,
	.return_mitigations = true,
	.vmscape = true,
	.idle_clears_ibrs = true,
};

const struct kernel_version *const kernel_versions[] = { &linux_5_12, &linux_6_1, &linux_6_12,
							 NULL };

const struct kernel_version *kernel_version_nearest(const char *release, bool *same)
{
	char *end;
	const uint64_t major = strtoull(release, &end, 10);
	const uint64_t minor = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
	const uint64_t patch = *end == '.' ? strtoull(end + 1, &end, 10) : 0;

	/* seccomp stopped being the default in 5.16. */
	if (major < 5 || (major == 5 && minor < 16)) {
		*same = major == 5 && minor == 12;
		return &linux_5_12;
	}
	if (major == 5 || (major == 6 && minor < 7)) {
		/* Debian calls every 6.1 kernel 6.1.0-N. */
		*same = major == 6 && minor == 1 && (patch >= 5 || (patch == 0 && *end == '-'));
		return &linux_6_1;
	}
	*same = major == 6 && minor == 12;
	return &linux_6_12;
}
