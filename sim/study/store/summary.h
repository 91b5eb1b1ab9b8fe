/* Reads a database's results, as means over seeds. */
#pragma once

#include "sim/study/store/store.h"
#include "sim/study/store/summary_report.h"

/* Whatever it returns, the summary must be cleared. */
bool summary_load(struct summary *summary, struct store *store, GError **error);
void summary_clear(struct summary *summary);
