/* A replay for a person to read. */
#include <inttypes.h>

#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/machine/counts_report.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/replay_report.h"

enum {
	MAX_BREAKDOWN_LINES = 20
};

static void write_heading(GString *out, const struct replay *replay)
{
	const struct replay_request *request = replay->request;
	const struct evidence *evidence = &replay->evidence;
	g_autofree char *switches = text_quantity(replay->switches, "switch", "switches");
	g_autofree char *cpus = text_quantity(evidence->cpus, "CPU", "CPUs");
	g_autofree char *span = !trace_has_times(&replay->facts)
					? g_strdup("an unknown time")
					: text_duration((double)(replay->to_ns - replay->from_ns));

	paragraph(out, "Trace    ", "%s: %s on %s in %s%s", request->trace_path, switches, cpus,
		  span, request->machine->emulated ? ", emulated" : "");
	if (request->counts_window)
		paragraph(out, "Window   ",
			  "from %.6f to %.6f s, with the state that came before. Labels, notes, "
			  "probes and the bounds' width are about the whole trace.",
			  (double)replay->from_ns / 1e9, (double)replay->to_ns / 1e9);
	paragraph(out, "Machine  ", "%s%s; modelled as Linux %s",
		  request->machine->path ? request->machine->path : "not described",
		  request->machine->is_amended ? ", amended by --set" : "",
		  request->kernel_version);
	paragraph(out, "Threat   ", "%s: %s", threat_names[request->threat],
		  threat_meaning(request->threat));
}

static void write_label(GString *out, const struct label *label)
{
	g_autofree char *processes = text_quantity(label->processes, "process", "processes");
	g_autofree char *descendants =
		text_quantity(label->descendants, "descendant", "descendants");
	g_autoptr(GString) examples = g_string_new(NULL);

	for (uint64_t i = 0; i < MIN(label->processes, LABEL_EXAMPLES); i++)
		g_string_append_printf(examples, "%s%s[%d]", i ? ", " : "",
				       label->examples[i].name.text, label->examples[i].pid);
	paragraph(out, "Label    ", "%s '%s' matched %s (%s%s) and %s", label_option(label),
		  label->argument, processes, examples->str,
		  label->processes > LABEL_EXAMPLES ? ", ..." : "", descendants);
}

static void write_endings(GString *out, const struct replay *replay, enum split split,
			  const uint64_t *counts, uint32_t classes)
{
	g_autoptr(GString) text = g_string_new(NULL);

	/* Plain processes, or those in no domain, come last. */
	for (uint32_t i = 1; i <= classes; i++) {
		g_autofree char *count = text_count(counts[i % classes]);

		g_string_append_printf(
			text, "%s%s %s", text->len ? ", " : "", count,
			split == SPLIT_DOMAIN && i == classes
				? "in none"
				: replay_class_name(replay, split, (int32_t)(i % classes)));
	}
	paragraph(out, split == SPLIT_ROLE ? "Roles    " : "Domains  ",
		  "processes at their end: %s", text->str);
}

static void write_labels(GString *out, const struct replay *replay)
{
	const GArray *labels = replay->request->labels;
	const GPtrArray *domains = replay->request->domains;

	for (guint i = 0; i < labels->len; i++)
		write_label(out, &g_array_index(labels, struct label, i));
	if (labels_give_roles(labels))
		write_endings(out, replay, SPLIT_ROLE, replay->evidence.by_role, ROLE_COUNT);
	if (domains && domains->len)
		write_endings(out, replay, SPLIT_DOMAIN, replay->evidence.by_domain,
			      domains->len + 1);
}

static char *count_cell(bool known, uint64_t count)
{
	return known ? text_count(count) : g_strdup("unknown");
}

/* An estimate in a row whose barriers are exact is marked, since the last column is not. */
static char *exposure_cell(const struct row_verdict *verdict, bool known, char *figure)
{
	g_autofree char *owned = figure;

	if (!known)
		return g_strdup(verdict->exposure == ACCURACY_UNDEFINED ? "undefined" : "unknown");
	return g_strconcat(verdict->exposure > verdict->barriers ? "~" : "", owned, NULL);
}

/* Only the notes that a row refers to have a number. */
static uint32_t footnote_number(const struct replay *replay, guint index)
{
	uint32_t number = 0;

	for (guint i = 0; i <= index; i++)
		number += !g_array_index(replay->notes, struct note, i).is_remark;
	return number;
}

static char *accuracy_cell(const struct replay *replay, uint32_t row)
{
	GString *cell = g_string_new(accuracy_names[replay->verdicts[row].barriers]);

	for (guint i = 0; i < replay->notes->len; i++) {
		const struct note *note = &g_array_index(replay->notes, struct note, i);

		if (!note->is_remark && (note->barriers | note->exposure) >> row & 1)
			g_string_append_printf(cell, " [%u]", footnote_number(replay, i));
	}
	return g_string_free(cell, FALSE);
}

