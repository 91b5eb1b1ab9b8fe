/*
 * Makes a recording from start to end: it traces until a time is up, a command ends or a signal
 * comes. Only this needs libtracefs. The work is in the folder record, and a build without that
 * library has recording_absent.c in its place.
 */
#pragma once

#include "sim/base/error.h"

enum event_group {
	EVENTS_SCHEDULE, /* always */
	EVENTS_IDLE,
	EVENTS_KVM,
	EVENTS_BPF,
	EVENTS_ENTRIES,
	EVENTS_PROBES,
	EVENT_GROUPS,
};

struct record_request {
	const char *path;
	const char *const *command; /* to run meanwhile, or NULL */
	bool events[EVENT_GROUPS];
	bool with_cmdlines;
	int64_t duration_us;
	uint32_t buffer_kib; /* for each CPU */
	uint32_t ibpb_mode_prctl;
	char *(*options_of)(const char *cmdline); /* see struct snapshot */
	remark_handler on_remark;
};

bool record_machine(const struct record_request *request, GError **error);
