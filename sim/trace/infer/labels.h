/* Labels: the user's word on which processes are attackers or victims. */
#pragma once

#include "sim/base/error.h"
#include "sim/core/roles.h"

enum {
	LABEL_EXAMPLES = 3
};

struct label {
	enum role role;
	const char *pattern; /* a name glob or a pid */

	/* What it has matched. */
	uint64_t processes;
	uint64_t descendants;
	struct {
		int32_t pid;
		struct name name;
	} examples[LABEL_EXAMPLES];
};

/* The labels that cover one process. */
struct labelling {
	GSList *labels;
	enum role role;
};

/* "--flag", "--sandbox" or "--protect". */
const char *label_option(const struct label *label);

/* Adds the labels that this thread's name or ids match. Returns whether the role changed. */
bool labels_match(GArray *labels, const struct task *task, struct labelling *labelling);

struct labelling labels_inherit(const struct labelling *parent);

/* Fails if a label has matched nothing. */
bool labels_check(const GArray *labels, GError **error);
