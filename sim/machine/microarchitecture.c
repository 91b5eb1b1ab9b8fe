/* The flaws are those that Linux 6.12 lists in arch/x86/kernel/cpu/common.c. */
#include "sim/machine/microarchitecture.h"

#define SPEC_CTRL .ibpb = true, .stibp = true, .ssbd = true, .ssbd_in_spec_ctrl = true
#define INTEL .intel = true, .ibrs = true, SPEC_CTRL
#define EIBRS INTEL, .eibrs = true, .pbrsb = true
#define ZEN .srso = true, .vmscape = true
#define ZEN3 ZEN, SPEC_CTRL, .ibrs = true, .stibp_always_on = true, .v_spec_ctrl = true

const struct microarchitecture microarchitectures[] = {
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
	{ 0 },
};

const struct microarchitecture *const generic_microarchitecture = &microarchitectures[0];

const struct microarchitecture *microarchitecture_named(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(microarchitectures)] = { NULL };
	guint index;

	for (size_t i = 0; microarchitectures[i].name; i++)
		names[i] = microarchitectures[i].name;
	return choose("microarchitecture", name, names, &index, error) ? &microarchitectures[index]
								       : NULL;
}

const struct microarchitecture *microarchitecture_of_model(uint32_t family, uint32_t model,
							   bool has_eibrs)
{
	/* From Linux 6.12's intel-family.h and cpu/amd.c. The first that fits is taken. */
	static const struct {
		uint8_t family, first, last;
		const char *name;
	} models[] = {
		{ 6, 0x3d, 0x3d, "broadwell" },	     { 6, 0x47, 0x47, "broadwell" },
		{ 6, 0x4f, 0x4f, "broadwell" },	     { 6, 0x56, 0x56, "broadwell" },
		{ 6, 0x4e, 0x4e, "skylake" },	     { 6, 0x5e, 0x5e, "skylake" },
		{ 6, 0x8e, 0x8e, "skylake" },	     { 6, 0x9e, 0x9e, "skylake" },
		{ 6, 0x55, 0x55, "skylake-server" }, { 6, 0x55, 0x55, "cascade-lake" },
		{ 6, 0x7d, 0x7e, "ice-lake" },	     { 6, 0x6a, 0x6c, "ice-lake-server" },
		{ 6, 0x97, 0x97, "alder-lake" },     { 6, 0x9a, 0x9a, "alder-lake" },
		{ 6, 0xad, 0xae, "granite-rapids" }, { 0x15, 0x60, 0x7f, "excavator" },
		{ 0x17, 0x00, 0x2f, "zen" },	     { 0x17, 0x50, 0x5f, "zen" },
		{ 0x17, 0x30, 0xaf, "zen2" },	     { 0x19, 0x00, 0x0f, "zen3" },
		{ 0x19, 0x20, 0x5f, "zen3" },	     { 0x19, 0x10, 0xaf, "zen4" },
		{ 0x1a, 0x00, 0x7f, "zen5" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
		const struct microarchitecture *each =
			microarchitecture_named(models[i].name, NULL);

		/* Intel added eIBRS to later steppings of the same models. */
		if (family == models[i].family && model >= models[i].first &&
		    model <= models[i].last &&
		    (!each->hardware.intel || each->hardware.eibrs == has_eibrs))
			return each;
	}
	return generic_microarchitecture;
}

char *hardware_text(const struct hardware *hardware)
{
	const char *eibrs = hardware->intel ? ", eIBRS" : ", AutoIBRS";

	return g_strconcat(hardware->intel ? "Intel" : "AMD", hardware->eibrs ? eibrs : "",
			   hardware->retbleed ? ", Retbleed" : "", hardware->srso ? ", SRSO" : "",
			   hardware->pbrsb ? ", PBRSB" : "", hardware->vmscape ? ", VMSCAPE" : "",
			   NULL);
}

#define FEATURE(name)                                  \
	{                                              \
#name, offsetof(struct hardware, name) \
	}

const struct cpu_feature cpu_features[] = {
	FEATURE(intel),
	FEATURE(ibpb),
	FEATURE(stibp),
	FEATURE(stibp_always_on),
	FEATURE(ibrs),
	FEATURE(eibrs),
	FEATURE(ssbd),
	FEATURE(ssbd_in_spec_ctrl),
	FEATURE(retbleed),
	FEATURE(smt),
	FEATURE(vmscape),
	FEATURE(srso),
	{ 0 },
};

struct hardware hardware_of(const char *variation)
{
	g_auto(GStrv) words = g_strsplit(variation, " ", -1);
	struct hardware hardware = microarchitecture_named(words[0], NULL)->hardware;

	hardware.smt = true;
	for (char **word = words + 1; *word; word++) {
		const struct cpu_feature *feature = cpu_features;

		while (!g_str_equal(feature->name, *word + 1))
			feature++;
		G_STRUCT_MEMBER(bool, &hardware, feature->offset) = **word == '+';
	}
	return hardware;
}
