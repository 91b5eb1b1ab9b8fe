#include "sim/live/record/events.h"

#include <inttypes.h>

#include "sim/base/text.h"
#include "sim/live/host.h"
#include "sim/live/sites.h"

struct tracepoint {
	enum event_group group;
	const char *system;
	const char *name;
	const char *filter;
	const char *needs; /* NULL if it is not worth a word when it is missing */
};

#define SYSCALLS EVENTS_SCHEDULE, "syscalls"

static const struct tracepoint tracepoints[] = {
	{ EVENTS_SCHEDULE, "sched", "sched_switch", .needs = "CONFIG_EVENT_TRACING" },
	{ EVENTS_SCHEDULE, "sched", "sched_waking", .needs = "Linux 4.3" },
	{ EVENTS_SCHEDULE, "sched", "sched_process_exec", .needs = "Linux 3.4" },
	{ EVENTS_SCHEDULE, "sched", "sched_process_exit", .needs = "CONFIG_EVENT_TRACING" },
	{ EVENTS_SCHEDULE, "task", "task_newtask", .needs = "Linux 3.3" },
	{ EVENTS_SCHEDULE, "task", "task_rename", .needs = "Linux 3.3" },
	{ EVENTS_SCHEDULE, "cgroup", .name = "cgroup_attach_task" },
	{ EVENTS_SCHEDULE, "tlb", "tlb_flush", "reason == 0", "x86" },
	{ SYSCALLS, "sys_enter_prctl", .needs = "CONFIG_FTRACE_SYSCALLS" },
	{ SYSCALLS, .name = "sys_exit_prctl" },
	{ SYSCALLS, "sys_enter_seccomp", .needs = "CONFIG_FTRACE_SYSCALLS and CONFIG_SECCOMP" },
	{ SYSCALLS, .name = "sys_exit_seccomp" },
	{ EVENTS_IDLE, "power", "cpu_idle", .needs = "CONFIG_EVENT_TRACING" },
	{ EVENTS_KVM, "kvm", "kvm_entry", .needs = "the module kvm" },
	{ EVENTS_KVM, "kvm", .name = "kvm_exit" },
	{ EVENTS_KVM, "kvm", .name = "kvm_userspace_exit" },
	{ EVENTS_KVM, "kvm", .name = "kvm_nested_vmexit_inject" },
	{ EVENTS_ENTRIES, "raw_syscalls", "sys_enter", .needs = "CONFIG_EVENT_TRACING" },
	{ EVENTS_ENTRIES, "raw_syscalls", .name = "sys_exit" },
	{ EVENTS_ENTRIES, "irq", "irq_handler_entry", .needs = "CONFIG_EVENT_TRACING" },
	{ EVENTS_ENTRIES, "irq_vectors", "local_timer_entry", .needs = "x86" },
	{ EVENTS_ENTRIES, "irq_vectors", .name = "reschedule_entry" },
	{ EVENTS_ENTRIES, "irq_vectors", .name = "call_function_entry" },
	{ EVENTS_ENTRIES, "irq_vectors", .name = "call_function_single_entry" },
	{ EVENTS_ENTRIES, "exceptions", "page_fault_user", .needs = "x86" },
	{ EVENTS_PROBES, "msr", "write_msr", "msr == 0x48", "x86" },
};

struct chooser {
	struct instance *instance;
	struct enabled_events *enabled;
	remark_handler on_remark;
	char *kallsyms;
};

static bool set(struct chooser *chooser, const struct tracepoint *event, const char *file,
		const char *text, GError **error)
{
	g_autofree char *path = g_build_filename("events", event->system, event->name, file, NULL);

	return instance_write(chooser->instance, path, text, error);
}

static bool enable(struct chooser *chooser, const struct tracepoint *event, GError **error)
{
	char *format =
		instance_read(chooser->instance, "events/%s/%s/format", event->system, event->name);

	if (!format && event == tracepoints)
		return fail(error, "the kernel has no event %s:%s", event->system, event->name);
	if (!format && event->needs)
		remark(chooser->on_remark, "The kernel has no event %s:%s; that needs %s.",
		       event->system, event->name, event->needs);
	if (!format)
		return true;
	g_ptr_array_add(chooser->enabled->formats, g_strdup(event->system));
	g_ptr_array_add(chooser->enabled->formats, format);
	chooser->enabled->has_prctl |= g_str_equal(event->name, "sys_enter_prctl");
	chooser->enabled->has_seccomp |= g_str_equal(event->name, "sys_enter_seccomp");
	chooser->enabled->has_cgroups |=
		g_str_equal(event->name, "cgroup_attach_task") && strstr(format, "dst_path");
	return (!event->filter || set(chooser, event, "filter", event->filter, error)) &&
	       set(chooser, event, "enable", "1", error);
}

static bool enable_filtered_probe(struct chooser *chooser, const char *name, const char *filter,
				  GError **error)
{
	const struct tracepoint probe = { .system = instance_probe_system(chooser->instance),
					  .name = name,
					  .filter = filter };

	return enable(chooser, &probe, error);
}

static bool enable_probe(struct chooser *chooser, const char *name, GError **error)
{
	return enable_filtered_probe(chooser, name, NULL, error);
}

/*
 * No tracepoint shows when in its call a thread's flags change. A prctl marks the thread with
 * TIF_SPEC_FORCE_UPDATE, which is bit 23 of the first word of its task_struct, and then applies the
 * change. If it is preempted in between, the switch applies it. These probes show the request
 * taking effect, and say nothing of what the kernel does about it.
 */
