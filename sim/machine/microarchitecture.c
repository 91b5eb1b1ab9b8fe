/*
 * The flaws are those that Linux 7.3 lists in arch/x86/kernel/cpu/common.c, and those that it reads
 * from the CPU itself. CPUID's numbers are from its intel-family.h and cpu/amd.c.
 */
#include "sim/machine/microarchitecture.h"

#include "sim/base/text.h"

#define SPEC_CTRL .ibpb = true, .stibp = true, .ssbd = true, .ssbd_in_spec_ctrl = true
#define INTEL .intel = true, .ibrs = true, SPEC_CTRL
#define HASWELL INTEL, .meltdown = true, .l1tf = true, .mds = true, .vmscape = true
#define SKYLAKE HASWELL, .retbleed = true, .mmio = true
#define EIBRS INTEL, .eibrs = true, .bhi = true
#define ICE_LAKE EIBRS, .pbrsb = true, .its = true, .mmio = true
#define COMET_LAKE ICE_LAKE, .retbleed = true, .vmscape = true
#define ALDER_LAKE EIBRS, .pbrsb = true, .vmscape = true
#define EXCAVATOR .ibpb = true, .ssbd = true, .retbleed = true, .ibpb_no_ret = true
#define ZEN2 SPEC_CTRL, .srso = true, .vmscape = true, .ibrs_same_mode = true
#define ZEN3 ZEN2, .ibrs = true, .stibp_always_on = true, .v_spec_ctrl = true
#define ZEN5 ZEN3, .eibrs = true, .srso_user_kernel_no = true

/* clang-format off */
const struct microarchitecture microarchitectures[] = {
	{ "generic", "", "", { INTEL } },
	{ "haswell", "haswell-server haswell-ep haswell-x", "6:3c 6:3f 6:45-46", { HASWELL } },
	{ "broadwell", "broadwell-server broadwell-ep broadwell-x", "6:3d 6:47 6:4f 6:56",
	  { HASWELL, .taa = true } },
	{ "skylake", "skylake-client kaby-lake coffee-lake amber-lake", "6:4e 6:5e 6:8e 6:9e",
	  { SKYLAKE, .idle_table = IDLE_TABLE_SKYLAKE } },
	{ "skylake-server", "skylake-x skylake-sp", "6:55",
	  { SKYLAKE, .taa = true, .idle_table = IDLE_TABLE_SKYLAKE_X } },
	{ "cascade-lake", "cascade-lake-server cooper-lake", "6:55",
	  { COMET_LAKE, .idle_table = IDLE_TABLE_SKYLAKE_X } },
	{ "comet-lake", "whiskey-lake", "6:8e 6:9e 6:a5-a6", { COMET_LAKE } },
	{ "ice-lake", "ice-lake-client", "6:7d-7e", { ICE_LAKE, .retbleed = true } },
	{ "ice-lake-server", "ice-lake-x ice-lake-sp", "6:6a-6c",
	  { ICE_LAKE, .idle_table = IDLE_TABLE_ICELAKE_X } },
	{ "tiger-lake", "", "6:8c-8d", { EIBRS, .pbrsb = true, .its = true } },
	{ "rocket-lake", "", "6:a7", { ICE_LAKE, .retbleed = true } },
	{ "alder-lake", "", "6:97 6:9a", { ALDER_LAKE } },
	{ "raptor-lake", "", "6:b7 6:ba 6:bf", { ALDER_LAKE } },
	{ "meteor-lake", "", "6:aa 6:ac", { EIBRS, .vmscape = true } },
	{ "arrow-lake", "", "6:b5 6:c5-c6", { EIBRS, .vmscape = true } },
	{ "lunar-lake", "", "6:bd", { EIBRS, .vmscape = true } },
	{ "sapphire-rapids", "", "6:8f", { ALDER_LAKE } },
	{ "emerald-rapids", "", "6:cf", { ALDER_LAKE } },
	{ "granite-rapids", "", "6:ad-ae", { ALDER_LAKE } },
	{ "sierra-forest", "", "6:af", { EIBRS, .vmscape = true } },
	{ "excavator", "", "15:60-7f", { EXCAVATOR } },
	{ "zen", "zen1 zen+ naples dhyana", "17:00-2f 17:50-5f 18:00-ff",
	  { EXCAVATOR, .srso = true, .vmscape = true } },
	{ "zen2", "rome matisse renoir", "17:30-af", { ZEN2, .retbleed = true, .ibpb_no_ret = true } },
	{ "zen3", "zen3+ milan vermeer cezanne rembrandt", "19:00-0f 19:20-5f",
	  { ZEN3, .ibpb_no_ret = true } },
	{ "zen4", "zen4c genoa bergamo siena raphael phoenix", "19:10-af", { ZEN3, .eibrs = true } },
	{ "zen5", "granite-ridge strix-point", "1a:20-2f 1a:40-4f 1a:60-7f", { ZEN5 } },
	{ "zen5-server", "zen5c turin", "1a:00-1f", { ZEN5, .bp_spec_reduce = true } },
	{ 0 },
};
/* clang-format on */

