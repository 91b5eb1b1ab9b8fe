/* The commands sweep and merge, which fill a database and sum it up. */
#include <inttypes.h>

#include "sim/base/ledger.h"
#include "sim/base/text.h"
#include "sim/setup/builtins.h"
#include "sim/setup/commands.h"
#include "sim/setup/keep.h"
#include "sim/setup/sweep_plan.h"
#include "sim/study/store/plans.h"
#include "sim/study/sweep/jobs.h"
#include "sim/study/sweep/study_file.h"

enum {
	MOST_AT_ONCE = 4096
};

struct sweep {
	const struct request *request;
	struct store *store;
	GHashTable *hashes; /* by role and name, as a long trace takes a while */
	uint32_t to_run;
	uint32_t ended;
	uint32_t failed;
};

static bool is_unchanged(struct sweep *sweep, const struct table *inputs, uint32_t row)
{
	const char *name = table_text(inputs, row, "name");
	char *key = g_strjoin(" ", table_text(inputs, row, "role"), name, NULL);
	guint role = INPUT_PLUGIN;
	gpointer hash = NULL;

	choose("role", table_text(inputs, row, "role"), input_role_names, &role, NULL);
	if (g_hash_table_lookup_extended(sweep->hashes, key, NULL, &hash))
		g_free(key);
	else
		g_hash_table_insert(sweep->hashes, key, hash = input_hash(role, name));
	return g_strcmp0(hash, table_text(inputs, row, "sha256")) == 0;
}

/* A trace comes first among its run's inputs, and any machine file next. */
static bool has_gained_machine(const struct table *inputs)
{
	const bool had_none =
		g_str_equal(table_text(inputs, 0, "role"), input_role_names[INPUT_TRACE]) &&
		(inputs->rows == 1 ||
		 !g_str_equal(table_text(inputs, 1, "role"), input_role_names[INPUT_MACHINE]));
	g_autofree char *beside =
		had_none ? machine_path_beside(table_text(inputs, 0, "name")) : NULL;

	return beside != NULL;
}

/* A job is done if it has a result that counts, of this version and the inputs as they are now. */
static bool drop_done(struct sweep *sweep, GPtrArray *jobs, GError **error)
{
	if (!store_execute(
		    sweep->store,
		    "CREATE TEMP TABLE done (command TEXT PRIMARY KEY, run INTEGER);"
		    "INSERT INTO done SELECT command, run FROM (SELECT command, run, max(stored_at)"
		    " FROM latest WHERE version = :version GROUP BY command)",
		    BIND({ ":version", ibpbsim_version }), error))
		return false;
	for (guint i = jobs->len; i-- > 0;) {
		g_autofree char *command = text_command(jobs->pdata[i]);
		g_autoptr(Table) inputs =
			store_query(sweep->store,
				    "SELECT * FROM inputs WHERE run = (SELECT run FROM done WHERE "
				    "command = :command) ORDER BY rowid",
				    BIND({ ":command", command }), error);

		if (!inputs)
			return false;

		bool is_done = inputs->rows > 0 && !has_gained_machine(inputs);

		for (uint32_t row = 0; is_done && row < inputs->rows; row++)
			is_done = is_unchanged(sweep, inputs, row);
		if (is_done)
			g_ptr_array_remove_index(jobs, i);
	}
	return true;
}

static void on_job_end(void *data, char *const *job, const char *failure)
{
	struct sweep *sweep = data;

	if (failure) {
		g_autofree char *command = text_command(job);
		const size_t own_name =
			g_str_has_prefix(failure, REMARK_PREFIX) ? strlen(REMARK_PREFIX) : 0;

		remark(sweep->request->on_remark, "failed: %s: %s", command, failure + own_name);
		sweep->failed++;
	}
	if (sweep->request->on_progress)
		sweep->request->on_progress((double)++sweep->ended / sweep->to_run);
}

static const char *baseline_of(const struct request *request, const struct sweep_plan *plan)
{
	return request->baseline || !plan->study ? request->baseline : plan->study->baseline;
}

