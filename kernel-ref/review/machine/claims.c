#include "kernel-ref/review/machine/claims.h"

#include <string.h>

/* A claim is made by a file that has these words. A "$" stands for the end of a field. */
static const struct wording {
	const char *file;
	const char *words;
	uint32_t claims;
} wordings[] = {
	{ "spectre_v2", "IBPB: conditional", CLAIM_IBPB },
	{ "spectre_v2", "IBPB: always-on", CLAIM_IBPB | CLAIM_IBPB_ALWAYS },
	{ "spectre_v2", "STIBP: conditional", CLAIM_STIBP },
	{ "spectre_v2", "STIBP: always-on", CLAIM_STIBP | CLAIM_STIBP_ALWAYS },
	{ "spectre_v2", "STIBP: forced", CLAIM_STIBP | CLAIM_STIBP_ALWAYS },
	{ "spectre_v2", "Mitigation:", CLAIM_SPECTRE_V2 },
	{ "spectre_v2", "Retpolines", CLAIM_RETPOLINES },
	{ "spectre_v2", "Mitigation: IBRS", CLAIM_LEGACY_IBRS },
	{ "spectre_v2", "Mitigation: Enhanced", CLAIM_ENHANCED_IBRS },
	{ "spectre_v2", "IBRS_FW", CLAIM_IBRS_FIRMWARE },
	{ "spectre_v2", "RSB filling", CLAIM_RSB_FILLING },
	{ "spectre_v2", "PBRSB-eIBRS: SW sequence", CLAIM_PBRSB },
	{ "spectre_v2", "BHI: BHI_DIS_S", CLAIM_BHI_CONTROL },
	{ "spectre_v2", "BHI: SW loop", CLAIM_BHI_LOOP },
	{ "spectre_v2", "KVM: SW loop", CLAIM_BHI_LOOP_IN_KVM },
	{ "spec_store_bypass", "disabled via prctl", CLAIM_SSBD },
	{ "spec_store_bypass", "and seccomp", CLAIM_SSBD_SECCOMP },
	{ "spec_store_bypass", "Bypass disabled$", CLAIM_SSBD | CLAIM_SSBD_SECCOMP | CLAIM_SSBD_ALWAYS },
	{ "retbleed", "Mitigation: IBRS", CLAIM_LEGACY_IBRS },
	{ "retbleed", "Mitigation: Enhanced IBRS", CLAIM_ENHANCED_IBRS },
	{ "retbleed", "Mitigation: IBPB$", CLAIM_ENTRY_IBPB | CLAIM_EXIT_IBPB },
	{ "retbleed", "Mitigation: untrained return thunk", CLAIM_UNTRAINING },
	{ "retbleed", "with STIBP protection", CLAIM_STIBP | CLAIM_STIBP_ALWAYS },
	{ "spec_rstack_overflow", "Mitigation: IBPB$", CLAIM_ENTRY_IBPB | CLAIM_EXIT_IBPB | CLAIM_SRSO },
	{ "spec_rstack_overflow", "IBPB on VMEXIT", CLAIM_EXIT_IBPB | CLAIM_SRSO },
	{ "spec_rstack_overflow", "IBPB on context switch", CLAIM_SRSO },
	{ "spec_rstack_overflow", "Mitigation: Safe RET", CLAIM_UNTRAINING | CLAIM_SRSO },
	{ "spec_rstack_overflow", "Mitigation: safe RET", CLAIM_UNTRAINING | CLAIM_SRSO },
	{ "vmscape", "Mitigation:", CLAIM_VMSCAPE },
	{ "vmscape", "IBPB on VMEXIT", CLAIM_EXIT_IBPB },
	{ "mds", "Mitigation: Clear CPU buffers$", CLAIM_BUFFER_CLEARING },
	{ "tsx_async_abort", "Mitigation: Clear CPU buffers$", CLAIM_BUFFER_CLEARING },
	{ "reg_file_data_sampling", "Mitigation: Clear Register File", CLAIM_BUFFER_CLEARING },
	{ "tsa", "Mitigation: Clear CPU buffers$", CLAIM_BUFFER_CLEARING },
};

/* NULL if there is no such file. */
static char *text_of(const char *sysfs, const char *file)
{
	const size_t length = strlen(file);

	for (const char *line = sysfs; *line; line += strcspn(line, "\n"), line += *line == '\n')
		if (strncmp(line, file, length) == 0 && line[length] == ':')
			return g_strndup(line + length + 1, strcspn(line + length + 1, "\n"));
	return NULL;
}

static uint32_t claims_of(const char *file, const char *text)
{
	g_autofree char *marked = g_strdelimit(g_strconcat(text, ";", NULL), ";", '$');
	uint32_t claims = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(wordings); i++)
		if (g_str_equal(wordings[i].file, file) && strstr(marked, wordings[i].words))
			claims |= wordings[i].claims;
	return claims;
}

