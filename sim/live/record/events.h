/* Which events a recording holds. */
#pragma once

#include "sim/live/record/instance.h"

enum event_group {
	EVENTS_SCHEDULE, /* always */
	EVENTS_IDLE,
	EVENTS_KVM,
	EVENTS_BPF,
	EVENTS_ENTRIES,
	EVENTS_PROBES,
	EVENT_GROUPS,
};

struct enabled_events {
	GPtrArray *formats; /* as in struct dat_contents */
	bool has_prctl;
	bool has_seccomp;
	bool has_jit;
};

/* Adds a line to `remarks` for each event that the kernel lacks. */
bool events_enable(struct instance *instance, const bool wanted[EVENT_GROUPS],
		   struct enabled_events *enabled, GPtrArray *remarks, GError **error);
