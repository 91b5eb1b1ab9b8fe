#!/bin/bash
# build.sh CACHE TREE [PATCH...]: builds a runner from a kernel tree with the patches applied, and
# prints the folder that holds it. The tree is only read. Progress goes to standard error.
# On failure it prints the cause, in one line, and exits with 1.
set -euo pipefail
export LC_ALL=C
start=$PWD harness=$(dirname "$(realpath "$0")") cache=$1 tree=$2
shift 2

searched="arch/x86/mm/tlb.c arch/x86/kernel/cpu/bugs.c arch/x86/kernel/process.c arch/x86/lib/cmdline.c"
# Only fixed questions and traces reach these, and only a few of their functions.
questioned="arch/x86/kvm/vmx/vmx.c drivers/idle/intel_idle.c arch/x86/kernel/smpboot.c arch/x86/kernel/cpu/match.c"
assembly="arch/x86/kvm/vmx/vmenter.S arch/x86/kvm/svm/vmenter.S"
offsets=arch/x86/kvm/kvm-asm-offsets.c
from_runner='mem(cpy|move|set|cmp)|str(len|cmp|ncmp|chr|spn|cspn)|__sanitizer_cov_trace_pc|runner_.*'

die() { echo "$*"; exit 1; }
progress() { echo "ibpbsim: $*" >&2; }
digest() { sha256sum | cut -c1-16; }
first_error() { grep -m1 -E 'error|Error|\*\*\*|not found' "$1" || tail -n 1 "$1"; }

