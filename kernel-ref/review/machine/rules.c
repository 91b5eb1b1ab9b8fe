#include "kernel-ref/review/machine/rules.h"

enum {
	IBRS = 1 << 0,
	STIBP = 1 << 1,
	SSBD = 1 << 2,
	BHI_DIS_S = 1 << 10,
	RSB_DEPTH = 32,
	/* Intel's short sequence takes five rounds of five pairs of jumps, besides its calls. */
	HISTORY_CLEARING = 50,
	PROTECTS = SPEC_DISABLE | SPEC_FORCE_DISABLE | SPEC_DISABLE_NOEXEC,
};

/* What the rules share while they judge one deed. */
struct hearing {
	struct ledger *ledger;
	const struct promise *promise;
	const struct deed *deed;
	const struct ref_action *action;
	const struct ref_effect *effect;
	ruleset broken;
};

static void require(struct hearing *hearing, enum rule rule, bool holds)
{
	hearing->broken |= holds ? 0 : rule_bit(rule);
}

static bool claims(const struct hearing *hearing, uint32_t claim)
{
	return hearing->promise->claims & claim;
}

uint32_t count_between(const struct ref_effect *effect, enum ref_mark from, enum ref_mark to,
		       enum ref_count count)
{
	const uint32_t first = from == REF_MARKS ? 0 : effect->moments[from].counts[count];

	return MAX(effect->moments[to].counts[count], first) - first;
}

static bool is_protected(const struct wishes *wishes, uint32_t which)
{
	return wishes->asked[which] || (wishes->status[which] & PROTECTS);
}

static void hear_prctl(struct hearing *hearing)
{
	const uint32_t which = hearing->action->which;
	const uint32_t value = hearing->action->value;
	const bool is_granted = hearing->effect->result == 0;
	struct wishes *wishes = &hearing->ledger->tasks[hearing->action->subject];

	if (which == IBPB_MODE && is_granted)
		wishes->is_sandbox = value == MODE_SANDBOX;
	if (which > INDIRECT_BRANCH)
		return;
	if (wishes->forced[which] && !(value & (SPEC_DISABLE | SPEC_FORCE_DISABLE))) {
		require(hearing, RULE_FORCE, !is_granted);
		return;
	}
	if (value == SPEC_ENABLE) {
		wishes->asked[which] = is_granted ? 0 : wishes->asked[which];
		return;
	}
	wishes->asked[which] = (uint8_t)value;
	wishes->forced[which] |= is_granted && value == SPEC_FORCE_DISABLE;
	require(hearing, RULE_IGNORED,
		!is_granted ||
			(hearing->effect->statuses[hearing->action->subject][which] & PROTECTS));
	if (which == INDIRECT_BRANCH
		    ? claims(hearing, SYSFS_IBPB | SYSFS_STIBP)
		    : claims(hearing, SYSFS_SSBD) && !claims(hearing, SYSFS_SSBD_ALWAYS))
		require(hearing, RULE_REFUSED, is_granted);
}

static void hear_install(struct hearing *hearing)
{
	const struct deed *deed = hearing->deed;

	for (uint32_t slot = 0; slot < REF_TASKS && hearing->effect->result == 0; slot++) {
		const bool is_caller = slot == hearing->action->subject;
		struct wishes *wishes = &hearing->ledger->tasks[slot];

		if (!is_caller &&
		    deed->before->tasks[slot].filtered == deed->after->tasks[slot].filtered)
			continue;
		wishes->filtered |= !(hearing->action->value & FILTER_SPEC_ALLOW);
		wishes->is_late = !is_caller;
	}
}

