/* A class's grades, with a line for each student. */
#pragma once

#include "sim/explain/lab/class.h"

void class_report_table(const struct class *class, GString *out);
void class_report_json(const struct class *class, GString *out);
void class_report_csv(const struct class *class, GString *out);

/* How the class did, and what it got wrong, as sentences in an array that frees them. */
GPtrArray *class_findings(const struct class *class);
