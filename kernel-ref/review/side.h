/* The two kernels of a review: without the patch, and with it. */
#pragma once

enum side {
	BEFORE,
	AFTER,
	SIDES,
};
