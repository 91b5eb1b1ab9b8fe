#include "sim/trace/text/html.h"

#include "sim/trace/text/scan.h"

bool html_is_page(const char *head)
{
	return g_regex_match_simple("^(\\xef\\xbb\\xbf)?\\s*<(!--|!doctype|html|head|body|meta|"
				    "script)(?![^\\n]* \\d+\\.\\d+: )",
				    head, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static char *find(const char *at, const char *end, const char *text)
{
	while ((at = scan_for(at, end, *text)) &&
	       ((size_t)(end - at) < strlen(text) || memcmp(at, text, strlen(text)) != 0))
		at++;
	return (char *)at;
}

/* Returns what follows the next script's tag, or NULL. */
static const char *open_script(struct html_page *page, const char *at, const char *end)
{
	const char *tag = find(at, end, "<script");
	const char *closing = tag ? find(tag, end, ">") : NULL;

	page->has_ended |= find(at, end, "</html>") != NULL;
	if (!tag)
		return NULL;
	page->has_ended = false;
	page->place =
		find(tag, closing ? closing : end, "trace-data") ? HTML_IN_ELEMENT : HTML_IN_SCRIPT;
	return closing ? closing + 1 : end;
}

/* Each line of the string ends in an escaped newline and a backslash, but for the last. */
static bool string_line(struct html_page *page, const char *line, char **end)
{
	static const char continuation[] = "\\n\\";
	char *stop = *end - (*end > line && (*end)[-1] == '\r');

	if (stop == line || stop[-1] != '\\') {
		page->place = HTML_IN_SCRIPT;
		return false;
	}
	*end = stop - ((size_t)(stop - line) >= strlen(continuation) &&
				       STARTS_WITH(stop - strlen(continuation), continuation)
			       ? strlen(continuation)
			       : 1);
	**end = '\n';
	return true;
}

bool html_trace_line(struct html_page *page, const char **line, char **end)
{
	const char *at = *line;
	char *stop = NULL;

	if (page->place == HTML_IN_STRING && string_line(page, *line, end))
		return true;
	while (page->place != HTML_OUTSIDE || (at = open_script(page, at, *end))) {
		char *closing = find(at, *end, "</script>");

		if (page->place == HTML_IN_ELEMENT && !stop) {
			*line = at;
			stop = closing ? closing : *end;
		}
		if (!closing) {
			const char *text = scan_spaces(at);

			if (page->place == HTML_IN_SCRIPT &&
			    STARTS_WITH(text, "var linuxPerfData = \"\\"))
				page->place = HTML_IN_STRING;
			break;
		}
		page->place = HTML_OUTSIDE;
		at = closing + 1;
	}
	if (stop) {
		*end = stop;
		*stop = '\n';
	}
	return stop != NULL;
}
