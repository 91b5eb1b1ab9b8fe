/*
 * Finds the running kernel's barriers in its own text. It issues them by a bare WRMSR, which no
 * tracepoint sees, and only where its alternatives have patched one in.
 */
#pragma once

#include "sim/base/error.h"

struct site {
	const char *event; /* the name that replay knows a probe there by */
	uint64_t offset; /* from _stext: the kernel takes all probes by address for the same one */
};

/* Adds struct site to `sites`. `kallsyms` is that file's text; `core_path` is an ELF core. */
bool sites_find(const char *kallsyms, const char *core_path, GArray *sites, GError **error);

bool kallsyms_has(const char *kallsyms, const char *function);
