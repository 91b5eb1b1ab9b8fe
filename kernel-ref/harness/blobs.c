/*
 * A word that refers to a task or an mm is saved by what that is to its owner, not by its address.
 * So the search can rename tasks and mms freely, and state that a patch adds needs no declaration.
 */
#include "blobs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"

enum meaning {
	PLAIN,
	MM_ADDRESS, /* plus `value` */
	MM_ID,
	TASK_ADDRESS,
};

/* Which mm a word refers to. */
enum reference {
	TOKEN,
	SECOND,
	OWNERS, /* the CPU's loaded mm, the task's mm, or the mm itself */
	REFERENCES,
};

struct word {
	uint32_t offset;
	uint8_t meaning;
	uint8_t reference;
	uint16_t has_token_bits;
	uint64_t value;
};

struct blob {
	uint32_t number;
	uint32_t count;
	struct word words[];
};

/* Some memory, and what it may refer to. */
struct owner {
	struct ref_memory memory;
	uint8_t mms[REFERENCES];
	bool holds_mms; /* only a CPU may keep others than its own */
	int32_t task;
	uint8_t token_bits;
	uint8_t retired_mm; /* whose ctx_id is now that of no mm */
};

enum {
	TOKEN_BITS = 7,
	NO_TASK = -1
};

static const struct blob empty;
static const struct blob *blobs[REF_BLOBS] = { &empty };
static uint32_t blob_count = 1;
static void *blob_tree;

static int compare_blobs(const void *first, const void *second)
{
	const struct blob *a = first;
	const struct blob *b = second;

	if (a->count != b->count)
		return a->count < b->count ? -1 : 1;
	return memcmp(a->words, b->words, a->count * sizeof(struct word));
}

/* Takes the blob. Returns REF_BLOBS if it is one too many. */
static uint32_t number_of(struct blob *blob)
{
	struct blob *const *found = tsearch(blob, &blob_tree, compare_blobs);

	if (!found)
		abort();
	if (*found != blob) {
		free(blob);
		return (*found)->number;
	}
	blob->number = blob_count;
	if (blob_count < REF_BLOBS)
		blobs[blob_count++] = blob;
	return blob->number;
}

static struct ref_memory element(struct ref_memory array, uint32_t count, uint32_t index)
{
	return (struct ref_memory){ (const uint8_t *)array.start + array.size / count * index,
				    array.size / count };
}

static struct ref_memory task_memory(int32_t task)
{
	return element(ref_layout.tasks, REF_TASKS, (uint32_t)task);
}

static struct ref_memory mm_memory(uint8_t mm)
{
	return element(ref_layout.mms, REF_MMS, mm);
}

static bool holds(struct ref_memory memory, uint64_t address)
{
	return within(address, memory.start, memory.size);
}

static uint64_t value_of(const struct word *word, const struct owner *owner)
{
	const uint8_t mm = owner->mms[word->reference];
	const uint64_t offset = word->value | (word->has_token_bits ? owner->token_bits : 0);

	switch (word->meaning) {
	case MM_ADDRESS:
		if (!mm)
			return offset +
			       (word->reference == OWNERS ? (uintptr_t)ref_layout.init_mm : 0);
		return offset + (uintptr_t)mm_memory(mm).start;
	case MM_ID:
		return REF_CTX_ID_BASE + (mm == owner->retired_mm ? 0 : mm);
	case TASK_ADDRESS:
		return offset + (uintptr_t)task_memory(owner->task).start;
	default:
		return word->value;
	}
}

static void restore(struct owner owner, uint16_t number)
{
	const struct blob *blob = blobs[number];

	for (const struct word *word = blob->words; word < blob->words + blob->count; word++)
		*(uint64_t *)((uintptr_t)owner.memory.start + word->offset) =
			value_of(word, &owner);
}

static bool refer_to_mm(struct word *word, struct owner *owner, uint8_t mm)
{
	const uintptr_t address = (uintptr_t)owner->memory.start + word->offset;
	const bool names_loaded =
		address == (uintptr_t)ref_layout.loaded_mm || holds(ref_layout.asids, address);

	word->reference = OWNERS;
	if (mm == owner->mms[OWNERS] && names_loaded)
		return true;
	for (uint8_t slot = TOKEN; owner->holds_mms && slot < OWNERS; slot++) {
		if (owner->mms[slot] && owner->mms[slot] != mm)
			continue;
		if (slot == TOKEN && !owner->mms[slot] && word->meaning == MM_ADDRESS) {
			word->has_token_bits = true;
			owner->token_bits = word->value & TOKEN_BITS;
			word->value -= owner->token_bits;
		}
		word->reference = slot;
		owner->mms[slot] = mm;
		return true;
	}
	return mm == owner->mms[OWNERS];
}

