#include "kernel-ref/review/real_kernel.h"

#include <string.h>

#include "kernel-ref/review/real_machine.h"
#include "sim/core/engine.h"

/*
 * Resets a CPU. Blob 0 is the state of one that has just booted. If its past is unknown, it is then
 * made to run some plain task.
 */
static void restart(const struct kernel *kernel, const struct step *step, struct exchange *exchange)
{
	struct ibpb_cpu *cpu = exchange->call.cpu;
	struct ibpb_thread plain = { 0 };
	struct call call = call_aside(REF_RELOAD_MM, cpu, &plain, IBPB_MM_NONE, MM_UNKNOWN);

	*cpu = (struct ibpb_cpu){ 0 };
	*exchange->host = (struct host_cpu){ 0 };
	if (step->kind == STEP_RESUME)
		call_perform(kernel, step, exchange, &call);
	call = call_aside(REF_UPDATE_SPEC_CTRL, cpu, exchange->call.thread,
			  exchange->scene->loaded_after, exchange->call.mm);
	call_perform(kernel, step, exchange, &call);
	exchange->spec_ctrl_writes = 0;
}

/* Returns false for a step that is not about tasks, or in which no kernel code takes part. */
static bool choose_op(const struct step *step, struct exchange *exchange, struct call *call)
{
	static const uint8_t ops[] = {
		[STEP_SWITCH] = REF_SWITCH,
		[STEP_MM_DROP] = REF_DROP,
		[STEP_CODE_PATCH] = REF_RELOAD_MM,
		[STEP_FORK] = REF_FORK,
		[STEP_EXEC] = REF_EXEC,
		[STEP_NEW_IMAGE] = REF_NEW_IMAGE,
		[STEP_EXIT] = REF_EXIT,
		[STEP_PRCTL_SET] = REF_PRCTL_SET,
		[STEP_PRCTL_GET] = REF_PRCTL_GET,
		[STEP_SECCOMP] = REF_MITIGATE,
		[STEP_SECCOMP_SYNC] = REF_MITIGATE,
		[STEP_ASSUME_MM] = REF_RELOAD_MM,
	};

	if (step->kind >= G_N_ELEMENTS(ops) || step->kind == STEP_ADOPT_MM ||
	    step->kind == STEP_REAP || step->stray_arguments ||
	    (step->kind == STEP_EXIT && call->subject != call->running))
		return false;
	call->op = ops[step->kind];
	if (step->kind == STEP_SECCOMP_SYNC && call->subject == call->running)
		call->op = REF_SYNC;
	if (call->op == REF_MITIGATE)
		call->value = !(step->value & SECCOMP_SPEC_ALLOW);
	if (call->op == REF_EXEC)
		call->new_mm = step->mm;
	if (call->op == REF_FORK)
		*call->subject = (struct ibpb_thread){ 0 };
	if (call->op == REF_EXEC ||
	    (call->op == REF_FORK && exchange->call.mm != call->scene.outgoing_before))
		mm_record_set(&exchange->mm_records, exchange->call.mm, 0);
	return true;
}

/* The thread makes its requests on a CPU that is then thrown away. */
static void preset(const struct kernel *kernel, const struct step *step, struct exchange *exchange,
		   struct call *in_place)
{
	struct step requests[MAX_PRESET_REQUESTS];
	const uint32_t count = preset_requests(&step->preset, requests);
	struct ibpb_cpu scratch = { 0 };
	struct call call = call_aside(REF_PRCTL_SET, &scratch, exchange->call.thread, IBPB_MM_NONE,
				      exchange->call.mm);

	*call.subject = (struct ibpb_thread){ 0 };
	for (uint32_t i = 0; i < count; i++) {
		call.which = requests[i].which;
		call.value = requests[i].value;
		if (choose_op(&requests[i], exchange, &call))
			call_perform(kernel, step, exchange, &call);
	}
	exchange->spec_ctrl_writes = 0;
	in_place->op = REF_UPDATE_SPEC_CTRL;
	if (step->task->cpu != NO_CPU)
		call_perform(kernel, step, exchange, in_place);
}

