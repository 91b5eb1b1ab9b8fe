/* A booted kernel, as the engine sees it: something that answers steps. */
#pragma once

#include "sim/step.h"

/* The features of a CPU that bear on the choice of mitigations. */
struct hardware {
	bool intel;
	bool ibpb;
	bool stibp;
	bool stibp_always_on; /* AMD_STIBP_ALWAYS_ON */
	bool ibrs;
	bool eibrs; /* Intel's enhanced IBRS or AMD's AutoIBRS */
	bool ssbd;
	bool ssbd_in_spec_ctrl;
	bool retbleed;
	bool smt;
};

/* A number for each mm, for real kernel code: it keeps state in them, which no model does. */
struct mm_records {
	uint16_t *items;
	uint32_t count; /* all beyond are 0 */
};

/* The address spaces around a step. Real kernel code decides for itself what to load. */
struct scene {
	ibpb_mm loaded_before;
	ibpb_mm loaded_after;
	ibpb_mm subject_before;
	ibpb_mm outgoing_before;
};

/* One step's question to one kernel, and the answer. */
struct exchange {
	struct ibpb_call call;
	struct ibpb_thread *outgoing; /* the task that ran before the step */
	bool loads_mm;		      /* the step reaches the switch hook */
	uint8_t spec_ctrl_writes;
	int32_t result; /* of a prctl */
	const struct scene *scene;
	struct mm_records mm_records;
};

/* The thread flags that SPEC_CTRL depends on. */
enum {
	SPEC_CTRL_TIFS = IBPB_SPEC_IB | IBPB_SSBD
};

struct kernel {
	const struct ibpb_policy *policy;
	struct ibpb_config config;
	uint8_t spec_ctrl_by_tif[SPEC_CTRL_TIFS + 1];
	bool siblings_isolated; /* Intel's eIBRS does STIBP's work */
	bool entry_barrier;	/* booted to issue an IBPB at every kernel entry */
	bool bpf_barrier;	/* and on every CPU when the BPF JIT reuses memory */
	void *data;		/* for step() */
	void (*step)(const struct kernel *kernel, const struct step *step,
		     struct exchange *exchange);
};

static inline bool scope_is_opt_in(enum ibpb_scope scope)
{
	return scope == IBPB_SCOPE_PRCTL || scope == IBPB_SCOPE_SECCOMP;
}

static inline bool seccomp_flags_tasks(const struct ibpb_config *config)
{
	return config->ibpb == IBPB_SCOPE_SECCOMP || config->stibp == IBPB_SCOPE_SECCOMP;
}

/* Whether PR_SPEC_INDIRECT_BRANCH has any effect. */
static inline bool ib_is_controllable(const struct ibpb_config *config)
{
	return scope_is_opt_in(config->ibpb) || scope_is_opt_in(config->stibp);
}
