#include "sim/machine/counts_report.h"

#include "sim/base/grid.h"
#include "sim/base/text.h"

const char *cause_heading(enum cause cause, size_t line)
{
	static const char *const headings[CAUSE_COUNT][2] = {
		[CAUSE_SWITCH] = { "at", "switch" },
		[CAUSE_PRCTL] = { "in", "prctl" },
		[CAUSE_BPF] = { "BPF", "JIT" },
		[CAUSE_VCPU] = { "vCPU", "load" },
		[CAUSE_USER_RETURN] = { "user", "return" },
		[CAUSE_ENTRY] = { "kernel", "entry" },
	};

	return headings[cause][line];
}

const char *const extra_names[EXTRA_BARRIER] = {
	[EXTRA_RSB_FILL] = "rsb_fills",
	[EXTRA_RSB_CALL] = "rsb_calls",
	[EXTRA_IPI] = "ipis",
	[EXTRA_LATE_INTERRUPTS] = "late_interrupt_stays",
	[EXTRA_STALE_CACHE] = "stale_cache_stays",
};

void json_range(struct json *json, const char *key, bool known, struct range range)
{
	if (!known) {
		json_null(json, key);
		return;
	}
	json_open_object(json, key);
	json_number_if(json, "low", true, range.low);
	json_number_if(json, "high", true, range.high);
	json_close_object(json);
}

void json_profiles(struct json *json, const GPtrArray *profiles, cost_set kinds)
{
	json_open_array(json, "profiles");
	for (guint i = 0; i < profiles->len; i++) {
		const struct profile *profile = profiles->pdata[i];
		const char *time_key = profile->in_cycles ? "cycles" : "time_ns";

		json_open_object(json, NULL);
		json_string(json, "profile", profile->id);
		json_string(json, "name", profile->name);
		for (uint32_t kind = 0; kind < COST_KINDS; kind++) {
			const struct cost *cost = &profile->costs[kind];

			if (!cost->given || !(kinds >> kind & 1))
				continue;
			json_open_object(json, cost_names[kind]);
			json_range(json, kind >= TIMED_COSTS ? "factor" : time_key, true,
				   cost->each);
			json_bool(json, "includes_warmup", cost->includes_warmup);
			if (kind == COST_IBPB)
				json_bool(json, "in_loop", profile->in_loop);
			json_string(json, "source", cost->source);
			json_close_object(json);
		}
		json_close_object(json);
	}
	json_close_array(json);
}

static char *cycles_text(double cycles)
{
	return text_quantity((uint64_t)(cycles + 0.5), "cycle", "cycles");
}

static char *factor_text(double factor)
{
	return g_strdup_printf("%g times as long", factor);
}

char *share_text(double share)
{
	return g_strdup_printf(share < 1 ? "%.3g%%" : "%.0f%%", share * 100);
}

char *range_text(struct range range, char *(*format)(double))
{
	g_autofree char *low = format(range.low);
	g_autofree char *high = format(range.high);

	return g_str_equal(low, high) ? g_strdup(low) : g_strdup_printf("%s to %s", low, high);
}

char *price_text(struct range range, bool in_cycles)
{
	return range_text(range, in_cycles ? cycles_text : text_duration);
}

void profile_sources(GString *out, const struct profile *profile, cost_set kinds)
{
	for (uint32_t kind = 0; kind < COST_KINDS; kind++) {
		const struct cost *cost = &profile->costs[kind];
		g_autofree char *each = kind < TIMED_COSTS ? price_text(cost->each, cost->in_cycles)
							   : range_text(cost->each, factor_text);

		if (cost->given && kinds >> kind & 1)
			paragraph(out, "  ", "%s: %s. Source: %s", cost_title(profile, kind), each,
				  cost->source);
	}
}
