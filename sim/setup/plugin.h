/* Loads a policy that a user has compiled. Its code runs as the user, with nothing in between. */
#pragma once

#include <ibpbsim/policy.h>

#include "sim/base/error.h"

/* Whether a --policy argument is meant as a path. */
bool plugin_is_path(const char *name);

/* The policy stays loaded for the life of the process. */
const struct ibpb_policy *plugin_load(const char *path, GError **error);
