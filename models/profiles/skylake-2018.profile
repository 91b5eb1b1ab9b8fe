[cpu]
name = Unnamed Skylake-era CPUs with 2018 microcode, from three sources
microarchitecture = skylake

[ibpb]
cost = 2000 ns
source = Matthew Dillon, DragonFly BSD users list, January 2018, message 335643: approximate

[spec_ctrl_write]
# Half of what toggling IBRS added to a system call.
cost = 244 ns
source = Matthew Dillon, DragonFly BSD commit 8ed0657196b6, January 2018: an upper bound

[sibling_stibp]
# Throughput fell by 0.7% (bzip2) to 21% (perlbench), so it depends on the workload.
factor = 1.007 to 1.266
source = Tim Chen, 2018-11-20, cover.1542757030.git.tim.c.chen@linux.intel.com: SPECint rate 2006 with STIBP always on
