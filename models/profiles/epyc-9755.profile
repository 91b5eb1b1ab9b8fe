# The source gives no clock, so costs on this CPU stay in cycles.
[cpu]
name = EPYC 9755 (Zen 5)
microarchitecture = zen5-server

[ibpb]
cost = 557 to 563 cycles
source = Sandipan Das, LKML, 2026-08-10, cover.1786345201.git.sandipan.das@amd.com: written by a guest, in a loop
