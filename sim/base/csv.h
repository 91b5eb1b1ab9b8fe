/*
 * CSV, as in RFC 4180. Each field that is written ends in a comma, which the end of the line
 * replaces.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Any bytes, made printable, and never a spreadsheet formula. */
void csv_text(GString *out, const char *bytes);

/* An empty field unless `known`. */
void csv_count_if(GString *out, bool known, uint64_t value);
void csv_number_if(GString *out, bool known, double value);

void csv_end_line(GString *out);

/* An array with a GStrv for each row. Fields lose the spaces at their ends. */
GPtrArray *csv_read(const char *text, char separator);
