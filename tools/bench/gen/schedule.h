/* A random schedule, made one switch at a time so that memory does not depend on its length. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	COMM_SIZE = 16,
	DEFAULT_PRIO = 120,
	NS_PER_US = 1000,
};

/* The values are the kernel's, as sched_switch reports them. */
enum task_state {
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1 << 0,
	STATE_BLOCKED = 1 << 1,
	STATE_DEAD = 1 << 4,
	STATE_ZOMBIE = 1 << 5,
	STATE_IDLE_WORKER = 1 << 7,
	STATE_PREEMPTED = 1 << 8,
};

/* Equal plans give equal schedules, so a writer may go through one several times. */
struct plan {
	uint32_t switches;
	uint32_t cpus;
	uint32_t apps;
	uint32_t seed;
	bool churn;
};

struct task {
	char comm[COMM_SIZE]; /* padded with zeros */
	uint32_t pid;
};

struct task_switch {
	uint64_t ns;
	uint32_t cpu;
	struct task prev;
	struct task next;
	enum task_state prev_state;
	uint32_t heir; /* the pid that takes prev's name and place, or 0 if prev lives on */
};

struct totals {
	uint32_t switches;
	uint32_t exits;
	uint32_t user_changes; /* to a user task other than the CPU's last, its first excepted */
};

typedef struct schedule Schedule;

Schedule *schedule_new(const struct plan *plan);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

/* Fills in the next switch, or returns false after the last. */
bool schedule_next(Schedule *schedule, struct task_switch *event);
/* Of the switches given out so far. */
struct totals schedule_totals(const Schedule *schedule);

/* The tasks that exist at the start, idle tasks apart: a GArray of struct task. */
GArray *plan_first_tasks(const struct plan *plan);
