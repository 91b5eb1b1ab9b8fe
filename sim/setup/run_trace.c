#include "sim/setup/run_trace.h"

#include <stdio.h>

#include "sim/base/spelling.h"
#include "sim/base/text.h"
#include "sim/sched/traced/workload.h"
#include "sim/setup/builtins.h"
#include "sim/setup/caveats.h"

static bool head_matches(const char *path, const char *pattern)
{
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	char head[BUFSIZ] = "";

	if (file) {
		head[fread(head, 1, sizeof(head) - 1, file)] = '\0';
		fclose(file);
	}
	return g_regex_match_simple(pattern, head,
				    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

bool names_scenario(const char *id)
{
	if (builtin_find(builtin_scenarios, id) || g_str_has_suffix(id, ".scenario"))
		return true;

	g_autofree const char **names = builtin_names(builtin_scenarios);
	g_autofree char *hint = spelling_hint(id, names);

	/* Then run says which was meant. */
	if (*hint && !g_file_test(id, G_FILE_TEST_EXISTS))
		return true;
	return head_matches(id, "^(\xef\xbb\xbf)?\\s*\\[\\s*(scenario|machine|task)\\b");
}

bool names_trace(const char *id)
{
	if (names_scenario(id))
		return false;
	/* No trace is empty, in UTF-16, or like a scenario with mistyped or missing sections. */
	return builtin_find(builtin_traces, id) ||
	       !head_matches(id, "\\A\\s*\\z|\\A(\xff\xfe|\xfe\xff)|\\A(\\s*[#;].*)*\\s*(\\[[a-z "
				 "]+|(?!cpus=)[a-z_]+ *=)");
}

/* The changes to the machine file, or the others. */
static GStrv changes_of(const struct request *request, bool to_machine_file)
{
	g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();

	for (const char *const *change = request->changes; change && *change; change++)
		if (machine_has_section(*change) == to_machine_file)
			g_strv_builder_add(chosen, *change);
	return g_strv_builder_end(chosen);
}

/* An emulator's times have nothing of a real barrier's cost in them. */
static bool has_tolls(const struct request *request, const struct traced *traced)
{
	return (request->profiles || request->ibpb_cost) && traced->boot->describes_kernel &&
	       !traced->machine->emulated;
}

/* Labels take the place of the tasks' own requests, and the traced kernel obeyed those. */
static bool take_tolls(struct workload *workload, const struct request *request, GError **error)
{
	const struct request unlabelled = { .machine = request->machine,
					    .changes = request->changes,
					    .policies = WORDS("recorded"),
					    .on_progress = request->on_progress };
	struct traced *traced = traced_open(&unlabelled, request->operands[0], WORDS(NULL), error);
	const bool ok = traced && workload_take_tolls(workload, &traced->request, error);

	traced_free(traced);
	return ok;
}

struct scenario *run_trace_import(const struct request *request, struct traced **traced,
				  GError **error)
{
	g_auto(GStrv) file_changes = changes_of(request, true);
	g_auto(GStrv) other_changes = changes_of(request, false);
	struct request replayed = *request;

	if (request->trace || request->seed) {
		fail(error, "--%s needs a scenario, and %s is a trace",
		     request->trace ? "trace" : "seed", request->operands[0]);
		return NULL;
	}

	struct workload *workload = workload_new();

	replayed.changes = *file_changes ? (const char *const *)file_changes : NULL;
	*traced = traced_open(&replayed, request->operands[0],
			      default_policies_for(request->domains), error);
	if (*traced && (!has_tolls(request, *traced) || take_tolls(workload, &replayed, error)) &&
	    ((*traced)->replay = workload_import(workload, &(*traced)->request, error)))
		return scenario_of_trace(request->operands[0], workload, other_changes, error);
	workload_free(workload);
	return NULL;
}

static void note(struct run *run, bool applies, const char *text)
{
	if (applies)
		texts_add_once(run->notes, g_strdup(text));
}

static void note_workload(struct run *run, const struct request *request,
			  const struct traced *traced)
{
	const struct workload *workload = run->scenario->workload;
	g_autofree char *sleeps = text_quantity(workload->sleeps, "sleep", "sleeps");
	g_autofree char *timed = text_count(workload->timed_sleeps);
	g_autofree char *unexplained = text_count(workload->unexplained_sleeps);

	g_ptr_array_add(
		run->notes,
		g_strdup_printf(
			"Every figure is an estimate. A trace shows who waits for whom only where "
			"a task slept, and a task is taken to do the same work however late it "
			"runs. Of %s, %s ended by a timer or a device rather than by another task, "
			"and those keep their length.",
			sleeps, timed));
	if (workload->unexplained_sleeps)
		g_ptr_array_add(run->notes,
				g_strdup_printf("Sleeps whose wake-up is missing from the trace: "
						"%s. They keep their length too.",
						unexplained));
	for (guint i = 0; i < run->rows->len; i++)
		note(run, !simulation_follows_trace(&run_row(run, i)->request),
		     "Since the machine's cores or time slice are given, ibpbsim's own scheduler "
		     "places the "
		     "tasks. It knows their real-time priorities, but not their affinities, nice "
		     "values or cgroups.");
	note(run, workload->has_hotplug,
	     "The trace takes a CPU offline, and the simulation leaves it idle instead.");
	note(run, traced->machine->emulated,
	     "The times are an emulator's, so a real machine would lose a larger share of its "
	     "time.");
	note(run, has_tolls(request, traced),
	     "The traced kernel's own mitigations are taken out of the traced times at the "
	     "profile's prices, so the profile should be that of the traced machine.");
	note(run, run->profiles->len && !traced->boot->describes_kernel,
	     "Nothing says which mitigations the traced kernel had, so their cost stays in the "
	     "traced times; pass --machine.");
}

/* What replay could not tell of a row, a simulation of the same trace cannot either. */
static void note_replay(struct run *run, const struct replay *replay)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();

	for (uint32_t row = 0; row < replay->request->row_count; row++)
		if (!is_known(replay->verdicts[row].barriers))
			g_ptr_array_add(unknown, replay->request->rows[row].name);
	if (unknown->len) {
		g_ptr_array_add(unknown, NULL);

		g_autofree char *names = text_list((const char *const *)unknown->pdata);

		g_ptr_array_add(
			run->notes,
			g_strdup_printf(
				"The trace cannot give the barriers of %s, which %s left out.",
				names, unknown->len > 2 ? "are" : "is"));
	}
	for (guint i = 0; i < replay->notes->len; i++)
		note(run, true, g_array_index(replay->notes, struct note, i).text);
}

static void note_profiles(struct run *run, struct traced *traced)
{
	struct replay_request priced = traced->request;
	g_autoptr(GArray) caveats = priced.caveats = caveats_new();

	priced.profiles = run->profiles;
	caveats_of_profiles(traced->boot, traced->platform.version, &priced);
	for (guint i = 0; i < caveats->len; i++)
		note(run, true, g_array_index(caveats, struct caveat, i).text);
}

/* A replay's floor is a count alone. Here it takes time, on top of a kernel that does nothing. */
static bool kernel_under_floor(const struct traced *traced, struct kernel *kernel, GError **error)
{
	const struct lineup lineup = { WORDS("floor"), .has_floor = true,
				       .floor_has_kernel = true };
	g_autoptr(GArray) rows = rows_new();
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);

	if (!rows_add(rows, &traced->platform, &lineup, remarks, error))
		return false;
	*kernel = g_array_index(rows, struct row, 0).kernel;
	return true;
}

