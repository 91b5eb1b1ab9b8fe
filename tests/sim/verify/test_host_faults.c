/* Faults planted in the model of Linux, which the searches of a host must find unaided. */
#include "models/linux.h"
#include "sim/verify/search.h"
#include "tests/support/rig.h"

typedef void (*step_function)(const struct kernel *kernel, const struct step *step,
			      struct exchange *exchange);

static void flush_only_the_allocating_cpu(const struct kernel *kernel, const struct step *step,
					  struct exchange *exchange)
{
	linux_step(kernel, step, exchange);
	if (step->kind == STEP_JIT_FLUSH && step->cpu != step->value)
		exchange->call.barrier = false;
}

static void leave_a_pack_clean_at_an_ebpf_free(const struct kernel *kernel, const struct step *step,
					       struct exchange *exchange)
{
	const bool was_dirty = exchange->jit->packs[0].dirty;

	linux_step(kernel, step, exchange);
	if (step->kind == STEP_JIT_FREE && !step->image->classic)
		exchange->jit->packs[0].dirty = was_dirty;
}

static void forget_the_guest_at_a_switch(const struct kernel *kernel, const struct step *step,
					 struct exchange *exchange)
{
	linux_step(kernel, step, exchange);
	if (step->kind == STEP_SWITCH)
		exchange->host->ibpb_exit_to_user = false;
}

static void trust_a_vcpu_that_has_not_migrated(const struct kernel *kernel, const struct step *step,
					       struct exchange *exchange)
{
	linux_step(kernel, step, exchange);
	if (step->kind == STEP_VCPU_LOAD && !step->which)
		exchange->call.barrier = false;
}

/* The fault must open that gap alone, by a sequence of `length` moves. */
static void expect_found(step_function fault, struct bounds bounds, enum gap expected, guint length)
{
	const struct kernel sound =
		rig_boot(&policy_prctl, &linux_6_1, BOARD_HARDWARE(bounds.board), "");
	struct kernel faulty = sound;
	struct search search;

	faulty.step = fault;
	faulty.has_switch_cases = false;
	bounds.max_states = UINT32_MAX;
	search_run(&search,
		   &(struct engine_setup){ .kernels = { &faulty, &sound }, .rows = SEARCH_ROWS },
		   &bounds);
	cr_expect(search.complete);
	for (uint32_t gap = 0; gap < GAP_COUNT; gap++) {
		const GArray *moves = search.fresh[gap].moves;

		expect_equal(moves ? moves->len : 0, gap == expected ? length : 0, "%s",
			     gap_kinds[gap].id);
		cr_expect(!search.shared[gap].moves, "%s is shared", gap_kinds[gap].id);
	}
	search_clear(&search);
}

static const struct bounds jit = {
	.board = BOARD_JIT, .processes = 1, .threads = 1, .programs = 2
};
static const struct bounds vms = { .board = BOARD_SVM, .processes = 1, .threads = 2, .vcpus = 2 };

/* load, cpu1:run, free, load, cpu1:run */
Test(host_faults, a_jit_flush_that_spares_other_cpus_is_found)
{
	expect_found(flush_only_the_allocating_cpu, jit, GAP_JIT_REUSE, 5);
}

/* load(eBPF), run, free, load(classic), run */
Test(host_faults, an_ebpf_free_that_leaves_its_pack_clean_is_found)
{
	expect_found(leave_a_pack_clean_at_an_ebpf_free, jit, GAP_JIT_REUSE, 5);
}

/* thread, KVM_RUN, >A1 */
Test(host_faults, a_vmscape_bit_that_a_switch_clears_is_found)
{
	expect_found(forget_the_guest_at_a_switch, vms, GAP_GUEST_TO_USER, 3);
}

/*
 * The second guest's first run follows a return to user mode, which flushes. So the first must
 * run again: thread, KVM_RUN, >A1, KVM_RUN, >A0, KVM_RUN
 */
Test(host_faults, a_load_that_flushes_only_after_a_migration_is_found)
{
	expect_found(trust_a_vcpu_that_has_not_migrated, vms, GAP_GUEST_TO_GUEST, 6);
}
