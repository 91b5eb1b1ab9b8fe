#include "sim/explain/trainers.h"

#include <string.h>

enum {
	LISTED = 4,
	MAX_PRIMES = 8
};

struct space {
	char name[NAME_SIZE + sizeof("[2147483647]") + MAX_PRIMES];
	uint32_t execs;
	const struct process *owner; /* only compared: it may be gone */
};

struct trainer {
	const struct space *space;
	bool sandbox;
};

struct predictor {
	struct trainer trainers[LISTED];
	uint32_t count;
	bool has_more;
};

struct cpu_log {
	uint32_t execs; /* of the address space that ran last */
	struct predictor rows[MAX_ROWS];
};

struct trainers_log {
	GPtrArray *spaces;
	GHashTable *by_mm;
	GHashTable *primes; /* the most so far, by owner's name */
	GArray *cpus;
};

struct trainers_log *trainers_new(void)
{
	struct trainers_log *log = g_new0(struct trainers_log, 1);

	log->spaces = g_ptr_array_new_with_free_func(g_free);
	log->by_mm = g_hash_table_new(NULL, NULL);
	log->primes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	log->cpus = g_array_new(FALSE, TRUE, sizeof(struct cpu_log));
	return log;
}

void trainers_free(struct trainers_log *log)
{
	g_ptr_array_unref(log->spaces);
	g_hash_table_unref(log->by_mm);
	g_hash_table_unref(log->primes);
	g_array_unref(log->cpus);
	g_free(log);
}

static struct space *space_of(const struct trainers_log *log, ibpb_mm mm)
{
	return g_hash_table_lookup(log->by_mm, GUINT_TO_POINTER(mm));
}

static bool makes_space(const struct step *step, const struct outcome *outcome)
{
	return step->kind == STEP_EXEC ||
	       (step->kind == STEP_FORK && outcome->task->mm != outcome->outgoing->mm);
}

/* Two processes that share an address space may each exec, and must not get one name. */
static uint32_t next_primes(struct trainers_log *log, const struct cpu_log *cpu, const char *owner)
{
	const uint32_t most = GPOINTER_TO_UINT(g_hash_table_lookup(log->primes, owner));
	const uint32_t primes = MAX(most, cpu->execs) + 1;

	g_hash_table_insert(log->primes, g_strdup(owner), GUINT_TO_POINTER(primes));
	return primes;
}

/* A new address space may have the number of a freed one, so it replaces the entry. */
static void name_space(struct trainers_log *log, const struct cpu_log *cpu, const struct step *step,
		       const struct outcome *outcome, const char *owner)
{
	struct space *space = space_of(log, outcome->task->mm);

	if (!space || makes_space(step, outcome)) {
		space = g_new0(struct space, 1);
		space->execs = step->kind == STEP_EXEC ? next_primes(log, cpu, owner) : 0;
		space->owner = outcome->task->process;
		g_ptr_array_add(log->spaces, space);
		g_hash_table_insert(log->by_mm, GUINT_TO_POINTER(outcome->task->mm), space);
	}
	/* The name follows its owner's, and not that of a vfork child that borrows it. */
	if (space->owner != outcome->task->process)
		return;
	g_snprintf(space->name, sizeof(space->name), "%s%.*s", owner,
		   (int)MIN(space->execs, MAX_PRIMES), "''''''''");
}

static void train(struct predictor *predictor, struct trainer trainer)
{
	for (uint32_t i = 0; i < predictor->count; i++) {
		if (predictor->trainers[i].space == trainer.space) {
			predictor->trainers[i].sandbox |= trainer.sandbox;
			return;
		}
	}
	if (predictor->count == LISTED) {
		memmove(predictor->trainers, predictor->trainers + 1,
			--predictor->count * sizeof(trainer));
		predictor->has_more = true;
	}
	predictor->trainers[predictor->count++] = trainer;
}

void trainers_observe(struct trainers_log *log, const struct engine *engine,
		      const struct step *step, const struct outcome *outcome, const char *owner)
{
	const struct task *current = engine->cpus[step->cpu].current;

	g_array_set_size(log->cpus, engine->cpu_count);

	struct cpu_log *cpu = &g_array_index(log->cpus, struct cpu_log, step->cpu);

	if (outcome->task->mm != IBPB_MM_NONE)
		name_space(log, cpu, step, outcome, owner);

	const struct trainer trainer = { space_of(log, current->mm),
					 role_of(current->intent) & ROLE_SANDBOX };

	for (uint32_t row = 0; row < engine->setup.rows; row++) {
		if ((outcome->barriers >> row & 1) || step->kind == STEP_RESUME)
			cpu->rows[row] = (struct predictor){ 0 };
		if (trainer.space)
			train(&cpu->rows[row], trainer);
	}
	if (trainer.space)
		cpu->execs = trainer.space->execs;
}

const char *trainers_mm_name(const struct trainers_log *log, ibpb_mm mm)
{
	const struct space *space = space_of(log, mm);

	if (space)
		return space->name;
	return mm == IBPB_MM_NONE ? "none" : "unknown";
}

char *trainers_text(const struct trainers_log *log, uint32_t cpu, uint32_t row)
{
	const struct predictor *predictor =
		&g_array_index(log->cpus, struct cpu_log, cpu).rows[row];
	GString *text = g_string_new(predictor->has_more ? "..." : "");

	for (uint32_t i = 0; i < predictor->count; i++)
		g_string_append_printf(text, "%s%s%s", text->len ? " " : "",
				       predictor->trainers[i].space->name,
				       predictor->trainers[i].sandbox ? "*" : "");
	return g_string_free(text, FALSE);
}
