/* From the names and numbers that users type to the things that they mean. */
#pragma once

#include "models/models.h"
#include "sim/explain/explain.h"
#include "sim/setup/request.h"
#include "sim/verify/verify.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MARKDOWN, /* from here on, only for a summary of results */
	FORMAT_LATEX,
};

enum {
	MODES = 4
};

/* These end with NULL. The modes are the values of spectre_v2_user= that review searches. */
extern const char *const format_names[];
extern const char *const mode_names[MODES + 1];

/* The rows of a comparison for which no policy is named. */
const char *const *default_policies_for(bool has_domains);

/* `others` are further valid names, which the caller handles itself; NULL-terminated. */
const struct ibpb_policy *choose_policy(const char *name, const char *const *others,
					GError **error);

/* What a --policy argument's rows are called. */
const char *policy_name(const char *policy);

/* A copy of --cpu's values, in which "all" has become each built-in CPU whose IBPB has a time. */
GStrv choose_profiles(const char *const *ids);

/* Each of these leaves its result as it is if the text is NULL. */
bool choose_kernel(const char *text, const struct kernel_version **version, GError **error);
bool choose_format(enum command command, const char *text, enum format *format, GError **error);
bool choose_number(const char *option, const char *text, uint32_t min, uint32_t max,
		   uint32_t *number, GError **error);

/* The default for sequences, which have no --domain to tell that they are about domains. */
enum threat threat_of_policies(const char *const *policies);

/* Without --threat, a request that has --domain and gives no role gets `domains`. */
bool choose_threat(const struct request *request, enum threat *threat, GError **error);

/* The stretch of a trace that --from, --to and --on-cpu ask for. */
bool choose_window(const struct request *request, struct window *window, GError **error);

/* The bounds of a search and its threat model, without any kernels. */
bool choose_bounds(const struct request *request, struct verify_request *bounds, GError **error);

static inline bool request_has_window(const struct request *request)
{
	return request->from || request->to || request->on_cpu;
}
