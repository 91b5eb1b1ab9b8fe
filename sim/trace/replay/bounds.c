/*
 * Bounds on each row's total. Inference has counted the decisions that may be wrong (see
 * sim/trace/infer/slack.c). Here the doubts about the trace as a whole are added, and the row
 * `recorded` is held to the trace's probes.
 */
#include "sim/base/text.h"
#include "sim/trace/replay/accuracy.h"
#include "sim/trace/replay/notes.h"

enum {
	/* Without tlb_flush, a task is taken to run at most twice inside its exec or its exit. */
	SLACK_OF_EXEC_OR_EXIT = 2 * 2,
	/* Where switches are missing, they are taken to have come no faster than this. */
	SHORTEST_RUN_NS = 1000,
};

struct slack {
	uint64_t fewer;
	uint64_t more;
};

static void allow_for_hidden_events(const struct replay *replay, uint32_t row, struct slack *slack)
{
	const struct evidence *evidence = &replay->evidence;
	const struct reaches *reaches = &replay->reaches;
	const uint64_t *ibpb = replay->tally.rows[row].ibpb;
	const uint64_t changes =
		evidence->events[EVENT_EXEC] + MAX(evidence->events[EVENT_EXIT], evidence->deaths);
	const rowset blind = (replay_shows_prctl(replay) ? 0 : reaches->opt_ins.barriers) |
			     (replay_shows_seccomp(replay) ? 0 : reaches->seccomp.barriers);

	if (!evidence->events[EVENT_MM_LOAD] && (reaches->schedule.barriers >> row & 1)) {
		slack->fewer += SLACK_OF_EXEC_OR_EXIT * changes;
		slack->more += SLACK_OF_EXEC_OR_EXIT * changes;
	}
	if (reaches->schedule.barriers >> row & 1)
		slack->more += evidence->doubts[DOUBT_BROKEN_CHAIN] +
			       evidence->unseen_ns / SHORTEST_RUN_NS;
	/*
	 * Any task may then be flagged. Each run is allowed a barrier at its switch, and one call.
	 */
	if (blind >> row & 1) {
		slack->fewer += ibpb[CAUSE_SWITCH];
		slack->more += 2 * replay->tally.slices + evidence->cpus -
			       MIN(ibpb[CAUSE_SWITCH], replay->tally.slices);
	}
}

static void allow_for_causes(const struct replay *replay, uint32_t row, struct slack *slack)
{
	const struct evidence *evidence = &replay->evidence;
	const struct kernel *kernel = &replay->request->rows[row].kernel;
	const uint64_t *ibpb = replay->tally.rows[row].ibpb;
	const uint64_t cpus = MAX(evidence->cpus, replay->request->machine->first_sibling->len);
	const uint64_t programs = kernel->bpf_stage == BPF_ALWAYS
					  ? evidence->events[EVENT_JIT_ALLOC]
					  : evidence->classic_programs;

	/* With several packs, any classic program may find a clean one, or a dirty one. */
	if (kernel->bpf_stage > BPF_NEVER) {
		slack->fewer += ibpb[CAUSE_BPF];
		slack->more += programs * cpus - MIN(ibpb[CAUSE_BPF], programs * cpus);
	}
	if (!replay->facts.has_guests)
		return;
	/* An unseen load may pay a barrier, and make the vCPU that it displaces pay another. */
	if (kernel->kvm.load_barrier) {
		const bool shows_returns =
			evidence->events[EVENT_KVM_RETURN] || evidence->events[EVENT_SYSCALL_EXIT];

		slack->fewer += shows_returns ? MIN(cpus, ibpb[CAUSE_VCPU]) : ibpb[CAUSE_VCPU];
		slack->more += 2 * evidence->unseen_vcpu_loads;
	}
	/* A guest may have run on each CPU just before the trace. */
	if (kernel->kvm.user_return_barrier)
		slack->more += cpus;
}

static struct slack slack_of(const struct replay *replay, uint32_t row)
{
	struct slack slack = { 0 };

	if (replay->request->machine->simulated)
		return slack;
	slack.fewer = by_set_sum(&replay->evidence.fewer, row);
	slack.more = by_set_sum(&replay->evidence.more, row);
	/* A doubt may also move one of their barriers across either edge of a window. */
	if (replay->request->counts_window && (replay->reaches.minimal >> row & 1) &&
	    replay->verdicts[row].barriers != ACCURACY_EXACT) {
		slack.fewer += replay->evidence.cpus;
		slack.more += replay->evidence.cpus;
	}
	allow_for_hidden_events(replay, row, &slack);
	allow_for_causes(replay, row, &slack);
	return slack;
}

/*
 * A kind that has no probe in the trace says nothing. Nor can all of the other barriers be probed.
 */
static uint64_t mismatches(const struct probe_match *match, enum probe probe)
{
	const uint64_t extra =
		probe == PROBE_OTHER_BARRIER ? 0 : match->model[probe] - match->matched[probe];

	return match->kernel[probe] ? match->kernel[probe] - match->matched[probe] + extra : 0;
}

static void assess_probes(struct replay *replay)
{
	const struct probe_match *match = &replay->probes->match;
	const uint32_t row = replay->probes->row;
	const struct slack slack = slack_of(replay, row);
	const uint64_t barriers = mismatches(match, PROBE_SWITCH) + mismatches(match, PROBE_PRCTL) +
				  mismatches(match, PROBE_OTHER_BARRIER);
	const bool is_exact = replay->verdicts[row].barriers == ACCURACY_EXACT;
	const uint64_t allowed = is_exact ? replay->evidence.cpus : slack.fewer + slack.more;

	assume_times(replay, barriers > allowed ? barriers : 0, replay->reaches.recorded,
		     "Barriers about which the kernel's own probes contradict the model",
		     "That is more than the trace leaves in doubt, so the kernel or its machine "
		     "file is not as the model has it.");
}

void assess_bounds(struct replay *replay)
{
	if (replay_has_probes(replay))
		assess_probes(replay);
	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		struct row_verdict *verdict = &replay->verdicts[row];
		const struct row *chosen = &replay->request->rows[row];
		const uint64_t total = counts_total(&replay->tally.rows[row]);
		const struct slack slack = slack_of(replay, row);
		/* A policy with state of its own may carry one wrong decision on to any number. */
		const bool is_contained = (replay->reaches.minimal >> row & 1) ||
					  chosen->kernel.has_switch_cases ||
					  verdict->barriers == ACCURACY_EXACT;

		verdict->has_bounds = is_known(verdict->barriers) && is_contained &&
				      !(replay->unbounded >> row & 1);
		verdict->low = total - MIN(total, slack.fewer);
		verdict->high = total + slack.more;
		if (!verdict->has_bounds && !total && (replay->flags_in_doubt >> row & 1) &&
		    is_known(verdict->barriers)) {
			add_note(replay, (struct reach){ .barriers = 1U << row }, ACCURACY_UNKNOWN,
				 g_strdup_printf("Under %s no task is known to be flagged, but the "
						 "trace cannot show that none is.",
						 chosen->name));
			for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
				verdict->cause_known[cause] = false;
			verdict->writes_known = false;
		}
	}
}
