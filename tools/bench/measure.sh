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

# row LABEL A B UNIT most|least LIMIT: two figures, A / B, and the target for that ratio.
row() {
	awk -v label="$1" -v a="$2" -v b="$3" -v unit="$4" -v bound="$5" -v limit="$6" 'BEGIN {
		printf "  %-46s %7.3f / %7.3f %-3s", label, a, b, unit
		if (a == 0 || b == 0) {
			print "   too short to measure"
			exit
		}
		met = bound == "most" ? a / b <= limit : a / b >= limit
		printf " = %5.2f  (target: at %s %s)%s\n", a / b, bound, limit, met ? "" : "  MISSED"
	}'
}

# time_row LABEL NAME NAME most|least LIMIT
time_row() {
	row "$1" "$(median "$scratch/$2.s")" "$(median "$scratch/$3.s")" s "$4" "$5"
}

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}
