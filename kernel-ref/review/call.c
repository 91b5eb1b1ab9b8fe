#include "kernel-ref/review/call.h"

#include "sim/core/engine.h"

G_STATIC_ASSERT((int)REF_TIF_SPEC_IB == IBPB_SPEC_IB && (int)REF_TIF_SSBD == IBPB_SSBD &&
		(int)REF_TIF_FORCE_UPDATE == IBPB_SPEC_FORCE_UPDATE);

struct numbering {
	ibpb_mm mms[REF_REQUEST_MMS + 1]; /* one more, for a sentinel */
	uint8_t count;
	uint8_t live; /* those above may have been freed, and have no state */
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
		.cpu = cpu % REF_NR_CPUS,
		.stepped = call->is_stepped,
		.subject = other ? REF_OTHER : REF_RUNNING,
	};

	request.state.loaded_mm = number_mm(numbering, call->scene.loaded_before);
	request.task_mms[REF_RUNNING] = number_mm(numbering, call->scene.outgoing_before);
	request.task_mms[request.subject] = number_mm(numbering, call->scene.subject_before);
	request.new_mm = number_mm(numbering, call->new_mm);
	request.loaded_after = number_mm(numbering, call->scene.loaded_after);
	numbering->live = numbering->count;
	for (uint8_t mm = 1; mm <= numbering->live; mm++)
		request.state.mm_blobs[mm] = mm_record(&exchange->mm_records, numbering->mms[mm]);
	request.state.held_mms[0] = number_mm(numbering, call->cpu->last_mm);
	request.state.held_mms[1] = number_mm(numbering, call->cpu->own_mm);
	return request;
}

struct ref_answer call_try(const struct kernel *kernel, const struct step *step,
			   const struct exchange *exchange, const struct call *call)
{
	const struct ref_request request =
		request_for(call, exchange, step->cpu, &(struct numbering){ 0 });
	struct ref_answer reply;

	connection_ask(kernel->data, &request, &reply);
	return reply;
}

struct ref_answer call_perform(const struct kernel *kernel, const struct step *step,
			       struct exchange *exchange, const struct call *call)
{
	struct numbering numbering = { 0 };
	const struct ref_request request = request_for(call, exchange, step->cpu, &numbering);
	struct ref_answer reply;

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
	for (uint8_t mm = 1; mm <= numbering.live; mm++)
		mm_record_set(&exchange->mm_records, numbering.mms[mm], reply.state.mm_blobs[mm]);
	exchange->call.barrier |= reply.end.barriers > 0;
	exchange->spec_ctrl_writes += reply.end.spec_ctrl_writes;
	return reply;
}

struct call call_aside(enum ref_op op, struct ibpb_cpu *cpu, struct ibpb_thread *subject,
		       ibpb_mm loaded, ibpb_mm mm)
{
	return (struct call){ op,
			      cpu,
			      subject,
			      subject,
			      { loaded, op == REF_RELOAD_MM ? mm : loaded, mm, mm },
			      .new_mm = IBPB_MM_NONE };
}