# A tree of links to the user's files, less what a build of theirs has left in it. Linking them all
# takes longer than compiling, so the large folders that are not compiled wait in `deferred`.
mirror() {
	local part
	mkdir -p "$work"/source/{arch,drivers}
	for part in "$tree"/{*,arch/*,drivers/*}; do
		part=${part#"$tree"/}
		[[ $part != arch && $part != drivers ]] || continue
		if [[ -d $tree/$part && $part =~ ^(arch/|drivers/|Documentation$|fs$|net$|sound$) && ! $part =~ /(x86|idle)$ ]]; then
			echo "$part"
		else
			cp -rs "$tree/$part" "$work/source/$part"
		fi
	done > "$work/deferred"
	rm -rf "$work"/source/{include/{config,generated},arch/x86/include/generated}
	find "$work"/source/{scripts,tools/objtool} -name '*.o' -delete
}

# Adds those that a diff mentions, or without one, all.
mirror_deferred() {
	local part
	while read -r part; do
		if [ $# -eq 0 ] || grep -qaF "$part/" "$1"; then
			cp -rs "$tree/$part" "$work/source/$part"
		else
			echo "$part"
		fi
	done < "$work/deferred" > "$work/still"
	mv "$work/still" "$work/deferred"
}

apply_diff() {
	mirror_deferred "$1"
	# With this option a link is replaced, and the file behind it stays as it is.
	patch -d "$work/source" -p1 --forward --batch --follow-symlinks --no-backup-if-mismatch \
		--reject-file=- < "$1" > "$work/log" 2>&1 || die "$2 does not apply: $(awk '
		/^patching file/ { file = $3 ": " }
		/^\|(---|\+\+\+) / && $2 != "/dev/null" { file = $2 ": "; sub(/^[^\/]*\//, "", file) }
		/FAILED|No file to patch|Reversed|already exists|\*\*\*\*/ { print file $0; exit }' "$work/log")"
	sed -n 's/^patching file \([^ ]*\).*/\1/p' "$work/log" >> "$work/touched"
}

# Mails may be encoded, and a cover letter has no diff.
apply() {
	local mail found=
	if ! head -n 1 "$1" | grep -q '^From '; then
		tr -d '\r' < "$1" > "$work/diff"
		grep -q '^@@ ' "$work/diff" || die "$1 holds no unified diff"
		apply_diff "$work/diff" "$1"
		return
	fi
	rm -rf "$work/mails" && mkdir "$work/mails"
	git mailsplit -o"$work/mails" < "$1" > /dev/null || die "$1 cannot be split into mails"
	for mail in "$work"/mails/*; do
		git mailinfo /dev/null "$work/diff" < "$mail" > /dev/null || die "$1 has a mail that cannot be decoded"
		if grep -q '^@@ ' "$work/diff"; then
			apply_diff "$work/diff" "$1"
			found=yes
		fi
	done
	[ -n "$found" ] || die "$1 holds no unified diff"
}

# Options that a patch adds take their default, if that is y.
generate_headers() {
	local make=(env -u MAKEFLAGS -u MAKELEVEL -u CFLAGS -u LDFLAGS make -s -C "$work/source" O="$work/headers" ARCH=x86_64)
	progress "generating the kernel's headers"
	mirror_deferred
	if [ -d "$base_headers" ]; then
		mkdir "$work/headers" && cp "$base_headers/.config" "$work/headers"
		set -- olddefconfig
	else
		set -- KCONFIG_ALLCONFIG="$harness/kernel.config" allnoconfig
	fi
	{ "${make[@]}" "$@" && "${make[@]}" -j"$(nproc)" prepare; } > "$work/log" 2>&1 ||
		die "cannot prepare the tree (it needs flex, bison, bc and libelf-dev): $(first_error "$work/log")"
	rm -rf "$work"/headers/{tools,scripts,source}
}

# An object is used again if every file that it was made from still reads the same.
compile_one() {
	local file=$1 name sums kept mode=(-c)
	name=$(basename "${file%.*}")
	case $file in
	*.S) name=$(basename "$(dirname "$file")")_$name mode+=(-D__ASSEMBLY__ -I"$work") ;;
	"$offsets") mode=(-S) ;;&
	*.c) mode+=(-include include/linux/compiler_types.h) ;;
	esac
	kept=$objects/$name.$(digest <<< "$file")
	for sums in "$kept".*.sums; do
		if [ -f "$sums" ] && sha256sum --status -c "$sums" 2> /dev/null; then
			cp "$sums" "$work/$name.sums" && cp "${sums%.sums}.o" "$work/$name.o" && return
		fi
	done
	# Functions stay whole, so that it shows which of them have run.
	gcc -MMD -std=gnu11 -O2 -nostdinc -fno-pie -mno-red-zone -mno-sse \
		-fno-strict-aliasing -fno-strict-overflow -fno-delete-null-pointer-checks -fno-common \
		-fshort-wchar -fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables \
		-fno-inline-functions -fno-inline-small-functions -fno-inline-functions-called-once -fno-ipa-icf \
		-fsanitize-coverage=trace-pc -Werror=implicit-function-declaration -Werror=implicit-int \
		-D__KERNEL__ -DKBUILD_MODNAME="\"$name\"" -DKBUILD_BASENAME='"ref"' -DKBUILD_MODFILE='"ref"' \
		-D__KBUILD_MODNAME=ref "${includes[@]}" -I. -Iarch/x86/kvm -include "$harness/traps.h" \
		-include include/linux/compiler-version.h -include include/linux/kconfig.h \
		"${mode[@]}" "$file" -o "$work/$name.o" 2>> "$work/log" || { touch "$work/failed"; return; }
	sed '1s/^[^:]*://; s/\\$//' "$work/$name.d" | xargs sha256sum > "$work/$name.sums"
	[[ $file == *.c ]] || return 0
	kept+=.$(digest < "$work/$name.sums")
	cp "$work/$name.o" "$work/$name.copy" && mv "$work/$name.copy" "$kept.o"
	cp "$work/$name.sums" "$work/$name.copy" && mv "$work/$name.copy" "$kept.sums"
}

compile_all() {
	local file
	for file; do
		while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n || true; done
		[ -e "$work/failed" ] || compile_one "$file" &
	done
	wait
	[ ! -e "$work/failed" ] || die "does not compile: $(first_error "$work/log" | sed "s|^\./||; s|$harness/||")"
}

compile() {
	local headers=$1 includes=() part
	for part in arch/x86/include include arch/x86/include/uapi include/uapi; do
		includes+=("-I$part" "-I$headers/${part/include/include/generated}")
	done
	includes+=("-I$headers/include")
	progress "compiling the kernel's files"
	cd "$work/source"
	: > "$work/log"
	mkdir -p "$objects"
	compile_all $questioned $searched $offsets "$harness"/shim*.c
	awk -F'"' '$2 ~ /^->[A-Za-z]/ { split(substr($2, 3), word, " "); print "#define", word[1], substr(word[2], 2) }' \
		"$work/kvm-asm-offsets.o" > "$work/kvm-asm-offsets.h"
	rm "$work/kvm-asm-offsets.o"
	compile_all $assembly
	cd "$work"
}

link() {
	# vmx_init() does not run, so the shim has to set this list up.
	objcopy --globalize-symbol=loaded_vmcss_on_cpu vmx.o
	ld -r -T "$harness/kernel.lds" *.o -o kernel.o 2> log ||
		die "does not link: $(grep -m1 -E 'multiple|undefined|error' log || tail -n 1 log)"
	nm -u kernel.o | awk '{ print $2 }' | grep -vxE "$from_runner" > out/missing
	awk '{ printf "\"%s\" = 0x70000000 + %d * 4096;\n", $1, NR - 1 }' out/missing > missing.lds
	objcopy --wildcard -G 'ref_*' -G 'kernel_text_*' kernel.o
	gcc -D_GNU_SOURCE -O2 -no-pie -z noexecstack "$harness"/{runner,processor,blobs}.c kernel.o missing.lds -o out/runner 2> log ||
		die "does not link: $(first_error log)"
	nm -S --defined-only out/runner | awk 'NF == 4 { print $1, $2, $4 }' > out/symbols
}

files_read() { cat "$@" | cut -d' ' -f3- | sort -u | xargs realpath -sm --relative-base=.; }

# For each hunk: the file, its line, how much of that file is run, and the function that it is in.
list_hunks() {
	local file use old new
	files_read *.sums > compiled_files
	files_read {tlb,bugs,process,cmdline,shim}.sums > run_files
	sort -u touched | while read -r file; do
		use=absent old=$tree/$file new=source/$file
		! grep -qxF "$file" compiled_files || use=compiled
		[[ " $questioned $assembly " != *" $file "* ]] || use=partly
		! grep -qxF "$file" run_files || use=run
		[ -f "$new" ] || new=/dev/null
		{ diff -N -U0 "$old" "$new" || true; } | awk -v file="$file" -v use=$use -v source="$new" '
		BEGIN {
			while ((getline text < source) > 0) {
				if (text ~ /^[A-Za-z_].*\(/) { last = text; sub(/ *\(.*/, "", last); sub(/.*[ *]/, "", last) }
				if (text ~ /^\{/) inside = last
				if (text ~ /^SYM_FUNC_START/) { split(text, part, /[()]/); inside = part[2] }
				within[++lines] = inside
				if (text ~ /^(\}|SYM_FUNC_END)/) inside = ""
			}
		}
		/^@@/ { split(substr($3, 2), at, ",")
			for (line = at[1]; within[line] == "" && line < at[1] + at[2] - 1; line++) ;
			# Who uses a macro in an assembly file is not known.
			print file, at[1], (file ~ /\.S$/ && use == "partly" && within[line] == "") ? "compiled" : use,
				within[line] == "" ? "-" : within[line] }'
	done > out/hunks
}

