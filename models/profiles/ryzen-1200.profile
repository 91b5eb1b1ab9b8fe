[cpu]
name = Ryzen 3 1200 (Zen)
microarchitecture = zen
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 3.1 GHz

[ibpb]
cost = 7370 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 114 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
