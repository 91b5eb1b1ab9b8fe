[cpu]
name = Ryzen 5 3600 (Zen 2)
microarchitecture = zen2

[ibpb]
cost = 357 ns
in_loop = true
source = github.com/irqlevel/nos, docs/hypervisor.md, October 2026: the stage of a VM exit that holds the IBPB; a hobby hypervisor, self-reported

[warmup]
cost = 627 ns
source = github.com/irqlevel/nos, docs/hypervisor.md, October 2026: the rise in the host code that follows
