#include "code.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	MAX_POKES = 1 << 16
};

static uint8_t *original;
static uint16_t *has_run;      /* by offset: a bit for each topic */
static uint32_t *replacements; /* likewise: the offset of what an ALTERNATIVE has put there */
static uint32_t *offsets_run;
static uint32_t run_count;
static struct {
	uint32_t offset;
	uint32_t size;
} pokes[MAX_POKES];
static uint32_t poke_count;
static uint16_t topic_bit;

static uint8_t stub_was_called[REF_STUBS];
static struct {
	uint16_t reached_by; /* a bit for each topic */
	uint16_t told_to;
	bool is_variable;
} stubs[REF_STUBS];
static uint32_t untold;

static uint32_t offset_of(uint64_t address)
{
	return (uint32_t)(address - (uintptr_t)kernel_text_start);
}

bool code_init(void)
{
	const size_t size = offset_of((uintptr_t)kernel_text_end);

	original = memcpy(allocate(size), kernel_text_start, size);
	has_run = allocate(size * sizeof(*has_run));
	offsets_run = allocate(size * sizeof(*offsets_run));
	replacements = allocate(size * sizeof(*replacements));
	return mprotect(kernel_text_start, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

void runner_poke(void *address, const void *bytes, uint64_t size)
{
	if (poke_count == MAX_POKES || !is_kernel_code((uintptr_t)address))
		__builtin_trap();
	pokes[poke_count].offset = offset_of((uintptr_t)address);
	pokes[poke_count++].size = (uint32_t)size;
	memmove(address, bytes, size);
}

void runner_note_replacement(const void *site, const void *replacement)
{
	replacements[offset_of((uintptr_t)site)] = offset_of((uintptr_t)replacement);
}

void code_reset(void)
{
	while (poke_count) {
		const uint32_t offset = pokes[--poke_count].offset;

		memcpy(kernel_text_start + offset, original + offset, pokes[poke_count].size);
		replacements[offset] = 0;
	}
}

void code_note_run(uint64_t address)
{
	const uint32_t offset = offset_of(address);

	if (!has_run[offset])
		offsets_run[run_count++] = offset;
	has_run[offset] |= topic_bit;
	if (replacements[offset])
		has_run[replacements[offset]] |= topic_bit;
}

void code_set_topic(uint32_t topic)
{
	topic_bit = (uint16_t)(1U << topic % REF_TOPICS);
}

void code_hash_paths(uint64_t hashes[REF_TOPICS])
{
	for (const uint32_t *offset = offsets_run; offset < offsets_run + run_count; offset++) {
		uint32_t bytes;

		memcpy(&bytes, kernel_text_start + *offset, sizeof(bytes));
		for (uint32_t topics = has_run[*offset]; topics; topics &= topics - 1)
			hashes[__builtin_ctz(topics)] = mix(hashes[__builtin_ctz(topics)], bytes);
	}
}

bool code_has_run(uint64_t address)
{
	return has_run[offset_of(address)];
}

static void write_stub(uint8_t *start, uint32_t number)
{
	/* movb $1, stub_was_called[number]; xor %eax, %eax; ret */
	uint8_t code[] = { 0xc6, 0x04, 0x25, 0, 0, 0, 0, 1, 0x31, 0xc0, 0xc3 };
	const uint32_t flag = (uint32_t)(uintptr_t)&stub_was_called[number];

	memcpy(code + 3, &flag, sizeof(flag));
	if (mprotect(start, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		abort();
	memcpy(start, code, sizeof(code));
}

/* Only its use tells whether a symbol that nothing defines is a function or a variable. */
bool stub_fault(uint64_t address, uint64_t pc)
{
	const uint64_t number = ((address & ~REF_CPU_DISTANCE) - REF_STUB_BASE) / REF_STUB_SLOT;

	if (number >= REF_STUBS || stubs[number].is_variable)
		return false;

	uint8_t *start = (uint8_t *)(REF_STUB_BASE + number * REF_STUB_SLOT);

	if (pc == (uintptr_t)start) {
		write_stub(start, (uint32_t)number);
		return true;
	}
	stubs[number].is_variable = true;
	stub_was_called[number] = true;
	return mprotect(start, REF_STUB_SLOT, PROT_READ) == 0 &&
	       mprotect(start + REF_CPU_DISTANCE, REF_STUB_SLOT, PROT_READ) == 0;
}

void stubs_report(uint32_t topic, struct ref_health *health)
{
	const uint16_t bit = (uint16_t)(1U << topic % REF_TOPICS);
	const size_t room = sizeof(health->new_stubs) / sizeof(*health->new_stubs);
	size_t count = 0;

	for (uint8_t *called; (called = memchr(stub_was_called, true, REF_STUBS));) {
		untold += !(stubs[called - stub_was_called].reached_by & bit);
		stubs[called - stub_was_called].reached_by |= bit;
		*called = false;
	}
	for (uint32_t i = 0; untold && i < REF_STUBS && count < room; i++) {
		if (!(stubs[i].reached_by & ~stubs[i].told_to & bit))
			continue;
		stubs[i].told_to |= bit;
		untold--;
		health->new_stubs[count++] =
			(uint16_t)(i | (stubs[i].is_variable ? REF_STUB_IS_VARIABLE : 0));
	}
}
