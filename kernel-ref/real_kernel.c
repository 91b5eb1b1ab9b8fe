#include "kernel-ref/real_kernel.h"

#include "kernel-ref/connection.h"
#include "sim/engine/engine.h"

G_STATIC_ASSERT((int)REF_TIF_SPEC_IB == IBPB_SPEC_IB && (int)REF_TIF_SSBD == IBPB_SSBD &&
		(int)REF_TIF_FORCE_UPDATE == IBPB_SPEC_FORCE_UPDATE);

/* One call of the runner, in the engine's terms. */
struct call {
	enum ref_op op;
	struct ibpb_cpu *cpu;
	struct ibpb_thread *running;
	struct ibpb_thread *subject;
	struct scene scene;
	ibpb_mm new_mm;
	uint64_t which;
	uint64_t value;
};

struct numbering {
	ibpb_mm mms[REF_MMS + 1]; /* one more, for a sentinel */
	uint8_t count;
};

static uint8_t number_mm(struct numbering *numbering, ibpb_mm mm)
{
	uint8_t number = 0;

	numbering->mms[numbering->count + 1] = mm;
	while (numbering->mms[number] != mm)
		number++;
	numbering->count = MAX(numbering->count, number);
	return number;
}

static struct ref_request request_for(const struct call *call, const struct exchange *exchange,
				      uint32_t cpu, struct numbering *numbering)
{
	const bool other = call->subject != call->running;
	struct ref_request request = {
		.state = {
			.cpu_blob = (uint16_t)call->cpu->own,
			.global_blob = (uint16_t)exchange->call.global->own,
			.task_blobs = { (uint16_t)call->running->pfa, other ? (uint16_t)call->subject->pfa : 0 },
			.token_bits = (uint8_t)call->cpu->last_bits,
		},
		.which = (uint32_t)MIN(call->which, UINT32_MAX),
		.value = (uint32_t)MIN(call->value, UINT32_MAX),
		.op = (uint8_t)call->op,
		.cpu = cpu % REF_CPUS,
		.subject = other ? REF_OTHER : REF_RUNNING,
	};

	request.state.loaded_mm = number_mm(numbering, call->scene.loaded_before);
	request.task_mms[REF_RUNNING] = number_mm(numbering, call->scene.outgoing_before);
	request.task_mms[request.subject] = number_mm(numbering, call->scene.subject_before);
	request.new_mm = number_mm(numbering, call->new_mm);
	request.loaded_after = number_mm(numbering, call->scene.loaded_after);
	/* The token's mm may have been freed, so only those above have a state. */
	for (uint8_t mm = 1; mm <= numbering->count; mm++)
		request.state.mm_blobs[mm] = mm_record(&exchange->mm_records, numbering->mms[mm]);
	return request;
}

static int32_t perform(const struct kernel *kernel, const struct step *step,
		       struct exchange *exchange, const struct call *call)
{
	struct numbering numbering = { 0 };
	struct ref_request request = request_for(call, exchange, step->cpu, &numbering);
	const uint8_t live_mms = numbering.count;
	struct ref_reply reply;

	request.state.held_mms[0] = number_mm(&numbering, call->cpu->last_mm);
	request.state.held_mms[1] = number_mm(&numbering, call->cpu->own_mm);
	connection_ask(kernel->data, &request, &reply);

	*call->cpu = (struct ibpb_cpu){
		.last_mm = numbering.mms[reply.state.held_mms[0]],
		.last_bits = reply.state.token_bits,
		.spec_ctrl = reply.spec_ctrl,
		.own_mm = numbering.mms[reply.state.held_mms[1]],
		.own = reply.state.cpu_blob,
	};
	exchange->call.global->own = reply.state.global_blob;
	*call->running = (struct ibpb_thread){ reply.state.task_blobs[REF_RUNNING],
					       reply.tifs[REF_RUNNING] };
	*call->subject = (struct ibpb_thread){ reply.state.task_blobs[request.subject],
					       reply.tifs[request.subject] };
	for (uint8_t mm = 1; mm <= live_mms; mm++)
		mm_record_set(&exchange->mm_records, numbering.mms[mm], reply.state.mm_blobs[mm]);
	exchange->call.barrier |= reply.barriers > 0;
	exchange->spec_ctrl_writes += reply.spec_ctrl_writes;
	return reply.result;
}

/* The subject alone, running on a CPU, for a step that the real machine did not take. */
static struct call aside(enum ref_op op, struct ibpb_cpu *cpu, struct ibpb_thread *subject,
			 ibpb_mm loaded, ibpb_mm mm)
{
	return (struct call){ op,
			      cpu,
			      subject,
			      subject,
			      { loaded, op == REF_RELOAD_MM ? mm : loaded, mm, mm },
			      .new_mm = IBPB_MM_NONE };
}

/* The thread makes its requests on a CPU that is then thrown away. */
static void preset(const struct kernel *kernel, const struct step *step, struct exchange *exchange,
		   struct call *in_place)
{
	const struct preset *preset = &step->preset;
	const uint64_t requests[][2] = { { IBPB_PR_IBPB_MODE, preset->mode },
					 { IBPB_PR_INDIRECT_BRANCH, preset->indirect_branch },
					 { IBPB_PR_STORE_BYPASS, preset->store_bypass } };
	struct ibpb_cpu scratch = { 0 };
	struct call call = aside(REF_PRCTL_SET, &scratch, exchange->call.thread, IBPB_MM_NONE,
				 exchange->call.mm);

