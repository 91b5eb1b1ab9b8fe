/* Decides which counts are exact, estimated or unknown, and writes down why. */
#pragma once

#include "sim/trace/replay/replay.h"

/* Fills in the verdicts and notes of a replay that has been counted. */
void assess_accuracy(struct replay *replay);
