/*
 * Scanning a line of text without a branch for each byte: fields vary in length at random, and
 * a mispredicted branch costs more than reading the rest of the line.
 *
 * These functions read ahead, so SCAN_PADDING bytes must be readable after the line's newline.
 */
#pragma once

#include <glib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "sim/trace/event.h"

enum {
	SCAN_PADDING = 256
};

#define STARTS_WITH(at, literal) (memcmp((at), (literal), sizeof(literal) - 1) == 0)

/* Steps over `literal` if it stands at the pointer `at`. */
#define SKIP(at, literal) (STARTS_WITH((at), (literal)) && ((at) += sizeof(literal) - 1, true))

static inline uint64_t scan_word(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return GUINT64_FROM_LE(word);
}

#define EACH_BYTE (UINT64_MAX / 0xff)

/* Of a word with a digit's value in each byte. Adds up neighbours: in twos, fours and eights. */
static inline uint64_t scan_sum_digits(uint64_t word)
{
	word = word * (1 + (10 << 8)) >> 8 & 0x00ff00ff00ff00ff;
	word = word * (1 + (100 << 16)) >> 16 & 0x0000ffff0000ffff;
	return word * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* Reads up to eight digits, and returns how many. */
static inline uint32_t scan_digits(const char *at, uint64_t *value)
{
	const uint64_t word = scan_word(at) ^ (EACH_BYTE * '0');
	const uint64_t others = ((word + EACH_BYTE * (0x80 - 10)) | word) & (EACH_BYTE * 0x80);
	const uint32_t count = others ? (uint32_t)__builtin_ctzll(others) / 8 : 8;

	*value = scan_sum_digits(count ? word << (64 - 8 * count) : 0);
	return count;
}

/* Returns the end of a decimal number, or NULL if there is none or it is too long. */
static inline const char *scan_number(const char *at, uint64_t *value)
{
	enum {
		MAX_DIGITS = 19
	};
	uint32_t count = scan_digits(at, value);

	for (; count >= 8 && count <= MAX_DIGITS && g_ascii_isdigit(at[count]); count++)
		*value = *value * 10 + (uint64_t)(at[count] - '0');
	return count && count <= MAX_DIGITS ? at + count : NULL;
}

static inline const char *scan_pid(const char *at, int32_t *pid)
{
	uint64_t value;

	at = scan_number(at, &value);
	*pid = (int32_t)(value & INT32_MAX);
	return value <= INT32_MAX ? at : NULL;
}

/* Takes as much as the kernel would keep of the name that ends before `end`. */
static inline void scan_name(const char *at, const char *end, struct name *name)
{
	name_cut(name, at, (size_t)(end - at));
}

/* The first `byte` before `end`, or NULL. */
static inline const char *scan_for(const char *at, const char *end, char byte)
{
#ifdef __SSE2__
	/*
	 * Most searches end within a few bytes, where a call to memchr() costs more than they do.
	 */
	const uint32_t found = (uint32_t)_mm_movemask_epi8(
		_mm_cmpeq_epi8(_mm_loadu_si128((const void *)at), _mm_set1_epi8(byte)));

	if (found) {
		at += __builtin_ctz(found);
		return at < end ? at : NULL;
	}
#endif
	return at < end ? memchr(at, byte, (size_t)(end - at)) : NULL;
}

/* The newline ends it, if nothing does before. */
static inline const char *scan_spaces(const char *at)
{
#ifdef __SSE2__
	for (;; at += sizeof(__m128i)) {
		const uint32_t others =
			0xffff ^ (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(
					 _mm_loadu_si128((const void *)at), _mm_set1_epi8(' ')));

		if (others)
			return at + __builtin_ctz(others);
	}
#else
	while (*at == ' ')
		at++;
	return at;
#endif
}
