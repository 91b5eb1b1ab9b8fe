/*
 * Works out from a machine file what its CPU has, what its kernel is, and how to boot the model so
 * that it is that machine. Distributions backport, so what sysfs shows comes first, then the
 * command line, and last what the release or the CPU's family implies.
 */
#pragma once

#include "sim/machine/machine.h"
#include "sim/setup/rows.h"

/* Its platforms point to its version, so it must not be copied. */
struct traced_boot {
	const struct machine *machine;
	struct kernel_version version; /* the nearest model, amended by what sysfs shows */
	struct cmdline cmdline;	       /* the machine's own */
	struct platform recorded;      /* the kernel that ran */
	struct platform open;	       /* the same, but leaving the user mode to any policy */
	struct platform fresh;	       /* its CPU and its kernel, with nothing selected yet */
	bool version_matches;	       /* the traced kernel is of a modelled series */
	bool describes_kernel;
	bool shows_modes; /* the user modes are the kernel's own word, not a reading of its options
			   */
};

/* The machine must outlive it. Free it with g_free(). */
struct traced_boot *traced_boot_new(const struct machine *machine);

/* The first flaw whose line the platform would show otherwise than the machine does, or FLAWS. */
uint32_t traced_boot_contradiction(const struct traced_boot *boot, const struct platform *platform);

/* traced_cpu.c: what the CPU has, as far as can be told. `family` may be NULL. */
struct hardware traced_cpu(const struct traced_boot *boot, const struct microarchitecture *family);

/* The family, with the machine's SMT and whatever features its file states outright. */
struct hardware cpu_of_family(const struct machine *machine,
			      const struct microarchitecture *family);

/* The machine's family, unless --set has put one of another maker in its place. */
const struct microarchitecture *traced_family(const struct machine *machine);

static inline bool spectre_v2_claims(const struct traced_boot *boot, uint64_t claims)
{
	return machine_claims(boot->machine, FLAW_SPECTRE_V2, claims);
}

/* Whether sysfs shows that some mitigation between user tasks is on, or would be if it could. */
bool traced_user_mode_is_on(const struct traced_boot *boot);

/* Whether it shows an IBPB at VM exit alone, which only the mitigation of SRSO brings about. */
bool shows_vm_exit_barrier_for_srso(const struct traced_boot *boot);
