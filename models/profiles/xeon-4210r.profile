[cpu]
name = Xeon Silver 4210R (Cascade Lake)
microarchitecture = cascade-lake
# The source lists this clock and not the TSC rate; the two are taken to be equal.
clock = 2.4 GHz

[ibpb]
cost = 340 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14

[rsb_fill]
cost = 120 cycles
source = Jonathan Behrens, thesis chapter on the EuroSys 2022 study (github.com/fintelia/thesis at 73efa90): TSC cycles in a loop, Linux 5.4 to 5.14
