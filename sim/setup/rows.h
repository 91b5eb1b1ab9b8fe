/* Boot options from a user: checked, applied, and explained where they do nothing. */
#pragma once

#include "models/models.h"
#include "sim/base/error.h"

struct boot_choice {
	const struct ibpb_policy *policy;
	const struct kernel_version *version;
	const struct hardware *hardware;
	const char *given;   /* by the machine; the policy's options override these */
	const char *options; /* the user's, which override both; may be NULL */
};

/* Fails on a word that the model does not know. Letter case makes no difference. */
bool boot_options_check(const char *options, GError **error);

/* All three parts, in order. The caller frees it. */
char *boot_choice_cmdline(const struct boot_choice *choice);

struct kernel boot_choice_kernel(const struct boot_choice *choice);

/* Adds a sentence for each of the user's options that has no effect, unless it is there already. */
void boot_choice_remarks(const struct boot_choice *choice, GPtrArray *remarks);

/* The policy's name, and if it must be told from other boots, the options. The caller frees it. */
char *boot_choice_name(const struct boot_choice *choice, bool among_others);
