#include "tools/ibpbsim/summarize.h"

#include "sim/study/store/summary.h"

bool summarize(struct store *store, enum format format, GString *out, GError **error)
{
	static void (*const views[])(const struct summary *, GString *) = {
		[FORMAT_TABLE] = summary_report_table,
		[FORMAT_JSON] = summary_report_json,
		[FORMAT_CSV] = summary_report_csv,
	};
	struct summary summary;
	const bool ok = summary_load(&summary, store, error);

	if (ok)
		views[format](&summary, out);
	summary_clear(&summary);
	return ok;
}
