/* Put before every kernel file. */
#ifdef __ASSEMBLER__
/* clang-format off */
.include "../arch/x86/kvm/ibpbsim/traps.s"
/* clang-format on */
#else
asm(".include \"../arch/x86/kvm/ibpbsim/traps.s\"");
#endif

/* Lines are counted in noinstr functions too. */
#define __no_profile_instrument_function__ __unused__
