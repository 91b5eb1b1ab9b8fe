#include "sim/trace/text/html.h"

#include "sim/trace/text/scan.h"

bool html_is_page(const char *head)
{
	return g_regex_match_simple("^(\\xef\\xbb\\xbf)?\\s*<(!doctype|html)\\b", head,
				    G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

char *html_trace_line(enum html_place *place, const char *line, char *end)
{
	static const char continuation[] = "\\n\\";
	const char *text = scan_spaces(line);

	if (*place == HTML_OUTSIDE) {
		if (STARTS_WITH(text, "<script class=\"trace-data\""))
			*place = HTML_IN_ELEMENT;
		else if (STARTS_WITH(text, "var linuxPerfData = \"\\"))
			*place = HTML_IN_STRING;
		return NULL;
	}
	if (STARTS_WITH(text, "</script>")) {
		*place = HTML_OUTSIDE;
		return NULL;
	}
	if (*place == HTML_IN_ELEMENT)
		return end;
	end -= end > line && end[-1] == '\r';
	if ((size_t)(end - line) >= strlen(continuation) &&
	    STARTS_WITH(end - strlen(continuation), continuation))
		end -= strlen(continuation);
	*end = '\n';
	return end;
}
