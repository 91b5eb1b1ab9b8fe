/*
 * A small machine for tests, driven by scripts: words with spaces between them.
 *
 * A task's name switches to it, and makes it if it is new. Names with the same first letter are
 * threads of one process, and a new task has had its role since long ago:
 *
 *	V W  flagged	S T  sandbox	G H  protect	a1  flagged, unlike its sibling a0
 *	k    a kernel thread		idle		any other is plain
 *
 * The other words act on the running task or its CPU:
 *
 *	ENABLE DISABLE FORCE		PR_SPEC_INDIRECT_BRANCH
 *	ssb-enable ssb-disable ssb-force ssb-noexec  l1d-enable
 *	default sandbox protect		PR_SPEC_IBPB_MODE
 *	seccomp seccomp-allow tsync tsync-allow
 *	fork:NAME vfork:NAME thread:NAME  exec exit patch drop online
 *	join1 join2			its process joins that domain
 *	enter return			the kernel, from user mode; back to user mode
 *	KVM_RUN vm-entry vm-exit	at vm-entry the guest's SPEC_CTRL is the host's
 *	nested-exit			after a vm-exit, from the guest's own guest to the guest
 *	wake offline hotplug		leave an idle state; go offline; come back
 *	cpu0 ... cpu3			go on with that CPU; 0 and 1 share a core
 *	|				count from here
 */
#pragma once

#include <criterion/criterion.h>
#include <glib.h>

#include "models/models.h"
#include "sim/core/engine.h"

enum {
	RIG_CPUS = 4
};

#define linux_5_12 (kernel_versions[0])
#define linux_6_1 (kernel_versions[1])
#define linux_6_12 (kernel_versions[2])
#define linux_7_3 (kernel_versions[3])

/* A pointer that lasts to the end of the block. */
#define BOARD_HARDWARE(board) ((const struct hardware[]){ hardware_of(boards[board].cpu) })

/* Boots with exactly these options, and not the policy's own. */
struct kernel rig_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
		       const struct hardware *hardware, const char *options);

/* Every field may be left out. */
struct rig_setup {
	const struct ibpb_policy *policies[MAX_ROWS - 1]; /* prctl alone */
	const struct kernel_version *version;		  /* 6.1 */
	const struct hardware *hardware;		  /* rig_amd */
	const char *cmdline;				  /* each policy's own options */
	enum threat threat;
	bool seccomp_opts_in;
};

struct rig_counts {
	uint32_t hook;	/* IBPBs at a load of an address space */
	uint32_t prctl; /* IBPBs at a request */
	uint32_t writes;
	uint32_t exposures;
	uint32_t ibpb[CAUSE_COUNT]; /* steps with an IBPB, of every cause */
	uint32_t extras[EXTRA_COUNT];
};

typedef struct rig {
	struct engine *engine;
	struct kernel kernels[MAX_ROWS];
	struct rig_counts counts[MAX_ROWS];
	uint32_t floor; /* the row after the policies' */
	uint32_t cpu;
	ibpb_mm last_mm;
	GPtrArray *members;
	engine_observer observer; /* for a test that wants every step */
	void *observer_data;
} Rig;

/* rig_amd has SMT and nothing that overrides an option. */
extern const struct hardware rig_amd, rig_amd_retbleed, rig_amd_auto_ibrs, rig_amd_stibp_always;
extern const struct hardware rig_intel_retbleed, rig_intel_eibrs;

/* Boots with every CPU online and idle, then plays the script. */
Rig *rig_new(struct rig_setup setup, const char *script);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_play(Rig *rig, const char *script);

/* NULL if no script has named it yet. */
struct task *rig_task(const Rig *rig, const char *name);

/* These answer for the first row. */
uint32_t rig_msr(const Rig *rig);   /* SPEC_CTRL as the chosen CPU has it */
uint32_t rig_cache(const Rig *rig); /* and as x86_spec_ctrl_current does */
struct rig_counts rig_count(struct rig_setup setup, const char *script);
int32_t rig_step(Rig *rig, struct step step);
int32_t rig_set(Rig *rig, uint64_t which, uint64_t value);
int32_t rig_get(Rig *rig, uint64_t which);

/* Compares two numbers. The remaining arguments name the case, as for printf. */
#define expect_equal(actual, expected, ...)                                                        \
	do {                                                                                       \
		const int64_t actual_ = (actual);                                                  \
		const int64_t expected_ = (expected);                                              \
		g_autofree char *case_ = g_strdup_printf(__VA_ARGS__);                             \
		cr_expect(actual_ == expected_,                                                    \
			  "%s: %s is %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT, case_, #actual, \
			  actual_, expected_);                                                     \
	} while (0)
