#include "sim/machine/shortfall.h"

#include "sim/base/csv.h"
#include "sim/base/text.h"

enum {
	ALL_COSTS = COST_KINDS + SIDE_COSTS
};

static const char *const cost_words[COST_KINDS] = {
	[COST_IBPB] = "IBPBs",
	[COST_WARMUP] = "the warm-up after a barrier",
	[COST_SPEC_CTRL_WRITE] = "SPEC_CTRL writes",
	[COST_IPI] = "IPIs",
	[COST_RSB_FILL] = "RSB fills",
	[COST_RSB_CALL] = "calls against PBRSB",
	[COST_SIBLING_IBRS] = "a sibling's IBRS",
	[COST_SIBLING_STIBP] = "a sibling's STIBP",
	[COST_OWN_STIBP] = "a task's own slowdown under STIBP",
	[COST_OWN_SSBD] = "a task's own slowdown under SSBD",
};

/* `names` has those of the cost kinds. */
static GStrv names_in(cost_set set, const char *const *names)
{
	g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();

	for (uint32_t cost = 0; cost < ALL_COSTS; cost++)
		if (set >> cost & 1)
			g_strv_builder_add(chosen, cost < COST_KINDS
							   ? names[cost]
							   : side_cost_names[cost - COST_KINDS]);
	return g_strv_builder_end(chosen);
}

static GStrv keys_in(cost_set set)
{
	GStrv keys = names_in(set, cost_names);

	for (char **key = keys; *key; key++)
		g_strdelimit(*key, " -", '_');
	return keys;
}

/* Names the costs that arise in exactly the same rows as `cost`, and returns them. */
static cost_set append_group(GString *text, const struct named_shortfall *rows, uint32_t count,
			     uint32_t cost)
{
	g_autofree const char **row_names = g_new0(const char *, count + 1);
	uint32_t named = 0;
	cost_set group = UINT32_MAX;

	for (uint32_t i = 0; i < count; i++) {
		const cost_set left_out = rows[i].shortfall.left_out;

		group &= left_out >> cost & 1 ? left_out : ~left_out;
		if (left_out >> cost & 1)
			row_names[named++] = rows[i].row;
	}

	g_auto(GStrv) words = names_in(group, cost_words);
	g_autofree char *costs = text_list((const char *const *)words);
	g_autofree char *where = text_list(row_names);

	g_string_append_printf(text, "%s%s", text->len ? "; " : "", costs);
	if (count > 1)
		g_string_append_printf(text, " (%s)", named == count ? "every row" : where);
	return group;
}

void shortfall_notes(const struct profile *profile, const struct named_shortfall *rows,
		     uint32_t count, GPtrArray *notes)
{
	g_autoptr(GString) groups = g_string_new(NULL);
	struct shortfall any = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		any.at_least |= rows[i].shortfall.at_least;
		any.left_out |= rows[i].shortfall.left_out;
	}
	if (any.at_least)
		texts_add_once(notes,
			       g_strdup("A cost is \"at least\" where its barrier was timed in a "
					"loop. A real program has more to re-learn; measure yours "
					"with 'ibpbsim calibrate -o PROFILE -- COMMAND'."));
	while (any.left_out)
		any.left_out &=
			~append_group(groups, rows, count, (uint32_t)__builtin_ctz(any.left_out));
	if (groups->len)
		texts_add_once(
			notes,
			g_strdup_printf("The totals for the CPU '%s' leave out these costs: %s.",
					profile->id, groups->str));
}

char *at_least_if(bool applies, char *figure)
{
	g_autofree char *owned = figure;

	return g_strconcat(applies ? "at least " : "", owned, NULL);
}

void json_shortfall(struct json *json, struct shortfall shortfall)
{
	g_auto(GStrv) keys = keys_in(shortfall.left_out);

	json_bool(json, "at_least", shortfall.at_least);
	json_strings(json, "left_out", keys);
}

void csv_shortfall(GString *out, bool known, struct shortfall shortfall)
{
	g_auto(GStrv) keys = keys_in(known ? shortfall.left_out : 0);
	g_autofree char *text = g_strjoinv(" ", keys);

	csv_count_if(out, known, shortfall.at_least);
	csv_text(out, text);
}
