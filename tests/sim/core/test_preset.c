/* A preset stands for requests, so a policy must make the same of both. */
#include "sim/verify/verify.h"
#include "tests/support/command.h"
#include "tests/support/rig.h"

enum {
	MARK = IBPB_FIRST_OWN_FLAG
};

/* Counts a thread's own requests in pfa, and marks the thread once it is flagged. */
static void mark_at_request(struct ibpb_call *call, enum ibpb_event event)
{
	if (event != IBPB_EVENT_REQUEST || !call->current)
		return;
	call->thread->pfa += 2 * MARK;
	if (call->thread->tif & IBPB_SPEC_IB)
		call->thread->pfa |= MARK;
	call->cpu->own++;
	call->barrier = true;
}

static void flush_for_the_marked(struct ibpb_call *call)
{
	call->barrier = call->thread->pfa & MARK;
}

static const struct ibpb_policy marking = { .abi = IBPB_POLICY_ABI,
					    .name = "marking",
					    .switch_mm = flush_for_the_marked,
					    .after = mark_at_request };

Test(preset, the_after_hook_makes_the_same_of_a_label_as_of_its_requests)
{
	static const struct {
		struct preset preset;
		const char *requests;
		uint32_t count;
	} cases[] = {
		{ { .indirect_branch = IBPB_PR_DISABLE }, "DISABLE", 1 },
		{ { .seccomp = true, .spec_allow = true }, "seccomp-allow", 1 },
		{ { IBPB_PR_FORCE_DISABLE, IBPB_PR_DISABLE, IBPB_MODE_PROTECT, true, false },
		  "protect FORCE ssb-disable seccomp",
		  4 },
	};
	const struct rig_setup setup = { .policies = { &marking } };

	for_each_case(each, cases) {
		g_autoptr(Rig) asked = rig_new(setup, formatted("A %s", each->requests));
		g_autoptr(Rig) labelled = rig_new(setup, "A");
		struct task *task = rig_task(labelled, "A");

		rig_step(
			labelled,
			(struct step){ .kind = STEP_PRESET, .task = task, .preset = each->preset });
		expect_equal(task->flags->pfa / (2 * MARK), each->count, "%s", each->requests);
		expect_equal(task->flags->pfa, rig_task(asked, "A")->flags->pfa, "%s",
			     each->requests);
		expect_equal(task->flags->tif, rig_task(asked, "A")->flags->tif, "%s",
			     each->requests);
		expect_equal(labelled->engine->cpus[0].rows[0].own, each->count, "%s",
			     each->requests);
	}
}

Test(preset, a_label_issues_no_barrier_and_leaves_other_tasks_cpus_alone)
{
	g_autoptr(Rig) rig = rig_new((struct rig_setup){ .policies = { &marking } }, "A V");

	expect_equal(rig->counts[0].ibpb[CAUSE_SWITCH], 1, "only the switch to V");
	expect_equal(rig->engine->cpus[0].rows[0].own, 0, "V was not running when labelled");
}

Test(preset, the_role_table_shows_what_the_after_hook_has_done)
{
	g_autofree struct verify_request *request = g_new(struct verify_request, 1);

	*request = verify_defaults();
	request->max_states = 1;
	for (uint32_t board = 0; board < BOARD_COUNT; board++)
		for (uint32_t row = 0; row < SEARCH_ROWS; row++)
			request->kernels[board][row] =
				rig_boot(&marking, &linux_6_1, BOARD_HARDWARE(board), "");

	struct verification *verification = verify_run(request);

	for (uint32_t to = 0; to < ROLE_COUNT; to++)
		expect_equal(verification->table[ROLE_PLAIN][to].ibpb[INTERLUDE_NONE],
			     to != ROLE_PLAIN, "plain to %s", role_names[to]);
	verification_free(verification);
}
