/*
 * The judgement of one change: from a build to another that is derived from it, or from a model to
 * a build. It runs the searches of tasks, the matrix of boots and the accounting of lines, and
 * comes to a verdict.
 */
#pragma once

#include "kernel-ref/review/family.h"
#include "kernel-ref/review/findings.h"
#include "kernel-ref/review/lines/account.h"
#include "kernel-ref/review/machine/matrix.h"
#include "sim/setup/commands.h"

/* From the best to the worst. */
enum review_verdict {
	VERDICT_CLEAN,
	VERDICT_NOT_CHECKED,
	VERDICT_VIOLATION,
};

extern const char *const verdict_names[];

/* What all judgements of one command share. */
struct brief {
	const struct request *asked;
	struct verify_request bounds;
	guint mode;    /* which is searched within those bounds, and whose four cases are shown */
	char *options; /* of --boot, or NULL */

	/* Only for conform: what stands in place of the unpatched kernel. */
	const struct ibpb_policy *model;
	const struct kernel_version *version; /* or NULL for the nearest to the tree's */
};

struct review {
	const struct brief *brief;
	const struct kernel_build *build;
	char *subject;
	enum review_verdict verdict;
	struct findings findings; /* the matrix's are among them */
	GPtrArray *unchecked;	  /* sentences */
	struct line_account account;
	struct matrix matrix;
	struct comparison *comparison; /* NULL if a kernel has failed in it */
	struct traced *traced;	       /* with the rows before and after, or NULL */

	struct family families[SIDES];
	struct comparison_request comparison_request;
};

/* Takes the subject. With `counts_trace`, it also replays the trace that the user has named. */
struct review *review_new(const struct brief *brief, const struct kernel_build *build,
			  char *subject, bool counts_trace, GError **error);
void review_free(struct review *review);

/* Whether every search has come to its end. */
bool review_is_complete(const struct review *review);
