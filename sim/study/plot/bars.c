#include "sim/study/plot/bars.h"

#include <math.h>

#include "sim/study/plot/scale.h"

#define GAP_INCHES 0.07
#define THINNEST_INCHES 0.03
#define NAME_INCHES 1.2

struct layout {
	const struct bar_chart *chart;
	bool is_thin;
	bool has_names_above;	/* for they are too long to stand beside the bars */
	bool has_groups_beside; /* as thin bars leave room for short headings */
	double pitch;		/* from one bar to the next */
	double left;
	double column_widths[BAR_TEXTS];
	GArray *key;
};

static void clear_bar(gpointer data)
{
	for (size_t i = 0; i < BAR_TEXTS; i++)
		g_free(((struct bar *)data)->texts[i]);
}

GArray *bars_new(void)
{
	GArray *bars = g_array_new(FALSE, FALSE, sizeof(struct bar));

	g_array_set_clear_func(bars, clear_bar);
	return bars;
}

static const struct bar *bar_at(const struct layout *layout, guint index)
{
	return &g_array_index(layout->chart->bars, struct bar, index);
}

static bool starts_group(const struct layout *layout, guint index)
{
	return !index ||
	       !g_str_equal(bar_at(layout, index - 1)->group, bar_at(layout, index)->group);
}

/* The room above a bar for its group's heading and its own name. */
static double lead_of(const struct layout *layout, guint index)
{
	const bool has_heading = starts_group(layout, index) && *bar_at(layout, index)->group;

	if (layout->has_groups_beside)
		return has_heading ? 0.05 : 0;
	return (has_heading ? LINE_INCHES + (index ? 0.05 : 0) : 0) +
	       (layout->has_names_above && !layout->is_thin ? LINE_INCHES : 0);
}

static double area_height(const struct layout *layout)
{
	double height = EDGE_INCHES;

	for (guint i = 0; i < layout->chart->bars->len; i++)
		height += lead_of(layout, i) + layout->pitch;
	return height;
}

static double area_top(const struct layout *layout)
{
	return layout->is_thin
		       ? plot_key(NULL, (struct key_item *)layout->key->data, layout->key->len)
		       : EDGE_INCHES + LINE_INCHES;
}

static bool fits(const struct layout *layout)
{
	return area_top(layout) + area_height(layout) + AXIS_INCHES <= PAGE_INCHES - 0.05;
}

static void add_to_key(GArray *key, const struct bar *bar)
{
	for (guint i = 0; i < key->len; i++)
		if (g_str_equal(g_array_index(key, struct key_item, i).name, bar->name))
			return;
	g_array_append_val(key, ((struct key_item){ bar->name, bar->colour, SHAPE_BLOCK }));
}

static void measure(struct layout *layout)
{
	const struct bar_chart *chart = layout->chart;
	double widest = 0;
	double widest_group = 0;

	for (guint i = 0; i < chart->bars->len; i++) {
		const struct bar *bar = bar_at(layout, i);

		widest = fmax(widest, text_inches(bar->name));
		widest_group = fmax(widest_group, text_inches(bar->group));
		add_to_key(layout->key, bar);
		for (size_t column = 0; column < BAR_TEXTS; column++)
			if (bar->texts[column])
				layout->column_widths[column] = fmax(
					layout->column_widths[column],
					GAP_INCHES + fmax(text_inches(bar->texts[column]),
							  text_inches(chart->headings[column])));
	}
	layout->has_names_above = widest > NAME_INCHES;
	layout->left = layout->has_names_above ? 3 * EDGE_INCHES : 2 * GAP_INCHES + widest;
	layout->pitch = LINE_INCHES;
	layout->is_thin = !fits(layout);
	if (!layout->is_thin)
		return;
	layout->has_groups_beside = widest_group <= NAME_INCHES && layout->key->len > 2;
	layout->left = layout->has_groups_beside ? 2 * GAP_INCHES + widest_group : 3 * EDGE_INCHES;
	layout->pitch = 2 * THINNEST_INCHES;
	while (layout->pitch > THINNEST_INCHES && !fits(layout))
		layout->pitch -= 0.005;
	for (size_t column = 0; column < BAR_TEXTS; column++)
		layout->column_widths[column] = 0;
}

