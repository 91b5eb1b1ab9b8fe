#include "sim/study/plot/scale.h"

#include <math.h>

/* The share of a logarithmic axis that lies between zero and its first decade. */
static const double zero_gap = 0.12;

void scale_include(struct scale *scale, double value)
{
	scale->has_zero |= value <= 0;
	if (!(value > 0))
		return;
	scale->least = scale->least > 0 ? MIN(scale->least, value) : value;
	scale->most = MAX(scale->most, value);
}

void scale_choose(struct scale *scale, double spread)
{
	scale->is_log = scale->most > spread * scale->least;
}

static double linear_end(const struct scale *scale)
{
	return scale->most > 0 ? scale->most : 1;
}

/* A logarithmic place is start + slope * log10(value). */
static double log_slope(const struct scale *scale)
{
	return (scale->has_zero ? 1 - zero_gap : 1) / log10(scale->most / scale->least);
}

static double log_start(const struct scale *scale)
{
	return 1 - log_slope(scale) * log10(scale->most);
}

double scale_place(const struct scale *scale, double value)
{
	if (!scale->is_log)
		return value / linear_end(scale);
	return value <= 0 ? 0 : fmax(log_start(scale) + log_slope(scale) * log10(value), 0);
}

void plot_scale(struct plot *figure, char axis, const struct scale *scale)
{
	g_string_append_printf(figure->script, "along_%c(value) = value != value ? NaN : ", axis);
	if (scale->is_log)
		g_string_append_printf(figure->script,
				       "value <= %.6e ? 0 : %.6e + %.6e * log10(value)\n",
				       pow(10, -log_start(scale) / log_slope(scale)),
				       log_start(scale), log_slope(scale));
	else
		g_string_append_printf(figure->script, "value / %.6e\n", linear_end(scale));
}

char *brief_number(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t prefix = 0;

	if (value > 0 && value < 0.00095)
		return g_strdup_printf("%.0e", value);
	for (; value >= 999.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
		value /= 1000;
	return g_strdup_printf(value < 10 ? "%.2g%s" : "%.0f%s", value, prefixes[prefix]);
}

static void add_tic(GString *tics, const struct scale *scale, double value)
{
	g_autofree char *text = brief_number(value);

	g_string_append_printf(tics, "%s'%s' %.4f", tics->len ? ", " : "", text,
			       scale_place(scale, value));
}

/* The least of 1, 2 and 5 times a power of ten that is no less than the value. */
static double round_up(double value)
{
	const double power = pow(10, floor(log10(value)));

	return power * (value <= 1.001 * power	 ? 1
			: value <= 2.001 * power ? 2
			: value <= 5.001 * power ? 5
						 : 10);
}

static void add_tics(GString *tics, const struct scale *scale, double inches)
{
	const double room = MAX(floor(inches / 0.36), 2);

	if (!scale->is_log) {
		const double step = round_up(linear_end(scale) / room);

		for (uint32_t i = 0; i * step <= 1.001 * scale->most; i++)
			add_tic(tics, scale, i * step);
		return;
	}

	const double decades = log10(scale->most / scale->least);
	const bool has_steps = 3 * decades < room + 1;
	double value =
		has_steps ? round_up(scale->least) : pow(10, ceil(log10(scale->least) - 1e-9));

	if (scale->has_zero)
		add_tic(tics, scale, 0);
	while (value <= 1.001 * scale->most) {
		add_tic(tics, scale, value);
		value = has_steps ? round_up(1.5 * value) : value * pow(10, ceil(decades / room));
	}
}

void plot_title(struct plot *figure, char axis, const char *title)
{
	const struct box *area = &figure->area;
	const double half = text_inches(title) / 2 + EDGE_INCHES;

	if (axis == 'x')
		plot_label(figure,
			   (struct point){ CLAMP((area->left + area->right) / 2, half,
						 COLUMN_INCHES - half),
					   area->bottom + 0.27 },
			   "center", title);
	else
		plot_label(figure,
			   (struct point){ 0.08, fmax((area->top + area->bottom) / 2, half) },
			   "center rotate by 90", title);
}

void plot_axis(struct plot *figure, char axis, const struct scale *scale, const char *title)
{
	const struct box *area = &figure->area;
	g_autoptr(GString) tics = g_string_new(NULL);

	g_autofree char *short_title = text_within(title, 2.2);
	g_autofree char *whole = g_strconcat(short_title, scale->is_log ? ", log scale" : "", NULL);

	add_tics(tics, scale, axis == 'x' ? area->right - area->left : area->bottom - area->top);
	plot_scale(figure, axis, scale);
	plot_title(figure, axis, whole);
	g_string_append_printf(figure->script, "set %ctics (%s)\n", axis, tics->str);
}
