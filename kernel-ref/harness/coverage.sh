#!/bin/bash
# coverage.sh BUILD COUNTS FILE...: says what has become of each line of those kernel files that has
# code of its own in the runner. COUNTS holds gcov's data, and in `assembly` the addresses that were
# single-stepped. Each line of output is "STATE LINE FILE", where STATE is one of these:
#   R  it ran
#   O  it ran, but one of its conditions went only one way
#   N  it did not run
set -euo pipefail
export LC_ALL=C
build=$1 counts=$2
shift 2
printf '%s\n' "$@" > "$counts/wanted"
cd "$build/src/out"

# A header's lines are counted in every object that includes it, the shim's too.
objects=()
while read -r stem; do
	[ -f "$stem.gcno" ] || continue
	if [[ $* == *.h* ]] || grep -qFf <(sed 's|.*/|/|' "$counts/wanted") "${stem%/*}/.${stem##*/}.o.cmd"; then
		mkdir -p "$counts/${stem%/*}"
		ln -sf "$PWD/$stem.gcno" "$counts/$stem.gcno"
		objects+=("$counts/$stem.gcno")
	fi
done < <(cat "$build/objects"; printf '%s\n' arch/x86/kvm/ibpbsim/*.gcno | sed 's/\.gcno$//')

tidy='function tidy(path) {
	sub(/^(\.\/)?\.\.\//, "", path)
	while (sub(/[^\/]+\/\.\.\//, "", path) || sub(/\/\.\//, "/", path))
		;
	return path
}'

for object in "${objects[@]}"; do gcov -b -c -t "$object" 2> /dev/null || true; done |
	{ grep -av '^ *-: *[1-9]' || true; } | awk "$tidy"'
	NR == FNR { wanted[$0]; next }
	/^ *-: *0:Source:/ { sub(/.*Source:/, ""); file = tidy($0); is_wanted = file in wanted; next }
	!is_wanted { next }
	/^ *([0-9]+\*?|#####|=====): *[0-9]+:/ {
		split($0, field, ":")
		place = field[2] + 0 " " file
		ran[place] += field[1] + 0 > 0
	}
	/^branch +[0-9]+ taken/ { taken[place SUBSEP $2] += $4 > 0 }
	END {
		for (branch in taken)
			if (!taken[branch]) { split(branch, field, SUBSEP); one_way[field[1]] }
		for (place in ran)
			print !ran[place] ? "N" : place in one_way ? "O" : "R", place
	}' "$counts/wanted" -

# A line of assembly has a row for each place where its code lies, an ALTERNATIVE's too.
for file; do
	[[ $file == *.S ]] || continue
	objdump --dwarf=decodedline -w "$build/runner" | awk -v file="$file" "$tidy"'
		NR == FNR { stepped[$0]; next }
		/:$/ { sub(/:$/, "", $NF); is_wanted = tidy($NF) == file }
		is_wanted && $2 ~ /^[0-9]+$/ && $3 ~ /^0x/ { missed[$2] += !($3 in stepped) }
		END { for (line in missed) print missed[line] ? "N" : "R", line, file }' "$counts/assembly" -
done
