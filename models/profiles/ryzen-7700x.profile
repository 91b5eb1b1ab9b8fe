[cpu]
name = Ryzen 7 7700X (Zen 4, before the SRSO microcode)
microarchitecture = zen4

[ibpb]
# Time added to each kernel entry in the syscall loop and in the pipe loop, from medians.
cost = 236 to 237 ns
includes_warmup = true
in_loop = true
source = Inception artifact (github.com/comsec-group/inception at 40164a7, ibpb-eval/raw): UnixBench with an IBPB at every kernel entry
