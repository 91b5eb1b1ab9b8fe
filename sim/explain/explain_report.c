#include "sim/explain/explain_report.h"

#include <inttypes.h>

#include "sim/base/csv.h"
#include "sim/base/grid.h"
#include "sim/base/json.h"

static const struct explained_step *step_at(const struct explanation *explanation, guint index)
{
	return &g_array_index(explanation->steps, struct explained_step, index);
}

static void add_word(GString *text, bool wanted, const char *word)
{
	if (wanted)
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", word);
}

static char *decision_text(const struct account *account)
{
	GString *text = g_string_new(NULL);

	add_word(text, account->barrier, "IBPB");
	add_word(text, account->result && !g_str_equal(account->result, "0"), account->result);
	add_word(text, account->spec_ctrl_writes, "SPEC_CTRL");
	add_word(text, !text->len, "none");
	add_word(text, account->exposed, "EXPOSED");
	add_word(text, account->beside_sibling, "NO STIBP");
	return g_string_free(text, FALSE);
}

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static void add_headings(struct grid *grid, const struct explanation *explanation, bool names)
{
	static const char *const per_policy[] = { "token", "TIF", "decision", "trained by" };
	const char *const shared[] = { "",
				       explanation->timed ? "time" : NULL,
				       explanation->several_cpus ? "CPU" : NULL,
				       "step",
				       "task",
				       "role",
				       explanation->has_domains ? "domain" : NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
		if (shared[i])
			grid_left(grid, names ? "" : shared[i]);
		if (!g_strcmp0(shared[i], "step"))
			grid_end_keys(grid);
	}
	for (uint32_t row = 0; row < explanation->rows; row++) {
		grid_begin_group(grid);
		grid_left(grid, "|");
		for (size_t i = 0; i < G_N_ELEMENTS(per_policy); i++)
			grid_left(grid, !names ? per_policy[i] : i ? "" : explanation->names[row]);
	}
	if (explanation->rows == 1) {
		grid_begin_group(grid);
		grid_left(grid, names ? "" : "reason");
	}
	grid_end_line(grid);
}

static void add_step(struct grid *grid, const struct explanation *explanation, guint index)
{
	const struct explained_step *step = step_at(explanation, index);

	grid_take_right(grid, g_strdup_printf("%u", index));
	if (explanation->timed)
		grid_take_right(grid, g_strdup_printf("%" PRIu64 ".%06" PRIu64,
						      step->time_ns / 1000000000,
						      step->time_ns / 1000 % 1000000));
	if (explanation->several_cpus)
		grid_take_right(grid, g_strdup_printf("%u", step->cpu));
	grid_left(grid, step->text);
	grid_left(grid, step->task);
	grid_left(grid, role_names[step->role]);
	if (explanation->has_domains)
		grid_left(grid, step->domain ? step->domain : "-");
	for (const struct account *account = step->accounts;
	     account < step->accounts + explanation->rows; account++) {
		grid_left(grid, "|");
		grid_left(grid, or_dash(account->token));
		grid_left(grid, or_dash(account->tif));
		grid_take_left(grid, decision_text(account));
		grid_left(grid, or_dash(account->trainers));
	}
	if (explanation->rows == 1)
		grid_left(grid, step->accounts[0].reason);
	grid_end_line(grid);
}

/* Several policies leave no room for sentences, so those follow the table. */
static void write_reasons(GString *out, const struct explanation *explanation, guint index)
{
	const struct account *accounts = step_at(explanation, index)->accounts;
	g_autofree char *lead = g_strdup_printf("%4u  ", index);
	bool agreed = true;

	for (uint32_t row = 1; row < explanation->rows; row++)
		agreed &= g_str_equal(accounts[row].reason, accounts[0].reason);
	for (uint32_t row = 0; row < (agreed ? 1 : explanation->rows); row++)
		if (*accounts[row].reason)
			paragraph(out, lead, "%s: %s.", agreed ? "all" : explanation->names[row],
				  accounts[row].reason);
}

static bool lacks_stibp(const struct explanation *explanation)
{
	for (guint i = 0; i < explanation->steps->len; i++)
		for (uint32_t row = 0; row < explanation->rows; row++)
			if (step_at(explanation, i)->accounts[row].beside_sibling)
				return true;
	return false;
}

