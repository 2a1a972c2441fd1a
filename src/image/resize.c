/* Two passes, across and then down, each from bytes to bytes with fixed-point weights. Both are weighted sums of lines
 * of bytes, which vectorise: the pass across works on bands of rows that it has transposed. */
#include "image/resize.h"

#include <math.h>

#include "base/memory.h"

enum {
    FRACTION_BITS = 22, /* leaves room in 32 bits for a byte, a sign and some overshoot */
    LANES = 32,         /* bytes that are summed at once */
    BAND = 32           /* rows that are transposed at once */
};

/* ---- Weights ---- */

static double sinc(double x) { return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI); }

static double triangle(double x) { return fmax(1 - fabs(x), 0); }

static double catmull_rom(double x) {
    x = fabs(x);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    if (x < 2) return (((x - 5) * x + 8) * x - 4) * -0.5;
    return 0;
}

static double lanczos(double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }

static const struct {
    double (*at)(double x);
    double radius;
} SHAPES[] = {
    [FILTER_BILINEAR] = {.at = triangle, .radius = 1},
    [FILTER_BICUBIC] = {.at = catmull_rom, .radius = 2},
    [FILTER_LANCZOS] = {.at = lanczos, .radius = 3},
};

/* The neighbouring pixels that make one of the result. */
typedef struct {
    size_t first, count;
    double *exact;
    int32_t *weights;
} FilterTaps;

/* `scale` is the source's length over the result's. When that shrinks, the filter widens to cover all pixels. */
static bool compute_taps(FilterTaps *taps, size_t index, double scale, size_t length, FilterShape shape, Arena *arena,
                         Error *err) {
    double widening = fmax(scale, 1);
    double radius = SHAPES[shape].radius * widening;
    double center = ((double)index + 0.5) * scale;
    taps->first = (size_t)fmax(center - radius + 0.5, 0);
    taps->count = MIN((size_t)(center + radius + 0.5), length) - taps->first;
    taps->exact = arena_array(arena, taps->count, sizeof *taps->exact, err);
    taps->weights = arena_array(arena, taps->count, sizeof *taps->weights, err);
    if (!taps->exact || !taps->weights) return false;

    double sum = 0;
    for (size_t i = 0; i < taps->count; i++) {
        taps->exact[i] = SHAPES[shape].at(((double)(taps->first + i) - center + 0.5) * (1 / widening));
        sum += taps->exact[i];
    }
    for (size_t i = 0; i < taps->count; i++)
        taps->exact[i] /= sum;
    return true;
}

/* The most bits after the point with which every weight fits an int16_t. */
static int short_fraction_bits(const FilterTaps *taps, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < taps[i].count; j++)
            largest = fmax(largest, taps[i].exact[j]);
    int bits = FRACTION_BITS;
    while (floor(ldexp(largest, bits) + 0.5) > INT16_MAX)
        bits--;
    return bits;
}

/* For each pixel of a line that goes from the length `from` to `to`. */
static const FilterTaps *taps_of_line(size_t from, size_t to, Filter filter, Arena *arena, Error *err) {
    FilterTaps *taps = arena_array(arena, to, sizeof *taps, err);
    if (!taps) return NULL;
    for (size_t i = 0; i < to; i++)
        if (!compute_taps(&taps[i], i, (double)from / (double)to, from, filter.shape, arena, err)) return NULL;

    int bits = filter.has_short_weights ? short_fraction_bits(taps, to) : FRACTION_BITS;
    for (size_t i = 0; i < to; i++) {
        for (size_t j = 0; j < taps[i].count; j++) {
            double scaled = ldexp(taps[i].exact[j], bits);
            taps[i].weights[j] = (int32_t)(scaled + copysign(0.5, scaled)) * (1 << (FRACTION_BITS - bits));
        }
    }
    return taps;
}

/* ---- Passes ---- */

#ifdef __x86_64__
#define WITH_AVX2_CLONE __attribute__((target_clones("avx2", "default"))) /* SSE2 cannot multiply 32-bit lanes */
#else
#define WITH_AVX2_CLONE
#endif

static inline __attribute__((always_inline)) void convolve_lanes(const FilterTaps *taps, const uint8_t *first_line,
                                                                 size_t stride, size_t lanes, uint8_t *out) {
    int32_t sums[LANES];
    for (size_t i = 0; i < lanes; i++)
        sums[i] = 1 << (FRACTION_BITS - 1);
    for (size_t tap = 0; tap < taps->count; tap++)
        for (size_t i = 0; i < lanes; i++)
            sums[i] += first_line[tap * stride + i] * taps->weights[tap];
    for (size_t i = 0; i < lanes; i++) {
        int32_t level = MAX(sums[i] >> FRACTION_BITS, 0);
        out[i] = (uint8_t)MIN(level, UINT8_MAX);
    }
}

