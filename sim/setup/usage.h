/* The table of options, from which requests are read and written, and help and completion come. */
#pragma once

#include "sim/setup/request.h"

#define IBPB_COST "ibpb-cost"

struct command_option {
	const char *name;  /* "" stands for the operands */
	uint32_t commands; /* a bit for each enum command that takes it */
	GOptionArg type;
	size_t offset;	   /* of its field in struct request */
	const char *value; /* what the help calls its value */
	const char *help;  /* if this ends with a colon, the values that it can take follow */
	/* The values that it can take: these, and the names in these lists of the catalogue. */
	const char *const *choices;
	const char *const *lists;
};

/* Ends with a NULL name. An option that commands describe differently has a line for each. */
extern const struct command_option command_options[];
