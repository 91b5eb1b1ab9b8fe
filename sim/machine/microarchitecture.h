/* The features and flaws of some families of CPUs, with current microcode. */
#pragma once

#include "sim/base/error.h"
#include "sim/core/kernel.h"

struct microarchitecture {
	const char *name;
	const char *aliases; /* with spaces between them */
	const char *models; /* CPUID's, in hexadecimal, each as FAMILY:MODEL or FAMILY:FIRST-LAST */
	struct hardware hardware; /* smt is left to the machine */
};

/* Ends with a NULL name. */
extern const struct microarchitecture microarchitectures[];

/* The maker, and the features and flaws that tell families apart. */
char *hardware_text(const struct hardware *hardware);

/* For a CPU of which nothing is said. */
extern const struct microarchitecture *const generic_microarchitecture;

/* Of an Intel or AMD CPU, by CPUID's numbers; generic if it is none of ours. */
const struct microarchitecture *microarchitecture_of_model(uint32_t family, uint32_t model,
							   bool has_eibrs);

/* By its name or an alias. Case, spaces and dashes make no difference. */
const struct microarchitecture *microarchitecture_named(const char *name, GError **error);

struct cpu_feature {
	const char *name;
	glong offset; /* of its bool in struct hardware */
};

/* Ends with a NULL name. */
extern const struct cpu_feature cpu_features[];

/* NULL if there is none. */
const struct cpu_feature *cpu_feature_named(const char *name);

static inline bool *feature_in(struct hardware *hardware, const struct cpu_feature *feature)
{
	return G_STRUCT_MEMBER_P(hardware, feature->offset);
}

/* A family with SMT, and features given or taken, as in "zen2 -smt +ibrs". The names must exist. */
struct hardware hardware_of(const char *variation);
