/* Numbers with units, as users type them. */
#pragma once

#include "sim/base/error.h"

struct range {
	double low;
	double high;
};

/* "NUMBER" or "LOW to HIGH", then one of the NULL-terminated `units`. */
bool quantity_read(const char *text, const char *const *units, struct range *range, guint *unit,
		   GError **error);

/* In ns, or in cycles. */
bool quantity_read_time(const char *text, struct range *range, bool *in_cycles, GError **error);

bool quantity_read_clock(const char *text, double *ghz, GError **error);
