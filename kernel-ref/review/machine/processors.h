/*
 * The CPUs and command lines on which a review boots both kernels. A CPU is given as the kernel
 * meets it, by CPUID and ARCH_CAPABILITIES, so the tree's own code decides which bugs it has.
 */
#pragma once

#include "kernel-ref/review/build/runner.h"

struct processor {
	const char *name;
	struct ref_processor identity;
};

enum {
	PROCESSORS = 17,
	PAIRED_PROCESSORS = 7, /* the first so many are booted with pairs of options too */
};

/* The commonest come first, since a finding is told on the first that shows it. */
extern const struct processor processors[PROCESSORS];

const struct processor *processor_named(const char *name, GError **error);

bool processor_has_ibpb(const struct processor *processor);
bool processor_has_stibp(const struct processor *processor);

/* Whether its IBPB leaves the return stack buffer as it was. */
bool processor_ibpb_spares_returns(const struct processor *processor);

/* Whether a nested guest can train its own hypervisor, although that relies on IBRS. */
bool processor_mixes_nested_guests(const struct processor *processor);

/* Whether the CPU itself swaps SPEC_CTRL at VM entry and exit. */
bool processor_swaps_spec_ctrl(const struct processor *processor);

/*
 * No option, each option alone, and pairs of those that bear on branch prediction, in that order.
 * `further` are more options to try alone. It may be NULL.
 */
GStrv matrix_cmdlines(const char *const *further);
