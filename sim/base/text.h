/* Turning bytes and numbers into text for people. Returned strings are the caller's to free. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Valid UTF-8 that cannot steer a terminal: other bytes become \xNN. */
char *text_printable(const char *bytes);

/* A printable line that makes a shell run ibpbsim with these arguments. */
char *text_command(char *const *arguments);

void text_append_word(GString *line, const char *word);

/* Adds a text to an array that frees its items, unless it is there already or NULL. Takes it. */
void texts_add_once(GPtrArray *texts, char *text);

/* "a, b and c", of items that end with NULL. */
char *text_list(const char *const *items);

/*
 * The letters, digits and plus signs alone, in lower case. Texts that differ only in punctuation,
 * spacing or line breaks squeeze to the same.
 */
char *text_squeezed(const char *text);

/* 1234567 as "1,234,567". */
char *text_count(uint64_t count);

/* "1 switch", "2 switches". */
char *text_quantity(uint64_t count, const char *one, const char *many);

/* A system call's result: a number, or an errno's name. */
char *text_result(int32_t result);

/* Three significant digits and a unit, from ns to s. */
char *text_duration(double ns);

/* How many columns of a terminal a printable text takes. */
size_t text_width(const char *text);

/*
 * Appends a printable paragraph, broken at spaces to fit `width`. A word is broken only if it is
 * wider than a line. Later lines line up under the first.
 */
void text_append_wrapped(GString *out, const char *lead, const char *text, size_t width);
