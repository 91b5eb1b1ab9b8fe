#include "sim/base/table_report.h"

#include <math.h>

#include "sim/base/csv.h"

void table_json(const struct table *table, const char *key, struct json *json)
{
	json_open_array(json, key);
	for (uint32_t row = 0; row < table->rows; row++) {
		json_open_object(json, NULL);
		for (uint32_t column = 0; column < table->columns->len; column++) {
			const struct table_cell *cell = table_cell(table, row, column);

			if (isnan(cell->number))
				json_string(json, table->columns->pdata[column], cell->text);
			else
				json_number_if(json, table->columns->pdata[column], true,
					       cell->number);
		}
		json_close_object(json);
	}
	json_close_array(json);
}

void table_csv(const struct table *table, GString *out)
{
	for (uint32_t column = 0; column < table->columns->len; column++)
		csv_text(out, table->columns->pdata[column]);
	csv_end_line(out);
	for (uint32_t row = 0; row < table->rows; row++) {
		for (uint32_t column = 0; column < table->columns->len; column++) {
			const struct table_cell *cell = table_cell(table, row, column);

			if (isnan(cell->number))
				csv_text(out, cell->text ? cell->text : "");
			else
				csv_number_if(out, true, cell->number);
		}
		csv_end_line(out);
	}
}

void table_json_alone(const struct table *table, const char *key, GString *out)
{
	struct json json = { .out = out };

	json_open_object(&json, NULL);
	table_json(table, key, &json);
	json_close_object(&json);
}
