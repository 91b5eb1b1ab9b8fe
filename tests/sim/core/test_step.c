#include "tests/support/rig.h"

Test(step, every_kind_is_described)
{
	for (uint32_t kind = 0; kind < STEP_KINDS; kind++)
		cr_expect(step_kinds[kind].name, "step kind %u has no line in step_kinds", kind);
}
