#include "sim/setup/usage.h"

#include "sim/core/breakdown.h"
#include "sim/setup/catalogue.h"
#include "sim/setup/choices.h"
#include "sim/setup/commands.h"
#include "sim/study/plot/charts.h"

const struct usage usages[COMMANDS] = {
	[COMMAND_RECORD] = { "record", "-o FILE [-- COMMAND]",
			     "Record all that an exact replay of this machine needs, in one file.",
			     "sudo ibpbsim record -o work.dat --duration 10 --probe" },
	[COMMAND_CALIBRATE] = { "calibrate", "-o PROFILE",
				"Measure what a barrier costs on this CPU, and test that figure.",
				"ibpbsim calibrate -o mine.profile" },
	[COMMAND_INSPECT] = { "inspect", "TRACE|-",
			      "Say what a trace holds, what it can answer, and what to record for "
			      "more.",
			      "ibpbsim inspect perf.data" },
	[COMMAND_REPLAY] = { "replay", "TRACE|-",
			     "Count each policy's barriers, cost and exposure on a scheduler "
			     "trace.",
			     "ibpbsim replay trace.txt --sandbox 'web*' --protect pipewire --cpu "
			     "ryzen-3600" },
	[COMMAND_RUN] = { "run", "SCENARIO",
			  "Simulate a workload, in which the barriers' cost changes the schedule.",
			  "ibpbsim run audio --cpu a4-9120c --cpu ryzen-3600 --set 'audio.period=1 "
			  "ms'" },
	[COMMAND_SWEEP] = { "sweep", "TRACE|SCENARIO... --db FILE",
			    "Replay or run many workloads, policies, CPUs, parameters and seeds.",
			    "ibpbsim sweep audio --vary 'audio.period=1..16 ms by x2' --seeds 5 "
			    "--db audio.db" },
	[COMMAND_MERGE] = { "merge", "DB... -o DB",
			    "Add the runs of some databases to another. It is safe to repeat.",
			    "ibpbsim merge shard-*.db -o study.db" },
	[COMMAND_PLOT] = { "plot", "causes|tradeoff|sweep|time|pairs DB, or timeline TRACE",
			   "Draw a figure through gnuplot, and leave its script and data beside "
			   "it.",
			   "ibpbsim plot causes study.db -o causes.pdf" },
	[COMMAND_REPORT] = { "report", "DB -o DIR",
			     "Write a database as one HTML page, with the commands that rerun it.",
			     "ibpbsim report study.db -o study" },
	[COMMAND_VERIFY] = { "verify", "",
			     "Check a policy: the four attacker/victim cases, then every sequence.",
			     "ibpbsim verify --policy rfc-v2" },
	[COMMAND_EXPLAIN] = { "explain", "['SEQUENCE']",
			      "Show each decision and its reason, for a sequence or a window of a "
			      "trace.",
			      "ibpbsim explain --policy prctl --policy rfc-v2 'mode=sandbox, "
			      "DISABLE, fork, >B'" },
	[COMMAND_REVIEW] = { "review", "PATCH...",
			     "Run a kernel tree's own code with and without a patch, and report "
			     "what changes.",
			     "ibpbsim review --tree linux-source-6.1 series.mbox    (runs the "
			     "patch's code as you)" },
	[COMMAND_CONFORM] = { "conform", "[PATCH...]",
			      "Hold a policy's model to a kernel tree's own code.",
			      "ibpbsim conform --tree linux-source-6.1 --policy rfc-v2 "
			      "ibpb-mode.patch" },
	[COMMAND_VALIDATE] = { "validate", "[FIGURES]",
			       "Run the built-in scenarios, and print published figures beside "
			       "simulated ones.",
			       "ibpbsim validate --format json" },
	[COMMAND_LAB] = { "lab", "[SHEET...]",
			  "Set a student's own exercise, print its key, or grade it step by step.",
			  "ibpbsim lab --seed 1042 > sheet.txt; ibpbsim lab --grade sheet.txt" },
	[COMMAND_LIST] = { "list", "[KIND...]",
			   "Show the built-in policies, profiles, scenarios and traces; or "
			   "kernels, options or families.",
			   "ibpbsim list profiles" },
};

#define IN(command) (1U << COMMAND_##command)

enum {
	ALL = (1U << COMMANDS) - 1,
	COSTED = IN(REPLAY) | IN(RUN) | IN(SWEEP),
	WINDOWED = IN(EXPLAIN) | IN(PLOT),
	LABELLED = IN(REPLAY) | IN(SWEEP) | WINDOWED | IN(REVIEW),
	MODELLED = COSTED | WINDOWED | IN(VERIFY) | IN(CONFORM),
	JUDGED = MODELLED | IN(REVIEW),
	ON_TREE = IN(REVIEW) | IN(CONFORM),
};

