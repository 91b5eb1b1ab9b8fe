/*
 * The views of a review, which says what changes from one kernel to another. Each function appends
 * its text to `out`.
 */
#pragma once

#include "kernel-ref/review/findings.h"
#include "sim/trace/replay/replay.h"

struct review {
	const char *title;
	const struct comparison *comparison;
	uint32_t mode; /* whose four cases are shown */
	struct findings findings;
	GStrv unchecked;
	const struct replay *replay; /* NULL, or with the rows before and after */
};

/* Plain text of 72 columns, for a mail. */
void review_report_table(const struct review *review, GString *out);
void review_report_json(const struct review *review, GString *out);
void review_report_csv(const struct review *review, GString *out);
