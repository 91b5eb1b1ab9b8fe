#include "sim/trace/replay/listings.h"

#include "sim/base/csv.h"
#include "sim/base/draft.h"

static const struct output_kind decisions_kind = { "list of decisions",
						   .start = "policy,time_ns,cpu,cause," };
static const struct output_kind exposures_kind = { "list of exposures",
						   .start = "policy,time_ns,cpu,victim," };

/* A task as it was when it ran, since it may be gone by the time that it is named. */
struct runner {
	party party;
	int32_t tid;
	int32_t pid;
	enum role role;
	ibpb_domain domain;
	struct name name;
};

/* Whoever a victim is, the last trainer that is foreign to it is one of these two. */
struct last_trainers {
	struct runner latest;
	struct runner before; /* the latest of any other party */
};

struct listings {
	const struct replay_request *request;
	GPtrArray *drafts;
	struct draft *decisions;
	struct draft *exposures;
	GString *line;
	struct last_trainers trainers[MAX_CPUS][TRAINERS_COUNT];
};

static bool open_one(struct listings *listings, const char *path, const struct output_kind *kind,
		     const char *more_columns, struct draft **draft, GError **error)
{
	if (!path)
		return true;
	if (g_str_equal(path, "-"))
		return fail(error, "a %s needs a file, as the report goes to standard output",
			    kind->name);
	*draft = drafts_open(listings->drafts, path, kind, error);
	if (*draft)
		fprintf((*draft)->file, "%s%s\n", kind->start, more_columns);
	return *draft != NULL;
}

struct listings *listings_open(const char *decisions_path, const char *exposures_path,
			       const struct replay_request *request, GError **error)
{
	struct listings *listings = g_new0(struct listings, 1);

	listings->request = request;
	listings->drafts = drafts_new();
	listings->line = g_string_new(NULL);
	if (!open_one(listings, decisions_path, &decisions_kind, "tid,name,reason",
		      &listings->decisions, error) ||
	    !open_one(listings, exposures_path, &exposures_kind,
		      "victim_tid,victim_pid,victim_role,victim_domain,"
		      "trainer,trainer_tid,trainer_pid,trainer_role,trainer_domain",
		      &listings->exposures, error))
		g_clear_pointer(&listings, listings_free);
	return listings;
}

static GString *begin_line(struct listings *listings, const struct step *step, uint32_t row)
{
	GString *line = g_string_truncate(listings->line, 0);

	csv_text(line, listings->request->rows[row].name);
	csv_count_if(line, true, step->time_ns);
	csv_count_if(line, true, step->cpu);
	return line;
}

static void list_decisions(struct listings *listings, const struct engine *engine,
			   const struct step *step, const struct outcome *outcome)
{
	for_each_row(row, outcome->barriers) {
		GString *line = begin_line(listings, step, row);

		csv_text(line, cause_names[outcome->cause]);
		csv_count_if(line, true, (uint64_t)outcome->task->tid);
		csv_text(line, outcome->task->name.text);
		csv_text(line, engine_reason(engine, step, outcome, row));
		csv_end_line(line);
		fputs(line->str, listings->decisions->file);
	}
}

static void add_runner(GString *line, const struct runner *runner, const GPtrArray *domains)
{
	csv_text(line, runner->name.text);
	csv_count_if(line, true, (uint64_t)runner->tid);
	csv_count_if(line, true, (uint64_t)runner->pid);
	csv_text(line, role_names[runner->role]);
	csv_text(line, runner->domain ? domain_name(domains, runner->domain) : "");
}

static void note_trainer(struct last_trainers *trainers, const struct runner *runner)
{
	if (trainers->latest.party != runner->party)
		trainers->before = trainers->latest;
	trainers->latest = *runner;
}

static void list_exposures(struct listings *listings, const struct engine *engine,
			   const struct step *step, rowset rows)
{
	const struct task *task = engine->cpus[step->cpu].current;
	const enum threat threat = engine->setup.threat;

	if (task->mm == IBPB_MM_NONE)
		return;

	const struct runner runner = { party_of(threat, task), task->tid,    task->process->pid,
				       role_of(task->intent),  task->domain, task->name };
	struct last_trainers *by_class = listings->trainers[step->cpu];
	const struct last_trainers *forbidden = &by_class[forbidden_trainers(threat, runner.role)];

	for_each_row(row, rows) {
		GString *line = begin_line(listings, step, row);

		add_runner(line, &runner, listings->request->domains);
		add_runner(line,
			   forbidden->latest.party == runner.party ? &forbidden->before
								   : &forbidden->latest,
			   listings->request->domains);
		csv_end_line(line);
		fputs(line->str, listings->exposures->file);
	}
	note_trainer(&by_class[TRAINERS_ALL], &runner);
	if (runner.role & ROLE_SANDBOX)
		note_trainer(&by_class[TRAINERS_SANDBOXES], &runner);
}

void listings_observe(void *data, const struct engine *engine, const struct step *step,
		      const struct outcome *outcome)
{
	struct listings *listings = data;
	const struct window *window = listings->request->window;
	const bool counted = !window || window_counts(window, step->time_ns);

	if (listings->decisions && counted)
		list_decisions(listings, engine, step, outcome);
	if (listings->exposures)
		list_exposures(listings, engine, step, counted ? outcome->entered_exposure : 0);
}

bool listings_commit(struct listings *listings, GError **error)
{
	return drafts_commit(listings->drafts, error);
}

void listings_free(struct listings *listings)
{
	if (!listings)
		return;
	g_ptr_array_unref(listings->drafts);
	g_string_free(listings->line, TRUE);
	g_free(listings);
}
