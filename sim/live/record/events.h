/* Which events a recording holds. */
#pragma once

#include "sim/live/record/instance.h"
#include "sim/live/recording.h"

struct enabled_events {
	GPtrArray *formats; /* as in struct dat_contents */
	bool has_prctl;
	bool has_seccomp;
	bool has_jit;
	bool has_uids;
	bool has_cgroups;
};

/* Remarks on each event that the kernel lacks. */
bool events_enable(struct instance *instance, const bool wanted[EVENT_GROUPS],
		   struct enabled_events *enabled, remark_handler on_remark, GError **error);
