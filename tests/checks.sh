# What the shell tests share. They run from the top of the tree, and set $ibpbsim.
set -euo pipefail
passed=0 failed=0 skipped=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
touch "$scratch"/{out,err}

# expect COMMAND...: one check of the last run.
expect() {
	if "$@" > /dev/null; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
		echo "FAIL $*"
		tail -n 40 "$scratch/out" "$scratch/err"
	fi
}
holds() { expect jq -en --slurpfile result "$scratch/out" "\$result[0] | $1"; }
says() { expect grep -qE "$1" "$scratch/err"; }

# run STATUS DESCRIPTION ARGUMENT...
run() {
	local wanted=$1 description=$2 status=0 start=$SECONDS
	shift 2
	"$ibpbsim" "$@" > "$scratch/out" 2> "$scratch/err" || status=$?
	printf '%3d s  %s\n' $((SECONDS - start)) "$description"
	expect [ "$status" -eq "$wanted" ]
}

# runs_as_replayed TRACE: with no costs, a simulation of the trace has replay's barriers within 15%.
runs_as_replayed() {
	local replayed
	replayed=$("$ibpbsim" replay "$1" --policy on --format json | jq '.policies[0].ibpb.total')
	run 0 "run ${1##*/}" run "$1" --policy on --format json > /dev/null
	holds "$replayed > 100 and (.policies[0].ibpb.total - $replayed | fabs) <= 0.15 * $replayed"
	echo "$1: $(jq '.policies[0].ibpb.total' "$scratch/out") barriers simulated, $replayed replayed"
}

# conclude NAME
conclude() {
	echo "$1: $passed passed, $failed failed, $skipped skipped"
	[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
}