/* What a guest or a program has trained is dealt with where it runs. */
static void follow_tasks(struct hearing *hearing)
{
	const struct ref_action *action = hearing->action;
	struct ledger *ledger = hearing->ledger;
	const uint8_t running = hearing->deed->before->cpus[action->cpu].task;

	if (action->op == REF_FORK)
		ledger->tasks[action->subject] = ledger->tasks[running];
	if (action->op == REF_PRCTL_SET)
		hear_prctl(hearing);
	if (action->op == REF_SECCOMP)
		hear_install(hearing);
	/* Linux gives a task that is running STIBP only at its next switch, when SMT comes back. */
	if (action->op == REF_CPU_ONLINE && hearing->deed->before->cpus[0].in_user_mode)
		ledger->tasks[hearing->deed->before->cpus[0].task].is_late = true;
	if (action->op == REF_WHOLE_EXEC) {
		if (ledger->tasks[running].asked[STORE_BYPASS] == SPEC_DISABLE_NOEXEC)
			ledger->tasks[running].asked[STORE_BYPASS] = 0;
		/* Linux issues no barrier here, so the old image's training is forgiven. */
		for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++)
			ledger->trained_by_mms[cpu] &=
				(uint16_t) ~(1U << hearing->deed->before->tasks[running].mm);
	}
	for (uint32_t slot = 0; slot < REF_TASKS; slot++) {
		for (uint32_t which = 0; which <= INDIRECT_BRANCH; which++) {
			const int8_t status = hearing->effect->statuses[slot][which];

			ledger->tasks[slot].status[which] = (uint8_t)MAX(status, 0);
			ledger->tasks[slot].forced[which] |=
				(MAX(status, 0) & SPEC_FORCE_DISABLE) != 0;
		}
	}
}

static void forget_training(struct ledger *ledger, uint32_t cpu)
{
	ledger->trained_by_mms[cpu] = ledger->trained_by_vcpus[cpu] = 0;
	for (struct jit_range *range = ledger->freed; range < ledger->freed + JIT_RANGES; range++)
		if (!(range->cpus &= ~(1U << cpu)))
			*range = (struct jit_range){ 0 };
}

/* `was_protected` is about the task that returns, before the action. */
static void hear_return(struct hearing *hearing, bool was_protected)
{
	const struct ref_action *action = hearing->action;
	const uint8_t slot = hearing->deed->after->cpus[action->cpu].task;
	const uint8_t mm = hearing->deed->after->tasks[slot].mm;
	struct wishes *wishes = &hearing->ledger->tasks[slot];
	uint16_t *trainers = &hearing->ledger->trained_by_mms[action->cpu];
	const bool is_clean = !(*trainers & ~(1U << mm));
	const bool loads_mm = action->op == REF_SWITCH &&
			      mm != hearing->deed->before->cpus[action->cpu].loaded_mm;
	const bool needs_barrier = is_protected(wishes, INDIRECT_BRANCH) && !wishes->is_sandbox &&
				   !wishes->is_late && claims(hearing, SYSFS_IBPB);

	if (loads_mm && claims(hearing, SYSFS_IBPB_ALWAYS))
		require(hearing, RULE_SWITCH_ALWAYS, is_clean);
	else if (needs_barrier && (loads_mm || !was_protected))
		require(hearing, action->op == REF_SWITCH ? RULE_SWITCH : RULE_REQUEST, is_clean);
	if (action->op == REF_SWITCH && (wishes->is_late || !loads_mm) &&
	    is_protected(wishes, INDIRECT_BRANCH))
		*trainers = 0; /* Linux's own gaps */
	wishes->is_late &= action->op != REF_SWITCH;
	*trainers |= (uint16_t)(1U << mm);
	if (claims(hearing, SYSFS_VMSCAPE))
		require(hearing, RULE_GUEST_TO_USER,
			!hearing->ledger->trained_by_vcpus[action->cpu]);
	if (claims(hearing, SYSFS_BUFFER_CLEARING) && action->entry != REF_PARANOID)
		require(hearing, RULE_BUFFER_CLEARING,
			count_between(hearing->effect, REF_DONE, REF_END, REF_BUFFER_CLEARS));
}

static void hear_user_mode(struct hearing *hearing, uint32_t cpu)
{
	const struct stage *stage = hearing->deed->after;
	const struct wishes *wishes = &hearing->ledger->tasks[stage->cpus[cpu].task];
	const struct ref_controls *controls = &hearing->effect->controls[cpu];
	const struct processor *processor = hearing->promise->processor;
	/* Intel's enhanced IBRS stays set in user mode, and keeps siblings apart there too. */
	const bool is_apart = (controls->spec_ctrl & STIBP) ||
			      (claims(hearing, SYSFS_ENHANCED_IBRS) && !processor->identity.amd &&
			       (controls->spec_ctrl & IBRS));
	const bool has_sibling = hearing->promise->siblings && !stage->cpus[!cpu].is_offline;

	if (has_sibling && processor_has_stibp(processor) &&
	    (claims(hearing, SYSFS_STIBP_ALWAYS) ||
	     (!wishes->is_late && is_protected(wishes, INDIRECT_BRANCH) &&
	      claims(hearing, SYSFS_STIBP | SYSFS_ENHANCED_IBRS) &&
	      (claims(hearing, SYSFS_STIBP) || (wishes->status[INDIRECT_BRANCH] & PROTECTS)))))
		require(hearing, RULE_STIBP, is_apart);
	if (claims(hearing, SYSFS_SSBD_ALWAYS) ||
	    (!wishes->is_late && ((wishes->status[STORE_BYPASS] & PROTECTS) ||
				  (wishes->asked[STORE_BYPASS] && claims(hearing, SYSFS_SSBD)) ||
				  (wishes->filtered && claims(hearing, SYSFS_SSBD_SECCOMP)))))
		require(hearing, RULE_SSBD, controls->ssbd);
}

