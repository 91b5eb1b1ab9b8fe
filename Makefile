# make          build build/ibpbsim; installs nothing
# make demo     replay a real recording
# make test     run the tests
# make test-kernel    hold the models to real kernel code (test-code) and booted kernels (test-guest)
# make test-samples   review every patch in SAMPLES, whose verdicts are known
# make answers  record what real kernel code says
# make install | uninstall [PREFIX=/usr/local] [DESTDIR=]
# make deb      build a Debian package; make test-package tries it on a fresh Debian 12
# make dist     build a release's tarball
# make bench    measure speed and memory
# make sanitize | test-install | fuzz | lint | corpus CORPUS=DIR    the further checks of .ci/run
# make format   apply clang-format
#
# demo, deb, test, bench and the checks first install the Debian packages that they lack.

VERSION := 0.1.0
# A release's tarball has its commit in a file.
COMMIT := $(shell cat .commit 2> /dev/null || { [ -e .git ] && git describe --always --dirty --abbrev=10 --exclude='*' 2> /dev/null; })
FULL_VERSION := $(VERSION)$(addprefix +,$(COMMIT))

BUILD ?= build
# GCC's vectors lengthen the hot path's chains of dependent steps, at a tenth of a replay's time.
CFLAGS ?= -O3 -g -flto=auto -fno-tree-vectorize
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
TREES ?= $(BUILD)/linux
PATCHES ?= ../shared/patches
SAMPLES ?= ../shared/review
# The kernels that the models are held to, as real code and as booted guests.
KERNELS := 6.1 6.12 7.3
SOURCE_TREES := $(KERNELS:%=$(TREES)/linux-source-%)

BUILD_PACKAGES := gcc libc6-dev pkgconf libglib2.0-dev libsqlite3-dev libzstd-dev zlib1g-dev nettle-dev
RECORD_PACKAGES := libtracefs-dev libtraceevent-dev
TEST_PACKAGES := $(BUILD_PACKAGES) $(RECORD_PACKAGES) libcriterion-dev bubblewrap git gnuplot-nox parallel sqlite3
PEER_PACKAGES := $(RECORD_PACKAGES) libtracecmd-dev
LINT_PACKAGES := $(TEST_PACKAGES) $(PEER_PACKAGES) clang-format clang-tidy
FUZZ_PACKAGES := $(BUILD_PACKAGES) clang libclang-rt-dev zstd trace-cmd
# What review runs to build a kernel tree's code, and lab to grade a plug-in.
REVIEW_PACKAGES := gcc libc6-dev make flex bison bc libelf-dev patch bubblewrap
KERNEL_PACKAGES := $(BUILD_PACKAGES) $(REVIEW_PACKAGES) git jq zstd xz-utils man-db dpkg-dev
CORPUS_PACKAGES := $(BUILD_PACKAGES) jq zstd trace-cmd linux-perf
GUEST_PACKAGES := $(BUILD_PACKAGES) $(RECORD_PACKAGES) qemu-system-x86 busybox-static cpio \
	redis-tools trace-cmd jq xz-utils

# Only `ibpbsim record` needs libtracefs. TRACEFS=no builds without it, as do systems whose own is too old.
TRACEFS ?= $(if $(shell pkg-config --exists 'libtracefs >= 1.6' 2> /dev/null && echo found),yes,no)
LEFT_OUT_yes := sim/live/recording_absent.c
LEFT_OUT_no := sim/live/record/%

LIBRARIES := glib-2.0 gmodule-no-export-2.0 sqlite3 libzstd zlib nettle $(if $(filter yes,$(TRACEFS)),libtracefs)
TEST_LIBRARIES := criterion
# Looked up when first used, which may be after the packages have been installed.
headers_of = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $1))
# With these, a newer GLib warns of every call that Ubuntu 22.04's lacks.
OLDEST_GLIB := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72
BASE_FLAGS = -std=c11 -D_GNU_SOURCE $(OLDEST_GLIB) -I. -Isim/include $(call headers_of,$(LIBRARIES))
TEST_FLAGS = $(call headers_of,$(TEST_LIBRARIES)) -DBUILD_DIR='"$(BUILD)"'
LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

WARNINGS := -Wall -Wextra
STRICT_WARNINGS := $(WARNINGS) -Werror -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wwrite-strings \
	-Wduplicated-cond -Wlogical-op -Wdouble-promotion

