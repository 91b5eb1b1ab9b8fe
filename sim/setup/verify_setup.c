/* The command verify: a policy and its baseline, booted on each of the verifier's boards. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/setup/commands.h"

/* A remark begins with its option. */
static bool has_remark_like(const GPtrArray *remarks, const char *remark)
{
	for (guint i = 0; i < remarks->len; i++)
		if (strncmp(remarks->pdata[i], remark, strcspn(remark, " ") + 1) == 0)
			return true;
	return false;
}

static gint compare_remarks(gconstpointer a, gconstpointer b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Most options do nothing on some board. Only one that does nothing on all is worth a remark. */
static void merge_remarks(GPtrArray *all, const GPtrArray *here, bool is_first)
{
	for (guint i = all->len; i-- > 0;)
		if (!has_remark_like(here, all->pdata[i]))
			g_ptr_array_remove_index(all, i);
	for (guint i = 0; i < here->len; i++)
		if (is_first || has_remark_like(all, here->pdata[i]))
			texts_add_once(all, g_strdup(here->pdata[i]));
	/* The boards' several reasons for one option belong together. */
	g_ptr_array_sort(all, compare_remarks);
}

static bool boot_boards(struct verified *verified, const struct request *request, GError **error)
{
	const struct lineup lineups[SEARCH_ROWS] = {
		[ROW_POLICY] = { request->policies, request->boots },
		[ROW_BASELINE] = { WORDS(request->baseline ? request->baseline : "prctl"), NULL },
	};
	const struct kernel_version *version = default_kernel_version;

	if (!choose_kernel(request->kernel, &version, error))
		return false;
	verified->request.searches_hosts = true;
	verified->request.kernel_version = version->name;
	for (uint32_t board = 0; board < ALL_BOARDS; board++) {
		const struct platform platform = platform_of_board(board, version);
		g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GArray) rows = rows_new();

		for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
			if (!rows_add(rows, &platform, &lineups[row], remarks, error))
				return false;
			verified->request.kernels[board][row] =
				g_array_index(rows, struct row, row).kernel;
		}
		merge_remarks(verified->remarks, remarks, board == 0);
		if (board == 0)
			verified->request.boot = g_intern_string(
				row_options(&g_array_index(rows, struct row, ROW_POLICY)));
	}
	g_ptr_array_add(verified->remarks, NULL);
	verified->request.remarks = (char *const *)verified->remarks->pdata;
	return true;
}

static bool set_up(struct verified *verified, const struct request *request, GError **error)
{
	if (word_count(request->policies) != 1 || request->operands)
		return fail(error, "verify takes one --policy and no operand, as in: ibpbsim "
				   "verify --policy rfc-v2");
	if (word_count(request->boots) > 1)
		return fail(error,
			    "verify takes one --boot; put several options in it, with spaces "
			    "between them");
	return choose_bounds(request, &verified->request, error) &&
	       boot_boards(verified, request, error);
}

struct verified *perform_verify(const struct request *request, GError **error)
{
	struct verified *verified = g_new0(struct verified, 1);

	verified->remarks = g_ptr_array_new_with_free_func(g_free);
	if (!set_up(verified, request, error)) {
		verified_free(verified);
		return NULL;
	}
	verified->request.on_progress = request->on_progress;
	verified->verification = verify_run(&verified->request);
	return verified;
}

void verified_free(struct verified *verified)
{
	verification_free(verified->verification);
	g_ptr_array_unref(verified->remarks);
	g_free(verified);
}
