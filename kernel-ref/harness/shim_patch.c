/*
 * Applies the ALTERNATIVEs with the tree's own code. Until that is done, a barrier is silently a
 * row of NOPs. The tree's code takes milliseconds and a review boots thousands of times, so what it
 * makes of each site is remembered for each choice among that site's alternatives.
 */
#include <linux/mm.h>

#include <asm/alternative.h>
#include <asm/text-patching.h>

#include "shim.h"

enum {
	MAX_ALTERNATIVES = 8192,
	REMEMBERED = 6,
};

struct choice {
	uint32_t chosen; /* a bit for each of the site's alternatives, and one above those */
	uint8_t code[U8_MAX];
};

extern struct alt_instr alternatives_start[], alternatives_end[];
extern uint8_t return_thunk[] IF_PRESENT(__x86_return_thunk);

static struct choice choices[MAX_ALTERNATIVES][REMEMBERED] UNSAVED;

static uint8_t *site_of(struct alt_instr *alternative)
{
	return (uint8_t *)&alternative->instr_offset + alternative->instr_offset;
}

static bool applies(const struct alt_instr *alternative)
{
#ifdef ALT_FLAG_NOT
	const unsigned int feature = alternative->cpuid;
	const bool inverted = alternative->flags & ALT_FLAG_NOT;
#else
	const unsigned int feature = alternative->cpuid & ~ALTINSTR_FLAG_INV;
	const bool inverted = alternative->cpuid & ALTINSTR_FLAG_INV;
#endif

	return test_bit(feature, (unsigned long *)boot_cpu_data.x86_capability) != inverted;
}

static void patch_site(struct alt_instr *first, struct alt_instr *end)
{
	struct choice *choice = choices[first - alternatives_start];
	const struct choice *last = choice + REMEMBERED - 1;
	uint8_t *site = site_of(first);
	uint32_t chosen = 1;
	uint8_t size = 0;

	for (struct alt_instr *each = first; each < end; each++) {
		chosen = chosen << 1 | applies(each);
		size = max(size, each->instrlen);
		if (chosen & 1)
			runner_note_replacement(site,
						(uint8_t *)&each->repl_offset + each->repl_offset);
	}
	if (chosen == 1U << (end - first))
		return;
	while (choice < last && choice->chosen && choice->chosen != chosen)
		choice++;
	if (choice->chosen != chosen) {
		runner_poke(site, site, size);
		apply_alternatives(first, end);
		memcpy(choice->code, site, size);
		choice->chosen = chosen;
	}
	runner_poke(site, choice->code, size);
}

void shim_apply_alternatives(void)
{
	BUG_ON(alternatives_end - alternatives_start > MAX_ALTERNATIVES);
	shim_jump(text_poke_early, runner_poke);
	for (struct alt_instr *first = alternatives_start, *end; first < alternatives_end;
	     first = end) {
		for (end = first; end < alternatives_end && site_of(end) == site_of(first);)
			end++;
		/* No objtool has listed the returns, so they stay on the default thunk. */
		if (site_of(first) != return_thunk)
			patch_site(first, end);
	}
}
