/*
 * A process's identity is what tells it from others of its name: its parent and its traits. Every
 * trait is kept as text, so that one rule reads, matches and shows them all.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum trait {
	TRAIT_UID,    /* the real one, in decimal */
	TRAIT_CGROUP, /* its path in the unified hierarchy */
	TRAIT_EXE,
	TRAIT_CMDLINE, /* with spaces between the arguments */
	TRAITS,
};

#define TRAIT_NAMES "uid", "cgroup", "exe", "cmdline"

/* As in patterns and machine files. It ends with NULL. */
extern const char *const trait_names[TRAITS + 1];

enum {
	/* Any more is cut off. With its heading, a value then fits one write to trace_marker. */
	LONGEST_TRAIT = 960
};

/*
 * `record` writes what it sees in /proc into the trace, as this, "PID TRAIT=VALUE" and a newline.
 */
#define SIGHTING_MARK "ibpbsim: "

struct identity {
	const char
		*traits[TRAITS]; /* NULL where unknown; they belong to the machine or the trace */
	int32_t parent;		 /* the pid of the process, or 0 for none */
	bool has_parent;	 /* that is known */
};

/* Takes from `other` whatever is not yet known. */
static inline void identity_complete(struct identity *identity, const struct identity *other)
{
	for (uint32_t trait = 0; trait < TRAITS; trait++)
		if (!identity->traits[trait])
			identity->traits[trait] = other->traits[trait];
	if (!identity->has_parent) {
		identity->parent = other->parent;
		identity->has_parent = other->has_parent;
	}
}
