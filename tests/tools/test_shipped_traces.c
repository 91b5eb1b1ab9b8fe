/* Every command that takes a trace, on every trace that is built in. Review needs a kernel tree. */
#include "sim/setup/builtins.h"
#include "tests/support/command.h"

static void on_every_trace(const char *const *commands, size_t count)
{
	for (const struct builtin_file *trace = builtin_traces; trace->name; trace++) {
		for (size_t i = 0; i < count; i++) {
			const struct run run =
				succeeding(shell("trace=%s; ibpbsim %s", trace->name, commands[i]));

			cr_expect(*run.out && g_utf8_validate(run.out, -1, NULL), "%s",
				  run.arguments);
		}
	}
}

Test(shipped_traces, are_replayed_and_inspected)
{
	static const char *const commands[] = {
		"replay $trace --cpu all --by cpu --by process --by pair --decisions $trace.csv",
		"inspect $trace",
	};

	on_every_trace(commands, G_N_ELEMENTS(commands));
}

Test(shipped_traces, are_explained)
{
	static const char *const commands[] = {
		"explain --trace $trace --policy recorded --policy rfc-v2"
	};

	on_every_trace(commands, G_N_ELEMENTS(commands));
}

Test(shipped_traces, are_drawn_and_swept)
{
	static const char *const commands[] = {
		"plot timeline $trace -o $trace.svg",
		"sweep $trace --db $trace.db",
	};

	on_every_trace(commands, G_N_ELEMENTS(commands));
}