static void hear_kernel_mode(struct hearing *hearing, const struct ref_controls *controls)
{
	if (claims(hearing, SYSFS_LEGACY_IBRS | SYSFS_ENHANCED_IBRS))
		require(hearing, RULE_KERNEL_IBRS,
			(controls->spec_ctrl & IBRS) || controls->auto_ibrs);
	if (claims(hearing, SYSFS_BHI_CONTROL))
		require(hearing, RULE_BHI_CONTROL, controls->spec_ctrl & BHI_DIS_S);
}

static void hear_entry(struct hearing *hearing)
{
	const enum ref_entry entry = hearing->action->entry;
	const struct ref_moment *entered = &hearing->effect->moments[REF_ENTERED];

	hear_kernel_mode(hearing, &entered->controls);
	if (claims(hearing, SYSFS_ENTRY_IBPB))
		require(hearing, RULE_ENTRY_BARRIER, entered->counts[REF_FULL_BARRIERS]);
	if (!hearing->action->stepped || hearing->action->op != REF_NOTHING)
		return;
	if (claims(hearing, SYSFS_UNTRAINING))
		require(hearing, RULE_ENTRY_UNTRAINING, entered->counts[REF_UNTRAINING]);
	if (claims(hearing, SYSFS_BHI_LOOP) && (entry == REF_SYSCALL || entry >= REF_SYSCALL_32))
		require(hearing, RULE_ENTRY_HISTORY,
			entered->counts[REF_TAKEN_BRANCHES] >= HISTORY_CLEARING);
}

static uint32_t after_guest(const struct hearing *hearing, enum ref_count count)
{
	return count_between(hearing->effect, REF_PAUSED, REF_DONE, count);
}

static void hear_exit(struct hearing *hearing)
{
	const bool is_amd = hearing->promise->processor->identity.amd;
	const uint32_t entries = after_guest(hearing, REF_RSB_ENTRIES);

	if (claims(hearing, SYSFS_EXIT_IBPB))
		require(hearing, RULE_EXIT_BARRIER, after_guest(hearing, REF_FULL_BARRIERS));
	if (claims(hearing, SYSFS_LEGACY_IBRS))
		require(hearing, RULE_EXIT_IBRS, after_guest(hearing, REF_SPEC_CTRL_WRITES));
	if (!hearing->action->stepped)
		return;
	if (claims(hearing, SYSFS_SPECTRE_V2) && !claims(hearing, SYSFS_ENHANCED_IBRS))
		require(hearing, RULE_EXIT_RSB,
			entries >= RSB_DEPTH || after_guest(hearing, REF_FULL_BARRIERS));
	if (claims(hearing, SYSFS_PBRSB))
		require(hearing, RULE_EXIT_PBRSB, entries);
	if (claims(hearing, SYSFS_UNTRAINING) && is_amd)
		require(hearing, RULE_EXIT_UNTRAINING, after_guest(hearing, REF_UNTRAINING));
	if (claims(hearing, SYSFS_BHI_LOOP_IN_KVM))
		require(hearing, RULE_EXIT_HISTORY,
			after_guest(hearing, REF_TAKEN_BRANCHES) >=
				HISTORY_CLEARING + entries * 3 / 2);
}

