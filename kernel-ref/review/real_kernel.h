/*
 * Real kernel code as a row of the engine. The engine's records hold the numbers of the runner's
 * blobs: a thread's in pfa, a CPU's and the globals' in own. So a search handles it as any policy.
 */
#pragma once

#include "kernel-ref/review/build.h"
#include "sim/core/kernel.h"

/*
 * `model` is a model booted in the same way. It lends its name, and says whether filters and
 * eIBRS play a part. The result works until real_kernels_stop().
 */
struct kernel real_kernel_boot(struct kernel_build *build, const struct kernel *model,
			       const struct hardware *hardware, const char *cmdline);

/* Stops all that were booted from the build. Fails if one has, in which case its answers are void.
 */
bool real_kernels_stop(struct kernel_build *build, GError **error);

/* Fails unless a call of the kernel's barrier is seen as one. */
bool real_kernel_self_test(struct kernel_build *build, GError **error);
