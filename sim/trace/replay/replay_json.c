/* A replay as JSON. */
#include "sim/machine/counts_report.h"
#include "sim/trace/infer/labels.h"
#include "sim/trace/replay/replay_report.h"

void replay_json_trace(struct json *json, const struct replay *replay)
{
	const struct evidence *evidence = &replay->evidence;
	const bool timed = trace_has_times(&replay->facts);

	json_open_object(json, "trace");
	json_string(json, "path", replay->request->trace_path);
	json_string(json, "format", trace_format_names[replay->facts.format]);
	json_string(json, "machine", replay->request->machine->path);
	json_count(json, "switches", replay->switches);
	json_count(json, "cpus", evidence->cpus);
	json_count(json, "lost", replay->facts.lost_markers);
	json_count(json, "chain_breaks", evidence->doubts[DOUBT_BROKEN_CHAIN]);
	json_count(json, "unreadable", replay->facts.damaged_lines);
	json_bool(json, "overwritten", replay->facts.overwritten);
	json_bool(json, "cut_short", replay->facts.cut_short);
	json_bool(json, "unread_tail", replay->facts.has_unread_tail);
	json_bool(json, "joined", replay->facts.is_joined);
	json_count(json, "out_of_order",
		   replay->facts.steps_back + replay->facts.cpus_out_of_order);
	json_bool(json, "one_process", replay_is_of_one_process(replay));
	json_count_if(json, "span_ns", timed, replay->to_ns - replay->from_ns);
	json_count_if(json, "from_ns", timed, replay->from_ns);
	json_count_if(json, "to_ns", timed, replay->to_ns);
	json_count_if(json, "busy_ns", timed, replay->tally.busy_ns);
	json_bool(json, "emulated", replay->request->machine->emulated);
	json_count(json, "first_decisions", evidence->first_decisions);
	json_close_object(json);
}

