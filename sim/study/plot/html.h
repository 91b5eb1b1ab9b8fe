/* Writes the parts of an HTML page. This is the one way in which a database's text enters it. */
#pragma once

#include "sim/base/table.h"

/* `attributes` is "", or starts with a space. */
void html_element(GString *html, const char *tag, const char *attributes, const char *bytes);
void html_table(GString *html, const struct table *table);

/* The same, folded away under a title. */
void html_folded_table(GString *html, const char *title, const struct table *table);
