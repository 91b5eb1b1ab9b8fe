#include "sim/trace/replay/accuracy.h"

#include <string.h>

#include "sim/base/text.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/notes.h"

static const char *why_opt_ins_are_hidden(const struct machine *machine, bool calls)
{
	if (!calls)
		return "it has no prctl event";
	if (!machine->tasks->len)
		return "nothing describes the tasks that were there when it began";
	if (!machine_tasks_showing(machine, FACT_INDIRECT_BRANCH))
		return "no task in the machine file has a conditional state, as under "
		       "spectre_v2_user=prctl";
	return NULL;
}

/* Seeing nobody opt in proves nothing, unless the past and the calls are both in view. */
static void assess_opt_ins(struct replay *replay)
{
	const struct replay_request *request = replay->request;
	const struct evidence *evidence = &replay->evidence;
	const bool calls = replay_shows_prctl(replay);
	const char *hidden = why_opt_ins_are_hidden(request->machine, calls);

	if (!evidence->opt_ins && hidden)
		add_note(replay, replay->reaches.opt_ins, ACCURACY_UNKNOWN,
			 g_strconcat(
				 "The trace cannot show who opted in: ", hidden,
				 ". Name the tasks with --flag, --sandbox or --protect, or record "
				 "syscalls:sys_enter_prctl and sys_exit_prctl and pass a --machine "
				 "file with [tasks].",
				 NULL));
	for (uint32_t row = 0; row < request->row_count; row++)
		if (!replay->tally.has_roles && threat_needs_roles(request->threat) &&
		    replay->verdicts[row].exposure != ACCURACY_UNKNOWN)
			replay->verdicts[row].exposure = ACCURACY_UNDEFINED;
	assume(replay, !calls, bounded(replay->reaches.opt_ins),
	       "The trace has no prctl event, so no task is taken to have changed its flag.");
	assume(replay, !replay_shows_seccomp(replay), bounded(replay->reaches.seccomp),
	       "The trace has no seccomp event, so that call is taken not to have been made. "
	       "If it was traced, say so under [trace] in the machine file.");
}

