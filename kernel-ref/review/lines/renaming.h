/*
 * Finds the hunks that only rename. Putting one name for another is a renaming only if the old name
 * is gone from all of its scope, and the new one was nowhere in it. So X86_FEATURE_IBPB for
 * X86_FEATURE_STIBP is none, and nor is a new name for a function that overrides a weak one.
 */
#pragma once

#include "kernel-ref/review/lines/edits.h"

/* Sets is_inert in those hunks, and in those that only break their lines otherwise. */
void mark_renamings(GPtrArray *edits, const struct name_finder *finder);
