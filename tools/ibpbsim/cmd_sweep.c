/* ibpbsim sweep */
#include "sim/base/text.h"
#include "sim/study/sweep/jobs.h"
#include "sim/setup/builtins.h"
#include "sim/setup/keep.h"
#include "tools/ibpbsim/progress.h"
#include "tools/ibpbsim/summarize.h"
#include "sim/setup/sweep_plan.h"

enum {
	MOST_AT_ONCE = 4096
};

struct sweep {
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
	if (!store_execute(sweep->store,
			   "CREATE TEMP TABLE done (command TEXT PRIMARY KEY, run INTEGER);"
			   "INSERT INTO done SELECT command, max(run) FROM latest WHERE version = "
			   ":version GROUP BY command",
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

		cli_remark("failed: %s: %s", command, failure + own_name);
		sweep->failed++;
	}
	progress_show((double)++sweep->ended / sweep->to_run);
}

static enum status sweep_into(const char *path, GPtrArray *jobs, uint32_t at_once,
			      enum format format, GString *out, GError **error)
{
	g_autoptr(GHashTable) hashes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree char *db_option = g_strconcat("--db=", path, NULL);
	struct sweep sweep = { store_open(path, STORE_WRITE, error), hashes, .to_run = 0 };
	const guint planned = jobs->len;
	bool ok = sweep.store && drop_done(&sweep, jobs, error);

	if (ok) {
		sweep.to_run = jobs->len;
		jobs_run(jobs, db_option, at_once, on_job_end, &sweep);
		cli_remark("Jobs: %u run, %u stored earlier, %u failed.",
			   sweep.to_run - sweep.failed, planned - sweep.to_run, sweep.failed);
		ok = summarize(sweep.store, format, out, error);
	}
	store_close(sweep.store);
	return ok && !sweep.failed ? STATUS_DONE : STATUS_BAD_INPUT;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct sweep_options options = { 0 };
	char *db = NULL;
	char *jobs_text = NULL;
	const GOptionEntry entries[] = {
		OPTION_DB(&db),
		OPTION_LIST("cpu", &options.profiles, "PROFILE", "A CPU: a name, a path, or 'all'"),
		OPTION_LIST("vary", &options.variations, "KEY=VALUES",
			    "Sweep " IBPB_COST
			    " or a key of --set, as in 'audio.period=1..16 ms by x2'"),
		OPTION_LIST("set", &options.changes, "KEY=VALUE",
			    "Change a line of every scenario"),
		OPTION_IBPB_COST(&options.ibpb_cost),
		OPTION_TEXT("seeds", &options.seeds, "N",
			    "Run each scenario with seeds 1 to N, or A..B"),
		OPTION_TEXT("shard", &options.shard, "I/N",
			    "Run only the Ith of N parts, counted from 1"),
		OPTION_TEXT("jobs", &jobs_text, "N",
			    "How many run at once (default: one for each core)"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, options.trace.entries, NULL };
	uint32_t at_once = g_get_num_processors();
	enum format format = FORMAT_TABLE;
	enum status status = STATUS_BAD_INPUT;
	g_autoptr(GPtrArray) jobs = NULL;

	trace_setup_init(&options.trace);
	if (cli_parse(command, argv, &options.common, tables, error) &&
	    ((db && options.common.operands) ||
	     fail(error, "sweep needs traces or scenarios, and --db, as in: %s",
		  command->example)) &&
	    cli_format(&options.common, &format, error) &&
	    cli_number("jobs", jobs_text, 1, MOST_AT_ONCE, &at_once, error) &&
	    (jobs = sweep_plan(&options, error)))
		status = sweep_into(db, jobs, at_once, format, out, error);
	common_options_clear(&options.common);
	trace_setup_clear(&options.trace);
	cli_free_values(entries);
	return status;
}

const struct command command_sweep = {
	.name = "sweep",
	.arguments = "TRACE|SCENARIO... --db FILE",
	.summary = "Replay or run many workloads, policies, CPUs, parameters and seeds.",
	.example =
		"ibpbsim sweep audio --vary 'audio.period=1..16 ms by x2' --seeds 5 --db audio.db",
	.run = run,
};
