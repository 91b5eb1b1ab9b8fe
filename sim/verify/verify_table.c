/* Writes a verification as tables and sentences, for a person to read. */
#include "sim/base/grid.h"
#include "sim/base/text.h"
#include "sim/verify/verify_report.h"

static const enum role roles_in_order[ROLE_COUNT] = { ROLE_PLAIN, ROLE_FLAGGED, ROLE_SANDBOX,
						      ROLE_PROTECT };

static const char *yes_no(bool value)
{
	return value ? "yes" : "no";
}

static const char *judgement_of(const struct cell *cell)
{
	static const char *const missing[INTERLUDE_COUNT] = { "missing",
							      "missing after a kernel thread",
							      "missing after idle" };

	for (uint32_t interlude = 0; interlude < INTERLUDE_COUNT; interlude++)
		if (cell->required && !cell->ibpb[interlude])
			return missing[interlude];
	return cell_is_needless(cell) ? "needless" : "";
}

static void write_cases(GString *out, const struct verification *verification)
{
	static const char *const words[RFC_CASES] = { "an attacker is left", "a victim is entered",
						      "a victim is left",
						      "an attacker is entered" };
	struct grid *grid = grid_new();

	grid_titles(grid,
		    (const char *[]){ "", "barrier", "barrier", "with a kernel", "with", NULL });
	grid_titles(grid, (const char *[]){ "The four cases", "required", "issued",
					    "thread between", "idle", NULL });
	for (uint32_t i = 0; i < RFC_CASES; i++) {
		const struct cell *cell = &verification->table[rfc_cases[i].from][rfc_cases[i].to];

		grid_take_left(grid, g_strdup_printf("%u. %s to %s, so %s", i + 1,
						     role_names[rfc_cases[i].from],
						     role_names[rfc_cases[i].to], words[i]));
		grid_left(grid, yes_no(cell->required));
		for (uint32_t interlude = 0; interlude < INTERLUDE_COUNT; interlude++)
			grid_left(grid, yes_no(cell->ibpb[interlude]));
		grid_left(grid, judgement_of(cell));
		grid_end_line(grid);
	}
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
}

static void write_roles(GString *out, const struct verification *verification)
{
	struct grid *grid = grid_new();

	grid_left(grid, "from \\ to");
	for (uint32_t to = 0; to < ROLE_COUNT; to++)
		grid_left(grid, role_names[roles_in_order[to]]);
	grid_end_line(grid);
	for (uint32_t from = 0; from < ROLE_COUNT; from++) {
		grid_left(grid, role_names[roles_in_order[from]]);
		for (uint32_t to = 0; to < ROLE_COUNT; to++) {
			const struct cell *cell =
				&verification->table[roles_in_order[from]][roles_in_order[to]];
			const char *judgement = judgement_of(cell);

			grid_take_left(grid, g_strconcat(yes_no(cell->ibpb[INTERLUDE_NONE]),
							 *judgement ? ", " : "", judgement, NULL));
		}
		grid_end_line(grid);
	}
	paragraph(g_string_append_c(out, '\n'), "",
		  "Whether there is an IBPB between two processes of one thread and a fixed role");
	grid_finish(grid, out);
}

static void add_search(struct grid *grid, const struct search *search)
{
	const struct bounds *bounds = &search->bounds;

	grid_left(grid, bounds->name);
	grid_take_right(grid, text_count(bounds->processes));
	grid_take_right(grid, text_count(bounds->threads));
	if (board_is_host(bounds->board)) {
		grid_take_right(grid, text_count(bounds->vcpus));
		grid_take_right(grid, text_count(bounds->programs));
	} else {
		grid_take_right(grid, text_count(bounds->forced));
	}
	grid_take_right(grid, text_count(search->states));
	grid_left(grid, search->complete ? "complete" : "incomplete");
	grid_end_line(grid);
}

static void write_host_searches(GString *out, const struct verification *verification)
{
	struct grid *grid = grid_new();

	grid_titles(grid, (const char *[]){ "Search (each with a kernel thread)", "processes",
					    "threads", "vCPUs", "programs", "states", NULL });
	for (uint32_t i = SEARCHES; i < verification->search_count; i++)
		add_search(grid, &verification->searches[i]);
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
	paragraph(
		out, "",
		"Steps: switch, fork, thread, KVM_RUN, return to user mode, and the load, run and "
		"free of a classic or eBPF program, as far as the bounds allow.");
}

static void write_searches(GString *out, const struct verification *verification)
{
	struct grid *grid = grid_new();

	grid_titles(grid, (const char *[]){ "Search (each with a kernel thread)", "processes",
					    "threads", "forced or filtered", "states", NULL });
	for (uint32_t i = 0; i < SEARCHES; i++)
		add_search(grid, &verification->searches[i]);
	g_string_append_c(out, '\n');
	grid_finish(grid, out);
	paragraph(out, "",
		  "Steps: switch, prctl, seccomp, fork, clone, exec, exit and mm drop, as far as "
		  "the bounds allow. %s. %s.",
		  verification->request->reuse ? "Freed mm addresses are reused"
					       : "No mm address is reused (see --reuse)",
		  verification->searches[0].bounds.domains
			  ? "A process may join either of two domains, and only the second search "
			    "has the RFC's modes"
			  : "No process joins a domain (see --threat domains)");
}

