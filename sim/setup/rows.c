#include "sim/setup/rows.h"

#include "sim/base/text.h"
#include "sim/setup/choices.h"
#include "sim/setup/plugin.h"

static void clear_row(gpointer data)
{
	struct row *row = data;

	g_free(row->name);
	g_free(row->boot);
	g_free(row->cmdline);
	g_strfreev(row->sysfs);
}

GArray *rows_new(void)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));

	g_array_set_clear_func(rows, clear_row);
	return rows;
}

struct platform platform_of_board(enum board board, const struct kernel_version *version)
{
	struct platform platform = { version, hardware_of(boards[board].cpu),
				     .cmdline = { { 0 } } };

	cmdline_add(&platform.cmdline, boards[board].cmdline);
	return platform;
}

struct kernel platform_boot(const struct platform *platform, const struct ibpb_policy *policy,
			    const char *options)
{
	struct cmdline cmdline = platform->cmdline;

	cmdline_add(&cmdline, options);

	return kernel_boot(policy, platform->version, &platform->hardware, &cmdline);
}

static struct kernel boot_words(const struct platform *platform, const struct ibpb_policy *policy,
				char *const *words, char *const *left_out)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (; *words; words++)
		if (words != left_out)
			g_string_append_printf(text, " %s", *words);
	return platform_boot(platform, policy, text->str);
}

static char *remark_on_idle_word(const struct platform *platform, const struct ibpb_policy *policy,
				 const char *word, const char *unmodelled)
{
	const struct kernel alone = platform_boot(platform, policy, word);
	const struct kernel plain = platform_boot(platform, policy, NULL);

	if (!kernels_choose_alike(&alone, &plain))
		return g_strdup_printf("%s is repeated or overridden by another option.", word);
	if (unmodelled)
		return g_strdup_printf("%s changes no barrier here. What it does to the cost of %s "
				       "is not modelled.",
				       word, unmodelled);
	return g_strdup_printf(
		"%s makes no difference: the kernel makes the same choices without it.", word);
}

/* What there is to say about one of the user's words, or NULL if it simply works. */
static char *remark_on(const struct platform *platform, const struct ibpb_policy *policy,
		       char *const *words, char *const *word)
{
	const enum boot_key key = cmdline_key_of(*word);
	const struct boot_option *option = &boot_options[key];
	const struct kernel kernel = boot_words(platform, policy, words, NULL);
	const struct kernel other = boot_words(platform, policy, words, word);
	struct cmdline alone = { 0 };

	cmdline_add(&alone, *word);

	const struct booted booted = { &kernel, platform->version, &platform->hardware,
				       alone.asks[key], alone.modifiers[key] };
	const char *why = option->obstacle ? option->obstacle(&booted) : NULL;
	g_autofree char *costs = side_costs_text(kernel.side_costs ^ other.side_costs);

	if (why)
		return g_strdup_printf("%s has no effect: %s.", *word, why);
	if (kernels_choose_alike(&kernel, &other))
		return booted.value == ASK_AUTO && !booted.modifiers
			       ? NULL
			       : remark_on_idle_word(platform, policy, *word, option->unmodelled);
	if (key == BOOT_USER_MODE || alone.asks[BOOT_SPECTRE_V2] == ASK_ON)
		return g_strdup_printf(
			"%s takes the place of the mode that a row's policy would choose.", *word);
	return *costs ? g_strdup_printf("%s also changes the cost of %s, which is not modelled.",
					*word, costs)
		      : NULL;
}

static void add_remarks(const struct platform *platform, const struct ibpb_policy *policy,
			const char *options, GPtrArray *remarks)
{
	g_auto(GStrv) words = cmdline_words(options);
	g_autoptr(GString) others = g_string_new(NULL);

	for (char **word = words; *word; word++) {
		if (cmdline_key_of(*word) < BOOT_KEYS)
			texts_add_once(remarks, remark_on(platform, policy, words, word));
		else
			g_string_append_printf(others, " %s", *word);
	}
	if (others->len)
		texts_add_once(remarks, g_strconcat("These boot options are not modelled, so "
						    "whatever they change is left out:",
						    others->str, NULL));
}

void platform_remark(const struct platform *platform, const char *options, GPtrArray *remarks)
{
	add_remarks(&(struct platform){ platform->version, platform->hardware,
					.cmdline.asks[BOOT_USER_MODE] = ASK_PRCTL },
		    &policy_prctl, options, remarks);
}

