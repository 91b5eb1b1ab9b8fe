#include "sim/setup/keep.h"

#include "sim/base/ledger.h"
#include "sim/base/text.h"
#include "sim/sched/run_report.h"
#include "sim/setup/builtins.h"
#include "sim/setup/choices.h"
#include "sim/setup/plugin.h"
#include "sim/setup/usage.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/replay_report.h"

static const struct builtin_file *const builtins[] = {
	[INPUT_TRACE] = builtin_traces,
	[INPUT_MACHINE] = builtin_machines,
	[INPUT_SCENARIO] = builtin_scenarios,
	[INPUT_PROFILE] = builtin_profiles,
	[INPUT_PLUGIN] = NULL,
};

char *input_hash(enum input_role role, const char *name)
{
	return builtin_or_file_hash(builtins[role], name);
}

/* The file may have been edited since it was read. */
static void add_input(struct entry *entry, enum input_role role, const char *name)
{
	const char *as_read = ledger_hash(name);

	entry_add_input(entry, role, name,
			as_read || !builtin_find(builtins[role], name) ? g_strdup(as_read)
								       : input_hash(role, name));
}

/* Without --db, so that the same run has the same command in every database. */
static char *command_text(enum command kind, const struct request *request)
{
	g_auto(GStrv) all =
		request->words ? g_strdupv((GStrv)request->words) : request_words(kind, request);
	g_autoptr(GPtrArray) words = g_ptr_array_new();

	for (char **command = all; *command; command++) {
		if (g_str_equal(*command, "--db") && command[1])
			command++;
		else if (!g_str_has_prefix(*command, "--db="))
			g_ptr_array_add(words, *command);
	}
	g_ptr_array_add(words, NULL);
	return text_command((char **)words->pdata);
}

static void add_option(struct entry *entry, const char *name, const char *value)
{
	g_string_append_printf(entry->options, " %s ", name);
	text_append_word(entry->options, value);
}

static bool store_entry(const struct entry *entry, const struct request *asked, GError **error)
{
	if (asked->also_into && !entry_store(entry, asked->also_into, error))
		return false;
	if (!asked->db)
		return true;

	struct store *store = store_open(asked->db, STORE_WRITE, error);
	const bool ok = store && entry_store(entry, store, error);

	store_close(store);
	return ok;
}

/* Adds what both commands have, stores the entry and clears it. */
static bool finish(struct entry *entry, const struct request *asked, const char *const *policies,
		   const GPtrArray *profiles, enum threat threat, GError **error)
{
	if (threat != THREAT_PROMISED)
		add_option(entry, "--threat", threat_names[threat]);
	for (const char *const *domain = asked->domains; domain && *domain; domain++)
		add_option(entry, "--domain", *domain);
	if (asked->from)
		add_option(entry, "--from", asked->from);
	if (asked->to)
		add_option(entry, "--to", asked->to);
	if (asked->seccomp_opts_in)
		g_string_append(entry->options, " --seccomp-opts-in");
	for (guint i = 0; i < profiles->len; i++)
		if (!((const struct profile *)profiles->pdata[i])->is_blank)
			add_input(entry, INPUT_PROFILE,
				  ((const struct profile *)profiles->pdata[i])->id);
	for (const char *const *path = policies; path && *path; path++) {
		if (!plugin_is_path(*path))
			continue;
		add_input(entry, INPUT_PLUGIN, *path);
		entry_name_plugin(entry, policy_name(*path));
	}
	for (const char *const *change = asked->changes; change && *change; change++)
		entry_add_parameter(entry, *change);
	if (asked->ibpb_cost) {
		g_autofree char *cost = g_strconcat(IBPB_COST "=", asked->ibpb_cost, NULL);

		entry_add_parameter(entry, cost);
	}

	const bool ok = store_entry(entry, asked, error);

	entry_clear(entry);
	if (!ok)
		g_prefix_error(error, "the result is not stored: ");
	return ok;
}

/* The breakdowns are stored as they are. As JSON they would take many times the replay's cost. */
static void add_result(struct entry *entry, const struct replay *replay)
{
	struct replay totals = *replay;
	struct known_shares *known = &entry->known_shares;

	entry->domains = replay->request->domains;
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (split_is_stored(split))
			entry->breakdowns[split] = g_steal_pointer(&totals.breakdowns[split]);
	replay_report_json(&totals, entry->json);
	known->rows = replay->request->row_count;
	for (uint32_t row = 0; row < known->rows; row++) {
		const struct row_verdict *verdict = &replay->verdicts[row];

		known->ibpb |= (rowset)is_known(verdict->barriers) << row;
		known->spec_ctrl_writes |= (rowset)verdict->writes_known << row;
		known->exposed_entries |= (rowset)is_known(verdict->exposure) << row;
	}
}

static void add_trace(struct entry *entry, const struct replay *replay)
{
	const struct replay_request *request = replay->request;
	const char *machine = request->machine->path;

	entry_add_input(entry, INPUT_TRACE, request->trace_path, reader_hash(request->reader));
	if (machine && !(replay->facts.machine && g_str_equal(machine, request->trace_path)))
		add_input(entry, INPUT_MACHINE, machine);
	for (guint i = 0; i < request->labels->len; i++) {
		const struct label *label = &g_array_index(request->labels, struct label, i);

		if (!label->domain)
			add_option(entry, label_option(label), label->argument);
	}
}

bool keep_replay(const struct request *asked, const struct replay *replay, GError **error)
{
	const struct replay_request *request = replay->request;
	struct entry entry;

	entry_init(&entry, "replay", ibpbsim_version);
	entry.command = command_text(COMMAND_REPLAY, asked);
	add_result(&entry, replay);
	add_trace(&entry, replay);
	for (uint32_t row = 0;
	     replay->series && trace_has_times(&replay->facts) && row < request->row_count; row++)
		entry_add_series(&entry, row, replay->series, row);
	return finish(&entry, asked, asked->policies, request->profiles, request->threat, error);
}

bool keep_run(const struct request *asked, const char *const *policies, const struct run *run,
	      const struct replay *replay, GError **error)
{
	struct entry entry;

	entry_init(&entry, "run", ibpbsim_version);
	entry.command = command_text(COMMAND_RUN, asked);
	run_report_json(run, entry.json);
	if (replay)
		add_trace(&entry, replay);
	else
		add_input(&entry, INPUT_SCENARIO, run->scenario->id);
	for (guint i = 0; i < run->rows->len; i++)
		entry_add_series(&entry, i, run_row(run, i)->result.series, 0);
	return finish(&entry, asked, policies, run->profiles, run_row(run, 0)->request.threat,
		      error);
}
