#include "tests/support/command.h"

#define SCRIPT "run 20; run 10; run 20; run 30; run 20; lazy 0"

static struct run replay_on(const char *machine, const char *options)
{
	return replay_text(trace_of(SCRIPT), machine, options);
}

static const char *with_a_flagged(void)
{
	return replaced(known_machine, "enabled;a$", "disabled;a");
}

Test(machine, a_file_reads_the_same_however_it_was_typed_or_saved)
{
	static const struct {
		const char *from;
		const char *to;
	} changes[] = {
		{ "\n", "\r\n" },	   { "\n", "\r" },
		{ "\\A", "\xef\xbb\xbf" }, { "\n\\z", "" },
		{ "^.*[=\\]]", "\\U\\0" }, { "conditional", "Conditional" },
		{ "=", " =\t" },	   { "=", "\xc2\xa0= " },
		{ "^(.)", "  \\1" },	   { "\n", " # why\n\n; and why not\n" },
		{ "true", "Yes" },
	};

	for_each_case(change, changes) {
		const struct run run = replay_on(
			replaced(with_a_flagged(), change->from, change->to), "--policy recorded");

		expect_text(run, change->to, column(run, "ibpb.total"), "2");
		expect_column(run, "accuracy", "exact");
	}
}

Test(machine, a_task_name_may_hold_separators_and_a_number_sign)
{
	const char *machine = replaced(known_machine, ";a-io", ";x=y;z #1 # a comment");

	expect_field(replay_on(machine, "--flag 'x=*'"), "labels[0].examples[0].name", "x=y;z #1");
}

Test(machine, a_mistake_is_refused_with_its_file_line_and_cause)
{
	static const struct {
		const char *text;
		const char *message;
	} mistakes[] = {
		{ "# nothing\n", " is empty" },
		{ "release=6.1\n", ":1: 'release' stands before any [section]" },
		{ "[kernel\n", ":1: '[kernel' lacks its closing ']'" },
		{ "[kernel]\r\n\r\nrelease\r\n", ":3: expected '[section]' or 'key = value'" },
		{ "[kernal]\nrelease=6.1\n",
		  ":2: unknown section 'kernal' (did you mean 'kernel'?); choose from: kernel," },
		{ "[cpu]\ncore=0\n",
		  ":2: unknown key 'core' (did you mean 'cores'?); choose from: vendor, cores" },
		{ "[cpu]\ncores=0\ncores=1\n", ":3: 'cores' is repeated" },
		{ "[cpu]\ncores=0,1;1\n", ":2: CPU 1 is listed twice" },
		{ "[cpu]\ncores=0 1\n", ":2: a CPU must be a whole number" },
		{ "[cpu]\nemulated=maybe\n", ":2: unknown truth value 'maybe'" },
		{ "[kernel]\nspectre_v2=on\n", ":2: expected the line in /sys/" },
		{ "[kernel]\nspec_store_bypass=prctl\n", ":2: expected the line in /sys/" },
		{ "[tasks]\n1=1;user;init\n", ":2: expected 'tid=tgid;" },
		{ "[tasks]\n-1=1;user;;init\n", ":2: a thread id must be a whole number" },
		{ "[tasks]\n1=1;user;off;init\n", ":2: unknown SpeculationIndirectBranch 'off'" },
		{ "[seccomp]\n7=filter\n", ": thread 7 is not in [tasks]" },
	};

	for_each_case(mistake, mistakes)
		expect_refusal(replay_on(mistake->text, ""),
			       formatted("host.machine%s", mistake->message));
}

/*
 * a is flagged and c has a filter: 2 barriers by prctl, 4 by seccomp, and 5 if every load counts.
 */
Test(machine, the_recorded_modes_follow_sysfs_and_then_the_command_line)
{
	static const struct {
		const char *sysfs;
		const char *cmdline;
		const char *barriers;
	} boots[] = {
		{ "Mitigation: Retpolines; IBPB: conditional; STIBP: disabled; RSB filling", "",
		  "2" },
		{ "Mitigation: Full generic retpoline, IBPB: conditional, IBRS_FW", "quiet", "2" },
		{ "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional", "", "2" },
		{ "Mitigation: Retpolines; IBPB: conditional", "spectre_v2_user=seccomp", "4" },
		{ "Mitigation: Retpolines; IBPB: conditional", "spectre_v2_user=on", "2" },
		{ "Mitigation: Retpolines; IBPB: always-on; STIBP: forced", "", "5" },
		{ "Mitigation: IBRS; IBPB: always-on; STIBP: conditional", "", "5" },
		{ "Mitigation: Retpolines; IBPB: disabled; STIBP: disabled", "", "0" },
		{ "Mitigation: Retpolines; STIBP: disabled; RSB filling", "spectre_v2_user=on",
		  "0" },
		{ "Vulnerable; IBPB: disabled; STIBP: disabled", "mitigations=off", "0" },
		{ "Not affected", "", "0" },
		{ "Vulnerable: eIBRS with unprivileged eBPF", "spectre_v2_user=on", "5" },
		{ "", "spectre_v2_user=on", "5" },
		{ "", "nospectre_v2", "0" },
	};
	const char *machine = formatted("%s30=filter\n", with_a_flagged());

	for_each_case(boot, boots) {
		const char *lines =
			formatted("spectre_v2=%s\ncmdline=%s", boot->sysfs, boot->cmdline);
		const struct run run =
			replay_on(replaced(machine, "^spectre_v2=.*", lines), "--policy recorded");

		expect_text(run, lines, column(run, "ibpb.total"), boot->barriers);
	}
}

Test(machine, optional_sections_give_what_a_task_asked_for_before_the_trace)
{
	const char *rfc = replaced(with_a_flagged(), "^release.*", "\\0\nibpb_mode_prctl=3");
	const struct run sandbox = replay_on(
		formatted("%s[ibpb_mode]\n10=sandbox\n*=default\n", rfc), "--policy recorded");
	const char *ssbd = replaced(
		known_machine, "^release.*",
		"\\0\nspec_store_bypass=Mitigation: Speculative Store Bypass disabled via prctl");

	expect_column(replay_on(rfc, "--policy recorded"), "accuracy", "estimated");
	expect_column(sandbox, "accuracy", "exact");
	expect_column(sandbox, "ibpb.total", "1");
	expect_column(replay_on(formatted("%s30=spec-allow\n", known_machine), "--policy seccomp"),
		      "ibpb.total", "0");
	expect_part(field(replay_on(ssbd, ""), "notes"), "[store_bypass]");
	expect_column(replay_on(formatted("%s[store_bypass]\n30=thread mitigated\n", ssbd),
				"--policy recorded"),
		      "spec_ctrl_writes", "2");
}

Test(machine, the_release_chooses_the_kernel_unless_an_option_does)
{
	const char *machine = replaced(known_machine, "6.1.195", "6.12.43+deb13-amd64");

	expect_field(replay_on(NULL, ""), "kernel", "6.1");
	expect_field(replay_on(machine, ""), "kernel", "6.12");
	expect_field(replay_on(machine, "--kernel 5.12"), "kernel", "5.12");
}

Test(machine, the_file_beside_a_trace_is_found_and_no_other)
{
	const char *machine = scratch_file("run.1.machine", known_machine);
	const char *trace = trace_of(SCRIPT);

	scratch_file("run.machine", known_machine);
	expect_field(ibpbsim("replay %s --format json", scratch_file("run.1.ftrace.txt", trace)),
		     "trace.machine", machine);
	expect_field(ibpbsim("replay %s --format json", scratch_file("run.2.txt", trace)),
		     "trace.machine", "null");
}
