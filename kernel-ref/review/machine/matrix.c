#include "kernel-ref/review/machine/matrix.h"

#include <string.h>

#include "kernel-ref/review/machine/explore.h"
#include "kernel-ref/review/machine/selection.h"
#include "kernel-ref/review/machine/sightings.h"

enum {
	MAX_FAILURES = 5, /* after which a topic is given up, as each may have taken seconds */
};

struct survey {
	struct matrix *matrix;
	const struct matrix_request *request;
	struct pair pair;
	struct glossary *glossary;
	GArray *scripts[QUESTIONS];
	uint32_t failures[REF_TOPICS];
	GHashTable *outcomes;
	GHashTable *
		kinds; /* of answer: for each, the rules that its search or stepping found broken */
	GPtrArray *sightings;

	/* The boot at hand. */
	const struct processor *processor;
	const char *cmdline;
	uint32_t option_count;
	bool is_opted_in; /* by an option that the patch adds, under which it may protect less */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return ((hash ^ hash >> 29) + value) * 0x9e3779b97f4a7c15;
}

static struct finding finding_here(const struct survey *survey, const char *kind, char *text,
				   const GArray *acts)
{
	return (struct finding){ .kind = g_intern_string(kind),
				 .text = text,
				 .steps = acts ? acts_text(acts) : NULL,
				 .cpu = survey->processor->name,
				 .cmdline = g_intern_string(survey->cmdline),
				 .cpus = 1U << (survey->processor - processors) };
}

/* Notes that this outcome shows it too. Returns NULL if it is new. */
static struct sighting *see_again(struct survey *survey, const char *key)
{
	const uint32_t outcome = MIN(survey->matrix->outcomes, MAX_OUTCOMES - 1);

	for (guint i = 0; i < survey->sightings->len; i++) {
		struct sighting *sighting = survey->sightings->pdata[i];

		if (!g_str_equal(sighting->key, key))
			continue;
		sighting->outcomes[outcome / 64] |= 1ULL << outcome % 64;
		if (g_str_equal(sighting->finding.cmdline, survey->cmdline))
			sighting->finding.cpus |= 1U << (survey->processor - processors);
		return sighting;
	}
	return NULL;
}

/* Fewer boot options count for most, then fewer steps, then the order of the rules. */
static uint32_t rank_of(const struct survey *survey, guint steps, enum rule rule)
{
	/* These two mostly come with another rule that says more. */
	const bool is_symptom = rule == RULE_STATUS || rule == RULE_BARRIER_RSB;

	return (survey->option_count * 256 + steps + (is_symptom ? 2 : 0)) * RULES + rule;
}

static void add_sighting(struct survey *survey, const char *key, struct finding finding,
			 uint32_t topic, uint32_t rank)
{
	struct sighting *sighting = g_new0(struct sighting, 1);

	sighting->finding = finding;
	sighting->key = g_intern_string(key);
	sighting->topic = topic;
	sighting->rank = rank;
	g_ptr_array_add(survey->sightings, sighting);
	see_again(survey, key);
}

/* How many acts lead to the first turn at which only this side breaks the rule, or -1. */
static gint breach_in(const GArray *turns, enum side side, enum rule rule)
{
	for (guint i = 0; turns && i < turns->len; i++)
		if (broken_only(&g_array_index(turns, struct turn, i), side) & rule_bit(rule))
			return (gint)i;
	return -1;
}

/* What comes of the acts without `count` of them, if that still breaks the rule. */
static GArray *without(struct survey *survey, const struct question *question, const GArray *acts,
		       guint first, guint count, enum side side, enum rule rule)
{
	g_autoptr(GArray) fewer = g_array_remove_range(g_array_copy((GArray *)acts), first, count);
	const char *objection;

	g_array_set_size(fewer, acts_check(fewer, &objection));

	g_autoptr(GArray) turns =
		pair_play(&survey->pair, fewer, topic_of(question), question->is_stepped, NULL);
	const gint length = breach_in(turns, side, rule);

	return length < 0 ? NULL : g_array_set_size(g_steal_pointer(&fewer), (guint)length);
}