/* A row is named by its options too, if it has to be told from the same policy's other boots. */
static struct row boot_row(const struct platform *base, const struct ibpb_policy *policy,
			   const char *name, const char *options, bool among_others)
{
	g_auto(GStrv) words = cmdline_words(options);
	g_autofree char *joined = g_strjoinv(" ", words);
	g_autofree char *plain = g_ascii_strdown(joined, -1);
	struct cmdline cmdline = base->cmdline;

	cmdline_add(&cmdline, options);
	return (struct row){
		.name = among_others && *plain ? g_strdup_printf("%s [%s]", name, plain)
					       : g_strdup(name),
		.boot = options ? g_strstrip(g_strdup(options)) : NULL,
		.cmdline = cmdline_text(&cmdline),
		.sysfs = kernel_sysfs_lines(policy, base->version, &base->hardware, &cmdline),
		.kernel = platform_boot(base, policy, options),
	};
}

static bool add_boots(GArray *rows, const struct platform *platform, const struct lineup *lineup,
		      const struct ibpb_policy *policy, bool is_floor, GPtrArray *remarks,
		      GError **error)
{
	const guint count = word_count(lineup->boots);
	struct platform base = *platform;

	cmdline_add(&base.cmdline, policy_boot_options(policy));
	/* There prctl is the default, and only a default gives way to mitigations=. */
	if (base.version->attack_vectors && base.cmdline.asks[BOOT_USER_MODE] == ASK_PRCTL)
		cmdline_set(&base.cmdline, BOOT_USER_MODE, ASK_AUTO);
	for (guint i = 0; i < MAX(count, 1); i++) {
		const char *options = count ? lineup->boots[i] : NULL;
		struct row row = boot_row(&base, policy, is_floor ? "floor" : policy->name, options,
					  count > 1);

		row.is_floor = is_floor;
		g_array_append_val(rows, row);
		if (is_floor && row.kernel.config.ibpb != IBPB_SCOPE_NONE)
			return fail(error,
				    "the floor needs a kernel with no barriers between tasks, and "
				    "the boot options turn them on; choose rows with --policy");
		add_remarks(&base, policy, options, remarks);
	}
	return true;
}

static bool add_policy(GArray *rows, const struct platform *platform, const struct lineup *lineup,
		       const char *name, GPtrArray *remarks, GError **error)
{
	const char *const *others =
		WORDS("recorded", "floor") + !lineup->has_recorded + !lineup->has_floor;
	const bool is_floor = lineup->has_floor && g_ascii_strcasecmp(name, "floor") == 0;

	if (lineup->has_recorded && g_ascii_strcasecmp(name, "recorded") == 0) {
		if (!lineup->recorded)
			return fail(error, "policy 'recorded' needs a machine file with spectre_v2 "
					   "or cmdline in "
					   "[kernel]; pass --machine FILE");

		struct row row = boot_row(lineup->recorded, lineup->recorded_policy, "recorded",
					  NULL, false);

		row.is_recorded = true;
		g_array_append_val(rows, row);
		return true;
	}
	if (is_floor && !lineup->floor_has_kernel) {
		g_array_append_vals(rows, &(struct row){ g_strdup("floor"), .is_floor = true }, 1);
		return true;
	}

	const struct ibpb_policy *policy =
		is_floor ? &policy_off : choose_policy(name, others, error);

	return policy && add_boots(rows, platform, lineup, policy, is_floor, remarks, error);
}

/* Rows are told apart by name, so a plug-in cannot have that of another of these policies. */
static bool check_names(const char *const *policies, GError **error)
{
	for (const char *const *one = policies; *one; one++)
		for (const char *const *other = policies; other < one; other++)
			if ((plugin_is_path(*one) || plugin_is_path(*other)) &&
			    !g_str_equal(*one, *other) &&
			    g_str_equal(policy_name(*one), policy_name(*other)))
				return fail(error,
					    "%s and %s are both named '%s'; give each plug-in a "
					    ".name of its own",
					    *other, *one, policy_name(*one));
	return true;
}

bool lineup_check(const char *const *policies, const char *const *boots, GError **error)
{
	for (; boots && *boots; boots++)
		if (!cmdline_check(*boots, error))
			return false;
	return !policies || check_names(policies, error);
}

bool rows_add(GArray *rows, const struct platform *platform, const struct lineup *lineup,
	      GPtrArray *remarks, GError **error)
{
	bool ok = lineup_check(lineup->policies, lineup->boots, error);

	for (const char *const *name = lineup->policies; ok && *name; name++)
		ok = add_policy(rows, platform, lineup, *name, remarks, error);
	return ok;
}

bool rows_fit_engine(const GArray *rows, GError **error)
{
	return rows->len <= MAX_ROWS || fail(error,
					     "at most %d policies can be compared at once, "
					     "counting each once for every --boot",
					     MAX_ROWS);
}
