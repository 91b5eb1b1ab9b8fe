#include "sim/core/saved.h"

#include <glib.h>

/*
 * If the build stops here, a structure has gained a field. Save and restore the field below and
 * add it to tests/sim/core/test_saved.c, or say here why no later step depends on it. Then update
 * the structure's line, which gives its size on a 64-bit machine and one value for each field.
 * The values catch a small field that fits into padding, and so leaves the size as it was.
 */
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#define ACCOUNTED_FOR(type, size, ...)                                                        \
	_Static_assert(sizeof((struct type){ __VA_ARGS__ }) == (size) || sizeof(void *) != 8, \
		       "struct " #type " has changed, so its saved form must change too")

ACCOUNTED_FOR(ibpb_cpu, 20, 0, 0, 0, 0, 0);
ACCOUNTED_FOR(vcpu, 12, 0, 0, false);
ACCOUNTED_FOR(training, 12, 0, 0, 0);
ACCOUNTED_FOR(shadow, 36, { { 0, 0, 0 } });
/* These are copied whole, so a new field is saved, but it must not bring padding with it. */
ACCOUNTED_FOR(ibpb_thread, 8, 0, 0);
ACCOUNTED_FOR(ibpb_global, 4, 1);
ACCOUNTED_FOR(intent, 4, false, false, false, 0);
ACCOUNTED_FOR(host_cpu, 8, 0, 0, 0, false, false);
/* No kernel sees a task's tid or name, and the caller keeps its process. */
ACCOUNTED_FOR(task, 80, 0, 0, 0, { 0 }, { 0 }, 0, NULL, NULL, NULL, NULL, { "" });
/* A CPU's sibling never changes. */
ACCOUNTED_FOR(cpu, 512, NULL, 0, 0, 0, false, { { { 0 } } }, { { 0 } }, { { 0 } });
/* See engine_save_jit(). The field `flushes` lasts only for one step. */
ACCOUNTED_FOR(pack, 12, 0, 0, false);
ACCOUNTED_FOR(jit_heap, 3072, { { 0 } }, 0, 0, false);
/* Only smt_lapsed and mm_records outlast a step. */
ACCOUNTED_FOR(exchange, 136, { 0 }, NULL, false, 0, 0, { 0 }, 0, false, NULL, NULL, 0, NULL, { 0 });
/*
 * Of the fields that are not saved, vcpus_made is only a source of unused ids. The others are fixed
 * by the setup, or describe the last step.
 */
ACCOUNTED_FOR(engine, 2680, { .rows = 0 }, 0, 0, 0, 0, false, false, false, NULL, 0, { 0 },
	      { { 0 } }, { { 0 } }, { { .row = 0 } }, { 0 }, 0, NULL);

void engine_save_thread(const struct engine *engine, const struct task *task,
			struct saved_thread *saved)
{
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		saved->rows[row] = task->flags[row];
		saved->mm_records[row] = mm_record(&engine->exchanges[row].mm_records, task->mm);
	}
	saved->intent = task->intent;
	saved->domain = (uint16_t)task->domain;
	saved->vcpu = (uint16_t)task->vcpu.id;
	saved->vcpu_cpu = (uint16_t)task->vcpu.cpu;
	saved->in_run = task->vcpu.in_run;
}

void engine_restore_thread(struct engine *engine, struct task *task, ibpb_mm mm,
			   const struct saved_thread *saved)
{
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		task->flags[row] = saved->rows[row];
		mm_record_set(&engine->exchanges[row].mm_records, mm, saved->mm_records[row]);
	}
	task->mm = mm;
	task->intent = saved->intent;
	task->domain = saved->domain;
	task->vcpu = (struct vcpu){ saved->vcpu, saved->vcpu_cpu, saved->in_run };
}

void engine_save_cpu(const struct engine *engine, uint32_t index, struct renaming *renaming,
		     struct saved_cpu *saved, struct saved_mms *mms)
{
	const struct cpu *cpu = &engine->cpus[index];

	mms->loaded = rename_mm(renaming, cpu->loaded_mm);
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		const struct ibpb_cpu *kept = &cpu->rows[row];

		saved->rows[row] = (struct saved_row){
			kept->last_bits,      kept->spec_ctrl,	       kept->own,
			engine->globals[row], engine->idle_flags[row], cpu->hosts[row]
		};
		/* The field is stale whenever the MSR equals the cached value. */
		if (!cpu->hosts[row].msr_differs)
			saved->rows[row].host.msr = 0;
		saved->mm_records[row] =
			mm_record(&engine->exchanges[row].mm_records, cpu->loaded_mm);
		mms->last[row] = rename_mm(renaming, kept->last_mm);
		mms->own[row] = rename_mm(renaming, kept->own_mm);
	}
	saved->offline = cpu->offline;
	saved->smt_lapsed = engine->smt_lapsed;
}

