/* The views of a review. Each function appends its text to `out`. */
#pragma once

#include "kernel-ref/review/review.h"

/* Plain text of 72 columns, for a mail. The verdict comes first. */
void review_report_table(const struct reviewed *job, GString *out);
void review_report_json(const struct reviewed *job, GString *out);
void review_report_csv(const struct reviewed *job, GString *out);

/* What the views share. */

/* How a violation stands to the earlier version of the patch that --base names. */
enum standing {
	STANDING_MENDED,
	STANDING_KEPT,
	STANDING_ADDED,
	STANDINGS,
};

/* The findings that stand so. The array does not own them. */
GPtrArray *findings_standing(const struct reviewed *job, enum standing standing);

/* One of the RFC's four cases. The review must have a comparison. */
const struct cell *review_case(const struct review *review, uint32_t index);

uint64_t review_states(const struct review *review, uint32_t mode);
