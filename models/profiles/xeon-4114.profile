[cpu]
name = Xeon Silver 4114 (Skylake)
microarchitecture = skylake-server
clock = 2.2 GHz

[sibling_ibrs]
# 282.26 against 209.86 cycles a packet. Another workload will have another factor.
factor = 1.345
source = Waiman Long, LKML, 2023-06-27, v4 "x86/speculation: Disable IBRS when idle": DPDK beside an idle sibling
