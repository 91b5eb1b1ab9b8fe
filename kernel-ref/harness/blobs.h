/* Saves and restores the kernel's state around a request, as one blob for each of its owners. */
#pragma once

#include "memory.h"

/* The memory must be as it was booted. */
void blobs_restore(const struct ref_request *request);

/* Sets the reply's state, or its status if the state cannot be saved. */
void blobs_save(const struct ref_request *request, struct ref_reply *reply);
