/* Follows which labels cover each process, and tells the engine of its role and its domain. */
#include "sim/trace/infer/state.h"

/* How one label bears on one process. */
struct tie {
	uint32_t generation; /* of the process whose own label it is; 0 if it does not cover this
				one */
	int32_t matcher;     /* the tid of a thread that matches it as things stand, or 0 */
	bool counts_as_own;  /* in the label's figures */
	bool counts_as_inherited;
};

static struct label *label_at(const struct infer *infer, guint index)
{
	return &g_array_index(infer->setup.labels, struct label, index);
}

const char *label_option(const struct label *label)
{
	static const char *const options[] = {
		[ROLE_PLAIN] = "--domain",
		[ROLE_SANDBOX] = "--sandbox",
		[ROLE_PROTECT] = "--protect",
		[ROLE_FLAGGED] = "--flag",
	};

	return options[label->role];
}

bool labels_give_roles(const GArray *labels)
{
	bool found = false;

	for (guint i = 0; i < labels->len; i++)
		found |= g_array_index(labels, struct label, i).role != ROLE_PLAIN;
	return found;
}

/* The generation whose labels count, among those that give domains or else roles. */
static uint32_t nearest(const struct infer *infer, const struct group *group, bool of_domains)
{
	uint32_t generation = 0;

	for (guint i = 0; i < infer->setup.labels->len; i++)
		if ((label_at(infer, i)->domain != 0) == of_domains)
			generation = MAX(generation, group->ties[i].generation);
	return generation;
}

static void tell_role(struct infer *infer, struct task *task, enum role role)
{
	emit(infer,
	     (struct step){ .kind = STEP_PRESET, .task = task, .preset = preset_for_role(role) });
}

/* `newcomer` is a thread that the engine has not been told about, or NULL. */
static void tell_engine(struct infer *infer, struct group *group, struct task *newcomer)
{
	const uint32_t generations[2] = { nearest(infer, group, false),
					  nearest(infer, group, true) };
	const enum role former_role = group->role;
	const ibpb_domain former_domain = group->domain;

	group->role = ROLE_PLAIN;
	group->domain = IBPB_DOMAIN_NONE;
	for (guint i = 0; i < infer->setup.labels->len; i++) {
		const struct label *label = label_at(infer, i);
		const uint32_t generation = group->ties[i].generation;

		if (!generation || generation != generations[label->domain != 0])
			continue;
		group->role |= label->role;
		group->domain = label->domain ? label->domain : group->domain;
	}
	if (group->role != former_role) {
		for_each_thread(task, &group->process)
			tell_role(infer, task, group->role);
	} else if (newcomer && infer->roles_are_labelled &&
		   role_of(newcomer->intent) != group->role) {
		tell_role(infer, newcomer, group->role);
	}
	if (group->domain != former_domain || (newcomer && newcomer->domain != group->domain))
		engine_join_domain(infer->engine,
				   (struct step){ .cpu = infer->cpu, .time_ns = infer->time_ns },
				   &group->process, group->domain);
}

static bool matches(const struct label *label, struct task *task)
{
	const struct thread *thread = thread_of(task);

	return !thread->kernel &&
	       pattern_matches(&label->pattern, task, &group_of(thread)->identity,
			       thread->filter == FILTER_INSTALLED);
}

static struct task *any_match(const struct label *label, const struct group *group)
{
	for_each_thread(task, &group->process)
		if (matches(label, task))
			return task;
	return NULL;
}

/*
 * A label that an ancestor has handed down becomes the process's own only to beat a nearer one's.
 */
static void make_own(const struct infer *infer, struct group *group, guint index,
		     const struct task *task)
{
	struct label *label = label_at(infer, index);
	struct tie *tie = &group->ties[index];
	const uint32_t counting = nearest(infer, group, label->domain);

	if (!tie->generation && !tie->counts_as_own && label->processes < LABEL_EXAMPLES) {
		label->examples[label->processes].pid = group->process.pid;
		label->examples[label->processes].name =
			label->pattern.kind == PATTERN_NAME ? task->name : group->process.name;
	}
	if (!tie->generation && !tie->counts_as_own) {
		label->processes++;
		tie->counts_as_own = true;
	}
	if (!tie->generation || (tie->generation < counting && counting < group->generation))
		tie->generation = group->generation;
}

