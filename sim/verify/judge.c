#include "sim/verify/judge.h"

const struct gap_kind gap_kinds[GAP_COUNT] = {
	[GAP_ROLES] = { "roles", "exposure",
			"The rule runs, and issues no barrier between these roles", false },
	[GAP_STALE_TOKEN] = { "stale-token", "exposure",
			      "The token is stale: it does not show that the task being left is a "
			      "possible attacker",
			      false },
	[GAP_THREADS] = { "threads", "exposure",
			  "Threads of one address space differ in role, and the rule does not run "
			  "between them",
			  false },
	[GAP_EXEC] = { "exec", "exposure", "Exec issues no barrier", true },
	[GAP_TOKEN_AFTER_EXEC] = { "token-after-exec", "exposure",
				   "Exec leaves the token on the old address space, so going back "
				   "to it looks like no change",
				   false },
	[GAP_REUSE] = { "mm-reuse", "exposure",
			"A new address space has the address of the freed one that the token names",
			false },
	[GAP_LATE_FLAG] = { "late-flag", "exposure",
			    "A thread flagged by another, through TSYNC, gets its flag only after "
			    "its switch is decided",
			    false },
	[GAP_TOKEN_AFTER_DROP] = { "token-after-drop", "exposure",
				   "After an mm drop the token matches, as it does not tell the "
				   "incoming thread from a sibling that needs no barrier on entry",
				   false },
	[GAP_REQUEST] = { "request", "exposure",
			  "A task that asks for protection runs on with another process's training",
			  false },
	[GAP_REQUEST_AFTER_EXEC] = { "request-after-exec", "exposure",
				     "A task that asks for protection after exec runs on with the "
				     "old image's training",
				     true },
	[GAP_REMOTE_REQUEST] = { "remote-request", "exposure",
				 "A running thread that is flagged from another CPU gets no "
				 "barrier",
				 false },
	[GAP_NEW_DOMAIN] = { "new-domain", "exposure",
			     "A process that joins a domain runs on with training from outside it",
			     false },
	[GAP_LINGERING] = { "lingering", "exposure",
			    "Training that has caused a shared violation stays, where the baseline "
			    "flushes it",
			    false },
	[GAP_SIBLING] = { "sibling", "sibling",
			  "A protected thread runs without STIBP beside an SMT sibling", false },
	[GAP_FORCE_UNDONE] = { "force", "force", "ENABLE undoes a FORCE_DISABLE", false },
	[GAP_GUEST_TO_USER] = { "guest-to-user", "guest",
				"A guest's training reaches host user mode, as no barrier follows "
				"the VM exit (VMSCAPE, CVE-2025-40300)",
				false },
	[GAP_GUEST_TO_GUEST] = { "vcpu-to-vcpu", "guest",
				 "A guest's training reaches another vCPU, which is loaded without "
				 "a barrier",
				 false },
	[GAP_JIT_REUSE] = { "jit-reuse", "jit",
			    "JIT memory reuse without a barrier: a classic BPF program runs on the "
			    "training of the program that was there before",
			    false },
};

/* The facts that the judge needs from before a move, because the move overwrites them. */
struct before {
	struct cpu_history history;
	bool dropped;
	bool sandbox_trained;
	bool token_names_target;
	bool baseline_names_target;
	bool target_is_reused;
	bool target_flag_is_late;
	rowset keeps_force;
};

static struct before look_before(struct world *world, struct transition move)
{
	const struct cpu *cpu = &world->engine->cpus[move.cpu];
	const struct task *target = &world->tasks[move.slot];
	const struct ibpb_cpu *token = &cpu->rows[ROW_POLICY];
	struct before before = {
		.history = world->history,
		.dropped = cpu->loaded_mm == IBPB_MM_NONE,
		.sandbox_trained =
			training_foreign_to(&cpu->shadow.by[TRAINERS_SANDBOXES], target->mm) >>
				ROW_POLICY &
			1,
		.token_names_target = token->last_mm == target->mm || token->own_mm == target->mm,
		.baseline_names_target =
			move.kind == MOVE_SWITCH && cpu->rows[ROW_BASELINE].last_mm == target->mm,
		.target_is_reused = world->reused & mm_bit(target->mm),
		.target_flag_is_late =
			(target->flags[ROW_POLICY].tif & (IBPB_SPEC_FORCE_UPDATE | IBPB_SPEC_IB)) ==
				IBPB_SPEC_FORCE_UPDATE &&
			(role_of(target->intent) & ROLE_PROTECT),
	};

