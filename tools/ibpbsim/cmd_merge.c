/* ibpbsim merge */
#include <inttypes.h>

#include "sim/base/draft.h"
#include "tools/ibpbsim/summarize.h"

static bool merge(const char *path, char *const *others, enum format format, GString *out,
		  GError **error)
{
	if (!others)
		return fail(error, "merge needs databases to read, as in: %s",
			    command_merge.example);
	for (char *const *other = others; *other; other++)
		if (!store_check(*other, STORE_READ, error))
			return false;

	struct store *store = store_open(path, STORE_WRITE, error);
	uint64_t added = 0;
	bool ok = store != NULL;

	for (; ok && *others; others++)
		ok = is_same_file(path, *others) || store_merge(store, *others, &added, error);
	if (ok)
		cli_remark("Runs added to %s: %" PRIu64 ".", path, added);
	ok = ok && summarize(store, format, out, error);
	store_close(store);
	return ok;
}

static enum status run(const struct command *command, char ***argv, GString *out, GError **error)
{
	struct common_options common = { 0 };
	enum format format = FORMAT_TABLE;
	char *output = NULL;
	const GOptionEntry entries[] = {
		OPTION_OUTPUT(&output, "DB", "The database to add them to"),
		G_OPTION_ENTRY_NULL,
	};
	const GOptionEntry *const tables[] = { entries, NULL };
	const bool ok = cli_parse(command, argv, &common, tables, error) &&
			cli_format(&common, &format, error) &&
			cli_has_output(command, output, error) &&

			merge(output, common.operands, format, out, error);

	common_options_clear(&common);
	cli_free_values(entries);
	return ok ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command command_merge = {
	.name = "merge",
	.arguments = "DB... -o DB",
	.summary = "Add the runs of some databases to another. It is safe to repeat.",
	.example = "ibpbsim merge shard-*.db -o study.db",
	.lacks = MODEL_OPTIONS,
	.run = run,
};
