/* Reads a database's results, as means over seeds. */
#pragma once

#include "sim/report/summary_report.h"
#include "sim/store/store.h"

/* Whatever it returns, the summary must be cleared. */
bool summary_load(struct summary *summary, struct store *store, GError **error);
void summary_clear(struct summary *summary);
