#include "sim/live/profile_text.h"

#include <string.h>

#include "sim/live/host.h"

#define SOURCE_START "\nsource = ibpbsim calibrate, "

const struct output_kind calibrated_profile = { "profile by calibrate", "[cpu]\n",
						.mark = SOURCE_START };

struct profile_text {
	GString *out;
	char *setting; /* when and on what the figures were measured */
	uint32_t rounds;
};

static struct profile_text begin(const char *root, uint32_t cpu, uint32_t rounds)
{
	g_autofree char *cpuinfo = host_read(root, "proc/cpuinfo");
	g_autofree char *name = host_cpu_name(cpuinfo);
	g_autofree char *microcode = host_field(cpuinfo, "microcode");
	g_autofree char *release = host_read(root, "proc/sys/kernel/osrelease");
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *date = g_date_time_format(now, "%F");
	const char *core = host_core_kind(root, cpu);
	GString *out = g_string_new(NULL);

	g_string_append_printf(out, "[cpu]\nname = %s", name);
	if (core)
		g_string_append_printf(out, ", %s core", core);
	g_string_append_printf(out, "\nmicroarchitecture = %s\n",
			       host_microarchitecture(cpuinfo)->name);
	return (struct profile_text){
		out,
		g_strdup_printf("%s, Linux %s%s, microcode %s", date, release ? release : "unknown",
				host_has_flag(cpuinfo, "hypervisor") ? " as a guest" : "",
				microcode ? microcode : "unknown"),
		rounds
	};
}

static char *finish(struct profile_text *text)
{
	g_free(text->setting);
	return g_string_free(text->out, FALSE);
}

static void put_source(const struct profile_text *text, const char *method)
{
	g_string_append_printf(text->out,
			       SOURCE_START "%s: %s; median of %u rounds, 95%% interval ",
			       text->setting, method, text->rounds);
}

static void put_cost(const struct profile_text *text, const struct estimate *cost,
		     const char *method)
{
	g_string_append_printf(text->out, "cost = %.0f ns", cost->value);
	put_source(text, method);
	g_string_append_printf(text->out, "%.0f to %.0f ns\n", cost->interval.low,
			       cost->interval.high);
}

/* A profile has no speed-ups, so a factor that was measured below 1 is written as 1. */
static void put_factor(const struct profile_text *text, const struct estimate *factor,
		       const char *method)
{
	g_string_append_printf(text->out, "factor = %.3f", MAX(factor->value, 1));
	put_source(text, method);
	g_string_append_printf(text->out, "%.3f to %.3f\n", factor->interval.low,
			       factor->interval.high);
}

/* Between a flagged process and a plain one, a switch also turns conditional STIBP on or off. */
static const char *stibp_remark(const char *root)
{
	g_autofree char *mitigation = host_mitigation(root, "spectre_v2");

	return mitigation && strstr(mitigation, "STIBP: conditional")
		       ? ", with a SPEC_CTRL write for STIBP at each barrier"
		       : "";
}

char *ring_profile(const struct calibration *calibration, const char *root, uint32_t cpu)
{
	struct profile_text text = begin(root, cpu, ROUNDS);
	const uint32_t sites = trial_setups[TRIAL_BRANCHES].branch_sites;
	g_autofree char *ping_pong = g_strconcat("pipe ping-pong", stibp_remark(root), NULL);
	g_autofree char *jumps = g_strdup_printf("the same through %u indirect jumps", sites);

	g_string_append(text.out,
			"\n[ibpb]\n# This includes what the kernel's own pipe code takes to "
			"re-learn.\nin_loop = true\n");
	put_cost(&text, &calibration->ibpb, ping_pong);
	if (calibration->has_warmup) {
		g_string_append_printf(text.out, "\n[warmup]\nbranch_sites = %u\n", sites);
		put_cost(&text, &calibration->warmup, jumps);
	}
	return finish(&text);
}

char *program_profile(const struct program_calibration *calibration, const char *program,
		      const char *root, uint32_t cpu)
{
	static const char *const sections[PROTECTIONS] = {
		"[ibpb]\nincludes_warmup = true\nin_loop = false", "[own_stibp]", "[own_ssbd]"
	};
	struct profile_text text = begin(root, cpu, calibration->rounds);
	g_autofree char *timed = g_strconcat("CPU time of ", program, NULL);
	g_autofree char *barriers =
		calibration->method == BARRIERS_OWN
			? g_strconcat(timed, ", with a barrier at each of its switches", NULL)
			: g_strconcat(timed, ", interrupted by a flagged process",
				      stibp_remark(root), NULL);

	for (enum protection each = 0; each < PROTECTIONS; each++) {
		const struct program_figure *figure = &calibration->figures[each];

		if (figure->left_out) {
			g_string_append_printf(text.out, "\n# Left out: %s.\n", figure->left_out);
			continue;
		}
		g_string_append_printf(text.out, "\n%s\n", sections[each]);
		if (each == PROTECTION_IBPB)
			put_cost(&text, &figure->estimate, barriers);
		else
			put_factor(&text, &figure->estimate, timed);
	}
	return finish(&text);
}
