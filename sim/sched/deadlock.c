/*
 * Tells tasks that wait for each other from tasks that wait for ones that have ended, as a server
 * does once its clients are done. It reasons about parts, not about their single copies.
 */
#include "sim/sched/state.h"

struct standing {
	const struct actor *blocked; /* one of its copies, if any is */
	bool waits_for_children;
	bool may_go_on;
};

static bool has_action(const struct simulation *sim, uint32_t from, bool spawns, uint32_t to)
{
	for_each_action(action, sim->casts[from].part)
		if (action->target == to &&
		    (spawns ? action->verb == VERB_FORK || action->verb == VERB_THREAD
			    : action->verb == VERB_SEND))
			return true;
	return false;
}

static bool can_wake(const struct simulation *sim, const struct standing *standings, uint32_t from,
		     uint32_t to)
{
	return has_action(sim, from, false, to) ||
	       (standings[to].waits_for_children && has_action(sim, to, true, from));
}

static void spread_progress(const struct simulation *sim, struct standing *standings,
			    uint32_t count)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t to = 0; to < count; to++) {
			for (uint32_t from = 0; from < count && !standings[to].may_go_on; from++) {
				standings[to].may_go_on = standings[from].may_go_on &&
							  (can_wake(sim, standings, from, to) ||
							   has_action(sim, from, true, to));
				changed |= standings[to].may_go_on;
			}
		}
	}
}

static bool is_stuck(const struct standing *standing)
{
	return standing->blocked && !standing->may_go_on;
}

static bool has_stuck_waker(const struct simulation *sim, const struct standing *standings,
			    uint32_t count, uint32_t to)
{
	for (uint32_t from = 0; from < count; from++)
		if (is_stuck(&standings[from]) && can_wake(sim, standings, from, to) &&
		    !(from == to && sim->casts[to].has_exit))
			return true;
	return false;
}

/* What stays stuck is in a cycle, or waits for one. */
static void excuse_the_drained(const struct simulation *sim, struct standing *standings,
			       uint32_t count)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t i = 0; i < count; i++) {
			if (!is_stuck(&standings[i]) || has_stuck_waker(sim, standings, count, i))
				continue;
			standings[i].blocked = NULL;
			sim->casts[i].result->left_waiting = changed = true;
		}
	}
}

bool deadlock_check(const struct simulation *sim, GError **error)
{
	const uint32_t count = sim->scenario->parts->len;
	struct standing *standings = g_new0(struct standing, count);
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint slot = 0; slot < sim->actors->len; slot++) {
		const struct actor *actor = sim->actors->pdata[slot];
		struct standing *standing = &standings[actor->cast - sim->casts];

		standing->may_go_on |= actor->state <= ACTOR_SLEEPING;
		standing->waits_for_children |= actor->state == ACTOR_WAITING;
		if (actor->state == ACTOR_RECEIVING || actor->state == ACTOR_WAITING)
			standing->blocked = actor;
	}
	spread_progress(sim, standings, count);
	excuse_the_drained(sim, standings, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct actor *actor = standings[i].blocked;

		if (is_stuck(&standings[i]))
			g_string_append_printf(text, "%s'%s' waits for %s (%s)",
					       text->len ? "; " : "", actor->task.name.text,
					       actor->state == ACTOR_WAITING ? "its children"
									     : "a message",
					       actor->action[-1].where);
	}
	g_free(standings);
	return !text->len || fail(error, "deadlock: %s", text->str);
}