/* Leaves out acts, and runs of acts, until none can go. */
static GArray *shortened(struct survey *survey, const struct question *question, const GArray *acts,
			 enum side side, enum rule rule)
{
	GArray *best = without(survey, question, acts, 0, 0, side, rule);

	for (guint count = best ? best->len : 0; count > 0; count--) {
		for (guint first = 0; first + count <= best->len; first++) {
			GArray *fewer = without(survey, question, best, first, count, side, rule);

			if (!fewer)
				continue;
			g_array_unref(best);
			best = fewer;
			count = best->len + 1;
			break;
		}
	}
	return best ? best : g_array_copy((GArray *)acts);
}

/* A rule on the MSRs holds at all times, so the last act says when it is broken. */
static char *breach_text(enum rule rule, const GArray *acts)
{
	static const char *const occasions[] = {
		[REF_SWITCH] = "a switch",
		[REF_WHOLE_EXEC] = "an exec",
		[REF_FIRMWARE_CALL] = "a firmware call",
		[REF_CPU_ONLINE] = "a CPU comes online",
		[REF_SUSPEND] = "a resume from suspend",
		[REF_IDLE] = "an idle state",
		[REF_GUEST] = "a VM exit",
	};
	const char *breach = rule_kinds[rule].breach;
	const char *occasion =
		acts->len ? occasions[act_kinds[g_array_index(acts, struct act, acts->len - 1).kind]
					      .op]
			  : NULL;

	if (!occasion || rule < RULE_STIBP || rule > RULE_BHI_CONTROL)
		return g_strdup(breach);
	return g_strdup_printf("After %s, %c%s", occasion, g_ascii_tolower(*breach), breach + 1);
}

static struct finding breach_here(struct survey *survey, enum rule rule, const GArray *acts)
{
	struct finding finding =
		finding_here(survey, rule_kinds[rule].id, breach_text(rule, acts), acts);

	finding.property = rule_kinds[rule].property;
	return finding;
}

/* Idle, hotplug and suspend each put IBRS back in their own way, and so can each fail to. */
static const char *key_of(const struct question *question, enum rule rule)
{
	return rule == RULE_KERNEL_IBRS && question->rule == rule ? question->about
								  : rule_kinds[rule].id;
}

static void note_breach(struct survey *survey, const struct question *question, enum rule rule,
			const GArray *acts)
{
	if (survey->is_opted_in) {
		findings_add(
			survey->matrix->changes,
			finding_here(survey, "option", g_strdup(rule_kinds[rule].breach), NULL));
		return;
	}

	struct sighting *known = see_again(survey, key_of(question, rule));
	const bool is_same_boot = known && known->finding.cpu == survey->processor->name &&
				  g_str_equal(known->finding.cmdline, survey->cmdline);

	if (known && !is_same_boot)
		return;

	g_autoptr(GArray) fewest = shortened(survey, question, acts, AFTER, rule);
	const uint32_t rank = rank_of(survey, fewest->len, rule);

	if (!known) {
		add_sighting(survey, key_of(question, rule), breach_here(survey, rule, fewest),
			     topic_of(question), rank);
	} else if (rank < known->rank) {
		finding_clear(&known->finding);
		known->finding = breach_here(survey, rule, fewest);
		known->topic = topic_of(question);
		known->rank = rank;
	}
}

static void note_mended(struct survey *survey, const struct question *question, enum rule rule)
{
	if (findings_have(survey->matrix->mended, rule_kinds[rule].id))
		return;

	g_autoptr(GArray) fewest =
		shortened(survey, question, survey->scripts[question - questions], BEFORE, rule);

	findings_add(survey->matrix->mended, breach_here(survey, rule, fewest));
}

static void note_at(struct survey *survey, GArray *list, const struct question *question,
		    guint length, const char *kind, char *text)
{
	g_autoptr(GArray) acts = g_array_copy(survey->scripts[question - questions]);
	struct finding finding = finding_here(survey, kind, text, g_array_set_size(acts, length));

	finding.question = g_strdup(question->about);
	findings_add(list, finding);
}