/* Causes other than these two get a column only where they play a part. */
static bool shows_cause(const struct replay *replay, enum cause cause)
{
	bool shows = cause <= CAUSE_PRCTL;

	for (uint32_t row = 0; row < replay->request->row_count; row++)
		shows |= is_known(replay->verdicts[row].barriers) &&
			 (replay->tally.rows[row].ibpb[cause] ||
			  !replay->verdicts[row].cause_known[cause]);
	return shows;
}

static bool has_estimate(const struct replay *replay)
{
	bool found = false;

	for (uint32_t row = 0; row < replay->request->row_count; row++)
		found |= replay->verdicts[row].barriers == ACCURACY_ESTIMATED;
	return found;
}

static char *bounds_cell(const struct row_verdict *verdict)
{
	g_autofree char *low = text_count(verdict->low);
	g_autofree char *high = text_count(verdict->high);

	if (verdict->barriers != ACCURACY_ESTIMATED)
		return g_strdup("");
	return verdict->has_bounds ? g_strconcat(low, " to ", high, NULL) : g_strdup("none");
}

static void add_policy(struct grid *grid, const struct replay *replay, uint32_t row)
{
	const struct row_verdict *verdict = &replay->verdicts[row];
	const struct counts *counts = &replay->tally.rows[row];
	const bool known = is_known(verdict->barriers);

	grid_left(grid, replay->request->rows[row].name);
	grid_take_right(grid, count_cell(known, counts_total(counts)));
	if (has_estimate(replay))
		grid_take_right(grid, bounds_cell(verdict));
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		if (shows_cause(replay, cause))
			grid_take_right(
				grid, count_cell(verdict->cause_known[cause], counts->ibpb[cause]));
	grid_take_right(grid, count_cell(verdict->writes_known, counts->spec_ctrl_writes));
	grid_take_right(grid, exposure_cell(verdict, is_known(verdict->exposure),
					    text_count(counts->exposed_entries)));
	grid_take_right(grid, exposure_cell(verdict, replay_knows_exposed_time(replay, row),
					    text_duration((double)counts->exposed_ns)));
	if (replay->request->machine->smt && replay->request->rows[row].is_floor)
		grid_right(grid, "-");
	else if (replay->request->machine->smt)
		grid_take_right(grid, exposure_cell(verdict, replay_knows_sibling_time(replay, row),
						    text_duration((double)counts->sibling_ns)));
	grid_take_left(grid, accuracy_cell(replay, row));
	grid_end_line(grid);
}

static void write_policies(GString *out, const struct replay *replay)
{
	static const char *const headings[2][4] = {
		{ "MSR", "exposed", "exposed", "sibling" },
		{ "writes", "entries", "time", "overlap" },
	};
	const size_t columns = G_N_ELEMENTS(headings[0]) - !replay->request->machine->smt;
	struct grid *grid = grid_new();

	for (size_t line = 0; line < 2; line++) {
		grid_left(grid, line ? "policy" : "");
		grid_right(grid, line ? "total" : "IBPB");
		if (has_estimate(replay))
			grid_right(grid, line ? "bounds" : "");
		for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
			if (shows_cause(replay, cause))
				grid_right(grid, cause_heading(cause, line));
		for (size_t column = 0; column < columns; column++)
			grid_right(grid, headings[line][column]);
		grid_left(grid, line ? "accuracy" : "");
		grid_end_line(grid);
	}
	for (uint32_t row = 0; row < replay->request->row_count; row++)
		add_policy(grid, replay, row);
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
	if (replay->verdicts[0].exposure != ACCURACY_UNDEFINED)
		return;
	if (labels_give_roles(replay->request->labels))
		paragraph(out, "",
			  "Exposure is undefined since no labelled task ran in the trace.");
	else
		paragraph(out, "",
			  "Exposure is undefined since no task has a role; pass --flag, --sandbox, "
			  "--protect or --threat all.");
}

static void write_cost(GString *out, const struct replay *replay, const struct profile *profile)
{
	const bool shares = replay_has_real_time(replay) && !profile->in_cycles;
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct grid *grid = grid_new();

	g_string_append_c(out, '\n');
	paragraph(out, "", "Cost on %s",
		  profile->is_blank ? "a CPU with the given --ibpb-cost" : profile->name);
	grid_left(grid, "policy");
	grid_right(grid, profile->in_cycles ? "cost" : "time");
	if (shares)
		grid_right(grid, "of busy CPU time");
	grid_right(grid, "unpriced actions");
	grid_end_line(grid);
	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		const struct row_cost cost = replay_row_cost(replay, row, profile);

		grid_left(grid, replay->request->rows[row].name);
		grid_take_right(grid, cost.known ? at_least_if(cost.price.shortfall.at_least,
							       price_text(cost.price.total,
									  cost.price.in_cycles))
						 : g_strdup("unknown"));
		if (shares)
			grid_take_right(grid,
					cost.known ? at_least_if(cost.price.shortfall.at_least,
								 range_text(cost.share, share_text))
						   : g_strdup("unknown"));
		grid_take_right(
			grid, count_cell(replay->verdicts[row].writes_known, cost.price.unpriced));
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	replay_shortfall_notes(replay, profile, notes);
	for (guint i = 0; i < notes->len; i++)
		paragraph(out, "  ", "%s", (const char *)notes->pdata[i]);
	profile_sources(out, profile, REPLAYED_COSTS);
	if (!replay_has_real_time(replay))
		paragraph(out, "  ",
			  "No share of CPU time is given: the trace's times are not a real CPU's.");
	else if (!shares)
		paragraph(out, "  ", "No share of CPU time is given: the profile has no clock.");
}

