#include "sim/trace/text/usual.h"

#include "sim/trace/text/scan.h"

#define BEFORE_NAME ": sched_switch: prev_comm="

enum {
	NAME_COLUMNS = NAME_SIZE + 1, /* with the dash */
	CPU_DIGITS = 3,
	VECTOR = 16,
	WORD = 8,
};

static void allow(struct usual_line *usual, size_t from, size_t to, uint8_t least, uint8_t most)
{
	memset(usual->least + from, least, to - from);
	memset(usual->span + from, most - least, to - from);
}

/* The `count` digits at `at`, from 1 to 8. `others` gains a bit if any of them is none. */
static inline uint64_t digits_at(const char *at, size_t count, uint64_t *others)
{
	const uint64_t word = (scan_word(at) ^ (EACH_BYTE * '0')) << (64 - 8 * count) % 64;

	*others |= scan_non_digits(word);
	return scan_sum_digits(word);
}

void usual_learn(struct usual_line *usual, const struct line_parser *parser, const char *line,
		 const struct event *event)
{
	const size_t cpu = parser->cpu_column + 1;
	const size_t flags = cpu + CPU_DIGITS + strlen("] ");

	usual->name_column = 0;
	if (parser->layout != LAYOUT_FTRACE || parser->facts->format != TRACE_FTRACE_TEXT ||
	    parser->cpu_column < NAME_COLUMNS || !STARTS_WITH(line + cpu + CPU_DIGITS, "] "))
		return;

	const char *colon = strchr(line + flags, ':');
	const char *point = colon;
	uint64_t others = 0;

	while (g_ascii_isdigit(point[-1]))
		point--;
	if (point[-1] != '.' || point == colon || !STARTS_WITH(colon, BEFORE_NAME) ||
	    (size_t)(colon - line) + strlen(BEFORE_NAME) > USUAL_COLUMNS)
		return;
	usual->name_column = (uint32_t)((size_t)(colon - line) + strlen(BEFORE_NAME));
	usual->cpu_column = (uint32_t)cpu;
	usual->has_tgid = line[cpu - strlen(") [")] == ')';
	usual->digits = (uint32_t)MIN(colon - point, WORD);
	usual->digits_column = (uint32_t)(colon - line) - usual->digits;
	usual->ns_per_digit = 1;
	for (ptrdiff_t digits = colon - point; digits < 9; digits++)
		usual->ns_per_digit *= 10;
	usual->fixed_ns =
		event->time_ns -
		usual->ns_per_digit * digits_at(line + usual->digits_column, usual->digits, &others);

	memcpy(usual->least, line, USUAL_COLUMNS);
	memset(usual->span, 0, USUAL_COLUMNS);
	allow(usual, 0, cpu - strlen(usual->has_tgid ? ") [" : " ["), ' ', UINT8_MAX);
	allow(usual, cpu, cpu + CPU_DIGITS, '0', '9');
	if (!g_ascii_isdigit(line[flags]))
		allow(usual, flags, flags + strcspn(line + flags, " :"), '!', '~');
	allow(usual, usual->digits_column, usual->digits_column + usual->digits, '0', '9');
	allow(usual, usual->name_column, USUAL_COLUMNS, 0, UINT8_MAX);
}

#ifdef __SSE2__

static inline __m128i vector_at(const void *at)
{
	return _mm_loadu_si128(at);
}

static inline bool has_usual_columns(const struct usual_line *usual, const char *line)
{
	__m128i excess = _mm_setzero_si128();

	for (size_t i = 0; i < USUAL_COLUMNS; i += VECTOR) {
		const __m128i above = _mm_sub_epi8(vector_at(line + i), vector_at(usual->least + i));

		excess = _mm_or_si128(excess, _mm_subs_epu8(above, vector_at(usual->span + i)));
	}
	return _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128())) == UINT16_MAX &&
	       *line != '#';
}

/* A bit for each byte that is an equals sign, a newline or below, or no ASCII. */
static inline uint64_t marks_in(const char *at, size_t size)
{
	uint64_t marks = 0;

	for (size_t i = 0; i < size; i += VECTOR) {
		const __m128i bytes = vector_at(at + i);

		marks |= (uint64_t)(uint32_t)_mm_movemask_epi8(
				 _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('=')),
					      _mm_cmpgt_epi8(_mm_set1_epi8('\n' + 1), bytes)))
			 << i;
	}
	return marks;
}