static void note_differences(struct survey *survey, const struct question *question,
			     const GArray *turns)
{
	for (guint i = 1; i < turns->len; i++) {
		const struct turn *turn = &g_array_index(turns, struct turn, i);
		const char *word = act_kinds[turn->act.kind].word;
		const char *step = turn->action.op == REF_SWITCH ? "a switch" : word;
		const char *loss =
			unjudged_loss(&turn->action, &turn->effects[BEFORE], &turn->effects[AFTER]);
		const uint32_t had = turn->effects[BEFORE].barriers[turn->action.cpu];
		const uint32_t has = turn->effects[AFTER].barriers[turn->action.cpu];

		/* Linux flushes for a CPU's first task, as it cannot know who has trained it. */
		if (has < had && turn->action.op == REF_SWITCH &&
		    !turn->stage.cpus[turn->action.cpu].loaded_mm &&
		    question->rule == RULE_KERNEL_IBRS)
			loss = "issues no IBPB for a CPU's first task";
		if (loss && !survey->is_opted_in && !findings_have(survey->matrix->doubts, loss))
			note_at(survey, survey->matrix->doubts, question, i, loss,
				g_strdup_printf("At %s the patched kernel %s, which no rule judges",
						step, loss));
		if (had != has)
			note_at(survey, survey->matrix->changes, question, i, "barrier",
				g_strdup_printf("At %s there are %s IBPBs", step,
						has > had ? "more" : "fewer"));
	}
}

/* Returns the turns, or NULL if a kernel has failed. Adds the rules that only the patch breaks. */
static GArray *put(struct survey *survey, const struct question *question, bool stepped,
		   ruleset *found)
{
	const GArray *script = survey->scripts[question - questions];
	GArray *turns = pair_play(&survey->pair, script, topic_of(question), stepped, NULL);
	ruleset mended = 0;

	survey->failures[topic_of(question)] += !turns;
	if (!turns)
		return NULL;
	for (guint i = 0; i < turns->len; i++) {
		*found |= broken_only(&g_array_index(turns, struct turn, i), AFTER);
		mended |= broken_only(&g_array_index(turns, struct turn, i), BEFORE);
	}
	for (enum rule rule = 0; (*found | mended) >> rule; rule++) {
		if (*found & rule_bit(rule))
			note_breach(survey, question, rule, script);
		/* A kernel that claims less breaks fewer rules, and has mended nothing. */
		else if ((mended & rule_bit(rule)) && !(survey->pair.promises[BEFORE].claims &
							~survey->pair.promises[AFTER].claims))
			note_mended(survey, question, rule);
	}
	note_differences(survey, question, turns);
	return turns;
}

static uint64_t digest_of(const struct question *question, const struct turn *turn, enum side side)
{
	const struct ref_effect *effect = &turn->effects[side];
	const bool is_request = turn->action.op == REF_PRCTL_SET || turn->action.op == REF_SECCOMP;
	uint64_t digest = is_request ? (uint64_t)effect->result : 0;

	for (uint32_t cpu = 0; cpu < REF_CPUS; cpu++) {
		const struct ref_controls *controls = &effect->controls[cpu];

		if (question->sees & SEES_BARRIERS)
			digest = mix(digest, effect->barriers[cpu] > 0);
		if (question->sees & SEES_CONTROLS)
			digest = mix(digest, (controls->spec_ctrl & 7U) << 1 | controls->ssbd);
	}
	return digest;
}

/* Boots give the same kind of answer if the same search or stepping would do for both. */
static uint64_t kind_of(const struct survey *survey, const struct question *question,
			const GArray *turns)
{
	uint64_t kind = mix(topic_of(question), survey->is_opted_in);

	kind = mix(kind, survey->processor->identity.amd);
	for (enum side side = 0; side < SIDES; side++) {
		kind = mix(kind, survey->pair.promises[side].claims & question->heeds);
		if (question->is_stepped)
			kind = mix(mix(kind, survey->pair.started[side].paths[topic_of(question)]),
				   processor_ibpb_spares_returns(survey->processor));
		for (guint i = 0; i < turns->len; i++)
			kind = mix(kind, digest_of(question, &g_array_index(turns, struct turn, i),
						   side));
	}
	return kind;
}