static bool add_rows_on(struct run *run, struct simulation_request shared,
			const struct traced *traced, GError **error)
{
	for (guint i = 0; i < traced->rows->len; i++) {
		const struct row *row = &g_array_index(traced->rows, struct row, i);
		const struct row_verdict *verdict = &traced->replay->verdicts[i];

		if (!is_known(verdict->barriers))
			continue;
		shared.kernel = row->kernel;
		shared.with_floor = row->is_floor;
		if (row->is_floor && !kernel_under_floor(traced, &shared.kernel, error))
			return false;
		g_array_append_val(run->rows,
				   ((struct run_row){ g_strdup(row->name),
						      g_strdup(row_options(row)), .request = shared,
						      .exposure_is_unknown = verdict->exposure ==
									     ACCURACY_UNKNOWN }));
	}
	return true;
}

static bool fail_for_want_of_rows(const struct replay *replay, GError **error)
{
	const struct note *reason = NULL;

	/* No later note is about a row that is unknown already. */
	for (guint i = 0; i < replay->notes->len; i++)
		if (g_array_index(replay->notes, struct note, i).barriers & 1)
			reason = &g_array_index(replay->notes, struct note, i);
	return fail(error, "%s cannot give the barriers of %s. %s", replay->request->trace_path,
		    replay->request->rows[0].name, reason ? reason->text : "");
}

bool run_trace_add_rows(struct run *run, const struct request *request, struct traced *traced,
			GError **error)
{
	struct simulation_request shared = { run->scenario,
					     .threat = traced->request.threat,
					     .seccomp_opts_in = request->seccomp_opts_in,
					     .with_series = request_keeps_result(request),
					     .ghz = run->scenario->ghz,
					     .seed = 1 };

	run->kernel_version = traced->request.kernel_version;
	for (guint i = 0; i < MAX(run->profiles->len, 1); i++) {
		shared.profile = shared.traced_profile =
			run->profiles->len ? run->profiles->pdata[i] : NULL;
		if (!add_rows_on(run, shared, traced, error))
			return false;
	}
	if (!run->rows->len)
		return fail_for_want_of_rows(traced->replay, error);
	note_workload(run, request, traced);
	note_replay(run, traced->replay);
	note_profiles(run, traced);
	return true;
}
