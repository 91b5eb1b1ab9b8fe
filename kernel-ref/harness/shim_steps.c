/* Stands in for the scheduler, fork, exec and exit, and hands each other step to its part. */
#include <linux/filter.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/prctl.h>
#include <linux/sched/signal.h>
#include <linux/seccomp.h>

#include <asm/mmu_context.h>
#include <asm/spec-ctrl.h>
#include <asm/switch_to.h>
#include <asm/tlbflush.h>

#include "../../kernel/process.h"
#include "shim.h"

long do_seccomp(unsigned int operation, unsigned int flags, void *filter);
DECLARE_PER_CPU(uint64_t[16], ref_msrs); /* SPEC_CTRL comes first */

static struct task_struct tasks[REF_TASKS] SAVED_APART;
static struct task_struct idle_tasks[REF_CPUS] SAVED_APART;
static struct {
	struct mm_struct mm;
	unsigned long cpu_bitmap[BITS_TO_LONGS(NR_CPUS)];
} mms[REF_MMS] SAVED_APART;

/* By the task that began the thread group. */
static struct {
	struct signal_struct signal;
	struct sighand_struct sighand;
} groups[REF_TASKS] SAVED_APART;

const struct ref_layout ref_layout = {
	.tasks = { tasks, sizeof(tasks) },
	.mms = { mms, sizeof(mms) },
	.init_mm = &init_mm,
	.loaded_mm = (const void *)&cpu_tlbstate.loaded_mm,
	.asids = { (const void *)&cpu_tlbstate.ctxs, sizeof(cpu_tlbstate.ctxs) },
};

/* The step that is being taken. A request is turned into an action too. */
static struct ref_action step UNSAVED;
static int32_t result UNSAVED;

void shim_make_idle_tasks(void)
{
	for (unsigned int cpu = 0; cpu < REF_CPUS; cpu++) {
		idle_tasks[cpu].flags = PF_KTHREAD;
		idle_tasks[cpu].active_mm = &init_mm;
		per_cpu(HOT(current_task), cpu) = &idle_tasks[cpu];
	}
	for (unsigned int i = 0; i < REF_MMS; i++)
		mms[i].mm.context.ctx_id = REF_CTX_ID_BASE + i;
}

static struct mm_struct *mm_of(uint8_t number)
{
	return number ? &mms[number].mm : NULL;
}

/* The assembly has switched stacks, from one to the same, and ends by jumping here. */
STAND_IN(struct task_struct *, __switch_to, struct task_struct *prev)
{
	runner_step(false);
	return prev;
}

/* context_switch(), then __switch_to() */
static void switch_task(struct task_struct *prev, struct task_struct *next)
{
	static struct task_struct stack_holder UNSAVED;

	if (next->mm) {
		switch_mm_irqs_off(prev->active_mm, next->mm, next);
	} else {
		enter_lazy_tlb(prev->active_mm, next);
		next->active_mm = prev->active_mm;
	}
	runner_step(true);
	__switch_to_asm(&stack_holder, &stack_holder);
	this_cpu_write(HOT(current_task), next);
	switch_to_extra(prev, next);
}

static void join_group(struct task_struct *task, bool leads)
{
	if (leads) {
		task->signal = &groups[task - tasks].signal;
		task->sighand = &groups[task - tasks].sighand;
		INIT_LIST_HEAD(&task->signal->thread_head);
	}
	list_add_tail(&task->thread_node, &task->signal->thread_head);
}

/* dup_task_struct(), dup_mm() and copy_seccomp() */
static void copy_task(struct task_struct *parent, struct task_struct *child, struct mm_struct *mm)
{
	arch_dup_task_struct(child, parent);
	child->mm = child->active_mm = mm;
	if (!shim_is_alone) {
		join_group(child, !step.value);
		get_seccomp_filter(child);
	}
	if (!mm || !parent->mm || mm == parent->mm)
		return;

	const mm_context_t context = mm->context;

	memcpy(mm, parent->mm, sizeof(*mm));
	mm->context = context;
}

/* exec_mmap() */
static void take_new_mm(struct task_struct *task, struct mm_struct *mm)
{
	struct mm_struct *old_mm = task->active_mm;

	task->mm = task->active_mm = mm;
	activate_mm(old_mm, mm);
}

static void begin(struct task_struct *task)
{
	task->mm = task->active_mm = mm_of(1);
	task_set_no_new_privs(task);
	join_group(task, true);
	switch_task(current, task);
}

static unsigned long which_in_tree(uint32_t which)
{
#ifdef PR_SPEC_IBPB_MODE
	if (which == 3)
		return PR_SPEC_IBPB_MODE;
#endif
	return which;
}

