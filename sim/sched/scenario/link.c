/* Joins a scenario's parts together, and checks what no single line shows. */
#include "sim/sched/scenario/reading.h"

static bool find_part(const struct scenario *scenario, const char *name, const char *where,
		      uint32_t *index, GError **error)
{
	const struct draft_part *draft = g_hash_table_lookup(scenario->parts_by_name, name);

	if (draft) {
		*index = draft->index;
		return true;
	}

	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (guint i = 0; i < scenario->parts->len; i++)
		g_ptr_array_add(names, draft_at(scenario, i)->part.name.text);
	g_ptr_array_add(names, NULL);
	if (choose("task", name, (const char *const *)names->pdata, index, error))
		return true;
	g_prefix_error(error, "%s: ", where);
	return false;
}

static bool check_cpu(const struct scenario *scenario, uint32_t cpu, const char *where,
		      GError **error)
{
	return cpu < scenario_cpus(scenario) ||
	       fail(error, "%s: there is no CPU %u; [machine] has %u, numbered from 0", where, cpu,
		    scenario_cpus(scenario));
}

static void append(struct part *part, enum verb verb)
{
	const struct action action = { .verb = verb, .where = part->where };

	g_array_append_val(part->actions, action);
}

static bool assemble(struct draft_part *draft, GError **error)
{
	struct part *part = &draft->part;

	if (!draft->loop->len && (part->period.low || part->repeat || !part->actions->len))
		return fail(error, "%s: [task %s] needs a 'loop'%s", part->where, part->name.text,
			    part->actions->len ? " for its period or repeat" : " or a 'do'");
	if (part->deadline.low && !part->period.low)
		return fail(error, "%s: [task %s] has a deadline and no period", part->where,
			    part->name.text);
	if (!part->deadline.low)
		part->deadline = part->period;
	part->loop_start = part->actions->len;
	if (part->period.low)
		append(part, VERB_AWAIT_PERIOD);
	g_array_append_vals(part->actions, draft->loop->data, draft->loop->len);
	if (draft->loop->len)
		append(part, VERB_END_OF_LOOP);
	append(part, VERB_EXIT);
	return true;
}

static bool needs_user_mode(enum verb verb)
{
	return verb == VERB_GUEST || verb == VERB_FORK || verb == VERB_THREAD ||
	       verb == VERB_EXEC || verb == VERB_PRCTL || verb == VERB_SECCOMP;
}

/* A task that another starts is not there at the start, unless it has a count. */
static bool link_action(struct scenario *scenario, uint32_t index, struct action *action,
			GError **error)
{
	if (scenario_part(scenario, index)->kernel && needs_user_mode(action->verb))
		return fail(error,
			    "%s: a kernel thread cannot fork, exec, make requests or run a guest",
			    action->where);
	if (action->verb == VERB_OFFLINE || action->verb == VERB_ONLINE)
		return check_cpu(scenario, action->target, action->where, error);
	if (!action->target_name)
		return true;
	if (action->verb == VERB_SEND && g_str_equal(action->target_name, "next")) {
		action->target = index;
		action->value = 1;
		return true;
	}
	if (!find_part(scenario, action->target_name, action->where, &action->target, error))
		return false;

	struct draft_part *child = draft_at(scenario, action->target);

	if (action->verb == VERB_SEND)
		return true;
	if (!child->has_count)
		child->part.count = 0;
	return child->part.count || !child->needs_start ||
	       fail(error,
		    "%s: [task %s] is started by another and inherits from it, so it takes no "
		    "role, start, process or kernel; use 'do = prctl disable'",
		    child->part.where, child->part.name.text);
}

static bool link_process(struct scenario *scenario, struct draft_part *draft, GError **error)
{
	struct part *part = &draft->part;

	if (part->kernel && (part->role != ROLE_PLAIN || part->domain || draft->process.text))
		return fail(error, "%s: a kernel thread has no role, domain or process",
			    part->where);
	if (!draft->process.text)
		return true;
	if (!find_part(scenario, draft->process.text, draft->process.where, &part->process, error))
		return false;

	const struct draft_part *leader = draft_at(scenario, part->process);

	return (leader->part.count && !leader->process.text && !leader->part.kernel) ||
	       fail(error, "%s: '%s' must be another task, which is a user process from the start",
		    draft->process.where, draft->process.text);
}

