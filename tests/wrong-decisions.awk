# awk -F, -f wrong-decisions.awk DECISIONS TRACE: compares --decisions with the probes in a text
# trace between every two switches of a CPU, without ibpbsim's help. Prints at how many switches they
# differ, and how many of those come after that CPU's first load of an address space.
NR == FNR { if ($4 == "switch") model[$3 ":" $2]++; next }

function settle(cpu) {
	wrong += lead[cpu] != 0
	late += lead[cpu] != 0 && past_known[cpu]
	past_known[cpu] = loads[cpu] > 0
	lead[cpu] = 0
}

match($0, /\[[0-9]+\] ([^ ]+ )? *[0-9]+\.[0-9]+: /) {
	columns = split(substr($0, RSTART + 1, RLENGTH - 3), column, /[] .]+/)
	cpu = column[1] + 0
	time = column[columns - 1] substr(column[columns] "000", 1, 9)
	sub(/^0+/, "", time)
	if (/: sched_switch: /) settle(cpu)
	if (/: ibpb_switch: /) lead[cpu]--
	if (/: tlb_flush: /) loads[cpu]++
	if (/: (sched_switch|tlb_flush): /) { lead[cpu] += model[cpu ":" time]; delete model[cpu ":" time] }
}

END { for (cpu in lead) settle(cpu); print wrong + 0, late + 0 }
