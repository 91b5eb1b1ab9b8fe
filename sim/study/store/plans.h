/*
 * A study's plan says which commands make up each of its workloads. Its jobs are ordinary replays
 * and runs, which know nothing of it. So a study can be edited, and reuses whatever is stored.
 */
#pragma once

#include "sim/study/store/store.h"

struct planned {
	const char *name; /* of the workload */
	uint32_t place;	  /* of the workload in its study */
	char *command;
};

/* An empty array of them, which owns their commands. */
GArray *planned_new(void);

/* Replaces the study's earlier plan, and any other for one of its names. `baseline` may be NULL. */
bool plans_store(struct store *store, const char *study, const char *baseline,
		 const GArray *commands, GError **error);
