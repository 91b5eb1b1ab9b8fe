/* Saves and restores every word of kernel data, tasks and mms that differs from its boot value. */
#pragma once

#include <stdint.h>

#include "protocol.h"

/* Call it once, after boot. */
void blobs_init(const struct ref_layout *booted);

void blobs_restore(const struct ref_request *request);

/* Fills in reply->state, or else its status and address. */
void blobs_save(const struct ref_request *request, struct ref_reply *reply);
