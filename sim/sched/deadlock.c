/*
 * Tells tasks that wait for each other from tasks that wait for ones that have ended, as a server
 * does once its clients are done. It reasons about parts, not about their single copies.
 */
#include "sim/sched/state.h"

struct standing {
	const struct actor *blocked; /* one of its copies, if any is */
	const struct action *ahead;  /* the first action that a copy may still take, or NULL */
	uint32_t stuck_wakers;	     /* links by which a stuck part could wake it */
	bool waits_for_children;
	bool may_go_on;
};

struct analysis {
	const struct simulation *sim;
	struct standing *standings;
	uint32_t count;
	GQueue changed; /* the parts whose news has yet to reach their neighbours */
};

static const struct part *part_at(const struct analysis *analysis, uint32_t index)
{
	return analysis->sim->casts[index].part;
}

static const struct action *first_action(const struct analysis *analysis, uint32_t part)
{
	return &g_array_index(part_at(analysis, part)->actions, struct action, 0);
}

static bool lies_ahead(const struct analysis *analysis, const struct link *link)
{
	const struct action *ahead = analysis->standings[link->from].ahead;

	return ahead && link->action >= ahead;
}

static bool wakes_parent(const struct analysis *analysis, const struct link *link)
{
	return link->spawns && analysis->standings[link->from].waits_for_children;
}

static bool is_stuck(const struct standing *standing)
{
	return standing->blocked && !standing->may_go_on;
}

static void let_go_on(struct analysis *analysis, uint32_t part, const struct action *ahead)
{
	struct standing *standing = &analysis->standings[part];

	if (standing->may_go_on && standing->ahead == ahead)
		return;
	standing->may_go_on = true;
	standing->ahead = ahead;
	g_queue_push_tail(&analysis->changed, GUINT_TO_POINTER(part));
}

/* A part that may go on lets those go on that it will start or wake. */
static void spread_progress(struct analysis *analysis)
{
	const struct standing *standings = analysis->standings;

	for (uint32_t part = 0; part < analysis->count; part++)
		if (standings[part].may_go_on)
			g_queue_push_tail(&analysis->changed, GUINT_TO_POINTER(part));
	while (analysis->changed.length) {
		const struct part *part =
			part_at(analysis, GPOINTER_TO_UINT(g_queue_pop_head(&analysis->changed)));

		for_each_link(link, part->links_out)
			if (lies_ahead(analysis, link) &&
			    (link->spawns || standings[link->to].blocked))
				let_go_on(analysis, link->to,
					  link->spawns ? first_action(analysis, link->to)
						       : standings[link->to].ahead);
		for_each_link(link, part->links_in)
			if (wakes_parent(analysis, link))
				let_go_on(analysis, link->from, standings[link->from].ahead);
	}
}

static void count_as_done(struct analysis *analysis, uint32_t part)
{
	if (!is_stuck(&analysis->standings[part]))
		return;
	analysis->standings[part].blocked = NULL;
	analysis->sim->casts[part].result->left_waiting = true;
	g_queue_push_tail(&analysis->changed, GUINT_TO_POINTER(part));
}

static void end_receivers(struct analysis *analysis, uint32_t sender)
{
	for_each_link(link, part_at(analysis, sender)->links_out)
		if (!link->spawns)
			count_as_done(analysis, link->to);
}

static void count_stuck_wakers(const struct analysis *analysis, uint32_t part)
{
	struct standing *standings = analysis->standings;

	for_each_link(link, part_at(analysis, part)->links_out) {
		standings[link->to].stuck_wakers +=
			!link->spawns && lies_ahead(analysis, link) && is_stuck(&standings[part]);
		standings[part].stuck_wakers +=
			wakes_parent(analysis, link) && is_stuck(&standings[link->to]);
	}
}

/*
 * A part is done if one of its senders has ended or is done, or if nothing that is stuck could wake
 * it. What stays stuck is in a cycle, or waits for one.
 */
static void spread_endings(struct analysis *analysis)
{
	for (uint32_t part = 0; part < analysis->count; part++)
		count_stuck_wakers(analysis, part);
	for (uint32_t part = 0; part < analysis->count; part++) {
		if (!analysis->standings[part].stuck_wakers)
			count_as_done(analysis, part);
		if (analysis->sim->casts[part].has_exit)
			end_receivers(analysis, part);
	}
	while (analysis->changed.length) {
		const uint32_t part = GPOINTER_TO_UINT(g_queue_pop_head(&analysis->changed));

		end_receivers(analysis, part);
		for_each_link(link, part_at(analysis, part)->links_in)
			if (wakes_parent(analysis, link) &&
			    --analysis->standings[link->from].stuck_wakers == 0)
				count_as_done(analysis, link->from);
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
	enum {
		MOST_NAMED = 5
	};
	const uint32_t count = sim->scenario->parts->len;
	struct analysis analysis = { sim, g_new0(struct standing, count), count, G_QUEUE_INIT };
	g_autoptr(GString) text = g_string_new(NULL);
	uint32_t stuck = 0;

	for (guint slot = 0; slot < sim->actors->len; slot++)
		note_actor(&analysis, sim->actors->pdata[slot]);
	spread_progress(&analysis);
	spread_endings(&analysis);
	for (uint32_t i = 0; i < count; i++) {
		const struct actor *actor = analysis.standings[i].blocked;

		/* A task that blocks has moved on, unless it is to repeat the action. */
		if (is_stuck(&analysis.standings[i]) && ++stuck <= MOST_NAMED)
			g_string_append_printf(text, "%s'%s' waits for %s (%s)",
					       text->len ? "; " : "", actor->task.name.text,
					       actor->state == ACTOR_WAITING ? "its children"
									     : "a message",
					       actor->action[actor->times_done ? 0 : -1].where);
	}
	if (stuck > MOST_NAMED)
		g_string_append_printf(text, "; and %u more", stuck - MOST_NAMED);
	g_free(analysis.standings);
	return !text->len || fail(error, "deadlock: %s", text->str);
}
