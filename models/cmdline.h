/* Reads a kernel command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A later part overrides an earlier one. */
struct cmdline {
	const char *parts[2];
};

/* The last word that is `name` or begins with `name=`: returns what follows the name. */
const char *find_option(const struct cmdline *cmdline, const char *name);

bool option_is(const struct cmdline *cmdline, const char *name, const char *value);

/* Each returns `otherwise` if the option is absent or has no such value. */
bool option_flag(const struct cmdline *cmdline, const char *name, bool otherwise);
uint32_t option_number(const struct cmdline *cmdline, const char *name, uint32_t otherwise);
