/*
 * A label is the user's word on some processes: it gives them a role, or puts them in a domain.
 *
 * A label is a process's own if its pattern matches that process, and inherited if it has come down
 * from an ancestor. Own labels beat inherited ones, and a nearer ancestor's beat a further one's.
 * Among those that remain, roles add up, and of several domains the last one given wins.
 */
#pragma once

#include "sim/core/roles.h"
#include "sim/trace/infer/pattern.h"

enum {
	LABEL_EXAMPLES = 3
};

struct label {
	enum role role;
	ibpb_domain domain;   /* in place of a role */
	const char *argument; /* of its option */
	struct pattern pattern;

	/* What it has matched. */
	uint64_t processes;
	uint64_t descendants;
	struct {
		int32_t pid;
		struct name name;
	} examples[LABEL_EXAMPLES];

	/* Whether the trace has shown what the pattern needs for some process, and not for some. */
	bool was_answered;
	bool was_in_doubt;
	bool has_rival; /* another label disagrees with it on a process whose parent is unknown */
};

/* "--flag", "--sandbox", "--protect" or "--domain". */
const char *label_option(const struct label *label);

/* Labels that give roles take the place of every request in the trace. */
bool labels_give_roles(const GArray *labels);
