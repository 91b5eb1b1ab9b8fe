/* Child processes that stay on one CPU, and the time that they take. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>
#include <time.h>

#include "sim/base/error.h"

/* The CPU that the caller is on. With `taskset`, that is the user's choice. */
uint32_t pinned_choose_cpu(void);

/* A `process` of 0 is the caller. Sets errno if it fails. */
bool pinned_keep_on(pid_t process, uint32_t cpu);

/*
 * Like fork(), but the child is on that CPU, has that scheduling policy, and is killed if the
 * caller dies.
 */
pid_t pinned_fork(uint32_t cpu, int policy);

/* Kills and reaps such a child, and returns what it used. Any `child` below 1 used nothing. */
struct rusage pinned_end(pid_t child);

double clock_ns(clockid_t clock);
double rusage_cpu_ns(const struct rusage *usage);
double rusage_switches(const struct rusage *usage);
