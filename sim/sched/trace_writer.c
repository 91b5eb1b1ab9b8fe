#include "sim/sched/trace_writer.h"

#include <inttypes.h>
#include <string.h>

#include "sim/base/draft.h"
#include "sim/trace/catalogue.h"

static const struct output_kind trace_kind = {
	"simulated trace", .start = "# tracer: nop\n#\n# Simulated by ibpbsim.\n#\n"
};
static const struct output_kind machine_kind = { "machine file of a simulated trace", "[kernel]\n",
						 .mark = "\nsimulated=true\n" };

struct trace_writer {
	GPtrArray *drafts;
	struct draft *trace;
	struct draft *machine;
	GString *modes; /* the lines of [ibpb_mode] */
	int32_t dying;	/* the tid that has just exited */
};

static void describe_system(FILE *file, const struct traced_system *system)
{
	const struct scenario *scenario = system->scenario;

	fprintf(file, "[kernel]\nrelease=%s\ncmdline=%s\n", system->release, system->cmdline);
	if (system->policy)
		fprintf(file, "policy=%s\n", system->policy);
	if (system->has_mode_prctl)
		fprintf(file, "ibpb_mode_prctl=%d\n", IBPB_PR_IBPB_MODE);
	fprintf(file, "\n[cpu]\nmicroarchitecture=%s\ncores=", system->microarchitecture->name);
	for (uint32_t cpu = 0; cpu < scenario_cpus(scenario); cpu++)
		fprintf(file, "%s%u", !cpu ? "" : cpu % scenario->threads ? "," : ";", cpu);
	fputs("\n\n[trace]\nprctl=true\nseccomp=true\nsimulated=true\n\n[seccomp]\n*=none\n\n["
	      "tasks]\n",
	      file);
}

/* NAME.txt gets NAME.machine. */
static char *machine_path_for(const char *path)
{
	const char *dot = strrchr(path, '.');
	const bool has_suffix = dot && g_ascii_isalpha(dot[1]) && !strchr(dot, '/');

	return g_strdup_printf("%.*s.machine",
			       (int)(has_suffix ? dot - path : (ptrdiff_t)strlen(path)), path);
}

struct trace_writer *trace_writer_open(const char *path, const struct traced_system *system,
				       GError **error)
{
	g_autofree char *machine_path = machine_path_for(path);

	if (g_str_equal(path, "-") || g_str_equal(path, machine_path) ||
	    g_str_has_suffix(path, ".zst") || g_str_has_suffix(path, ".gz")) {
		fail(error,
		     "the trace is plain text with NAME.machine beside it, so name it NAME.txt");
		return NULL;
	}

	struct trace_writer *writer = g_new0(struct trace_writer, 1);

	writer->modes = g_string_new("\n[ibpb_mode]\n*=default\n");
	writer->drafts = drafts_new();
	if (!(writer->trace = drafts_open(writer->drafts, path, &trace_kind, error)) ||
	    !(writer->machine = drafts_open(writer->drafts, machine_path, &machine_kind, error))) {
		trace_writer_free(writer);
		return NULL;
	}
	fputs(trace_kind.start, writer->trace->file);
	describe_system(writer->machine->file, system);
	return writer;
}

static void describe_task(struct trace_writer *writer, const struct task *task)
{
	fprintf(writer->machine->file, "%d=%d;%s;conditional %s;%s\n", task->tid,
		task->process->pid, task->mm ? "user" : "kernel",
		task->intent.disabled ? "disabled" : "enabled", task->name.text);
	if (task->intent.mode != IBPB_MODE_DEFAULT)
		g_string_append_printf(writer->modes, "%d=%s\n", task->tid,
				       role_names[role_of(task->intent)]);
}

/* A step, with the task in whose name its events stand. */
struct moment {
	FILE *file;
	const struct step *step;
	const struct task *task;
	bool in_interrupt;
};

G_GNUC_PRINTF(2, 3) static void event(const struct moment *moment, const char *format, ...)
{
	const uint64_t time = moment->step->time_ns;
	va_list arguments;

	fprintf(moment->file, "%16s-%-7d [%03u] ..%c.. %5" PRIu64 ".%09" PRIu64 ": ",
		moment->task->tid ? moment->task->name.text : "<idle>", moment->task->tid,
		moment->step->cpu, moment->in_interrupt ? 'h' : '.', time / 1000000000,
		time % 1000000000);
	va_start(arguments, format);
	vfprintf(moment->file, format, arguments);
	va_end(arguments);
	fputc('\n', moment->file);
}

static void mm_load(const struct moment *moment)
{
	event(moment, "tlb_flush: pages:-1 reason:flush on task switch (0)");
}

static struct name name_on(const struct task *task, uint32_t cpu)
{
	struct name name = task->name;

	if (!task->tid)
		g_snprintf(name.text, sizeof(name.text), "swapper/%u", cpu);
	return name;
}

static void task_switch(const struct moment *moment, const struct outcome *outcome, int32_t dying)
{
	const struct name previous = name_on(moment->task, outcome->cpu);
	const struct name next = name_on(outcome->task, outcome->cpu);
	const char *state = moment->step->value == OUTGOING_SLEEPS ? "S" : "R";

	event(moment,
	      "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s "
	      "next_pid=%d next_prio=120",
	      previous.text, moment->task->tid, dying && moment->task->tid == dying ? "X" : state,
	      next.text, outcome->task->tid);
	if (outcome->loads_mm)
		mm_load(moment);
}

