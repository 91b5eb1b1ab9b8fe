[cpu]
name = AMD A4-9120C
microarchitecture = excavator

[ibpb]
# A round trip has two barriers, and rose from 7.39 to 91.59 us.
cost = 42.1 us
includes_warmup = true
in_loop = true
source = Anand K Mistry, LKML, 2021-04-29, RFC v2 0/2 "x86/speculation: Add finer control for when to issue IBPB": pipe ping-pong
