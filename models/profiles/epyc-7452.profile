[cpu]
name = EPYC 7452 (Zen 2)
microarchitecture = zen2
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 2.35 GHz

[ibpb]
cost = 1088 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 68 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
