# What the benchmarks share. The programs that are compared take turns, so that all see the same machine.
set -euo pipefail
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Output goes to a file: grep stops at the first match when it writes to /dev/null.
cpu_seconds() {
	local TIMEFORMAT='%U %S'
	{ time "$@" > "$scratch/out"; } 2>&1 | awk '{ print $1 + $2 }'
}

median() {
	sort -g "$1" | awk '{ line[NR] = $0 } END { print line[int((NR + 1) / 2)] }'
}
