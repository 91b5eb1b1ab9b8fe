/* Compares two kernels, real or modelled, in each mode of spectre_v2_user=. */
#pragma once

#include "kernel-ref/review/answers.h"
#include "sim/setup/choices.h"

enum {
	NARROW_THREADS = 3, /* in the other modes, and in the search for violations that are gone */
};

struct comparison_request {
	const struct booter *subject;
	const struct booter *reference;
	struct verify_request wide; /* its kernels are filled in */
	uint32_t wide_modes;	    /* a bit for each mode to search within those bounds */
	bool seeks_removed;	    /* also search with the two swapped, where they differ */
	bool walks;
	remark_handler progress;
	bool (*is_void)(const struct booter *booter); /* one of its kernels has failed */
};

struct mode_comparison {
	struct verify_request request;
	struct verify_request swapped_request;
	struct verification *verification; /* the subject against the reference */
	struct verification *swapped;	   /* or NULL */
	GPtrArray *changes;		   /* struct change, each kind once */
};

struct comparison {
	struct mode_comparison modes[MODES];
	GPtrArray *subject_answers;
	GPtrArray *reference_answers;
	uint32_t changed_answers;
	bool complete;
};

/* It ends early if either side is void. The result may then only be freed. */
struct comparison *comparison_run(const struct comparison_request *request);
void comparison_free(struct comparison *comparison);

/* Whether any search or answer has told the two apart. */
bool comparison_differs(const struct comparison *comparison);
