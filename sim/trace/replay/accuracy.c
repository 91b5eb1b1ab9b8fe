#include "sim/trace/replay/accuracy.h"

#include <string.h>

#include "sim/base/text.h"

/* The rows whose figures depend on one kind of fact. */
struct reach {
	rowset barriers;
	rowset exposure;
};

struct assessment {
	struct replay *replay;
	struct reach everything;
	struct reach schedule; /* who has which address space, and when */
	struct reach opt_ins;
	struct reach seccomp;
	struct reach modes;
	struct reach recorded;
	struct reach prctl_only; /* opt-ins, but not by seccomp */
};

/* Exposure depends on a row's barriers, and on all that the roles depend on. */
static void extend(struct reach *reach, uint32_t row, bool barriers, bool roles)
{
	reach->barriers |= (rowset)barriers << row;
	reach->exposure |= (rowset)(barriers || roles) << row;
}

static void find_reaches(struct assessment *assessment)
{
	const struct replay_request *request = assessment->replay->request;
	const bool requests = request->labels->len == 0;
	const bool roles = requests && request->threat != THREAT_ALL;
	const bool seccomp_roles = roles && request->seccomp_opts_in;

	for (uint32_t row = 0; row < request->row_count; row++) {
		const struct kernel *kernel = &request->rows[row].kernel;
		const bool floor = request->rows[row].is_floor;
		const bool opt_ins =
			floor ? roles : requests && ib_is_controllable(&kernel->config);
		const bool seccomp =
			floor ? seccomp_roles : requests && seccomp_flags_tasks(&kernel->config);

		extend(&assessment->everything, row, true, true);
		extend(&assessment->schedule, row, floor || kernel->config.ibpb != IBPB_SCOPE_NONE,
		       true);
		extend(&assessment->opt_ins, row, opt_ins, roles);
		extend(&assessment->seccomp, row, seccomp, seccomp_roles);
		extend(&assessment->modes, row, opt_ins && (floor || kernel->policy->prctl), roles);
		extend(&assessment->recorded, row, request->rows[row].is_recorded, false);
		extend(&assessment->prctl_only, row, opt_ins && !seccomp, roles && !seccomp_roles);
	}
}

/* Takes `text`. A note that touches no known figure is dropped. */
static void add_note(struct replay *replay, struct reach reach, enum accuracy accuracy, char *text)
{
	struct note note = { .text = text, .is_remark = accuracy == ACCURACY_EXACT };

	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		struct row_verdict *verdict = &replay->verdicts[row];

		if ((reach.barriers >> row & 1) && verdict->barriers < ACCURACY_UNKNOWN) {
			verdict->barriers = MAX(verdict->barriers, accuracy);
			note.barriers |= 1U << row;
		}
		if ((reach.exposure >> row & 1) && verdict->exposure < ACCURACY_UNKNOWN) {
			verdict->exposure = MAX(verdict->exposure, accuracy);
			note.exposure |= 1U << row;
		}
	}
	if (note.barriers | note.exposure)
		g_array_append_val(replay->notes, note);
	else
		g_free(text);
}

static void assume(struct replay *replay, bool needed, struct reach reach, const char *text)
{
	if (needed)
		add_note(replay, reach, ACCURACY_ESTIMATED, g_strdup(text));
}

static void note_remark(struct replay *replay, bool needed, struct reach reach, const char *text)
{
	if (needed)
		add_note(replay, reach, ACCURACY_EXACT, g_strdup(text));
}

static void assume_times(struct replay *replay, uint64_t times, struct reach reach,
			 const char *what, const char *consequence)
{
	g_autofree char *count = text_count(times);

	if (times)
		add_note(replay, reach, ACCURACY_ESTIMATED,
			 g_strdup_printf("%s: %s. %s", what, count, consequence));
}