/* Values are read as file names, which GLib leaves as bytes: a task's name need not be UTF-8. */
#define TEXT(field) G_OPTION_ARG_FILENAME, .offset = offsetof(struct request, field)
#define LIST(field) G_OPTION_ARG_FILENAME_ARRAY, .offset = offsetof(struct request, field)
#define SWITCH(field) G_OPTION_ARG_NONE, .offset = offsetof(struct request, field), NULL

/* clang-format off */
const struct command_option command_options[] = {
	{ "", IN(INSPECT) | IN(REPLAY), LIST(operands), .lists = WORDS("traces") },
	{ "", IN(RUN), LIST(operands), .lists = WORDS("scenarios") },
	{ "", IN(SWEEP), LIST(operands), .lists = WORDS("scenarios", "traces") },
	{ "", IN(PLOT), LIST(operands), .choices = figure_names, .lists = WORDS("traces") },
	{ "", IN(EXPLAIN), LIST(operands), .lists = NULL },
	{ "", IN(LIST), LIST(operands), .choices = catalogue_lists },
	{ "", ALL & ~(IN(INSPECT) | COSTED | WINDOWED | IN(LIST)), LIST(operands), .lists = NULL },

	{ "policy", MODELLED, LIST(policies), "POLICY", "A policy's name, or a plug-in's path",
	  .lists = WORDS("policies") },
	{ "policy", IN(REVIEW), LIST(policies), "MODE",
	  "The mode to search in full (default: prctl):", mode_names },
	{ "policy", IN(LAB), LIST(policies), "POLICY", "The rule to teach (default: prctl):",
	  lab_policy_names },
	{ "boot", JUDGED, LIST(boots), "OPTIONS",
	  "Boot options, such as 'spectre_v2=ibrs vmscape=off'", .lists = WORDS("options") },
	{ "kernel", MODELLED, TEXT(kernel), "VERSION", "The Linux to model:",
	  .lists = WORDS("kernels") },
	{ "threat", JUDGED, TEXT(threat), "MODEL", "The threat model (default: promised):",
	  threat_names },
	{ "seccomp-opts-in", JUDGED, SWITCH(seccomp_opts_in),
	  "A seccomp install gives a task a role" },
	{ "format", ALL & ~(IN(RECORD) | IN(PLOT) | IN(REPORT)), TEXT(format), "FORMAT",
	  "The form of the result (default: table):", format_names },

	{ "cpu", IN(REPLAY), LIST(profiles), "PROFILE",
	  "Price the barriers on this CPU: a name, a path, or 'all'", .lists = WORDS("profiles") },
	{ "cpu", IN(RUN) | IN(SWEEP), LIST(profiles), "PROFILE",
	  "Simulate this CPU: a name, a path, or 'all'", .lists = WORDS("profiles") },
	{ "cpu", IN(PLOT), LIST(profiles), "PROFILE", "Show the results on this CPU",
	  .lists = WORDS("profiles") },
	{ IBPB_COST, COSTED, TEXT(ibpb_cost), "TIME",
	  "What an IBPB takes, in place of the profile's figure" },
	{ "db", COSTED, TEXT(db), "FILE", "Store the result in this SQLite database" },
	{ "output", IN(RECORD), TEXT(output), "FILE", "The recording, a trace.dat file" },
	{ "output", IN(CALIBRATE), TEXT(output), "PROFILE", "The profile to write, for --cpu" },
	{ "output", IN(MERGE), TEXT(output), "DB", "The database to add them to" },
	{ "output", IN(PLOT), TEXT(output), "FILE", "The figure: NAME.svg, NAME.png or NAME.pdf" },
	{ "output", IN(REPORT), TEXT(output), "DIR",
	  "The folder for the page, its tables and its figures" },

	{ "trace", IN(EXPLAIN), TEXT(trace), "TRACE",
	  "Explain a window of this trace instead of a sequence", .lists = WORDS("traces") },
	{ "trace", IN(REVIEW), TEXT(trace), "TRACE", "Also count the change on this trace",
	  .lists = WORDS("traces") },
	{ "trace", IN(RUN), TEXT(trace), "FILE", "Write the schedule as ftrace text, for replay" },
	{ "machine", LABELLED | IN(INSPECT), TEXT(machine), "FILE",
	  "The machine file (default: NAME.machine beside the trace)" },
	{ "sandbox", LABELLED, LIST(labels[ROLE_SANDBOX]), "PATTERN",
	  "Label processes, by name glob or pid, possible attackers" },
	{ "protect", LABELLED, LIST(labels[ROLE_PROTECT]), "PATTERN",
	  "Label them possible victims" },
	{ "flag", LABELLED, LIST(labels[ROLE_FLAGGED]), "PATTERN",
	  "Label them attackers and victims" },
	{ "from", WINDOWED, TEXT(from), "SECONDS", "The window's first timestamp" },
	{ "to", WINDOWED, TEXT(to), "SECONDS", "Its last timestamp" },
	{ "on-cpu", WINDOWED, TEXT(on_cpu), "N", "Show this CPU only" },
	{ "by", IN(REPLAY), LIST(splits), "KEY", "Break the counts down by:", split_names },
	{ "decisions", IN(REPLAY), TEXT(decisions), "FILE", "Write a CSV line for each IBPB" },

	{ "set", IN(RUN) | IN(SWEEP), LIST(changes), "KEY=VALUE",
	  "Change a line, as in machine.cores=4 or audio.period=5ms" },
	{ "seed", IN(RUN), TEXT(seed), "N", "For the times that are ranges (default: 1)" },
	{ "vary", IN(SWEEP), LIST(variations), "KEY=VALUES",
	  "Sweep " IBPB_COST " or a key of --set, as in 'audio.period=1..16 ms by x2'" },
	{ "seeds", IN(SWEEP), TEXT(seeds), "N", "Run each scenario with seeds 1 to N, or A..B" },
	{ "shard", IN(SWEEP), TEXT(shard), "I/N", "Run only the Ith of N parts, counted from 1" },
	{ "jobs", IN(SWEEP), TEXT(jobs), "N", "How many run at once (default: one for each core)" },
	{ "run", IN(PLOT), TEXT(run), "RUN", "Show this run's experiment (default: the latest)" },
	{ "parameter", IN(PLOT), TEXT(parameter), "KEY", "For sweep: which of several" },

	{ "baseline", IN(VERIFY), TEXT(baseline), "POLICY",
	  "Whose violations are not charged to the policy (default: prctl)",
	  .lists = WORDS("policies") },
	{ "reuse", IN(VERIFY), SWITCH(reuse), "A new mm may get the address of a freed one" },
	{ "processes", IN(VERIFY), TEXT(processes), "N", "Processes on one CPU (default: 3)" },
	{ "threads", IN(VERIFY) | ON_TREE, TEXT(threads), "N", "Threads on one CPU (default: 4)" },
	{ "forced", IN(VERIFY), TEXT(forced), "N",
	  "How many of those may be force-disabled or filtered (default: 0)" },
	{ "smt-tasks", IN(VERIFY), TEXT(smt_tasks), "N", "Tasks on two SMT siblings (default: 2)" },
	{ "max-states", IN(VERIFY), TEXT(max_states), "N",
	  "Where a search gives up (default: 8000000)" },
	{ "tree", ON_TREE, TEXT(tree), "DIR", "A Linux source tree; it is only read" },
	{ "record", IN(CONFORM), TEXT(record), "FILE", "Write the real code's answers" },

	{ "duration", IN(RECORD), TEXT(duration), "S",
	  "Stop after this many seconds (default: when COMMAND ends, or at Ctrl-C)" },
	{ "probe", IN(RECORD), SWITCH(probe),
	  "Also probe the kernel's own barriers, to check the model" },
	{ "idle", IN(RECORD), SWITCH(idle), "Also record idle states" },
	{ "kvm", IN(RECORD), SWITCH(kvm), "Also record VM entries and exits" },
	{ "bpf", IN(RECORD), SWITCH(bpf), "Also record the BPF JIT's allocations" },
	{ "entries", IN(RECORD), SWITCH(entries),
	  "Also record system calls, interrupts and faults" },
	{ "buffer", IN(RECORD), TEXT(buffer), "KIB", "Each CPU's buffer (default: 4096)" },
	{ "ibpb-mode-prctl", IN(RECORD), TEXT(mode_prctl), "N",
	  "On a kernel with the RFC: its number for PR_SPEC_IBPB_MODE" },

	{ "seed", IN(LAB), TEXT(seed), "SEED", "A student's number or name" },
	{ "key", IN(LAB), SWITCH(key), "Print the answers in place of the sheet" },
	{ "grade", IN(LAB), SWITCH(grade), "Grade the sheets that are named" },
	{ "help", ALL, SWITCH(help), "Show this help" },
	{ 0 },
};
/* clang-format on */