static ruleset search(struct survey *survey, const struct question *question)
{
	struct exploration exploration;
	ruleset found = 0;

	explore(&exploration, question, &survey->pair);
	survey->matrix->searches++;
	survey->matrix->states += exploration.states;
	survey->matrix->is_complete &= exploration.is_complete;
	survey->failures[topic_of(question)] += !exploration.is_complete;
	for (enum rule rule = 0; rule < RULES; rule++) {
		if (!exploration.shortest[rule])
			continue;
		found |= rule_bit(rule);
		note_breach(survey, question, rule, exploration.shortest[rule]);
	}
	exploration_clear(&exploration);
	return found;
}

static void ask(struct survey *survey, const struct question *question)
{
	g_autoptr(GArray) turns = put(survey, question, false, &(ruleset){ 0 });

	if (!turns || (!question->moves && !question->is_stepped))
		return;

	const uint64_t kind = kind_of(survey, question, turns);
	ruleset *found = g_hash_table_lookup(survey->kinds, &kind);

	for (enum rule rule = 0; found && *found >> rule && !survey->is_opted_in; rule++)
		if (*found & rule_bit(rule))
			see_again(survey, key_of(question, rule));
	if (found)
		return;
	found = g_new0(ruleset, 1);
	g_hash_table_insert(survey->kinds, g_memdup2(&kind, sizeof(kind)), found);
	if (question->moves) {
		*found = search(survey, question);
		return;
	}

	GArray *stepped = put(survey, question, true, found);

	if (stepped)
		g_array_unref(stepped);
}

static char *claim_text(const struct claim_difference *difference)
{
	if (!*difference->after)
		return g_strdup_printf("vulnerabilities/%s no longer says '%s'", difference->file,
				       difference->before);
	if (!*difference->before)
		return g_strdup_printf("vulnerabilities/%s now also says '%s'", difference->file,
				       difference->after);
	return g_strdup_printf("vulnerabilities/%s says '%s' where it said '%s'", difference->file,
			       difference->after, difference->before);
}

static void compare_claims(struct survey *survey)
{
	const char *before = survey->pair.started[BEFORE].sysfs;
	const char *after = survey->pair.started[AFTER].sysfs;

	if (g_str_equal(before, after))
		return;

	g_autoptr(GArray) differences = claims_compare(before, after);

	for (guint i = 0; i < differences->len; i++) {
		const struct claim_difference *difference =
			&g_array_index(differences, struct claim_difference, i);
		g_autofree char *kind = g_strconcat("claims-less-", difference->file, NULL);
		g_autofree char *text = claim_text(difference);

		if (difference->change == CLAIMS_MORE || survey->is_opted_in) {
			findings_add(survey->matrix->changes,
				     finding_here(survey, "claim", g_strdup(text), NULL));
		} else if (difference->change == CLAIMS_OTHERWISE) {
			if (!findings_have(survey->matrix->doubts, kind))
				findings_add(
					survey->matrix->doubts,
					finding_here(
						survey, kind,
						g_strconcat(text,
							    ", and review cannot weigh the two",
							    NULL),
						NULL));
		} else if (!see_again(survey, kind)) {
			struct finding finding = finding_here(
				survey, kind,
				g_strconcat("The kernel claims less protection: ", text, NULL),
				NULL);

			finding.property = "claim";
			add_sighting(survey, kind, finding, REF_TOPIC_BOOT, rank_of(survey, 0, 0));
		}
	}
}

static void note_selections(struct survey *survey, const GPtrArray *names)
{
	for (guint i = 0; i < names->len && !survey->is_opted_in; i++) {
		const char *name = names->pdata[i];

		if (!findings_have(survey->matrix->doubts, name))
			findings_add(
				survey->matrix->doubts,
				finding_here(survey, name,
					     g_strdup_printf("The boot sets %s otherwise, and no "
							     "rule says whether that protects less",
							     name),
					     NULL));
	}
}

