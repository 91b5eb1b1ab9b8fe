/* Reads a database's results, as means over seeds and over a workload's recordings. */
#pragma once

#include "sim/study/store/store.h"
#include "sim/study/store/summary_report.h"

/* Makes the tables of summary.sql, once, after any writing. `baseline` may be NULL. */
bool summary_prepare(struct store *store, const char *baseline, GError **error);

/* Of one study, or with NULL of all results. Whatever it returns, the summary must be cleared. */
bool summary_load(struct summary *summary, struct store *store, const char *study, GError **error);
void summary_clear(struct summary *summary);
