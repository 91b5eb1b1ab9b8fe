/*
 * Compiles a kernel tree's own mitigation code, with any patches, into a runner. The runner is a
 * user-space program that executes that code on request. Its other parts are the harness, which
 * serves the requests, and the shim, which stands in for the rest of the kernel.
 */
#pragma once

#include "sim/base/builtin.h"
#include "sim/base/error.h"

struct kernel_build {
	char *folder;
	char *release;
	char *patch_hash;
	bool reads_filters; /* a patch looks at a task's seccomp mode */
	GStrv missing;	    /* symbols that neither the kernel's files nor the shim define */
	GArray *symbols;
	GHashTable *functions_run; /* names */
	GPtrArray *kernels;	   /* struct connection, booted from it */
	gint has_failed;	   /* one of those has; atomic */
};

/*
 * Builds into the user's cache folder, or finds the build there. `harness` is the files of
 * kernel-ref/harness. Progress goes to standard error from the build script.
 */
struct kernel_build *kernel_build_new(const struct builtin_file *harness, const char *tree,
				      const char *const *patches, GError **error);

/* Its kernels must have been stopped. */
void kernel_build_free(struct kernel_build *build);

/* The function or variable at an address of the runner, or NULL. */
const char *kernel_build_symbol(const struct kernel_build *build, uint64_t address);

/* "FILE:LINE: why" for each of the patches' hunks that has not run so far. */
GStrv kernel_build_unchecked(const struct kernel_build *build);