static int32_t install_filter(void)
{
	struct sock_filter instruction;
	struct sock_fprog filter = { 1, &instruction };

	return do_seccomp(step.which, step.value,
			  step.which == SECCOMP_SET_MODE_FILTER ? &filter : NULL);
}

static void install_filter_here(void *unused)
{
	install_filter();
}

/*
 * In a request a task has no thread group, so the two threads get one for this step alone. The
 * caller and its CPU are thrown away, and the other thread keeps only what the install did to its
 * flags.
 */
static void sync_from_afar(struct task_struct *task)
{
	struct task_struct *caller = &tasks[REF_TASKS - 1];
	const struct seccomp seccomp = task->seccomp;
	const unsigned long syscall_work = task->thread_info.syscall_work;
	const unsigned long cpus = *cpumask_bits(mm_cpumask(task->mm));

	caller->mm = caller->active_mm = task->mm;
	task_set_no_new_privs(caller);
	join_group(caller, true);
	task->signal = caller->signal;
	task->sighand = caller->sighand;
	join_group(task, false);
	per_cpu(HOT(current_task), 1) = caller;
	cpumask_set_cpu(0, mm_cpumask(task->mm));
	step.which = SECCOMP_SET_MODE_FILTER;
	shim_on_cpu(1, install_filter_here, NULL);

	*cpumask_bits(mm_cpumask(task->mm)) = cpus;
	task->signal = NULL;
	task->sighand = NULL;
	task->thread_node = (struct list_head){ NULL };
	task->thread_info.syscall_work = syscall_work;
	clear_bit(PFA_NO_NEW_PRIVS, &task->atomic_flags);
	task->seccomp = seccomp;
	if (shim_tracks_filters)
		task->seccomp.mode = SECCOMP_MODE_FILTER;
}

static void call_indirectly(void)
{
	uint64_t (*volatile function)(void) = ref_spec_ctrl_cache;

	runner_step(true);
	function();
	runner_step(false);
}

static void call_firmware(void)
{
	firmware_restrict_branch_speculation_start();
	runner_mark(REF_PAUSED);
	firmware_restrict_branch_speculation_end();
}

/* The steps that are about a task. */
static void take_task_step(struct task_struct *task)
{
	void (*const drop_mm)(int cpu) = (void *)leave_mm; /* newer kernels take no argument */

	switch (step.op) {
	case REF_BEGIN:
		begin(task);
		break;
	case REF_SWITCH:
		switch_task(current, task);
		break;
	case REF_RELOAD_MM:
		switch_mm_irqs_off(NULL, &init_mm, NULL);
		switch_mm_irqs_off(NULL, task->mm, task);
		break;
	case REF_DROP:
		drop_mm(smp_processor_id());
		break;
	case REF_FORK:
		copy_task(current, task, mm_of(step.mm));
		break;
	case REF_EXEC:
		take_new_mm(task, mm_of(step.mm));
		break;
	case REF_WHOLE_EXEC:
		take_new_mm(task, mm_of(step.mm));
		fallthrough;
	case REF_NEW_IMAGE:
		arch_setup_new_exec();
		break;
	case REF_EXIT:
		task->mm = NULL;
		enter_lazy_tlb(task->active_mm, task);
		if (!shim_is_alone)
			list_del(&task->thread_node);
		break;
	case REF_PRCTL_SET:
		result = arch_prctl_spec_ctrl_set(task, which_in_tree(step.which), step.value);
		break;
	case REF_PRCTL_GET:
		result = arch_prctl_spec_ctrl_get(task, which_in_tree(step.which));
		break;
	case REF_SECCOMP:
		result = install_filter();
		break;
	case REF_MITIGATE:
		if (shim_tracks_filters)
			task->seccomp.mode = SECCOMP_MODE_FILTER;
		if (step.value)
			arch_seccomp_spec_mitigate(task);
		break;
	}
}

