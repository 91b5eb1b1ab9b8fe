/* Each writes the plan's schedule to standard output, and returns that schedule's totals. */
#pragma once

#include "tools/bench/gen/schedule.h"

struct totals write_ftrace(const struct plan *plan);
/* Standard output must be seekable. */
struct totals write_dat(const struct plan *plan);
struct totals write_perf(const struct plan *plan);
struct totals write_perf_pipe(const struct plan *plan);
/* The worst case for a reader that sorts: all of one CPU, then the next, and no round ends. */
struct totals write_perf_one_round(const struct plan *plan);
/* With compact_sched, which is Perfetto's default; and with a message for each switch. */
struct totals write_perfetto(const struct plan *plan);
struct totals write_perfetto_plain(const struct plan *plan);
