#include "image/sizes.h"

#include <math.h>

static size_t token_side(const SlicingRule *rule) { return rule->patch * rule->merge; }

/* The count of steps that is nearest to `length`. */
static size_t nearest_count(size_t length, size_t step, const SlicingRule *rule) {
    double count = (double)length / (double)step;
    return (size_t)(rule->rounds_to_even ? nearbyint(count) : round(count));
}

/* libmtmd scales in doubles for LFM2 and in floats for the others, which can make a difference of a token. */
static double in_precision(double value, const SlicingRule *rule) {
    return rule->layout == LAYOUT_TILES_BY_ASPECT ? value : (float)value;
}

static double root_of_ratio(size_t a, size_t b, const SlicingRule *rule) {
    double ratio = in_precision(in_precision((double)a, rule) / in_precision((double)b, rule), rule);
    return in_precision(sqrt(ratio), rule);
}

static double tokens_along(double length, const SlicingRule *rule) {
    return in_precision(in_precision(length, rule) / (double)token_side(rule), rule);
}

static Extent size_of_tokens(double columns, double rows, const SlicingRule *rule) {
    return (Extent){.width = (size_t)fmax(columns, 1) * token_side(rule),
                    .height = (size_t)fmax(rows, 1) * token_side(rule)};
}

Extent size_by_area(Extent size, const SlicingRule *rule) {
    double width = (double)size.width;
    double height = (double)size.height;
    Extent nearest = size_of_tokens((double)nearest_count(size.width, token_side(rule), rule),
                                    (double)nearest_count(size.height, token_side(rule), rule), rule);
    if (nearest.width * nearest.height > rule->most_pixels) {
        double excess = root_of_ratio(size.width * size.height, rule->most_pixels, rule);
        return size_of_tokens(floor(tokens_along(width / excess, rule)), floor(tokens_along(height / excess, rule)),
                              rule);
    }
    if (nearest.width * nearest.height < rule->least_pixels) {
        double lack = root_of_ratio(rule->least_pixels, size.width * size.height, rule);
        return size_of_tokens(ceil(tokens_along(width * lack, rule)), ceil(tokens_along(height * lack, rule)), rule);
    }
    return nearest;
}

Extent size_by_edge(Extent size, const SlicingRule *rule) {
    double excess = fmax((double)MAX(size.width, size.height) / (double)rule->longest_edge, 1);
    return size_of_tokens(ceil(tokens_along(floor((double)size.width / excess), rule)),
                          ceil(tokens_along(floor((double)size.height / excess), rule)), rule);
}

static size_t made_even(double length) { return round_up((size_t)fmax(length, 1), 2); }

Extent size_scaled_to_edge(Extent size, const SlicingRule *rule) {
    double aspect = (double)size.width / (double)size.height;
    double edge = (double)rule->longest_edge;
    if (size.width >= size.height) return (Extent){.width = rule->longest_edge, .height = made_even(edge / aspect)};
    return (Extent){.width = made_even(edge * aspect), .height = rule->longest_edge};
}

Extent grid_by_size(Extent size, const SlicingRule *rule) {
    size_t columns = nearest_count(size.width, rule->tile_side, rule);
    size_t rows = nearest_count(size.height, rule->tile_side, rule);
    return (Extent){.width = MAX(columns, 1), .height = MAX(rows, 1)};
}

static bool needs_tiles(Extent size, const SlicingRule *rule) {
    size_t width = nearest_count(size.width, token_side(rule), rule) * token_side(rule);
    size_t height = nearest_count(size.height, token_side(rule), rule) * token_side(rule);
    size_t pixels = MAX(width, rule->patch) * MAX(height, rule->patch);
    return rule->most_tiles > 1 && (double)pixels > (double)rule->most_pixels * rule->tiling_tolerance;
}

/* Of two grids that are equally near, the larger wins if the picture has over half of its pixels. */
Extent grid_by_aspect(Extent size, const SlicingRule *rule) {
    Extent best = {0};
    if (!needs_tiles(size, rule)) return best;
    double aspect = (double)size.width / (double)size.height;
    double least_distance = INFINITY;
    for (size_t tiles = rule->least_tiles; tiles <= rule->most_tiles; tiles++) {
        bool is_well_filled = 2 * size.width * size.height > tiles * rule->tile_side * rule->tile_side;
        for (size_t columns = 1; columns <= tiles; columns++) {
            if (tiles % columns) continue;
            size_t rows = tiles / columns;
            double distance = fabs(aspect - (double)columns / (double)rows);
            if (distance < least_distance || (distance == least_distance && is_well_filled)) {
                least_distance = distance;
                best = (Extent){.width = columns, .height = rows};
            }
        }
    }
    return best;
}