/* Returns what follows the first mark, and drops that. With none left, it is too far to fit. */
static inline const char *after_mark(const char *at, uint64_t *marks)
{
	const char *after = at + __builtin_ctzll(*marks | UINT64_C(1) << 63) + 1;

	*marks &= *marks - 1;
	return after;
}

/* Nonzero unless `key`, of 8 to 16 bytes, ends just before `end`. */
#define DIFFERS(end, key)                                                  \
	((scan_word((end) - (sizeof(key) - 1)) ^ scan_word(key)) |         \
	 (scan_word((end)-WORD) ^ scan_word(&(key)[sizeof(key) - 1 - WORD])))

/* Takes the name and the pid from "NAME SIDE_pid=PID SIDE_prio=". Nonzero if either is unusual. */
static inline uint64_t read_side(const char *name, const char *pid, const char *priority,
				 struct name *name_read, int32_t *pid_read)
{
	const size_t length = (size_t)(pid - name) - strlen(" prev_pid=");
	const size_t digits = (size_t)(priority - pid) - strlen(" prev_prio=");
	uint64_t faults = length / NAME_SIZE | (digits - 1) / WORD;

	scan_name(name, name + length % NAME_SIZE, name_read);
	*pid_read = (int32_t)digits_at(pid, digits, &faults);
	return faults;
}

/* Returns the next line, or NULL. */
static inline const char *read_fields(const char *prev, struct event *event)
{
	uint64_t marks = marks_in(prev, 4 * VECTOR);
	const char *prev_pid = after_mark(prev, &marks);
	const char *prev_priority = after_mark(prev, &marks);
	const char *state = after_mark(prev, &marks);
	const char *next = state + strlen("R ==> next_comm=") + (state[1] == '+');

	marks = marks_in(next, 3 * VECTOR);

	const char *next_pid = after_mark(next, &marks);
	const char *next_priority = after_mark(next, &marks);
	const char *end = after_mark(next, &marks);

	if (DIFFERS(prev_pid, " prev_pid=") | DIFFERS(prev_priority, " prev_prio=") |
	    DIFFERS(state, " prev_state=") | DIFFERS(next, " ==> next_comm=") |
	    DIFFERS(next_pid, " next_pid=") | DIFFERS(next_priority, " next_prio=") |
	    read_side(prev, prev_pid, prev_priority, &event->prev_name, &event->pid) |
	    read_side(next, next_pid, next_priority, &event->next_name, &event->next_pid) |
	    (uint64_t)(state - prev) / (4 * VECTOR) | (uint64_t)(end - next) / (4 * VECTOR) |
	    (uint64_t)(end[-1] != '\n') | (uint64_t)(*state < 'A'))
		return NULL;
	event->kind = EVENT_SWITCH;
	event->in_interrupt = false;
	state_from_letter(*state, event);
	return end;
}

size_t usual_read(const struct usual_line *usual, struct line_parser *parser, char **next,
		  struct event *events, size_t room)
{
	const char *line = *next;
	struct event *event = events;

	if (!usual->name_column || usual->cpu_column != parser->cpu_column + 1)
		return 0;
	for (const char *end; event < events + room && has_usual_columns(usual, line); event++) {
		const uint8_t *cpu = (const uint8_t *)line + usual->cpu_column;
		uint64_t checked = 0;

		event->tgid = 0;
		if (usual->has_tgid)
			columns_task(parser, line, event);
		if (!(end = read_fields(line + usual->name_column, event)))
			break;
		event->cpu = 100U * cpu[0] + 10U * cpu[1] + cpu[2] - 111U * '0';
		event->time_ns = usual->fixed_ns +
				 usual->ns_per_digit * digits_at(line + usual->digits_column,
								 usual->digits, &checked);
		line = end;
	}
	*next = (char *)line;
	return (size_t)(event - events);
}

#else

size_t usual_read(const struct usual_line *usual G_GNUC_UNUSED,
		  struct line_parser *parser G_GNUC_UNUSED, char **next G_GNUC_UNUSED,
		  struct event *events G_GNUC_UNUSED, size_t room G_GNUC_UNUSED)
{
	return 0;
}

#endif
