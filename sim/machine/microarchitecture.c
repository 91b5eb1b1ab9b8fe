/* The flaws are those that Linux 6.12 lists in arch/x86/kernel/cpu/common.c. */
#include "sim/machine/microarchitecture.h"

#define SPEC_CTRL .ibpb = true, .stibp = true, .ssbd = true, .ssbd_in_spec_ctrl = true
#define INTEL .intel = true, .ibrs = true, SPEC_CTRL
#define EIBRS INTEL, .eibrs = true, .pbrsb = true
#define ZEN .srso = true, .vmscape = true
#define ZEN3 ZEN, SPEC_CTRL, .ibrs = true, .stibp_always_on = true, .v_spec_ctrl = true

static const struct microarchitecture all[] = {
	{ "generic", { INTEL } },
	{ "broadwell", { INTEL, .vmscape = true } },
	{ "skylake",
	  { INTEL, .retbleed = true, .vmscape = true, .idle_table = IDLE_TABLE_SKYLAKE } },
	{ "skylake-server",
	  { INTEL, .retbleed = true, .vmscape = true, .idle_table = IDLE_TABLE_SKYLAKE_X } },
	{ "cascade-lake",
	  { EIBRS, .retbleed = true, .vmscape = true, .idle_table = IDLE_TABLE_SKYLAKE_X } },
	{ "ice-lake", { EIBRS, .retbleed = true } },
	{ "ice-lake-server", { EIBRS, .idle_table = IDLE_TABLE_ICELAKE_X } },
	{ "alder-lake", { EIBRS, .vmscape = true } },
	{ "granite-rapids", { EIBRS, .vmscape = true } },
	{ "excavator", { .ibpb = true, .ssbd = true, .retbleed = true } },
	{ "zen", { ZEN, .ibpb = true, .ssbd = true, .retbleed = true } },
	{ "zen2", { ZEN, SPEC_CTRL, .retbleed = true } },
	{ "zen3", { ZEN3 } },
	{ "zen4", { ZEN3, .eibrs = true } },
	{ "zen5", { ZEN3, .eibrs = true } },
};

const struct microarchitecture *const generic_microarchitecture = &all[0];

const struct microarchitecture *microarchitecture_named(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(all) + 1] = { NULL };
	guint index;

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		names[i] = all[i].name;
	return choose("microarchitecture", name, names, &index, error) ? &all[index] : NULL;
}
