/* The commands review, and conform, which is a review of a tree against its model. */
#pragma once

#include "kernel-ref/review/judgement.h"

struct reviewed {
	struct brief brief;
	struct workshop workshop;
	struct patchset series;
	char *title;
	GPtrArray *reviews;	    /* one, or with --each one for each patch */
	const struct review *worst; /* the first of those with the worst verdict */
	struct review *earlier;	    /* of --base, or NULL */
};

struct reviewed *perform_review(const struct request *request, bool against_model, GError **error);
void reviewed_free(struct reviewed *job);

/* Opens the workshop, and builds the request's tree as the series finds it. */
const struct kernel_build *build_before(struct workshop *workshop, const struct request *request,
					const struct patchset *series, GError **error);

/* Applies patches to a build. If that is NULL, as after a failure, so is the result. */
const struct kernel_build *build_after(struct workshop *workshop, const struct kernel_build *build,
				       const GPtrArray *patches, GError **error);

/* Reads --boot as one line, in the form that a kernel's own parser takes. It may be NULL. */
bool read_boot_options(const struct request *request, char **options, GError **error);
