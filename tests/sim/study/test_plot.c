/* Figures and the report, and that a task's name is only ever text in them. */
#include "tests/support/command.h"

static void gather_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize length,
			gpointer all, GError **error G_GNUC_UNUSED)
{
	g_string_append_c(g_string_append_len(all, text, (gssize)length), '\n');
}

static void refuse_script(GMarkupParseContext *context G_GNUC_UNUSED, const char *name,
			  const char **attributes G_GNUC_UNUSED, const char **values G_GNUC_UNUSED,
			  gpointer all G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	cr_expect_str_neq(name, "script");
}

/* What a reader sees of a file, which must be well-formed markup in UTF-8. */
static const char *visible_text(const char *name)
{
	static const GMarkupParser parser = { .start_element = refuse_script, .text = gather_text };
	g_autoptr(GString) all = g_string_new(NULL);
	g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, all, NULL);
	g_autoptr(GError) error = NULL;
	const char *markup = file_text(scratch_path(name));

	cr_assert(g_utf8_validate(markup, -1, NULL), "%s", name);
	cr_assert(g_markup_parse_context_parse(context, markup, -1, &error), "%s: %s", name,
		  error ? error->message : "");
	return formatted("%s", all->str);
}

/* A kernel keeps 15 bytes of a name, so the awkward parts take three. */
static const struct {
	const char *bytes;
	const char *shown;
	const char *in_csv;
} names[] = {
	{ "`>ran`\"'$1@x", "`>ran`\"'$1@x", "\"`>ran`\"\"'$1@x\"" },
	{ "<script>&lt\\n", "<script>&lt\\n", "<script>&lt\\n" },
	{ "%s%n_a^{b}\xff", "%s%n_a^{b}\\xff", "%s%n_a^{b}\\xff" },
};

static void expect_names(const char *text, bool in_csv)
{
	for_each_case(name, names)
		expect_part(text, in_csv ? name->in_csv : name->shown);
	cr_expect(g_utf8_validate(text, -1, NULL));
}

Test(plot, a_traced_tasks_name_stays_text_in_every_output)
{
	scratch_file("t", trace_of(formatted("run 10; rename %s; run 20; rename %s; run 30; rename "
					     "%s; run 10; run 20; run 30; run 10",
					     names[0].bytes, names[1].bytes, names[2].bytes)));

	const char *replay = "ibpbsim replay t --policy on --threat all --by process";

	expect_names(succeeding(shell("%s --db a.db --decisions d.csv", replay)).out, false);
	expect_names(shell("%s --format csv", replay).out, true);
	expect_names(query(shell("%s --format json", replay),
			   "SELECT value ->> 'name' FROM json_each(?1, '$.by_process')"),
		     false);
	expect_names(file_text(scratch_path("d.csv")), true);
	expect_names(stored("a.db", "SELECT name FROM breakdowns"), false);
	succeeding(shell(
		"ibpbsim plot pairs a.db -o pairs.svg; ibpbsim report a.db -o page\n"
		"for kind in svg png pdf; do ibpbsim plot timeline t --policy on --from 1.005 -o "
		"line.$kind; done"));
	expect_names(visible_text("pairs.svg"), false);
	expect_names(visible_text("line.svg"), false);
	expect_names(visible_text("page/index.html"), false);
	expect_names(file_text(scratch_path("page/processes.csv")), true);
	cr_expect_str_eq(shell("find . -name ran").out, "");
}

Test(plot, a_scenarios_names_and_paths_stay_text_and_its_command_reruns)
{
	const char *path = "-`>ran`'\xff.scenario";

	scratch_file(path, formatted("[task %s]\nrole = flagged\nloop = compute 1 ms\n[task "
				     "%s]\nloop = compute 1 ms\n"
				     "[task %s]\nloop = compute 1 ms, sleep 1 ms\n",
				     names[0].bytes, names[1].bytes, names[2].bytes));

	g_autofree char *start = g_shell_quote(formatted("%s.start=1ms,2ms", names[0].bytes));

	succeeding(shell(
		"ibpbsim sweep ./*.scenario --vary %s --db a.db; ibpbsim report a.db -o page\n"
		"ibpbsim plot sweep a.db -o '|`>ran`.svg'; mv '|`>ran`.svg' sweep.svg",
		start));
	expect_names(visible_text("page/index.html"), false);
	expect_names(file_text(scratch_path("page/tasks.csv")), true);
	expect_part(visible_text("sweep.svg"), names[0].shown);
	succeeding(shell("%s --db again.db",
			 stored("a.db", "SELECT command FROM runs WHERE run = 1")));
	expect_stored("again.db", "SELECT fingerprint FROM runs",
		      stored("a.db", "SELECT fingerprint FROM runs WHERE run = 1"));
	cr_expect_str_eq(shell("find . -name ran").out, "");
}