static void task_event(const struct moment *moment, const struct task *subject, int32_t result)
{
	const struct step *step = moment->step;
	const char *name = subject->name.text;

	switch (step->kind) {
	case STEP_FORK:
		event(moment, "task_newtask: pid=%d comm=%s clone_flags=%x oom_score_adj=0",
		      subject->tid, name,
		      subject->process == moment->task->process
			      ? (uint32_t)(CLONE_SHARES_VM | CLONE_IS_THREAD)
			      : 0U);
		break;
	case STEP_NEW_IMAGE:
		event(moment, "task_rename: pid=%d oldcomm=%s newcomm=%s oom_score_adj=0",
		      subject->tid, name, name);
		event(moment, "sched_process_exec: filename=%s pid=%d old_pid=%d", name,
		      subject->tid, subject->tid);
		break;
	case STEP_EXIT:
		event(moment, "sched_process_exit: comm=%s pid=%d prio=120", name, subject->tid);
		break;
	case STEP_PRCTL_SET:
		event(moment,
		      "sys_prctl(option: 35, arg2: %" PRIx64 ", arg3: %" PRIx64
		      ", arg4: 0, arg5: 0)",
		      step->which, step->value);
		event(moment, "sys_prctl -> 0x%" PRIx64, (uint64_t)(int64_t)result);
		break;
	case STEP_SECCOMP:
		event(moment, "sys_seccomp(op: 1, flags: %" PRIx64 ", uargs: 0)", step->value);
		event(moment, "sys_seccomp -> 0x0");
		break;
	case STEP_MM_DROP:
	case STEP_CODE_PATCH:
	case STEP_EXEC:
		mm_load(moment);
		break;
	default:
		break;
	}
}

/* `image` and `spec_ctrl` are fields that a real kernel's events lack. */
static void machine_event(const struct moment *moment)
{
	const struct step *step = moment->step;

	switch (step->kind) {
	case STEP_CPU_ONLINE:
	case STEP_CPU_OFFLINE:
		event(moment, "cpuhp_enter: cpu: %04u target: 0 step: 0 (%s)", step->cpu,
		      step->kind == STEP_CPU_ONLINE ? "bringup_cpu" : "takedown_cpu");
		break;
	case STEP_IDLE_ENTER:
	case STEP_IDLE_EXIT:
		event(moment, "cpu_idle: state=%" PRIu64 " cpu_id=%u",
		      step->kind == STEP_IDLE_EXIT ? IDLE_STATE_EXIT : step->value + 1, step->cpu);
		break;
	case STEP_KERNEL_ENTRY:
	case STEP_USER_RETURN:
		event(moment, "%s: ", step->kind == STEP_USER_RETURN ? "user_enter" : "user_exit");
		break;
	case STEP_VM_ENTRY:
		if (step->value == GUEST_AS_HOST)
			event(moment, "kvm_entry: vcpu 0, rip 0x0");
		else
			event(moment, "kvm_entry: vcpu 0, rip 0x0 spec_ctrl=%" PRIu64, step->value);
		break;
	case STEP_TICK:
		event(moment, "simulation_end: ");
		break;
	case STEP_VM_EXIT:
		event(moment, "kvm_exit: vcpu 0 reason simulated rip 0x0");
		break;
	case STEP_JIT_ALLOC:
	case STEP_JIT_FREE:
		event(moment, "bpf_jit_%s: size=%u classic=%d image=%" PRIu64,
		      step->kind == STEP_JIT_FREE ? "free" : "alloc", step->image->size,
		      step->image->classic, step->image->id);
		break;
	default:
		break;
	}
}

void trace_writer_observe(void *data, const struct engine *engine, const struct step *step,
			  const struct outcome *outcome)
{
	struct trace_writer *writer = data;
	const struct moment moment = { writer->trace->file, step, outcome->outgoing, false };

	if (step->kind == STEP_PRESET)
		describe_task(writer, step->task);
	if (step->kind == STEP_EXIT)
		writer->dying = outcome->task->tid;
	if (step->kind == STEP_SWITCH)
		task_switch(&moment, outcome, writer->dying);
	task_event(&moment, outcome->task, engine->exchanges[0].result);
	machine_event(&moment);
}

void trace_writer_wakeup(void *data, const struct wakeup *wakeup)
{
	const struct trace_writer *writer = data;
	const struct step step = { .cpu = wakeup->cpu, .time_ns = wakeup->time_ns };

	event(&(struct moment){ writer->trace->file, &step, wakeup->current, wakeup->by_timer },
	      "sched_waking: comm=%s pid=%d prio=%u target_cpu=%03u", wakeup->woken->name.text,
	      wakeup->woken->tid,
	      wakeup->priority ? MAX_PRIORITY - wakeup->priority : NORMAL_PRIORITY, wakeup->cpu);
}

bool trace_writer_commit(struct trace_writer *writer, GError **error)
{
	fputs(writer->modes->str, writer->machine->file);
	return drafts_commit(writer->drafts, error);
}

void trace_writer_free(struct trace_writer *writer)
{
	if (!writer)
		return;
	g_ptr_array_unref(writer->drafts);
	g_string_free(writer->modes, TRUE);
	g_free(writer);
}
