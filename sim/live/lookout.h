/*
 * Reads processes' traits from /proc. No event gives a command line, the file that an exec's path
 * has led to, or the cgroup that a process is born into. So while it records, ibpbsim keeps a
 * lookout, and writes what that sees into the trace as sightings.
 */
#pragma once

#include "sim/live/host.h"
#include "sim/machine/identity.h"

/* As a machine file has it, or NULL if /proc does not show it. */
char *trait_of_process(const char *root, const char *pid, enum trait trait);

struct lookout;

/* It takes the processes that exist now as known. */
struct lookout *lookout_new(const char *root, bool with_cmdlines);
void lookout_free(struct lookout *lookout);

/*
 * Calls `report` with a line for each thing that is new. It looks at a cgroup only once, since
 * events show any later move, and every look disturbs the workload that is being recorded.
 */
void lookout_sweep(struct lookout *lookout, void (*report)(void *data, const char *line),
		   void *data);
