/*
 * The IBPB on every CPU before JIT memory is reused: bpf_prog_pack_alloc() and
 * bpf_prog_pack_free() in kernel/bpf/core.c. A pack's room is counted, so it never fragments.
 */
#include "models/linux.h"

enum {
	CHUNK_SIZE = 64,
	PACK_CHUNKS = (2 << 20) / CHUNK_SIZE,
};

static uint32_t chunks_of(const struct jit_image *image)
{
	return image->size / CHUNK_SIZE + (image->size % CHUNK_SIZE || !image->size);
}

/* A classic program would rather have a clean pack, and eBPF leave the clean ones to it. */
static bool is_preferred(enum bpf_stage stage, const struct pack *pack, bool classic)
{
	if (classic)
		return stage >= BPF_PREFER_CLEAN && !pack->dirty;
	return stage >= BPF_STEER_EBPF && pack->dirty;
}

/* A new pack's pages may have held code before, so it is dirty. NULL if there are too many. */
static struct pack *add_pack(struct jit_heap *heap)
{
	uint32_t index = 0;

	while (index < heap->count && heap->packs[index].chunks_used)
		index++;
	if (index == MAX_PACKS)
		return NULL;
	heap->count += index == heap->count;
	heap->packs[index] = (struct pack){ .age = heap->packs_made++, .dirty = true };
	return &heap->packs[index];
}

static struct pack *choose_pack(struct jit_heap *heap, enum bpf_stage stage,
				const struct jit_image *image)
{
	struct pack *best = NULL;
	bool best_preferred = false;

	for (struct pack *pack = heap->packs; pack < heap->packs + heap->count; pack++) {
		const bool preferred = is_preferred(stage, pack, image->classic);

		if (!pack->chunks_used || pack->chunks_used + chunks_of(image) > PACK_CHUNKS)
			continue;
		if (!best || (preferred == best_preferred ? pack->age < best->age : preferred)) {
			best = pack;
			best_preferred = preferred;
		}
	}
	return best ? best : add_pack(heap);
}

static uint8_t allocate(struct jit_heap *heap, enum bpf_stage stage, const struct jit_image *image)
{
	struct pack *pack = chunks_of(image) > PACK_CHUNKS ? NULL : choose_pack(heap, stage, image);

	heap->flushes = pack && stage != BPF_NEVER && (image->classic || stage == BPF_ALWAYS) &&
			(pack->dirty || stage < BPF_DIRTY);
	if (!pack)
		return NO_PACK;
	for (uint32_t i = 0; heap->flushes && i < heap->count; i++)
		heap->packs[i].dirty = false;
	pack->chunks_used += chunks_of(image);
	return (uint8_t)(pack - heap->packs);
}

static const char *reason_to_flush_or_not(const struct kernel *kernel, const struct jit_heap *heap,
					  const struct jit_image *image, uint32_t row)
{
	if (heap->flushes)
		return "the memory may have held another program";
	if (kernel->bpf_stage == BPF_NEVER)
		return kernel->retpolines ? "with retpolines the JIT needs no flush"
					  : "this kernel never flushes for the JIT";
	if (image->packs[row] == NO_PACK)
		return "only memory from a pack is flushed for";
	return image->classic ? "nothing in its pack has been freed since the last flush"
			      : "only a classic program gets a flush";
}

/* Without an image, all that is known is that some program has gone. */
static void release(struct jit_heap *heap, const struct jit_image *image, uint32_t row)
{
	const uint32_t index = image ? image->packs[row] : 0;

	if (index == NO_PACK)
		return;
	heap->packs[index].dirty = true;
	if (image)
		heap->packs[index].chunks_used -= chunks_of(image);
}

void linux_jit_step(const struct kernel *kernel, const struct step *step, struct exchange *exchange)
{
	struct jit_heap *heap = exchange->jit;

	/*
	 * The kernel loads a classic filter of its own at boot, which keeps the first pack clean
	 * and in use.
	 */
	if (!heap->packs_made)
		*add_pack(heap) = (struct pack){ .chunks_used = 1 };
	if (step->kind == STEP_JIT_ALLOC) {
		step->image->packs[exchange->row] = allocate(heap, kernel->bpf_stage, step->image);
		exchange->call.reason =
			reason_to_flush_or_not(kernel, heap, step->image, exchange->row);
	} else if (step->kind == STEP_JIT_FREE) {
		release(heap, step->image, exchange->row);
		exchange->call.reason = "any flush is left to a later allocation";
	} else if (heap->flushes) {
		exchange->call.barrier = true;
		exchange->call.reason =
			"the BPF JIT is about to use memory that may have held another program";
		exchange->extras[EXTRA_IPI] = step->cpu != step->value;
	}
}
