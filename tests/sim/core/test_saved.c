/*
 * Each test gives every field a value, saves the state, restores it into a new engine and compares
 * the two.
 */
#include <string.h>

#include "sim/core/saved.h"
#include "tests/support/rig.h"

/* Sets every byte to 1, which is valid for a bool too, so that a new field is covered at once. */
#define fill(object) memset(&(object), 1, sizeof(object))
#define expect_same(one, other) \
	cr_expect(same_bytes(&(one), &(other), sizeof(one)), "%s has not survived", #one)

static bool same_bytes(const void *one, const void *other, size_t size)
{
	return memcmp(one, other, size) == 0;
}

static struct engine *new_engine(void)
{
	static const struct kernel kernel;
	struct engine *engine = engine_new(
		&(struct engine_setup){ .kernels = { &kernel, &kernel }, .rows = SAVED_ROWS });

	engine_reserve_cpus(engine, 2);
	return engine;
}

static struct renaming same_numbers(void)
{
	struct renaming renaming = { 0 };

	for (ibpb_mm mm = 1; mm < SAVED_MMS; mm++)
		rename_mm(&renaming, mm);
	return renaming;
}

Test(saved, every_field_of_a_thread_survives)
{
	struct engine *from = new_engine();
	struct engine *to = new_engine();
	struct ibpb_thread flags[SAVED_ROWS] = { { 0x10002, 0x20003 }, { 0x30004, 0x40005 } };
	struct ibpb_thread restored_flags[SAVED_ROWS] = { 0 };
	struct task task = { .mm = 7, .vcpu = { 3, 2, true }, .domain = 5, .flags = flags };
	struct task restored = { .flags = restored_flags };
	struct saved_thread saved;

	fill(task.intent);
	for (uint32_t row = 0; row < SAVED_ROWS; row++)
		mm_record_set(&from->exchanges[row].mm_records, 7, (uint16_t)(300 + row));
	engine_save_thread(from, &task, &saved);
	engine_restore_thread(to, &restored, 7, &saved);
	expect_same(flags, restored_flags);
	expect_same(task.intent, restored.intent);
	cr_expect(restored.mm == 7 && restored.domain == 5 && restored.vcpu.id == 3 &&
		  restored.vcpu.cpu == 2 && restored.vcpu.in_run);
	for (uint32_t row = 0; row < SAVED_ROWS; row++)
		expect_equal(mm_record(&to->exchanges[row].mm_records, 7), 300 + row, "row %u",
			     row);
	engine_free(from);
	engine_free(to);
}

Test(saved, every_field_of_a_cpu_survives)
{
	struct engine *from = new_engine();
	struct engine *to = new_engine();
	struct cpu *cpu = &from->cpus[1];
	const struct cpu *restored = &to->cpus[1];
	struct renaming renaming = same_numbers();
	struct saved_cpu saved;
	struct saved_mms mms;

	cpu->loaded_mm = 9;
	cpu->offline = from->smt_lapsed = true;
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		fill(cpu->rows[row]);
		fill(cpu->hosts[row]);
		fill(from->globals[row]);
		fill(from->idle_flags[row]);
		cpu->rows[row].last_mm = 10 + row;
		cpu->rows[row].own_mm = 20 + row;
		cpu->rows[row].last_bits += 30 + row;
		cpu->rows[row].spec_ctrl += 40 + row;
		cpu->hosts[row].vcpu += row;
		from->globals[row].own += 50 + row;
		from->idle_flags[row].tif += 60 + row;
		mm_record_set(&from->exchanges[row].mm_records, 9, (uint16_t)(300 + row));
	}
	engine_save_cpu(from, 1, &renaming, &saved, &mms);
	engine_restore_cpu(to, 1, &to->idle, &saved, &mms);
	expect_same(cpu->rows, restored->rows);
	expect_same(cpu->hosts, restored->hosts);
	expect_same(from->globals, to->globals);
	expect_same(from->idle_flags, to->idle_flags);
	cr_expect(restored->loaded_mm == 9 && restored->offline && to->smt_lapsed &&
		  to->idle.cpu == 1);
	for (uint32_t row = 0; row < SAVED_ROWS; row++) {
		expect_equal(mm_record(&to->exchanges[row].mm_records, 9), 300 + row, "row %u",
			     row);
		cr_expect(to->exchanges[row].smt_lapsed);
	}
	engine_free(from);
	engine_free(to);
}

Test(saved, every_field_of_a_shadow_predictor_survives)
{
	struct engine *from = new_engine();
	struct engine *to = new_engine();
	struct renaming renaming = same_numbers();
	struct saved_shadow saved;

	from->cpus[1].exposed = 2;
	for (uint32_t i = TRAINERS_SANDBOXES; i < TRAINERS_COUNT; i++)
		from->cpus[1].shadow.by[i] =
			(struct training){ i == TRAINERS_ALL ? PARTY_IS_DOMAIN | 2 : 11, 3, i % 4 };
	engine_save_shadow(from, 1, &renaming, &saved);
	engine_restore_shadow(to, 1, &saved);
	expect_same(from->cpus[1].shadow, to->cpus[1].shadow);
	expect_same(from->cpus[1].exposed, to->cpus[1].exposed);
	engine_free(from);
	engine_free(to);
}
