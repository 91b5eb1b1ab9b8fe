#include "tests/support/scenario.h"

#include <string.h>

struct run run_on(const char *profile, const char *scenario, const char *options)
{
	return ibpbsim("run %s --cpu %s --format json %s %s", scratch_file("my.scenario", scenario),
		       scratch_file("my.profile", profile),
		       strstr(options, "--policy") ? "" : "--policy prctl", options);
}

struct run run_text(const char *scenario, const char *options)
{
	return run_on(ROUND_CPU, scenario, options);
}
