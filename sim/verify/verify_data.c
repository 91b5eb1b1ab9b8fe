/* Writes a verification as JSON or CSV, for programs to read. */
#include "sim/base/csv.h"
#include "sim/base/json.h"
#include "sim/verify/verify_report.h"

static void write_cases(struct json *json, const struct verification *verification)
{
	static const char *const keys[INTERLUDE_COUNT] = { "ibpb", "ibpb_after_kernel_thread",
							   "ibpb_after_idle" };

	json_open_array(json, "cases");
	for (uint32_t i = 0; i < RFC_CASES; i++) {
		const struct cell *cell = &verification->table[rfc_cases[i].from][rfc_cases[i].to];

		json_open_object(json, NULL);
		json_count(json, "case", i + 1);
		json_string(json, "from", role_names[rfc_cases[i].from]);
		json_string(json, "to", role_names[rfc_cases[i].to]);
		json_bool(json, "required", cell->required);
		for (uint32_t interlude = 0; interlude < INTERLUDE_COUNT; interlude++)
			json_bool(json, keys[interlude], cell->ibpb[interlude]);
		json_bool(json, "needless", cell_is_needless(cell));
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_table(struct json *json, const struct verification *verification)
{
	json_open_object(json, "table");
	for (uint32_t from = 0; from < ROLE_COUNT; from++) {
		json_open_object(json, role_names[from]);
		for (uint32_t to = 0; to < ROLE_COUNT; to++)
			json_bool(json, role_names[to],
				  verification->table[from][to].ibpb[INTERLUDE_NONE]);
		json_close_object(json);
	}
	json_close_object(json);
}

static void write_needless(struct json *json, const struct verification *verification)
{
	json_open_array(json, "needless");
	for (uint32_t from = 0; from < ROLE_COUNT; from++) {
		for (uint32_t to = 0; to < ROLE_COUNT; to++) {
			if (!cell_is_needless(&verification->table[from][to]))
				continue;
			json_open_object(json, NULL);
			json_string(json, "from", role_names[from]);
			json_string(json, "to", role_names[to]);
			json_close_object(json);
		}
	}
	json_close_array(json);
}

static void write_search(struct json *json, const struct search *search)
{
	json_open_object(json, NULL);
	json_string(json, "name", search->bounds.name);
	json_count(json, "cpus", boards[search->bounds.board].cpus);
	json_count(json, "processes", search->bounds.processes);
	json_count(json, "threads", search->bounds.threads);
	json_count(json, "forced", search->bounds.forced);
	json_count(json, "vcpus", search->bounds.vcpus);
	json_count(json, "programs", search->bounds.programs);
	json_bool(json, "reuse", search->bounds.reuse);
	json_bool(json, "domains", search->bounds.domains);
	json_bool(json, "modes", !search->bounds.no_modes && !board_is_host(search->bounds.board));
	json_count(json, "states", search->states);
	json_count(json, "transitions", search->transitions);
	json_bool(json, "complete", search->complete);
	json_close_object(json);
}

static void write_violation(struct json *json, const struct violation *violation)
{
	g_auto(GStrv) steps = sequence_words(violation->sequence);
	g_autofree char *sequence = sequence_text(violation->sequence);

	json_open_object(json, NULL);
	json_string(json, "property", violation->gap->property);
	json_string(json, "kind", violation->gap->id);
	json_string(json, "cause", violation->gap->cause);
	json_string(json, "assumption", violation->gap->assumes_exec ? EXEC_ASSUMPTION : NULL);
	json_bool(json, "shared", violation->shared);
	json_string(json, "sequence", sequence);
	json_strings(json, "steps", steps);
	json_close_object(json);
}

void verify_report_json(const struct verification *verification, GString *out)
{
	const struct verify_request *request = verification->request;
	g_autofree char *verdict = verify_verdict(verification);
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "policy", verified_name(verification, ROW_POLICY));
	json_string(&json, "baseline", verified_name(verification, ROW_BASELINE));
	json_string(&json, "kernel", request->kernel_version);
	json_string(&json, "boot", request->boot);
	json_strings(&json, "remarks", request->remarks);
	json_string(&json, "threat", threat_names[request->threat]);
	json_bool(&json, "seccomp_opts_in", request->seccomp_opts_in);
	write_cases(&json, verification);
	write_table(&json, verification);
	write_needless(&json, verification);
	json_open_array(&json, "searches");
	for (uint32_t i = 0; i < verification->search_count; i++)
		write_search(&json, &verification->searches[i]);
	json_close_array(&json);
	json_open_array(&json, "violations");
	for (uint32_t i = 0; i < verification->violation_count; i++)
		write_violation(&json, &verification->violations[i]);
	json_close_array(&json);
	json_bool(&json, "complete", verification->complete);
	json_string(&json, "verdict", verdict);
	json_close_object(&json);
}

void verify_report_csv(const struct verification *verification, GString *out)
{
	g_string_append(out, "policy,property,kind,shared,steps,cause,assumption\n");
	for (uint32_t i = 0; i < verification->violation_count; i++) {
		const struct violation *violation = &verification->violations[i];
		g_autofree char *sequence = sequence_text(violation->sequence);

		csv_text(out, verified_name(verification, ROW_POLICY));
		csv_text(out, violation->gap->property);
		csv_text(out, violation->gap->id);
		csv_count_if(out, true, violation->shared);
		csv_text(out, sequence);
		csv_text(out, violation->gap->cause);
		csv_text(out, violation->gap->assumes_exec ? EXEC_ASSUMPTION : "");
		csv_end_line(out);
	}
}
