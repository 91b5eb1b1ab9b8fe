/* Finds the trace in a systrace page, among megabytes of script that may look like one. */
#pragma once

#include <stdbool.h>

struct html_page {
	enum {
		HTML_OUTSIDE,
		HTML_IN_SCRIPT,
		HTML_IN_ELEMENT, /* <script class="trace-data"> */
		HTML_IN_STRING,	 /* var linuxPerfData = "\ */
	} place;
	bool has_ended;
};

bool html_is_page(const char *head);

/* Narrows a line to its trace text and puts a newline after that. Returns false if it has none. */
bool html_trace_line(struct html_page *page, const char **line, char **end);