void engine_restore_cpu(struct engine *engine, uint32_t index, struct task *current,
			const struct saved_cpu *saved, const struct saved_mms *mms)
{
	struct cpu *cpu = &engine->cpus[index];

	current->cpu = (int32_t)index;
	cpu->current = current;
	cpu->loaded_mm = mms->loaded;
	cpu->offline = saved->offline;
	engine->smt_lapsed = saved->smt_lapsed;
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		const struct saved_row *kept = &saved->rows[row];

		cpu->rows[row] = (struct ibpb_cpu){ mms->last[row], kept->last_bits,
						    kept->spec_ctrl, mms->own[row], kept->own };
		cpu->hosts[row] = kept->host;
		engine->globals[row] = kept->global;
		engine->idle_flags[row] = kept->idle;
		engine->exchanges[row].smt_lapsed = engine->smt_lapsed;
		mm_record_set(&engine->exchanges[row].mm_records, mms->loaded,
			      saved->mm_records[row]);
	}
}

static uint8_t save_party(struct renaming *renaming, party trainer)
{
	return trainer & PARTY_IS_DOMAIN ? (uint8_t)(SAVED_MMS + trainer)
					 : rename_mm(renaming, trainer);
}

static party restore_party(uint8_t saved)
{
	return saved < SAVED_MMS ? saved : PARTY_IS_DOMAIN | (party)(saved - SAVED_MMS);
}

void engine_save_shadow(const struct engine *engine, uint32_t index, struct renaming *renaming,
			struct saved_shadow *saved)
{
	const rowset rows = (1U << SAVED_ROWS) - 1;
	const struct training *by = &engine->cpus[index].shadow.by[TRAINERS_SANDBOXES];

	for (uint32_t i = 0; i < G_N_ELEMENTS(saved->by); i++)
		saved->by[i] = (struct saved_training){ save_party(renaming, by[i].latest),
							by[i].some & rows, by[i].several & rows };
	saved->exposed = engine->cpus[index].exposed & rows;
}

void engine_restore_shadow(struct engine *engine, uint32_t index, const struct saved_shadow *saved)
{
	struct training *by = &engine->cpus[index].shadow.by[TRAINERS_SANDBOXES];

	for (uint32_t i = 0; i < G_N_ELEMENTS(saved->by); i++)
		by[i] = (struct training){ restore_party(saved->by[i].latest), saved->by[i].some,
					   saved->by[i].several };
	engine->cpus[index].exposed = saved->exposed;
}

rowset engine_save_jit(const struct engine *engine)
{
	rowset dirty = 0;

	for_each_row(row, engine->kernel_rows)
		dirty |= (rowset)engine->jit_heaps[row].packs[0].dirty << row;
	return dirty;
}

/* The name matters only while that trainer lives, and some row has been trained by it alone. */
void engine_settle_shadow(struct engine *engine, uint32_t index, mm_set live)
{
	for (uint32_t i = TRAINERS_SANDBOXES; i < TRAINERS_COUNT; i++) {
		struct training *training = &engine->cpus[index].shadow.by[i];
		const bool lives =
			(training->latest & PARTY_IS_DOMAIN) || (live & mm_bit(training->latest));

		if (training->several == training->some || !lives)
			training_forget_latest(training);
	}
}

void engine_forget_token(struct engine *engine, uint32_t index)
{
	struct cpu *cpu = &engine->cpus[index];

	cpu->loaded_mm = cpu->current->mm;
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		cpu->rows[row].last_mm = IBPB_MM_NONE;
		cpu->rows[row].last_bits = 0;
	}
}

void engine_retire_mm(struct engine *engine, ibpb_mm mm)
{
	for (struct cpu *cpu = engine->cpus; cpu < engine->cpus + engine->cpu_count; cpu++) {
		shadow_forget_mm(&cpu->shadow, mm);
		if (cpu->loaded_mm == mm)
			cpu->loaded_mm = IBPB_MM_NONE;
		for_each_row(row, engine->kernel_rows) {
			const struct kernel *kernel = engine->setup.kernels[row];

			if (!kernel->forget_mm ||
			    (cpu->rows[row].last_mm != mm && cpu->rows[row].own_mm != mm))
				continue;
			engine->scene =
				(struct scene){ cpu->loaded_mm, .loaded_after = cpu->loaded_mm };
			engine->exchanges[row].call.cpu = &cpu->rows[row];
			kernel->forget_mm(kernel, &engine->exchanges[row], mm);
		}
	}
}