Test(plot, each_figure_has_axes_with_units_and_a_script_that_redraws_it)
{
	static const struct {
		const char *arguments;
		const char *x;
		const char *y;
		const char *data; /* from the 501 barriers of the recorded kernel */
	} figures[] = {
		{ "compare a.db --run 1", "IBPBs, as a ratio to recorded", "1.00", "\t1\tNaN\t" },
		{ "causes a.db", "IBPBs (count)", "recorded", "\t501\t" },
		{ "tradeoff a.db", "exposed entries (count)", "overhead (ms)", "1\t1.002\t" },
		{ "sweep a.db", "ibpb-cost (\u00b5s)", "overhead (ms)", "1\t0.501\t" },
		{ "time a.db", "time (ms)", "IBPBs (per second)", "# recorded" },
		{ "pairs a.db", "from process", "IBPBs (count)", "\t500\t" },
		{ "timeline rfc-pingpong-sandbox", "(ms)", "CPU", "# IBPB" },
	};

	succeeding(shell("ibpbsim sweep rfc-pingpong-sandbox --policy recorded --policy off --vary "
			 "ibpb-cost=1..2us --jobs 1 --db a.db"));
	for_each_case(figure, figures) {
		succeeding(shell("ibpbsim plot %s -o f.svg; mv f.svg first.svg; gnuplot f.gp; cmp "
				 "f.svg first.svg",
				 figure->arguments));
		expect_part(visible_text("f.svg"), figure->x);
		expect_part(visible_text("f.svg"), figure->y);
		expect_part(file_text(scratch_path("f.tsv")), figure->data);
	}
	cr_expect_str_eq(shell("for kind in png pdf; do ibpbsim plot causes a.db -o f.$kind > "
			       "/dev/null; head -c 4 f.$kind | tail -c 3; done")
				 .out,
			 "PNGPDF");
}

Test(plot, without_gnuplot_the_script_and_data_are_written)
{
	const struct run run =
		succeeding(shell("ibpbsim run audio --db a.db; program=$(command -v ibpbsim)\n"
				 "PATH=/none $program plot causes a.db -o f.pdf; PATH=/none "
				 "$program report a.db -o page\n"
				 "test -s f.gp -a -s f.tsv -a ! -e f.pdf"));

	expect_part(run.err, "gnuplot is not installed, so only the script and data");
	expect_part(visible_text("page/index.html"), "gnuplot was not installed");
}

Test(plot, what_cannot_be_drawn_or_written_is_said)
{
	succeeding(shell(
		"ibpbsim run audio --db a.db; ln -s /dev/full full.svg; echo mine > notes.tsv"));
	expect_refusal(shell("ibpbsim plot causes a.db -o notes.svg"), "would overwrite notes.tsv");
	expect_refusal(shell("ibpbsim plot causes a.db -o f.svg --policy on --policy rfcv2"),
		       "did you mean 'rfc-v2'");
	expect_refusal(shell("ibpbsim plot pairs a.db -o f.svg"), "pairs are counted in a replay");
	expect_refusal(shell("ibpbsim plot sweep a.db -o f.svg"), "no such swept parameter");
	expect_refusal(shell("ibpbsim plot causes a.db -o f.svg --run 9"), "no such result");
	expect_refusal(shell("ibpbsim plot causes a.db -o f.jpg"), ".svg, .png or .pdf");
	expect_refusal(shell("ibpbsim plot causes a.db -o full.svg"), "cannot write full.svg");
	expect_refusal(shell("ibpbsim plot timeline 6.1-on-shell --from 999 -o f.svg"),
		       "the trace runs from");
}

Test(plot, no_option_is_dropped_in_silence)
{
	succeeding(shell("ibpbsim sweep audio pingpong --cpu a4-9120c --cpu ryzen-3600 --set "
			 "scenario.duration=50ms --db a.db"));
	expect_refusal(shell("ibpbsim plot tradeoff a.db -o f.svg --run 1 --run 2"),
		       "shows one workload on one CPU");
	expect_refusal(shell("ibpbsim plot time a.db -o f.svg --cpu a4-9120c --cpu ryzen-3600"),
		       "shows one workload on one CPU");
	expect_refusal(shell("ibpbsim plot compare a.db -o f.svg --run audio --run ring"),
		       "no such result as --run ring");
	expect_refusal(shell("ibpbsim plot compare a.db -o f.svg --cpu a4-9120c --cpu i3-8130u"),
		       "no such result as --cpu i3-8130u");
	expect_refusal(shell("ibpbsim plot compare a.db -o f.svg --baseline tight"),
		       "unknown baseline");
	expect_refusal(shell("ibpbsim plot causes a.db -o f.svg --by cpu"),
		       "for the figure compare");
	expect_refusal(shell("ibpbsim plot timeline containers -o f.svg --on-cpu 0 --on-cpu 1"),
		       "--on-cpu only once");
	expect_part(shell("ibpbsim plot causes a.db -o f.svg --run audio").err,
		    "Of 2 CPUs, this shows");
	expect_part(shell("ibpbsim plot timeline chromium-steady --from 64 -o f.svg").err,
		    "The trace begins only at");
	expect_part(shell("ibpbsim sweep audio --set machine.clock=2GHz --vary "
			  "'audio.period=1ms,2ms,900000 cycles' --db b.db\n"
			  "ibpbsim plot sweep b.db --parameter audio.period --run 1 -o f.svg | "
			  "xargs -d '\\n'")
			    .out,
		    "and so not shown: 900000 cycles");
}

