/* What sweep and merge print. */
#pragma once

#include "sim/study/store/store.h"
#include "tools/ibpbsim/cli.h"

bool summarize(struct store *store, enum format format, GString *out, GError **error);
