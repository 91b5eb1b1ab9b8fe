/*
 * Counts the decisions that may be wrong, from which a replay's bounds come.
 *
 * A built-in rule decides from the incoming thread and the CPU's token, and then overwrites the
 * token. So a doubt about a thread can change two decisions for each of its runs, and no others:
 * the one that lets it in, and the next on that CPU. Where the model issued a barrier the truth may
 * be one fewer, and where it did not, one more.
 */
#include "sim/trace/infer/state.h"

void slack_either_way(struct infer *infer, rowset rows, uint64_t barriers)
{
	by_set_add(&infer->evidence->fewer, rows, barriers);
	by_set_add(&infer->evidence->more, rows, barriers);
}

/*
 * The token holds an mm's address, and exec frees that mm without changing the token. The slab
 * allocator may give the address to this CPU's next fork, and Linux then takes the child for the
 * process that ran last.
 */
static void slack_of_reuse(struct infer *infer, struct cpu_view *view, const struct thread *thread,
			   rowset barriers)
{
	if (view->heir == thread->task.tid && barriers) {
		doubt(infer, DOUBT_REUSED_MM);
		infer->evidence->reuse_rows |= barriers;
		by_set_add(&infer->evidence->fewer, barriers, 1);
	}
	view->heir = 0;
}

void slack_of_decision(struct infer *infer, uint32_t cpu, struct thread *thread,
		       struct decision decision)
{
	const struct reaches *reaches = infer->setup.reaches;
	const rowset kernels = infer->engine->all_rows & ~reaches->minimal;
	const struct suspicion own = {
		(thread->suspicion.either | thread->passing_doubt) &
			(reaches->flags.barriers | reaches->labels.barriers),
		thread->suspicion.fewer,
	};
	struct suspicion *token = &infer->cpus[cpu].token;
	const rowset either = (own.either | token->either) & kernels;
	/* These two vary at random, so nothing branches on them. */
	const uint64_t is_user = thread->task.mm != IBPB_MM_NONE;
	const rowset overwritten = -(rowset)decision.loads_mm;

	if (infer->cpus[cpu].heir && decision.loads_mm)
		slack_of_reuse(infer, &infer->cpus[cpu], thread, decision.barriers & kernels);
	if (thread->doubt_is_ending)
		thread->passing_doubt = thread->doubt_is_ending = false;
	/* Whatever a run's role, a barrier before it and one after it leave no exposure. */
	by_set_add(&infer->evidence->fewer, (own.either | own.fewer) & ~kernels, 2 * is_user);
	by_set_add(&infer->evidence->more, own.either & ~kernels, 2 * is_user);
	by_set_add(&infer->evidence->fewer,
		   (either | own.fewer | token->fewer) & kernels & decision.barriers,
		   decision.loads_mm);
	by_set_add(&infer->evidence->more, either & ~decision.barriers, decision.loads_mm);
	token->either ^= (token->either ^ own.either) & overwritten;
	token->fewer ^= (token->fewer ^ own.fewer) & overwritten;
}

/*
 * The token no longer describes the thread that runs. That matters only if the rule runs again for
 * the same address space, after a drop or to patch code, which only tlb_flush would show.
 */
void slack_of_stale_token(struct infer *infer, uint32_t cpu)
{
	const rowset rows = infer->setup.reaches->flags.barriers & ~infer->setup.reaches->minimal;

	if (!loads_are_hidden(infer))
		return;
	by_set_add(&infer->evidence->more, rows, 1);
	infer->cpus[cpu].token.either |= rows;
}

/* Of a thread that is older than the trace. */
void slack_of_doubts(const struct infer *infer, struct thread *thread)
{
	const struct reaches *reaches = infer->setup.reaches;
	const rowset rows[DOUBT_KINDS] = {
		[DOUBT_EARLIER_FLAG] = reaches->opt_ins.barriers,
		[DOUBT_EARLIER_SECCOMP] = reaches->seccomp.barriers,
		[DOUBT_EARLIER_ALLOW] = reaches->seccomp.barriers,
		[DOUBT_EARLIER_MODE] = reaches->modes.barriers,
		[DOUBT_EARLIER_FORCE] = reaches->prctl_only.barriers,
	};

	for (uint32_t kind = 0; kind < DOUBT_KINDS; kind++)
		if (thread->doubts_on_run >> kind & 1)
			thread->suspicion.either |= rows[kind];
}