# At any depth, so that a moved file cannot drop out of the build.
sources_in = $(filter-out $(LEFT_OUT_$(TRACEFS)),$(sort $(shell find $1 -name '*.c')))
LIBRARY_SOURCES := $(call sources_in,sim models kernel-ref/review)
TOOL_SOURCES := $(call sources_in,tools/ibpbsim)
BENCH_SOURCES := $(wildcard tools/bench/*.c)
GENERATOR_SOURCES := $(call sources_in,tools/bench/gen) sim/base/bytes.c
TEST_SOURCES := $(filter-out tests/fuzz/%,$(call sources_in,tests))
C_FILES = $(shell find sim models tools tests docs kernel-ref -name '*.[ch]' ! -path 'tests/released/*')
# These compile only against a kernel's headers, with GCC, so clang-tidy cannot read them.
KERNEL_SIDE := $(wildcard kernel-ref/harness/shim*.c) kernel-ref/harness/probes.c

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
# Each set of files is compiled in as builtin_NAME, under what the * matches.
FILES_profiles := models/profiles/*.profile
FILES_scenarios := scenarios/*.scenario
FILES_figures := scenarios/*.figures
FILES_headers := sim/include/ibpbsim/*.h
FILES_studies := scenarios/*.study
FILES_traces := scenarios/traces/*.???.zst
FILES_machines := scenarios/traces/*.machine
FILES_sql := sim/study/*/*.sql
FILES_scripts := sim/study/plot/scripts/*.gp
FILES_harness := kernel-ref/harness/*
FILES_stubs := kernel-ref/review/build/*.txt
EMBEDDED := $(patsubst %,$(BUILD)/obj/%.o,profiles scenarios figures headers studies traces machines sql scripts harness stubs)
LIBRARY_OBJECTS := $(call objects_of,$(LIBRARY_SOURCES)) $(EMBEDDED)
BENCH_PROGRAMS := $(patsubst tools/%.c,$(BUILD)/%,$(BENCH_SOURCES))
SUBMAKE = $(MAKE) --no-print-directory -s -j$(JOBS)
CACHE = XDG_CACHE_HOME=$(abspath $(BUILD))/cache

.PHONY: all demo prepare install uninstall deb dist test test-units test-install test-package test-programs test-kernel test-code test-samples test-guest answers sanitize fuzz fuzzers lint strict format corpus bench clean libraries
.DELETE_ON_ERROR:

all: $(BUILD)/ibpbsim

libraries:
	@pkg-config --exists --print-errors $(LIBRARIES) 'glib-2.0 >= 2.72' 'sqlite3 >= 3.37' || { \
		echo "Missing libraries. On Debian: apt-get install $(BUILD_PACKAGES)" >&2; exit 1; }

$(BUILD)/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(if $(filter tests/%,$<),$(TEST_FLAGS)) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

.SECONDEXPANSION:
$(EMBEDDED): $(BUILD)/obj/%.o: tools/embed $$(wildcard $$(FILES_$$*)) $$(dir $$(FILES_$$*))
	@mkdir -p $(@D)
	@tools/embed builtin_$* '$(patsubst *%,%,$(notdir $(FILES_$*)))' $(sort $(wildcard $(FILES_$*))) > $(@:.o=.c)
	$(CC) -I. $(CFLAGS) -c $(@:.o=.c) -o $@

# By its name, the program is linked anew when the commit changes, or libtracefs comes or goes.
VERSION_SOURCE := $(BUILD)/obj/version-$(FULL_VERSION)-$(TRACEFS).c
$(VERSION_SOURCE):
	@mkdir -p $(@D) && rm -f $(@D)/version-*
	@echo 'extern const char ibpbsim_version[]; const char ibpbsim_version[] = "$(FULL_VERSION)";' > $@

$(BUILD)/ibpbsim: $(call objects_of,$(TOOL_SOURCES)) $(LIBRARY_OBJECTS) $(VERSION_SOURCE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests: $(call objects_of,$(TEST_SOURCES)) $(LIBRARY_OBJECTS) $(VERSION_SOURCE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(shell pkg-config --libs $(TEST_LIBRARIES)) -o $@

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tools/bench/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bench/gen_trace: $(call objects_of,$(GENERATOR_SOURCES))
$(BUILD)/obj/tools/bench/empty_loop.o tidy/tools/bench/empty_loop.c: BASE_FLAGS += $(call headers_of,libtracecmd)
$(BUILD)/bench/empty_loop: LIBS += $(shell pkg-config --libs libtracecmd)

# It is loaded into other people's programs, so it takes none of CFLAGS' sanitizers.
$(BUILD)/bench/stand_in.so: tools/bench/stand_in/preload.c | libraries
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) -O2 -shared -fPIC $< -o $@

$(BUILD)/guest/workload: kernel-ref/guest/workload.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread $< -o $@

demo:
	@tools/install-packages $(BUILD_PACKAGES)
	@$(SUBMAKE) all
	$(BUILD)/ibpbsim replay rfc-pingpong-sandbox --cpu a4-9120c

DOCUMENTS = README.md CHANGELOG.md LICENSE kernel-ref/README.md $(wildcard docs/*.* docs/examples/* kernel-ref/patches/* \
	scenarios/*.* models/profiles/*) sim/study/store/schema.sql
to = "$(DESTDIR)$(PREFIX)/$1"

# All that review compiles from kernel-ref is inside the program.
install: all
	install -D $(BUILD)/ibpbsim $(call to,bin/ibpbsim)
	install -Dm644 sim/include/ibpbsim/policy.h $(call to,include/ibpbsim/policy.h)
	install -Dm644 tools/install/completion.bash $(call to,share/bash-completion/completions/ibpbsim)
	tools/install/manpage $(BUILD)/ibpbsim | install -Dm644 /dev/stdin $(call to,share/man/man1/ibpbsim.1)
	printf '%s\n' 'prefix=$(PREFIX)' 'Name: ibpbsim' 'Description: The interface for policy plug-ins' \
		'Version: $(VERSION)' 'Cflags: -I"$${prefix}/include"' | \
		install -Dm644 /dev/stdin $(call to,share/pkgconfig/ibpbsim.pc)
	@for file in $(DOCUMENTS); do install -Dm644 $$file $(call to,share/doc/ibpbsim/$$file) || exit; done

uninstall:
	rm -f $(call to,bin/ibpbsim) $(call to,share/bash-completion/completions/ibpbsim) \
		$(call to,share/man/man1/ibpbsim.1) $(call to,share/pkgconfig/ibpbsim.pc)
	rm -rf $(call to,include/ibpbsim) $(call to,share/doc/ibpbsim)

deb:
	@tools/install-packages $(BUILD_PACKAGES) $(RECORD_PACKAGES) dpkg-dev
	@rm -rf $(BUILD)/deb
	@umask 022 && $(SUBMAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	tools/install/deb $(BUILD)/deb $(subst -,.,$(FULL_VERSION)) $(BUILD) $(REVIEW_PACKAGES)

TARBALL := $(BUILD)/ibpbsim-$(VERSION).tar.gz
dist:
	@mkdir -p $(BUILD)/dist && echo $(COMMIT) > $(BUILD)/dist/.commit
	tar -czf $(TARBALL) --transform 's|^|ibpbsim-$(VERSION)/|' --sort=name --owner=0 --group=0 \
		.ci .clang-format .clang-tidy CHANGELOG.md LICENSE Makefile README.md docs kernel-ref models scenarios sim tests tools \
		-C $(BUILD)/dist .commit

test: test-units
	tests/examples $(BUILD)/ibpbsim

test-units:
	@tools/install-packages $(TEST_PACKAGES)
	@$(SUBMAKE) test-programs
	$(BUILD)/tests $(if $(SKIP),--filter '!($(SKIP))')

# After this, checks can run side by side: none has packages to install, or the program to build.
prepare:
	@tools/install-packages $(sort $(LINT_PACKAGES) $(FUZZ_PACKAGES) $(KERNEL_PACKAGES) $(GUEST_PACKAGES) \
		$(CORPUS_PACKAGES))
	@$(SUBMAKE) test-programs $(SOURCE_TREES)

test-programs: all $(BUILD)/tests

$(TREES)/linux-source-%:
	@tools/install-packages xz-utils
	@kernel-ref/fetch source $* $@

$(BUILD)/guest/%/bzImage:
	@kernel-ref/fetch image $* $(@D)

test-kernel:
	@$(MAKE) --no-print-directory test-code
	@$(MAKE) --no-print-directory test-guest

# What needs a kernel tree of an installed program, and of the manual's examples.
test-install: dist | $(TREES)/linux-source-6.1
	@tools/install-packages $(KERNEL_PACKAGES)
	@$(SUBMAKE) all
	$(CACHE) tests/install $(TARBALL) $(TREES)/linux-source-6.1
	$(CACHE) tests/examples $(BUILD)/ibpbsim $(TREES)/linux-source-6.1

test-package: deb | $(TREES)/linux-source-6.1
	@tools/install-packages debootstrap bubblewrap jq
	tests/package $(BUILD)/ibpbsim_*.deb $(TREES)/linux-source-6.1

test-guest:
	@tools/install-packages $(GUEST_PACKAGES)
	@$(SUBMAKE) all $(patsubst %,$(BUILD)/guest/%,workload $(KERNELS:=/bzImage))
	tests/guest $(BUILD)

test-code answers: | $(SOURCE_TREES)
	@tools/install-packages $(KERNEL_PACKAGES)
	@$(SUBMAKE) all
	$(CACHE) tests/kernel $(BUILD)/ibpbsim $(TREES) $(PATCHES) $(if $(filter answers,$@),record)
	$(if $(filter test-code,$@),$(if $(wildcard $(SAMPLES)),$(CACHE) tests/samples $(BUILD)/ibpbsim $(TREES) $(SAMPLES) '$(FEW_SAMPLES)'))

# One patch each for 7.3's hardest search, a historical bug, and a harmless move to a new file.
FEW_SAMPLES := 7.3-f14|h08|c02
test-samples: | $(SOURCE_TREES)
	@tools/install-packages $(KERNEL_PACKAGES)
	@$(SUBMAKE) all
	$(CACHE) tests/samples $(BUILD)/ibpbsim $(TREES) $(SAMPLES)

LONG_SEARCHES := verify/each_historical_bug* verify/the_default_searches* verify/in_seccomp_mode_tsync* \
	plugin/*unbounded_state* host_search/with_the_barriers_on* boot_choice/verify_remarks_only* \
	tight/verify_finds_no_violation* domains/verify_passes_the_policy*

# Criterion passes a test that leaks or misbehaves unless the sanitizers abort.
# The tests that are skipped run the other searches' code, only for much longer.
sanitize:
	ASAN_OPTIONS=abort_on_error=1 G_SLICE=always-malloc $(MAKE) --no-print-directory test-units \
		SKIP='$(subst $() ,|,$(LONG_SEARCHES))' \
		BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

corpus:
	@tools/install-packages $(CORPUS_PACKAGES)
	@$(SUBMAKE) all
	tests/corpus $(BUILD)/ibpbsim $(or $(CORPUS),$(error give CORPUS=DIR; see docs/validation.md))

# Each family of readers for FUZZ_SECONDS, from generated traces and any files in SEEDS.
fuzz:
	@tools/install-packages $(FUZZ_PACKAGES)
	@$(SUBMAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
	@$(SUBMAKE) all $(BUILD)/bench/gen_trace
	@tests/fuzz/run $(BUILD) $(or $(FUZZ_SECONDS),10) $(SEEDS)

FUZZ_MAGIC_dat := -DFUZZ_MAGIC=TRACE_DAT_MAGIC
FUZZ_MAGIC_perf := -DFUZZ_MAGIC=PERF_DATA_MAGIC
FUZZ_MAGIC_perfetto := -DFUZZ_MAGIC=FIRST_PACKET
fuzzers: $(patsubst %,$(BUILD)/fuzz_%,text dat perf perfetto)
$(BUILD)/fuzz_%: tests/fuzz/reader.c $(LIBRARY_OBJECTS) $(VERSION_SOURCE)
	$(CC) $(BASE_FLAGS) $(FUZZ_MAGIC_$*) $(CFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

lint:
	@tools/install-packages $(LINT_PACKAGES)
	@clang-format --dry-run --Werror $(C_FILES)
	@tools/check-includes $(C_FILES)
	@$(SUBMAKE) strict BUILD=$(BUILD)/strict CFLAGS=-O2 WARNINGS='$(STRICT_WARNINGS)'
	@$(SUBMAKE) $(patsubst %,tidy/%,$(filter-out $(KERNEL_SIDE),$(filter %.c,$(C_FILES))))

strict: all $(BENCH_PROGRAMS) $(BUILD)/bench/stand_in.so $(BUILD)/guest/workload
	@$(SUBMAKE) all TRACEFS=no

# The analyzer gets a third of its default budget for each function, to keep CI within its time.
tidy/%:
	@out=$$(clang-tidy --quiet $* -- $(BASE_FLAGS) $(TEST_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=75000 2>&1) || { echo "$$out"; exit 1; }

format:
	@clang-format -i $(C_FILES)

# TRACE=FILE measures another trace, whose tasks are named app-0 to app-199.
bench:
	@tools/install-packages $(BUILD_PACKAGES) $(PEER_PACKAGES) time trace-cmd linux-perf
	@$(SUBMAKE) all $(BENCH_PROGRAMS)
	@tools/bench/replay $(BUILD) $(TRACE)
	@tools/bench/simulate $(BUILD)
	@tools/install-packages $(KERNEL_PACKAGES)
	@$(SUBMAKE) $(TREES)/linux-source-7.3
	@tools/bench/review $(BUILD) $(TREES)/linux-source-7.3
	@tools/install-packages redis-tools postgresql jq
	@$(SUBMAKE) $(BUILD)/bench/stand_in.so
	@tools/bench/calibrate $(BUILD)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects_of,$(LIBRARY_SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES) $(BENCH_SOURCES) $(GENERATOR_SOURCES)))