Test(plot, processes_of_one_name_are_told_apart_by_role_or_domain)
{
	succeeding(shell("ibpbsim sweep --study isolation --db a.db\n"
			 "ibpbsim plot pairs a.db --run 'container tenants' -o tenants.svg\n"
			 "ibpbsim plot timeline chromium-steady --sandbox 314 -o line.svg"));
	expect_part(visible_text("tenants.svg"), "redis-server (a)");
	expect_part(visible_text("tenants.svg"), "redis-server (b)");
	expect_part(visible_text("line.svg"), "chromium (sandbox)");
}

/* Only in the middle of the trace does anything switch to or from the flagged task. */
Test(plot, a_timeline_opens_where_the_barriers_are)
{
	g_autoptr(GString) script = g_string_new("run 20");

	for (uint32_t i = 0; i < 300; i++)
		g_string_append(script,
				i >= 150 && i < 190 ? "; run 10; run 20" : "; run 30; run 20");
	scratch_file("t", trace_of(script->str));
	scratch_file("m", known_machine);
	cr_expect_geq(g_ascii_strtoull(shell("ibpbsim plot timeline t --machine m --flag a -o "
					     "f.svg > /dev/null; grep -c '# IBPB' f.tsv")
					       .out,
				       NULL, 10),
		      39);
}

/* The colour is the second column of these figures' data, and the fifth of a scatter's. */
Test(plot, a_policy_has_one_colour_whichever_others_are_shown)
{
	const struct run run = succeeding(
		shell("ibpbsim sweep --study isolation --db a.db > /dev/null\n"
		      "colour() { ibpbsim plot \"${@:2}\" a.db -o f.svg > /dev/null; grep -m1 '# "
		      "tight' f.tsv | cut -f$1; }\n"
		      "{ colour 2 compare; colour 2 causes --policy tight; colour 5 tradeoff; "
		      "colour 2 time --policy tight --policy domains; } | uniq -c | xargs"));

	expect_text(run, "colours", run.out, formatted("4 %d\n", 0x009E73));
}

Test(plot, equal_policies_have_rings_of_different_sizes)
{
	const struct run run =
		succeeding(shell("ibpbsim replay chromium-steady --sandbox 314 --policy rfc-v2 "
				 "--policy tight --policy floor --db a.db > /dev/null\n"
				 "ibpbsim plot tradeoff a.db -o f.svg > /dev/null\n"
				 "for columns in 1,2 6; do grep '^[0-9]' f.tsv | cut -f$columns | "
				 "sort -u | wc -l; done | xargs"));

	expect_text(run, "places and radii", run.out, "1 3\n");
}

Test(plot, a_report_opens_with_a_summary_and_drops_an_earlier_ones_figures)
{
	succeeding(shell(
		"cp $TOP/scenarios/traces/containers.dat.zst .\n"
		"ibpbsim sweep --study isolation --cpu all --db a.db; ibpbsim report a.db -o page\n"
		"cp page/index.html first.html; echo mine > page/99-notes.gp\n"
		"ibpbsim replay $PWD/containers.dat.zst --policy on --db b.db; ibpbsim report b.db "
		"-o page"));

	const char *first = visible_text("first.html");

	expect_part(first, "the fewest barriers, 4,388, are those of domains");
	expect_part(first, "Each policy's overhead on each CPU");
	cr_expect(strstr(first, "Summary") < strstr(first, "Contents"));
	cr_expect_str_eq(shell("cd page; echo *.gp").out,
			 "1-compare.gp 2-causes.gp 3-time.gp 4-pairs.gp 99-notes.gp\n");
	cr_expect_str_eq(shell("grep -c \"<figcaption>[^<]*$PWD\" page/index.html || true").out,
			 "0\n");
}

Test(plot, the_report_needs_no_other_file)
{
	succeeding(shell("ibpbsim replay 6.1-prctl-churn --cpu a4-9120c --db a.db; ibpbsim report "
			 "a.db -o page"));

	const char *page = file_text(scratch_path("page/index.html"));

	expect_part(page, "src=\"data:image/svg+xml;base64,");
	cr_expect_not(g_regex_match_simple("(src|href)=\"(?!data:|#)", page, 0, 0));
	expect_part(page, "The trace has no seccomp event");
	expect_part(page, "Anand K Mistry");
	expect_part(page, "ibpbsim replay 6.1-prctl-churn --cpu a4-9120c");
}