/* The plan is stored first, so that the workloads of a sweep that is killed have their names. */
static bool carry_out(struct sweep *sweep, const struct sweep_plan *plan, uint32_t at_once,
		      GError **error)
{
	const struct request *request = sweep->request;
	g_autofree char *db_option = g_strconcat("--db=", request->db, NULL);
	const guint planned = plan->jobs->len;

	if ((plan->study && !plans_store(sweep->store, request->study, baseline_of(request, plan),
					 plan->commands, error)) ||
	    !drop_done(sweep, plan->jobs, error))
		return false;
	sweep->to_run = plan->jobs->len;
	jobs_run(plan->jobs, db_option, at_once, on_job_end, sweep);
	remark(request->on_remark, "Jobs: %u run, %u stored earlier, %u failed.",
	       sweep->to_run - sweep->failed, planned - sweep->to_run, sweep->failed);
	return true;
}

bool perform_sweep(const struct request *request, struct summary *summary, uint32_t *failed,
		   GError **error)
{
	uint32_t at_once = g_get_num_processors();
	struct sweep_plan plan;

	if (!request->db || !(request->operands || request->study))
		return fail(error, "sweep needs traces, scenarios or --study, and --db, as in: %s",
			    usages[COMMAND_SWEEP].example);
	if (!choose_number("jobs", request->jobs, 1, MOST_AT_ONCE, &at_once, error))
		return false;

	g_autoptr(GHashTable) hashes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct sweep sweep = { request, .hashes = hashes };
	const bool ok =
		sweep_plan(request, &plan, error) &&
		(sweep.store = store_open(request->db, STORE_WRITE, error)) &&
		carry_out(&sweep, &plan, at_once, error) &&
		/* The baseline's jobs may all be in other shards. */
		summary_prepare(sweep.store, request->shard ? NULL : baseline_of(request, &plan),
				error) &&
		summary_load(summary, sweep.store, request->study, error);

	sweep_plan_clear(&plan);
	store_close(sweep.store);
	*failed = sweep.failed;
	return ok;
}

bool perform_summed_up(enum command command, const struct request *request, struct summary *summary,
		       GError **error)
{
	struct request kept = *request;
	g_autoptr(GError) cause = NULL;
	g_autoptr(Table) notes = NULL;

	if (request->splits)
		return fail(error, "--format %s holds one table, so it takes no --by",
			    request->format);
	if (!(kept.also_into = store_open_temporary(error)))
		return false;
	if (command == COMMAND_REPLAY)
		traced_free(perform_replay(&kept, &cause));
	else
		run_free(perform_run(&kept, &cause));

	const bool ok =
		(!cause || fail(error, "%s", cause->message)) &&
		summary_prepare(kept.also_into, NULL, error) &&
		summary_load(summary, kept.also_into, NULL, error) &&
		(notes = store_query(kept.also_into, "SELECT text FROM notes", NULL, error));

	for (uint32_t row = 0; ok && row < notes->rows; row++)
		remark(request->on_remark, "%s", table_text(notes, row, "text"));
	store_close(kept.also_into);
	return ok;
}

bool perform_merge(const struct request *request, struct summary *summary, GError **error)
{
	const char *const *others = request->operands;

	if (!request_has_output(COMMAND_MERGE, request, error))
		return false;
	if (!others)
		return fail(error, "merge needs databases to read, as in: %s",
			    usages[COMMAND_MERGE].example);
	for (const char *const *other = others; *other; other++)
		if (!store_check(*other, STORE_READ, error))
			return false;

	struct store *store = store_open(request->output, STORE_WRITE, error);
	uint64_t added = 0;
	bool ok = store != NULL;

	for (; ok && *others; others++)
		ok = is_same_file(request->output, *others) ||
		     store_merge(store, *others, &added, error);
	if (ok)
		remark(request->on_remark, "Runs added to %s: %" PRIu64 ".", request->output,
		       added);
	ok = ok && summary_prepare(store, request->baseline, error) &&
	     summary_load(summary, store, NULL, error);
	store_close(store);
	return ok;
}