	/*
	 * ENABLE can undo a FORCE_DISABLE only in a kernel that granted it, so ask each kernel
	 * first.
	 */
	if (move.kind == MOVE_ENABLE && cpu->current->intent.forced) {
		engine_step(world->engine, &(struct step){ .kind = STEP_PRCTL_GET,
							   .cpu = move.cpu,
							   .which = IBPB_PR_INDIRECT_BRANCH });
		for (uint32_t row = 0; row < SEARCH_ROWS; row++)
			if (world->results[row] > 0 && !(world->results[row] & IBPB_PR_ENABLE))
				before.keeps_force |= 1U << row;
	}
	return before;
}

static bool switch_flushes(struct world *world, struct transition move)
{
	world_move(world, MOVE_SWITCH, move.cpu, &world->tasks[move.slot]);
	return world->effects[move.cpu].barriers >> ROW_POLICY & 1;
}

/* Would the switch get a barrier if the token could not name the incoming address space? */
static bool flushes_at_another_address(struct codec *codec, const void *from,
				       struct transition move)
{
	struct world *world = codec->world;

	codec_unpack(codec, from);
	engine_step(world->engine, &(struct step){ .kind = STEP_ADOPT_MM,
						   .cpu = move.cpu,
						   .task = &world->tasks[move.slot],
						   .mm = world_fresh_mm(world) });
	return switch_flushes(world, move);
}

/*
 * Would the switch get a barrier if the token showed that a sandbox ran last? If so, the rule is
 * right and the token is out of date.
 */
static bool flushes_after_a_sandbox(struct codec *codec, const void *from, struct transition move)
{
	struct world *world = codec->world;

	codec_unpack(codec, from);

	struct ibpb_thread flags[SEARCH_ROWS] = { 0 };
	struct task sandbox = { .mm = world_fresh_mm(world), .cpu = NO_CPU, .flags = flags };

	engine_step(world->engine, &(struct step){ .kind = STEP_PRESET,
						   .task = &sandbox,
						   .preset = preset_for_role(ROLE_SANDBOX) });
	engine_step(world->engine, &(struct step){ .kind = STEP_ASSUME_MM, .task = &sandbox });
	return switch_flushes(world, move);
}

/* Names the gap when the switch hook has run, and has let the task in without a barrier. */
static enum gap gap_in_rule(struct codec *codec, const void *from, struct transition move,
			    const struct before *before)
{
	const struct cpu_history *history = &before->history;

	if (before->target_flag_is_late)
		return GAP_LATE_FLAG;
	if (before->token_names_target && flushes_at_another_address(codec, from, move)) {
		if (before->target_is_reused)
			return GAP_REUSE;
		if (history->exec_since_token)
			return GAP_TOKEN_AFTER_EXEC;
		if (before->dropped && !history->violated)
			return GAP_TOKEN_AFTER_DROP;
	}
	if (history->violated)
		return GAP_LINGERING;
	return before->sandbox_trained && flushes_after_a_sandbox(codec, from, move)
		       ? GAP_STALE_TOKEN
		       : GAP_ROLES;
}

static enum gap gap_of_exposure(struct codec *codec, const void *from, struct transition move,
				const struct before *before, bool loaded_mm)
{
	if (move_kinds[move.kind].step == STEP_JOIN && !before->history.violated)
		return GAP_NEW_DOMAIN;
	if (move.cpu != WATCHED_CPU)
		return before->history.violated ? GAP_LINGERING : GAP_REMOTE_REQUEST;
	if (move_kinds[move.kind].step == STEP_EXEC)
		return GAP_EXEC;
	if (move.kind == MOVE_SWITCH && loaded_mm)
		return gap_in_rule(codec, from, move, before);
	if (before->history.violated)
		return GAP_LINGERING;
	if (move.kind == MOVE_SWITCH)
		return GAP_THREADS;
	return before->history.exec_since_token ? GAP_REQUEST_AFTER_EXEC : GAP_REQUEST;
}

