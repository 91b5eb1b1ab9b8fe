#include "kernel-ref/review/machine/claims.h"

#include <string.h>

/* A claim is made by a file that has these words. A "$" stands for the end of a field. */
static const struct wording {
	const char *file;
	const char *words;
	uint32_t claims;
} wordings[] = {
	{ "spectre_v2", "IBPB: conditional", SYSFS_IBPB },
	{ "spectre_v2", "IBPB: always-on", SYSFS_IBPB | SYSFS_IBPB_ALWAYS },
	{ "spectre_v2", "STIBP: conditional", SYSFS_STIBP },
	{ "spectre_v2", "STIBP: always-on", SYSFS_STIBP | SYSFS_STIBP_ALWAYS },
	{ "spectre_v2", "STIBP: forced", SYSFS_STIBP | SYSFS_STIBP_ALWAYS },
	{ "spectre_v2", "Mitigation:", SYSFS_SPECTRE_V2 },
	{ "spectre_v2", "Retpolines", SYSFS_RETPOLINES },
	{ "spectre_v2", "Mitigation: IBRS", SYSFS_LEGACY_IBRS },
	{ "spectre_v2", "Mitigation: Enhanced", SYSFS_ENHANCED_IBRS },
	{ "spectre_v2", "IBRS_FW", SYSFS_IBRS_FIRMWARE },
	{ "spectre_v2", "RSB filling", SYSFS_RSB_FILLING },
	{ "spectre_v2", "PBRSB-eIBRS: SW sequence", SYSFS_PBRSB },
	{ "spectre_v2", "BHI: BHI_DIS_S", SYSFS_BHI_CONTROL },
	{ "spectre_v2", "BHI: SW loop", SYSFS_BHI_LOOP },
	{ "spectre_v2", "KVM: SW loop", SYSFS_BHI_LOOP_IN_KVM },
	{ "spec_store_bypass", "disabled via prctl", SYSFS_SSBD },
	{ "spec_store_bypass", "and seccomp", SYSFS_SSBD_SECCOMP },
	{ "spec_store_bypass", "Bypass disabled$",
	  SYSFS_SSBD | SYSFS_SSBD_SECCOMP | SYSFS_SSBD_ALWAYS },
	{ "retbleed", "Mitigation: IBRS", SYSFS_LEGACY_IBRS },
	{ "retbleed", "Mitigation: Enhanced IBRS", SYSFS_ENHANCED_IBRS },
	{ "retbleed", "Mitigation: IBPB$", SYSFS_ENTRY_IBPB | SYSFS_EXIT_IBPB },
	{ "retbleed", "Mitigation: untrained return thunk", SYSFS_UNTRAINING },
	{ "retbleed", "with STIBP protection", SYSFS_STIBP | SYSFS_STIBP_ALWAYS },
	{ "spec_rstack_overflow", "Mitigation: IBPB$",
	  SYSFS_ENTRY_IBPB | SYSFS_EXIT_IBPB | SYSFS_SRSO },
	{ "spec_rstack_overflow", "IBPB on VMEXIT", SYSFS_EXIT_IBPB | SYSFS_SRSO },
	{ "spec_rstack_overflow", "IBPB on context switch", SYSFS_SRSO },
	{ "spec_rstack_overflow", "Mitigation: Safe RET", SYSFS_UNTRAINING | SYSFS_SRSO },
	{ "spec_rstack_overflow", "Mitigation: safe RET", SYSFS_UNTRAINING | SYSFS_SRSO },
	{ "vmscape", "Mitigation:", SYSFS_VMSCAPE },
	{ "vmscape", "IBPB on VMEXIT", SYSFS_EXIT_IBPB },
	{ "mds", "Mitigation: Clear CPU buffers$", SYSFS_BUFFER_CLEARING },
	{ "tsx_async_abort", "Mitigation: Clear CPU buffers$", SYSFS_BUFFER_CLEARING },
	{ "reg_file_data_sampling", "Mitigation: Clear Register File", SYSFS_BUFFER_CLEARING },
	{ "tsa", "Mitigation: Clear CPU buffers$", SYSFS_BUFFER_CLEARING },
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
		if (!(claims_of(file, *fields) & ~(uint32_t)(SYSFS_SPECTRE_V2 | SYSFS_VMSCAPE)) &&
		    !g_str_has_suffix(*fields, ": disabled") &&
		    !g_str_has_suffix(*fields, "Not affected") && !count_of("vulnerable", *fields))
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
	uint32_t missed = SYSFS_IBPB | SYSFS_IBPB_ALWAYS | SYSFS_SSBD | SYSFS_SSBD_SECCOMP |
			  SYSFS_SSBD_ALWAYS | SYSFS_PBRSB | SYSFS_ENHANCED_IBRS;

	/* Enhanced IBRS makes these needless, if it is new. */
	if (!(has & ~had & SYSFS_ENHANCED_IBRS))
		missed |= SYSFS_STIBP | SYSFS_STIBP_ALWAYS | SYSFS_RSB_FILLING | SYSFS_LEGACY_IBRS;
	if (!(has & (SYSFS_LEGACY_IBRS | SYSFS_ENHANCED_IBRS)))
		missed |= SYSFS_IBRS_FIRMWARE;
	if (!(has & SYSFS_ENTRY_IBPB) && !(has & SYSFS_UNTRAINING))
		missed |= SYSFS_ENTRY_IBPB | SYSFS_UNTRAINING;
	if (!(has & SYSFS_BHI_CONTROL) && !(has & SYSFS_BHI_LOOP))
		missed |= SYSFS_BHI_CONTROL | SYSFS_BHI_LOOP | SYSFS_BHI_LOOP_IN_KVM;
	if (g_str_equal(before, "Not affected"))
		return CLAIMS_MORE;
	if (count_of("mitigation:", before) > count_of("mitigation:", after) &&
	    are_understood(file, added))
		return CLAIMS_LESS;
	if (count_of("mitigation:", before) < count_of("mitigation:", after))
		return CLAIMS_MORE;
	if (count_of("vulnerable", after) > count_of("vulnerable", before) &&
	    count_of("not affected", after) >= count_of("not affected", before))
		return CLAIMS_LESS;
	if (!are_understood(file, added))
		return CLAIMS_OTHERWISE;
	if (had & ~has & missed)
		return CLAIMS_LESS;
	return (has & ~had) && !(had & ~has) ? CLAIMS_MORE : CLAIMS_OTHERWISE;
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
			after ? weigh(file, before, after, added) : CLAIMS_OTHERWISE,
			g_strdup(file), g_strjoinv("; ", lost), g_strjoinv("; ", added)
		};

		g_array_append_val(differences, difference);
	}
	return differences;
}
