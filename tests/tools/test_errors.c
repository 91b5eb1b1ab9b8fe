/* Bad usage or input gets one line with the cause and the choices, and status 2. */
#include "tests/support/command.h"

#define REPLAY "replay scenarios/traces/6.1-on-shell.txt.zst "

Test(errors, bad_usage_names_the_cause_and_the_choices)
{
	static const struct {
		const char *arguments;
		const char *message;
	} mistakes[] = {
		{ "", "see 'ibpbsim --help'" },
		{ "replya", "unknown command 'replya' (did you mean 'replay'?); choose from: " },
		{ REPLAY "--policy prtcl", "did you mean 'prctl'?" },
		{ REPLAY "--policy RFC", "did you mean 'rfc-v2'?" },
		{ REPLAY "--cpu ryzen3600", "did you mean 'ryzen-3600'?" },
		{ REPLAY "--polcy=on", "did you mean '--policy'?" },
		{ "run ping-pong", "did you mean 'pingpong'?" },
		{ "replay 6.1-prctl-chrun", "did you mean '6.1-prctl-churn'?" },
		{ "replay", "replay takes one trace" },
		{ REPLAY "another", "replay takes one trace" },
		{ "replay no-such-file", "cannot read no-such-file: No such file" },
		{ "replay 'two\nlines'", "cannot read two\\x0alines" },
		{ "replay scenarios", "cannot read scenarios: Is a directory" },
		{ REPLAY "--polcy on", "see 'ibpbsim replay --help'" },
		{ REPLAY "--policy always",
		  "unknown policy 'always'; choose from: off, prctl, seccomp, on, rfc-v2, in-out" },
		{ REPLAY "--cpu z80", "unknown CPU profile 'z80'; choose from: a4-9120c, " },
		{ REPLAY "--cpu ./z80", "cannot read ./z80" },
		{ REPLAY "--machine no-such-file", "cannot read no-such-file" },
		{ REPLAY "--threat some", "choose from: promised, pairs, all" },
		{ REPLAY "--kernel 2.6", "choose from: 5.12, 6.1, 6.12" },
		{ REPLAY "--format xml", "choose from: table, json, csv" },
		{ REPLAY "--by thread", "choose from: cpu, process, pair" },
		{ REPLAY "--by cpu --by pair --format csv", "CSV holds one table" },
		{ REPLAY "--decisions no-such-folder/file", "cannot write no-such-folder/file" },
		{ REPLAY "--decisions -", "list of decisions needs a file" },
	};

	for_each_case(mistake, mistakes)
		expect_refusal(ibpbsim("%s", mistake->arguments), mistake->message);
}

Test(errors, an_empty_or_foreign_file_is_refused_by_name)
{
	static const struct {
		const char *content;
		const char *message;
	} files[] = {
		{ "", "is empty" },
		{ "# tracer: nop\n", "has no readable sched_switch event" },
		{ "\027\010Dtracing6", "is a trace.dat file, but it is cut short" },
		{ "PERFILE2h", "is a perf.data file, but it is cut short" },
		{ "\037\213\010", "is compressed data that is cut short" },
		{ "\x28\xb5\x2f\xfd", "is compressed data that is cut short" },
		{ "\3757zXZ", "is xz data; run: xzcat" },
		{ "{\"traceEvents\": []}\n", "is a JSON trace; run: jq" },
		{ "\n\002P\001\n\005", "is a Perfetto trace, but it is cut short" },
		{ "  time cpu  task name  wait time  sch delay\n",
		  "is perf sched timehist output" },
		{ "\001\001\001\001\001\001\001\001\001\001", "is binary data" },
	};

	for_each_case(file, files) {
		const char *path = scratch_file("input", file->content);
		const struct run run = ibpbsim("replay %s", path);

		expect_refusal(run, formatted("%s %s", path, file->message));
		expect_refusal(ibpbsim_fed(path, "replay -"),
			       formatted("standard input %s", file->message));
	}
}

Test(errors, a_trace_beyond_the_limits_is_refused)
{
	const char *trace = trace_of("run 10");

	expect_refusal(replay_text(replaced(trace, "\\[000\\]", "[8192]"), NULL, ""),
		       "the limit is 8192 CPUs");
	expect_refusal(replay_text(formatted("%s%200000s\n", trace, ""), NULL, ""),
		       "trace.txt:4: a line longer than");
}

Test(errors, the_recorded_policy_needs_a_machine_file)
{
	expect_refusal(replay_text(trace_of("run 10"), NULL, "--policy recorded"),
		       "pass --machine FILE");
}

Test(errors, decisions_never_overwrite_an_input)
{
	static const char *const inputs[] = { "trace.txt", "host.machine" };

	for_each_case(input, inputs)
		expect_refusal(
			replay_script("run 10", formatted("--decisions %s", scratch_path(*input))),
			"would overwrite the input");
}
