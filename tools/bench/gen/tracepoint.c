#include "tools/bench/gen/tracepoint.h"

#include "tools/bench/gen/output.h"

enum {
	LITTLE_ENDIAN_FILE = 0,
	FLAG_IRQS_OFF = 1,
	PREEMPT_DEPTH = 2,
};

static const char page_description[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

static const char entry_description[] = "# compressed entry header\n"
					"\ttype_len    :    5 bits\n"
					"\ttime_delta  :   27 bits\n"
					"\tarray       :   32 bits\n"
					"\n"
					"\tpadding     : type == 29\n"
					"\ttime_extend : type == 30\n"
					"\ttime_stamp : type == 31\n"
					"\tdata max type_len  == 28\n";

/* The kernel spells the two masks as long expressions. Folding them can only help the peers. */
static const char switch_description[] =
	"format:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
	"\n"
	"\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:1;\n"
	"\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
	"\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"
	"\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"
	"\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:1;\n"
	"\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n"
	"\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;\n"
	"\n"
	"print fmt: \"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> "
	"next_comm=%s next_pid=%d next_prio=%d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
	"(REC->prev_state & 0xff) ? __print_flags(REC->prev_state & 0xff, \"|\", "
	"{ 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, "
	"{ 0x10, \"X\" }, { 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }) : \"R\", "
	"REC->prev_state & 0x100 ? \"+\" : \"\", REC->next_comm, REC->next_pid, REC->next_prio\n";

static void put_event_descriptions(GString *out)
{
	g_autofree char *text = g_strdup_printf("name: sched_switch\nID: %d\n%s", SWITCH_EVENT_ID,
						switch_description);

	put_u32(out, 0); /* ftrace's own events */
	put_u32(out, 1); /* systems */
	put_string(out, "sched");
	put_u32(out, 1); /* its events */
	put_counted(out, text);
}

/* Heirs are left out: the kernel's table of names is bounded too. */
static void put_task_names(GString *out, const struct plan *plan)
{
	g_autoptr(GArray) tasks = plan_first_tasks(plan);
	g_autoptr(GString) lines = g_string_new(NULL);

	for (uint32_t i = 0; i < tasks->len; i++) {
		const struct task *task = &g_array_index(tasks, struct task, i);

		g_string_append_printf(lines, "%u %s\n", task->pid, task->comm);
	}
	put_counted(out, lines->str);
}

void put_tracing_data(GString *out, const char *version, const struct plan *plan)
{
	g_string_append(out, "\x17\x08\x44tracing");
	put_string(out, version);
	put_u8(out, LITTLE_ENDIAN_FILE);
	put_u8(out, sizeof(uint64_t)); /* a long */
	put_u32(out, RING_PAGE_SIZE);
	put_string(out, "header_page");
	put_counted(out, page_description);
	put_string(out, "header_event");
	put_counted(out, entry_description);
	put_event_descriptions(out);
	put_u32(out, 0); /* bytes of kallsyms */
	put_u32(out, 0); /* bytes of printk formats */
	put_task_names(out, plan);
}

static void put_task(GString *out, const struct task *task)
{
	put_bytes(out, task->comm, sizeof(task->comm));
	put_u32(out, task->pid);
	put_u32(out, DEFAULT_PRIO);
}

void put_switch_payload(GString *out, const struct task_switch *event)
{
	put_u16(out, SWITCH_EVENT_ID);
	put_u8(out, FLAG_IRQS_OFF);
	put_u8(out, PREEMPT_DEPTH);
	put_u32(out, event->prev.pid);
	put_task(out, &event->prev);
	put_u64(out, event->prev_state);
	put_task(out, &event->next);
}
