#include "sim/verify/verify.h"

#include "sim/verify/host_key.h"

const struct rfc_case rfc_cases[RFC_CASES] = {
	{ ROLE_SANDBOX, ROLE_PLAIN },
	{ ROLE_PLAIN, ROLE_PROTECT },
	{ ROLE_PROTECT, ROLE_PLAIN },
	{ ROLE_PLAIN, ROLE_SANDBOX },
};

static struct engine_setup setup_for(const struct verify_request *request, enum board board)
{
	return (struct engine_setup){
		.kernels = { &request->kernels[board][ROW_POLICY],
			     &request->kernels[board][ROW_BASELINE] },
		.rows = SEARCH_ROWS,
		.threat = request->threat,
		.seccomp_opts_in = request->seccomp_opts_in,
	};
}

static rowset barriers_between(const struct engine_setup *setup, enum role from, enum role to,
			       enum interlude interlude)
{
	static const char *const interludes[INTERLUDE_COUNT] = { "", ">kthread", ">idle, drop" };
	g_autofree char *text = g_strdup_printf("A=%s, B=%s, %s, >B", role_names[from],
						role_names[to], interludes[interlude]);
	struct world *world = world_new(setup, BOARD_ONE_CPU);
	struct sequence sequence;
	bool played = sequence_parse(text, &sequence, NULL);
	rowset barriers = 0;

	for (guint i = 0; played && i < sequence.moves->len; i++) {
		played = world_play(world, &g_array_index(sequence.moves, struct move, i), NULL);
		barriers |= world->effects[0].barriers;
	}
	g_assert(played);
	sequence_clear(&sequence);
	world_free(world);
	return barriers;
}

static void fill_table(struct verification *verification)
{
	const struct engine_setup setup = setup_for(verification->request, BOARD_ONE_CPU);

	for (uint32_t from = 0; from < ROLE_COUNT; from++) {
		for (uint32_t to = 0; to < ROLE_COUNT; to++) {
			struct cell *cell = &verification->table[from][to];

			cell->required = training_is_forbidden(setup.threat, from, to);
			for (uint32_t interlude = 0; interlude < INTERLUDE_COUNT; interlude++) {
				const rowset barriers =
					barriers_between(&setup, from, to, interlude);

				cell->ibpb[interlude] = barriers >> ROW_POLICY & 1;
				cell->baseline_ibpb[interlude] = barriers >> ROW_BASELINE & 1;
			}
		}
	}
}

const struct sequence *verification_witness(const struct verification *verification, enum gap gap,
					    enum blame blame)
{
	const struct sequence *best = NULL;

	for (const struct search *search = verification->searches;
	     search < verification->searches + verification->search_count; search++) {
		const struct sequence *sequence = blame == BLAME_FRESH	? &search->fresh[gap]
						  : blame == BLAME_LUCK ? &search->lucky[gap]
									: &search->shared[gap];

		if (sequence->moves && (!best || (sequence->board == best->board &&
						  sequence->moves->len < best->moves->len)))
			best = sequence;
	}
	return best;
}

static void collect(struct verification *verification, bool shared)
{
	for (uint32_t gap = 0; gap < GAP_COUNT; gap++) {
		const struct violation violation = {
			&gap_kinds[gap], shared,
			verification_witness(verification, gap, shared ? BLAME_SHARED : BLAME_FRESH)
		};

		if (violation.sequence)
			verification->violations[verification->violation_count++] = violation;
	}
}

/*
 * Force and filters multiply the states of each thread by up to four. So by default the widest
 * search does without them, and they get searches with fewer tasks. Domains multiply
 * them again, so beside those only the second search has the RFC's modes.
 */
static void plan_searches(struct verification *verification)
{
	const struct verify_request *request = verification->request;
	const uint32_t fewer = request->threads - 1;
	const uint32_t pair = request->smt_tasks;
	const uint32_t one = MIN(MAX(request->forced, 1), pair);
	const bool widened = request->forced > 0;
	const uint32_t hosted = CLAMP(fewer, 2, HOST_MAX_THREADS);
	/* It is const because GCC 12 at -O3 has dropped stores into it that a loop made. */
	const struct bounds plan[ALL_SEARCHES] = {
		{ "one CPU", BOARD_ONE_CPU, request->processes, request->threads,
		  MIN(request->forced, request->threads), .spec_allow = widened },
		{ "one CPU, with force and seccomp", BOARD_ONE_CPU,
		  MIN(MAX(request->processes - 1, 2), fewer), fewer, fewer, .spec_allow = widened },
		{ "two SMT siblings, retpolines", BOARD_SMT, pair, pair, pair,
		  .spec_allow = widened },
		{ "two SMT siblings, legacy IBRS", BOARD_SMT_IBRS, pair, pair, one,
		  .spec_allow = true },
		{ "two SMT siblings, eIBRS", BOARD_SMT_EIBRS, pair, pair, one, .spec_allow = true },
		{ "VMs on two CPUs, Intel VMX", BOARD_VMX, 2, hosted, .vcpus = 2 },
		{ "VMs on two CPUs, AMD SVM", BOARD_SVM, 2, hosted, .vcpus = 2 },
		{ "BPF JIT on two CPUs, eIBRS", BOARD_JIT, 1, 1, .programs = 2 },
	};

	verification->search_count = request->searches_hosts ? ALL_SEARCHES : SEARCHES;
	for (uint32_t i = 0; i < verification->search_count; i++) {
		struct bounds *bounds = &verification->searches[i].bounds;
		const bool of_tasks = !board_is_host(plan[i].board);

		*bounds = plan[i];
		bounds->reuse = request->reuse && of_tasks;
		bounds->domains = request->threat == THREAT_DOMAINS && of_tasks;
		bounds->no_modes = bounds->domains && i != 1;
		bounds->max_states = request->max_states;
		bounds->sets_luck_apart = request->sets_luck_apart;
	}
	if (request->filters_first) {
		verification->searches[0].bounds.forced = 2;
		verification->searches[0].bounds.no_modes = true;
	}
}

static void run_search(void *data, uint32_t index, gauge *done)
{
	struct verification *verification = data;
	struct search *search = &verification->searches[index];
	struct bounds bounds = search->bounds;
	const struct engine_setup setup = setup_for(verification->request, bounds.board);

	bounds.done = done;
	search_run(search, &setup, &bounds);
	search->bounds.done = NULL;
}

struct verify_request verify_defaults(void)
{
	/* A state takes about 60 bytes. */
	return (struct verify_request){
		.processes = 3, .threads = 4, .smt_tasks = 2, .max_states = 8000000
	};
}

struct verification *verify_run(const struct verify_request *request)
{
	struct verification *verification = g_new0(struct verification, 1);
	verification->request = request;
	verification->complete = true;
	fill_table(verification);
	plan_searches(verification);
	work_in_parallel(verification->search_count, run_search, verification,
			 request->on_progress);
	for (uint32_t i = 0; i < verification->search_count; i++)
		verification->complete &= verification->searches[i].complete;
	collect(verification, false);
	verification->new_count = verification->violation_count;
	collect(verification, true);
	return verification;
}

void verification_free(struct verification *verification)
{
	if (!verification)
		return;
	for (uint32_t i = 0; i < verification->search_count; i++)
		search_clear(&verification->searches[i]);
	g_free(verification);
}
