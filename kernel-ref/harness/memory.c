#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	MAX_PAGES = 4096,
	MAX_CHANGES = 1 << 16,
	PAGE_WORDS = PAGE / sizeof(uint64_t),
	LINE_WORDS = 32, /* compared at once */
};

/* The pages that have been written since some state, by address, with their contents then. */
struct level {
	struct page {
		uint64_t *start;
		uint64_t *original;
	} pages[MAX_PAGES];
	uint32_t count;
	uint32_t copy_count;
	uint64_t copies[MAX_PAGES][PAGE_WORDS];
};

static struct level loaded;
static struct level booted;
static struct level *level = &loaded;
static struct ref_word changes[MAX_CHANGES];
static uint64_t originals[MAX_CHANGES];
static uint32_t change_count;

void *allocate(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (!memory)
		abort();
	return memory;
}

static void protect(void *page, int protection)
{
	if (mprotect(page, PAGE, protection) != 0)
		abort();
}

static void *map(uint64_t address, size_t size, int protection)
{
	void *start =
		mmap((void *)address, size, protection,
		     MAP_FIXED_NOREPLACE | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return start == MAP_FAILED ? NULL : start;
}

bool memory_init(void)
{
	const size_t per_cpu_size = (uintptr_t)per_cpu_end - (uintptr_t)per_cpu_start;
	const size_t stubs_size = (size_t)REF_STUBS * REF_STUB_SLOT;
	void *second = map((uintptr_t)per_cpu_start + REF_CPU_DISTANCE, per_cpu_size,
			   PROT_READ | PROT_WRITE);

	/* A stub may be a per-CPU variable, so it has a slot for each CPU. */
	return second && map(REF_STUB_BASE, stubs_size, PROT_NONE) &&
	       map(REF_STUB_BASE + REF_CPU_DISTANCE, stubs_size, PROT_NONE) &&
	       mprotect(memcpy(second, per_cpu_start, per_cpu_size), per_cpu_size, PROT_READ) ==
		       0 &&
	       mprotect(data_start, (uintptr_t)data_end - (uintptr_t)data_start, PROT_READ) == 0;
}

static const struct page *find(const struct level *among, uint64_t address)
{
	for (const struct page *page = among->pages; page < among->pages + among->count; page++)
		if (within(address, page->start, PAGE))
			return page;
	return NULL;
}

static void add(struct level *to, uint64_t *start)
{
	uint32_t at = to->count;

	if (to->copy_count == MAX_PAGES)
		abort();
	for (; at > 0 && to->pages[at - 1].start > start; at--)
		to->pages[at] = to->pages[at - 1];
	to->pages[at] = (struct page){ start, memcpy(to->copies[to->copy_count++], start, PAGE) };
	to->count++;
}

bool memory_fault(uint64_t address)
{
	const uint64_t on_first_cpu = address & ~REF_CPU_DISTANCE;
	const uint8_t *end = address == on_first_cpu ? data_end : per_cpu_end;
	uint64_t *start = (uint64_t *)(address & -(uint64_t)PAGE);

	if ((!within(on_first_cpu, data_start, (uintptr_t)end - (uintptr_t)data_start) &&
	     !within(on_first_cpu, (void *)REF_STUB_BASE, (uint64_t)REF_STUBS * REF_STUB_SLOT)) ||
	    find(level, address))
		return false;
	protect(start, PROT_READ | PROT_WRITE);
	if (!find(&loaded, address))
		add(&loaded, start);
	if (level == &booted)
		add(&booted, start);
	return true;
}

/* Changes the protection of all that has ever been written, in runs of neighbouring pages. */
static void protect_written(int protection)
{
	for (uint32_t first = 0, last = 0; first < loaded.count; first = ++last) {
		while (last + 1 < loaded.count &&
		       loaded.pages[last + 1].start == loaded.pages[last].start + PAGE_WORDS)
			last++;
		if (mprotect(loaded.pages[first].start, (size_t)(last - first + 1) * PAGE,
			     protection) != 0)
			abort();
	}
}

void memory_revert(void)
{
	for (const struct page *page = level->pages; page < level->pages + level->count; page++)
		memcpy(page->start, page->original, PAGE);
}

void memory_reset(void)
{
	if (level == &booted)
		protect_written(PROT_READ | PROT_WRITE);
	level = &loaded;
	memory_revert();
}

void memory_mark_booted(void)
{
	protect_written(PROT_READ);
	booted.count = booted.copy_count = 0;
	level = &booted;
}

const struct ref_word *memory_changes(uint32_t *count)
{
	change_count = 0;
	for (const struct page *page = level->pages; page < level->pages + level->count; page++) {
		if (memcmp(page->start, page->original, PAGE) == 0)
			continue;
		if (change_count > MAX_CHANGES - PAGE_WORDS)
			abort();
		for (size_t line = 0; line < PAGE_WORDS; line += LINE_WORDS) {
			if (memcmp(page->start + line, page->original + line,
				   LINE_WORDS * sizeof(uint64_t)) == 0)
				continue;
			for (size_t i = line; i < line + LINE_WORDS; i++) {
				originals[change_count] = page->original[i];
				changes[change_count] =
					(struct ref_word){ (uintptr_t)&page->start[i],
							   page->start[i] };
				change_count += page->start[i] != page->original[i];
			}
		}
	}
	*count = change_count;
	return changes;
}

void memory_undo_changes(void)
{
	for (uint32_t i = 0; i < change_count; i++)
		*(uint64_t *)changes[i].address = originals[i];
}

void memory_cool(void)
{
	uint32_t kept = 0;

	for (struct page *page = booted.pages; page < booted.pages + booted.count; page++) {
		if (memcmp(page->start, page->original, PAGE) != 0)
			booted.pages[kept++] = *page;
		else
			protect(page->start, PROT_READ);
	}
	booted.count = kept;
}

uint64_t memory_original(uint64_t address)
{
	return find(level, address)->original[address % PAGE / sizeof(uint64_t)];
}

void memory_apply(const struct ref_word *words, uint32_t count)
{
	for (const struct ref_word *word = words; word < words + count; word++)
		*(uint64_t *)word->address = word->value;
}