static bool is_unknown(const struct pattern *pattern, const struct thread *thread)
{
	if (pattern->kind == PATTERN_SECCOMP)
		return thread->filter == FILTER_UNKNOWN;
	return pattern->kind < TRAITS && !group_of(thread)->identity.traits[pattern->kind];
}

/* What is unknown of a thread matters only once it runs. */
static void note_doubts(struct infer *infer, struct thread *thread)
{
	bool in_doubt = false;

	for (guint i = 0; !thread->kernel && i < infer->setup.labels->len; i++) {
		struct label *label = label_at(infer, i);
		const bool unknown = is_unknown(&label->pattern, thread);

		in_doubt |= unknown;
		label->was_in_doubt |= unknown;
		label->was_answered |= !unknown && label->pattern.kind != PATTERN_TREE;
	}
	thread->doubts_on_run &= ~(1U << DOUBT_UNKNOWN_TRAIT);
	if (in_doubt && thread->running)
		doubt(infer, DOUBT_UNKNOWN_TRAIT);
	else if (in_doubt)
		thread->doubts_on_run |= 1U << DOUBT_UNKNOWN_TRAIT;
}

/* Only this thread is looked at, where that is enough, since a process may have thousands. */
void labels_update(struct infer *infer, struct thread *thread)
{
	struct group *group = group_of(thread);

	if (!group->ties || thread->kernel)
		return;
	for (guint i = 0; i < infer->setup.labels->len; i++) {
		const struct label *label = label_at(infer, i);
		const bool follows = pattern_follows_state(&label->pattern);
		struct tie *tie = &group->ties[i];

		if (matches(label, &thread->task)) {
			if (!tie->matcher)
				make_own(infer, group, i, &thread->task);
			tie->matcher = thread->task.tid;
		} else if (tie->matcher &&
			   (label->pattern.kind < TRAITS || tie->matcher == thread->task.tid ||
			    !group->process.threads->next_thread)) {
			const struct task *other =
				label->pattern.kind < TRAITS ? NULL : any_match(label, group);

			tie->matcher = other ? other->tid : 0;
			tie->generation = follows && !other ? 0 : tie->generation;
		}
	}
	note_doubts(infer, thread);
	tell_engine(infer, group, &thread->task);
}

/* `parent` may be NULL. What matches the parent matches the child too, but is not its own. */
static void inherit(const struct infer *infer, struct group *group, const struct group *parent)
{
	const guint count = infer->setup.labels->len;

	group->ties = g_new0(struct tie, count);
	group->generation = parent ? parent->generation + 1 : 1;
	for (guint i = 0; parent && parent->ties && i < count; i++)
		if (!label_at(infer, i)->pattern.only)
			group->ties[i] = (struct tie){ parent->ties[i].generation,
						       .matcher = parent->ties[i].matcher };
}

static void count_descendant(const struct infer *infer, const struct group *group)
{
	for (guint i = 0; i < infer->setup.labels->len; i++) {
		struct tie *tie = &group->ties[i];

		tie->counts_as_inherited = tie->generation && tie->generation < group->generation;
		label_at(infer, i)->descendants += tie->counts_as_inherited;
	}
}

void labels_uncount(const struct infer *infer, const struct group *group)
{
	for (guint i = 0; group->ties && i < infer->setup.labels->len; i++) {
		struct label *label = label_at(infer, i);

		label->descendants -= group->ties[i].counts_as_inherited;
		label->processes -= group->ties[i].counts_as_own;
	}
}

/* Had the parent been known, one of two labels that disagree might have counted as inherited. */
static void note_rivals(const struct infer *infer, const struct group *group)
{
	for (guint i = 0; !group->identity.has_parent && i < infer->setup.labels->len; i++) {
		struct label *label = label_at(infer, i);

		for (guint j = 0; group->ties[i].generation && j < infer->setup.labels->len; j++) {
			const struct label *rival = label_at(infer, j);

			label->has_rival |=
				group->ties[j].generation && !label->pattern.only &&
				!rival->domain == !label->domain &&
				(rival->role != label->role || rival->domain != label->domain);
		}
	}
}

