#include "counters.h"

#include <string.h>

#include "processor.h"

enum {
	ROUNDS = 6,
	SETTLING_ROUNDS = 2,
	MAX_CANDIDATES = 1024,
	INDIRECT_BRANCH = 1,
	ENABLE = 2,
	DISABLE = 4,
};

/* Half a word, since a small counter may share its word with a flag. */
struct candidate {
	uint32_t *address;
	uint32_t last;
	uint32_t stride;
};

static const struct ref_action opening[] = {
	{ .op = REF_BEGIN },
	{ .op = REF_FORK, .subject = 1, .mm = 2 },
	{ .op = REF_FORK, .subject = 2, .mm = 2 },
};

static const struct ref_action loop[] = {
	{ .op = REF_PRCTL_SET, .which = INDIRECT_BRANCH, .value = DISABLE },
	{ .op = REF_PRCTL_SET, .value = DISABLE },
	{ .op = REF_SWITCH, .subject = 1 },
	{ .op = REF_SWITCH, .subject = 2 },
	{ .op = REF_PRCTL_SET, .subject = 2, .which = INDIRECT_BRANCH, .value = DISABLE },
	{ .op = REF_MITIGATE, .subject = 1, .value = true },
	{ .op = REF_SWITCH, .subject = 1 },
	{ .op = REF_SWITCH, .subject = REF_IDLE_TASK },
	{ .op = REF_DROP },
	{ .op = REF_SWITCH, .subject = 0 },
	{ .op = REF_WHOLE_EXEC, .mm = 3 },
	{ .op = REF_PRCTL_SET, .which = INDIRECT_BRANCH, .value = ENABLE },
	{ .op = REF_PRCTL_SET, .value = ENABLE },
	{ .op = REF_SWITCH, .subject = 2 },
	{ .op = REF_PRCTL_SET, .subject = 2, .which = INDIRECT_BRANCH, .value = ENABLE },
	{ .op = REF_FORK, .subject = 3, .mm = 4 },
	{ .op = REF_SWITCH, .subject = 3 },
	{ .op = REF_EXIT, .subject = 3 },
	{ .op = REF_SWITCH, .subject = 0 },
	{ .op = REF_WHOLE_EXEC, .mm = 1 },
	{ .op = REF_NOTHING, .entry = REF_SYSCALL, .returns = true },
};

static uint64_t counters[MAX_CANDIDATES];
static uint32_t counter_count;

/* A field is a counter in every task or mm if it is one in any. */
static uint64_t place_of(uint64_t address)
{
	const struct ref_memory tasks = ref_layout.tasks;
	const struct ref_memory mms = ref_layout.mms;

	if (within(address, tasks.start, tasks.size))
		return (uintptr_t)tasks.start +
		       (address - (uintptr_t)tasks.start) % (tasks.size / REF_TASKS);
	if (within(address, mms.start, mms.size))
		return (uintptr_t)mms.start +
		       (address - (uintptr_t)mms.start) % (mms.size / REF_MMS);
	return address;
}

uint64_t counters_leave_out(uint64_t address, uint64_t value)
{
	for (uint32_t i = 0; i < counter_count; i++) {
		const uint64_t offset = counters[i] - place_of(address);

		if (offset < sizeof(value)) {
			const uint64_t mask = (uint64_t)UINT32_MAX << offset * 8;

			value = (value & ~mask) | (memory_original(address) & mask);
		}
	}
	return value;
}

static void put_counters_back(void)
{
	uint32_t count;
	const struct ref_word *words = memory_changes(&count);

	for (const struct ref_word *word = words; word < words + count; word++)
		*(uint64_t *)word->address = counters_leave_out(word->address, word->value);
}

/* Returns a digest of what the kernel did. */
static uint64_t play(const struct ref_action *actions, size_t size, uint64_t digest)
{
	for (size_t i = 0; i < size / sizeof(*actions); i++) {
		struct ref_effect effect = { 0 };

		processor_begin(false);
		ref_act(&actions[i], &effect);
		processor_end(0, &effect);
		digest = digest * 257 + effect.barriers[0] + 16U * effect.controls[0].spec_ctrl;
		if (counter_count)
			put_counters_back();
	}
	return digest;
}

static uint32_t list_candidates(struct candidate *candidates)
{
	uint32_t changed;
	const struct ref_word *words = memory_changes(&changed);
	uint32_t count = 0;

	for (; count < 2 * changed && count < MAX_CANDIDATES; count++) {
		uint32_t *half = (uint32_t *)words[count / 2].address + count % 2;

		candidates[count] = (struct candidate){ half, *half, 0 };
	}
	return count;
}

static uint32_t keep_steady(struct candidate *candidates, uint32_t count)
{
	uint32_t kept = 0;

	for (const struct candidate *each = candidates; each < candidates + count; each++) {
		const uint32_t stride = *each->address - each->last;

		if (stride && (!each->stride || stride == each->stride))
			candidates[kept++] =
				(struct candidate){ each->address, *each->address, stride };
	}
	return kept;
}

void counters_find(void)
{
	static struct candidate candidates[MAX_CANDIDATES];
	uint32_t count = 0;

	counter_count = 0;

	uint64_t counted = play(opening, sizeof(opening), 0);

	for (uint32_t round = 1; round <= ROUNDS; round++) {
		counted = play(loop, sizeof(loop), counted);
		count = round == SETTLING_ROUNDS ? list_candidates(candidates)
						 : keep_steady(candidates, count);
	}
	memory_revert();
	for (; counter_count < count; counter_count++)
		counters[counter_count] = place_of((uintptr_t)candidates[counter_count].address);
	if (!count)
		return;

	uint64_t frozen = play(opening, sizeof(opening), 0);

	for (uint32_t round = 1; round <= ROUNDS; round++)
		frozen = play(loop, sizeof(loop), frozen);
	memory_revert();
	if (frozen != counted)
		counter_count = 0;
}
