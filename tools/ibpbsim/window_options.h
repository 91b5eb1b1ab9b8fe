/* The options that choose a stretch of a trace, for explain and plot. */
#pragma once

#include "sim/explain/explain.h"
#include "tools/ibpbsim/cli.h"

struct window_options {
	char *from;
	char *to;
	char *cpu;
	GOptionEntry entries[4]; /* for cli_parse() and cli_free_values() */
};

void window_options_init(struct window_options *options);
bool window_options_given(const struct window_options *options);
bool window_options_read(const struct window_options *options, struct window *window,
			 GError **error);
