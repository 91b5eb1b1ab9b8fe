/* A database as one HTML page that needs no other file. */
#pragma once

#include "sim/base/parallel.h"
#include "sim/study/store/store.h"

/* Writes index.html into the folder, with the tables as CSV and the figures' own files. */
bool page_write(struct store *store, const char *folder, progress_handler on_progress,
		GError **error);
