/* Patches as they arrive. */
#include "kernel-ref/review/build/patchset.h"
#include "sim/setup/request.h"
#include "tests/support/command.h"

#define DIFF "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"
#define MAIL(subject, body) \
	"From x Mon Sep 17 00:00:00 2001\nSubject: " subject "\n\nWhy.\n---\n" body "\n"

/* The subjects, then the notes, with a bar between them; or the error. */
static const char *read_as(const char *operand)
{
	g_autoptr(GError) error = NULL;
	struct patchset series;
	const char *text = "";

	if (!patchset_read(&series, scratch_path("."), WORDS(operand), &error))
		text = formatted("%s", error->message);
	for (guint i = 0; !error && i < series.patches->len; i++)
		text = formatted("%s%s|", text,
				 ((struct patch *)series.patches->pdata[i])->subject);
	for (guint i = 0; !error && i < series.notes->len; i++)
		text = formatted("%s%s|", text, (char *)series.notes->pdata[i]);
	if (!error && series.prelude->len)
		text = formatted("%sprelude", text);
	patchset_clear(&series);
	return text;
}

Test(patchset, a_thread_gives_its_newest_version_in_order_and_without_replies)
{
	const char *thread = MAIL("[PATCH 1/1] Old", DIFF) MAIL("[PATCH v2 0/3] Cover", DIFF)
		MAIL("[PATCH v2 3/3] Third", DIFF) MAIL("Re: [PATCH v2 3/3] Third", DIFF)
			MAIL("[RFC PATCH v2 1/3] First", DIFF)
				MAIL("[RFC PATCH v2 1/3] First", DIFF);
	const char *text = read_as(scratch_file("mbox", thread));

	cr_expect(g_str_has_prefix(text, "First|Third|Only v2"), "%s", text);
	expect_part(text, "1 is absent (2/3)");
	expect_part(text, "diff in a reply is left out");
	cr_expect_str_eq(read_as(scratch_file("dos", replaced(thread, "\n", "\r\n"))), text);
}

Test(patchset, what_holds_no_patch_is_refused_with_the_cause)
{
	expect_part(read_as(scratch_file("reply", MAIL("Re: [PATCH] A", DIFF))), "only in a reply");
	expect_part(read_as(scratch_file("prose", "Hello.\n")), "holds no unified diff");
	expect_part(read_as(scratch_bytes("packed", "\x1f\x8b\0", 3)), "unpack it first");
	expect_part(read_as("absent"), "read the patch");
	expect_part(read_as("a..b"), "no range of commits");
}

Test(patchset, a_range_gives_its_commits_and_the_way_back_to_their_start)
{
	succeeding(shell(
		"git init -q .; for n in 1 2 3; do echo $n > f; git add f; "
		"git -c user.name=n -c user.email=n@example.org commit -qm \"Step $n\"; done"));
	cr_expect_str_eq(read_as("HEAD~2..HEAD"), "Step 2|Step 3|prelude");
	expect_part(read_as("HEAD..HEAD"), "changes nothing");
}

Test(patchset, review_refuses_to_run_a_patch_that_it_cannot_confine)
{
	const struct run run = shell("mkdir -p bin t/arch/x86/{mm,kvm,kernel/cpu}; touch "
				     "t/{Makefile,arch/x86/{mm/tlb,kvm/x86,kernel/cpu/bugs}.c}; "
				     "ln -s $(command -v env ibpbsim) bin; XDG_CACHE_HOME=$PWD "
				     "PATH=$PWD/bin ibpbsim review --tree t %s",
				     scratch_file("patch", DIFF));

	cr_expect_eq(run.status, 2);
	expect_part(run.err, "--unconfined");
}
