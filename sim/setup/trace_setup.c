/* Opens a trace with its machine file and its rows; and the commands replay and inspect. */
#include "sim/base/spelling.h"
#include "sim/setup/builtins.h"
#include "sim/setup/caveats.h"
#include "sim/setup/commands.h"
#include "sim/setup/keep.h"
#include "sim/setup/plugin.h"
#include "sim/trace/adopt.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/inspect_report.h"
#include "sim/trace/replay/listings.h"

#define ONE_TRACE "trace, or - for standard input"

void traced_free(struct traced *traced)
{
	if (!traced)
		return;
	replay_free(traced->replay);
	reader_close(traced->request.reader);
	g_free(traced->boot);
	machine_free(traced->machine);
	g_array_unref(traced->request.caveats);
	g_array_unref(traced->request.labels);
	g_ptr_array_unref(traced->request.domains);
	g_ptr_array_unref(traced->request.profiles);
	g_ptr_array_unref(traced->request.remarks);
	g_array_unref(traced->rows);
	g_free(traced);
}

/* A machine file may come with a stranger's trace, so it cannot name a plug-in. */
static const struct ibpb_policy *traced_policy(const struct machine *machine, GError **error)
{
	if (!machine->policy)
		return machine->ibpb_mode_prctl == NO_MODE_PRCTL ? &policy_prctl : &policy_rfc_v2;
	if (!plugin_is_path(machine->policy))
		return choose_policy(machine->policy, WORDS(NULL), error);
	fail(error, "policy in [kernel] takes a built-in policy's name, not '%s'", machine->policy);
	return NULL;
}

