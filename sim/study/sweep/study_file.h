/* Reads a study file, which docs/studies.md describes, into the options of one sweep a workload. */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"

struct study_workload {
	char *name;
	bool is_scenario;
	GPtrArray *inputs;  /* its recordings, or its scenario */
	GPtrArray *options; /* each as --NAME=VALUE */
	GStrv threats;	    /* NULL for the default */
};

struct study {
	GPtrArray *workloads;
	char *baseline; /* or NULL */
};

/* The names that stand for no file. */
struct study_builtins {
	const struct builtin_file *studies;
	const struct builtin_file *traces;
	const struct builtin_file *scenarios;
};

/* Each workload comes with the options that all share. */
struct study *study_load(const char *id, const struct study_builtins *builtins, GError **error);
void study_free(struct study *study);

/* The arguments of a sweep of that workload alone, but for the threat model. */
GStrv study_workload_words(const struct study_workload *workload);
