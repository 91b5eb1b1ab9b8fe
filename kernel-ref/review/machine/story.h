/* Plays a sequence on both kernels, and tells each step in Linux's words with what they did. */
#pragma once

#include "kernel-ref/review/machine/pair.h"

struct scene_told {
	char *step;	    /* in the notation */
	char *sentence;	    /* without a full stop */
	char *deeds[SIDES]; /* all that each kernel did */
	char *contrast;	    /* only what differs, as a sentence; or NULL */
	ruleset broken[SIDES];
};

/* An array of struct scene_told, after a boot of the pair. */
GArray *story_of(struct pair *pair, const struct processor *processor, const char *cmdline,
		 const char *sequence, GError **error);
