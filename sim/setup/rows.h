/*
 * The one way from the policies and boot options that a user names to the rows of a comparison.
 *
 * A platform is the machine on which the rows boot. A row's command line is the platform's, then
 * its policy's own options, then the user's, and of two that disagree the later one wins.
 */
#pragma once

#include "models/models.h"
#include "sim/core/row.h"
#include "sim/verify/board.h"

struct platform {
	const struct kernel_version *version;
	struct hardware hardware;
	struct cmdline cmdline;
};

/* The rows that are wanted: each policy under each boot. */
struct lineup {
	const char *const *policies; /* names, or the paths of plug-ins */
	const char *const *boots;    /* may be NULL */
	/* "floor" is a valid policy if either of these is set. */
	bool has_floor;
	bool floor_has_kernel; /* it is then a row for each boot, on top of the policy `off` */
	/*
	 * "recorded" is a valid policy if this is set, and is then an error if there is no such
	 * platform.
	 */
	bool has_recorded;
	const struct platform *recorded;
	const struct ibpb_policy *recorded_policy;
};

/* An empty array of struct row, which owns the rows' texts. */
GArray *rows_new(void);

/* Fails on a boot option or a clash of names, whatever the platform. Both may be NULL. */
bool lineup_check(const char *const *policies, const char *const *boots, GError **error);

/* Appends the rows. `remarks` gets a sentence, once, for each option that has no effect. */
bool rows_add(GArray *rows, const struct platform *platform, const struct lineup *lineup,
	      GPtrArray *remarks, GError **error);

/* Fails if there are more rows than one engine takes. */
bool rows_fit_engine(const GArray *rows, GError **error);

/* Boots a policy on the platform with exactly these further options, and not the policy's own. */
struct kernel platform_boot(const struct platform *platform, const struct ibpb_policy *policy,
			    const char *options);

struct platform platform_of_board(enum board board, const struct kernel_version *version);

/* Adds the remarks on options that every row of the platform is to be booted with. */
void platform_remark(const struct platform *platform, const char *options, GPtrArray *remarks);
