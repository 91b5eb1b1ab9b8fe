/* Finds the trace in a systrace page, among megabytes of script that may look like one. */
#pragma once

#include <stdbool.h>

enum html_place {
	HTML_OUTSIDE,
	HTML_IN_ELEMENT, /* <script class="trace-data"> */
	HTML_IN_STRING,	 /* var linuxPerfData = "\ */
};

bool html_is_page(const char *head);

/* Returns where the line's trace text ends, with a newline put there; or NULL if it has none. */
char *html_trace_line(enum html_place *place, const char *line, char *end);
