/*
 * Which actions outside the switch path a trace can show: those of guests, the JIT, entry and idle.
 */
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/accuracy.h"
#include "sim/trace/replay/notes.h"

static bool shows_entries(const struct replay *replay)
{
	const uint64_t *events = replay->evidence.events;

	return events[EVENT_USER_EXIT] || events[EVENT_SYSCALL_ENTER] ||
	       replay->request->machine->simulated;
}

/* A kernel that lists its flaws, and not this one, is older than its mitigation. */
static bool knows_vmscape(const struct machine *machine)
{
	if (machine->flaws[FLAW_VMSCAPE].text)
		return machine_shows(machine, FLAW_VMSCAPE);
	return machine_family(machine) || machine_lists_all_flaws(machine);
}

static bool may_have_cause(const struct replay *replay, const struct kernel *kernel,
			   enum cause cause)
{
	const struct machine *machine = replay->request->machine;
	const bool guests = replay->facts.has_guests;

	if (cause == CAUSE_BPF)
		return kernel->bpf_stage > BPF_NEVER &&
		       (!machine->traced_jit || replay->evidence.events[EVENT_JIT_ALLOC]);
	if (cause == CAUSE_VCPU)
		return guests &&
		       (kernel->kvm.load_barrier ||
			(kernel->kvm.nested_barrier && replay->evidence.events[EVENT_NESTED_EXIT]));
	if (cause == CAUSE_ENTRY)
		return kernel->entry_barrier || (guests && kernel->kvm.exit_barriers);
	if (!knows_vmscape(machine))
		return guests && (kernel->config.ibpb != IBPB_SCOPE_NONE ||
				  (kernel->policy && !kernel->kvm.needs_user_mode));
	return guests && kernel->kvm.user_return_barrier;
}

static bool shows_cause(const struct replay *replay, const struct kernel *kernel, enum cause cause)
{
	const struct machine *machine = replay->request->machine;
	const uint64_t *events = replay->evidence.events;

	if (cause == CAUSE_BPF)
		return events[EVENT_JIT_ALLOC] > 0 || machine->traced_jit;
	if (cause == CAUSE_VCPU)
		return events[EVENT_VM_ENTRY] > 0;
	if (cause == CAUSE_ENTRY)
		return kernel->entry_barrier ? shows_entries(replay) : events[EVENT_VM_EXIT] > 0;
	return events[EVENT_VM_EXIT] && (events[EVENT_KVM_RETURN] || shows_entries(replay)) &&
	       knows_vmscape(machine);
}

/*
 * Where the kernel may have issued some, a cause is an estimate with its events and unknown
 * without.
 */
static void assess_cause(struct replay *replay, enum cause cause)
{
	static const char *const texts[CAUSE_COUNT][2] = {
		[CAUSE_BPF] = { "The barriers at BPF JIT allocation are not in the total; record "
				"the probes bpf_jit_alloc and bpf_jit_free.",
				"All JIT programs are taken to share one pack, which was clean at "
				"the start, and a flush to reach every known CPU." },
		[CAUSE_VCPU] = { "The barriers at vCPU load are not in the total; record "
				 "kvm:kvm_entry.",
				 "No event marks a vCPU load. One is taken at each KVM_RUN and at "
				 "each switch to a thread inside it, with one vCPU to a thread. A "
				 "nested guest's exit counts where kvm:kvm_nested_vmexit_inject "
				 "shows it, and its hypervisor is taken to be offered SPEC_CTRL." },
		[CAUSE_USER_RETURN] = { "VMSCAPE's barriers are not in the total; record "
					"kvm:kvm_exit and kvm_userspace_exit, and give vmscape in "
					"the machine file.",
					"A task that is switched in is taken to return to user "
					"mode, unless the trace shows it inside a system call." },
		[CAUSE_ENTRY] = { "The barriers at kernel entry are not in the total; record "
				  "raw_syscalls, irq_vectors, irq and exceptions.",
				  "Only the system calls, interrupts, faults and VM exits that "
				  "were traced count as kernel entries." },
	};
	const struct replay_request *request = replay->request;
	struct reach reaches[2] = { 0 };

	for (uint32_t row = 0; row < request->row_count; row++) {
		const struct kernel *kernel = &request->rows[row].kernel;
		const bool open = cause > CAUSE_PRCTL && !request->machine->simulated &&
				  may_have_cause(replay, kernel, cause);
		const bool shown = !open || shows_cause(replay, kernel, cause);

		reach_extend(&reaches[shown], row, open, false);
		replay->verdicts[row].cause_known[cause] =
			shown && replay->verdicts[row].barriers != ACCURACY_UNKNOWN;
		/* No list of events has every interrupt that enters the kernel. */
		if (shown && !(cause == CAUSE_ENTRY && kernel->entry_barrier))
			reaches[shown].bounded |= 1U << row;
		if (!shown)
			replay->tally.rows[row].ibpb[cause] = 0;
	}
	for (uint32_t shown = 0; shown < 2; shown++)
		assume(replay, cause > CAUSE_PRCTL, reaches[shown], texts[cause][shown]);
}

