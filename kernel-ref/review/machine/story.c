#include "kernel-ref/review/machine/story.h"

#include "sim/base/text.h"

/* What can be said of a step. */
enum facet {
	FACET_RESULT,
	FACET_BARRIERS,
	FACET_RSB,
	FACET_CONTROLS,
	FACET_OTHER_CPU,
	FACET_STATUS,
	FACETS,
};

static void append_controls(GString *text, const struct ref_controls *controls, const char *where)
{
	const char *const names[] = { controls->spec_ctrl & 1 ? "IBRS" : NULL,
				      controls->auto_ibrs ? "AutoIBRS" : NULL,
				      controls->spec_ctrl & 2 ? "STIBP" : NULL,
				      controls->ssbd ? "SSBD" : NULL,
				      controls->spec_ctrl >> 10 & 1 ? "BHI_DIS_S" : NULL };
	const gsize start = text->len;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i])
			g_string_append_printf(text, "%s%s", text->len > start ? "+" : "",
					       names[i]);
	g_string_append_printf(text, "%s %s", text->len > start ? "" : "nothing set", where);
}

static void append_barriers(GString *text, const struct ref_effect *effect, uint32_t cpu)
{
	const char *name = effect->barriers[cpu] && !effect->full_barriers[cpu] ? "SBPB" : "IBPB";

	if (effect->barriers[cpu] > 1)
		g_string_append_printf(text, "%u %ss", effect->barriers[cpu], name);
	else
		g_string_append_printf(text, "%s%s", effect->barriers[cpu] ? "" : "no ", name);
}

static const char *status_name(int8_t status)
{
	if (status <= 0)
		return status ? "an error" : "NOT_AFFECTED";
	if (status & SPEC_FORCE_DISABLE)
		return "FORCE_DISABLE";
	if (status & (SPEC_DISABLE | SPEC_DISABLE_NOEXEC))
		return status & SPEC_DISABLE ? "DISABLE" : "DISABLE_NOEXEC";
	return status & SPEC_PRCTL ? "ENABLE" : "ENABLE, with no control";
}

/* The first status in which the two kernels differ. */
static void append_status(GString *text, const struct turn *turn, enum side side)
{
	for (uint32_t slot = 0; slot < REF_TASKS && !text->len; slot++)
		for (uint32_t which = 0; which <= INDIRECT_BRANCH && !text->len; which++)
			if (turn->effects[BEFORE].statuses[slot][which] !=
			    turn->effects[AFTER].statuses[slot][which])
				g_string_printf(
					text, "%s reads %s",
					which == STORE_BYPASS ? "PR_SPEC_STORE_BYPASS"
							      : "PR_SPEC_INDIRECT_BRANCH",
					status_name(turn->effects[side].statuses[slot][which]));
}

static void append_modes(GString *text, const struct turn *turn, const struct ref_effect *effect)
{
	if (turn->action.op == REF_GUEST || turn->action.op == REF_FIRMWARE_CALL) {
		append_controls(text, &effect->moments[REF_PAUSED].controls,
				turn->action.op == REF_GUEST ? "in the guest" : "in firmware");
		g_string_append(text, ", ");
	}
	if (!turn->action.returns || turn->action.op == REF_NOTHING) {
		append_controls(text, &effect->moments[REF_DONE].controls, "in the kernel");
		g_string_append(text, turn->action.returns ? ", " : "");
	}
	if (turn->action.returns)
		append_controls(text, &effect->controls[turn->action.cpu], "in user mode");
}

/* Empty if there is nothing to say. */
static char *facet_text(const struct turn *turn, enum side side, enum facet facet)
{
	const struct ref_action *action = &turn->action;
	const struct ref_effect *effect = &turn->effects[side];
	const uint32_t other = !action->cpu;
	const uint32_t entries = effect->moments[REF_END].counts[REF_RSB_ENTRIES];
	GString *text = g_string_new(NULL);

	if (facet == FACET_RESULT && (action->op == REF_PRCTL_SET || action->op == REF_SECCOMP)) {
		g_autofree char *result = text_result(effect->result);

		g_string_printf(text, "returns %s", result);
	} else if (facet == FACET_BARRIERS) {
		append_barriers(text, effect, action->cpu);
	} else if (facet == FACET_RSB &&
		   (entries || turn->effects[!side].moments[REF_END].counts[REF_RSB_ENTRIES])) {
		g_string_printf(text, "%u RSB %s", entries, entries == 1 ? "entry" : "entries");
	} else if (facet == FACET_CONTROLS) {
		append_modes(text, turn, effect);
	} else if (facet == FACET_OTHER_CPU && action->op == REF_JIT_LOAD) {
		append_barriers(text, effect, other);
		g_string_append(text, " on the other CPU");
	} else if (facet == FACET_OTHER_CPU && turn->stage.cpus[other].in_user_mode) {
		append_controls(text, &effect->controls[other], "on the other CPU");
	} else if (facet == FACET_STATUS) {
		append_status(text, turn, side);
	}
	return g_string_free(text, FALSE);
}

