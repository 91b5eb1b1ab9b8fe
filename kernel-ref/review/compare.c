#include "kernel-ref/review/compare.h"

#include "kernel-ref/harness/protocol.h"

static void boot_rows(struct mode_comparison *mode, const struct comparison_request *request,
		      const char *name)
{
	const struct booter *const booters[SEARCH_ROWS] = {
		[ROW_POLICY] = request->subject, [ROW_BASELINE] = request->reference
	};

	for (uint32_t board = 0; board < BOARD_COUNT; board++) {
		const struct hardware hardware = hardware_of(boards[board].cpu);
		g_autofree char *cmdline =
			g_strdup_printf("%s spectre_v2_user=%s", boards[board].cmdline, name);

		for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
			mode->request.kernels[board][row] =
				booters[row]->boot(booters[row], &hardware, cmdline);
			mode->swapped_request.kernels[board][SEARCH_ROWS - 1 - row] =
				mode->request.kernels[board][row];
		}
	}
}

static gboolean is_same_change(gconstpointer a, gconstpointer b)
{
	return same_change(a, b);
}

static GPtrArray *gather_changes(struct verification *verification)
{
	GPtrArray *changes = g_ptr_array_new();

	for (struct search *search = verification->searches;
	     search < verification->searches + SEARCHES; search++)
		for (uint32_t i = 0; i < search->change_count; i++)
			if (!g_ptr_array_find_with_equal_func(changes, &search->changes[i],
							      is_same_change, NULL))
				g_ptr_array_add(changes, &search->changes[i]);
	return changes;
}

/* A TSYNC that flags a thread too late takes three threads, of which two have filters. */
static void narrow(struct verify_request *request, bool is_seccomp_mode)
{
	request->threads = MIN(request->threads, NARROW_THREADS);
	request->processes = MIN(request->processes, NARROW_THREADS);
	request->forced = 0;
	request->filters_first = is_seccomp_mode;
}

/*
 * A breadth-first search reaches its own limit, after minutes, long before a counter has used up
 * the runner's blobs. Going round one loop of common moves does that in seconds.
 */
static void wear_out_counters(const struct kernel *kernel)
{
	static const enum move_kind loop[] = { MOVE_DISABLE, MOVE_SWITCH, MOVE_KERNEL_THREAD,
					       MOVE_DROP,    MOVE_SWITCH, MOVE_ENABLE,
					       MOVE_EXEC };
	struct world *world = world_new(&(struct engine_setup){ .kernels = { kernel }, .rows = 1 },
					BOARD_ONE_CPU);
	uint32_t running = 0;

	world_move(world, MOVE_FORK, 0, NULL);
	for (uint32_t i = 0; i < REF_BLOBS * G_N_ELEMENTS(loop); i++) {
		const enum move_kind kind = loop[i % G_N_ELEMENTS(loop)];

		running ^= kind == MOVE_SWITCH;
		world_move(world, kind, 0, kind == MOVE_SWITCH ? &world->tasks[running] : NULL);
	}
	world_free(world);
}

static bool is_void(const struct comparison_request *request)
{
	return request->is_void(request->subject) || request->is_void(request->reference);
}

static void compare_mode(struct mode_comparison *mode, const struct comparison_request *request,
			 uint32_t index)
{
	const bool is_seccomp_mode = g_str_equal(mode_names[index], "seccomp");

	remark(request->progress, "searching with spectre_v2_user=%s", mode_names[index]);
	mode->request = request->wide;
	/* A filter is the way to opt in there. */
	mode->request.seccomp_opts_in |= is_seccomp_mode;
	if (!(request->wide_modes >> index & 1)) {
		narrow(&mode->request, is_seccomp_mode);
		mode->request.smt_tasks = 1;
	}
	mode->swapped_request = mode->request;
	mode->swapped_request.sets_luck_apart = false;
	narrow(&mode->swapped_request, is_seccomp_mode);
	boot_rows(mode, request, mode_names[index]);
	wear_out_counters(&mode->request.kernels[BOARD_ONE_CPU][ROW_POLICY]);
	mode->verification = verify_run(&mode->request);
	mode->changes = gather_changes(mode->verification);
	if (request->seeks_removed && mode->changes->len && !is_void(request))
		mode->swapped = verify_run(&mode->swapped_request);
}

struct comparison *comparison_run(const struct comparison_request *request)
{
	struct comparison *comparison = g_new0(struct comparison, 1);

	remark(request->progress, "asking the fixed questions");
	comparison->subject_answers = answers_of(request->subject, request->walks);
	comparison->reference_answers = answers_of(request->reference, request->walks);
	for (guint i = 0; i < comparison->subject_answers->len; i++)
		comparison->changed_answers +=
			answer_first_difference(comparison->subject_answers->pdata[i],
						comparison->reference_answers->pdata[i]) >= 0;
	comparison->complete = true;
	for (uint32_t i = 0; i < MODES && !is_void(request); i++) {
		struct mode_comparison *mode = &comparison->modes[i];

		compare_mode(mode, request, i);
		comparison->complete &=
			mode->verification->complete && (!mode->swapped || mode->swapped->complete);
	}
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (uint32_t i = 0; i < MODES; i++) {
		verification_free(comparison->modes[i].verification);
		verification_free(comparison->modes[i].swapped);
		g_clear_pointer(&comparison->modes[i].changes, g_ptr_array_unref);
	}
	g_ptr_array_unref(comparison->subject_answers);
	g_ptr_array_unref(comparison->reference_answers);
	g_free(comparison);
}

bool comparison_differs(const struct comparison *comparison)
{
	bool differs = comparison->changed_answers > 0;

	for (uint32_t i = 0; i < MODES; i++)
		differs |= comparison->modes[i].changes->len > 0;
	return differs;
}
