/*
 * Compares one row with probes on the real kernel's barriers. Totals hide mistakes that cancel,
 * so a barrier counts as matched only between the same two switches of the same CPU. That of
 * a prctl is matched within its thread, which may be switched out between its flag and its barrier.
 */
#pragma once

#include "sim/core/engine.h"
#include "sim/trace/event.h"

struct probe_match {
	uint64_t kernel[PROBE_KINDS];
	uint64_t model[PROBE_KINDS];
	uint64_t matched[PROBE_KINDS];
};

struct probes {
	uint32_t row;
	struct probe_match match;
	/* Since each CPU's last switch: how many more the kernel has issued than the model. */
	int32_t lead[MAX_CPUS][PROBE_KINDS];
	GHashTable *prctl_leads; /* the same by thread, where it is not 0 */
};

struct probes *probes_new(uint32_t row);
void probes_free(struct probes *probes);

void probes_saw(struct probes *probes, const struct event *event);
void probes_observe(struct probes *probes, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome);

/* A trace with write_msr alone says nothing about the kernel's barriers, and the reverse. */
static inline bool was_probed(const struct probe_match *match, enum probe probe)
{
	if (probe == PROBE_SPEC_CTRL)
		return match->kernel[probe] > 0;
	return match->kernel[PROBE_SWITCH] || match->kernel[PROBE_PRCTL] ||
	       match->kernel[PROBE_OTHER_BARRIER];
}

/* Of one of the arrays above: the barriers of every kind together. */
static inline uint64_t probed_barriers(const uint64_t counts[PROBE_KINDS])
{
	return counts[PROBE_SWITCH] + counts[PROBE_PRCTL] + counts[PROBE_OTHER_BARRIER];
}
