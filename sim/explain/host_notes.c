#include "sim/explain/host_notes.h"

static char *with_leftovers(const char *trainers, const struct leftovers *left)
{
	GString *text = g_string_new(trainers);

	for (uint64_t guests = left->guests; guests; guests &= guests - 1)
		g_string_append_printf(text, " vCPU%d", __builtin_ctzll(guests));
	for (uint32_t slot = 0; slot < JIT_SLOTS; slot++) {
		if (left->freed >> slot & 1)
			g_string_append_printf(text, " %c%u(freed)", PROGRAM_LETTER, slot);
		if (left->programs >> slot & 1)
			g_string_append_printf(text, " %c%u", PROGRAM_LETTER, slot);
	}
	return g_strchug(g_string_free(text, FALSE));
}

static const char *reason_at_run(const struct host *host, const struct leftovers *left,
				 bool exposed)
{
	if (exposed)
		return "no barrier has reached this CPU since the slot's earlier program ran";
	if (!(left->freed >> (host->running - host->programs) & 1))
		return "no earlier program in this slot has trained the predictor";
	return host->running->classic ? "retpolines keep the program from using any training"
				      : "eBPF takes privilege to load, and is promised no flush";
}

/* For the steps at which a kernel decides nothing, and so gives no reason. */
static const char *reason_for(const struct host *host, const struct step *step, uint32_t row)
{
	const struct kvm_rules *kvm = &host->world->engine->setup.kernels[row]->kvm;
	const bool exposed = host->step_exposure >> row & 1;

	if (host->running)
		return reason_at_run(host, &host->residues[step->cpu].rows[row], exposed);
	switch (step->kind) {
	case STEP_USER_RETURN:
		return kvm->user_return_barrier
			       ? "no guest has run on this CPU since its last return to user mode"
			       : "this kernel issues no barrier on the way to user mode";
	case STEP_VM_ENTRY:
		return exposed ? "no barrier has come since another vCPU's guest ran here"
			       : "no other guest has trained the predictor";
	case STEP_VM_EXIT:
		return kvm->user_return_barrier
			       ? "the barrier is left to this CPU's next return to user mode"
			       : "this kernel neither flushes at a VM exit nor plans to";
	case STEP_JIT_FLUSH:
		return "this kernel has asked for no flush";
	default:
		return "";
	}
}

void host_annotate(struct explanation *explanation, struct explained_step *line,
		   const struct host *host, const struct step *step)
{
	for_each_row(row, host->world->engine->kernel_rows) {
		struct account *account = &line->accounts[row];

		account->trainers = explanation_keep(
			explanation,
			with_leftovers(account->trainers, &host->residues[step->cpu].rows[row]));
		account->exposed |= host->step_exposure >> row & 1;
		if (!*account->reason)
			account->reason = reason_for(host, step, row);
	}
}
