/* The sheet that a student is given. It is a file, so it has the same width on every terminal. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/explain/lab/kinds.h"
#include "sim/explain/lab/lab_report.h"

enum {
	SHEET_WIDTH = 78
};

/* Each line of the comment begins with `lead`. */
static void comment(GString *out, const char *lead, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void comment(GString *out, const char *lead, const char *format, ...)
{
	g_autoptr(GString) wrapped = g_string_new(NULL);
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	text_append_wrapped(wrapped, "", text, SHEET_WIDTH - strlen(lead));

	g_auto(GStrv) lines = g_strsplit(wrapped->str, "\n", -1);

	for (char **line = lines; line[1]; line++) {
		g_autofree char *whole = g_strconcat(lead, *line, NULL);

		g_string_append_printf(out, "%s\n", g_strchomp(whole));
	}
}

static void write_cast(const struct exercise *exercise, GString *out)
{
	g_string_append(out, "#\n");
	for (uint32_t process = 0; process < EXERCISE_PROCESSES; process++) {
		const int letter = 'A' + (int)process;

		const char *role = role_in_words(exercise->roles[process]);

		if (letter == exercise->threaded)
			g_string_append_printf(
				out,
				"#   Process %c is %s,\n#     and has the threads %c0 and %c1.\n",
				letter, role, letter, letter);
		else
			g_string_append_printf(out,
					       "#   Process %c is %s, and has the thread %c0.\n",
					       letter, role, letter);
	}
	g_string_append(out, "#\n");
}

static void write_task(const struct exercise *exercise, GString *out)
{
	const struct ibpb_policy *policy = exercise->request.boot(exercise->request.policy).policy;

	if (exercise->request.kind == EXERCISE_BARRIERS) {
		g_string_append_printf(out, "# One CPU runs Linux under the policy %s:\n",
				       policy->name);
		comment(out, "# ", "%s.", policy->summary);
		write_cast(exercise, out);
		comment(out, "# ",
			"%c0 has just been switched in. Does the kernel issue an IBPB at each "
			"step?",
			exercise->threaded);
	} else if (exercise->request.kind == EXERCISE_EXPOSED) {
		comment(out, "# ",
			"Whatever runs on a CPU trains its branch predictor, and a barrier clears "
			"that training. A sandbox must train no other process, and no other "
			"process must train a protected one. A process is exposed if it runs on "
			"training that breaks one of those two rules.");
		write_cast(exercise, out);
		comment(out, "# ",
			"A0 runs at the start, and nothing has run before it. After each step, is "
			"the process that now runs exposed?");
	} else {
		comment(out, "# ",
			"Each of these policies has a gap. Find a sequence of steps on one CPU "
			"that shows it: the process that is named must be exposed at the last "
			"step, and not before. The last step must be of the kind that is named.");
		comment(out, "# ", "%s", "");
		comment(out, "# ",
			"A sequence starts with the plain thread A0 running. It may begin by "
			"declaring processes, such as B=plain or B=flagged. Among the steps are "
			">B0 (a switch), thread, fork, exec, DISABLE, ENABLE and mode=sandbox. Try "
			"yours as in:");
		g_string_append(out, "#   ibpbsim explain --policy prctl 'B=flagged, >B0, >A0'\n");
	}
}

static void write_names(const struct exercise *exercise, const char *lead, const char *id,
			const char *code, GString *out)
{
	if (id)
		g_string_append_printf(out, "%sid = %s\n%scode = %s\n", lead, id, lead, code);
	else
		g_string_append_printf(out, "%sseed = %s\n", lead, exercise->seed);
	if (exercise->request.kind == EXERCISE_BARRIERS)
		g_string_append_printf(out, "%spolicy = %s\n", lead, exercise->request.policy);
	else
		g_string_append_printf(out, "%sexercise = %s\n", lead,
				       exercise_names[exercise->request.kind]);
}

static const char first_plugin[] =
	"#include <ibpbsim/policy.h>\n"
	"\n"
	"/*\n"
	" * This runs whenever a thread is about to run in user mode: after a switch,\n"
	" * an exec or a request for protection. call->mm is the thread's address\n"
	" * space. cpu->last_mm and cpu->last_bits are yours to keep state in; never\n"
	" * use static variables. As it stands, it looks at the incoming thread alone.\n"
	" */\n"
	"static void enter(struct ibpb_call *call)\n"
	"{\n"
	"    struct ibpb_cpu *cpu = call->cpu;\n"
	"    const bool is_flagged = call->thread->tif & IBPB_SPEC_IB;\n"
	"\n"
	"    call->barrier = is_flagged && cpu->last_mm != call->mm;\n"
	"    call->reason = call->barrier ? \"a flagged process comes in\" : \"no need\";\n"
	"    cpu->last_mm = call->mm;\n"
	"}\n"
	"\n"
	"const struct ibpb_policy ibpb_plugin = {\n"
	"    .abi = IBPB_POLICY_ABI,\n"
	"    .name = \"mine\",\n"
	"    .summary = \"my own rule\",\n"
	"    .enter = enter,\n"
	"};\n";

static void write_plugin(const struct exercise *exercise, const char *id, const char *code,
			 GString *out)
{
	g_string_append(out, "/*\n");
	comment(out, " * ",
		"This sheet is a policy in C. Change it so that it leaves nobody exposed (1 mark), "
		"and also issues at most %u barriers on the sequence below (2 marks). Build and "
		"try it with these commands, where FILE is this sheet:",
		exercise->budget);
	g_string_append(out, " *\n"
			     " *   cc -shared -fPIC -x c FILE -o mine.so\n"
			     " *   ibpbsim verify --policy ./mine.so --baseline tight --threads 3\n"
			     " *   ibpbsim explain --policy ./mine.so 'SEQUENCE'\n *\n"
			     " * The sequence is:\n");
	comment(out, " *   ", "%s", exercise->sequence);
	g_string_append(out, " *\n");
	write_names(exercise, " * ", id, code, out);
	g_string_append_printf(out, " */\n%s", first_plugin);
}

void lab_report_sheet(const struct exercise *exercise, const char *id, const char *code,
		      GString *out)
{
	size_t width = strlen("the CPU goes idle");

	if (exercise->request.kind == EXERCISE_PLUGIN) {
		write_plugin(exercise, id, code, out);
		return;
	}
	write_task(exercise, out);
	comment(out, "# ", "Write %s after each =, and then %s",
		takes_yes_or_no(exercise) ? "yes or no" : "a sequence",
		id ? "hand this file in under its present name." : "run: ibpbsim lab --grade FILE");
	write_names(exercise, "", id, code, g_string_append(out, "\n[exercise]\n"));
	g_string_append(out, "\n[answers]\n");
	for (uint32_t i = 0; i < exercise->count; i++)
		width = MAX(width, strlen(exercise->questions[i].text));
	for (uint32_t i = 0; i < exercise->count; i++)
		g_string_append_printf(out, "%2u. %-*s = \n", i + 1, (int)width,
				       exercise->questions[i].text);
}