static void assess_loss(struct replay *replay)
{
	const struct trace_facts *facts = &replay->facts;
	const struct reach all = replay->reaches.everything;
	/* A request may be missing with the switches, and its effect would have no end. */
	const struct reach breaks = { all.barriers, all.exposure,
				      .bounded = !trace_has_times(facts)
							 ? 0
							 : ~replay->reaches.opt_ins.barriers };

	if (replay_is_of_one_process(replay))
		add_note(replay, replay->reaches.schedule, ACCURACY_UNKNOWN,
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
	assume(replay, facts->has_unread_tail, all,
	       "Bytes follow the end of the trace, as when two files are joined. They are not "
	       "read.");
	assume(replay, facts->is_joined, all,
	       "Several traces are joined in this file. They are taken for one, with the same "
	       "tasks; "
	       "replay each on its own.");
	assume_times(replay, facts->steps_back, all, "Times that run backwards on one CPU",
		     "The events are taken in the file's order. Joined files and perf script "
		     "--deltatime do this; where there is a binary trace, replay that.");
	assume_times(
		replay, facts->cpus_out_of_order, all, "Events out of order between CPUs",
		"They are taken in the file's order, so a task may run before its birth or its "
		"request. Use tracefs's file trace, not those under per_cpu.");
	assume(replay, facts->is_converted, all,
	       "This text is from traceconv, which leaves out every sign of lost events; replay "
	       "the "
	       "Perfetto trace itself.");
	note_remark(replay, facts->has_other_machines, all,
		    "The trace has events of several machines. Only the host's are read, or else "
		    "those of the first.");
	assume_times(replay, facts->damaged_lines, all, "Events that could not be read",
		     "They are skipped.");
	assume_times(replay, replay->evidence.doubts[DOUBT_BROKEN_CHAIN], breaks,
		     "Events from a task that was not switched in",
		     "Switches are missing there, and the CPU's state starts afresh.");
}

static void assess_inference(struct replay *replay)
{
	const uint64_t *doubts = replay->evidence.doubts;
	const struct reaches *reaches = &replay->reaches;
	const struct reach schedule = bounded(reaches->schedule);
	const rowset preempted = replay->evidence.preempted_rows;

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
	assume_times(replay, doubts[DOUBT_UNEXPLAINED_MM], reaches->schedule,
		     "Address-space loads that no event explains",
		     "The likeliest cause is assumed.");
	assume_times(replay, doubts[DOUBT_NO_RESULT], bounded(reaches->seccomp),
		     "Seccomp installs without a result", "They are taken to have succeeded.");
	assume(replay, doubts[DOUBT_EARLIER_FLAG], bounded(reaches->opt_ins),
	       "Tasks older than the trace are taken not to have opted in, where the machine file "
	       "does not show it.");
	assume(replay, doubts[DOUBT_EARLIER_SECCOMP] || doubts[DOUBT_EARLIER_SYNC],
	       bounded(reaches->seccomp),
	       "Tasks older than the trace are taken to have no seccomp filter; give [seccomp] in "
	       "the machine file.");
	assume_times(replay, doubts[DOUBT_PREEMPTED],
		     bounded((struct reach){ preempted, .exposure = preempted }),
		     "Calls that were preempted while they changed a flag",
		     "Nothing shows on which side of the switch it changed. `ibpbsim record` marks "
		     "that.");
	assume(replay, doubts[DOUBT_SYNC_RACE], bounded(reaches->seccomp),
	       "A thread switched or forked at about the time of another's seccomp call with "
	       "TSYNC. "
	       "It is taken to have been reached at the same moment as the caller, and before the "
	       "fork "
	       "began.");
	assume(replay, doubts[DOUBT_EARLIER_ALLOW], bounded(reaches->seccomp),
	       "Seccomp filters older than the trace are taken to have been installed without "
	       "SPEC_ALLOW, which /proc does not show.");
	assume_times(replay, replay->request->machine->unsettled, reaches->schedule,
		     "Tasks that changed while they were being listed",
		     "Each is taken to have been in its later state from the start.");
	assume(replay, doubts[DOUBT_EARLIER_MODE], bounded(reaches->modes),
	       "Tasks older than the trace are taken to have the default IBPB mode; give "
	       "[ibpb_mode] in the machine file.");
	assume(replay, doubts[DOUBT_EARLIER_FORCE], bounded(reaches->prctl_only),
	       "A task that began force-disabled is taken to have asked by seccomp if [seccomp] "
	       "gives it a filter, and else by prctl.");
}

static bool shows_changes(const struct replay *replay, const struct pattern *pattern)
{
	const struct machine *machine = replay->request->machine;

	if (pattern->kind == PATTERN_SECCOMP)
		return replay_shows_seccomp(replay);
	return pattern->kind >= TRAITS || machine->traced_traits[pattern->kind] ||
	       replay->evidence.traced_traits[pattern->kind] ||
	       (pattern->kind == TRAIT_EXE && replay->evidence.events[EVENT_EXEC]);
}

static void assess_labels(struct replay *replay)
{
	const GArray *labels = replay->request->labels;

	for (guint i = 0; i < labels->len; i++) {
		const struct label *label = &g_array_index(labels, struct label, i);
		const struct pattern *pattern = &label->pattern;
		const bool is_partial =
			label->was_in_doubt && replay->evidence.doubts[DOUBT_UNKNOWN_TRAIT];

		if (label->has_rival && label->processes > 1)
			add_note(replay, replay->reaches.labels, ACCURACY_ESTIMATED,
				 g_strdup_printf(
					 "'%s' and another label both match a process whose parent "
					 "the trace does not show, so both count as its own. If it "
					 "only inherits one, say so with --set parent.PID=PARENT.",
					 pattern->text));
		if (is_partial || !shows_changes(replay, pattern))
			add_note(
				replay, replay->reaches.labels, ACCURACY_ESTIMATED,
				g_strdup_printf("'%s' may miss some runs, since the trace does not "
						"show %s %s.",
						pattern->text,
						is_partial ? "every process's"
							   : "each change to a process's",
						pattern_needs(pattern)));
	}
}

static void assess_caveats(struct replay *replay)
{
	const GArray *caveats = replay->request->caveats;

	for (guint i = 0; caveats && i < caveats->len; i++) {
		const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);

		add_note(replay,
			 (struct reach){ caveat->rows, caveat->rows, .bounded = caveat->bounded },
			 caveat->accuracy, g_strdup(caveat->text));
	}
}

