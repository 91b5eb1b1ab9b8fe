[cpu]
name = An unnamed Intel CPU with the January 2018 microcode

[ibpb]
cost = 2000 ns
source = Matthew Dillon, lists.dragonflybsd.org/pipermail/users/2018-January/335643.html: approximate, on DragonFly BSD
