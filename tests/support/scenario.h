/* Runs a scenario's text on a made-up CPU with round costs. */
#pragma once

#include "tests/support/command.h"

/* An IBPB takes 10 us, and nothing else has a price. */
#define ROUND_CPU "[ibpb]\ncost = 10 us\nincludes_warmup = yes\nsource = made up\n"

/* In JSON. `profile` is a profile's text. Without a --policy among `options`, it is prctl. */
struct run run_on(const char *profile, const char *scenario, const char *options);
struct run run_text(const char *scenario, const char *options);

/* A value of one task, such as "latency_ns.max", from every row. */
#define expect_task(run, index, path, expected) \
	expect_column((run), formatted("tasks[%d].%s", (index), (path)), (expected))
