/* What the Makefile generates, mostly from the data files in models and scenarios. */
#pragma once

#include "sim/base/builtin.h"

extern const struct builtin_file builtin_profiles[];
extern const struct builtin_file builtin_scenarios[];
extern const struct builtin_file builtin_figures[];
extern const struct builtin_file builtin_studies[];
extern const struct builtin_file builtin_headers[]; /* the plug-in's, for the lab */
extern const struct builtin_file builtin_traces[];
extern const struct builtin_file builtin_machines[]; /* under their traces' names */

/* The release, and the commit. */
extern const char ibpbsim_version[];
