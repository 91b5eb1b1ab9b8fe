/* Replays one trace through several policies in one pass, and says how far to trust the result. */
#pragma once

#include "sim/core/breakdown.h"
#include "sim/core/row.h"
#include "sim/core/series.h"
#include "sim/machine/shortfall.h"
#include "sim/trace/infer/infer.h"
#include "sim/trace/replay/probes.h"
#include "sim/trace/window.h"

enum accuracy {
	ACCURACY_EXACT,
	ACCURACY_ESTIMATED,
	ACCURACY_UNKNOWN,
	ACCURACY_UNDEFINED, /* of exposure, where nothing is forbidden */
};

extern const char *const accuracy_names[];

/* What the caller knows to be in doubt about some rows, or worth saying of them. */
struct caveat {
	char *text;
	rowset rows;
	rowset bounded;		/* those that keep their bounds */
	enum accuracy accuracy; /* that they have at best */
};

/* An empty array of them, which owns their texts. */
GArray *caveats_new(void);

struct replay_request {
	const char *trace_path;
	struct reader *reader;		   /* open, and not yet read from */
	void (*on_progress)(double share); /* optional; see reader_progress() */
	const struct machine *machine;
	const char *kernel_version; /* that rows other than `recorded` model */
	bool early_exit_event; /* the traced kernel has it before the address space is given up */
	bool has_sheaves;      /* so it is likely to give a new mm the address of a freed one */
	bool traced_seccomp_mode; /* the traced kernel flagged tasks for their filters */
	const struct row *rows;
	uint32_t row_count;
	GArray *labels;	       /* struct label, which come back with what they matched */
	GPtrArray *domains;    /* the names of theirs; may be NULL if there are none */
	struct window *window; /* optional; it is anchored before the observer sees a timed step */
	bool counts_window;    /* only the steps in it are counted */
	bool with_roster;
	enum threat threat;
	bool seccomp_opts_in;
	bool splits[SPLIT_COUNT];
	bool with_series;
	GPtrArray *profiles;
	GArray *caveats;	  /* may be NULL */
	GPtrArray *remarks;	  /* about the request, to be shown among the notes */
	engine_observer observer; /* optional */
	void (*on_wakeup)(void *observer_data, const struct event *event); /* optional */
	void *observer_data;
};

/* An assumption, or something to record or pass. */
struct note {
	char *text;
	rowset barriers; /* the rows whose barrier counts rest on it */
	rowset exposure;
	bool is_remark; /* worth knowing, but no count is less exact for it */
};

struct row_verdict {
	enum accuracy barriers;
	enum accuracy exposure;
	bool cause_known[CAUSE_COUNT];
	bool extra_known[EXTRA_COUNT];
	bool writes_known;
	bool has_bounds;
	uint64_t low; /* the true total lies between these two, or at one of them */
	uint64_t high;
};

struct replay {
	const struct replay_request *request;
	struct trace_facts facts;
	struct reaches reaches;
	struct evidence evidence;
	uint64_t switches; /* these three are of what was counted */
	uint64_t from_ns;
	uint64_t to_ns;
	GArray *roster; /* see roster.h; or NULL */
	rowset unbounded;
	rowset flags_in_doubt;
	struct tally tally;
	struct row_verdict verdicts[MAX_ROWS];
	GArray *notes;
	struct probes *probes; /* if `recorded` ran on the trace's own requests */
	struct breakdown *breakdowns[SPLIT_COUNT];
	struct series *series;
};

/* The request must outlive the result. */
struct replay *replay_run(const struct replay_request *request, GError **error);
void replay_free(struct replay *replay);

/* Says where the trace does have steps. Returns false. */
bool fail_empty_window(const struct replay *replay, GError **error);

/* Whether the trace has probes that `recorded` was compared with. */
bool replay_has_probes(const struct replay *replay);

/* Whether times are in ns of a real machine, so that a cost can be a share of them. */
bool replay_has_real_time(const struct replay *replay);

/* Whether only some tasks' switches were recorded, as by perf record without -a. */
bool replay_is_of_one_process(const struct replay *replay);

/* Whether it is known which CPUs are siblings, or that none are. */
bool replay_knows_topology(const struct replay *replay);

static inline bool is_known(enum accuracy accuracy)
{
	return accuracy <= ACCURACY_ESTIMATED;
}

/* A row's price on one profile, with what of it can be stated. */
struct row_cost {
	struct price price;
	bool known;
	bool has_time;
	bool has_share;
	struct range share; /* of the time that the CPUs were not idle */
};

struct row_cost replay_row_cost(const struct replay *replay, uint32_t row,
				const struct profile *profile);

/* Adds the sentences that say how the rows' costs on a profile fall short. */
void replay_shortfall_notes(const struct replay *replay, const struct profile *profile,
			    GPtrArray *notes);

/* A row's time figures can be stated. */
bool replay_knows_exposed_time(const struct replay *replay, uint32_t row);
bool replay_knows_sibling_time(const struct replay *replay, uint32_t row);
