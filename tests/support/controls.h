/* A made-up machine for calibrate, whose /proc and /sys are in the scratch folder. */
#pragma once

#include "sim/live/protection.h"
#include "tests/support/command.h"

#define BARRIERS_ONLY "Mitigation: Retpolines; IBPB: conditional; STIBP: always-on"
#define BARRIERS_AND_STIBP "Mitigation: Retpolines; IBPB: conditional; STIBP: conditional"
#define SSBD_BY_PRCTL "Mitigation: Speculative Store Bypass disabled via prctl"

/*
 * An Intel CPU with SMT and every control. A request for a protection is granted, and shows as
 * "on" or "off" in the environment variable INDIRECT_BRANCH or STORE_BYPASS.
 */
struct controls made_up_controls(const char *spectre_v2, const char *store_bypass);
