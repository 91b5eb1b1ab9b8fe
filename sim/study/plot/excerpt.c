#include "sim/study/plot/excerpt.h"

#include <string.h>

#include "sim/core/domains.h"

enum {
	EXCERPT_SWITCHES = 40, /* on any one CPU, in a window with no end */
	CELLS = 64,	       /* across a figure, in each of which the eye makes out one thing */
};

struct lane {
	struct stretch open;
	struct name name; /* these two are what `open` is named for */
	uint32_t standing;
	uint32_t switches; /* in this excerpt */
};

struct scout {
	const struct window *window;
	const GPtrArray *domains;
	bool searches;
	bool is_done;
	GStringChunk *names;
	struct excerpt excerpt; /* its from_ns is 0 until it begins */
	struct excerpt best;
	uint32_t best_interest;
	uint32_t cpus;
	struct lane lanes[MAX_CPUS];
};

static struct excerpt excerpt_new(void)
{
	return (struct excerpt){ .stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
				 .barriers = g_array_new(FALSE, FALSE, sizeof(struct stretch)) };
}

struct scout *scout_new(const struct window *window, bool searches, const GPtrArray *domains)
{
	struct scout *scout = g_new0(struct scout, 1);

	scout->window = window;
	scout->domains = domains;
	scout->searches = searches;
	scout->names = g_string_chunk_new(NAME_SIZE);
	scout->excerpt = excerpt_new();
	scout->best = excerpt_new();
	return scout;
}

void scout_free(struct scout *scout)
{
	g_string_chunk_free(scout->names);
	g_array_unref(scout->excerpt.stretches);
	g_array_unref(scout->excerpt.barriers);
	g_array_unref(scout->best.stretches);
	g_array_unref(scout->best.barriers);
	g_free(scout);
}

static void close_stretch(struct scout *scout, uint32_t cpu, uint64_t now_ns)
{
	struct stretch stretch = scout->lanes[cpu].open;

	stretch.from_ns = MAX(stretch.from_ns, scout->excerpt.from_ns);
	stretch.to_ns = now_ns;
	if (scout->excerpt.from_ns && stretch.name && stretch.from_ns < stretch.to_ns)
		g_array_append_val(scout->excerpt.stretches, stretch);
}

/* In how many places across the figure one of these begins. */
static uint32_t cells_with(const struct excerpt *excerpt, const GArray *stretches,
			   bool only_exposed)
{
	uint64_t cells = 0;

	for (guint i = 0; i < stretches->len; i++) {
		const struct stretch *each = &g_array_index(stretches, struct stretch, i);
		const double share = (double)(each->from_ns - excerpt->from_ns) /
				     (double)(excerpt->to_ns - excerpt->from_ns + 1);

		cells |= (uint64_t)(each->exposed || !only_exposed)
			 << (uint32_t)MIN(share * CELLS, CELLS - 1);
	}
	return (uint32_t)__builtin_popcountll(cells);
}

/* A burst that long idleness squeezes into one place scores little, however much is in it. */
static uint32_t interest_of(const struct excerpt *excerpt)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < excerpt->stretches->len; i++)
		g_hash_table_add(
			names, (gpointer)g_array_index(excerpt->stretches, struct stretch, i).name);
	return cells_with(excerpt, excerpt->stretches, false) +
	       2 * cells_with(excerpt, excerpt->barriers, false) +
	       4 * MIN(cells_with(excerpt, excerpt->stretches, true), 4) +
	       6 * MIN(g_hash_table_size(names), 5);
}

static void end_excerpt(struct scout *scout, uint64_t now_ns)
{
	for (uint32_t cpu = 0; cpu < scout->cpus; cpu++) {
		close_stretch(scout, cpu, now_ns);
		scout->lanes[cpu].switches = 0;
	}
	scout->excerpt.to_ns = now_ns;

	const uint32_t interest = interest_of(&scout->excerpt);
	const struct excerpt ended = scout->excerpt;

	if (interest > scout->best_interest) {
		scout->excerpt = scout->best;
		scout->best = ended;
		scout->best_interest = interest;
	}
	scout->excerpt =
		(struct excerpt){ now_ns, now_ns, g_array_set_size(scout->excerpt.stretches, 0),
				  g_array_set_size(scout->excerpt.barriers, 0), 0 };
	scout->is_done = !scout->searches;
}

static const char *name_of(struct scout *scout, struct lane *lane, const struct task *task)
{
	const uint32_t standing = task->mm ? standing_of(task) : ROLE_PLAIN;

	if (!task->process)
		return NULL;
	if (lane->open.name && lane->standing == standing &&
	    memcmp(&lane->name, &task->process->name, sizeof(lane->name)) == 0)
		return lane->open.name;

	g_autofree char *name =
		name_with_standing(task->process->name.text, standing, scout->domains);

	lane->name = task->process->name;
	lane->standing = standing;
	return g_string_chunk_insert_const(scout->names, name);
}

void scout_observe(void *data, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome)
{
	struct scout *scout = data;
	const struct window *window = scout->window;
	struct excerpt *excerpt = &scout->excerpt;
	struct lane *lane = &scout->lanes[step->cpu];

	if (!step->time_ns || scout->is_done ||
	    (window->cpu != NO_CPU && step->cpu != (uint32_t)window->cpu))
		return;
	if (!excerpt->from_ns && step->time_ns >= window->from_ns)
		excerpt->from_ns = excerpt->to_ns = scout->cpus ? window->from_ns : step->time_ns;
	if (step->time_ns > window->to_ns) {
		end_excerpt(scout, MAX(window->to_ns, excerpt->from_ns));
		return;
	}

	const struct cpu *cpu = &engine->cpus[step->cpu];
	const uint64_t now_ns = MAX(step->time_ns, excerpt->from_ns);
	const struct stretch now = { now_ns, now_ns, step->cpu, name_of(scout, lane, cpu->current),
				     cpu->exposed & 1 };

	scout->cpus = MAX(scout->cpus, step->cpu + 1);
	if (now.name != lane->open.name || now.exposed != lane->open.exposed ||
	    step->kind == STEP_RESUME) {
		/* What ran during a gap is unknown. */
		if (step->kind != STEP_RESUME)
			close_stretch(scout, step->cpu, now_ns);
		lane->open = now;
	}
	if (!excerpt->from_ns)
		return;
	excerpt->to_ns = MAX(excerpt->to_ns, now_ns);
	if (outcome->barriers & 1)
		g_array_append_val(excerpt->barriers, now);
	if (step->kind == STEP_SWITCH &&
	    (++excerpt->switches == MOST_EXCERPT_SWITCHES ||
	     (++lane->switches == EXCERPT_SWITCHES && window->to_ns == UINT64_MAX)))
		end_excerpt(scout, excerpt->to_ns);
}

const struct excerpt *scout_finish(struct scout *scout)
{
	if (!scout->is_done)
		end_excerpt(scout, scout->excerpt.to_ns);
	return &scout->best;
}
