/* The accounting of changed lines, on small files whose coverage is given. */
#include "kernel-ref/review/lines/account.h"
#include "tests/support/command.h"

static bool finds_names(const void *is_used_elsewhere, const char *const *names)
{
	(void)names;
	return is_used_elsewhere;
}

static GPtrArray *edited(const char *path, const char *before, const char *after,
			 bool is_used_elsewhere)
{
	GPtrArray *edits = g_ptr_array_new_with_free_func((GDestroyNotify)edit_free);

	g_ptr_array_add(edits, edit_new(path, before, after, NULL));
	edits_settle(edits, &(struct name_finder){ finds_names, is_used_elsewhere ? path : NULL });
	return edits;
}

static bool is_inert(const char *before, const char *after, bool is_used_elsewhere)
{
	g_autoptr(GPtrArray) edits = edited("a.c", before, after, is_used_elsewhere);

	return edits_are_inert(edits);
}

/* `states` has one of coverage.sh's letters for each line of both versions, or a dot. */
static const char *first_reason(const char *path, const char *before, const char *after,
				const char *states)
{
	g_autoptr(GPtrArray) edits = edited(path, before, after, true);
	const char *lines = "";
	struct line_account account;

	for (int i = 0; states[i]; i++)
		if (states[i] != '.')
			lines = formatted("%s%c %d %s\n", lines, states[i], i + 1, path);

	const struct coverage coverage = { lines, "\nCONFIG_ON=y\n" };

	account_for(&account, edits, (struct coverage[]){ coverage, coverage });

	const char *reason =
		formatted("%s", account.reasons->len ? (char *)account.reasons->pdata[0] : "none");

	line_account_clear(&account);
	return reason;
}

#define FUNCTION(body) "void f(void)\n{\n" body "}\n"

Test(lines, comments_and_layout_are_no_change)
{
	cr_expect(is_inert(FUNCTION("g(1, 2); /* old */\n"), FUNCTION("// new\ng(1,\n  2);\n"),
			   true));
	cr_expect_not(is_inert(FUNCTION("g(\"/* a */\");\n"), FUNCTION("g(\"/* b */\");\n"), true));
	cr_expect_not(is_inert(FUNCTION("a = b & &c;\n"), FUNCTION("a = b && c;\n"), true));
	cr_expect_not(is_inert("#define F(x) x\n", "#define F (x) x\n", true));
	cr_expect_not(is_inert("#define F \\\n g();\n", "#define F\n g();\n", true));
}

Test(lines, a_name_is_renamed_only_if_it_is_replaced_in_all_of_its_scope)
{
	cr_expect(is_inert(FUNCTION("int a = 1;\ng(a, s->a);\n"),
			   FUNCTION("int b = 1;\ng(b, s->a);\n"), true));
	cr_expect(is_inert("static int a(void);\n" FUNCTION("a();\n"),
			   "static int b(void);\n" FUNCTION("b();\n"), true));
	cr_expect_not(
		is_inert(FUNCTION("int a, b;\ng(a);\n"), FUNCTION("int a, b;\ng(b);\n"), true));
	cr_expect_not(is_inert(FUNCTION("x = y * LOW;\n"), FUNCTION("x = y * HIGH;\n"), true));
	cr_expect_not(is_inert("static DEFINE_STATIC_KEY_TRUE(k);\n",
			       "static DEFINE_STATIC_KEY_FALSE(k);\n", true));
	/* Elsewhere there may be a weak function of the old name, which would take its place. */
	cr_expect_not(is_inert("void a(void)\n{\n}\n", "void b(void)\n{\n}\n", true));
	cr_expect(is_inert("void a(void)\n{\n}\n", "void b(void)\n{\n}\n", false));
}

Test(lines, a_line_is_checked_only_if_it_has_run_in_every_way)
{
	static const struct {
		const char *before, *after, *states, *reason;
	} cases[] = {
		{ FUNCTION("g(1);\n"), FUNCTION("g(2);\n"), "R.R", "none" },
		{ FUNCTION("g(1);\n"), FUNCTION("g(2);\n"), "R.N", "a.c:3: did not run" },
		{ FUNCTION("g(1);\n"), FUNCTION("g(2);\n"), "", "does not run this file" },
		{ FUNCTION("g();\nh();\n"), FUNCTION("g();\n"), "R.RN",
		  "a.c:4: (removed) did not run" },
		{ FUNCTION("if (a)\ng();\n"), FUNCTION("if (a && b)\ng();\n"), "R.OR",
		  "only one way" },
		{ FUNCTION("int a = 1;\ng(a);\n"), FUNCTION("int a = 2;\ng(a);\n"), "R..R",
		  "none" },
		{ FUNCTION("g();\n#ifdef X\nh(1);\n#endif\ng();\n"),
		  FUNCTION("g();\n#ifdef X\nh(2);\n#endif\ng();\n"), "R.R...R", "has no code" },
		{ FUNCTION("g();\n"), FUNCTION("g();\nif (IS_ENABLED(CONFIG_OFF))\nreturn;\n"),
		  "R.R", "CONFIG_OFF, which is off" },
		{ FUNCTION("g();\n"), FUNCTION("#ifdef CONFIG_ON\ng();\n#endif\n"), "R.RR",
		  "which configurations" },
		{ FUNCTION("switch (a) {\ncase 1:\ng();\n}\n"),
		  FUNCTION("switch (a) {\ncase 1:\ncase 2:\ng();\n}\n"), "R.RRRR", "other cases" },
		{ FUNCTION("g();\nbarrier_nospec();\n"), FUNCTION("g();\n"), "R.RR",
		  "removes a fence" },
		{ "int t[] = {\n1,\n2,\n};\n", "int t[] = {\n1,\n};\n", "", "changes data" },
		{ FUNCTION("g();\n"), FUNCTION("g();\nSET_OR_WARN(a);\n"), "R.RO", "none" },
		{ "", "#define SKIP if (a) return\n", "", "changes a macro" },
		{ "int a = 1;\n", "int a = 0;\n", "", "changes data" },
		{ "early_param(\"a\", f);\n", "", "", "changes data" },
		{ "#define LOOPS 32\n", "#define LOOPS 2\n", "", "changes a macro" },
		{ "struct s {\nint a;\n};\n",
		  "#define NEW 1\nstruct s {\nint a;\nint b;\n};\nint g(void);\n", "", "none" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_part(first_reason("a.c", cases[i].before, cases[i].after, cases[i].states),
			    cases[i].reason);
}

Test(lines, only_documents_help_and_new_options_are_harmless_outside_code)
{
	const char *option = "config A\n\tbool\n\tdefault y\n\thelp\n\t  Old.\n";

	expect_part(first_reason("Documentation/a.txt", "a\n", "b\n", ""), "none");
	expect_part(first_reason("Kconfig", option, replaced(option, "Old", "default n"), ""),
		    "none");
	expect_part(first_reason("Kconfig", option, formatted("%sconfig B\n\tbool\n", option), ""),
		    "none");
	expect_part(first_reason("Kconfig", option, replaced(option, "default y", "default n"), ""),
		    "Kconfig:3: changes the configuration");
	expect_part(first_reason("Makefile", "obj-y += a.o b.o\n", "obj-y += a.o\n", ""),
		    "changes the build");
	expect_part(first_reason("arch/x86/a.tbl", "a\n", "b\n", ""), "does not run this file");
}
