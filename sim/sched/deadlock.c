/*
 * Tells tasks that wait for each other from tasks that wait for ones that have ended, as a server
 * does once its clients are done. It reasons about parts, not about their single copies.
 */
#include "sim/sched/state.h"

struct standing {
	const struct actor *blocked; /* one of its copies, if any is */
	const struct action
		*ahead; /* the first of the actions that a copy may still take, or NULL */
	bool waits_for_children;
	bool may_go_on;
};

struct analysis {
	const struct simulation *sim;
	struct standing *standings;
	uint32_t count;
};

static const struct action *first_action(const struct analysis *analysis, uint32_t part)
{
	return &g_array_index(analysis->sim->casts[part].part->actions, struct action, 0);
}

static bool sends(const struct analysis *analysis, uint32_t from, const struct action *start,
		  uint32_t to)
{
	for_each_action(action, analysis->sim->casts[from].part)
		if (start && action >= start &&
		    action_reaches(analysis->sim->scenario, from, action, to))
			return true;
	return false;
}

static bool spawns(const struct analysis *analysis, uint32_t from, const struct action *start,
		   uint32_t to)
{
	for_each_action(action, analysis->sim->casts[from].part)
		if (start && action >= start && action->target == to &&
		    (action->verb == VERB_FORK || action->verb == VERB_THREAD))
			return true;
	return false;
}

static bool can_wake(const struct analysis *analysis, uint32_t from, uint32_t to)
{
	return sends(analysis, from, analysis->standings[from].ahead, to) ||
	       (analysis->standings[to].waits_for_children &&
		spawns(analysis, to, first_action(analysis, to), from));
}

/* Returns whether `to` can now do more than was known. */
static bool pass_progress(const struct analysis *analysis, uint32_t from, uint32_t to)
{
	struct standing *standing = &analysis->standings[to];
	const struct standing before = *standing;

	if (spawns(analysis, from, analysis->standings[from].ahead, to)) {
		standing->ahead = first_action(analysis, to);
		standing->may_go_on = true;
	}
	standing->may_go_on |= standing->blocked && can_wake(analysis, from, to);
	return standing->may_go_on != before.may_go_on || standing->ahead != before.ahead;
}

static bool is_stuck(const struct standing *standing)
{
	return standing->blocked && !standing->may_go_on;
}

/* It is done if a sender has ended or is done, or if nothing that is stuck could wake it. */
static bool is_done(const struct analysis *analysis, uint32_t to)
{
	bool has_stuck_waker = false;

	for (uint32_t from = 0; from < analysis->count; from++) {
		const struct cast *cast = &analysis->sim->casts[from];

		if ((cast->has_exit || cast->result->left_waiting) &&
		    sends(analysis, from, first_action(analysis, from), to))
			return true;
		has_stuck_waker |=
			is_stuck(&analysis->standings[from]) && can_wake(analysis, from, to);
	}
	return !has_stuck_waker;
}

/* What stays stuck is in a cycle, or waits for one. */
static void settle(const struct analysis *analysis)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t from = 0; from < analysis->count; from++)
			for (uint32_t to = 0;
			     analysis->standings[from].may_go_on && to < analysis->count; to++)
				changed |= pass_progress(analysis, from, to);
	}
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t i = 0; i < analysis->count; i++) {
			if (!is_stuck(&analysis->standings[i]) || !is_done(analysis, i))
				continue;
			analysis->standings[i].blocked = NULL;
			analysis->sim->casts[i].result->left_waiting = changed = true;
		}
	}
}

static void note_actor(const struct analysis *analysis, const struct actor *actor)
{
	const uint32_t index = (uint32_t)(actor->cast - analysis->sim->casts);
	const struct action *loop = first_action(analysis, index) + actor->cast->part->loop_start;
	struct standing *standing = &analysis->standings[index];

	if (actor->state == ACTOR_DEAD)
		return;
	standing->ahead = MIN(standing->ahead ? standing->ahead : loop, actor->action);
	standing->may_go_on |= actor->state <= ACTOR_SLEEPING;
	standing->waits_for_children |= actor->state == ACTOR_WAITING;
	if (actor->state > ACTOR_SLEEPING)
		standing->blocked = actor;
}

bool deadlock_check(const struct simulation *sim, GError **error)
{
	const uint32_t count = sim->scenario->parts->len;
	const struct analysis analysis = { sim, g_new0(struct standing, count), count };
	g_autoptr(GString) text = g_string_new(NULL);
	bool any_blocked = false;

	for (guint slot = 0; slot < sim->actors->len; slot++)
		note_actor(&analysis, sim->actors->pdata[slot]);
	for (uint32_t i = 0; i < count; i++)
		any_blocked |= is_stuck(&analysis.standings[i]);
	if (any_blocked)
		settle(&analysis);
	for (uint32_t i = 0; i < count; i++) {
		const struct actor *actor = analysis.standings[i].blocked;

		if (is_stuck(&analysis.standings[i]))
			g_string_append_printf(text, "%s'%s' waits for %s (%s)",
					       text->len ? "; " : "", actor->task.name.text,
					       actor->state == ACTOR_WAITING ? "its children"
									     : "a message",
					       actor->action[-1].where);
	}
	g_free(analysis.standings);
	return !text->len || fail(error, "deadlock: %s", text->str);
}
