[cpu]
name = Ryzen 5 5600G (Zen 3, before the SRSO microcode)
microarchitecture = zen3

[ibpb]
# Time added to each kernel entry in the syscall loop and in the pipe loop, from medians.
cost = 209 to 212 ns
includes_warmup = true
in_loop = true
source = Inception artifact (github.com/comsec-group/inception at 40164a7, ibpb-eval/raw): UnixBench with an IBPB at every kernel entry
