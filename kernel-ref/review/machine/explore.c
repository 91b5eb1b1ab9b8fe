#include "kernel-ref/review/machine/explore.h"

#include <string.h>

enum {
	MAX_STATES = 20000,
	BATCH = 96, /* of moves, so that their effects fit in the socket */
};

/* What a kernel may well remember, though it does not show. */
struct past {
	uint8_t last_task[REF_CPUS];   /* to load its mm there, plus 1 */
	uint8_t last_status[REF_CPUS]; /* that task's, at the time */
	uint8_t last_vcpu[REF_CPUS];   /* plus 1; REF_VCPUS + 1 once it is destroyed */
	uint8_t vcpu_cpu[REF_VCPUS];   /* plus 1 */
};

struct state {
	struct position position;
	struct past past;
	uint32_t snapshots[SIDES];
	uint32_t parent;
	struct act act;
};

struct key {
	struct position position;
	struct past past;
	struct ref_controls controls[SIDES][REF_CPUS];
};

struct attempt {
	uint32_t from;
	struct stage after;
	struct turn turn;
};

struct explorer {
	struct exploration *exploration;
	const struct question *question;
	struct pair *pair;
	GArray *prelude;
	GArray *moves;
	GArray *states;
	GHashTable *seen;
	GArray *attempts;
};

static void remember(struct past *past, const struct turn *turn)
{
	const struct ref_action *action = &turn->action;
	const uint8_t subject = action->subject;

	if (action->op == REF_SWITCH && subject != REF_IDLE_TASK &&
	    turn->stage.tasks[subject].mm != turn->stage.cpus[action->cpu].loaded_mm) {
		past->last_task[action->cpu] = (uint8_t)(subject + 1);
		past->last_status[action->cpu] =
			turn->effects[AFTER].statuses[subject][INDIRECT_BRANCH] &
					(SPEC_DISABLE | SPEC_FORCE_DISABLE)
				? 1
				: 0;
	} else if (action->op == REF_GUEST) {
		past->last_vcpu[action->cpu] = (uint8_t)(subject + 1);
		past->vcpu_cpu[subject] = (uint8_t)(action->cpu + 1);
	} else if (action->op == REF_VCPU_REPLACE) {
		past->vcpu_cpu[subject] = 0;
		for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++)
			if (past->last_vcpu[cpu] == subject + 1)
				past->last_vcpu[cpu] = REF_VCPUS + 1;
	}
}

static void forget_mms(struct position *position)
{
	position->stage.freed_mm = 0;
	for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++) {
		position->stage.cpus[cpu].loaded_mm = 0;
		for (enum side side = 0; side < SIDES; side++)
			position->ledgers[side].trained_by_mms[cpu] = 0;
	}
	for (uint32_t slot = 0; slot < REF_TASKS; slot++)
		position->stage.tasks[slot].mm = 0;
}

static GBytes *key_of(const struct question *question, const struct state *state,
		      const struct turn *turn)
{
	struct key *key = g_malloc0(sizeof(*key));

	key->position.stage = state->position.stage;
	memcpy(key->position.ledgers, state->position.ledgers, sizeof(key->position.ledgers));
	if (question->sees & SEES_BARRIERS)
		key->past = state->past;
	else
		forget_mms(&key->position);
	for (enum side side = 0; side < SIDES; side++) {
		if (question->sees & SEES_CONTROLS)
			memcpy(key->controls[side], turn->effects[side].controls,
			       sizeof(key->controls[side]));
		/*
		 * Once a request has been granted, the status says all that there is to say of it.
		 */
		for (struct wishes *task = key->position.ledgers[side].tasks;
		     task < key->position.ledgers[side].tasks + REF_TASKS; task++)
			for (uint32_t which = 0; which <= INDIRECT_BRANCH; which++)
				task->asked[which] = task->asked[which] != 0;
	}
	return g_bytes_new_take(key, sizeof(*key));
}

static GArray *path_to(const struct explorer *explorer, uint32_t index, struct act last)
{
	const struct state *states = &g_array_index(explorer->states, struct state, 0);
	GArray *acts = g_array_copy(explorer->prelude);

	for (; index; index = states[index].parent)
		g_array_insert_vals(acts, explorer->prelude->len, &states[index].act, 1);
	return g_array_append_val(acts, last);
}

