[cpu]
name = Ryzen 5 1600X (Zen)
microarchitecture = zen

[ibpb]
# Time added to each kernel entry in the syscall loop and in the pipe loop, from medians.
cost = 2333 to 2794 ns
includes_warmup = true
in_loop = true
source = Inception artifact (github.com/comsec-group/inception at 40164a7, ibpb-eval/raw): UnixBench with an IBPB at every kernel entry
