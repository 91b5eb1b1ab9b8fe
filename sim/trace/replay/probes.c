#include "sim/trace/replay/probes.h"

#include <string.h>

void probes_saw(struct probes *probes, uint32_t cpu, enum probe probe)
{
	probes->match.kernel[probe]++;
	probes->match.matched[probe] += probes->lead[cpu][probe]++ < 0;
}

static void model_did(struct probes *probes, uint32_t cpu, enum probe probe)
{
	probes->match.model[probe]++;
	probes->match.matched[probe] += probes->lead[cpu][probe]-- > 0;
}

void probes_observe(struct probes *probes, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	/* The barriers at vCPU load and kernel entry have no probe. */
	static const uint8_t by_cause[CAUSE_COUNT] = { [CAUSE_SWITCH] = PROBE_SWITCH,
						       [CAUSE_PRCTL] = PROBE_PRCTL,
						       [CAUSE_BPF] = PROBE_OTHER_BARRIER,
						       [CAUSE_VCPU] = PROBE_KINDS,
						       [CAUSE_USER_RETURN] = PROBE_OTHER_BARRIER,
						       [CAUSE_ENTRY] = PROBE_KINDS };

	if (step->kind == STEP_SWITCH)
		memset(probes->lead[step->cpu], 0, sizeof(probes->lead[0]));
	if ((outcome->barriers >> probes->row & 1) && by_cause[outcome->cause] != PROBE_KINDS)
		model_did(probes, step->cpu, by_cause[outcome->cause]);
	for (uint32_t i = 0; i < engine->exchanges[probes->row].spec_ctrl_writes; i++)
		model_did(probes, step->cpu, PROBE_SPEC_CTRL);
}
