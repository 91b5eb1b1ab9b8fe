#include "kernel-ref/review/lines/changed_lines.h"

#include "sim/setup/request.h"

/* If the search fails, the names are taken to be in use. */
static bool tree_has_names(const void *data, const char *const *names)
{
	const struct kernel_build *build = data;
	g_autofree char *files = kernel_build_ask(
		build, "uses.sh", WORDS(build->folder, names[0], names[1]), NULL, NULL);

	return !files || *files;
}

GPtrArray *edits_of(const struct kernel_build *build, GError **error)
{
	g_autoptr(GPtrArray) edits = g_ptr_array_new_with_free_func((GDestroyNotify)edit_free);

	for (guint i = 0; build->touched[i]; i++) {
		g_autofree char *before_name = g_strdup_printf("%u.before", i);
		g_autofree char *after_name = g_strdup_printf("%u.after", i);
		g_autofree char *before = kernel_build_text(build, before_name);
		g_autofree char *after = kernel_build_text(build, after_name);
		struct edit *edit = edit_new(build->touched[i], before, after, error);

		if (!edit)
			return NULL;
		g_ptr_array_add(edits, edit);
	}
	edits_settle(edits, &(struct name_finder){ tree_has_names, build });
	return g_steal_pointer(&edits);
}

static char *lines_run(const struct testbed *testbed, const GPtrArray *edits, GError **error)
{
	if (!testbed || edits_are_inert(edits))
		return g_strdup("");

	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *assembly = g_build_filename(testbed->counts, "assembly", NULL);
	g_autofree char *addresses = g_strconcat("0\n", testbed->assembly_run->str, NULL);

	g_strv_builder_add_many(builder, testbed->build->folder, testbed->counts, NULL);
	for (guint i = 0; i < edits->len; i++)
		g_strv_builder_add(builder, ((const struct edit *)edits->pdata[i])->path);

	g_auto(GStrv) arguments = g_strv_builder_end(builder);

	return g_file_set_contents(assembly, addresses, -1, error)
		       ? kernel_build_ask(testbed->build, "coverage.sh",
					  (const char *const *)arguments, testbed->counts, error)
		       : NULL;
}

bool account_for_testbeds(struct line_account *account, const GPtrArray *edits,
			  struct testbed *const testbeds[SIDES], GError **error)
{
	g_autofree char *before = lines_run(testbeds[BEFORE], edits, error);
	g_autofree char *after = before ? lines_run(testbeds[AFTER], edits, error) : NULL;
	g_autofree char *old_config =
		testbeds[BEFORE] ? kernel_build_text(testbeds[BEFORE]->build, ".config") : NULL;
	g_autofree char *new_config = kernel_build_text(testbeds[AFTER]->build, ".config");
	const struct coverage coverage[SIDES] = { { testbeds[BEFORE] ? before : NULL,
						    old_config ? old_config : "" },
						  { after, new_config ? new_config : "" } };

	if (after)
		account_for(account, edits, coverage);
	return after != NULL;
}
