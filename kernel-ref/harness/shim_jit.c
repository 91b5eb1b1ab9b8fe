/* Stands in for the BPF JIT around its allocator, and for the filter's compiler under seccomp. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "shim.h"

enum {
	AREAS = 4,
	AREA_SIZE = 2 << 20,
};

extern struct static_key flush_key IF_PRESENT(bpf_pred_flush_enabled);

static uint8_t areas[AREAS][AREA_SIZE] UNSAVED;
static bool is_taken[AREAS] SAVED_APART;
static struct program {
	struct bpf_binary_header *header;
	uint32_t size;
} programs[REF_PROGRAMS] SAVED_APART;

/* The lowest that is free, so that a new pack gets the addresses of a released one. */
STAND_IN(void *, bpf_jit_alloc_exec, unsigned long size)
{
	for (size_t i = 0; size <= AREA_SIZE && i < AREAS; i++) {
		if (!is_taken[i]) {
			is_taken[i] = true;
			return areas[i];
		}
	}
	BUG();
}

STAND_IN(void, bpf_jit_free_exec, uint8_t *area)
{
	is_taken[(area - areas[0]) / AREA_SIZE] = false;
}

STAND_IN(void *, execmem_alloc, int type, unsigned long size)
{
	return stand_in_bpf_jit_alloc_exec(size);
}

asm(".globl module_alloc, module_memfree, execmem_free, execmem_alloc_rw\n"
    ".set module_alloc, bpf_jit_alloc_exec; .set module_memfree, bpf_jit_free_exec\n"
    ".set execmem_alloc_rw, execmem_alloc; .set execmem_free, bpf_jit_free_exec");

STAND_IN(int, bpf_arch_text_invalidate, void)
{
	return 0;
}

/* Every filter is one instruction that allows all. It takes no room in the JIT's memory. */
STAND_IN(int, bpf_prog_create_from_user, struct bpf_prog **program)
{
	static struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	static struct sock_fprog_kern original = { 1, &allow };

	*program = shim_allocate(sizeof(**program));
	(*program)->orig_prog = &original;
	return 0;
}

bool shim_jit_flushes(void)
{
	return &flush_key && static_key_enabled(&flush_key);
}

static void fill_with_traps(void *area, unsigned int size)
{
}

/* Older kernels take fewer arguments, and read the size from the image when it is freed. */
int32_t shim_jit_load(uint32_t slot, bool classic, uint32_t size)
{
	void *(*const allocate)(uint32_t, bpf_jit_fill_hole_t, bool) = (void *)bpf_prog_pack_alloc;

	programs[slot] = (struct program){ allocate(size, fill_with_traps, classic), size };
	BUG_ON(!programs[slot].header);
	return (uint8_t *)programs[slot].header - areas[0];
}

void shim_jit_free(uint32_t slot)
{
	void (*const release)(void *, uint32_t) = (void *)bpf_prog_pack_free;

	programs[slot].header->size = programs[slot].size;
	release(programs[slot].header, programs[slot].size);
}