bool part_has_verb(const struct part *part, enum verb verb)
{
	for_each_action(action, part)
		if (action->verb == verb)
			return true;
	return false;
}

static void add_link(struct scenario *scenario, struct link link)
{
	g_array_append_val(draft_at(scenario, link.from)->part.links_out, link);
	g_array_append_val(draft_at(scenario, link.to)->part.links_in, link);
}

/* A reply can go to any part that sends to the one that replies. */
static void add_links(struct scenario *scenario)
{
	const struct action **replies = g_new0(const struct action *, scenario->parts->len);

	for (guint i = 0; i < scenario->parts->len; i++)
		for_each_action(action, scenario_part(scenario, i))
			if (action->verb == VERB_REPLY)
				replies[i] = action;
	for (guint i = 0; i < scenario->parts->len; i++) {
		for_each_action(action, scenario_part(scenario, i)) {
			const bool spawns =
				action->verb == VERB_FORK || action->verb == VERB_THREAD;

			if (spawns || action->verb == VERB_SEND)
				add_link(scenario,
					 (struct link){ i, action->target, action, spawns });
			if (action->verb == VERB_SEND && replies[action->target])
				add_link(scenario, (struct link){ action->target, i,
								  replies[action->target], false });
		}
	}
	g_free(replies);
}

/* How many of a part's copies, from the first, a message can reach. */
static uint32_t copies_reached(const struct scenario *scenario, const struct part *part)
{
	uint32_t reached = part->messages > 0;

	for_each_link(link, part->links_in) {
		const uint32_t senders = scenario_part(scenario, link->from)->count;

		if (!link->spawns)
			reached = MAX(reached, link->action->verb == VERB_SEND && senders
						       ? senders
						       : MAX_TASKS);
	}
	return reached;
}

static bool check_receiver(const struct scenario *scenario, uint32_t index, const char *where,
			   GError **error)
{
	const struct part *part = scenario_part(scenario, index);
	const uint32_t reached = copies_reached(scenario, part);

	if (!reached)
		return fail(error, "%s: deadlock: '%s' receives, and no task sends to it", where,
			    part->name.text);
	return part->pool || reached >= part->count ||
	       fail(error,
		    "%s: deadlock: a copy sends to the copy of its own number, so only %u of the "
		    "%u copies of '%s' get messages; use 'reply', or 'pool = yes'",
		    where, reached, part->count, part->name.text);
}

static bool check_part(struct scenario *scenario, uint32_t index, GError **error)
{
	struct draft_part *draft = draft_at(scenario, index);
	const GArray *cpus = draft->part.cpus;

	for (guint i = 0; cpus && i < cpus->len; i++)
		if (!check_cpu(scenario, g_array_index(cpus, uint32_t, i), draft->cpus_where,
			       error))
			return false;
	for_each_action(action, &draft->part) {
		if (action->verb != VERB_RECEIVE)
			continue;
		if (!check_receiver(scenario, index, action->where, error))
			return false;
		break;
	}
	return link_process(scenario, draft, error);
}

bool link_parts(struct scenario *scenario, GError **error)
{
	uint64_t tasks = 0;

	for (guint i = 0; i < scenario->parts->len; i++) {
		if (!assemble(draft_at(scenario, i), error))
			return false;
		for_each_action(action, scenario_part(scenario, i))
			if (!link_action(scenario, i, action, error))
				return false;
	}
	add_links(scenario);
	for (guint i = 0; i < scenario->parts->len; i++) {
		if (!check_part(scenario, i, error))
			return false;
		tasks += scenario_part(scenario, i)->count;
	}
	if ((uint64_t)scenario->parts->len * scenario_cpus(scenario) > MAX_PARTS_TIMES_CPUS)
		return fail(
			error,
			"%s: the number of [task] sections times that of CPUs may be at most %d",
			scenario->id, MAX_PARTS_TIMES_CPUS);
	if (scenario->duration.low > UINT64_MAX / 2 / scenario_cpus(scenario))
		return fail(error, "%s: the CPUs together may run for at most 9 million seconds",
			    scenario->id);
	return (tasks > 0 && tasks <= MAX_TASKS) ||
	       fail(error,
		    "%s: from 1 to %d tasks must be there at the start; see [task NAME] and count",
		    scenario->id, MAX_TASKS);
}
