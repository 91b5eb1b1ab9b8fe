/*
 * A word that refers to a task or an mm is saved by what that is to its owner, not by its address.
 * So the search can rename tasks and mms freely, and state that a patch adds needs no declaration.
 */
#include "blobs.h"

#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
	uint32_t index;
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
	const uint64_t *pristine;
	uint8_t mms[REFERENCES];
	bool holds_mms; /* only a CPU may keep others than its own */
	int32_t task;
	uint8_t token_bits;
};

enum {
	TOKEN_BITS = 7,
	NO_TASK = -1
};

static struct ref_layout layout;
static struct ref_layout pristine;
static const struct blob *blobs[REF_BLOBS];
static uint32_t blob_count;
static void *blob_tree;

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

static void copy(struct ref_memory *memory)
{
	const size_t size = memory->words * sizeof(uint64_t);

	memory->start = memcpy(allocate(size), memory->start, size);
}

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

void blobs_init(const struct ref_layout *booted)
{
	pristine = layout = *booted;
	copy(&pristine.per_cpu);
	copy(&pristine.globals);
	for (uint32_t i = 0; i < REF_TASKS; i++)
		copy(&pristine.tasks[i]);
	for (uint32_t i = 0; i < REF_MMS; i++)
		copy(&pristine.mms[i]);
	number_of(allocate(sizeof(struct blob)));
}

static bool within(uint64_t address, const void *start, uint64_t size)
{
	return address - (uintptr_t)start < size;
}

static uint64_t value_of(const struct word *word, const struct owner *owner)
{
	const uint8_t mm = owner->mms[word->reference];
	const uint64_t offset = word->value | (word->has_token_bits ? owner->token_bits : 0);

	switch (word->meaning) {
	case MM_ADDRESS:
		if (!mm)
			return offset + (word->reference == OWNERS ? (uintptr_t)layout.init_mm : 0);
		return offset + (uintptr_t)layout.mms[mm].start;
	case MM_ID:
		return REF_CTX_ID_BASE + mm;
	case TASK_ADDRESS:
		return offset + (uintptr_t)layout.tasks[owner->task].start;
	default:
		return word->value;
	}
}

static void restore(struct owner owner, uint16_t number)
{
	const struct blob *blob = blobs[number];

	memcpy(owner.memory.start, owner.pristine, owner.memory.words * sizeof(uint64_t));
	for (const struct word *word = blob->words; word < blob->words + blob->count; word++)
		owner.memory.start[word->index] = value_of(word, &owner);
}

static bool refer_to_mm(struct word *word, struct owner *owner, uint8_t mm)
{
	const uintptr_t address = (uintptr_t)&owner->memory.start[word->index];
	const bool names_loaded = address == (uintptr_t)layout.loaded_mm ||
				  within(address, layout.asids, layout.asids_size);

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

	for (uint8_t mm = 1; mm < (uint8_t)REF_MMS; mm++) {
		const bool is_id = value == REF_CTX_ID_BASE + mm;

		if (!is_id &&
		    !within(value, layout.mms[mm].start, layout.mms[mm].words * sizeof(value)))
			continue;
		word->meaning = is_id ? MM_ID : MM_ADDRESS;
		word->value = is_id ? 0 : value - (uintptr_t)layout.mms[mm].start;
		return refer_to_mm(word, owner, mm);
	}
	for (int32_t task = 0; task < REF_TASKS; task++) {
		if (!within(value, layout.tasks[task].start,
			    layout.tasks[task].words * sizeof(value)))
			continue;
		word->meaning = TASK_ADDRESS;
		word->value -= (uintptr_t)layout.tasks[task].start;
		return task == owner->task;
	}
	return true;
}

static void refuse(struct ref_reply *reply, enum ref_status status, const uint64_t *word)
{
	reply->status = (uint8_t)status;
	reply->address = (uintptr_t)word;
}

static uint16_t save(struct owner *owner, struct ref_reply *reply)
{
	const uint64_t *words = owner->memory.start;
	const uint64_t *largest = NULL;
	size_t count = 0;

	for (uint32_t i = 0; i < owner->memory.words; i++)
		count += words[i] != owner->pristine[i];

	struct blob *blob = allocate(sizeof(*blob) + count * sizeof(struct word));

	for (uint32_t i = 0; i < owner->memory.words; i++) {
		if (words[i] == owner->pristine[i])
			continue;

		struct word *word = &blob->words[blob->count++];

		*word = (struct word){ .index = i, .value = words[i] };
		if (!interpret(word, owner))
			refuse(reply, REF_STRAY_POINTER, &words[i]);
		/* A counter, which is what runs the blobs out, soon outgrows every flag. */
		if (word->meaning == PLAIN && words[i] < REF_BLOBS &&
		    (!largest || words[i] > *largest))
			largest = &words[i];
	}

	const uint32_t number = number_of(blob);

	if (number == REF_BLOBS)
		refuse(reply, REF_ENDLESS, largest);
	return (uint16_t)number;
}

static struct owner cpu_owner(uint8_t loaded_mm, int32_t running)
{
	return (struct owner){ layout.per_cpu,
			       pristine.per_cpu.start,
			       { [OWNERS] = loaded_mm },
			       true,
			       .task = running };
}

static struct owner global_owner(void)
{
	return (struct owner){ layout.globals, pristine.globals.start, .task = NO_TASK };
}

static struct owner task_owner(int32_t task, uint8_t mm)
{
	return (struct owner){
		layout.tasks[task], pristine.tasks[task].start, { [OWNERS] = mm }, .task = task
	};
}

static struct owner mm_owner(uint8_t mm)
{
	return (struct owner){
		layout.mms[mm], pristine.mms[mm].start, { [OWNERS] = mm }, .task = NO_TASK
	};
}

void blobs_restore(const struct ref_request *request)
{
	const struct ref_state *state = &request->state;
	struct owner cpu = cpu_owner(state->loaded_mm, REF_RUNNING);

	memcpy(cpu.mms, state->held_mms, sizeof(state->held_mms));
	cpu.token_bits = state->token_bits;
	restore(cpu, state->cpu_blob);
	restore(global_owner(), state->global_blob);
	for (int32_t task = 0; task < REF_TASKS; task++)
		restore(task_owner(task, request->task_mms[task]), state->task_blobs[task]);
	for (uint8_t mm = 1; mm < (uint8_t)REF_MMS; mm++)
		restore(mm_owner(mm), state->mm_blobs[mm]);
}

void blobs_save(const struct ref_request *request, struct ref_reply *reply)
{
	struct ref_state *state = &reply->state;
	struct owner owner = cpu_owner(request->loaded_after,
				       request->op == REF_SWITCH ? request->subject : REF_RUNNING);

	state->cpu_blob = save(&owner, reply);
	memcpy(state->held_mms, owner.mms, sizeof(state->held_mms));
	state->token_bits = owner.token_bits;
	owner = global_owner();
	state->global_blob = save(&owner, reply);
	for (int32_t task = 0; task < REF_TASKS; task++) {
		const bool execs = request->op == REF_EXEC && task == REF_RUNNING;

		owner = task_owner(task, execs ? request->new_mm : request->task_mms[task]);
		state->task_blobs[task] = save(&owner, reply);
	}
	for (uint8_t mm = 1; mm < (uint8_t)REF_MMS; mm++) {
		owner = mm_owner(mm);
		state->mm_blobs[mm] = save(&owner, reply);
	}
}
