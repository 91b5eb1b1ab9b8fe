[cpu]
name = Core i5-1035G1 (Ice Lake; the source prints "i5-10351G1")
microarchitecture = ice-lake
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 1.0 GHz

[ibpb]
cost = 2455 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 40 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
