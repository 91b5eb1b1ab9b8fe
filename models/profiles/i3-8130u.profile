[cpu]
name = Core i3-8130U (Kaby Lake)
microarchitecture = skylake

[ibpb]
# A round trip has two barriers, and rose from 4.62 to 9.59 us, any STIBP writes included.
cost = 2.485 us
includes_warmup = true
in_loop = true
source = Anand K Mistry, LKML, 2021-04-29, RFC v2 0/2 "x86/speculation: Add finer control for when to issue IBPB": pipe ping-pong
