/* The one rule for writing, through each command that has an output. */
#include "sim/base/draft.h"
#include "tests/support/command.h"

#define DECISIONS "ibpbsim replay 6.1-on-shell > /dev/null --decisions "
#define ALL_FILES "find . ! -type d -printf '%%p %%y %%m ' -exec cksum {} \\; | sort"

/* Nothing is changed and nothing is added. */
static void expect_untouched(const char *command, const char *message)
{
	const char *before = shell(ALL_FILES).out;

	expect_refusal(shell("%s", command), message);
	cr_expect_str_eq(shell(ALL_FILES).out, before, "%s", command);
}

Test(writing, no_output_replaces_a_strangers_file)
{
	static const char *const cases[][2] = {
		{ "ibpbsim run audio --trace mine.txt", "mine.machine, which is not" },
		{ "ibpbsim run audio --trace old.dat", "old.dat, which is not" },
		{ "ibpbsim run audio --trace a.db", "a.db, which is not" },
		{ DECISIONS "old.dat", "old.dat, which is not" },
		{ DECISIONS "a.db", "a.db, which is not" },
		{ "ibpbsim report a.db -o site", "site/index.html, which is not" },
		{ "ibpbsim report a.db -o tables", "tables/runs.csv, which is not" },
		{ "ibpbsim report a.db -o figures", "figures/1-compare.svg, which is not" },
		{ "ibpbsim plot causes d.svg -o d.svg", "d.svg, which is not" },
		{ "ibpbsim plot causes a.db -o figures/1-compare.svg",
		  "which is not an earlier figure" },
		{ "ibpbsim conform --tree . --record mine.patch mine.patch",
		  "mine.patch, which is not" },
		{ "ibpbsim calibrate -o mine.profile", "mine.profile, which is not" },
		{ "ibpbsim run audio --cpu ./mine.profile --trace mine.profile",
		  "the input ./mine.profile" },
		{ DECISIONS "mine.profile --cpu ./mine.profile", "the input ./mine.profile" },
		{ DECISIONS "new --db ./new", "the input ./new" },
		{ "ibpbsim run audio --trace new.txt --db new.machine", "the input new.machine" },
	};

	succeeding(shell(
		"ibpbsim run audio --policy on --db a.db; cp a.db d.svg; mkdir site tables "
		"figures\n"
		"cp $TOP/tests/released/recording-v1.dat.zst old.dat\n"
		"cp $TOP/scenarios/traces/6.1-on-shell.machine mine.machine\n"
		"cp $TOP/models/profiles/a4-9120c.profile mine.profile\n"
		"echo '<!DOCTYPE html>' > site/index.html; echo '<?xml' > figures/1-compare.svg\n"
		"echo mine | tee mine.patch > tables/runs.csv"));
	for_each_case(each, cases)
		expect_untouched((*each)[0], (*each)[1]);
}

Test(writing, every_output_replaces_an_empty_file_or_an_earlier_one_of_its_kind)
{
	succeeding(shell("ibpbsim run audio --policy on --db a.db; touch d.csv t.txt\n"
			 "for round in 1 2; do\n"
			 "  " DECISIONS
			 "d.csv; ibpbsim run audio --trace t.txt; ibpbsim report a.db -o page\n"
			 "  for type in svg png pdf; do ibpbsim plot causes a.db -o f.$type; done\n"
			 "done"));
}

Test(writing, links_and_the_mode_are_kept)
{
	const struct run run = succeeding(
		shell("mkdir in; ln -s in/file link; " DECISIONS
		      "link --policy off; chmod 600 in/file\n" DECISIONS
		      "link --policy prctl; ln in/file hard; " DECISIONS "link --policy on\n"
		      "stat -c '%%F %%a' link in/file; ls in; tail -n 1 hard | cut -d, -f1"));

	cr_expect_str_eq(run.out, "symbolic link 777\nregular file 600\nfile\non\n");
	expect_untouched(DECISIONS "link --flag nobody", "nobody");
}

Test(writing, a_private_file_is_its_owners_alone_unless_an_earlier_one_was_not)
{
	const struct output_kind kind = { "secret", "x", .is_private = true };

	cr_assert(draft_write(scratch_path("f"), &kind, "x", NULL));
	cr_expect_str_eq(shell("stat -c %%a f; chmod 640 f").out, "600\n");
	cr_assert(draft_write(scratch_path("f"), &kind, "x", NULL));
	cr_expect_str_eq(shell("stat -c %%a f").out, "640\n");
}

Test(writing, a_failure_leaves_all_the_old_files_of_a_set)
{
	succeeding(shell(
		"ibpbsim run audio --policy on --db a.db --trace t.txt; ibpbsim report a.db -o "
		"page\n"
		"ibpbsim plot causes a.db -o f.svg; ibpbsim run pingpong --policy off --db a.db\n"
		"mkdir bin; printf '#!/bin/sh\\necho no fonts >&2; exit 1' > bin/gnuplot; chmod +x "
		"bin/*"));
	expect_untouched("PATH=bin:$PATH ibpbsim plot causes a.db --run audio -o f.svg",
			 "has failed: no fonts");
	expect_untouched("PATH=bin:$PATH ibpbsim report a.db -o page", "has failed: no fonts");
	expect_untouched("ulimit -f 8; ibpbsim run audio --trace t.txt", "cannot write t.txt");
}

Test(writing, a_signal_leaves_the_old_file_and_no_draft)
{
	const struct run run =
		shell("set -m; ibpbsim run audio --trace t.txt > /dev/null; before=$(cksum t.*)\n"
		      "for signal in INT TERM HUP; do\n"
		      "  env --default-signal ibpbsim run pingpong --set scenario.duration=1000s "
		      "--trace t.txt &\n"
		      "  until compgen -G 't.machine.*' > /dev/null; do kill -0 $!; done\n"
		      "  kill -$signal $!; wait $! || echo $?\n"
		      "done; [ \"$(cksum t.*)\" = \"$before\" ]");

	cr_expect_str_eq(succeeding(run).out, "130\n143\n129\n");
}