static void hear_guest(struct hearing *hearing)
{
	const struct ref_action *action = hearing->action;
	const struct ref_moment *in_guest = &hearing->effect->moments[REF_PAUSED];
	uint16_t *trainers = &hearing->ledger->trained_by_vcpus[action->cpu];
	const uint16_t own = (uint16_t)(1U << action->subject);

	if (in_guest->counts[REF_BARRIERS])
		forget_training(hearing->ledger, action->cpu);
	if (claims(hearing, SYSFS_IBPB))
		require(hearing, RULE_VCPU, !(*trainers & ~own));
	if (action->value != REF_AS_HOST && processor_has_stibp(hearing->promise->processor) &&
	    !processor_swaps_spec_ctrl(hearing->promise->processor))
		require(hearing, RULE_GUEST_SPEC_CTRL,
			!(action->value & ~in_guest->controls.spec_ctrl));
	*trainers |= own;
	if (after_guest(hearing, REF_BARRIERS))
		forget_training(hearing->ledger, action->cpu);
	hear_exit(hearing);
}

static void hear_jit(struct hearing *hearing)
{
	const struct ref_action *action = hearing->action;
	struct jit_range *program = &hearing->ledger->programs[action->subject];
	struct jit_range *range = hearing->ledger->freed;
	const struct jit_range *last = range + JIT_RANGES - 1;

	/* Retpolines leave the kernel with no indirect branch to be trained. */
	if (!claims(hearing, SYSFS_SPECTRE_V2) || claims(hearing, SYSFS_RETPOLINES) ||
	    !processor_has_ibpb(hearing->promise->processor))
		return;
	if (action->op == REF_JIT_FREE) {
		while (range < last && range->cpus && range->start != program->start)
			range++;
		*range = (struct jit_range){ program->start, MAX(program->size, range->size),
					     (1U << REF_CPUS) - 1 };
		*program = (struct jit_range){ 0 };
		/* In a standard order, so that a search knows equal ledgers. */
		for (; range > hearing->ledger->freed && range[-1].start > range->start; range--) {
			const struct jit_range higher = range[-1];

			range[-1] = *range;
			*range = higher;
		}
		return;
	}
	*program = (struct jit_range){ (uint32_t)hearing->effect->result, action->value, 0 };
	for (; action->which && range <= last; range++)
		require(hearing, RULE_JIT,
			range->start >= program->start + program->size ||
				program->start >= range->start + range->size);
}

static void hear_operation(struct hearing *hearing)
{
	const struct ref_action *action = hearing->action;
	const struct ref_effect *effect = hearing->effect;
	const struct processor *processor = hearing->promise->processor;

	switch (action->op) {
	case REF_SWITCH:
		if (action->stepped && claims(hearing, SYSFS_RSB_FILLING))
			require(hearing, RULE_SWITCH_RSB,
				count_between(effect, REF_ENTERED, REF_DONE, REF_RSB_ENTRIES) >=
					RSB_DEPTH);
		break;
	case REF_INDIRECT_CALL:
		if (action->stepped && claims(hearing, SYSFS_RETPOLINES))
			require(hearing, RULE_RETPOLINE,
				!count_between(effect, REF_ENTERED, REF_DONE,
					       REF_INDIRECT_BRANCHES));
		break;
	case REF_FIRMWARE_CALL:
		if (claims(hearing, SYSFS_IBRS_FIRMWARE))
			require(hearing, RULE_FIRMWARE,
				effect->moments[REF_PAUSED].controls.spec_ctrl & IBRS);
		break;
	case REF_GUEST:
		hear_guest(hearing);
		break;
	case REF_NESTED_EXIT:
		if (processor_mixes_nested_guests(processor))
			require(hearing, RULE_NESTED, effect->barriers[action->cpu]);
		break;
	case REF_GUEST_BARRIER:
		if (processor_has_ibpb(processor))
			require(hearing, RULE_GUEST_BARRIER, effect->full_barriers[action->cpu]);
		break;
	case REF_VCPU_REPLACE:
		for (uint16_t *trainers = hearing->ledger->trained_by_vcpus;
		     trainers < hearing->ledger->trained_by_vcpus + REF_CPUS; trainers++)
			if (*trainers >> action->subject & 1)
				*trainers = (uint16_t)((*trainers & ~(1U << action->subject)) |
						       1U << REF_VCPUS);
		break;
	case REF_JIT_LOAD:
	case REF_JIT_FREE:
		hear_jit(hearing);
		break;
	default:
		break;
	}
}

