#include "sim/explain/explanation.h"

#include "sim/base/text.h"
#include "sim/core/domains.h"

enum {
	MAX_STEPS = 10000
};

void explanation_init(struct explanation *explanation)
{
	*explanation = (struct explanation){
		.steps = g_array_new(FALSE, TRUE, sizeof(struct explained_step)),
		.texts = g_string_chunk_new(4096),
		.trainers = trainers_new(),
	};
}

void explanation_clear(struct explanation *explanation)
{
	g_array_unref(explanation->steps);
	g_string_chunk_free(explanation->texts);
	trainers_free(explanation->trainers);
}

const char *explanation_keep(struct explanation *explanation, char *text)
{
	const char *kept = g_string_chunk_insert_const(explanation->texts, text);

	g_free(text);
	return kept;
}

static char *flag_names(const struct ibpb_policy *policy, uint32_t flags)
{
	static const char *const stock[] = { "SPEC_IB", "L1D_FLUSH", "SSBD",	    NULL,
					     NULL,	NULL,	     "FORCE_UPDATE" };
	const uint32_t first_own = (uint32_t)__builtin_ctz(IBPB_FIRST_OWN_FLAG);
	GString *text = g_string_new(NULL);

	for (; flags; flags &= flags - 1) {
		const uint32_t bit = (uint32_t)__builtin_ctz(flags);
		const char *name = bit < G_N_ELEMENTS(stock) ? stock[bit] : NULL;

		if (bit >= first_own)
			name = policy->own_flag_names[bit - first_own];
		g_string_append(text, text->len ? "|" : "");
		if (name)
			g_string_append(text, name);
		else
			g_string_append_printf(text, "bit%u", bit);
	}
	return g_string_free(text, FALSE);
}

/* The bit that Linux stores with the mm is LAST_USER_MM_IBPB. */
static char *token_text(const struct explanation *explanation, const struct ibpb_policy *policy,
			const struct ibpb_cpu *cpu)
{
	g_autofree char *others = flag_names(policy, cpu->last_bits & ~(uint32_t)IBPB_SPEC_IB);

	return g_strconcat(trainers_mm_name(explanation->trainers, cpu->last_mm),
			   cpu->last_bits & IBPB_SPEC_IB ? "|IBPB" : "", *others ? "|" : "", others,
			   NULL);
}

static rowset core_exposure(const struct engine *engine, uint32_t cpu)
{
	rowset exposed = engine_sibling_exposure(engine, cpu);

	for_each_sibling(other, engine, cpu)
		exposed |= engine_sibling_exposure(engine, other);
	return exposed;
}

static const char *domain_text(struct explanation *explanation, ibpb_domain domain)
{
	if (!domain)
		return NULL;
	explanation->has_domains = true;
	return explanation_keep(explanation,
				explanation->domains
					? g_strdup(domain_name(explanation->domains, domain))
					: g_strdup_printf("%u", domain));
}

struct explained_step *explanation_add(struct explanation *explanation, const struct engine *engine,
				       const struct step *step, const struct outcome *outcome,
				       const char *text, const char *task)
{
	if (explanation->steps->len == MAX_STEPS) {
		explanation->omitted++;
		return NULL;
	}

	const struct cpu *cpu = &engine->cpus[step->cpu];
	struct explained_step line = {
		.text = explanation_keep(explanation, g_strdup(text)),
		.task = explanation_keep(explanation, g_strdup(task)),
		.role = role_of(outcome->task->intent),
		.domain = domain_text(explanation, outcome->task->domain),
		.cpu = step->cpu,
		.time_ns = step->time_ns,
	};

	for (uint32_t row = 0; row < engine->setup.rows; row++) {
		const struct kernel *kernel = engine->setup.kernels[row];
		struct account *account = &line.accounts[row];

		*account = (struct account){
			.token = kernel ? explanation_keep(explanation,
							   token_text(explanation, kernel->policy,
								      &cpu->rows[row]))
					: "",
			.tif = kernel ? explanation_keep(explanation,
							 flag_names(kernel->policy,
								    outcome->task->flags[row].tif))
				      : "",
			.trainers = explanation_keep(
				explanation, trainers_text(explanation->trainers, step->cpu, row)),
			.reason = engine_reason(engine, step, outcome, row),
			.barrier = outcome->barriers >> row & 1,
			.exposed = cpu->exposed >> row & 1,
			.beside_sibling = core_exposure(engine, step->cpu) >> row & 1,
			.spec_ctrl_writes = engine->exchanges[row].spec_ctrl_writes,
		};
		if (kernel && step->kind == STEP_PRCTL_SET)
			account->result = explanation_keep(
				explanation, text_result(engine->exchanges[row].result));
	}
	explanation->several_cpus |= step->cpu > 0;
	g_array_append_val(explanation->steps, line);
	return &g_array_index(explanation->steps, struct explained_step,
			      explanation->steps->len - 1);
}
