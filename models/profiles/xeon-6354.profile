[cpu]
name = Xeon Gold 6354 (Ice Lake)
microarchitecture = ice-lake-server
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 3.0 GHz

[ibpb]
cost = 836 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 69 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