static void assess_machine(struct replay *replay)
{
	assume_times(replay, replay->evidence.doubts[DOUBT_OTHER_ANSWER], replay->reaches.recorded,
		     "Prctl calls that the traced kernel answered unlike the model",
		     "The machine file may belong to another boot.");
	assume(replay, replay->evidence.doubts[DOUBT_UNLISTED_CPU], replay->reaches.everything,
	       "The trace has a CPU that is not among the machine file's cores. It is taken to "
	       "have no sibling, but the file may describe another machine.");
}

/* A replay holds the schedule fixed, which is wrong once barriers take much of a time slice. */
static void assess_slices(struct replay *replay)
{
	enum {
		SLICE_FRACTION = 10
	};
	const GPtrArray *profiles = replay->request->profiles;
	const double slice_ns =
		(double)replay->tally.busy_ns / (double)MAX(replay->tally.slices, 1);
	const struct counts one_barrier = { .ibpb = { 1 } };
	g_autofree char *slice = text_duration(slice_ns);

	for (guint i = 0; replay_has_real_time(replay) && i < profiles->len; i++) {
		const struct profile *profile = profiles->pdata[i];
		const struct price price = profile_price(profile, NULL, &one_barrier);
		g_autofree char *cost = text_duration(price.total.high);

		if (!price.in_cycles && price.total.high * SLICE_FRACTION >= slice_ns)
			add_note(replay, replay->reaches.everything, ACCURACY_EXACT,
				 g_strdup_printf(
					 "On %s a barrier takes %s, and the mean time slice is %s. "
					 "That would change the schedule, which a replay holds "
					 "fixed.",
					 profile->id, cost, slice));
	}
}

/* Recordings show the reuse only with sheaves. Without them it is a margin, as a CPU's past is. */
static void assess_reuse(struct replay *replay)
{
	const uint64_t times = replay->evidence.doubts[DOUBT_REUSED_MM];
	const struct reach reach = { .barriers = replay->evidence.reuse_rows };
	g_autofree char *barriers = text_quantity(times, "barrier", "barriers");
	g_autofree char *text = g_strdup_printf(
		"Counts may be too high by %s: Linux omits the one between a process and its child "
		"if the child reuses memory that the parent's exec has just freed.",
		barriers);

	if (replay->request->has_sheaves)
		assume(replay, times, bounded(reach), text);
	else
		note_remark(replay, times > 0, reach, text);
}

void assess_accuracy(struct replay *replay)
{
	g_autofree char *decisions =
		text_quantity(replay->evidence.first_decisions, "barrier", "barriers");
	g_autofree char *margin = g_strdup_printf(
		"No trace shows what a CPU ran before it began, so counts may be off by %s.",
		decisions);

	assess_caveats(replay);
	assess_loss(replay);
	assess_opt_ins(replay);
	assess_inference(replay);
	assess_reuse(replay);
	assess_labels(replay);
	assess_machine(replay);
	assess_causes(replay);
	assess_bounds(replay);
	assess_slices(replay);
	note_remark(replay, replay->evidence.first_decisions > 0, replay->reaches.schedule, margin);
	for (guint i = 0; i < replay->request->remarks->len; i++)
		note_remark(replay, true, replay->reaches.everything,
			    replay->request->remarks->pdata[i]);
}