void labels_birth(struct infer *infer, struct thread *child, const struct group *parent)
{
	struct group *group = group_of(child);

	if (!infer->setup.labels->len)
		return;
	if (group != parent) {
		inherit(infer, group, parent);
		group->role = parent->role;
		group->domain = parent->domain;
	}
	labels_update(infer, child);
	if (group == parent)
		return;
	count_descendant(infer, group);
	/* All descendants of a process that is born in the trace are born in it too. */
	for (guint i = 0; i < infer->setup.labels->len; i++)
		if (label_at(infer, i)->pattern.kind == PATTERN_TREE &&
		    group->ties[i].generation == group->generation) {
			label_at(infer, i)->was_answered = true;
			label_at(infer, i)->was_in_doubt = false;
		}
}

/* A process from before the trace inherits only a tree, or a label that matches it too. */
static void label_elder(struct infer *infer, struct group *group, const struct group *parent)
{
	bool is_user = false;

	inherit(infer, group, parent);
	for_each_thread(task, &group->process)
		is_user |= !thread_of(task)->kernel;
	for (guint i = 0; i < infer->setup.labels->len; i++) {
		struct label *label = label_at(infer, i);
		const struct task *match = any_match(label, group);

		if (label->pattern.kind != PATTERN_TREE && !match)
			group->ties[i].generation = 0;
		if (match && !group->ties[i].generation)
			make_own(infer, group, i, match);
		group->ties[i].matcher = match ? match->tid : 0;
		if (label->pattern.kind == PATTERN_TREE && is_user && !match)
			*(group->identity.has_parent ? &label->was_answered
						     : &label->was_in_doubt) = true;
	}
	count_descendant(infer, group);
	note_rivals(infer, group);
	for_each_thread(task, &group->process)
		note_doubts(infer, thread_of(task));
	tell_engine(infer, group, NULL);
}

/* Labels its ancestors first. A damaged list may make a process its own ancestor. */
void labels_elder(struct infer *infer, struct thread *thread)
{
	g_autoptr(GPtrArray) line = g_ptr_array_new();
	struct group *ancestor = group_of(thread);

	if (ancestor->ties)
		labels_update(infer, thread);
	while (infer->setup.labels->len && ancestor && !ancestor->generation) {
		ancestor->generation = 1;
		g_ptr_array_add(line, ancestor);
		ancestor = g_hash_table_lookup(infer->groups,
					       GINT_TO_POINTER(ancestor->identity.parent));
	}
	for (guint i = line->len; i-- > 0; ancestor = line->pdata[i])
		label_elder(infer, line->pdata[i], ancestor);
}

static bool check(const struct label *label, GError **error)
{
	const struct pattern *pattern = &label->pattern;
	const char *option = label_option(label);

	if (label->was_in_doubt && !label->was_answered)
		return fail(
			error, "%s '%s' needs each process's %s, which the trace does not show; %s",
			option, label->argument, pattern_needs(pattern), pattern_remedy(pattern));
	if (!label->processes && label->was_in_doubt)
		return fail(
			error,
			"%s '%s' matches no user process, but the trace does not show the %s of "
			"each; %s",
			option, label->argument, pattern_needs(pattern), pattern_remedy(pattern));
	return label->processes ||
	       fail(error,
		    "%s '%s' matches no user process; 'ibpbsim inspect' shows what can be selected",
		    option, label->argument);
}

bool labels_check(struct infer *infer, GError **error)
{
	for (guint i = 0; i < infer->setup.labels->len; i++) {
		const struct label *label = label_at(infer, i);

		if (!check(label, error))
			return false;
		if (label->pattern.kind == PATTERN_TREE && label->was_in_doubt)
			doubt(infer, DOUBT_UNKNOWN_TRAIT);
	}
	return true;
}
