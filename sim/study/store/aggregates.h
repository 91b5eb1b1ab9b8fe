/* The statistics that SQLite lacks, as aggregate functions. Each skips rows that hold a NULL. */
#pragma once

#include <sqlite3.h>

/*
 * margin(x) is half the width of the mean's 95% interval. ratio_interval_over_runs(part, whole) and
 * ratio_interval_over_time(part, whole) are as in sim/base/statistics.h, and give '[low, high]'.
 */
void aggregates_define(sqlite3 *db);
