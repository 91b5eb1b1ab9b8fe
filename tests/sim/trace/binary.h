/* Builds small trace.dat and perf.data files, from the formats' descriptions. */
#pragma once

#include "tests/support/command.h"

/* The task with tid N is named "tN". */
struct sample {
	uint64_t time_ns;
	uint32_t cpu;
	int32_t prev;
	int32_t next;
	uint32_t state;
	bool after_loss;
	uint32_t instance;	      /* trace.dat: 0 or 1 */
	int32_t local_pid, local_tid; /* perf.data: both 0 stand for `prev` */
};

struct file_options {
	bool narrow;	/* 32-bit longs */
	bool version_7; /* trace.dat */
	bool packed;	/* with zstd, inside the file */
	bool pipe;	/* perf.data, as the rest */
	bool call_chains;
	bool no_formats;
	bool no_rounds;
	bool names_kernel;	   /* as 6.12.9 on x86_64, in trace.dat v6 and in a pipe */
	const char *clock;	   /* trace.dat */
	const int32_t (*tasks)[3]; /* perf.data: tid, tgid and parent, up to a tid of 0 */
	const char *core;	   /* perf.data: the CPUs of its one core */
};

GByteArray *build_dat(const struct sample *samples, size_t count, struct file_options options);

/* The samples are written in the order given, and a round ends after every `round` of them. */
GByteArray *build_perf(const struct sample *samples, size_t count, size_t round,
		       struct file_options options);

/* Frees the bytes. */
const char *scratch_array(const char *name, GByteArray *bytes);