const struct microarchitecture *const generic_microarchitecture = &microarchitectures[0];

static bool is_called(const struct microarchitecture *family, const char *name)
{
	g_autofree char *all = g_strconcat(family->name, " ", family->aliases, NULL);
	g_auto(GStrv) names = g_strsplit(g_strchomp(all), " ", -1);
	g_autofree char *wanted = text_squeezed(name);
	bool found = false;

	for (char **each = names; *each && !found; each++) {
		g_autofree char *squeezed = text_squeezed(*each);

		found = g_str_equal(squeezed, wanted);
	}
	return found;
}

const struct microarchitecture *microarchitecture_named(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(microarchitectures)] = { NULL };

	for (size_t i = 0; microarchitectures[i].name; i++) {
		if (is_called(&microarchitectures[i], name))
			return &microarchitectures[i];
		names[i] = microarchitectures[i].name;
	}
	choose("microarchitecture", name, names, &(guint){ 0 }, error);
	return NULL;
}

static bool has_model(const struct microarchitecture *each, uint32_t family, uint32_t model)
{
	for (const char *at = each->models; *at;) {
		char *end = NULL;
		const uint64_t own_family = g_ascii_strtoull(at, &end, 16);
		const uint64_t first = g_ascii_strtoull(end + 1, &end, 16);
		const uint64_t last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 16) : first;

		if (family == own_family && model >= first && model <= last)
			return true;
		at = end;
	}
	return false;
}

const struct microarchitecture *microarchitecture_of_model(uint32_t family, uint32_t model,
							   bool has_eibrs)
{
	const struct microarchitecture *found = generic_microarchitecture;

	/*
	 * Intel added eIBRS to later steppings of some models. Otherwise the first that fits is
	 * taken.
	 */
	for (const struct microarchitecture *each = microarchitectures; each->name; each++)
		if (has_model(each, family, model) &&
		    (found == generic_microarchitecture ||
		     (has_eibrs && each->hardware.intel && each->hardware.eibrs)))
			found = each;
	return found;
}

char *hardware_text(const struct hardware *hardware)
{
	const char *eibrs = hardware->intel ? ", eIBRS" : ", AutoIBRS";

	return g_strconcat(hardware->intel ? "Intel" : "AMD", hardware->eibrs ? eibrs : "",
			   hardware->retbleed ? ", Retbleed" : "", hardware->srso ? ", SRSO" : "",
			   hardware->pbrsb ? ", PBRSB" : "", hardware->vmscape ? ", VMSCAPE" : "",
			   NULL);
}

/* clang-format off */
#define FEATURE(name) { #name, offsetof(struct hardware, name) }

const struct cpu_feature cpu_features[] = {
	FEATURE(intel), FEATURE(ibpb), FEATURE(stibp), FEATURE(stibp_always_on), FEATURE(ibrs),
	FEATURE(eibrs), FEATURE(ssbd), FEATURE(ssbd_in_spec_ctrl), FEATURE(retbleed), FEATURE(smt),
	FEATURE(vmscape), FEATURE(srso), FEATURE(pbrsb), FEATURE(v_spec_ctrl), FEATURE(ibpb_no_ret),
	FEATURE(ibrs_same_mode), FEATURE(srso_no_microcode), FEATURE(srso_user_kernel_no),
	FEATURE(bp_spec_reduce), FEATURE(btb_isolation), FEATURE(meltdown), FEATURE(l1tf),
	FEATURE(mds), FEATURE(taa), FEATURE(mmio), FEATURE(bhi), FEATURE(its),
	{ 0 },
};
/* clang-format on */

const struct cpu_feature *cpu_feature_named(const char *name)
{
	const struct cpu_feature *feature = cpu_features;

	while (feature->name && !g_str_equal(feature->name, name))
		feature++;
	return feature->name ? feature : NULL;
}

struct hardware hardware_of(const char *variation)
{
	g_auto(GStrv) words = g_strsplit(variation, " ", -1);
	struct hardware hardware = microarchitecture_named(words[0], NULL)->hardware;

	hardware.smt = true;
	for (char **word = words + 1; *word; word++)
		*feature_in(&hardware, cpu_feature_named(*word + 1)) = **word == '+';
	return hardware;
}