static void write_endings(struct json *json, const struct replay *replay)
{
	const GPtrArray *domains = replay->request->domains;

	if (labels_give_roles(replay->request->labels)) {
		json_open_object(json, "roles");
		for (uint32_t role = 0; role < ROLE_COUNT; role++)
			json_count(json, role_names[role], replay->evidence.by_role[role]);
		json_close_object(json);
	} else {
		json_null(json, "roles");
	}
	json_open_array(json, "domains");
	for (ibpb_domain domain = 1; domains && domain <= domains->len; domain++) {
		json_open_object(json, NULL);
		json_string(json, "name", domain_name(domains, domain));
		json_count(json, "processes", replay->evidence.by_domain[domain]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_labels(struct json *json, const GArray *labels, const GPtrArray *domains)
{
	json_open_array(json, "labels");
	for (guint i = 0; i < labels->len; i++) {
		const struct label *label = &g_array_index(labels, struct label, i);

		json_open_object(json, NULL);
		json_string(json, "role", label->domain ? NULL : role_names[label->role]);
		json_string(json, "domain", domain_name(domains, label->domain));
		json_string(json, "pattern", label->pattern.text);
		json_count(json, "processes", label->processes);
		json_count(json, "descendants", label->descendants);
		json_open_array(json, "examples");
		for (uint64_t j = 0; j < MIN(label->processes, LABEL_EXAMPLES); j++) {
			json_open_object(json, NULL);
			json_count(json, "pid", (uint64_t)label->examples[j].pid);
			json_string(json, "name", label->examples[j].name.text);
			json_close_object(json);
		}
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_costs(struct json *json, const struct replay *replay, uint32_t row)
{
	const GPtrArray *profiles = replay->request->profiles;

	json_open_array(json, "costs");
	for (guint i = 0; i < profiles->len; i++) {
		const struct profile *profile = profiles->pdata[i];
		const struct row_cost cost = replay_row_cost(replay, row, profile);

		json_open_object(json, NULL);
		json_string(json, "profile", profile->id);
		json_range(json, "time_ns", cost.has_time, cost.price.total);
		json_range(json, "cycles", cost.known && !cost.has_time, cost.price.total);
		json_range(json, "share", cost.has_share, cost.share);
		json_count_if(json, "unpriced", replay->verdicts[row].writes_known,
			      cost.price.unpriced);
		json_shortfall(json, cost.known ? cost.price.shortfall : (struct shortfall){ 0 });
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_assumptions(struct json *json, const GArray *notes, uint32_t row,
			      bool of_exposure)
{
	json_open_array(json, "assumptions");
	for (guint i = 0; i < notes->len; i++) {
		const struct note *note = &g_array_index(notes, struct note, i);

		if (!note->is_remark && (of_exposure ? note->exposure : note->barriers) >> row & 1)
			json_string(json, NULL, note->text);
	}
	json_close_array(json);
}

static void write_bounds(struct json *json, const struct row_verdict *verdict)
{
	if (!verdict->has_bounds) {
		json_null(json, "ibpb_bounds");
		return;
	}
	json_open_object(json, "ibpb_bounds");
	json_count(json, "low", verdict->low);
	json_count(json, "high", verdict->high);
	json_close_object(json);
}

/* What the model would show after the traced boot, or after one with --boot. */
static void write_sysfs(struct json *json, const struct row *row)
{
	if (!(row->boot || row->is_recorded) || !row->sysfs) {
		json_null(json, "sysfs");
		return;
	}
	json_open_object(json, "sysfs");
	for (uint32_t flaw = 0; flaw < MODELLED_FLAWS; flaw++)
		json_string(json, flaw_names[flaw], row->sysfs[flaw]);
	json_close_object(json);
}

static void write_policy(struct json *json, const struct replay *replay, uint32_t row)
{
	const struct row_verdict *verdict = &replay->verdicts[row];
	const struct counts *counts = &replay->tally.rows[row];

	json_open_object(json, NULL);
	json_string(json, "name", replay->request->rows[row].name);
	json_string(json, "boot", replay->request->rows[row].boot);
	json_string(json, "accuracy", accuracy_names[verdict->barriers]);
	write_assumptions(json, replay->notes, row, false);
	json_open_object(json, "ibpb");
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		json_count_if(json, cause_names[cause], verdict->cause_known[cause],
			      counts->ibpb[cause]);
	json_count_if(json, "total", is_known(verdict->barriers), counts_total(counts));
	json_close_object(json);
	write_bounds(json, verdict);
	write_sysfs(json, &replay->request->rows[row]);
	json_count_if(json, "spec_ctrl_writes", verdict->writes_known, counts->spec_ctrl_writes);
	for (uint32_t extra = 0; extra < EXTRA_BARRIER; extra++)
		json_count_if(json, extra_names[extra], verdict->extra_known[extra],
			      counts->extras[extra]);
	json_open_object(json, "exposure");
	json_string(json, "accuracy", accuracy_names[verdict->exposure]);
	write_assumptions(json, replay->notes, row, true);
	json_count_if(json, "entries", is_known(verdict->exposure), counts->exposed_entries);
	json_count_if(json, "time_ns", replay_knows_exposed_time(replay, row), counts->exposed_ns);
	json_count_if(json, "sibling_time_ns", replay_knows_sibling_time(replay, row),
		      counts->sibling_ns);
	json_close_object(json);
	write_costs(json, replay, row);
	json_close_object(json);
}

static void write_probes(struct json *json, const struct replay *replay)
{
	static const char *const keys[PROBE_KINDS] = {
		[PROBE_SWITCH] = "switch",
		[PROBE_PRCTL] = "prctl",
		[PROBE_OTHER_BARRIER] = "other",
		[PROBE_SPEC_CTRL] = "spec_ctrl_writes",
	};

	if (!replay_has_probes(replay)) {
		json_null(json, "probes");
		return;
	}
	json_open_object(json, "probes");
	for (uint32_t probe = 0; probe < PROBE_KINDS; probe++) {
		if (!was_probed(&replay->probes->match, probe)) {
			json_null(json, keys[probe]);
			continue;
		}
		json_open_object(json, keys[probe]);
		json_count(json, "kernel", replay->probes->match.kernel[probe]);
		json_count(json, "model", replay->probes->match.model[probe]);
		json_count(json, "matched", replay->probes->match.matched[probe]);
		json_close_object(json);
	}
	json_close_object(json);
}

static void write_line(struct json *json, const struct replay *replay, enum split split,
		       const struct breakdown_line *line)
{
	const struct line_key *key = &line->key;

	json_open_object(json, NULL);
	if (split >= SPLIT_ROLE)
		json_string(json, split_names[split], replay_class_name(replay, split, key->id));
	else if (split == SPLIT_PAIR)
		json_string(json, "from", key->from.text);
	else
		json_count_if(json, split == SPLIT_CPU ? "cpu" : "pid", key->id != NO_ID,
			      (uint64_t)key->id);
	if (split == SPLIT_PROCESS || split == SPLIT_PAIR) {
		json_string(json, split == SPLIT_PAIR ? "to" : "name", key->name.text);
		json_bool(json, "other", key->is_other);
	}
	json_count(json, "switches", line->switches);
	json_open_array(json, "policies");
	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		const struct row_verdict *verdict = &replay->verdicts[row];
		const struct share *share = &line->shares[row];

		json_open_object(json, NULL);
		json_string(json, "name", replay->request->rows[row].name);
		json_count_if(json, "ibpb", is_known(verdict->barriers), share->ibpb);
		json_count_if(json, "spec_ctrl_writes", verdict->writes_known,
			      share->spec_ctrl_writes);
		json_count_if(json, "exposed_entries", is_known(verdict->exposure),
			      share->exposed_entries);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void write_breakdown(struct json *json, const struct replay *replay, enum split split)
{
	g_autoptr(GPtrArray) lines = breakdown_lines(replay->breakdowns[split]);
	g_autofree char *key = g_strconcat("by_", split_names[split], NULL);

	json_open_array(json, key);
	for (guint i = 0; i < lines->len; i++)
		write_line(json, replay, split, lines->pdata[i]);
	json_close_array(json);
}

void replay_report_json(const struct replay *replay, GString *out)
{
	const struct replay_request *request = replay->request;
	g_autoptr(GPtrArray) of_costs = g_ptr_array_new_with_free_func(g_free);
	struct json json = { .out = out };

	for (guint i = 0; i < request->profiles->len; i++)
		replay_shortfall_notes(replay, request->profiles->pdata[i], of_costs);

	json_open_object(&json, NULL);
	replay_json_trace(&json, replay);
	json_string(&json, "kernel", request->kernel_version);
	json_string(&json, "threat", threat_names[request->threat]);
	write_labels(&json, request->labels, request->domains);
	write_endings(&json, replay);
	json_open_array(&json, "policies");
	for (uint32_t row = 0; row < request->row_count; row++)
		write_policy(&json, replay, row);
	json_close_array(&json);
	json_profiles(&json, request->profiles, REPLAYED_COSTS);
	write_probes(&json, replay);
	json_open_array(&json, "notes");
	for (guint i = 0; i < replay->notes->len; i++)
		json_string(&json, NULL, g_array_index(replay->notes, struct note, i).text);
	for (guint i = 0; i < of_costs->len; i++)
		json_string(&json, NULL, of_costs->pdata[i]);
	json_close_array(&json);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (replay->breakdowns[split])
			write_breakdown(&json, replay, split);
	json_close_object(&json);
}
