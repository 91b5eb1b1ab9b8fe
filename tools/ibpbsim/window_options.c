#include "tools/ibpbsim/window_options.h"

void window_options_init(struct window_options *options)
{
	*options = (struct window_options){
		.entries = {
			OPTION_TEXT("from", &options->from, "SECONDS", "The window's first timestamp"),
			OPTION_TEXT("to", &options->to, "SECONDS", "Its last timestamp"),
			OPTION_TEXT("on-cpu", &options->cpu, "N", "Show this CPU only"),
		},
	};
}

bool window_options_given(const struct window_options *options)
{
	return options->from || options->to || options->cpu;
}

/* Seconds, as the trace prints them. A double would lose the last digits of a long uptime. */
static bool parse_time(const char *option, const char *text, uint64_t *ns, GError **error)
{
	enum {
		NS_DIGITS = 9
	};

	if (!text)
		return true;
	if (!g_regex_match_simple("^\\d{1,10}(\\.\\d{0,9})?$", text,
				  G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
		return fail(
			error,
			"--%s takes a timestamp of the trace in seconds, such as 38.6005, not '%s'",
			option, text);

	char *end;

	*ns = g_ascii_strtoull(text, &end, 10);
	end += *end == '.';
	for (uint32_t digit = 0; digit < NS_DIGITS; digit++)
		*ns = *ns * 10 + (*end ? (uint64_t)(*end++ - '0') : 0);
	return true;
}

bool window_options_read(const struct window_options *options, struct window *window,
			 GError **error)
{
	uint32_t cpu = 0;

	*window = (struct window){ .to_ns = UINT64_MAX };
	if (!parse_time("from", options->from, &window->from_ns, error) ||
	    !parse_time("to", options->to, &window->to_ns, error) ||
	    !cli_number("on-cpu", options->cpu, 0, MAX_CPUS - 1, &cpu, error))
		return false;
	window->cpu = options->cpu ? (int32_t)cpu : NO_CPU;
	return true;
}
