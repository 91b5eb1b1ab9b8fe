#!/bin/bash
# uses.sh BUILD NAME NAME: lists the files that have either name, can be part of an x86 kernel, and
# are not touched by the build's patches.
set -uo pipefail
export LC_ALL=C
cd "$1/src" || exit
folders=(arch/x86)
for folder in */; do
	[[ $folder == @(arch|out|tools|samples|Documentation)/ ]] || folders+=("${folder%/}")
done
grep -RlwF -e "$2" -e "$3" --include='*.[chS]' --include='*.lds*' --include='*.tbl' --exclude-dir=ibpbsim "${folders[@]}" |
	grep -vxFf ../touched
[ "${PIPESTATUS[0]}" -le 1 ]
