[cpu]
name = Core i7-6600U (Skylake)
microarchitecture = skylake
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 2.6 GHz

[ibpb]
cost = 4537 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 130 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
