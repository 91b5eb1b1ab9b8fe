/*
 * The engine's state in a form that can be compared byte for byte, and put back.
 *
 * A search treats two states as one if their saved forms are equal. A field that is left out
 * would therefore merge states that differ, and could hide a violation. To prevent that, saved.c
 * lists the fields of each structure, and the build fails when one is added.
 *
 * The state is saved in parts: a thread, a CPU, and a CPU's shadow predictor. The caller says how
 * they fit together, that is, which address space a thread has and which thread a CPU runs. Only
 * the first SAVED_ROWS rows are saved, and no saved form has hidden padding.
 */
#pragma once

#include "sim/core/engine.h"

enum {
	SAVED_ROWS = 2,
	SAVED_MMS = 64, /* address spaces are numbered 1 to 63, so a set of them is one word */
};

typedef uint64_t mm_set;

static inline mm_set mm_bit(ibpb_mm mm)
{
	return mm != IBPB_MM_NONE && mm < SAVED_MMS ? (mm_set)1 << mm : 0;
}

/*
 * Numbers address spaces in the order in which they are saved, so that states which differ only
 * in those numbers get the same saved form. It starts as all zeros.
 */
struct renaming {
	uint8_t to[SAVED_MMS];
	uint8_t count;
};

static inline uint8_t rename_mm(struct renaming *renaming, ibpb_mm mm)
{
	if (!mm_bit(mm))
		return IBPB_MM_NONE;
	if (!renaming->to[mm])
		renaming->to[mm] = ++renaming->count;
	return renaming->to[mm];
}

struct saved_thread {
	struct ibpb_thread rows[SAVED_ROWS];
	struct intent intent;
	uint16_t mm_records[SAVED_ROWS]; /* of the thread's address space */
	uint16_t domain;
	uint16_t vcpu;
	uint16_t vcpu_cpu;
	uint16_t in_run;
};

/* What the kernels keep for a CPU, and for the whole machine, apart from address spaces. */
struct saved_cpu {
	struct saved_row {
		uint32_t last_bits;
		uint32_t spec_ctrl;
		uint32_t own;
		struct ibpb_global global;
		struct ibpb_thread idle;
		struct host_cpu host;
	} rows[SAVED_ROWS];
	uint16_t mm_records[SAVED_ROWS]; /* of the loaded address space */
	uint16_t offline;
	uint16_t smt_lapsed;
};

/* The address spaces that a CPU refers to. Without them, saved_cpu takes few distinct values. */
struct saved_mms {
	uint8_t loaded;
	uint8_t last[SAVED_ROWS];
	uint8_t own[SAVED_ROWS];
};

struct saved_shadow {
	struct saved_training {
		uint8_t latest; /* an mm, or SAVED_MMS plus a domain */
		uint8_t some : 4;
		uint8_t several : 4;
	} by[TRAINERS_COUNT - TRAINERS_SANDBOXES];
	uint8_t exposed;
};

void engine_save_thread(const struct engine *engine, const struct task *task,
			struct saved_thread *saved);
void engine_restore_thread(struct engine *engine, struct task *task, ibpb_mm mm,
			   const struct saved_thread *saved);

void engine_save_cpu(const struct engine *engine, uint32_t index, struct renaming *renaming,
		     struct saved_cpu *saved, struct saved_mms *mms);
/* Also makes the CPU run `current`. */
void engine_restore_cpu(struct engine *engine, uint32_t index, struct task *current,
			const struct saved_cpu *saved, const struct saved_mms *mms);

void engine_save_shadow(const struct engine *engine, uint32_t index, struct renaming *renaming,
			struct saved_shadow *saved);
void engine_restore_shadow(struct engine *engine, uint32_t index, const struct saved_shadow *saved);

/*
 * Returns the rows whose JIT memory has held a program since the last flush. If all programs fit
 * in one pack, the rest of the heap follows from which programs are loaded.
 */
rowset engine_save_jit(const struct engine *engine);

/*
 * Drops the name of a CPU's latest trainer where no later verdict can depend on it, so that more
 * states are equal. `live` holds the address spaces that still have a task.
 */
void engine_settle_shadow(struct engine *engine, uint32_t index, mm_set live);

/* Drops what only this CPU's own barriers depend on, for a caller that does not judge those. */
void engine_forget_token(struct engine *engine, uint32_t index);

/*
 * Frees an address space's number for a new one. The old one's training stays in the predictors,
 * and counts as foreign to the new one.
 */
void engine_retire_mm(struct engine *engine, ibpb_mm mm);