/*
 * Adds the gap to the judgement if the policy is among `rows`, which are the rows that break the
 * property. Lingering training is not reported as shared, since the violation that left it has been
 * reported already.
 */
static void charge(struct judgement *judgement, enum gap gap, rowset rows)
{
	if (!(rows >> ROW_POLICY & 1))
		return;
	if (!(rows >> ROW_BASELINE & 1))
		judgement->fresh |= 1U << gap;
	else if (gap != GAP_LINGERING)
		judgement->shared |= 1U << gap;
}

/*
 * The baseline is safe by luck if its barrier came at an earlier move or ends a violation of its
 * own, or if it flushes here although it takes the task for the one that ran last.
 */
static bool is_luck(enum gap gap, const struct before *before, const struct effect *effect)
{
	return gap == GAP_LINGERING || !(effect->barriers >> ROW_BASELINE & 1) ||
	       (before->baseline_names_target && before->token_names_target);
}

/*
 * Makes the move, and returns false if it has changed nothing. Half of all moves are requests that
 * change nothing, and noticing that saves packing and unpacking the world.
 */
static bool make_move(struct codec *codec, struct transition move)
{
	struct world *world = codec->world;
	const bool is_local = move.kind == MOVE_DISABLE ||
			      (move.kind >= MOVE_MODE_SANDBOX && move.kind <= MOVE_SPEC_ALLOW &&
			       move.kind != MOVE_TSYNC);
	struct caller before;

	if (is_local)
		codec_save_caller(codec, move.cpu, &before);
	world_move(world, move.kind, move.cpu, &world->tasks[move.slot]);
	return !is_local || world->effects[move.cpu].barriers ||
	       codec_caller_changed(codec, move.cpu, &before);
}

static rowset rows_that_granted(const struct world *world)
{
	return (rowset)(world->results[ROW_POLICY] == 0) << ROW_POLICY |
	       (rowset)(world->results[ROW_BASELINE] == 0) << ROW_BASELINE;
}

/*
 * Notes what each row did. Keys leave out the token of the unwatched CPU, so a barrier there
 * means nothing and is ignored. The same move is also made on the other CPU.
 */
static void note_answers(const struct world *world, struct transition move,
			 struct judgement *judgement)
{
	const bool counts = move.cpu == WATCHED_CPU;

	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		world_aspects(world, move.cpu, row, judgement->answers[row]);
		judgement->answers[row][ASPECT_IBPB] &= counts;
	}
}

struct judgement judge_move(struct codec *codec, const void *from, struct transition move,
			    struct key *to)
{
	struct world *world = codec->world;
	const struct before before = look_before(world, move);
	const bool changed = make_move(codec, move);
	const rowset exposed = world->engine->cpus[WATCHED_CPU].exposed;
	const struct effect effect = world->effects[WATCHED_CPU];
	struct judgement judgement = { .moved = changed };

	note_answers(world, move, &judgement);
	charge(&judgement, GAP_FORCE_UNDONE, before.keeps_force & rows_that_granted(world));
	if (!changed)
		return judgement;
	codec_pack(codec, to);
	for (uint32_t cpu = 0; world->cpus > 1 && cpu < world->cpus; cpu++)
		charge(&judgement, GAP_SIBLING, engine_sibling_exposure(world->engine, cpu));
	/*
	 * An exposure is judged when it begins. If the baseline shares it, it is judged again at
	 * the move where only the baseline ends it.
	 */
	if (exposed == 1U << ROW_POLICY || (effect.entered_exposure >> ROW_POLICY & 1)) {
		const enum gap gap = gap_of_exposure(codec, from, move, &before, effect.loaded_mm);

		charge(&judgement, gap, exposed);
		if (is_luck(gap, &before, &effect))
			judgement.lucky = judgement.fresh & 1U << gap;
	}
	codec_unpack(codec, from);
	return judgement;
}

struct judgement judge_host_move(struct host *host, const struct move *move)
{
	struct judgement judgement = { .moved = true };

	host_move(host, move);
	charge(&judgement, GAP_GUEST_TO_USER, host->move_exposure[VICTIM_USER]);
	charge(&judgement, GAP_GUEST_TO_GUEST, host->move_exposure[VICTIM_GUEST]);
	charge(&judgement, GAP_JIT_REUSE, host->move_exposure[VICTIM_PROGRAM]);
	return judgement;
}
