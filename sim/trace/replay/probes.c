#include "sim/trace/replay/probes.h"

#include <string.h>

struct probes *probes_new(uint32_t row)
{
	struct probes *probes = g_new0(struct probes, 1);

	probes->row = row;
	probes->prctl_leads = g_hash_table_new(NULL, NULL);
	return probes;
}

void probes_free(struct probes *probes)
{
	if (probes)
		g_hash_table_unref(probes->prctl_leads);
	g_free(probes);
}

/* `change` is 1 for an action of the kernel's, and -1 for one of the model's. */
static void count(struct probes *probes, enum probe probe, uint32_t cpu, int32_t tid,
		  int32_t change)
{
	const gpointer thread = GINT_TO_POINTER(tid);
	int32_t *on_cpu = &probes->lead[cpu][probe];
	const int32_t lead =
		probe == PROBE_PRCTL
			? GPOINTER_TO_INT(g_hash_table_lookup(probes->prctl_leads, thread))
			: *on_cpu;

	(change > 0 ? probes->match.kernel : probes->match.model)[probe]++;
	probes->match.matched[probe] += lead * change < 0;
	if (probe != PROBE_PRCTL)
		*on_cpu += change;
	else if (lead + change)
		g_hash_table_insert(probes->prctl_leads, thread, GINT_TO_POINTER(lead + change));
	else
		g_hash_table_remove(probes->prctl_leads, thread);
}

void probes_saw(struct probes *probes, const struct event *event)
{
	count(probes, event->probe, event->cpu, event->pid, 1);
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
	const struct kernel *kernel = engine->setup.kernels[probes->row];
	/* With the hook `enter`, a prctl's barrier comes from the same code as a switch's. */
	const enum cause cause = outcome->cause == CAUSE_PRCTL && kernel->policy->enter
					 ? CAUSE_SWITCH
					 : outcome->cause;

	if (step->kind == STEP_SWITCH)
		memset(probes->lead[step->cpu], 0, sizeof(probes->lead[0]));
	if ((outcome->barriers >> probes->row & 1) && by_cause[cause] != PROBE_KINDS)
		count(probes, by_cause[cause], step->cpu, outcome->task->tid, -1);
	for (uint32_t i = 0; i < engine->exchanges[probes->row].spec_ctrl_writes; i++)
		count(probes, PROBE_SPEC_CTRL, step->cpu, 0, -1);
}