for file in Makefile $searched $questioned $assembly $offsets; do
	[ -f "$tree/$file" ] || die "$tree is not a Linux source tree: it has no $file"
done
for tool in gcc make patch ld nm objcopy; do
	command -v $tool > /dev/null || die "review needs $tool, which is not installed"
done
patches=()
for file; do
	[ -f "$file" ] && [ -r "$file" ] || die "cannot read the patch $file"
	patches+=("$file")
done
tree=$(realpath "$tree")
tree_key=$({ cat "$harness/kernel.config"; gcc --version; cd "$tree"
	find -L "$tree"/{Makefile,Kconfig,include,arch/x86,drivers/idle,scripts} -type f -printf '%p %s %T@ %C@\n' 2> /dev/null | sort || true; } | digest)
patch_key=$(cat /dev/null "${patches[@]}" | digest)
base_headers=$cache/$tree_key-headers
objects=$cache/$tree_key-$(cat "$harness"/{build.sh,traps.h} | digest)-objects
result=$cache/$tree_key-$(cat "$harness"/* | digest)-$patch_key
if [ ! -d "$result" ]; then
	work=$(mktemp -d "$cache/work.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir "$work/out"
	touch "$work/touched"
	mirror
	if [ ! -d "$base_headers" ]; then
		generate_headers
		mv -T "$work/headers" "$base_headers" 2> /dev/null || rm -rf "$work/headers"
	fi
	for file in "${patches[@]}"; do
		progress "applying $file"
		apply "$file"
	done
	headers=$base_headers
	if grep -qE '(^|/)Kconfig|^arch/x86/(tools|entry/syscalls)/' "$work/touched"; then
		generate_headers
		headers=$work/headers objects=$work/objects
	fi
	# A new header may hide one that a kept object has read.
	while read -r file; do
		[[ $file != *.h || -e $tree/$file ]] || objects=$work/objects
	done < "$work/touched"
	compile "$headers"
	link
	list_hunks
	cp "$headers/include/config/kernel.release" out/release
	echo "$patch_key" > out/patch_hash
	# Filters multiply the states, so they are kept only if a patch may look at them.
	! (cd "$start" && cat /dev/null "${patches[@]}") | grep -E '^\+.*(seccomp\.mode|seccomp_mode|SECCOMP_MODE)' > /dev/null || touch out/reads_filters
	mv -T out "$result" 2> /dev/null || [ -d "$result" ]
fi
echo "$result"