static bool shows_idle(const struct replay *replay)
{
	const struct machine *machine = replay->request->machine;

	return machine->simulated ||
	       (replay->evidence.events[EVENT_IDLE] && machine->microarchitecture);
}

static void assess_extras(struct replay *replay)
{
	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		const struct row *chosen = &replay->request->rows[row];
		const bool exits = !replay->facts.has_guests ||
				   replay->evidence.events[EVENT_VM_EXIT] ||
				   replay->request->machine->simulated;
		const bool idle =
			shows_idle(replay) || chosen->kernel.config.kernel_mode != IBPB_KERNEL_IBRS;
		bool *known = replay->verdicts[row].extra_known;

		known[EXTRA_RSB_FILL] = known[EXTRA_RSB_CALL] =
			exits && !chosen->is_floor &&
			(replay->request->machine->path || replay->request->machine->is_amended);
		known[EXTRA_IPI] = replay->verdicts[row].cause_known[CAUSE_BPF];
		known[EXTRA_LATE_INTERRUPTS] = known[EXTRA_STALE_CACHE] = idle;
	}
}

static void assess_writes(struct replay *replay)
{
	const struct replay_request *request = replay->request;
	struct reach no_topology = { 0 };
	struct reach legacy_ibrs = { 0 };
	struct reach store_bypass = { 0 };

	for (uint32_t row = 0; row < request->row_count; row++) {
		const struct ibpb_config *config = &request->rows[row].kernel.config;
		const bool unknown = ib_is_controllable(config) && !config->smt_active &&
				     !replay_knows_topology(replay);

		replay->verdicts[row].writes_known =
			!unknown && replay->verdicts[row].barriers != ACCURACY_UNKNOWN;
		no_topology.barriers |= (rowset)unknown << row;
		legacy_ibrs.barriers |= (rowset)(config->kernel_mode == IBPB_KERNEL_IBRS) << row;
		store_bypass.barriers |=
			(rowset)(scope_is_opt_in(config->ssbd) && config->ssbd_in_spec_ctrl) << row;
	}
	note_remark(replay,
		    request->machine->flaws[FLAW_STORE_BYPASS].text &&
			    !labels_give_roles(request->labels) &&
			    !machine_tasks_showing(request->machine, FACT_STORE_BYPASS),
		    store_bypass,
		    "SPEC_CTRL writes leave out any task that had SSBD before the trace; give "
		    "[store_bypass] in the machine file.");
	note_remark(replay, true, no_topology,
		    "SPEC_CTRL writes depend on SMT: pass a --machine file with cores in [cpu].");
	note_remark(
		replay, !shows_entries(replay), legacy_ibrs,
		"Under legacy IBRS, STIBP and SSBD ride on the SPEC_CTRL writes at every kernel "
		"entry and exit, which are not counted; record raw_syscalls and irq_vectors.");
	note_remark(replay, request->machine->smt && !shows_idle(replay), legacy_ibrs,
		    "The SPEC_CTRL writes around deep idle states are not counted; record "
		    "power:cpu_idle and give microarchitecture in the machine file.");
}

void assess_causes(struct replay *replay)
{
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		assess_cause(replay, cause);
	assess_extras(replay);
	assess_writes(replay);
}