static bool is_within_bounds(const struct question *question, const struct stage *stage,
			     struct act act)
{
	const enum ref_op op = act_kinds[act.kind].op;

	return (op != REF_FORK || stage->slots_used < question->most_tasks) &&
	       (op != REF_WHOLE_EXEC || !stage->execs);
}

static void try_moves(struct explorer *explorer, uint32_t index)
{
	const struct state *state = &g_array_index(explorer->states, struct state, index);

	for (guint i = 0; i < explorer->moves->len; i++) {
		const struct act act = g_array_index(explorer->moves, struct act, i);
		struct attempt attempt = { index,
					   state->position.stage,
					   { act, .stage = state->position.stage } };

		if (stage_objection(&attempt.after, act) ||
		    !is_within_bounds(explorer->question, &attempt.after, act))
			continue;
		attempt.turn.action = stage_take(&attempt.after, act);
		attempt.turn.action.topic = topic_of(explorer->question);
		attempt.turn.action.keeps = true;
		pair_send(explorer->pair, &attempt.turn.action, state->snapshots);
		g_array_append_val(explorer->attempts, attempt);
	}
}

/* A sequence is not followed beyond a rule that it breaks, as nothing later changes the verdict. */
static void take_in(struct explorer *explorer, struct attempt *attempt)
{
	struct state state = g_array_index(explorer->states, struct state, attempt->from);
	struct turn *turn = &attempt->turn;
	GArray **shortest = explorer->exploration->shortest;

	pair_judge(explorer->pair, &state.position, &attempt->after, turn);
	for (enum rule rule = 0; rule < RULES; rule++)
		if ((broken_only(turn, AFTER) & rule_bit(rule)) && !shortest[rule])
			shortest[rule] = path_to(explorer, attempt->from, turn->act);
	if (broken_only(turn, AFTER) & ~rule_bit(RULE_STATUS))
		return;
	remember(&state.past, turn);
	state.parent = attempt->from;
	state.act = turn->act;
	for (enum side side = 0; side < SIDES; side++)
		state.snapshots[side] = turn->effects[side].snapshot;
	if (g_hash_table_add(explorer->seen, key_of(explorer->question, &state, turn)))
		g_array_append_val(explorer->states, state);
}

static bool begin(struct explorer *explorer)
{
	struct state state = { 0 };
	g_autoptr(GArray) turns = pair_play(explorer->pair, explorer->prelude,
					    topic_of(explorer->question), false, &state.position);

	for (enum side side = 0; turns && side < SIDES; side++)
		state.snapshots[side] =
			g_array_index(turns, struct turn, turns->len - 1).effects[side].snapshot;
	g_array_append_val(explorer->states, state);
	return turns != NULL;
}

void explore(struct exploration *exploration, const struct question *question, struct pair *pair)
{
	g_autoptr(GArray) prelude = acts_parse(question->prelude, NULL);
	g_autoptr(GArray) moves = acts_parse(question->moves, NULL);
	g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(struct state));
	g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(struct attempt));
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	struct explorer explorer = { exploration, question, pair, prelude,
				     moves,	  states,   seen, attempts };
	uint32_t next = 0;

	*exploration = (struct exploration){ 0 };

	bool ok = begin(&explorer);

	while (ok && next < states->len && states->len < MAX_STATES) {
		g_array_set_size(attempts, 0);
		while (next < states->len && attempts->len < BATCH)
			try_moves(&explorer, next++);
		for (guint i = 0; i < attempts->len; i++) {
			struct attempt *attempt = &g_array_index(attempts, struct attempt, i);

			ok &= pair_receive(pair, &attempt->turn);
			if (ok)
				take_in(&explorer, attempt);
		}
	}
	exploration->states = states->len;
	exploration->is_complete = ok && next == states->len;
}

void exploration_clear(struct exploration *exploration)
{
	for (enum rule rule = 0; rule < RULES; rule++)
		g_clear_pointer(&exploration->shortest[rule], g_array_unref);
}