const char *replay_class_name(const struct replay *replay, enum split split, int32_t id)
{
	if (id == NO_ID)
		return "(kernel)";
	if (split == SPLIT_ROLE)
		return role_names[id];
	return id ? domain_name(replay->request->domains, (ibpb_domain)id) : "(none)";
}

static char *key_text(const struct replay *replay, enum split split, const struct line_key *key)
{
	if (split >= SPLIT_ROLE)
		return g_strdup(replay_class_name(replay, split, key->id));
	if (key->is_other)
		return g_strdup("(other)");
	if (split == SPLIT_CPU)
		return g_strdup_printf("%d", key->id);
	if (split == SPLIT_PAIR)
		return g_strdup_printf("%s > %s", *key->from.text ? key->from.text : "?",
				       key->name.text);
	return key->id == NO_ID ? g_strdup(key->name.text)
				: g_strdup_printf("%s[%d]", key->name.text, key->id);
}

static void write_breakdown(GString *out, const struct replay *replay, enum split split)
{
	g_autoptr(GPtrArray) lines = breakdown_lines(replay->breakdowns[split]);
	const guint shown = split == SPLIT_CPU ? lines->len : MIN(lines->len, MAX_BREAKDOWN_LINES);
	struct grid *grid = grid_new();

	g_string_append_printf(out, "\nIBPB by %s\n", split_names[split]);
	grid_left(grid, split_names[split]);
	grid_right(grid, "switches");
	for (uint32_t row = 0; row < replay->request->row_count; row++)
		grid_right(grid, replay->request->rows[row].name);
	grid_end_line(grid);
	for (guint i = 0; i < shown; i++) {
		const struct breakdown_line *line = lines->pdata[i];

		grid_take_left(grid, key_text(replay, split, &line->key));
		grid_take_right(grid, text_count(line->switches));
		for (uint32_t row = 0; row < replay->request->row_count; row++)
			grid_take_right(grid, count_cell(is_known(replay->verdicts[row].barriers),
							 line->shares[row].ibpb));
		grid_end_line(grid);
	}
	grid_finish(grid, out);
	if (shown < lines->len)
		paragraph(out, "", "... and %u more, which --format csv and json list.",
			  lines->len - shown);
}

static void describe_match(GString *text, const char *what, uint64_t kernel, uint64_t model,
			   uint64_t matched)
{
	g_autofree char *matched_text = text_count(matched);
	g_autofree char *kernel_text = text_count(kernel);

	g_string_append_printf(text, "matched %s of the kernel's %s %s, with %" PRIu64 " extra",
			       matched_text, kernel_text, what, model - matched);
}

static void write_probes(GString *out, const struct probe_match *match)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (was_probed(match, PROBE_SWITCH))
		describe_match(text, "barriers", probed_barriers(match->kernel),
			       probed_barriers(match->model), probed_barriers(match->matched));
	if (was_probed(match, PROBE_SPEC_CTRL))
		describe_match(g_string_append(text, text->len ? "; and " : ""), "SPEC_CTRL writes",
			       match->kernel[PROBE_SPEC_CTRL], match->model[PROBE_SPEC_CTRL],
			       match->matched[PROBE_SPEC_CTRL]);
	paragraph(out, "Probes   ", "recorded %s.", text->str);
}

static void write_notes(GString *out, const struct replay *replay)
{
	if (replay_has_probes(replay))
		write_probes(out, &replay->probes->match);
	for (guint i = 0; i < replay->notes->len; i++) {
		const struct note *note = &g_array_index(replay->notes, struct note, i);
		g_autofree char *number = g_strdup_printf("[%u]", footnote_number(replay, i));
		g_autofree char *lead = g_strdup_printf("%-9s", note->is_remark ? "Note" : number);

		paragraph(out, lead, "%s", note->text);
	}
}

void replay_report_remarks(const struct replay *replay, GString *out)
{
	write_labels(out, replay);
	write_notes(out, replay);
}

void replay_report_table(const struct replay *replay, GString *out)
{
	const GPtrArray *profiles = replay->request->profiles;

	write_heading(out, replay);
	write_labels(out, replay);
	write_policies(out, replay);
	for (guint i = 0; i < profiles->len; i++)
		write_cost(out, replay, profiles->pdata[i]);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (replay->breakdowns[split])
			write_breakdown(out, replay, split);
	if (replay->notes->len || replay_has_probes(replay))
		g_string_append_c(out, '\n');
	write_notes(out, replay);
}