uint32_t claims_in(const char *sysfs)
{
	g_auto(GStrv) lines = g_strsplit(sysfs, "\n", -1);
	uint32_t claims = 0;

	for (char **line = lines; *line; line++) {
		char *colon = strchr(*line, ':');

		if (colon) {
			*colon = '\0';
			claims |= claims_of(*line, colon + 1);
		}
	}
	return claims;
}

static uint32_t count_of(const char *word, const char *text)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);
	uint32_t count = 0;

	for (const char *at = lower; (at = strstr(at, word)); at++)
		count++;
	return count;
}

/* The fields of `text` that `other` lacks. */
static GStrv own_fields(const char *text, const char *other)
{
	g_auto(GStrv) fields = g_strsplit(text, "; ", -1);
	g_auto(GStrv) others = g_strsplit(other, "; ", -1);
	g_autoptr(GStrvBuilder) own = g_strv_builder_new();

	for (char **field = fields; *field; field++)
		if (!g_strv_contains((const char *const *)others, *field))
			g_strv_builder_add(own, *field);
	return g_strv_builder_end(own);
}

/* Whether each field is in words that Linux is known to use, so that it is no rewording. */
static bool are_understood(const char *file, GStrv fields)
{
	for (; *fields; fields++)
		if (!(claims_of(file, *fields) & ~(uint32_t)(CLAIM_SPECTRE_V2 | CLAIM_VMSCAPE)) &&
		    !g_str_has_suffix(*fields, ": disabled") && !g_str_has_suffix(*fields, "Not affected") &&
		    !count_of("vulnerable", *fields))
			return false;
	return true;
}

/*
 * One mitigation may take the place of another, so only some claims are missed when they go. A
 * claim that a CPU is not affected takes its protection away just as "Vulnerable" does.
 */
static enum claim_change weigh(const char *file, const char *before, const char *after, GStrv added)
{
	const uint32_t had = claims_of(file, before);
	const uint32_t has = claims_of(file, after);
	uint32_t missed = CLAIM_IBPB | CLAIM_IBPB_ALWAYS | CLAIM_SSBD | CLAIM_SSBD_SECCOMP |
			  CLAIM_SSBD_ALWAYS | CLAIM_PBRSB | CLAIM_ENHANCED_IBRS;

	/* Enhanced IBRS makes these needless, if it is new. */
	if (!(has & ~had & CLAIM_ENHANCED_IBRS))
		missed |= CLAIM_STIBP | CLAIM_STIBP_ALWAYS | CLAIM_RSB_FILLING | CLAIM_LEGACY_IBRS;
	if (!(has & (CLAIM_LEGACY_IBRS | CLAIM_ENHANCED_IBRS)))
		missed |= CLAIM_IBRS_FIRMWARE;
	if (!(has & CLAIM_ENTRY_IBPB) && !(has & CLAIM_UNTRAINING))
		missed |= CLAIM_ENTRY_IBPB | CLAIM_UNTRAINING;
	if (!(has & CLAIM_BHI_CONTROL) && !(has & CLAIM_BHI_LOOP))
		missed |= CLAIM_BHI_CONTROL | CLAIM_BHI_LOOP | CLAIM_BHI_LOOP_IN_KVM;
	if (g_str_equal(before, "Not affected"))
		return CLAIM_STRONGER;
	if (count_of("mitigation:", before) > count_of("mitigation:", after) &&
	    are_understood(file, added))
		return CLAIM_WEAKER;
	if (count_of("mitigation:", before) < count_of("mitigation:", after))
		return CLAIM_STRONGER;
	if (count_of("vulnerable", after) > count_of("vulnerable", before) &&
	    count_of("not affected", after) >= count_of("not affected", before))
		return CLAIM_WEAKER;
	if (!are_understood(file, added))
		return CLAIM_REWORDED;
	if (had & ~has & missed)
		return CLAIM_WEAKER;
	return (has & ~had) && !(had & ~has) ? CLAIM_STRONGER : CLAIM_REWORDED;
}

static void clear_difference(gpointer data)
{
	struct claim_difference *difference = data;

	g_free(difference->file);
	g_free(difference->before);
	g_free(difference->after);
}

GArray *claims_compare(const char *sysfs_before, const char *sysfs_after)
{
	GArray *differences = g_array_new(FALSE, FALSE, sizeof(struct claim_difference));
	g_auto(GStrv) lines = g_strsplit(sysfs_before, "\n", -1);

	g_array_set_clear_func(differences, clear_difference);
	for (char **line = lines; *line && **line; line++) {
		g_autofree char *file = g_strndup(*line, strcspn(*line, ":"));
		g_autofree char *before = text_of(sysfs_before, file);
		g_autofree char *after = text_of(sysfs_after, file);

		if (!before || g_strcmp0(before, after) == 0)
			continue;

		g_auto(GStrv) lost = own_fields(before, after ? after : "");
		g_auto(GStrv) added = own_fields(after ? after : "", before);
		const struct claim_difference difference = {
			after ? weigh(file, before, after, added) : CLAIM_REWORDED, g_strdup(file),
			g_strjoinv("; ", lost), g_strjoinv("; ", added)
		};

		g_array_append_val(differences, difference);
	}
	return differences;
}