static bool add_rows(struct traced *traced, const struct request *request,
		     const char *const *default_rows, GError **error)
{
	struct replay_request *replay = &traced->request;
	const struct traced_boot *boot = traced->boot = traced_boot_new(traced->machine);
	const struct ibpb_policy *policy = traced_policy(traced->machine, error);

	if (!policy)
		return false;

	const struct kernel recorded = platform_boot(&boot->recorded, policy, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (boot->describes_kernel)
		g_strv_builder_add(builder, "recorded");
	g_strv_builder_addv(builder,
			    (const char **)(request->boots ? WORDS("prctl") : default_rows));

	g_auto(GStrv) defaults = g_strv_builder_end(builder);
	const struct lineup lineup = {
		request->policies ? request->policies : (const char *const *)defaults,
		request->boots,
		.has_floor = true,
		.has_recorded = true,
		.recorded = boot->describes_kernel ? &boot->recorded : NULL,
		.recorded_policy = policy,
	};

	traced->platform = request->boots ? boot->fresh : boot->open;
	if (!choose_kernel(request->kernel, &traced->platform.version, error) ||
	    !rows_add(traced->rows, &traced->platform, &lineup, replay->remarks, error))
		return false;
	replay->early_exit_event = boot->version.early_exit_event;
	replay->has_sheaves = boot->version.has_sheaves;
	replay->traced_seccomp_mode =
		boot->describes_kernel && seccomp_flags_tasks(&recorded.config);
	replay->kernel_version = traced->platform.version->name;
	replay->rows = (const struct row *)traced->rows->data;
	replay->row_count = traced->rows->len;
	if (!rows_fit_engine(traced->rows, error))
		return false;
	caveats_of_machine(boot, traced->platform.version, replay);
	return true;
}

/* --machine comes first, then what the trace holds itself, then the file beside it. */
static struct machine *find_machine(const struct request *request, const char *trace_path,
				    const struct reader *reader, GError **error)
{
	const struct builtin_file *builtin = builtin_find(builtin_machines, trace_path);
	const char *own = reader_facts(reader)->machine;
	const char *inside = builtin && !own ? builtin->text : own;

	if (request->machine)
		return machine_amended(request->machine, NULL, request->changes, error);
	if (inside)
		return machine_amended(trace_path, inside, request->changes, error);

	g_autofree char *beside =
		g_str_equal(trace_path, "-") ? NULL : machine_path_beside(trace_path);

	return machine_amended(beside, NULL, request->changes, error);
}

static struct reader *open_trace(const char *path, bool hashed, GError **error)
{
	const struct origin origin = { path, builtin_find(builtin_traces, path), hashed };
	g_autoptr(GError) cause = NULL;
	struct reader *reader = reader_open(&origin, &cause);

	if (!reader) {
		g_autofree const char **names = builtin_names(builtin_traces);
		g_autofree char *hint = spelling_hint(path, names);

		fail(error, "%s%s", cause->message,
		     g_file_test(path, G_FILE_TEST_EXISTS) ? "" : hint);
	}
	return reader;
}

static bool add_label(GArray *labels, struct label label, const char *pattern, GError **error)
{
	if (!pattern_parse(pattern, &label.pattern, error))
		return false;
	g_array_append_val(labels, label);
	return true;
}

static bool add_labels(const struct request *request, struct replay_request *replay, GError **error)
{
	for (uint32_t role = 0; role < ROLE_COUNT; role++)
		for (const char *const *text = request->labels[role]; text && *text; text++)
			if (!add_label(replay->labels, (struct label){ role, .argument = *text },
				       *text, error))
				return false;
	for (const char *const *text = request->domains; text && *text; text++) {
		struct label label = { .argument = *text };
		const char *pattern = NULL;

		if (!domain_from_option(replay->domains, *text, &label.domain, &pattern, error) ||
		    !add_label(replay->labels, label, pattern, error))
			return false;
	}
	return true;
}

struct traced *traced_open(const struct request *request, const char *path,
			   const char *const *default_rows, GError **error)
{
	struct traced *traced = g_new0(struct traced, 1);
	struct replay_request *replay = &traced->request;

	traced->rows = rows_new();
	*replay = (struct replay_request){
		.trace_path = path,
		.on_progress = request->on_progress,
		.labels = g_array_new(FALSE, FALSE, sizeof(struct label)),
		.domains = domains_new(),
		.seccomp_opts_in = request->seccomp_opts_in,
		.profiles = profiles_new(),
		.caveats = caveats_new(),
		.remarks = g_ptr_array_new_with_free_func(g_free),
	};
	if (add_labels(request, replay, error) &&
	    (replay->reader = open_trace(path, request->db != NULL, error)) &&
	    (replay->machine = traced->machine =
		     find_machine(request, path, replay->reader, error))) {
		machine_adopt(traced->machine, reader_facts(replay->reader));
		if (choose_threat(request, &replay->threat, error) &&
		    add_rows(traced, request, default_rows, error))
			return traced;
	}
	traced_free(traced);
	return NULL;
}

struct traced *perform_inspect(const struct request *request, GError **error)
{
	static const char *const rows[INSPECTED_ROWS + 1] = { [INSPECTED_ON] = "on",
							      [INSPECTED_PRCTL] = "prctl",
							      [INSPECTED_SECCOMP] = "seccomp",
							      [INSPECTED_RFC] = "rfc-v2" };
	struct request fixed = *request;

	fixed.policies = rows;

	struct traced *traced = request_has_operand(COMMAND_INSPECT, request, ONE_TRACE, error)
					? traced_open(&fixed, request->operands[0], rows, error)
					: NULL;

	if (!traced)
		return NULL;
	traced->request.splits[SPLIT_PROCESS] = traced->request.with_roster = true;
	if (!(traced->replay = replay_run(&traced->request, error)))
		g_clear_pointer(&traced, traced_free);
	return traced;
}

/* --ibpb-cost without --cpu makes a profile of that one figure. */
static bool add_profiles(const struct request *request, GPtrArray *profiles, GError **error)
{
	g_auto(GStrv) ids = choose_profiles(request->profiles);
	const guint count = ids ? g_strv_length(ids) : request->ibpb_cost != NULL;

	for (guint i = 0; i < count; i++) {
		struct profile *profile = profile_load(
			ids ? ids[i] : NULL, builtin_profiles,
			(struct profile_changes){ .ibpb_cost = request->ibpb_cost }, error);

		if (!profile)
			return false;
		g_ptr_array_add(profiles, profile);
	}
	return true;
}

static bool choose_splits(const char *const *names, bool splits[SPLIT_COUNT], GError **error)
{
	for (guint split; names && *names; names++) {
		if (!choose("breakdown", *names, split_names, &split, error))
			return false;
		splits[split] = true;
	}
	return true;
}

static bool open_listings(const struct request *request, struct replay_request *replay,
			  struct listings **listings, GError **error)
{
	if (!request->decisions && !request->exposures)
		return true;
	replay->observer = listings_observe;
	replay->observer_data = *listings =
		listings_open(request->decisions, request->exposures, replay, error);
	return *listings != NULL;
}

static bool replay_and_keep(struct traced *traced, const struct request *request, GError **error)
{
	struct replay_request *replay = &traced->request;
	struct listings *listings = NULL;
	bool shown[SPLIT_COUNT] = { false };

	if (!add_profiles(request, replay->profiles, error) ||
	    !choose_splits(request->splits, shown, error) ||
	    !choose_window(request, &traced->window, error) ||
	    !open_listings(request, replay, &listings, error))
		return false;
	replay->counts_window = request_has_window(request);
	replay->window = replay->counts_window ? &traced->window : NULL;
	caveats_of_profiles(traced->boot, traced->platform.version, replay);
	/* A database gets every breakdown, whichever are shown. */
	replay->with_series = request_keeps_result(request);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		replay->splits[split] = shown[split] || (request->db && split_is_stored(split));

	const bool ok = (traced->replay = replay_run(replay, error)) &&
			(!listings || listings_commit(listings, error));

	listings_free(listings);
	for (uint32_t row = 0; ok && request->exposures && row < replay->row_count; row++)
		if (traced->replay->verdicts[row].exposure == ACCURACY_UNKNOWN)
			remark(request->on_remark,
			       "The exposure under %s is unknown, so its lines in %s rest on "
			       "guesses.",
			       replay->rows[row].name, request->exposures);
	if (ok && request_keeps_result(request))
		keep_replay(request, traced->replay, error);
	for (uint32_t split = 0; ok && split < SPLIT_COUNT; split++)
		if (!shown[split])
			g_clear_pointer(&traced->replay->breakdowns[split], breakdown_free);
	return ok;
}

struct traced *perform_replay(const struct request *request, GError **error)
{
	if (!request_has_operand(COMMAND_REPLAY, request, ONE_TRACE, error) ||
	    (request->db && !store_check(request->db, STORE_WRITE, error)))
		return NULL;

	struct traced *traced = traced_open(request, request->operands[0],
					    default_policies_for(request->domains), error);

	if (traced && !replay_and_keep(traced, request, error))
		g_clear_pointer(&traced, traced_free);
	return traced;
}