static void add_texts(struct plot *figure, const struct layout *layout, double y,
		      const char *const texts[BAR_TEXTS])
{
	double x = figure->area.right;

	for (size_t column = 0; column < BAR_TEXTS; column++) {
		x += layout->column_widths[column];
		if (texts[column] && layout->column_widths[column] > 0)
			plot_label(figure, (struct point){ x, y }, "right", texts[column]);
	}
}

/* `y` is the middle of the bar. */
static void add_names(struct plot *figure, const struct layout *layout, guint index, double y)
{
	const struct bar *bar = bar_at(layout, index);
	/* Bold letters are an eighth wider. */
	g_autofree char *group = text_within(bar->group, (COLUMN_INCHES - 2 * EDGE_INCHES) / 1.125);
	g_autofree char *name = text_within(bar->name, COLUMN_INCHES - 4 * EDGE_INCHES);
	const bool is_above = layout->has_names_above && !layout->is_thin;
	const double above = y - (layout->pitch + LINE_INCHES) / 2;

	if (starts_group(layout, index) && layout->has_groups_beside)
		plot_label(figure,
			   (struct point){ layout->left - GAP_INCHES,
					   y + layout->pitch * (layout->key->len - 1) / 2 },
			   "right", group);
	else if (starts_group(layout, index) && *group)
		plot_label(figure,
			   (struct point){ EDGE_INCHES, above - (is_above ? LINE_INCHES : 0) },
			   "left font 'sans-serif Bold'", group);
	if (is_above)
		plot_label(figure, (struct point){ layout->left, above }, "left", name);
	else if (!layout->is_thin)
		plot_label(figure, (struct point){ layout->left - GAP_INCHES, y }, "right", name);
	add_texts(figure, layout, y, (const char *const *)bar->texts);
}

/* A very wide interval is cut off, as it would crush the bars. */
static struct scale scale_of(const struct layout *layout)
{
	struct scale scale = SCALE_FROM_ZERO;

	scale_include(&scale, layout->chart->reference);
	for (guint i = 0; i < layout->chart->bars->len; i++)
		scale_include(&scale, bar_at(layout, i)->value);
	scale_choose(&scale, layout->chart->spread);

	const double limit = 2 * scale.most;

	for (guint i = 0; i < layout->chart->bars->len; i++) {
		const double end = fmax(bar_at(layout, i)->high, bar_at(layout, i)->pale_to);

		scale.most = fmax(scale.most, end > limit ? limit : end);
	}
	return scale;
}

struct plot *bars_draw(struct plot *figure, const struct bar_chart *chart, GError **error)
{
	g_autoptr(GArray) key = g_array_new(FALSE, FALSE, sizeof(struct key_item));
	struct layout layout = { chart, .key = key };

	measure(&layout);
	if (!fits(&layout)) {
		plot_free(figure);
		g_set_error(
			error, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA,
			"%u bars do not fit on a page; choose fewer with --run, --cpu or --policy",
			chart->bars->len);
		return NULL;
	}

	const struct scale scale = scale_of(&layout);
	const double top = area_top(&layout);
	const double columns = layout.column_widths[0] + layout.column_widths[1];
	double y = 0;

	plot_frame(figure,
		   (struct box){ layout.left, top,
				 COLUMN_INCHES - fmax(columns + EDGE_INCHES, 0.15),
				 top + area_height(&layout) },
		   AXIS_INCHES);
	if (layout.is_thin)
		plot_key(figure, (struct key_item *)key->data, key->len);
	add_texts(figure, &layout, top - LINE_INCHES / 2, chart->headings);
	g_string_append(figure->data, "# inches from the top, colour, value, its range's top, its "
				      "95% interval's two ends\n");
	for (guint i = 0; i < chart->bars->len; i++) {
		const struct bar *bar = bar_at(&layout, i);

		y += lead_of(&layout, i) + layout.pitch / 2;
		add_names(figure, &layout, i, top + y);
		PLOT_ROW(figure, bar->name, y, bar->colour, bar->value, bar->pale_to, bar->low,
			 bar->high);
		y += layout.pitch / 2;
	}
	plot_axis(figure, 'x', &scale, chart->title);
	plot_number(figure, "height", area_height(&layout));
	plot_number(figure, "pitch", layout.pitch);
	plot_number(figure, "reference", chart->reference);
	return plot_finish(figure, "bars");
}
