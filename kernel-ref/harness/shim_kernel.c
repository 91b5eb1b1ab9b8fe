/*
 * Stands in for the kernel's services, where returning 0 would not do. Anything else that is not
 * linked is a stub, and review/build/stubs.txt says which of those may be reached.
 */
#include <linux/cpumask.h>
#include <linux/mm.h>
#include <linux/sched/smt.h>
#include <linux/static_call.h>

#include <asm/cpu_entry_area.h>
#include <asm/setup.h>
#include <asm/tlbflush.h>

#include "shim.h"

DEFINE_PER_CPU_ALIGNED(struct tlb_state, cpu_tlbstate) = { .loaded_mm = &init_mm, .next_asid = 1 };
DEFINE_PER_CPU_READ_MOSTLY(unsigned long, this_cpu_off);
#ifndef HAVE_PCPU_HOT
DEFINE_PER_CPU(int, cpu_number);
#endif
DEFINE_PER_CPU(uint64_t[16], ref_msrs);
DEFINE_STATIC_KEY_FALSE(sched_smt_present);
unsigned long __per_cpu_offset[NR_CPUS];
struct cpuinfo_x86 boot_cpu_data;
struct mm_struct init_mm;
bool static_key_initialized = true;
unsigned int nr_cpu_ids = NR_CPUS;
int arch_task_struct_size = sizeof(struct task_struct);
int sysctl_unprivileged_bpf_disabled = 2; /* as by default */
nodemask_t node_states[NR_NODE_STATES] = { [N_POSSIBLE] = { { 1 } } };
char boot_command_line[COMMAND_LINE_SIZE] UNSAVED;

bool shim_is_alone UNSAVED;

void shim_on_cpu(unsigned int cpu, void (*function)(void *data), void *data)
{
	const unsigned int caller = raw_smp_processor_id();

	if (cpu == caller) {
		function(data);
		return;
	}
	BUG_ON(shim_is_alone || cpu >= REF_CPUS);
	runner_use_cpu(cpu);
	function(data);
	runner_use_cpu(caller);
}

STAND_IN(int, smp_call_function_single, int cpu, smp_call_func_t function, void *data)
{
	shim_on_cpu(cpu, function, data);
	return 0;
}

STAND_IN(void, on_each_cpu_cond_mask, smp_cond_func_t condition, smp_call_func_t function,
	 void *data, bool wait, const struct cpumask *mask)
{
	for (unsigned int cpu = 0; cpu < REF_CPUS; cpu++) {
		if (shim_is_alone ? cpu > 0 : !cpumask_test_cpu(cpu, mask) || !cpu_online(cpu))
			continue;
		if (!condition || condition(cpu, data))
			shim_on_cpu(shim_is_alone ? raw_smp_processor_id() : cpu, function, data);
	}
}

STAND_IN(void, smp_call_function_many, const struct cpumask *mask, smp_call_func_t function,
	 void *data)
{
	const unsigned int other = !raw_smp_processor_id();

	if (!shim_is_alone && cpumask_test_cpu(other, mask) && cpu_online(other))
		shim_on_cpu(other, function, data);
}

STAND_IN(void, smp_call_function, smp_call_func_t function, void *data)
{
	stand_in_smp_call_function_many(cpu_online_mask, function, data);
}

void shim_jump(void *from, const void *to)
{
	const struct __packed {
		uint8_t opcode;
		int32_t distance;
	} jump = { 0xe9, to - (from + sizeof(jump)) };

	runner_poke(from, &jump, sizeof(jump));
}

STAND_IN(long, __static_call_return0, void)
{
	return 0;
}

/* Each of the APIC driver's functions returns 0. */
static long (*no_apic[64])(void) = { [0 ... 63] = stand_in___static_call_return0 };
struct apic *apic = (void *)no_apic;

STAND_IN(void, __static_call_update, struct static_call_key *key, void *trampoline, void *function)
{
	key->func = function;
	shim_jump(trampoline, function ?: (void *)stand_in___static_call_return0);
}

/* The runner knows a WARN by its UD2. Newer kernels make this call for some. */
asm(".pushsection .text; .globl __SCT__WARN_trap; __SCT__WARN_trap: int3; .popsection");

/* One step runs at a time, so no lock is needed. Seccomp asserts that these two are held. */
STAND_IN(void, _raw_spin_lock_irq, int *lock)
{
	*lock = 1;
}

STAND_IN(void, _raw_spin_unlock_irq, int *lock)
{
	*lock = 0;
}

STAND_IN(bool, mutex_is_locked, void)
{
	return true;
}

/* Memory is never given back. A sequence is short, and the next starts from a snapshot. */
void *shim_allocate(size_t size)
{
	static uint8_t heap[1 << 18] SAVED_APART;
	static size_t used SAVED_APART;
	void *memory = heap + used;

	used += ALIGN(size, 64);
	BUG_ON(used > sizeof(heap));
	return memory;
}

static void *allocate_from_cache(void *cache, gfp_t flags, size_t size)
{
	return shim_allocate(size);
}

#define ALIAS(name, target) asm(".globl " #name "; .set " #name ", " #target)
__ADDRESSABLE(allocate_from_cache)
ALIAS(__kmalloc, shim_allocate);
ALIAS(__kmalloc_noprof, shim_allocate);
ALIAS(kmalloc_trace, allocate_from_cache);
ALIAS(__kmalloc_cache_noprof, allocate_from_cache);

STAND_IN(unsigned long, _copy_from_user, void *to, const void *from, unsigned long size)
{
	memcpy(to, from, size);
	return 0;
}

STAND_IN(void, memcpy_and_pad, void *to, size_t room, const void *from, size_t size, int pad)
{
	memset(to, pad, room);
	memcpy(to, from, min(room, size));
}

STAND_IN(struct cpu_entry_area *, get_cpu_entry_area, int cpu)
{
	static struct cpu_entry_area area UNSAVED __aligned(PAGE_SIZE);

	return &area;
}

#define FORMAT(buffer, size, format)                                     \
	({                                                               \
		va_list arguments;                                       \
		int length;                                              \
                                                                         \
		va_start(arguments, format);                             \
		length = runner_format(buffer, size, format, arguments); \
		va_end(arguments);                                       \
		length;                                                  \
	})

STAND_IN(int, sysfs_emit, char *buffer, const char *format, ...)
{
	return FORMAT(buffer, PAGE_SIZE, format);
}

STAND_IN(int, sysfs_emit_at, char *buffer, int at, const char *format, ...)
{
	return FORMAT(buffer + at, PAGE_SIZE - at, format);
}

STAND_IN(int, snprintf, char *buffer, size_t size, const char *format, ...)
{
	return FORMAT(buffer, size, format);
}

ALIAS(sprintf, sysfs_emit);
ALIAS(scnprintf, snprintf);

STAND_IN(char *, skip_spaces, char *text)
{
	return text + strspn(text, " \t\n");
}