	*call.subject = (struct ibpb_thread){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		call.which = requests[i][0];
		call.value = requests[i][1];
		if (call.value)
			perform(kernel, step, exchange, &call);
	}
	call.op = REF_SECCOMP;
	call.value = !preset->spec_allow;
	if (preset->seccomp)
		perform(kernel, step, exchange, &call);
	exchange->spec_ctrl_writes = 0;
	in_place->op = REF_UPDATE_SPEC_CTRL;
	if (step->task->cpu != NO_CPU)
		perform(kernel, step, exchange, in_place);
}

/* Blob 0 is a CPU that has just booted. An unknown past is one with some plain task in it. */
static void restart(const struct kernel *kernel, const struct step *step, struct exchange *exchange)
{
	struct ibpb_cpu *cpu = exchange->call.cpu;
	struct ibpb_thread plain = { 0 };
	struct call call = aside(REF_RELOAD_MM, cpu, &plain, IBPB_MM_NONE, MM_UNKNOWN);

	*cpu = (struct ibpb_cpu){ 0 };
	if (step->kind == STEP_RESUME)
		perform(kernel, step, exchange, &call);
	call = aside(REF_UPDATE_SPEC_CTRL, cpu, exchange->call.thread,
		     exchange->scene->loaded_after, exchange->call.mm);
	perform(kernel, step, exchange, &call);
	exchange->spec_ctrl_writes = 0;
}

/* Returns false for a step in which no kernel code takes part. */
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
		[STEP_SECCOMP] = REF_SECCOMP,
		[STEP_SECCOMP_SYNC] = REF_SECCOMP,
		[STEP_ASSUME_MM] = REF_RELOAD_MM,
	};

	if (step->kind >= G_N_ELEMENTS(ops) || step->kind == STEP_ADOPT_MM ||
	    step->kind == STEP_REAP || step->stray_arguments ||
	    (step->kind == STEP_EXIT && call->subject != call->running))
		return false;
	call->op = ops[step->kind];
	if (call->op == REF_SECCOMP)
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
	/* The caller of TSYNC runs elsewhere, even if this thread is running too. */
	struct ibpb_thread caller = { 0 };

	if (step->kind == STEP_SECCOMP_SYNC)
		call.running = &caller;
	if (step->kind == STEP_PRESET)
		preset(kernel, step, exchange, &call);
	else if (step->kind == STEP_RESUME || step->kind == STEP_CPU_ONLINE)
		restart(kernel, step, exchange);
	else if (choose_op(step, exchange, &call))
		exchange->result = perform(kernel, step, exchange, &call);
	if (step->kind == STEP_PRESET || step->kind == STEP_RESUME || step->kind == STEP_ASSUME_MM)
		exchange->call.barrier = false;
}

static uint32_t features_of(const struct hardware *hardware)
{
	const bool has[] = { hardware->intel, hardware->ibpb,
			     hardware->stibp, hardware->stibp_always_on,
			     hardware->ibrs,  hardware->eibrs,
			     hardware->ssbd,  hardware->retbleed,
			     hardware->smt };
	uint32_t features = 0;

	G_STATIC_ASSERT(REF_SMT == 1 << (G_N_ELEMENTS(has) - 1));
	for (size_t i = 0; i < G_N_ELEMENTS(has); i++)
		features |= (uint32_t)has[i] << i;
	return features;
}

struct kernel real_kernel_boot(struct kernel_build *build, const struct kernel *model,
			       const struct hardware *hardware, const char *cmdline)
{
	struct kernel kernel = *model;

	if (build->reads_filters)
		kernel.config.ibpb = IBPB_SCOPE_SECCOMP;
	kernel.step = real_step;
	kernel.data = connection_open(
		build,
		features_of(hardware) |
			(seccomp_flags_tasks(&kernel.config) ? REF_TRACK_FILTERS : 0),
		cmdline);
	g_ptr_array_add(build->kernels, kernel.data);
	return kernel;
}

bool real_kernels_stop(struct kernel_build *build, GError **error)
{
	bool ok = true;

	for (guint i = 0; i < build->kernels->len; i++)
		ok &= connection_close(build->kernels->pdata[i], ok ? error : NULL);
	g_ptr_array_set_size(build->kernels, 0);
	return ok;
}

bool real_kernel_self_test(struct kernel_build *build, GError **error)
{
	struct connection *connection =
		connection_open(build, REF_INTEL | REF_IBPB, "spectre_v2_user=on");
	struct ref_reply reply;

	connection_ask(connection, &(struct ref_request){ .op = REF_BARRIER }, &reply);
	return connection_close(connection, error) &&
	       (reply.barriers == 1 ||
		fail(error, "indirect_branch_prediction_barrier() is not seen to write PRED_CMD "
			    "under spectre_v2_user=on, so no answer could be trusted"));
}
