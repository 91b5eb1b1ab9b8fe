[cpu]
name = EPYC 7252 (Zen 2)
microarchitecture = zen2

[ibpb]
# Time added to each kernel entry in the syscall loop and in the pipe loop, from medians.
cost = 597 to 1206 ns
includes_warmup = true
in_loop = true
source = Inception artifact (github.com/comsec-group/inception at 40164a7, ibpb-eval/raw): UnixBench with an IBPB at every kernel entry