static void judge_boot(struct survey *survey)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	uint64_t outcomes[SIDES];

	if (!pair_select(&survey->pair, survey->processor, survey->cmdline, outcomes)) {
		survey->failures[REF_TOPIC_BOOT]++;
		return;
	}

	const uint64_t outcome =
		mix(mix(mix((uint64_t)(survey->processor - processors), survey->is_opted_in),
			outcomes[BEFORE]),
		    outcomes[AFTER]);

	if (!g_hash_table_add(survey->outcomes, g_memdup2(&outcome, sizeof(outcome))))
		return;
	compare_variables(survey->glossary, &survey->pair, names);
	if (!pair_start(&survey->pair)) {
		survey->failures[REF_TOPIC_BOOT]++;
		return;
	}
	compare_features(survey->glossary, &survey->pair, names);
	note_selections(survey, names);
	compare_claims(survey);
	for (const struct question *question = questions; question < questions + QUESTIONS;
	     question++)
		if (survey->failures[topic_of(question)] < MAX_FAILURES)
			ask(survey, question);
	survey->matrix->outcomes++;
}

static void judge_cmdline(struct survey *survey, const char *own)
{
	const struct matrix_request *request = survey->request;
	g_autofree char *cmdline = g_strjoin(" ", own, request->options, NULL);

	survey->cmdline = g_strstrip(cmdline);
	survey->option_count = !*own ? 0 : strchr(own, ' ') ? 2 : 1;
	survey->is_opted_in = request->further && g_strv_contains(request->further, own);
	for (uint32_t i = 0; i < (survey->option_count < 2 ? PROCESSORS : PAIRED_PROCESSORS) &&
			     survey->failures[REF_TOPIC_BOOT] < MAX_FAILURES;
	     i++) {
		survey->processor = &processors[i];
		survey->matrix->boots++;
		judge_boot(survey);
	}
}

/* What a stub has had a part in is not held against the patch. */
static bool is_void(const struct survey *survey, const struct sighting *sighting)
{
	return testbed_is_void(survey->pair.testbeds[BEFORE], sighting->topic) ||
	       testbed_is_void(survey->pair.testbeds[AFTER], sighting->topic);
}

static bool has_violation(const struct survey *survey)
{
	for (guint i = 0; i < survey->sightings->len; i++)
		if (!is_void(survey, survey->sightings->pdata[i]))
			return true;
	return false;
}

static void group_by_cause(struct survey *survey)
{
	GPtrArray *sightings = survey->sightings;

	for (guint i = sightings->len; i-- > 0;)
		if (is_void(survey, sightings->pdata[i]))
			g_ptr_array_remove_index(sightings, i);
	sightings_group(sightings, survey->matrix->violations);
}

void matrix_run(struct matrix *matrix, const struct matrix_request *request)
{
	g_auto(GStrv) cmdlines = matrix_cmdlines(request->further);
	g_autoptr(GHashTable) outcomes =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GHashTable) kinds =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	g_autoptr(GPtrArray) sightings = sightings_new();
	struct survey survey = { matrix, request, .outcomes = outcomes, .kinds = kinds,
				 .sightings = sightings };

	*matrix = (struct matrix){ .is_complete = true,
				   .violations = findings_new(),
				   .mended = findings_new(),
				   .changes = findings_new(),
				   .doubts = findings_new() };
	pair_open(&survey.pair, request->testbeds[BEFORE], request->testbeds[AFTER]);
	survey.glossary = glossary_new(&survey.pair);
	for (uint32_t i = 0; i < QUESTIONS; i++) {
		survey.scripts[i] = acts_parse(questions[i].script, NULL);
		matrix->unproven[i] = question_prove(&questions[i], &survey.pair);
	}
	for (guint i = 0, count = g_strv_length(cmdlines); i < count; i++) {
		/* The verdict is certain, and more options would only add to the consequences. */
		if (!request->is_thorough && has_violation(&survey))
			break;
		if (i % (count / 4 + 1) == 0)
			remark(request->progress, "booting both kernels: command line %u of %u",
			       i + 1, count);
		judge_cmdline(&survey, cmdlines[i]);
	}
	group_by_cause(&survey);
	for (uint32_t i = 0; i < QUESTIONS; i++)
		g_array_unref(survey.scripts[i]);
	glossary_free(survey.glossary);
	pair_close(&survey.pair);
}

void matrix_clear(struct matrix *matrix)
{
	g_clear_pointer(&matrix->violations, g_array_unref);
	g_clear_pointer(&matrix->mended, g_array_unref);
	g_clear_pointer(&matrix->changes, g_array_unref);
	g_clear_pointer(&matrix->doubts, g_array_unref);
}
