/* Which processes a pattern selects, and which label wins. */
#include "tests/support/command.h"

/* b is a's child, and c is b's. */
static const char identities[] = "[trace]\nuid=1\ncgroup=1\nexe=1\ncmdline=1\n"
				 "[parent]\n*=0\n20=10\n30=20\n"
				 "[uid]\n*=0\n20=1000\n"
				 "[cgroup]\n*=/\n20=/web/one\n30=/web/two\n"
				 "[exe]\n10=/usr/bin/a\n20=/opt/b b\n30=/usr/bin/c\n"
				 "[cmdline]\n10=a\n20=b --type=renderer #1\n30=c\n";

/* An exit in a script stands for any event, which is then put in its place. */
static struct run replay_with(const char *script, const char *event, const char *options)
{
	const char *trace = trace_of(script);

	return replay_text(event ? replaced(trace, "sched_process_exit: .*$", event) : trace,
			   formatted("%s%s", known_machine, identities),
			   formatted("--policy prctl %s", options));
}

static const char *roles(struct run run)
{
	return query(run, "SELECT group_concat(key || '=' || value, ' ') FROM json_each(?1, "
			  "'$.roles') WHERE value AND key != 'plain'");
}

Test(patterns, each_kind_selects_among_the_processes_from_before_the_trace)
{
	static const struct {
		const char *pattern;
		const char *runs; /* of a once, b twice and c four times */
	} cases[] = {
		{ "uid:1000", "2" },
		{ "uid:0", "5" },
		{ "'cgroup:/web/*'", "6" },
		{ "cgroup:/web/two", "4" },
		{ "'exe:/usr/bin/*'", "5" },
		{ "'exe:b b'", "2" },
		{ "'cmdline:*=renderer #1'", "2" },
		{ "tree:10", "7" },
		{ "tree:20", "6" },
		{ "only:tree:20", "2" },
		{ "20", "2" },
	};

	for_each_case(each, cases) {
		const struct run run = replay_with(
			"run 10; run 30; run 20; run 30; lazy 0; lazy 30; run 20; run 30", NULL,
			formatted("--flag %s --by role", each->pattern));

		expect_text(run, each->pattern,
			    query(run,
				  "SELECT value ->> 'switches' FROM json_each(?1, '$.by_role') "
				  "WHERE value ->> 'role' = 'flagged'"),
			    each->runs);
		expect_column(run, "accuracy", "exact");
	}
}

Test(patterns, a_process_own_label_beats_one_that_it_inherits)
{
	static const struct {
		const char *script;
		const char *options;
		const char *roles;
	} cases[] = {
		{ "run 10; fork 40; run 40; rename web", "--protect a --sandbox web",
		  "sandbox=1 protect=1" },
		/* The child has its parent's name, and its own child inherits the nearer label. */
		{ "run 10; fork 40; run 40; fork 41", "--protect a --sandbox 40",
		  "sandbox=2 protect=1" },
		{ "run 10; fork 40; run 40; rename exe; rename a", "--protect a --sandbox 40",
		  "sandbox=1 protect=1" },
		/* A grandchild that becomes an a again is one in its own right. */
		{ "run 10; fork 40; run 40; rename web; fork 41; run 41; rename a",
		  "--protect a --sandbox web", "sandbox=1 protect=2" },
		{ "run 10", "--protect a --sandbox 10", "flagged=1" },
		{ "run 10", "--protect tree:10 --sandbox tree:20", "sandbox=2 protect=1" },
		{ "run 10", "--protect 'cgroup:/web/*' --sandbox c", "sandbox=1 protect=1" },
		{ "run 10; fork 40; run 40; rename ls", "--flag only:10", "flagged=1" },
		{ "run 20; fork 40; fork 41; run 40; rename ls", "--flag only:b", "flagged=2" },
		{ "run 10; fork 40; seccomp 0 0; fork 41; run 20; seccomp 0 -22",
		  "--sandbox seccomp:", "sandbox=2" },
	};

	for_each_case(each, cases) {
		const struct run run = replay_with(each->script, NULL, each->options);

		expect_text(run, each->script, roles(run), each->roles);
	}
}

