/* Builds a student's plug-in, and has this very program judge it, all in confinement. */
#include <glib/gstdio.h>
#include <string.h>

#include "sim/base/confinement.h"
#include "sim/explain/lab/grade.h"

/*
 * Its arguments are the folder, the program and the schedule. The first line that it prints says
 * how far it came.
 */
static const char script[] = "cd \"$1\" && ulimit -f 100000\n"
			     "timeout 60 cc -shared -fPIC -O1 -I. mine.c -o mine.so 2> log || { "
			     "echo build; grep -m1 error log; exit 0; }\n"
			     "timeout 120 \"$2\" verify --policy ./mine.so --baseline tight "
			     "--threads 3 --format csv > found 2> log\n"
			     "case $? in\n"
			     "0) grep -q 'has no new violation' log || { echo run; echo 'it ended "
			     "the program'; exit 0; } ;;\n"
			     "1) echo violation; sed -n "
			     "'2s/^\\([^,]*,\\)\\{4\\}\"\\([^\"]*\\)\".*/\\2/p' found; exit 0 ;;\n"
			     "124) echo run; echo it took over two minutes; exit 0 ;;\n"
			     "*) echo run; tail -n 1 log; exit 0 ;;\n"
			     "esac\n"
			     "echo verified\n"
			     "timeout 60 \"$2\" explain --policy ./mine.so --format json \"$3\" | "
			     "grep -c '\"ibpb\": true'; exit 0\n";

/* A name may stand before the code, and a greeting after its last brace. */
static char *source_of(const struct sheet *sheet)
{
	g_autoptr(GRegex) code = g_regex_new("^ *(/[*/]|#include).*\\} *;?",
					     G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(code, sheet->content, 0, &match) ? g_match_info_fetch(match, 0)
							      : g_strdup(sheet->content);
}

static bool put(const char *folder, const char *name, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	return (g_mkdir_with_parents(parent, 0700) == 0 || fail_errno(error, "make", parent)) &&
	       g_file_set_contents(path, text, -1, error);
}

static void judge(struct grade *grade, const struct exercise *exercise, char *output)
{
	g_auto(GStrv) lines = g_strsplit(g_strstrip(output), "\n", 2);
	const char *stage = lines[0] ? lines[0] : "";
	const char *detail = lines[0] && lines[1] ? lines[1] : "";
	const guint64 barriers = g_ascii_strtoull(detail, NULL, 10);

	if (g_str_equal(stage, "violation")) {
		grade->verdicts[0] = grade->verdicts[1] = ANSWER_WRONG;
		grade->remarks[0] = g_strconcat("verify finds one: ", detail, NULL);
		grade->remarks[1] =
			g_strdup("barriers count only for a policy that has no violation");
	} else if (g_str_equal(stage, "verified") && barriers) {
		grade->verdicts[0] = ANSWER_RIGHT;
		grade->verdicts[1] = barriers <= exercise->budget ? ANSWER_RIGHT : ANSWER_WRONG;
		grade->remarks[1] = g_strdup_printf("it has %s", detail);
	} else {
		grade->verdicts[0] = grade->verdicts[1] = ANSWER_UNREADABLE;
		grade->remarks[0] = g_strdup_printf(
			"it does not %s: %.200s",
			g_str_equal(stage, "build") ? "compile" : "run to the end", detail);
	}
}

bool grade_plugin(struct grade *grade, const struct sheet *sheet, const struct exercise *exercise,
		  const struct workshop *workshop, GError **error)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", error);
	g_autofree char *folder = program ? g_dir_make_tmp("ibpbsim-lab-XXXXXX", error) : NULL;
	g_autofree char *source = source_of(sheet);
	g_autofree char *output = NULL;

	if (!folder)
		return false;

	const struct view view = { workshop->is_confined, (const char *[]){ program, NULL },
				   folder };

	if (put(folder, "mine.c", source, error) &&
	    put(folder, "ibpbsim/policy.h", workshop->header, error))
		output = confined_output(&view,
					 (const char *[]){ "sh", "-c", script, "sh", folder,
							   program, exercise->sequence, NULL },
					 NULL, error);
	if (output)
		judge(grade, exercise, output);
	g_spawn_sync(NULL, (char *[]){ (char *)"rm", (char *)"-rf", folder, NULL }, NULL,
		     G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
	return output != NULL;
}
