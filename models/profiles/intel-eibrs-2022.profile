[cpu]
name = An unnamed Intel CPU with eIBRS and PBRSB
microarchitecture = ice-lake-server

[rsb_call]
# A VM exit took 2026 cycles with the sequence and 2008 without.
cost = 18 cycles
source = Suraj Jitindar Singh, 20221005220227.1959-1-surajjs@amazon.com: mean of 200 runs