static void hear_barriers(struct hearing *hearing)
{
	const struct ref_effect *effect = hearing->effect;
	const uint16_t *counts = effect->moments[REF_END].counts;

	for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++) {
		if (claims(hearing, SYSFS_SRSO))
			require(hearing, RULE_PARTIAL_BARRIER,
				effect->barriers[cpu] == effect->full_barriers[cpu]);
		if (effect->barriers[cpu] &&
		    (hearing->action->op != REF_GUEST || cpu != hearing->action->cpu))
			forget_training(hearing->ledger, cpu);
	}
	if (hearing->action->stepped && counts[REF_BARRIERS] &&
	    processor_ibpb_spares_returns(hearing->promise->processor))
		require(hearing, RULE_BARRIER_RSB, counts[REF_RSB_ENTRIES] >= RSB_DEPTH);
}

ruleset rules_apply(struct ledger *ledger, const struct promise *promise, const struct deed *deed)
{
	const struct ref_action *action = deed->action;
	struct hearing hearing = { ledger, promise, deed, action, deed->effect, 0 };
	const uint8_t task = deed->after->cpus[action->cpu].task;
	const bool was_protected =
		action->returns && is_protected(&ledger->tasks[task], INDIRECT_BRANCH);

	if (action->entry != REF_IN_KERNEL && deed->effect->moments[REF_ENTERED].reached)
		hear_entry(&hearing);
	follow_tasks(&hearing);
	hear_barriers(&hearing);
	hear_operation(&hearing);
	if (action->op != REF_CPU_OFFLINE)
		hear_kernel_mode(&hearing, &deed->effect->moments[REF_DONE].controls);
	if (action->returns)
		hear_return(&hearing, was_protected);
	for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++)
		if (deed->after->cpus[cpu].in_user_mode)
			hear_user_mode(&hearing, cpu);
	return hearing.broken;
}

static uint32_t strength_of(int8_t status)
{
	if (status < 0)
		return 0;
	if ((status & SPEC_FORCE_DISABLE) || status == SPEC_DISABLE)
		return 3;
	return status & PROTECTS ? 2 : status & SPEC_PRCTL;
}

bool status_is_weaker(const struct ref_effect *before, const struct ref_effect *after)
{
	for (uint32_t slot = 0; slot < REF_TASKS; slot++)
		for (uint32_t which = 0; which <= INDIRECT_BRANCH; which++)
			if (strength_of(after->statuses[slot][which]) <
			    strength_of(before->statuses[slot][which]))
				return true;
	return false;
}

static const char *lost_control(const struct ref_controls *before, const struct ref_controls *after)
{
	if (before->spec_ctrl & ~after->spec_ctrl & ~(IBRS | STIBP | SSBD))
		return "leaves a further bit of SPEC_CTRL clear";
	return before->others != after->others ? "sets the MSR of another mitigation otherwise"
					       : NULL;
}

const char *unjudged_loss(const struct ref_action *action, const struct ref_effect *before,
			  const struct ref_effect *after)
{
	static const char *const losses[REF_COUNTS] = {
		[REF_FULL_BARRIERS] = "issues an SBPB in place of an IBPB",
		[REF_BUFFER_CLEARS] = "runs fewer VERWs",
		[REF_L1D_FLUSHES] = "flushes the L1D cache less often",
		[REF_CR3_WRITES] = "switches page tables less often",
		[REF_RSB_ENTRIES] = "puts fewer entries into the RSB",
		[REF_FENCES] = "runs fewer LFENCEs",
		[REF_UNTRAINING] = "runs less of the return thunk's untraining",
	};
	const uint16_t *had = before->moments[REF_END].counts;
	const uint16_t *has = after->moments[REF_END].counts;
	const bool drops_barrier = has[REF_BARRIERS] < had[REF_BARRIERS];

	/* Elsewhere the rules know every barrier that is needed. */
	if (drops_barrier && (action->op == REF_FIRMWARE_CALL || action->op == REF_IDLE ||
			      action->op == REF_SUSPEND || action->op == REF_CPU_ONLINE))
		return "issues fewer IBPBs";
	for (enum ref_count count = 0; count < REF_COUNTS && !drops_barrier; count++)
		if (losses[count] && has[count] < had[count])
			return losses[count];
	if (had[REF_TAKEN_BRANCHES] > has[REF_TAKEN_BRANCHES] + HISTORY_CLEARING / 5 &&
	    !drops_barrier)
		return "takes fewer branches, as if it cleared less of the branch history";
	if (action->op == REF_CPU_OFFLINE)
		return NULL;
	return lost_control(&before->controls[action->cpu], &after->controls[action->cpu]);
}
