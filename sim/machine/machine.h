/* The machine file: the state of a traced machine when tracing began. */
#pragma once

#include <string.h>

#include "sim/machine/flaws.h"
#include "sim/machine/identity.h"
#include "sim/machine/microarchitecture.h"

/* A fact about a task that the file may or may not give. */
enum task_fact {
	FACT_INDIRECT_BRANCH = 1 << 0,
	FACT_SECCOMP = 1 << 1,
	FACT_MODE = 1 << 2,
	FACT_STORE_BYPASS = 1 << 3,
};

struct machine_task {
	int32_t tid;
	int32_t tgid; /* 0 until [tasks] names the task */
	bool kernel;
	bool kind_unknown;  /* whether it is a kernel thread */
	uint32_t known;	    /* enum task_fact */
	bool flags_unknown; /* of its seccomp filter */
	struct preset preset;
	struct name name;
	struct identity identity; /* of its process */
};

enum {
	NO_MODE_PRCTL = 0,
	MAX_LIVE_TASKS = 1 << 20,
};

struct flaw_line {
	char *text;
	struct flaw_reading reading;
};

/* A string is NULL where the file is silent. */
struct machine {
	char *path;
	bool is_amended;   /* by --set */
	GPtrArray *unread; /* the pasted lines that could not be read, each with its number */

	char *release;
	char *cmdline;
	struct flaw_line flaws[FLAWS];
	uint32_t ibpb_mode_prctl;
	char *policy; /* that a patched kernel runs, by its built-in name */

	char *architecture;
	char *vendor;
	char *flags; /* those of /proc/cpuinfo, without the spaces, since a line may break anywhere
		      */
	uint32_t cpuid_family; /* or 0 */
	uint32_t cpuid_model;
	const struct microarchitecture *microarchitecture;
	bool family_is_amended;
	struct hardware features;	/* only those that are ... */
	struct hardware features_given; /* ... true here */
	bool emulated;
	GArray *first_sibling;	   /* int32_t by CPU: the first of its core, or NO_CPU */
	uint32_t threads_per_core; /* or 0 */
	bool smt;

	bool traced_prctl; /* the event was enabled, even if it never fired */
	bool traced_seccomp;
	bool traced_jit;
	bool traced_traits[TRAITS]; /* changes to it were traced, even if there were none */
	uint32_t unsettled;	    /* tasks that changed while they were being listed */
	bool simulated;		    /* the trace is a scenario's, and has every event there is */
	GPtrArray *tasks;	    /* struct machine_task, in the file's order */
	GStringChunk *traits;
};

/* A machine of which nothing is known. */
struct machine *machine_new(void);

/*
 * `text` is the file's content, or NULL to read it from `path`. Both are NULL if there is no file.
 * `changes`, which may be NULL, are each SECTION.KEY=VALUE, and replace what the file says.
 */
struct machine *machine_amended(const char *path, const char *text, const char *const *changes,
				GError **error);
struct machine *machine_read(const char *path, const char *text, GError **error);
void machine_free(struct machine *machine);

/* Whether a change names one of a machine file's sections. */
bool machine_has_section(const char *change);

/* Sets first_sibling and smt from a list such as "0,4;1,5". */
bool machine_read_cores(struct machine *machine, const char *value, GError **error);

/* The existing NAME.machine for a trace called NAME.txt, NAME.txt.zst and so on, or NULL. */
char *machine_path_beside(const char *trace_path);

/* The family that is named, or else the one that CPUID's numbers give, or NULL. */
const struct microarchitecture *machine_family(const struct machine *machine);

/* What shows that its CPU is not an x86 of Intel or AMD, or NULL if nothing does. */
const char *machine_foreign_sign(const struct machine *machine);

/* For how many user tasks the file gives a fact. */
uint32_t machine_tasks_showing(const struct machine *machine, enum task_fact fact);

/* A kernel has a line for each flaw that it knows. Nobody gives these two but with all the rest. */
static inline bool machine_lists_all_flaws(const struct machine *machine)
{
	return machine->flaws[FLAW_SPECTRE_V1].text && machine->flaws[FLAW_MELTDOWN].text;
}

static inline bool machine_has_flag(const struct machine *machine, const char *flag)
{
	return machine->flags && strstr(machine->flags, flag);
}

/* Whether the flaw's line makes any of these claims. Only spectre_v2 is read in part. */
static inline bool machine_claims(const struct machine *machine, uint32_t flaw, uint64_t claims)
{
	const struct flaw_reading *reading = &machine->flaws[flaw].reading;

	return (reading->is_whole || flaw == FLAW_SPECTRE_V2) && (reading->claims & claims);
}

/* Whether the flaw has a line, and all of it is known. */
static inline bool machine_shows(const struct machine *machine, uint32_t flaw)
{
	return machine->flaws[flaw].reading.is_whole;
}
