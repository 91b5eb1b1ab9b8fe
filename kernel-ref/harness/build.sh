#!/bin/bash
# Builds a runner from a kernel tree, with the tree's own Kbuild. The tree is only read.
#
#   build.sh stamp TREE             prints a text that changes whenever the tree does
#   build.sh seed TREE DIR          configures a mirror of the tree, and compiles the kernel's files
#   build.sh derive TREE DIR PARENT copies an earlier build, applies DIR/patches/*, and links
#
# DIR/config is the user's configuration, if there is one. Lines of output that begin with "+ " are
# progress. On failure the others give the cause, and the exit status is 1.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C
harness=$(dirname "$(realpath "$0")") verb=$1 tree=$2 dir=${3:-} parent=${4:-}

# The slowest come first. Those that a tree lacks, or does not build, are left out.
linked=(
	arch/x86/kvm/{x86,vmx/{vmx,nested,main,vmenter},svm/{svm,nested,vmenter},regs,msrs}
	kernel/{bpf/core,cpu,seccomp,params}
	arch/x86/mm/{tlb,pti}
	arch/x86/kernel/cpu/{bugs,common,match,intel,amd,scattered,cpuid-deps,cpuid_parser,tsx}
	arch/x86/kernel/{process,alternative,smpboot,x86_init}
	arch/x86/power/cpu
	arch/x86/entry/{entry,entry_64,entry_64_compat}
	arch/x86/lib/{retpoline,cmdline,insn,inat,cpu,msr,hweight}
	drivers/idle/intel_idle
	lib/{find_bit,bitmap,ctype,cmdline,parser,kstrtox}
)
# Every file of these is a link of its own, so that "../x.h" finds a patched x.h.
mirrored=(arch/x86 include kernel lib virt scripts drivers/idle)
# The shim calls these, though they are static.
entered=(vcpu_enter_guest kvm_ops_update do_seccomp loaded_vmcss_on_cpu {vt,vmx,svm}_init_ops)
from_runner='mem(cpy|move|set|cmp|chr)|str(n?len|n?cmp|n?casecmp|r?chr|n?cpy|c?spn|sep|str)|runner_.*|__gcov_.*|_GLOBAL_OFFSET_TABLE_'
shim=arch/x86/kvm/ibpbsim

die() { printf '%s\n' "$@"; exit 1; }
progress() { echo "+ $*"; }

errors() {
	{ grep -E 'error[: ]|Error:|undefined|not found' "$dir/log" || tail -n 1 "$dir/log"; } |
		sed "s|^\.\./||; s|$shim/||" | awk '!seen[$0]++ && ++count <= 12'
}

# No objtool runs.
kbuild() {
	make -s -C "$dir/src" O=out ARCH=x86_64 CONFIG_OBJTOOL= ARCH_LIB=lib/ -j"$(nproc)" "$@" > "$dir/log" 2>&1
}

# Functions stay whole, so that the shim can call them and gcov counts each line once. Each condition
# stays a branch, so that gcov sees which ways it has gone. Some BUILD_BUG_ONs hold only after
# inlining, and without __OPTIMIZE__ they are left out.
compile() {
	local traps="-include ../$shim/traps.h"
	local branches="-fno-thread-jumps -fno-ssa-phiopt --param=logical-op-non-short-circuit=0"
	kbuild -k KAFLAGS="-g $traps" "$@" \
		KCFLAGS="-O1 -fno-inline -U__OPTIMIZE__ $branches -fdata-sections -fprofile-arcs -ftest-coverage -w $traps"
}