static void write_violations(GString *out, const struct verification *verification, bool shared)
{
	const uint32_t first = shared ? verification->new_count : 0;
	const uint32_t end = shared ? verification->violation_count : verification->new_count;
	const char *baseline = verified_name(verification, ROW_BASELINE);

	if (first == end)
		return;
	g_string_append_c(out, '\n');
	if (shared)
		paragraph(out, "", "Violations shared with %s, and so not charged to the policy",
			  baseline);
	else
		paragraph(out, "", "New violations, which %s does not have at the same step",
			  baseline);
	for (uint32_t i = first; i < end; i++) {
		const struct violation *violation = &verification->violations[i];
		g_autofree char *lead = g_strdup_printf("%3u. ", i + 1);
		g_autofree char *steps = sequence_text(violation->sequence);

		paragraph(out, lead, "%s%s.", violation->gap->cause,
			  violation->gap->assumes_exec ? " (assuming that " EXEC_ASSUMPTION ")"
						       : "");
		paragraph(out, "       ", "%s", steps);
	}
}

/* More states would not help a search that has stopped short of their limit. */
static const char *incompleteness(const struct verification *verification)
{
	for (const struct search *search = verification->searches;
	     search < verification->searches + verification->search_count; search++)
		if (!search->complete && search->states < search->bounds.max_states)
			return "Incomplete: the policy's own state takes too many values to "
			       "search. ";
	return verification->complete
		       ? ""
		       : "Incomplete: a search stopped at its limit; raise --max-states. ";
}

static char *host_bounds(const struct verification *verification)
{
	const struct bounds *vms = &search_on(verification, BOARD_VMX)->bounds;

	if (!verification->request->searches_hosts)
		return g_strdup("");
	return g_strdup_printf("; on two CPUs, %u threads with %u vCPUs, or %u JIT programs",
			       vms->threads, vms->vcpus,
			       search_on(verification, BOARD_JIT)->bounds.programs);
}

char *verify_verdict(const struct verification *verification)
{
	const struct verify_request *request = verification->request;
	const struct bounds *forced = &verification->searches[1].bounds;
	g_autofree char *smt_tasks = text_quantity(request->smt_tasks, "task", "tasks");
	g_autofree char *hosts = host_bounds(verification);
	g_autofree char *boot =
		request->boot ? g_strdup_printf(" booted with '%s'", request->boot) : g_strdup("");
	g_autofree char *found =
		verification->new_count
			? text_quantity(verification->new_count, "kind of new violation",
					"kinds of new violation")
			: g_strdup(verification->complete ? "no new violation"
							  : "no new violation so far");

	return g_strdup_printf(
		"%s%s%s has %s against %s, and %u shared, under the threat model '%s'%s, within "
		"these bounds: %u processes and %u threads on one CPU (%u and %u with force and "
		"seccomp), %s on two SMT siblings, %s mm address reuse%s.",
		incompleteness(verification), verified_name(verification, ROW_POLICY), boot, found,
		verified_name(verification, ROW_BASELINE),
		verification->violation_count - verification->new_count,
		threat_names[request->threat],
		request->seccomp_opts_in ? " with seccomp giving a role" : "", request->processes,
		request->threads, forced->processes, forced->threads, smt_tasks,
		request->reuse ? "with" : "no", hosts);
}

void verify_report_table(const struct verification *verification, GString *out)
{
	const struct verify_request *request = verification->request;
	const struct ibpb_policy *policy = request->kernels[BOARD_ONE_CPU][ROW_POLICY].policy;
	g_autofree char *verdict = verify_verdict(verification);

	paragraph(out, "Policy    ", "%s%s%s", policy->name, policy->summary ? ": " : "",
		  policy->summary ? policy->summary : "");
	if (request->boot)
		paragraph(out, "Boot      ", "%s, for the policy and not the baseline",
			  request->boot);
	for (char *const *remark = request->remarks; remark && *remark; remark++)
		paragraph(out, "          ", "%s", *remark);
	paragraph(out, "Baseline  ", "%s; both on Linux %s",
		  verified_name(verification, ROW_BASELINE), request->kernel_version);
	paragraph(out, "Threat    ", "%s: %s. A seccomp install gives %s",
		  threat_names[request->threat], threat_meaning(request->threat),
		  request->seccomp_opts_in ? "a role." : "no role (see --seccomp-opts-in).");
	write_cases(out, verification);
	write_roles(out, verification);
	write_searches(out, verification);
	if (request->searches_hosts)
		write_host_searches(out, verification);
	write_violations(out, verification, false);
	write_violations(out, verification, true);
	g_string_append_c(out, '\n');
	if (verification->violation_count)
		paragraph(out, "Note      ",
			  "A violation is a gap in a rule, and no more. Each sequence is the "
			  "shortest of its kind within the bounds, on the simplest machine that "
			  "has one, and starts with the plain thread A0 running. 'ibpbsim "
			  "explain' takes it, with the same --kernel, --boot, --threat and "
			  "--seccomp-opts-in.");
	paragraph(out, "Verdict   ", "%s", verdict);
}