static void real_step(const struct kernel *kernel, const struct step *step,
		      struct exchange *exchange)
{
	struct call call = {
		.cpu = exchange->call.cpu,
		.running = exchange->outgoing,
		.subject = exchange->call.thread,
		.scene = *exchange->scene,
		.which = step->which,
		.value = step->value,
	};
	/* For a thread that sleeps, the caller of TSYNC stands in as the running one. */
	struct ibpb_thread caller = { 0 };

	const uint32_t spec_ctrl = call.cpu->spec_ctrl;

	if (step->kind == STEP_SECCOMP_SYNC && step->task->cpu == NO_CPU)
		call.running = &caller;
	if (step->kind == STEP_PRESET)
		preset(kernel, step, exchange, &call);
	else if (step->kind == STEP_RESUME || step->kind == STEP_CPU_ONLINE)
		restart(kernel, step, exchange);
	else if (choose_op(step, exchange, &call))
		exchange->result = call_perform(kernel, step, exchange, &call).result;
	if (step->kind == STEP_PRESET || step->kind == STEP_RESUME || step->kind == STEP_ASSUME_MM)
		exchange->call.barrier = false;
	/*
	 * During an idle stay the CPU's blob is still that from before the stay, so its SPEC_CTRL
	 * is out of date.
	 */
	if (exchange->host->saved)
		call.cpu->spec_ctrl = spec_ctrl;
	exchange->extras[EXTRA_RSB_FILL] =
		(uint8_t)((step->kind == STEP_SWITCH && kernel->rsb_at_switch) +
			  (kernel->fills_after && exchange->call.barrier));
	if (step->kind != STEP_SWITCH)
		real_machine_step(kernel, step, exchange, &call);
}

static void forget_ctx_id(const struct kernel *kernel, struct exchange *exchange, ibpb_mm mm)
{
	struct ibpb_thread nobody = { 0 };
	struct call call = call_aside(REF_RETIRE_MM, exchange->call.cpu, &nobody,
				      exchange->scene->loaded_before, IBPB_MM_NONE);

	call.new_mm = mm;
	call_perform(kernel, &(struct step){ .kind = STEP_TICK }, exchange, &call);
}

static uint32_t features_of(const struct hardware *hardware)
{
	const bool has[] = {
		hardware->intel,
		hardware->ibpb,
		hardware->stibp,
		hardware->stibp_always_on,
		hardware->ibrs,
		hardware->eibrs,
		hardware->ssbd,
		hardware->retbleed,
		hardware->smt,
		hardware->ssbd && hardware->ssbd_in_spec_ctrl,
		hardware->pbrsb,
		hardware->srso,
		hardware->vmscape,
		hardware->v_spec_ctrl,
		hardware->idle_table == IDLE_TABLE_SKYLAKE,
		hardware->idle_table == IDLE_TABLE_SKYLAKE_X,
		hardware->idle_table == IDLE_TABLE_ICELAKE_X,
		hardware->ibpb_no_ret,
		hardware->ibrs_same_mode,
		hardware->srso && hardware->ibpb && !hardware->srso_no_microcode,
		hardware->srso_user_kernel_no,
		hardware->bp_spec_reduce,
		hardware->btb_isolation,
		hardware->l1tf,
		hardware->mds,
		hardware->bhi,
		hardware->its,
	};
	uint32_t features = 0;

	G_STATIC_ASSERT(REF_ITS == 1 << (G_N_ELEMENTS(has) - 1));
	for (size_t i = 0; i < G_N_ELEMENTS(has); i++)
		features |= (uint32_t)has[i] << i;
	return features;
}

struct kernel real_kernel_boot(struct switchboard *switchboard, const struct kernel *model,
			       const struct hardware *hardware, const char *cmdline)
{
	struct kernel kernel = *model;
	const uint32_t features = features_of(hardware) |
				  (seccomp_flags_tasks(&kernel.config) ? REF_TRACK_FILTERS : 0);
	/* Interrupts are late only if they would be on without the option. */
	g_autofree char *without = g_strconcat(cmdline, " intel_idle.ibrs_off=0", NULL);

	kernel.step = real_step;
	kernel.forget_mm = forget_ctx_id;
	kernel.is_minimal = false;
	kernel.has_switch_cases = false;
	kernel.data = connection_open(switchboard, features, cmdline);
	real_machine_adopt_choices(&kernel,
				   strstr(cmdline, "intel_idle.ibrs_off")
					   ? connection_open(switchboard, features, without)
					   : kernel.data);
	return kernel;
}
