#include "sim/core/breakdown.h"

#include <string.h>

#include "sim/core/domains.h"

const char *const split_names[SPLIT_COUNT + 1] = {
	[SPLIT_CPU] = "cpu",   [SPLIT_PROCESS] = "process", [SPLIT_PAIR] = "pair",
	[SPLIT_ROLE] = "role", [SPLIT_DOMAIN] = "domain",
};

/* The last two user processes that a CPU has run. */
struct recent {
	int32_t pid;
	struct name name;
	struct name name_before;
	uint16_t standing;
	uint16_t standing_before;
};

struct breakdown {
	enum split split;
	uint32_t rows;
	bool trace_ended;
	GHashTable *lines; /* a set: a line begins with its key */
	struct recent recent[MAX_CPUS];
};

static guint hash_key(gconstpointer data)
{
	const struct line_key *key = data;

	return g_str_hash(key->from.text) * 31 + g_str_hash(key->name.text) + (guint)key->id +
	       key->from_standing * 8191U + key->standing;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct line_key)) == 0;
}

struct breakdown *breakdown_new(enum split split, uint32_t rows)
{
	struct breakdown *breakdown = g_new0(struct breakdown, 1);

	breakdown->split = split;
	breakdown->rows = rows;
	breakdown->lines = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
	return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
	if (!breakdown)
		return;
	g_hash_table_unref(breakdown->lines);
	g_free(breakdown);
}

static struct breakdown_line *new_line(const struct breakdown *breakdown)
{
	return g_malloc0(sizeof(struct breakdown_line) + breakdown->rows * sizeof(struct share));
}

static struct breakdown_line *line_for(struct breakdown *breakdown, struct line_key key)
{
	struct breakdown_line *line = g_hash_table_lookup(breakdown->lines, &key);

	if (!line && g_hash_table_size(breakdown->lines) >= BREAKDOWN_MAX_LINES) {
		key = (struct line_key){ .id = NO_ID, .is_other = true };
		line = g_hash_table_lookup(breakdown->lines, &key);
	}
	if (!line) {
		line = new_line(breakdown);
		line->key = key;
		g_hash_table_add(breakdown->lines, line);
	}
	return line;
}

/* A process is counted apart while it lives, so that all goes under its last name. */
static void close_account(struct breakdown *breakdown, struct process *process)
{
	g_autofree struct breakdown_line *account = g_steal_pointer(&process->account);
	const struct line_key key = { .name = process->name,
				      .id = breakdown->trace_ended ? process->pid : NO_ID };
	struct breakdown_line *line = line_for(breakdown, key);

	line->switches += account->switches;
	line->has_user_task |= account->has_user_task;
	line->ibpb += account->ibpb;
	for (uint32_t row = 0; row < breakdown->rows; row++) {
		line->shares[row].ibpb += account->shares[row].ibpb;
		line->shares[row].spec_ctrl_writes += account->shares[row].spec_ctrl_writes;
		line->shares[row].exposed_entries += account->shares[row].exposed_entries;
	}
}

static void note_recent(struct recent *recent, const struct task *task)
{
	if (task->mm == IBPB_MM_NONE)
		return;
	if (recent->pid != task->process->pid) {
		recent->name_before = recent->name;
		recent->standing_before = recent->standing;
	}
	recent->standing = (uint16_t)standing_of(task);
	recent->pid = task->process->pid;
	recent->name = task->process->name;
}

static struct breakdown_line *line_of(struct breakdown *breakdown, uint32_t cpu,
				      const struct task *task)
{
	const struct recent *recent = &breakdown->recent[cpu];
	struct line_key key = { .name = task->process ? task->process->name : task->name,
				.id = NO_ID };

	if (breakdown->split == SPLIT_CPU)
		return line_for(breakdown, (struct line_key){ .id = (int32_t)cpu });
	if (breakdown->split == SPLIT_ROLE || breakdown->split == SPLIT_DOMAIN) {
		const uint32_t id =
			breakdown->split == SPLIT_ROLE ? role_of(task->intent) : task->domain;

		return line_for(breakdown,
				(struct line_key){ .id = task->mm ? (int32_t)id : NO_ID });
	}
	if (breakdown->split != SPLIT_PROCESS)
		key.from = task->mm ? recent->name_before : recent->name;
	if (breakdown->split == SPLIT_STANDINGS) {
		key.from_standing = task->mm ? recent->standing_before : recent->standing;
		key.standing = task->mm ? recent->standing : ROLE_PLAIN;
	}
	if (breakdown->split != SPLIT_PROCESS || !task->process)
		return line_for(breakdown, key);
	if (!task->process->account)
		task->process->account = new_line(breakdown);
	return task->process->account;
}

void breakdown_observe(struct breakdown *breakdown, const struct engine *engine,
		       const struct step *step, const struct outcome *outcome, bool counted)
{
	const struct task *task = engine->cpus[step->cpu].current;
	struct process *process = outcome->task->process;
	bool counts = outcome->barriers || outcome->entered_exposure || step->kind == STEP_SWITCH;

	breakdown->trace_ended |= step->kind == STEP_TICK;
	if (step->kind == STEP_REAP && breakdown->split == SPLIT_PROCESS && !process->threads &&
	    process->account)
		close_account(breakdown, process);
	note_recent(&breakdown->recent[step->cpu], task);
	for_each_row(row, engine->kernel_rows)
		counts |= engine->exchanges[row].spec_ctrl_writes > 0;
	if (!counts || !counted)
		return;

	struct breakdown_line *line = line_of(breakdown, step->cpu, task);

	line->switches += step->kind == STEP_SWITCH;
	line->has_user_task |= task->mm != IBPB_MM_NONE;
	line->ibpb += (uint32_t)__builtin_popcount(outcome->barriers);
	for (uint32_t row = 0; row < breakdown->rows; row++) {
		line->shares[row].ibpb += outcome->barriers >> row & 1;
		line->shares[row].exposed_entries += outcome->entered_exposure >> row & 1;
		line->shares[row].spec_ctrl_writes += engine->exchanges[row].spec_ctrl_writes;
	}
}

static gint compare_lines(gconstpointer first, gconstpointer second, gpointer data)
{
	const struct breakdown *breakdown = data;
	const struct breakdown_line *a = *(struct breakdown_line *const *)first;
	const struct breakdown_line *b = *(struct breakdown_line *const *)second;

	if (breakdown->split != SPLIT_CPU && a->ibpb != b->ibpb)
		return a->ibpb > b->ibpb ? -1 : 1;
	if (a->key.id != b->key.id)
		return a->key.id < b->key.id ? -1 : 1;
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

GPtrArray *breakdown_lines(const struct breakdown *breakdown)
{
	GPtrArray *lines = g_ptr_array_new();
	GHashTableIter iterator;
	gpointer line;

	g_hash_table_iter_init(&iterator, breakdown->lines);
	while (g_hash_table_iter_next(&iterator, &line, NULL))
		g_ptr_array_add(lines, line);
	g_ptr_array_sort_with_data(lines, compare_lines, (gpointer)breakdown);
	return lines;
}
