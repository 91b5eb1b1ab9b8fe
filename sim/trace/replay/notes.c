#include "sim/trace/replay/notes.h"

#include "sim/base/text.h"
#include "sim/trace/infer/labels.h"

void reach_extend(struct reach *reach, uint32_t row, bool barriers, bool roles)
{
	reach->barriers |= (rowset)barriers << row;
	reach->exposure |= (rowset)(barriers || roles) << row;
}

struct reaches reaches_of(const struct replay_request *request)
{
	const bool requests = !labels_give_roles(request->labels);
	const bool has_roles = threat_needs_roles(request->threat);
	const bool has_domains = request->domains && request->domains->len;
	const bool labels_judge =
		has_roles ? !requests : has_domains && request->threat == THREAT_DOMAINS;
	const bool roles = requests && has_roles;
	const bool seccomp_roles = roles && request->seccomp_opts_in;
	struct reaches reaches = { .opt_ins.is_of_flags = true,
				   .seccomp.is_of_flags = true,
				   .prctl_only.is_of_flags = true };

	for (uint32_t row = 0; row < request->row_count; row++) {
		const struct kernel *kernel = &request->rows[row].kernel;
		const bool floor = request->rows[row].is_floor;
		const bool opt_ins =
			floor ? roles : requests && ib_is_controllable(&kernel->config);
		const bool seccomp =
			floor ? seccomp_roles : requests && seccomp_flags_tasks(&kernel->config);

		reach_extend(&reaches.everything, row, true, true);
		reach_extend(&reaches.schedule, row,
			     floor || kernel->config.ibpb != IBPB_SCOPE_NONE, true);
		reach_extend(&reaches.flags, row,
			     floor ? has_roles : scope_is_opt_in(kernel->config.ibpb), has_roles);
		/*
		 * Of the built-in rules, those without a table may be the ones that read domains.
		 */
		reach_extend(&reaches.labels, row,
			     floor ? labels_judge
				   : (!requests && scope_is_opt_in(kernel->config.ibpb)) ||
					     (has_domains && !kernel->has_switch_cases),
			     labels_judge);
		reaches.minimal |= (rowset)(floor || kernel->is_minimal) << row;
		reach_extend(&reaches.opt_ins, row, opt_ins, roles);
		reach_extend(&reaches.seccomp, row, seccomp, seccomp_roles);
		reach_extend(&reaches.modes, row, opt_ins && (floor || kernel->policy->prctl),
			     roles);
		reach_extend(&reaches.recorded, row, request->rows[row].is_recorded, false);
		reach_extend(&reaches.prctl_only, row, opt_ins && !seccomp,
			     roles && !seccomp_roles);
	}
	return reaches;
}

void add_note(struct replay *replay, struct reach reach, enum accuracy accuracy, char *text)
{
	struct note note = { .text = text, .is_remark = accuracy == ACCURACY_EXACT };

	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		struct row_verdict *verdict = &replay->verdicts[row];

		if ((reach.barriers >> row & 1) && verdict->barriers < ACCURACY_UNKNOWN) {
			verdict->barriers = MAX(verdict->barriers, accuracy);
			note.barriers |= 1U << row;
		}
		if ((reach.exposure >> row & 1) && verdict->exposure < ACCURACY_UNKNOWN) {
			verdict->exposure = MAX(verdict->exposure, accuracy);
			note.exposure |= 1U << row;
		}
	}
	if (!note.is_remark) {
		replay->unbounded |= reach.barriers & ~reach.bounded;
		replay->flags_in_doubt |= reach.is_of_flags ? reach.barriers : 0;
	}
	if (note.barriers | note.exposure)
		g_array_append_val(replay->notes, note);
	else
		g_free(text);
}

void assume(struct replay *replay, bool needed, struct reach reach, const char *text)
{
	if (needed)
		add_note(replay, reach, ACCURACY_ESTIMATED, g_strdup(text));
}

void note_remark(struct replay *replay, bool needed, struct reach reach, const char *text)
{
	if (needed)
		add_note(replay, reach, ACCURACY_EXACT, g_strdup(text));
}

void assume_times(struct replay *replay, uint64_t times, struct reach reach, const char *what,
		  const char *consequence)
{
	g_autofree char *count = text_count(times);

	if (times)
		add_note(replay, reach, ACCURACY_ESTIMATED,
			 g_strdup_printf("%s: %s. %s", what, count, consequence));
}