# expand PATH: turns each folder on the way to it from a link into a folder of links.
expand() {
	local folder= rest=$1 part
	while [[ $rest == */* ]]; do
		folder+=${rest%%/*}/ rest=${rest#*/}
		[ -L "$dir/src/${folder%/}" ] || continue
		rm "$dir/src/${folder%/}" && mkdir "$dir/src/$folder"
		for part in "$tree/$folder"{*,.[!.]*}; do ln -s "$part" "$dir/src/$folder"; done
	done
}

# Links to the user's files, less what a build of theirs has left among them.
mirror() {
	local part
	mkdir "$dir/src"
	ln -s "$tree"/* "$dir/src"
	rm -f "$dir/src/out"
	for part in "${mirrored[@]}"; do
		expand "$part"
		rm "$dir/src/$part" && cp -rs "$tree/$part" "$dir/src/$part"
	done
	rm -rf "$dir"/src/{include/{config,generated},arch/x86/include/generated}
	find "$dir/src" -type l \( -name '*.[oa]' -o -name '.*.cmd' -o -name '*asm-offsets.[sh]' \
		! -path '*/include/*' -o -name inat-tables.c \) -delete
	mkdir "$dir/src/$shim" "$dir/src/out"
	cp "$harness"/traps.[hs] "$dir/src/$shim"
	# Kbuild makes single files of arch/x86/lib properly only if it reaches them from arch/x86.
	sed -i '$a obj-y += lib/' "$dir/src/arch/x86/Kbuild"
}

configure() {
	local config=$dir/src/out/.config fragments=("$harness/needed.config")
	progress "configuring the kernel"
	if [ -f "$dir/config" ]; then
		cp "$dir/config" "$config"
	else
		fragments+=("$harness/wanted.config")
		kbuild x86_64_defconfig || die "cannot configure the tree:" "$(errors)"
	fi
	sed -n 's/^\(CONFIG_.*\)=n$/# \1 is not set/p; t; /^CONFIG_/p' "${fragments[@]}" >> "$config"
	kbuild olddefconfig || die "cannot configure the tree:" "$(errors)"
	grep -q '^CONFIG_X86_64=y' "$config" || die "the configuration is not one for x86-64"
}

source_of() { local source; for source in "$1".[cS]; do [ ! -e "$source" ] || echo "$source"; done; }

# Lists in DIR/objects those of `linked` that this tree and configuration have, and builds them.
compile_kernel() {
	local stem
	cd "$dir/src"
	for stem in "${linked[@]}"; do
		[[ -z $(source_of "$stem") || ($stem == *compat && -z $(grep ^CONFIG_IA32_EMULATION=y out/.config)) ||
			($stem == */pti && -z $(grep '^CONFIG_.*PAGE_TABLE_ISOLATION=y' out/.config)) ]] || echo "$stem"
	done > "$dir/objects"
	progress "compiling the kernel's files"
	compile $(sed 's/$/.o/' "$dir/objects") || die "does not compile:" "$(errors)"
}

