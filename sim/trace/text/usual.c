#include "sim/trace/text/usual.h"

#include "sim/trace/text/scan.h"

#define BEFORE_NAME ": sched_switch: prev_comm="

enum {
	NAME_COLUMNS = NAME_SIZE + 1, /* with the dash */
	CPU_DIGITS = 3,
	VECTOR = 16,
	WORD = 8,
	FURTHEST_MARK = 61,
};

static void allow(struct usual_line *usual, size_t from, size_t to, uint8_t least, uint8_t most)
{
	memset(usual->least + from, least, to - from);
	memset(usual->span + from, most - least, to - from);
}

/* The `count` bytes at `at`, from 1 to 8, ready for scan_sum_digits(). */
static inline uint64_t digits_at(const char *at, size_t count)
{
	return (scan_word(at) ^ (EACH_BYTE * '0')) << (64 - 8 * count) % 64;
}

static inline uint64_t varying_ns(const struct usual_line *usual, const char *line)
{
	return usual->ns_per_digit *
	       scan_sum_digits(digits_at(line + usual->digits_column, usual->digits));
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
	usual->fixed_ns = event->time_ns - varying_ns(usual, line);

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

static inline bool is_zero(__m128i bytes)
{
	return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) == UINT16_MAX;
}

static inline bool has_usual_columns(const struct usual_line *usual, const char *line)
{
	__m128i excess = _mm_setzero_si128();

	for (size_t i = 0; i < USUAL_COLUMNS; i += VECTOR) {
		const __m128i above =
			_mm_sub_epi8(vector_at(line + i), vector_at(usual->least + i));

		excess = _mm_or_si128(excess, _mm_subs_epu8(above, vector_at(usual->span + i)));
	}
	return is_zero(excess) && *line != '#';
}

/*
 * A bit for each byte that is an equals sign, a newline or below, or no ASCII. The top three are
 * always set, so that three can be taken; a name and two numbers never reach that far.
 */
static inline uint64_t marks_in(const char *at, size_t size)
{
	uint64_t marks = UINT64_MAX << FURTHEST_MARK;

	for (size_t i = 0; i < size; i += VECTOR) {
		const __m128i bytes = vector_at(at + i);

		marks |= (uint64_t)(uint32_t)_mm_movemask_epi8(
				 _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('=')),
					      _mm_cmpgt_epi8(_mm_set1_epi8('\n' + 1), bytes)))
			 << i;
	}
	return marks;
}

/* Returns what follows the first mark, and drops that. */
static inline const char *after_mark(const char *at, uint64_t *marks)
{
	const char *after = at + (uint32_t)__builtin_ctzll(*marks) + 1;

	*marks &= *marks - 1;
	return after;
}

/* Not zero unless `key` ends just before `end`. */
#define DIFFERENCE(end, key)                                                                  \
	_mm_slli_si128(vector_at((end)-strlen(key)) ^ vector_at((const char[VECTOR]){ key }), \
		       VECTOR - (sizeof(key) - 1))

/* "NAME SIDE_pid=PID SIDE_prio=" */
struct side {
	const char *name;
	const char *pid;
	const char *priority;
	const char *rest; /* what follows the next mark */
	size_t name_length;
	size_t digits;
};

static inline struct side side_at(const char *name, size_t most)
{
	uint64_t marks = marks_in(name, most);
	struct side side = { .name = name };

	side.pid = after_mark(name, &marks);
	side.priority = after_mark(name, &marks);
	side.rest = after_mark(name, &marks);
	side.name_length = (size_t)(side.pid - name) - strlen(" prev_pid=");
	side.digits = (size_t)(side.priority - side.pid) - strlen(" prev_prio=");
	return side;
}

static inline bool has_usual_lengths(struct side side)
{
	return side.name_length < NAME_SIZE && side.digits - 1 < WORD &&
	       side.rest - side.name <= FURTHEST_MARK;
}

/* As scan_sum_digits(), for two numbers at once. */
static inline uint64_t sum_both(__m128i digits)
{
	const __m128i twos =
		_mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(1 + (10 << 8))), 8);
	const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(100 + (1 << 16)));

	return (uint64_t)_mm_madd_epi16(_mm_packs_epi32(fours, fours),
					_mm_set1_epi32(10000 + (1 << 16)))[0];
}

/* Returns the next line, or NULL. */
static inline const char *read_fields(const char *at, struct event *event)
{
	const struct side prev = side_at(at, 4 * VECTOR);
	const char *state = prev.rest;
	const struct side next =
		side_at(state + strlen("R ==> next_comm=") + (state[1] == '+'), 3 * VECTOR);
	const __m128i digits = _mm_set_epi64x((int64_t)digits_at(next.pid, next.digits),
					      (int64_t)digits_at(prev.pid, prev.digits));

	if (!has_usual_lengths(prev) || !has_usual_lengths(next) || next.rest[-1] != '\n' ||
	    *state < 'A' ||
	    !is_zero(DIFFERENCE(prev.pid, " prev_pid=") | DIFFERENCE(prev.priority, " prev_prio=") |
		     DIFFERENCE(state, " prev_state=") | DIFFERENCE(next.name, " ==> next_comm=") |
		     DIFFERENCE(next.pid, " next_pid=") | DIFFERENCE(next.priority, " next_prio=") |
		     _mm_subs_epu8(digits, _mm_set1_epi8(9))))
		return NULL;

	const uint64_t pids = sum_both(digits);

	event->kind = EVENT_SWITCH;
	event->in_interrupt = false;
	event->pid = (int32_t)(uint32_t)pids;
	event->next_pid = (int32_t)(pids >> 32);
	name_cut(&event->prev_name, prev.name, prev.name_length);
	name_cut(&event->next_name, next.name, next.name_length);
	state_from_letter(*state, event);
	return next.rest;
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

		event->tgid = 0;
		if (usual->has_tgid)
			columns_task(parser, line, event);
		if (!(end = read_fields(line + usual->name_column, event)))
			break;
		event->cpu = 100U * cpu[0] + 10U * cpu[1] + cpu[2] - 111U * '0';
		event->time_ns = usual->fixed_ns + varying_ns(usual, line);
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