/* For how many user tasks the machine file gives a fact. */
static uint32_t tasks_showing(const struct machine *machine, enum task_fact fact)
{
	uint32_t count = 0;

	for (guint i = 0; i < machine->tasks->len; i++) {
		const struct machine_task *task = machine->tasks->pdata[i];

		count += !task->kernel && (task->known & fact);
	}
	return count;
}

static const char *why_opt_ins_are_hidden(const struct machine *machine, bool calls)
{
	if (!calls)
		return "it has no prctl event";
	if (!machine->tasks->len)
		return "nothing describes the tasks that were there when it began";
	if (!tasks_showing(machine, FACT_INDIRECT_BRANCH))
		return "no task in the machine file has a conditional state, as under "
		       "spectre_v2_user=prctl";
	return NULL;
}

/* Seeing nobody opt in proves nothing, unless the past and the calls are both in view. */
static void assess_opt_ins(const struct assessment *assessment)
{
	struct replay *replay = assessment->replay;
	const struct replay_request *request = replay->request;
	const struct evidence *evidence = &replay->evidence;
	const bool calls = evidence->events[EVENT_PRCTL_ENTER] || request->machine->traced_prctl;
	const char *hidden = why_opt_ins_are_hidden(request->machine, calls);

	if (!evidence->opt_ins && hidden)
		add_note(replay, assessment->opt_ins, ACCURACY_UNKNOWN,
			 g_strconcat(
				 "The trace cannot show who opted in: ", hidden,
				 ". Name the tasks with --flag, --sandbox or --protect, or record "
				 "syscalls:sys_enter_prctl and sys_exit_prctl and pass a --machine "
				 "file with [tasks].",
				 NULL));
	for (uint32_t row = 0; row < request->row_count; row++)
		if (!replay->tally.has_roles && request->threat != THREAT_ALL &&
		    replay->verdicts[row].exposure != ACCURACY_UNKNOWN)
			replay->verdicts[row].exposure = ACCURACY_UNDEFINED;
	assume(replay, !calls, assessment->opt_ins,
	       "The trace has no prctl event, so no task is taken to have changed its flag.");
	assume(replay, !evidence->events[EVENT_SECCOMP_ENTER] && !request->machine->traced_seccomp,
	       assessment->seccomp,
	       "The trace has no seccomp event, so that call is taken not to have been made. "
	       "If it was traced, say so under [trace] in the machine file.");
}

static void assess_loss(const struct assessment *assessment)
{
	struct replay *replay = assessment->replay;
	const struct trace_facts *facts = &replay->facts;
	const struct reach all = assessment->everything;

	if (replay_is_of_one_process(replay))
		add_note(replay, assessment->schedule, ACCURACY_UNKNOWN,
			 g_strdup("This is a trace of one process only, with any children: it "
				  "shows them leave a CPU, and not who runs between. Record the "
				  "whole system, with perf record -a or trace-cmd without -F."));
	note_remark(
		replay, facts->repeated_events > 0, all,
		"Several instances have recorded the same kinds of event. Each kind is taken from "
		"the first that shows it.");
	assume_times(replay, facts->lost_markers, all, "Lost-event markers",
		     "What ran in the gaps is not counted; record with a larger buffer_size_kb.");
	assume(replay, facts->overwritten, all,
	       "The ring buffer was overwritten, so the start of the trace is missing.");
	assume(replay, facts->cut_short, all,
	       "The file is cut short, so its last events are missing.");
	assume_times(replay, facts->damaged_lines, all, "Events that could not be read",
		     "They are skipped.");
	assume_times(replay, replay->evidence.doubts[DOUBT_BROKEN_CHAIN], all,
		     "Events from a task that was not switched in",
		     "Switches are missing there, and the CPU's state starts afresh.");
}

