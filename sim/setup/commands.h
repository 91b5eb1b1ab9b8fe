/*
 * One function for each command: it takes a request, checks it, builds the rows, and does the work.
 * None prints. A result's views lie beside its type, in the folder that computes it.
 */
#pragma once

#include "sim/explain/explanation.h"
#include "sim/live/calibrate_report.h"
#include "sim/sched/run.h"
#include "sim/setup/choices.h"
#include "sim/setup/rows.h"
#include "sim/study/store/summary.h"
#include "sim/verify/verify.h"

/* A trace that is open, with its machine and its rows. */
struct traced {
	struct machine *machine;
	struct traced_boot *boot;
	struct platform platform; /* on which rows other than `recorded` boot */
	GArray *rows;
	struct replay_request request;
	struct window window;
	struct replay *replay; /* NULL until it has been replayed */
};

/* Without --policy the rows are `recorded`, where the machine file allows, and `default_rows`. */
struct traced *traced_open(const struct request *request, const char *path,
			   const char *const *default_rows, GError **error);
void traced_free(struct traced *traced);

/* With --db, a result that could not be stored is returned all the same, and the error is set. */
struct traced *perform_replay(const struct request *request, GError **error);
struct run *perform_run(const struct request *request, GError **error);

struct traced *perform_inspect(const struct request *request, GError **error);

/* An array of struct figure, each with its simulated value. */
GPtrArray *perform_validate(const struct request *request, GError **error);

/* Whatever it returns, the result must be cleared. */
bool perform_calibrate(const struct request *request, struct calibrate_result *result,
		       GError **error);

/* Ends at --duration, when the command among the operands does, or at a signal such as SIGINT. */
bool perform_record(const struct request *request, GError **error);

struct verified {
	struct verify_request request;
	GPtrArray *remarks;
	struct verification *verification;
};

struct verified *perform_verify(const struct request *request, GError **error);
void verified_free(struct verified *verified);

/* Fills an explanation that has been initialised. `remarks` gets lines to show beside it. */
bool perform_explain(const struct request *request, struct explanation *explanation,
		     GString *remarks, GError **error);

/* The policies that a lab can teach; ends with NULL. */
extern const char *const lab_policy_names[];

/*
 * Appends sheets, keys or grades. A sheet that cannot be read gives a remark, and false at the end.
 */
bool perform_lab(const struct request *request, enum format format, GString *out, GError **error);

/*
 * Both fill a zeroed summary of the whole database, which must be cleared whatever they return. A
 * sweep counts the jobs that have failed, each of which has given a remark.
 */
bool perform_sweep(const struct request *request, struct summary *summary, uint32_t *failed,
		   GError **error);
bool perform_merge(const struct request *request, struct summary *summary, GError **error);

/* The same for one replay or run, whose notes become remarks. */
bool perform_summed_up(enum command command, const struct request *request, struct summary *summary,
		       GError **error);

/* Writes the figure, and returns its caption. `remarks` gets lines to show beside it. */
char *perform_plot(const struct request *request, GString *remarks, GError **error);

bool perform_report(const struct request *request, GError **error);
