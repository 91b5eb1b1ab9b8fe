#include "sim/study/plot/scatter.h"

#include <math.h>

#define RADIUS_INCHES 0.025
#define RING_INCHES 0.017 /* between one ring and the next */
#define STEP_INCHES 0.04  /* between the places that are tried for a label */
#define INSET_INCHES 0.14 /* between the axes and the first and last values */

enum {
	MOST_RINGED = 200 /* spots; of more, only the labelled ones have a ring */
};

/* Where a spot is drawn. */
struct mark {
	struct point at;
	double radius; /* 0 if it has no ring */
	double aside;  /* how far to the left its whisker is, so as to lie on no other */
	guint leader;  /* the first labelled spot at this place, whose label's block it joins */
};

struct sheet {
	struct plot *figure;
	const struct scatter *scatter;
	struct box values; /* where the scales' places 0 and 1 lie */
	struct mark *marks;
	GArray *taken; /* struct box */
	bool has_lines;
};

static void clear_spot(gpointer spot)
{
	g_free(((struct spot *)spot)->label);
}

GArray *spots_new(void)
{
	GArray *spots = g_array_new(FALSE, FALSE, sizeof(struct spot));

	g_array_set_clear_func(spots, clear_spot);
	return spots;
}

static const struct spot *spot_at(const struct scatter *scatter, guint index)
{
	return &g_array_index(scatter->spots, struct spot, index);
}

static struct point point_of(const struct sheet *sheet, double x, double y)
{
	const struct box *box = &sheet->values;

	return (struct point){
		box->left + (box->right - box->left) * scale_place(&sheet->scatter->x, x),
		box->bottom + (box->top - box->bottom) * scale_place(&sheet->scatter->y, y)
	};
}

static double distance(struct point one, struct point other)
{
	return hypot(one.x - other.x, one.y - other.y);
}

static void take(struct sheet *sheet, struct point at, double radius)
{
	g_array_append_val(sheet->taken, ((struct box){ at.x - radius, at.y - radius, at.x + radius,
							at.y + radius }));
}

static void take_line(struct sheet *sheet, struct point from, struct point to)
{
	const uint32_t steps = (uint32_t)fmax(distance(from, to) / STEP_INCHES, 0);

	for (uint32_t i = 1; i <= steps; i++)
		take(sheet,
		     (struct point){ from.x + (to.x - from.x) * i / steps,
				     from.y + (to.y - from.y) * i / steps },
		     0.01);
}

static void place_mark(struct sheet *sheet, guint index)
{
	const struct spot *spot = spot_at(sheet->scatter, index);
	struct mark *mark = &sheet->marks[index];

	*mark = (struct mark){ point_of(sheet, spot->x, spot->y), .leader = index };
	if (index && g_str_equal(spot[-1].line, spot->line))
		take_line(sheet, mark[-1].at, mark->at);
	if (!spot->label && sheet->scatter->spots->len > MOST_RINGED)
		return;
	mark->radius = RADIUS_INCHES;
	for (guint i = 0; i < index; i++) {
		const struct mark *other = &sheet->marks[i];
		const struct spot *others = spot_at(sheet->scatter, i);

		if (fabs(other->at.x - mark->at.x) < RING_INCHES && others->low < spot->high &&
		    spot->low < others->high && others->low < others->high)
			mark->aside =
				fmin(fmax(mark->aside, other->aside + RING_INCHES), INSET_INCHES);
		if (other->radius == 0 || g_str_equal(others->line, spot->line) ||
		    distance(other->at, mark->at) > 2 * RADIUS_INCHES)
			continue;
		mark->radius = fmax(mark->radius, other->radius + RING_INCHES);
		if (spot->label && others->label)
			mark->leader = other->leader;
	}
	take(sheet, mark->at, mark->radius + 0.015);
	take_line(sheet, point_of(sheet, spot->x, spot->low), point_of(sheet, spot->x, spot->high));
}

static uint32_t overlaps(const struct sheet *sheet, struct box box)
{
	uint32_t count = 0;

	for (guint i = 0; i < sheet->taken->len; i++) {
		const struct box *other = &g_array_index(sheet->taken, struct box, i);

		count += box.left < other->right && other->left < box.right &&
			 box.top < other->bottom && other->top < box.bottom;
	}
	return count;
}

static struct point nearest_in(struct box box, struct point point)
{
	return (struct point){ CLAMP(point.x, box.left, box.right),
			       CLAMP(point.y, box.top, box.bottom) };
}

/* Level with the point is where a reader looks first. */
static struct box find_room(const struct sheet *sheet, struct point point, struct point size)
{
	const struct box *area = &sheet->figure->area;
	const uint32_t across =
		(uint32_t)fmax((area->right - area->left - size.x) / STEP_INCHES, 1);
	const uint32_t down = (uint32_t)fmax((area->bottom - area->top - size.y) / STEP_INCHES, 1);
	struct box best = { 0 };
	double least = INFINITY;

	for (uint32_t column = 1; column <= across; column++) {
		for (uint32_t row = 0; row < down; row++) {
			const struct point corner = { area->left + column * STEP_INCHES,
						      area->top + row * STEP_INCHES };
			const struct box box = { corner.x, corner.y, corner.x + size.x,
						 corner.y + size.y };
			double cost = distance(point, nearest_in(box, point)) +
				      0.3 * fabs(corner.y + size.y / 2 - point.y) +
				      (sheet->has_lines && corner.x < point.x);

			if (cost < least && (cost += 10 * overlaps(sheet, box)) < least) {
				least = cost;
				best = box;
			}
		}
	}
	return best;
}