Test(patterns, they_follow_a_process_as_it_changes)
{
	static const struct {
		const char *event;
		const char *pattern;
		const char *roles;
	} cases[] = {
		{ "uid_set: (alloc_uid+0x0/0x170) uid=1000", "uid:1000", "flagged=2" },
		{ "uid_set: (alloc_uid+0x0/0x170) uid=1000", "uid:0", "flagged=2" },
		{ "cgroup_attach_task: dst_root=0 dst_id=9 dst_level=1 dst_path=/x y pid=40 comm=a "
		  "pid=1",
		  "'cgroup:/x y'", "flagged=1" },
		{ "cgroup_attach_task: dst_root=3 dst_id=9 dst_level=1 dst_path=/x pid=40 comm=a",
		  "cgroup:/", "flagged=2" },
		{ "sched_process_exec: filename=/bin/ls pid=40 old_pid=40", "exe:ls", "flagged=1" },
		{ "sched_process_exec: filename=/proc/self/exe pid=40 old_pid=40", "only:exe:a",
		  "flagged=2" },
		{ "print: ibpbsim: 40 cmdline=a --child", "'cmdline:* --child'", "flagged=1" },
	};

	for_each_case(each, cases) {
		const struct run run =
			replay_with("run 10; fork 40; run 40; exit; run 20", each->event,
				    formatted("--flag %s", each->pattern));

		expect_text(run, each->event, roles(run), each->roles);
	}
}

Test(patterns, one_that_the_trace_cannot_answer_says_what_to_record)
{
	static const char *const cases[][2] = {
		{ "uid:0", "ibpbsim record" },
		{ "cgroup:/", "--all-cgroups" },
		{ "exe:a", "sched_process_exec" },
		{ "cmdline:a", "--cmdlines" },
		{ "tree:10", "parent" },
		{ "uid:root", "like 'uid:1000'" },
		{ "seccomp:2", "like 'seccomp:'" },
		{ "exe:", "like 'exe:" },
	};

	for_each_case(each, cases)
		expect_refusal(replay_script("run 10; run 20", formatted("--flag %s", (*each)[0])),
			       (*each)[1]);
	expect_refusal(replay_text(trace_of("run 10; run 20"), NULL, "--flag seccomp:"),
		       "seccomp mode");
	/* A tree whose root is born in the trace needs no parents from before it. */
	expect_column(
		replay_script("run 10; fork 40; run 40; run 20", "--policy prctl --flag tree:40"),
		"accuracy", "exact");
}

Test(patterns, one_that_it_answers_in_part_gives_an_estimate_without_bounds)
{
	static const char *const cases[][2] = {
		{ "--set uid.10=5 --set trace.uid=1", "every process's uid" },
		{ "--set 'uid.*=0' --set uid.10=5", "each change to a process's uid" },
	};

	for_each_case(each, cases) {
		const struct run run = replay_script(
			"run 10; run 20",
			formatted("--policy prctl --policy on --flag uid:5 %s", (*each)[0]));

		expect_column(run, "accuracy", "estimated exact");
		expect_field(run, "policies[0].ibpb_bounds", "null");
		expect_part(field(run, "policies[0].assumptions"), (*each)[1]);
	}
}

Test(patterns, inspect_tells_processes_of_one_name_apart)
{
	const char *trace =
		scratch_file("t.txt", trace_of("run 20; fork 40; run 40; run 10; run 40"));
	const char *machine =
		scratch_file("t.machine", formatted("%s%s", known_machine, identities));
	const struct run run = ibpbsim("inspect %s --machine %s --format json", trace, machine);

	expect_text(run, "instances",
		    query(run,
			  "SELECT value ->> 'pid', value ->> 'parent', value ->> 'switches', value "
			  "->> 'cgroup' FROM json_each(?1, '$.instances') WHERE value ->> 'name' = "
			  "'b'"),
		    "40|20|2|/web/one 20|10|1|/web/one");
	expect_part(field(run, "patterns"),
		    "{\"pattern\":\"uid:1000\",\"processes\":2,\"switches\":3}");
	expect_part(ibpbsim("inspect %s", trace).out, "cgroup:/web/one");
}

Test(patterns, two_labels_on_a_process_of_unknown_parent_give_an_estimate)
{
	const char *options = "--policy rfc-v2 --protect '[ab]' --sandbox 20";
	const struct run unknown = replay_script("run 10; run 20", options);
	const struct run known =
		replay_script("run 10; run 20", formatted("%s --set parent.20=10", options));

	expect_column(unknown, "accuracy", "estimated");
	expect_part(field(unknown, "notes"), "--set parent.PID=");
	expect_text(known, "roles", roles(known), "sandbox=1 protect=1");
	expect_column(known, "accuracy", "exact");
}

Test(patterns, a_command_line_that_is_sighted_after_an_exec_holds_from_that_exec)
{
	const struct run run = replay_with(
		"run 10; fork 40; run 40; fork 41; run 20; run 40; load; rename ls; exec; exit",
		"print: ibpbsim: 40 cmdline=ls -l", "--flag 'cmdline:ls *'");

	expect_text(run, "roles", roles(run), "flagged=1");
	expect_field(run, "labels[0].descendants", "0");
}

Test(patterns, a_process_that_matches_twice_is_counted_once)
{
	expect_field(replay_with("run 10; rename x; rename a", NULL, "--flag only:a"),
		     "labels[0].processes", "1");
}
