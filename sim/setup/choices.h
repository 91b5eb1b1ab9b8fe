/* From the names that users type to the things that they mean. */
#pragma once

#include "models/models.h"
#include "sim/core/roles.h"
#include "tools/ibpbsim/cli.h"

/* `others` are further valid names, which the caller handles itself; NULL-terminated. */
const struct ibpb_policy *choose_policy(const char *name, const char *const *others,
					GError **error);

/* What a --policy argument's rows are called. */
const char *policy_name(const char *policy);

/* Rows are told apart by name, so a plug-in cannot have that of another of these policies. */
bool check_policy_names(char *const *policies, GError **error);

/* A copy of --cpu's values, in which "all" has become each built-in CPU whose IBPB has a time. */
GStrv choose_profiles(char *const *ids);

/* These two leave the default in place if the option was not given. */
bool choose_kernel(const struct common_options *options, const struct kernel_version **version,
		   GError **error);
bool choose_threat(const struct common_options *options, enum threat *threat, GError **error);