static void mark_flag_changes(struct chooser *chooser)
{
	struct instance *instance = chooser->instance;
	g_autoptr(GError) error = NULL;

	if (!(instance_add_probe(instance, "spec_flags_set", "speculation_ctrl_update_current",
				 &error) &&
	      (!chooser->enabled->has_seccomp ||
	       instance_add_probe(instance, "spec_flags_set", "arch_seccomp_spec_mitigate",
				  &error)) &&
	      instance_add_probe(instance, "spec_flags_at_switch",
				 "__switch_to_xtra tif=+0($arg1):x32", &error) &&
	      enable_filtered_probe(chooser, "spec_flags_at_switch", "tif & 0x800000", &error) &&
	      enable_probe(chooser, "spec_flags_set", &error)))
		remark(chooser->on_remark,
		       "The moment at which a flag changes cannot be marked, so a preempted call "
		       "will make counts estimates: %s",
		       error->message);
}

/* The calls that change a real uid pass it to alloc_uid(), as the first user namespace sees it. */
static void follow_identity(struct chooser *chooser)
{
	char *marker_format = instance_read(chooser->instance, "events/ftrace/print/format");

	chooser->enabled->has_uids =
		instance_add_probe(chooser->instance, "uid_set", "alloc_uid uid=$arg1:u32", NULL) &&
		enable_probe(chooser, "uid_set", NULL);
	if (!marker_format)
		return;
	g_ptr_array_add(chooser->enabled->formats, g_strdup("ftrace"));
	g_ptr_array_add(chooser->enabled->formats, marker_format);
}

static bool probe_jit(struct chooser *chooser, GError **error)
{
	/* The same series brought the flush, and the allocator's third argument. */
	if (!kallsyms_has(chooser->kallsyms, "bpf_arch_ibpb")) {
		remark(chooser->on_remark, "This kernel's JIT does not tell classic programs from "
					   "others, so it is not recorded.");
		return true;
	}
	chooser->enabled->has_jit = true;
	return instance_add_probe(chooser->instance, "bpf_jit_alloc",
				  "bpf_prog_pack_alloc classic=$arg3:u8", error) &&
	       instance_add_probe(chooser->instance, "bpf_jit_free", "bpf_prog_pack_free", error) &&
	       enable_probe(chooser, "bpf_jit_alloc", error) &&
	       enable_probe(chooser, "bpf_jit_free", error);
}

/* A barrier is probed only if the events that predict it are recorded too. */
static bool is_wanted(const struct site *site, const bool wanted[EVENT_GROUPS])
{
	if (g_str_equal(site->event, "ibpb_bpf"))
		return wanted[EVENTS_BPF];
	return wanted[EVENTS_KVM] || !g_str_equal(site->event, "ibpb_user_return");
}

static bool has_barrier_on_return(void)
{
	g_autofree char *line = host_mitigation("/", "vmscape");

	return line && strstr(line, "before exit to userspace");
}

static bool probe_barriers(struct chooser *chooser, const bool wanted[EVENT_GROUPS], GError **error)
{
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
	bool ok = sites_find(chooser->kallsyms, "/proc/kcore", sites, error);

	for (guint i = 0; ok && i < sites->len; i++) {
		const struct site *site = &g_array_index(sites, struct site, i);
		g_autofree char *place = g_strdup_printf("_stext+%" PRIu64, site->offset);

		if (!is_wanted(site, wanted))
			continue;
		ok = instance_add_probe(chooser->instance, site->event, place, error);
		texts_add_once(events, g_strdup(site->event));
	}
	if (ok && !g_ptr_array_find_with_equal_func(events, "ibpb_switch", g_str_equal, NULL))
		remark(chooser->on_remark, "The kernel's text has no barrier at a switch to probe: "
					   "IBPB is off, or the CPU lacks it.");
	if (ok && wanted[EVENTS_KVM] && has_barrier_on_return() &&
	    !g_ptr_array_find_with_equal_func(events, "ibpb_user_return", g_str_equal, NULL))
		remark(chooser->on_remark, "This kernel's barrier on return to user mode cannot be "
					   "probed, so replay will show the model's as extra.");
	for (guint i = 0; ok && i < events->len; i++)
		ok = enable_probe(chooser, events->pdata[i], error);
	return ok;
}

static bool add_probes(struct chooser *chooser, const bool wanted[EVENT_GROUPS], GError **error)
{
	const bool ok = g_file_get_contents("/proc/kallsyms", &chooser->kallsyms, NULL, error) &&
			(!wanted[EVENTS_BPF] || probe_jit(chooser, error)) &&
			(!wanted[EVENTS_PROBES] || probe_barriers(chooser, wanted, error));

	g_free(chooser->kallsyms);
	if (!ok)
		g_prefix_error(error, "--probe and --bpf need root, CONFIG_KPROBE_EVENTS and a "
				      "kernel that is not locked down: ");
	return ok;
}

bool events_enable(struct instance *instance, const bool wanted[EVENT_GROUPS],
		   struct enabled_events *enabled, remark_handler on_remark, GError **error)
{
	struct chooser chooser = { instance, enabled, on_remark, NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++)
		if ((tracepoints[i].group == EVENTS_SCHEDULE || wanted[tracepoints[i].group]) &&
		    !enable(&chooser, &tracepoints[i], error))
			return false;
	mark_flag_changes(&chooser);
	follow_identity(&chooser);
	return !(wanted[EVENTS_BPF] || wanted[EVENTS_PROBES]) ||
	       add_probes(&chooser, wanted, error);
}
