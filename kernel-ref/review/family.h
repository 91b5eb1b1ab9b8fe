/* A family of kernels, which the engine can boot in any way: a model, or a build's real code. */
#pragma once

#include "kernel-ref/review/answers.h"
#include "kernel-ref/review/connection.h"
#include "models/models.h"

struct family {
	const struct ibpb_policy *policy;
	const struct kernel_version *version;
	struct switchboard *switchboard; /* NULL for the model */
	bool tracks_filters;		 /* whatever the mode, as a patch looks at them */
	struct booter booter;
	const char *options; /* put at the end of every command line; may be NULL */
};

void family_of_model(struct family *family, const struct ibpb_policy *policy,
		     const struct kernel_version *version);
void family_of_testbed(struct family *family, struct testbed *testbed);

/* Whether a kernel of the booter's family has failed so far, so that its answers are void. */
bool family_is_void(const struct booter *booter);

/* Its kernels can take no more steps. */
void family_stop(struct family *family);
