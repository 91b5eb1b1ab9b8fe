/* A trace does not mark kernel threads. Without a machine file, their names must do. */
#pragma once

#include "sim/core/step.h"

bool looks_like_kernel_thread(const struct name *name);

/* The process whose mm a vhost worker of this name borrows, or 0. */
int32_t vhost_owner(const struct name *name);
