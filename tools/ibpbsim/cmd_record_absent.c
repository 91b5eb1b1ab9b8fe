/* Stands in for cmd_record.c in a build without libtracefs. */
#include "tools/ibpbsim/cli.h"

static enum status run(const struct command *command G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED,
		       GString *out G_GNUC_UNUSED, GError **error)
{
	fail(error, "this build cannot record, as it lacks libtracefs; install that (on Debian, "
		    "libtracefs-dev) and run make again");
	return STATUS_BAD_INPUT;
}

const struct command command_record = {
	.name = "record",
	.summary = "Not in this build, which lacks libtracefs.",
	.run = run,
};