static void take_step(void)
{
	switch (step.op) {
	case REF_UPDATE_SPEC_CTRL:
		return speculation_ctrl_update_current();
	case REF_BARRIER:
		return indirect_branch_prediction_barrier();
	case REF_INDIRECT_CALL:
		return call_indirectly();
	case REF_FIRMWARE_CALL:
		return call_firmware();
	case REF_SET_SMT:
		return shim_set_smt(step.value);
	case REF_CPU_START:
		return x86_spec_ctrl_setup_ap();
	case REF_CPU_ONLINE:
		return shim_cpu_online();
	case REF_CPU_OFFLINE:
		return shim_cpu_offline();
	case REF_SUSPEND:
		return shim_suspend();
	case REF_IDLE:
		return shim_idle(step.value);
	case REF_GUEST:
	case REF_NESTED_EXIT:
	case REF_GUEST_BARRIER:
	case REF_VCPU_REPLACE:
		return shim_kvm_act(&step);
	case REF_JIT_LOAD:
		result = shim_jit_load(step.subject, step.which, step.value);
		return;
	case REF_JIT_FLUSH: /* the first classic program finds its pack dirty */
		shim_jit_load(0, true, 1);
		return;
	case REF_JIT_FREE:
		return shim_jit_free(step.subject);
	default:
		return take_task_step(step.subject == REF_IDLE_TASK ? &idle_tasks[step.cpu]
								    : &tasks[step.subject]);
	}
}

void ref_act(const struct ref_action *action, struct ref_effect *effect)
{
	step = *action;
	result = 0;
	shim_is_alone = false;
	runner_use_cpu(action->cpu);
	shim_through_kernel(action->entry, action->returns, action->op == REF_NOTHING, take_step);
	effect->result = result;
	for (unsigned int i = 0; i < REF_TASKS; i++) {
		if (!tasks[i].mm)
			continue;
		effect->statuses[i][0] = arch_prctl_spec_ctrl_get(&tasks[i], PR_SPEC_STORE_BYPASS);
		effect->statuses[i][1] =
			arch_prctl_spec_ctrl_get(&tasks[i], PR_SPEC_INDIRECT_BRANCH);
	}
}

static uint8_t tif_of(struct task_struct *task)
{
	return (test_tsk_thread_flag(task, TIF_SSBD) ? REF_TIF_SSBD : 0) |
#ifdef _TIF_SPEC_IB
	       (task_thread_info(task)->flags & _TIF_SPEC_IB ? REF_TIF_SPEC_IB : 0) |
#endif
	       (test_tsk_thread_flag(task, TIF_SPEC_FORCE_UPDATE) ? REF_TIF_FORCE_UPDATE : 0);
}

/* In a request there is one set of per-CPU variables. Reaching for another CPU's faults. */
static void become_cpu(unsigned int cpu)
{
	for (unsigned int other = 0; other < NR_CPUS; other++)
		__per_cpu_offset[other] = other == cpu ? 0 : 1UL << 46;
	this_cpu_write(HOT(cpu_number), cpu);
}

static void answer_alone(const struct ref_request *request)
{
	unsigned long offsets[NR_CPUS];

	memcpy(offsets, __per_cpu_offset, sizeof(offsets));
	become_cpu(request->cpu);
	if (request->op == REF_GUEST)
		shim_kvm_answer(request);
	else
		shim_through_kernel(request->op == REF_KERNEL_ENTRY ? REF_SYSCALL : REF_IN_KERNEL,
				    request->op == REF_USER_RETURN, false, take_step);
	memcpy(__per_cpu_offset, offsets, sizeof(offsets));
	this_cpu_write(HOT(cpu_number), 0);
}

/* What the request itself says is put in place for the step, and taken out of the state again. */
void ref_answer(const struct ref_request *request, struct ref_answer *answer)
{
	step = (struct ref_action){ .which = request->which,
				    .value = request->value,
				    .op = request->op,
				    .subject = request->subject,
				    .mm = request->op == REF_FORK
						  ? request->task_mms[request->subject]
						  : request->new_mm };
	result = 0;
	this_cpu_write(HOT(current_task), &tasks[REF_RUNNING]);
	for (unsigned int i = 0; i < REF_REQUEST_TASKS; i++) {
		tasks[i].mm = mm_of(request->task_mms[i]);
		tasks[i].active_mm = tasks[i].mm ?: this_cpu_read(cpu_tlbstate.loaded_mm);
	}
	shim_is_alone = request->op != REF_VCPU_LOAD && request->op != REF_NESTED_EXIT &&
			request->op != REF_SYNC;
	if (shim_is_alone)
		answer_alone(request);
	else if (request->op == REF_SYNC)
		sync_from_afar(current);
	else
		shim_kvm_answer(request);
	answer->result = result;
	/* Under legacy IBRS the return to user mode writes the cached value. */
	answer->spec_ctrl = boot_cpu_has(X86_FEATURE_KERNEL_IBRS) ? ref_spec_ctrl_cache()
								  : this_cpu_read(ref_msrs[0]);
	for (unsigned int i = 0; i < REF_REQUEST_TASKS; i++) {
		answer->tifs[i] = tif_of(&tasks[i]);
		tasks[i].mm = tasks[i].active_mm = NULL;
	}
	this_cpu_write(HOT(current_task), &idle_tasks[0]);
}
