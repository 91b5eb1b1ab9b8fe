/* The machine file: the state of a traced machine when tracing began. */
#pragma once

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
};

enum {
	NO_MODE_PRCTL = 0,
	MAX_LIVE_TASKS = 1 << 20,
};

/* A string is NULL where the file is silent. */
struct machine {
	char *path;
	char *release;
	char *cmdline;
	char *spectre_v2;
	char *spec_store_bypass;
	char *vmscape;
	uint32_t ibpb_mode_prctl;
	const struct microarchitecture *microarchitecture;
	bool amd;
	bool ssbd_in_spec_ctrl;
	bool emulated;
	bool traced_prctl; /* the event was enabled, even if it never fired */
	bool traced_seccomp;
	bool traced_jit;
	uint32_t unsettled;    /* tasks that changed while they were being listed */
	bool simulated;	       /* the trace is a scenario's, and has every event there is */
	GArray *first_sibling; /* int32_t by CPU: the first of its core, or NO_CPU */
	bool smt;
	GPtrArray *tasks; /* struct machine_task, in the file's order */
};

/* A machine of which nothing is known. */
struct machine *machine_new(void);

/* `text` is the file's content, or NULL to read it from `path`. */
struct machine *machine_read(const char *path, const char *text, GError **error);
void machine_free(struct machine *machine);

/* Sets first_sibling and smt from a list such as "0,4;1,5". */
bool machine_read_cores(struct machine *machine, const char *value, GError **error);

/* The existing NAME.machine for a trace called NAME.txt, NAME.txt.zst and so on, or NULL. */
char *machine_path_beside(const char *trace_path);
