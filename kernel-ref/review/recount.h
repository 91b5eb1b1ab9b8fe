/*
 * Replays a trace through a review's two kernels, to count what the patch changes on a real load.
 */
#pragma once

#include "kernel-ref/review/judgement.h"

/* Sets review->traced, even if it fails. */
bool recount(struct review *review, GError **error);
