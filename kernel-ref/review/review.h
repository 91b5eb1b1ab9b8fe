/* The commands review, and conform, which is a review of a tree against its model. */
#pragma once

#include "kernel-ref/review/family.h"
#include "kernel-ref/review/review_report.h"
#include "sim/setup/commands.h"

struct reviewed {
	const struct request *asked;
	struct review review; /* for the views */
	bool has_finding;

	/* What the review is made of. */
	struct family before;
	struct family after;
	struct comparison_request request;
	struct comparison *comparison;
	struct traced *traced;
	GStrv unchecked;
	guint mode;
	char *title;
	char *options;		/* of --boot, or NULL */
	bool taken[STEP_KINDS]; /* by the trace */
};

struct reviewed *perform_review(const struct request *request, bool against_model, GError **error);
void reviewed_free(struct reviewed *job);
