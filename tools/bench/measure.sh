# What the benchmarks share. The programs that are compared take turns, so that all see the same machine.
set -euo pipefail
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Output goes to a file: grep stops at the first match when it writes to /dev/null.
cpu_seconds() {
	local TIMEFORMAT='%U %S'
	if ! { time "$@" > "$scratch/out" 2> "$scratch/err"; } 2> "$scratch/time"; then
		cat "$scratch/err" >&2
		fail "this command failed: $*"
	fi
	awk '{ print $1 + $2 }' "$scratch/time"
}

median() {
	sort -g "$1" | awk '{ line[NR] = $0 } END { print line[int((NR + 1) / 2)] }'
}

smallest() {
	sort -g "$1" | sed -n 1p
}

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}
