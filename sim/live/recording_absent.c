/* Stands in for the folder record in a build without libtracefs. */
#include "sim/live/recording.h"

bool record_machine(const struct record_request *request G_GNUC_UNUSED, GError **error)
{
	return fail(error, "this build cannot record, as it was made without libtracefs 1.6 or "
			   "later; install that (on Debian, libtracefs-dev) and run make again");
}