static void append_item(GString *list, const char *item)
{
	g_string_append_printf(list, "%s%s", list->len && *item ? ", " : "", item);
}

static struct scene_told tell(const struct turn *turn, bool names_cpus)
{
	GString *all[SIDES] = { g_string_new(NULL), g_string_new(NULL) };
	g_autoptr(GString) had = g_string_new(NULL);
	g_autoptr(GString) has = g_string_new(NULL);

	for (enum facet facet = 0; facet < FACETS; facet++) {
		g_autofree char *before = facet_text(turn, BEFORE, facet);
		g_autofree char *after = facet_text(turn, AFTER, facet);

		append_item(all[BEFORE], before);
		append_item(all[AFTER], after);
		if (!g_str_equal(before, after)) {
			append_item(had, before);
			append_item(has, after);
		}
	}
	return (struct scene_told){
		act_text(turn->act),
		act_story(&turn->stage, turn->act, names_cpus),
		{ g_string_free(all[BEFORE], FALSE), g_string_free(all[AFTER], FALSE) },
		had->len ? g_strdup_printf("Before: %s. After: %s.", had->str, has->str) : NULL,
		{ turn->broken[BEFORE], turn->broken[AFTER] },
	};
}

static void clear_scene(gpointer data)
{
	struct scene_told *scene = data;

	g_free(scene->step);
	g_free(scene->sentence);
	g_free(scene->deeds[BEFORE]);
	g_free(scene->deeds[AFTER]);
	g_free(scene->contrast);
}

/* Stubs are reviewed by question, and a user's sequence may mix them all. */
static GArray *play(struct pair *pair, const struct processor *processor, const char *cmdline,
		    const GArray *acts, GError **error)
{
	uint64_t outcomes[SIDES];
	GArray *turns = pair_select(pair, processor, cmdline, outcomes) && pair_start(pair)
				? pair_play(pair, acts, TOPIC_STORY, true, NULL)
				: NULL;

	for (enum side side = 0; !turns && side < SIDES; side++) {
		g_autofree char *at_boot = testbed_troubles(pair->testbeds[side], REF_TOPIC_BOOT);
		g_autofree char *later = testbed_troubles(pair->testbeds[side], TOPIC_STORY);

		if (at_boot || later) {
			fail(error, "the sequence cannot be run: %s", later ? later : at_boot);
			break;
		}
	}
	return turns;
}

GArray *story_of(struct pair *pair, const struct processor *processor, const char *cmdline,
		 const char *sequence, GError **error)
{
	g_autoptr(GArray) acts = acts_parse(sequence, error);
	const char *objection = NULL;
	const guint possible = acts ? acts_check(acts, &objection) : 0;
	bool names_cpus = false;

	if (objection) {
		g_autofree char *step = act_text(g_array_index(acts, struct act, possible));

		fail(error, "'%s': %s", step, objection);
	}

	g_autoptr(GArray) turns =
		acts && !objection ? play(pair, processor, cmdline, acts, error) : NULL;

	if (!turns)
		return NULL;

	GArray *story = g_array_new(FALSE, FALSE, sizeof(struct scene_told));

	g_array_set_clear_func(story, clear_scene);
	for (guint i = 0; i < acts->len; i++)
		names_cpus |= g_array_index(acts, struct act, i).cpu;
	for (guint i = 1; i < turns->len; i++) {
		const struct scene_told scene =
			tell(&g_array_index(turns, struct turn, i), names_cpus);

		g_array_append_val(story, scene);
	}
	return story;
}