static bool joins(const struct sheet *sheet, guint index, guint leader)
{
	return spot_at(sheet->scatter, index)->label && sheet->marks[index].leader == leader;
}

/* Each line of the block has its colour before it, in the order of the rings from the inside. */
static void add_labels(struct sheet *sheet, guint leader)
{
	static const double swatch = 0.09;
	const guint count = sheet->scatter->spots->len;
	const struct point point = sheet->marks[leader].at;
	struct point size = { 0 };
	double radius = 0;

	for (guint i = leader; i < count; i++) {
		if (!joins(sheet, i, leader))
			continue;
		size = (struct point){
			fmax(size.x, swatch + text_inches(spot_at(sheet->scatter, i)->label)),
			size.y + LINE_INCHES
		};
		radius = fmax(radius, sheet->marks[i].radius);
	}

	const struct box box = find_room(sheet, point, size);
	const struct point near = nearest_in(box, point);
	const double gap = distance(point, near);
	double y = box.top + LINE_INCHES / 2;

	for (guint i = leader; i < count; i++) {
		const struct spot *spot = spot_at(sheet->scatter, i);

		if (!joins(sheet, i, leader))
			continue;
		plot_swatch(sheet->figure,
			    (struct box){ box.left + 0.01, y - 0.025, box.left + 0.06, y + 0.025 },
			    spot->colour);
		plot_label(sheet->figure, (struct point){ box.left + swatch, y }, "left",
			   spot->label);
		y += LINE_INCHES;
	}
	if (gap > radius + 0.06) {
		plot_line(sheet->figure,
			  (struct point){ point.x + (near.x - point.x) * radius / gap,
					  point.y + (near.y - point.y) * radius / gap },
			  near, "linecolor rgb '#888888' linewidth 0.6");
		take_line(sheet, point, near);
	}
	g_array_append_val(sheet->taken, ((struct box){ box.left - 0.04, box.top - 0.03,
							box.right + 0.04, box.bottom + 0.03 }));
}

static gint from_the_top(gconstpointer one, gconstpointer other, gpointer marks)
{
	const double first = ((const struct mark *)marks)[*(const guint *)one].at.y;
	const double second = ((const struct mark *)marks)[*(const guint *)other].at.y;

	return (first > second) - (first < second);
}

/* A label that must give way then moves down, so the labels keep the order of their points. */
static void add_all_labels(struct sheet *sheet)
{
	g_autoptr(GArray) leaders = g_array_new(FALSE, FALSE, sizeof(guint));

	for (guint i = 0; i < sheet->scatter->spots->len; i++)
		if (joins(sheet, i, i))
			g_array_append_val(leaders, i);
	g_array_sort_with_data(leaders, from_the_top, sheet->marks);
	for (guint i = 0; i < leaders->len; i++)
		add_labels(sheet, g_array_index(leaders, guint, i));
}

/* Lines fill the area, so they leave room at their ends for their labels. */
static void frame(struct sheet *sheet)
{
	const struct scatter *scatter = sheet->scatter;
	struct plot *figure = sheet->figure;
	double widest = 0;
	uint32_t labels = 0;

	for (guint i = 0; i < scatter->spots->len; i++) {
		const char *label = spot_at(scatter, i)->label;

		labels += label != NULL;
		widest = fmax(widest, label ? text_inches(label) : 0);
	}

	const struct box area = { 0.6, EDGE_INCHES, COLUMN_INCHES - EDGE_INCHES,
				  CLAMP(0.6 + 0.22 * labels, 1.9,
					PAGE_INCHES - AXIS_INCHES - 0.05) };
	sheet->has_lines = labels < scatter->spots->len;

	const double room = sheet->has_lines ? fmin(widest + 0.22, 1.3) : 0;
	const struct box values = sheet->values =
		(struct box){ area.left + INSET_INCHES, area.top + INSET_INCHES,
			      area.right - INSET_INCHES - room, area.bottom - INSET_INCHES };
	const double width = values.right - values.left;
	const double height = values.bottom - values.top;

	plot_frame(figure, area, AXIS_INCHES);
	g_string_append_printf(figure->script,
			       "set xrange [%.4f : %.4f]\nset yrange [%.4f : %.4f]\n",
			       -INSET_INCHES / width, (area.right - values.left) / width,
			       -INSET_INCHES / height, 1 + INSET_INCHES / height);
	plot_number(figure, "width", width);
	plot_axis(figure, 'x', &scatter->x, scatter->x_title);
	plot_axis(figure, 'y', &scatter->y, scatter->y_title);
}

struct plot *scatter_draw(struct plot *figure, const struct scatter *scatter)
{
	const guint count = scatter->spots->len;
	g_autofree struct mark *marks = g_new(struct mark, count);
	g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct box));
	struct sheet sheet = { figure, scatter, .marks = marks, .taken = taken };
	uint32_t lines = 0;

	frame(&sheet);
	g_string_append(figure->data, "# x, y, the whisker's two ends, colour, and in inches the "
				      "radius and the whisker's offset\n");
	for (guint i = 0; i < count; i++) {
		const struct spot *spot = spot_at(scatter, i);

		place_mark(&sheet, i);
		PLOT_ROW(figure, spot->line, spot->x, spot->y, spot->low, spot->high, spot->colour,
			 marks[i].radius, marks[i].aside);
		lines += spot->label != NULL;
		/* Two empty lines end one of gnuplot's blocks. */
		if (spot->label && i + 1 < count)
			g_string_append(figure->data, "\n\n");
	}
	add_all_labels(&sheet);
	plot_number(figure, "lines", lines);
	return plot_finish(figure, "scatter");
}