void explain_report_table(const struct explanation *explanation, GString *out)
{
	struct grid *grid = grid_new();

	add_headings(grid, explanation, true);
	add_headings(grid, explanation, false);
	for (guint i = 0; i < explanation->steps->len; i++)
		add_step(grid, explanation, i);
	grid_finish(grid, out);
	if (explanation->rows > 1) {
		g_string_append(out, "\nReasons\n");
		for (guint i = 0; i < explanation->steps->len; i++)
			write_reasons(out, explanation, i);
	}
	g_string_append_c(out, '\n');
	paragraph(out, "",
		  "Each line shows the state after its step. The token is the CPU's note of the "
		  "last address space that it ran, which Linux calls last_user_mm_ibpb, and TIF "
		  "lists the running thread's flags. A* means that A trained the predictor as a "
		  "possible attacker, and A' is A after an exec. EXPOSED means that the running "
		  "task has training that the threat model '%s' forbids.%s",
		  threat_names[explanation->threat],
		  lacks_stibp(explanation) ? " NO STIBP: a task on this core runs beside a sibling "
					     "that must not train it."
					   : "");
	if (explanation->on_host)
		paragraph(
			out, "",
			"vCPU1 is the guest of the first thread to call KVM_RUN, P0 the program in "
			"the JIT's first slot, and P0(freed) an earlier one there. EXPOSED also "
			"marks user mode or another guest on a guest's training, and a classic "
			"program on that of an earlier one in its slot.");
}

static void write_account(struct json *json, const char *name, const char *boot,
			  const struct account *account)
{
	json_open_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "boot", boot);
	json_string(json, "token", account->token);
	json_string(json, "tif", account->tif);
	json_bool(json, "ibpb", account->barrier);
	json_count(json, "spec_ctrl_writes", account->spec_ctrl_writes);
	json_string(json, "result", account->result);
	json_string(json, "reason", account->reason);
	json_string(json, "trainers", account->trainers);
	json_bool(json, "exposed", account->exposed);
	json_bool(json, "beside_sibling", account->beside_sibling);
	json_close_object(json);
}

void explain_report_json(const struct explanation *explanation, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	json_string(&json, "threat", threat_names[explanation->threat]);
	json_count(&json, "omitted", explanation->omitted);
	json_open_array(&json, "steps");
	for (guint i = 0; i < explanation->steps->len; i++) {
		const struct explained_step *step = step_at(explanation, i);

		json_open_object(&json, NULL);
		json_string(&json, "step", step->text);
		json_count_if(&json, "time_ns", explanation->timed, step->time_ns);
		json_count(&json, "cpu", step->cpu);
		json_string(&json, "task", step->task);
		json_string(&json, "role", role_names[step->role]);
		json_string(&json, "domain", step->domain);
		json_open_array(&json, "policies");
		for (uint32_t row = 0; row < explanation->rows; row++)
			write_account(&json, explanation->names[row], explanation->boots[row],
				      &step->accounts[row]);
		json_close_array(&json);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

static void write_csv_line(GString *out, const struct explanation *explanation, guint index,
			   uint32_t row)
{
	const struct explained_step *step = step_at(explanation, index);
	const struct account *account = &step->accounts[row];
	const char *const texts[] = { step->text,
				      step->task,
				      role_names[step->role],
				      explanation->names[row],
				      account->token,
				      account->tif,
				      account->result ? account->result : "",
				      account->reason,
				      account->trainers };

	csv_count_if(out, true, index);
	csv_count_if(out, explanation->timed, step->time_ns);
	csv_count_if(out, true, step->cpu);
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		csv_text(out, texts[i]);
	csv_count_if(out, true, account->barrier);
	csv_count_if(out, true, account->spec_ctrl_writes);
	csv_count_if(out, true, account->exposed);
	csv_count_if(out, true, account->beside_sibling);
	csv_text(out, step->domain ? step->domain : "");
	csv_end_line(out);
}

void explain_report_csv(const struct explanation *explanation, GString *out)
{
	g_string_append(out,
			"number,time_ns,cpu,step,task,role,policy,token,tif,result,reason,trainers,"
			"ibpb,spec_ctrl_writes,exposed,beside_sibling,domain\n");
	for (guint i = 0; i < explanation->steps->len; i++)
		for (uint32_t row = 0; row < explanation->rows; row++)
			write_csv_line(out, explanation, i, row);
}
