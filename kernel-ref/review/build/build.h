/*
 * Compiles a kernel tree's own mitigation code, with any patches, into a runner. The runner is a
 * user-space program that executes that code on request. Its other parts are the harness, which
 * serves the requests, and the shim, which stands in for the rest of the kernel.
 *
 * Builds are kept in the user's cache folder. Each is derived from a parent by some patches, so
 * Kbuild compiles only what those touch.
 */
#pragma once

#include "kernel-ref/review/build/patchset.h"
#include "sim/base/confinement.h"

/* What the builds of one command have in common. */
struct workshop {
	char *tree;
	char *cache;
	char *harness; /* the folder into which the files of kernel-ref/harness are unpacked */
	char *config;  /* the text of the user's configuration, or NULL */
	bool is_confined;
	remark_handler progress;
	GPtrArray *builds;
};

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name; /* interned */
};

struct kernel_build {
	const struct workshop *workshop;
	const struct kernel_build *parent;
	char *folder;
	char *release;
	GStrv touched;	 /* the files in which it differs from its parent */
	GStrv stubs;	 /* symbols that neither the kernel's files nor the shim define */
	GArray *symbols; /* by address */
};

/* `config` is a path or NULL. Whatever it returns, the workshop must be closed. */
bool workshop_open(struct workshop *workshop, const char *tree, const char *config,
		   bool is_confined, remark_handler progress, GError **error);
void workshop_close(struct workshop *workshop);

/* These two make a build, or find it in the cache. It belongs to the workshop. */
const struct kernel_build *kernel_build_of_tree(struct workshop *workshop, GError **error);
const struct kernel_build *kernel_build_derive(struct workshop *workshop,
					       const struct kernel_build *parent,
					       struct patch *const *patches, guint count,
					       GError **error);

/* A file that build.sh has left in the build's folder, or NULL. */
char *kernel_build_text(const struct kernel_build *build, const char *name);

/* The function or variable at an address of the runner, or NULL. */
const struct symbol *kernel_build_symbol(const struct kernel_build *build, uint64_t address);

/* Runs one of the harness's scripts on the build, which it may only read. */
char *kernel_build_ask(const struct kernel_build *build, const char *script,
		       const char *const *arguments, const char *writable, GError **error);

/* Removes a folder of the cache with all that is in it. */
void remove_folder(const char *folder);
