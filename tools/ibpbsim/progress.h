/* A progress bar on standard error, if that is a terminal and the work takes long. */
#pragma once

/* `share` is from 0 to 1, or less than 0 if the end is unknown. */
void progress_show(double share);
void progress_erase(void);
