/* Published figures, each with the run that should reproduce it. */
#pragma once

#include "sim/sched/run.h"

enum basis {
	BASIS_INPUT,
	BASIS_PREDICTED,
	BASIS_FITTED,
	BASIS_OUT_OF_MODEL,
};

/* Ends with NULL. */
extern const char *const basis_names[];

/* A number that is missing is NAN. */
struct figure {
	char *group;
	char *name;
	enum basis basis;
	char *source;
	char *note;
	char *unit;
	double published;
	char *tolerance;      /* as stated, or NULL */
	struct range allowed; /* what that comes to */
	char *run;	      /* the arguments of `ibpbsim run`, or NULL */
	char *against;	      /* those of a run to compare with, in percent; or NULL */
	char *measure;
	double simulated;
};

/* An array of struct figure. `id` is one of `builtins`, or a path. */
GPtrArray *figures_load(const char *id, const struct builtin_file *builtins, GError **error);

/* In percent of the published figure; NAN if that is itself a change in percent. */
double figure_error(const struct figure *figure);

bool figure_holds(const struct figure *figure);
