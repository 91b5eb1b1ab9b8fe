/* The flush at JIT allocation, at each stage of its series. */
#include <string.h>

#include "tests/support/rig.h"

enum {
	CHUNK = 64,
	PACK = 2 << 20,
	STAGES = 6,
};

struct load {
	char letter;
	bool classic;
	uint32_t size;
};

static const struct load loads[] = {
	{ 'c', true, CHUNK },
	{ 'e', false, CHUNK },
	/* Fills the first pack, in which the kernel's own filter has one chunk. */
	{ 'F', false, PACK - CHUNK },
	{ 'O', true, PACK + 1 },
};

/*
 * Each letter of the script loads a program, and a digit frees the one that was loaded at that
 * position. Returns the script with '!' for each letter that flushes, and '.' for all else.
 */
static char *flushes_of(Rig *rig, const char *script)
{
	g_autofree struct jit_image *images = g_new0(struct jit_image, strlen(script));
	char *flushes = g_strdup(script);

	for (size_t at = 0; script[at]; at++) {
		struct step step = { .kind = STEP_JIT_ALLOC, .image = &images[at] };

		for (size_t i = 0; i < G_N_ELEMENTS(loads); i++)
			if (loads[i].letter == script[at])
				images[at] = (struct jit_image){ .size = loads[i].size,
								 .classic = loads[i].classic };
		if (g_ascii_isdigit(script[at]))
			step = (struct step){ .kind = STEP_JIT_FREE,
					      .image = &images[script[at] - '0'] };
		rig_play(rig, "|");
		rig_step(rig, step);
		flushes[at] = rig->counts[0].ibpb[CAUSE_BPF] ? '!' : '.';
	}
	return flushes;
}

static void expect_flushes(struct rig_setup setup, const char *script, const char *expected)
{
	g_autoptr(Rig) rig = rig_new(setup, "A");
	g_autofree char *flushes = flushes_of(rig, script);

	cr_expect_str_eq(flushes, expected, "'%s', %s: %s, not %s", setup.cmdline, script, flushes,
			 expected);
}

/* `expected` has a word for each stage. */
static void expect_by_stage(const char *script, const char *expected)
{
	g_auto(GStrv) words = g_strsplit(expected, " ", -1);

	cr_assert(g_strv_length(words) == STAGES);
	for (uint32_t stage = 1; stage <= STAGES; stage++) {
		g_autofree char *cmdline = g_strdup_printf("ibpbsim.bpf_stage=%u", stage);

		expect_flushes(
			(struct rig_setup){ .hardware = &rig_intel_eibrs, .cmdline = cmdline },
			script, words[stage - 1]);
	}
}

Test(jit, in_one_pack_each_stage_up_to_the_fourth_flushes_less)
{
	expect_by_stage("ce0cc", "..... !!.!! !..!! ...!. ...!. ...!.");
}

Test(jit, an_ebpf_free_dirties_the_pack_and_an_ebpf_load_does_not_clean_it)
{
	expect_by_stage("e0ec", ".... !.!! ...! ...! ...! ...!");
}

Test(jit, a_new_pack_is_dirty_and_an_empty_one_is_released)
{
	expect_by_stage("Fcc", "... !!! .!! .!. .!. .!.");
	/* The second pack is made, cleaned, released and made again. */
	expect_by_stage("Fc1c", ".... !!.! .!.! .!.! .!.! .!.!");
}

/* After "Fc0" the first pack is dirty and nearly empty, and the second is clean. */
Test(jit, from_stage_five_a_classic_program_goes_to_a_clean_pack)
{
	expect_by_stage("Fc0c", ".... !!.! .!.! .!.! .!.. .!..");
}

/*
 * After "Fee0" both packs are dirty. A c flushes, and freeing an e dirties the second alone.
 * Stage 5 puts the next e into the first pack, whose free leaves no pack clean. Stage 6 does not.
 */
Test(jit, at_stage_six_ebpf_keeps_out_of_the_clean_pack)
{
	expect_by_stage("Fee0c1e6c", "......... !!!.!.!.! ....!...! ....!...! ....!...! ....!....");
}

Test(jit, one_flush_cleans_every_pack)
{
	/* The first c flushes for the first pack. F fills that, and the last c takes the second. */
	expect_flushes((struct rig_setup){ .hardware = &rig_intel_eibrs, .cmdline = "" }, "Fe0c3Fc",
		       "...!...");
}

Test(jit, a_program_larger_than_a_pack_never_flushes_and_dirties_nothing)
{
	expect_by_stage("O0c", "... ..! ..! ... ... ...");
}

Test(jit, the_flush_needs_a_mode_without_retpolines_and_no_user_mode)
{
	static const struct {
		struct rig_setup setup;
		const char *flushes;
	} cases[] = {
		{ { .hardware = &rig_intel_eibrs, .cmdline = "spectre_v2_user=off" }, "..!" },
		{ { .hardware = &rig_intel_retbleed, .cmdline = "spectre_v2=ibrs" }, "..!" },
		{ { .hardware = &rig_amd, .cmdline = "spectre_v2=retpoline,lfence" }, "..!" },
		{ { .hardware = &rig_amd, .cmdline = "spectre_v2=retpoline" }, "..." },
		{ { .hardware = &rig_intel_eibrs, .cmdline = "spectre_v2=eibrs,retpoline" },
		  "..." },
		{ { .hardware = &rig_intel_eibrs, .cmdline = "spectre_v2=off" }, "..." },
		{ { .hardware = &rig_intel_eibrs, .cmdline = "", .version = &linux_5_12 }, "..." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_flushes(cases[i].setup, "c0c", cases[i].flushes);
}

Test(jit, a_flush_reaches_every_online_cpu_and_leaves_the_token_and_the_vmscape_bit)
{
	g_autoptr(Rig) rig = rig_new(
		(struct rig_setup){ .hardware = &rig_intel_eibrs, .cmdline = "vmscape=force" },
		"cpu3 offline cpu2 V KVM_RUN vm-entry vm-exit cpu0 A");

	g_free(flushes_of(rig, "c0c"));
	expect_equal(rig->counts[0].ibpb[CAUSE_BPF], 3, "two busy CPUs and an idle one");
	expect_equal(rig->counts[0].extras[EXTRA_IPI], 2, "all but the caller's");
	rig_play(rig, "cpu2 B return");
	expect_equal(rig->counts[0].hook, 1, "V is left");
	expect_equal(rig->counts[0].ibpb[CAUSE_USER_RETURN], 1, "after V's guest");
}