/* Returns false if the word refers to something that its owner cannot keep track of. */
static bool interpret(struct word *word, struct owner *owner)
{
	const uint64_t value = word->value;

	for (uint8_t mm = 1; mm < (uint8_t)REF_REQUEST_MMS; mm++) {
		const bool is_id = value == REF_CTX_ID_BASE + mm;

		if (!is_id && !holds(mm_memory(mm), value))
			continue;
		word->meaning = is_id ? MM_ID : MM_ADDRESS;
		word->value = is_id ? 0 : value - (uintptr_t)mm_memory(mm).start;
		return refer_to_mm(word, owner, mm);
	}
	for (int32_t task = 0; task < REF_REQUEST_TASKS; task++) {
		if (!holds(task_memory(task), value))
			continue;
		word->meaning = TASK_ADDRESS;
		word->value -= (uintptr_t)task_memory(task).start;
		return task == owner->task;
	}
	return true;
}

/* What a step has changed. */
struct changes {
	const struct ref_word *words;
	uint32_t count;
	struct ref_health *health;
};

static void refuse(struct ref_health *health, enum ref_status status, uint64_t address)
{
	health->status = (uint16_t)status;
	health->address = address;
}

static uint16_t save(struct owner *owner, const struct changes *changes)
{
	struct blob *blob = allocate(sizeof(*blob) + changes->count * sizeof(struct word));
	struct ref_word largest = { 0 };

	for (uint32_t i = 0; i < changes->count; i++) {
		const uint64_t address = changes->words[i].address;

		if (!holds(owner->memory, address))
			continue;

		const uint64_t value = counters_leave_out(address, changes->words[i].value);
		struct word *word = &blob->words[blob->count];

		if (value != changes->words[i].value && value == memory_original(address))
			continue;
		blob->count++;
		*word = (struct word){ (uint32_t)(address - (uintptr_t)owner->memory.start),
				       .value = value };
		if (!interpret(word, owner))
			refuse(changes->health, REF_STRAY_POINTER, address);
		/* A counter, which is what runs the blobs out, soon outgrows every flag. */
		if (word->meaning == PLAIN && value < REF_BLOBS && value > largest.value)
			largest = (struct ref_word){ address, value };
	}
	if (!blob->count) {
		free(blob);
		return 0;
	}

	const uint32_t number = number_of(blob);

	if (number == REF_BLOBS)
		refuse(changes->health, REF_ENDLESS, largest.address);
	return (uint16_t)(number % REF_BLOBS);
}

static struct ref_memory between(const uint8_t *start, const uint8_t *end)
{
	return (struct ref_memory){ start, (uintptr_t)end - (uintptr_t)start };
}

static struct owner cpu_owner(uint8_t loaded_mm, int32_t running)
{
	return (struct owner){
		between(per_cpu_start, per_cpu_end), { [OWNERS] = loaded_mm }, true, .task = running
	};
}

static struct owner global_owner(void)
{
	return (struct owner){ between(per_cpu_end, globals_end), .task = NO_TASK };
}

static struct owner task_owner(int32_t task, uint8_t mm)
{
	return (struct owner){ task_memory(task), { [OWNERS] = mm }, .task = task };
}

static struct owner mm_owner(uint8_t mm)
{
	return (struct owner){ mm_memory(mm), { [OWNERS] = mm }, .task = NO_TASK };
}

void blobs_restore(const struct ref_request *request)
{
	const struct ref_state *state = &request->state;
	struct owner cpu = cpu_owner(state->loaded_mm, REF_RUNNING);

	memcpy(cpu.mms, state->held_mms, sizeof(state->held_mms));
	cpu.token_bits = state->token_bits;
	cpu.retired_mm = request->op == REF_RETIRE_MM ? request->new_mm : 0;
	restore(cpu, state->cpu_blob);
	restore(global_owner(), state->global_blob);
	for (int32_t task = 0; task < REF_REQUEST_TASKS; task++)
		restore(task_owner(task, request->task_mms[task]), state->task_blobs[task]);
	for (uint8_t mm = 1; mm < (uint8_t)REF_REQUEST_MMS; mm++)
		restore(mm_owner(mm), state->mm_blobs[mm]);
}

void blobs_save(const struct ref_request *request, struct ref_reply *reply)
{
	struct ref_state *state = &reply->answer.state;
	struct changes changes = { .health = &reply->health };
	struct owner owner = cpu_owner(request->loaded_after,
				       request->op == REF_SWITCH ? request->subject : REF_RUNNING);

	changes.words = memory_changes(&changes.count);
	state->cpu_blob = save(&owner, &changes);
	memcpy(state->held_mms, owner.mms, sizeof(state->held_mms));
	state->token_bits = owner.token_bits;
	owner = global_owner();
	state->global_blob = save(&owner, &changes);
	for (int32_t task = 0; task < REF_REQUEST_TASKS; task++) {
		const bool execs = request->op == REF_EXEC && task == REF_RUNNING;

		owner = task_owner(task, execs ? request->new_mm : request->task_mms[task]);
		state->task_blobs[task] = save(&owner, &changes);
	}
	for (uint8_t mm = 1; mm < (uint8_t)REF_REQUEST_MMS; mm++) {
		owner = mm_owner(mm);
		state->mm_blobs[mm] = save(&owner, &changes);
	}
}