static void assess_inference(const struct assessment *assessment)
{
	struct replay *replay = assessment->replay;
	const uint64_t *doubts = replay->evidence.doubts;
	const struct reach schedule = assessment->schedule;

	assume(replay,
	       !replay->evidence.events[EVENT_MM_LOAD] && !replay->request->machine->simulated,
	       schedule,
	       "Without tlb:tlb_flush, exec and exit are placed at their own events, which come "
	       "late, and a lazy CPU is taken to keep its address space.");
	assume_times(
		replay, doubts[DOUBT_GUESSED_TASK], schedule, "Tasks that nothing describes",
		"Each is taken to be a kernel thread if it is named like one, and else a process "
		"of its own unless a TGID column says otherwise; pass --machine and record "
		"task:task_newtask.");
	assume_times(replay, doubts[DOUBT_UNTYPED_FORK], schedule, "Forks without clone flags",
		     "Each is taken to make a process, not a thread; record task:task_newtask.");
	assume_times(replay, doubts[DOUBT_UNSEEN_VFORK], schedule,
		     "New processes without clone flags",
		     "Each is taken to have an address space of its own, unlike after vfork; "
		     "record task:task_newtask.");
	assume(replay, doubts[DOUBT_GUESSED_KIND], schedule,
	       "A task that the trace lists without its parent is taken to be a kernel thread if "
	       "it is named like one.");
	assume_times(replay, doubts[DOUBT_UNEXPLAINED_MM], schedule,
		     "Address-space loads that no event explains",
		     "The likeliest cause is assumed.");
	assume_times(replay, doubts[DOUBT_NO_RESULT], assessment->seccomp,
		     "Seccomp installs without a result", "They are taken to have succeeded.");
	assume(replay, doubts[DOUBT_EARLIER_FLAG], assessment->opt_ins,
	       "Tasks older than the trace are taken not to have opted in, where the machine file "
	       "does not show it.");
	assume(replay, doubts[DOUBT_EARLIER_SECCOMP] || doubts[DOUBT_EARLIER_SYNC],
	       assessment->seccomp,
	       "Tasks older than the trace are taken to have no seccomp filter; give [seccomp] in "
	       "the machine file.");
	assume(replay, doubts[DOUBT_SYNC_RACE], assessment->seccomp,
	       "A thread switched or forked at about the time of another's seccomp call with "
	       "TSYNC. "
	       "It is taken to have been reached as that call returned, and before the fork "
	       "began.");
	assume(replay, doubts[DOUBT_EARLIER_ALLOW], assessment->seccomp,
	       "Seccomp filters older than the trace are taken to have been installed without "
	       "SPEC_ALLOW, which /proc does not show.");
	assume_times(replay, replay->request->machine->unsettled, schedule,
		     "Tasks that changed while they were being listed",
		     "Each is taken to have been in its later state from the start.");
	assume(replay, doubts[DOUBT_EARLIER_MODE], assessment->modes,
	       "Tasks older than the trace are taken to have the default IBPB mode; give "
	       "[ibpb_mode] in the machine file.");
	assume(replay, doubts[DOUBT_EARLIER_FORCE], assessment->prctl_only,
	       "A task that began force-disabled is taken to have asked by seccomp if [seccomp] "
	       "gives it a filter, and else by prctl.");
}

static void assess_machine(const struct assessment *assessment)
{
	struct replay *replay = assessment->replay;
	const struct replay_request *request = replay->request;

	assume(replay, !request->version_matches, assessment->recorded,
	       "The traced kernel is not one of the modelled series, so the nearest stands in.");
	assume(replay, !request->modes_from_sysfs && !request->machine->simulated,
	       assessment->recorded,
	       "The machine file does not show the modes in spectre_v2, so they are read from "
	       "cmdline.");
	assume_times(replay, replay->evidence.doubts[DOUBT_OTHER_ANSWER], assessment->recorded,
		     "Prctl calls that the traced kernel answered unlike the model",
		     "The machine file may belong to another boot.");
	assume(replay, replay->evidence.doubts[DOUBT_UNLISTED_CPU], assessment->everything,
	       "The trace has a CPU that is not among the machine file's cores. It is taken to "
	       "have no sibling, but the file may describe another machine.");
}

