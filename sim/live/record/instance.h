/* A ring buffer of our own, with its events and probes. Only this file uses libtracefs. */
#pragma once

#include "sim/base/error.h"

struct instance;

/* It starts with tracing off. Remarks if it has cleared up after a killed recording. */
struct instance *instance_new(remark_handler on_remark, GError **error);

/* Removes it, and its probes. It is freed even if that fails. */
bool instance_remove(struct instance *instance, GError **error);

bool instance_write(struct instance *instance, const char *file, const char *text, GError **error);

/* NULL if there is no such file. */
char *instance_read(struct instance *instance, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The descriptor of a CPU's pages, which does not block; or -1 with errno. */
int instance_open_pages(struct instance *instance, uint32_t cpu);

/* The system of events that its probes belong to. */
const char *instance_probe_system(const struct instance *instance);

/* `place` is a symbol, with any offset and arguments. One event may have several places. */
bool instance_add_probe(struct instance *instance, const char *event, const char *place,
			GError **error);
