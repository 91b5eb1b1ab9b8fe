/* What a kernel has chosen at boot, in words. */
#pragma once

#include "sim/core/kernel.h"

/* Two kernels of one policy behave alike if and only if their texts are equal. The caller frees it.
 */
char *kernel_text(const struct kernel *kernel);
