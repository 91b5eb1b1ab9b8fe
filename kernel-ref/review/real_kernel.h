/*
 * Makes real kernel code a row of the engine, so that a search or a replay treats it like any
 * policy.
 *
 * The runner (see build/build.h) keeps each distinct value of the kernel's data as a numbered blob,
 * and the engine's records hold only those numbers. A thread's number is in `pfa`. A CPU's number,
 * and that of the global variables, is in `own`.
 */
#pragma once

#include "kernel-ref/review/connection.h"
#include "sim/core/kernel.h"

/*
 * `model` is a model booted in the same way. It lends its name, and says whether filters and
 * eIBRS play a part. The result works until the switchboard is freed.
 */
struct kernel real_kernel_boot(struct switchboard *switchboard, const struct kernel *model,
			       const struct hardware *hardware, const char *cmdline);
