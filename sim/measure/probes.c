#include "sim/measure/probes.h"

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
	if (step->kind == STEP_SWITCH)
		memset(probes->lead[step->cpu], 0, sizeof(probes->lead[0]));
	if (outcome->barriers >> probes->row & 1)
		model_did(probes, step->cpu,
			  outcome->cause == CAUSE_PRCTL ? PROBE_PRCTL : PROBE_SWITCH);
	for (uint32_t i = 0; i < engine->exchanges[probes->row].spec_ctrl_writes; i++)
		model_did(probes, step->cpu, PROBE_SPEC_CTRL);
}
