/*
 * The machine that the program runs on, as /proc and /sys show it. `root` is where those are: "/",
 * except in tests.
 */
#pragma once

#include "sim/machine/microarchitecture.h"

/*
 * A file's text without the space at its ends, or NULL. Control codes other than \n and \t become
 * '?'.
 */
char *host_read(const char *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The value of the first "KEY: value" line in a text from /proc, or NULL. */
char *host_field(const char *text, const char *key);

/* The same for a whole number, or 0. */
uint64_t host_number(const char *text, const char *key);

/* The line that sysfs has on a flaw, or NULL. */
char *host_mitigation(const char *root, const char *flaw);

/* From /proc/cpuinfo's text. */
char *host_cpu_name(const char *cpuinfo);
bool host_is_intel(const char *cpuinfo);
bool host_has_flag(const char *cpuinfo, const char *flag);
const struct microarchitecture *host_microarchitecture(const char *cpuinfo);

/* Such as "performance" or "efficiency" on a hybrid CPU; NULL if Linux names only one kind. */
const char *host_core_kind(const char *root, uint32_t cpu);

/* These ask the CPU itself. */
bool host_is_emulated(void);
bool host_has_ssbd_in_spec_ctrl(void);
