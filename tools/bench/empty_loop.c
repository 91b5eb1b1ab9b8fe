/*
 * empty_loop TRACE.DAT: has libtracecmd visit every record in order of time, and prints how many
 * there were. No analysis built on that library can take less time.
 */
#include <inttypes.h>
#include <stdio.h>
#include <trace-cmd.h>

static int count_record(struct tracecmd_input *input, struct tep_record *record, int cpu,
			void *data)
{
	uint64_t *count = data;

	(void)input;
	(void)record;
	(void)cpu;
	++*count;
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: empty_loop TRACE.DAT\n", stderr);
		return 2;
	}

	struct tracecmd_input *input = tracecmd_open(argv[1], TRACECMD_FL_LOAD_NO_PLUGINS);
	uint64_t count = 0;

	if (!input) {
		fprintf(stderr, "empty_loop: libtracecmd cannot open %s\n", argv[1]);
		return 1;
	}

	const int status = tracecmd_iterate_events(input, NULL, 0, count_record, &count);

	tracecmd_close(input);
	if (status < 0) {
		fprintf(stderr, "empty_loop: libtracecmd cannot read %s\n", argv[1]);
		return 1;
	}
	printf("%" PRIu64 "\n", count);
	return 0;
}