static bool shows_entries(const struct replay *replay)
{
	const uint64_t *events = replay->evidence.events;

	return events[EVENT_USER_EXIT] || events[EVENT_SYSCALL_ENTER] ||
	       replay->request->machine->simulated;
}

static bool may_have_cause(const struct replay *replay, const struct kernel *kernel,
			   enum cause cause)
{
	const struct machine *machine = replay->request->machine;
	const bool guests = replay->facts.has_guests;

	if (cause == CAUSE_BPF)
		return kernel->bpf_stage > BPF_NEVER;
	if (cause == CAUSE_VCPU)
		return guests && kernel->kvm.load_barrier;
	if (cause == CAUSE_ENTRY)
		return kernel->entry_barrier || (guests && kernel->kvm.exit_barriers);
	if (!machine->vmscape && !machine->microarchitecture)
		return guests && kernel->config.ibpb != IBPB_SCOPE_NONE;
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
	       (machine->vmscape || machine->microarchitecture);
}

/* Where the kernel may have issued some, a cause is an estimate with its events and unknown
 * without. */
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
				 "each switch to a thread inside it, with one vCPU to a thread." },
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

		extend(&reaches[shown], row, open, false);
		replay->verdicts[row].cause_known[cause] =
			shown && replay->verdicts[row].barriers != ACCURACY_UNKNOWN;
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
			exits && !chosen->is_floor && replay->request->machine->path;
		known[EXTRA_IPI] = replay->verdicts[row].cause_known[CAUSE_BPF];
		known[EXTRA_LATE_INTERRUPTS] = known[EXTRA_STALE_CACHE] = idle;
	}
}

static void assess_writes(const struct assessment *assessment)
{
	struct replay *replay = assessment->replay;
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
		    request->machine->spec_store_bypass && !request->labels->len &&
			    !tasks_showing(request->machine, FACT_STORE_BYPASS),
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

/* A replay holds the schedule fixed, which is wrong once barriers take much of a time slice. */
static void assess_slices(const struct assessment *assessment)
{
	enum {
		SLICE_FRACTION = 10
	};
	struct replay *replay = assessment->replay;
	const GPtrArray *profiles = replay->request->profiles;
	const double slice_ns =
		(double)replay->tally.busy_ns / (double)MAX(replay->tally.slices, 1);
	const struct counts one_barrier = { .ibpb = { 1 } };
	g_autofree char *slice = text_duration(slice_ns);

	for (guint i = 0; replay_has_real_time(replay) && i < profiles->len; i++) {
		const struct profile *profile = profiles->pdata[i];
		const struct price price = profile_price(profile, &one_barrier);
		g_autofree char *cost = text_duration(price.total.high);

		if (!price.in_cycles && price.total.high * SLICE_FRACTION >= slice_ns)
			add_note(replay, assessment->everything, ACCURACY_EXACT,
				 g_strdup_printf(
					 "On %s a barrier takes %s, and the mean time slice is %s. "
					 "That would change the schedule, which a replay holds "
					 "fixed.",
					 profile->id, cost, slice));
	}
}

void assess_accuracy(struct replay *replay)
{
	struct assessment assessment = { .replay = replay };
	g_autofree char *decisions =
		text_quantity(replay->evidence.first_decisions, "barrier", "barriers");
	g_autofree char *margin = g_strdup_printf(
		"No trace shows what a CPU ran before it began, so counts may be off by %s.",
		decisions);

	find_reaches(&assessment);
	assess_loss(&assessment);
	assess_opt_ins(&assessment);
	assess_inference(&assessment);
	assess_machine(&assessment);
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		assess_cause(replay, cause);
	assess_extras(replay);
	assess_writes(&assessment);
	assess_slices(&assessment);
	note_remark(replay, replay->evidence.first_decisions > 0, assessment.schedule, margin);
	for (guint i = 0; i < replay->request->remarks->len; i++)
		note_remark(replay, true, assessment.everything,
			    replay->request->remarks->pdata[i]);
}