# apply FILE: the first line of the file is the patch's name.
apply() {
	local path
	tail -n +2 "$1" > "$dir/diff"
	sed -nE 's,^(---|\+\+\+) [^/[:space:]]+/([^[:space:]]+).*,\2,p; s,^(rename|copy) (from|to) ,,p' "$dir/diff" |
		sort -u > "$dir/named"
	while read -r path; do
		[[ /$path/ != */../* && $path != out/* ]] || die "$(head -n 1 "$1") names $path, which is outside the tree"
		expand "$path"
		[ ! -d "$dir/src/$path" ] || continue
		grep -qxF -- "$path" "$dir/touched" || echo "$path" >> "$dir/touched"
		# A link is replaced by a copy, so that the file behind it stays as it is.
		[ ! -L "$dir/src/$path" ] || cp --remove-destination "$(realpath "$dir/src/$path")" "$dir/src/$path"
	done < "$dir/named"
	patch -d "$dir/src" -p1 --fuzz=0 --forward --batch --no-backup-if-mismatch --reject-file=- \
		< "$dir/diff" > "$dir/log" 2>&1 || die "$(head -n 1 "$1") does not apply: $(awk '
		/^patching file/ { file = $3 ": " }
		/^\|(---|\+\+\+) / && $2 != "/dev/null" { file = $2 ": "; sub(/^[^\/]*\//, "", file) }
		/FAILED|No file to patch|Reversed|already exists|not supported|\*\*\*\*/ { print file $0; exit }' "$dir/log")"
	sed -n 's/^patching file \([^ ]*\).*/\1/p' "$dir/log" | grep -vxFf "$dir/touched" > "$dir/named" &&
		die "$(head -n 1 "$1") changes $(head -n 1 "$dir/named") without naming it in a --- or +++ line"
	return 0
}

# Leaves the two versions of the Nth touched file as DIR/N.before and DIR/N.after, if they exist.
keep_versions() {
	local path number=0
	while read -r path; do
		[ ! -f "$parent/src/$path" ] || cp "$parent/src/$path" "$dir/$number.before"
		[ ! -f "$dir/src/$path" ] || cp "$dir/src/$path" "$dir/$number.after"
		number=$((number + 1))
	done < "$dir/touched"
}

probe() {
	local command name
	command=$(sed -n '1 { s/^[^=]*= //; s/-Wp,-MMD,[^ ]*//; s/ -c -o .*//; p }' out/arch/x86/kvm/.x86.o.cmd)
	for name in $(sed -n 's/^#ifdef PROBE_//p' "$harness/probes.c"); do
		if (cd out && eval "$command -fsyntax-only -DPROBE_$name"' "$harness/probes.c"') 2> /dev/null; then
			echo "#define HAVE_$name"
		fi
	done > "$shim/have.h"
}

compile_shim() {
	local parts=("$harness"/shim_*.c)
	parts=("${parts[@]##*/}") parts=("${parts[@]/%.c/.o}")
	grep -q ibpbsim/ arch/x86/kvm/Makefile ||
		sed -i '$a obj-y += ibpbsim/' arch/x86/kvm/Makefile
	if [ ! -f "$shim/Makefile" ]; then
		progress "compiling the shim"
		cp "$harness"/{shim*,protocol.h,services.h} "$shim"
		printf '%s\n' "obj-y := ${parts[*]}" \
			'ccflags-y := -I$(srctree)/arch/x86/kvm' > "$shim/Makefile"
		gcc -D_GNU_SOURCE -U_FORTIFY_SOURCE -O2 -mstringop-strategy=libcall -fno-pie -fno-stack-protector -fcf-protection=none \
			-mno-red-zone -mincoming-stack-boundary=3 -r -o "out/runner.o" \
			"$harness"/{runner,processor,registers,memory,code,blobs,counters}.c 2> "$dir/log" ||
			die "the runner does not compile:" "$(errors)"
		probe
	fi
	compile "${parts[@]/#/$shim/}" || { probe && compile "${parts[@]/#/$shim/}"; } ||
		die "the shim does not fit this kernel:" "$(errors)"
}

symbols() { nm "$@" | awk 'NF >= 2 && $(NF - 1) ~ /^[A-Z]$/ { print $NF }' | sort -u; }

# A further file that the patches touch is linked if its Makefile names it, and it is new or
# defines what would else be a new stub. Kbuild compiles any file on request, even one that this
# configuration cannot, so only a new file has to compile.
compile_further() {
	local stem is_new
	symbols -u $(sed 's|.*|out/&.o|' "$dir/objects") | grep -vxFf <(cat "$parent/stubs" 2> /dev/null
		symbols --defined-only $(sed 's|.*|out/&.o|' "$dir/objects")) | grep -vxE "$from_runner|const_.*" > "$dir/wanted" || true
	for stem in $({ cat "$parent/objects"; sed -nE '/^(arch\/x86\/|drivers|fs|init|kernel|lib|mm|net|security|virt)/s/\.[cS]$//p' "$dir/touched"; } |
		sort -u | grep -vxFf <(printf '%s\n' "${linked[@]}")); do
		[ -n "$(source_of "$stem")" ] && grep -qsw "${stem##*/}\.o" "${stem%/*}"/{,../}{Makefile,Kbuild} || continue
		is_new=$([ -n "$(cd "$tree" && source_of "$stem")" ] && ! grep -qxF "$stem" "$parent/objects" || echo yes)
		if ! compile "$stem.o"; then
			[ -z "$is_new" ] || die "does not compile:" "$(errors)"
		elif [ -n "$is_new" ] || symbols --defined-only "out/$stem.o" | grep -xFf "$dir/wanted" > /dev/null; then
			echo "$stem" >> "$dir/objects"
		fi
	done
}

link() {
	local stem
	mkdir "$dir/link" && cd "$dir/link"
	for stem in $(cat ../objects); do
		objcopy "${entered[@]/#/--globalize-symbol=}" "../src/out/$stem.o" "${stem//\//_}.o"
	done
	ld -r -z muldefs -z noexecstack -T "$harness/kernel.lds" ../src/out/"$shim"/*.o *.o -o kernel 2> ../log ||
		die "does not link:" "$(errors)"
	symbols -u kernel | grep -vxE "$from_runner" > undefined
	grep -vE '^const_' undefined > ../stubs
	# The kernel's own linker script makes the const_ names aliases.
	{ awk '{ printf "\"%s\" = 0x70000000 + %d * 0x10000;\n", $1, NR }' ../stubs
		sed -n 's/^const_\(.*\)/const_\1 = \1;/p' undefined; } > stubs.lds
	objcopy --wildcard -L '*printf' kernel
	gcc -no-pie -z noexecstack -Wl,-z,now ../src/out/runner.o kernel stubs.lds -lgcov -o ../runner 2> ../log ||
		die "does not link:" "$(errors)"
	cd "$dir" && rm -r link
	nm -nS --defined-only runner | awk 'NF == 4 { print $1, $2, $4 }' > symbols
	cp src/out/include/config/kernel.release release
	cp src/out/.config .config
	grep -E '^#define[[:space:]]+(X86_(FEATURE|BUG)_|NCAPINTS)' src/arch/x86/include/asm/cpufeatures.h > features
}
seed() {
	mirror
	configure
	compile_kernel
}

derive() {
	local patch
	cp -a "$parent/src" "$dir/src"
	[ ! -f "$parent/config" ] || cp "$parent/config" "$dir/config"
	touch "$dir/touched"
	for patch in "$dir"/patches/*; do apply "$patch"; done
	keep_versions
	! grep -qE '(^|/)Kconfig|^arch/x86/configs/' "$dir/touched" || configure
	compile_kernel
	compile_further
	compile_shim
	link
}

missing=$(for tool in gcc gcov make patch diff ld nm objcopy objdump flex bison bc; do
	command -v $tool > /dev/null || echo $tool; done)
[ -z "$missing" ] || die "review needs programs that are not installed: $(echo $missing)"
case $verb in
stamp) gcc --version; cd "$tree"; find -L Makefile Kconfig "${mirrored[@]}" -type f -printf '%p %s %T@\n' 2> /dev/null | sort | sha256sum ;;
seed) seed ;;
derive) derive ;;
esac