/* The weighted sum of some of `lines`, which are `length` bytes each. */
WITH_AVX2_CLONE static void convolve_lines(const FilterTaps *taps, const uint8_t *lines, size_t length, uint8_t *out) {
    const uint8_t *first_line = lines + taps->first * length;
    size_t done = 0;
    for (; done + LANES <= length; done += LANES)
        convolve_lanes(taps, first_line + done, length, LANES, out + done);
    convolve_lanes(taps, first_line + done, length, length - done, out + done);
}

static bool resize_across(Picture *resized, const Picture *source, Filter filter, Arena *arena, Error *err) {
    size_t from = source->size.width;
    size_t to = resized->size.width;
    const FilterTaps *taps = taps_of_line(from, to, filter, arena, err);
    uint8_t *columns = arena_array(arena, from * BAND, RGB, err); /* [from][BAND][RGB] */
    if (!taps || !columns) return false;

    for (size_t top = 0; top < source->size.height; top += BAND) {
        size_t rows = MIN(BAND, source->size.height - top);
        for (size_t x = 0; x < from; x++)
            for (size_t y = 0; y < rows; y++)
                memcpy(columns + (x * BAND + y) * RGB, source->rgb + ((top + y) * from + x) * RGB, RGB);
        for (size_t x = 0; x < to; x++) {
            uint8_t column[BAND * RGB];
            convolve_lines(&taps[x], columns, sizeof column, column);
            for (size_t y = 0; y < rows; y++)
                memcpy(resized->rgb + ((top + y) * to + x) * RGB, column + y * RGB, RGB);
        }
    }
    return true;
}

static bool resize_down(Picture *resized, const Picture *source, Filter filter, Arena *arena, Error *err) {
    const FilterTaps *taps = taps_of_line(source->size.height, resized->size.height, filter, arena, err);
    if (!taps) return false;
    size_t length = source->size.width * RGB;
    for (size_t y = 0; y < resized->size.height; y++)
        convolve_lines(&taps[y], source->rgb, length, resized->rgb + y * length);
    return true;
}

/* `size` differs from the source's in one side at most. */
static bool resize_one_side(Picture *resized, const Picture *source, Extent size, Filter filter, Error *err) {
    if (!picture_create(resized, size, err)) return false;
    Arena arena = {0};
    bool is_done = true;
    if (size.width != source->size.width)
        is_done = resize_across(resized, source, filter, &arena, err);
    else if (size.height != source->size.height)
        is_done = resize_down(resized, source, filter, &arena, err);
    else
        memcpy(resized->rgb, source->rgb, size.width * size.height * RGB);
    arena_free(&arena);
    if (!is_done) picture_free(resized);
    return is_done;
}

bool picture_stretch(Picture *resized, const Picture *source, Extent size, Filter filter, Error *err) {
    if (size.width == source->size.width || size.height == source->size.height)
        return resize_one_side(resized, source, size, filter, err);
    *resized = (Picture){0};
    Picture halfway;
    Extent halfway_size = {.width = size.width, .height = source->size.height};
    if (!resize_one_side(&halfway, source, halfway_size, filter, err)) return false;
    bool is_done = resize_one_side(resized, &halfway, size, filter, err);
    picture_free(&halfway);
    return is_done;
}

/* In floats, as libmtmd has it: their rounding can add a row. */
static Extent largest_within(Extent frame, Extent shape) {
    float scale = fminf((float)frame.width / (float)shape.width, (float)frame.height / (float)shape.height);
    return (Extent){.width = MIN((size_t)ceilf((float)shape.width * scale), frame.width),
                    .height = MIN((size_t)ceilf((float)shape.height * scale), frame.height)};
}

static void paste_in_middle(Picture *frame, const Picture *part) {
    size_t left = (frame->size.width - part->size.width) / 2;
    size_t top = (frame->size.height - part->size.height) / 2;
    size_t length = part->size.width * RGB;
    for (size_t y = 0; y < part->size.height; y++)
        memcpy(frame->rgb + ((top + y) * frame->size.width + left) * RGB, part->rgb + y * length, length);
}

bool picture_letterbox(Picture *resized, const Picture *source, Extent size, Filter filter, Error *err) {
    *resized = (Picture){0};
    Picture inner;
    if (!picture_stretch(&inner, source, largest_within(size, source->size), filter, err)) return false;
    bool is_done = picture_create(resized, size, err);
    if (is_done) paste_in_middle(resized, &inner);
    picture_free(&inner);
    return is_done;
}
