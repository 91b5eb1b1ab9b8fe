/* What perf's own records say about tasks: who exists at the start, and with which traits. */
#pragma once

#include "sim/trace/binary/perf_file.h"
#include "sim/trace/binary/perf_records.h"

enum {
	RECORD_MMAP = 1,
	RECORD_COMM = 3,
	RECORD_FORK = 7,
	RECORD_MMAP2 = 10,
	RECORD_CGROUP = 19,
};

/* It starts zeroed. */
struct perf_tasks {
	struct listed_task forked; /* the last, whose name follows */
	guint leader;		   /* the place of the last process in the list, plus one */
	GHashTable *cgroups;	   /* paths by id, or NULL */
	GHashTable *last_cgroups;  /* paths by pid */
};

void perf_tasks_clear(struct perf_tasks *tasks);

/* Before its first sample, perf describes each task: a fork, a name, and a process's mappings. */
bool perf_tasks_list(struct perf_tasks *tasks, const struct perf_record *record,
		     struct trace_facts *facts, GError **error);

/* With --all-cgroups, perf names each cgroup once, and each sample has the id of its task's. */
void perf_tasks_add_cgroup(struct perf_tasks *tasks, const struct perf_record *record,
			   struct trace_facts *facts);

/* The cgroup of the process `pid`, if this sample of it shows another than the last. Else NULL. */
const char *perf_tasks_new_cgroup(struct perf_tasks *tasks, const struct sample_layout *layout,
				  const struct perf_record *sample, int32_t pid);
