/* The two families of kernels that review and conform compare. */
#pragma once

#include "kernel-ref/review/answers.h"
#include "kernel-ref/review/build.h"
#include "models/models.h"

struct family {
	const struct ibpb_policy *policy;
	const struct kernel_version *version;
	struct kernel_build *build; /* NULL for the model */
	struct booter booter;
	const char *options; /* put at the end of every command line; may be NULL */
};

void family_of_model(struct family *family, const struct ibpb_policy *policy,
		     const struct kernel_version *version);

/* Builds the tree with the patches, and proves that its barrier can be seen. */
bool family_of_tree(struct family *family, const char *tree, const char *const *patches,
		    GError **error);

/* Whether a kernel of the booter's family has failed so far. */
bool family_is_void(const struct booter *booter);

/* Fails if one of its kernels has, in which case their answers are void. */
bool family_stop(struct family *family, GError **error);
void family_clear(struct family *family);
