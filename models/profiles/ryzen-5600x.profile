[cpu]
name = Ryzen 5 5600X (Zen 3, before the SRSO microcode)
microarchitecture = zen3
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 3.7 GHz

[ibpb]
cost = 808 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 94 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
