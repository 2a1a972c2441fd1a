/* The int8 path for many tokens with AVX2. */
#include "kernels/avx2.h"

enum { ROWS = 16, VECTORS = ROWS / 8 }; /* of a panel: sixteen registers hold the sums of no more */

/* What of each code goes into a panel. A tile sums a group in two 16-bit halves, which bounds the codes it can take:
 * +-16 in groups of 32, and +-32 in groups of 16. */
typedef enum {
    PLANE_WHOLE,
    PLANE_CENTRED, /* code - 16, with the min adjusted */
    PLANE_HIGH,    /* code >> 4, with 16 times the scale */
    PLANE_LOW      /* code & 15 */
} Plane;

/* One span of some rows, transposed so that a vector holds four weights from each of eight rows. */
typedef struct {
    alignas(64) int8_t codes[SPAN / 4][ROWS][4];
    int16_t starts[SPAN / MIN_GROUP][ROWS][2]; /* -128 times each half's sum, which cancels the activations' bias */
    float scales[SPAN / MIN_GROUP][ROWS], mins[SPAN / MIN_GROUP][ROWS];
} PackedPanel;

/* A type takes one plane, but for codes of 7 or 8 bits. */
enum { MOST_PLANES = 2 };
_Static_assert(PANEL_ROWS / ROWS * MOST_PLANES * sizeof(PackedPanel) <= sizeof(Panel), "a Panel has room for them");

INLINE __m256i plane_of(__m256i codes, Plane plane) {
    switch (plane) {
    case PLANE_CENTRED: return _mm256_sub_epi8(codes, all_bytes(16));
    case PLANE_HIGH: return _mm256_sub_epi8(bit_field(_mm256_xor_si256(codes, all_bytes(128)), 4, 15), all_bytes(8));
    case PLANE_LOW: return bit_field(codes, 0, 15);
    default: return codes;
    }
}

/* These two fill rows `r` to `r` + 7 of a panel. */
static void pack_codes(const Type *type, const Unpacked *rows, size_t r, size_t count, Plane plane, PackedPanel *out) {
    for (size_t run = 0; run < count / RUN; run++) {
        __m256i words[8];
        __m256i starts[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
        transpose_words(&rows[r].codes[run * RUN], sizeof(Unpacked), words);
        UNROLLED
        for (size_t i = 0; i < 8; i++) {
            __m256i codes = plane_of(words[i], plane);
            store_bytes(out->codes[8 * run + i][r], codes);
            starts[i / 4] = _mm256_sub_epi16(starts[i / 4], _mm256_maddubs_epi16(all_bytes(128), codes));
        }
        if (type->group == RUN) {
            store_bytes(out->starts[run][r], _mm256_add_epi16(starts[0], starts[1]));
        } else {
            store_bytes(out->starts[2 * run][r], starts[0]);
            store_bytes(out->starts[2 * run + 1][r], starts[1]);
        }
    }
}

static void pack_factors(const Type *type, const Unpacked *rows, size_t r, size_t count, Plane plane,
                         PackedPanel *out) {
    __m256 gain = _mm256_set1_ps(plane == PLANE_HIGH ? 16 : 1);
    __m256 centre = _mm256_set1_ps(plane == PLANE_CENTRED ? 16 : 0);
    size_t groups = count / type->group;
    for (size_t g = 0; g < groups; g += 8) {
        __m256i scales[8];
        __m256i mins[8];
        transpose_words(&rows[r].scales[g], sizeof(Unpacked), scales);
        if (type->has_min) transpose_words(&rows[r].mins[g], sizeof(Unpacked), mins);
        for (size_t i = 0; i < MIN(groups - g, 8); i++) {
            __m256 scale = _mm256_castsi256_ps(scales[i]);
            _mm256_store_ps(&out->scales[g + i][r], _mm256_mul_ps(scale, gain));
            if (type->has_min)
                _mm256_store_ps(&out->mins[g + i][r], _mm256_fnmadd_ps(scale, centre, _mm256_castsi256_ps(mins[i])));
        }
    }
}

/* One group of a panel times four tokens. A whole group is summed in 16 bits, which is what makes this fast: the sums
 * wrap on the way, as the activations are biased, but they start from minus the bias and so end on the true value. */
INLINE void tile_group(size_t group, const PackedPanel *panel, size_t g, const Int8Span *x, float *sums) {
    __m256i dots[TILE_TOKENS][VECTORS];
    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            dots[t][v] = load_bytes(panel->starts[g][8 * v]);
        }
    }

    UNROLLED
    for (size_t step = 0; step < group / 4; step++) {
        __m256i w[VECTORS];
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            w[v] = load_bytes(panel->codes[g * group / 4 + step][8 * v]);
        }
        UNROLLED
        for (size_t t = 0; t < TILE_TOKENS; t++) {
            __m256i four = broadcast_word(&x[t].codes[g * group + 4 * step]);
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++) {
                dots[t][v] = _mm256_add_epi16(dots[t][v], _mm256_maddubs_epi16(four, w[v]));
                __asm__ volatile("" : "+x"(dots[t][v])); /* or the compiler regroups the sums, and spills them */
            }
        }
    }

    __m256 scales[VECTORS];
    UNROLLED
    for (size_t v = 0; v < VECTORS; v++) {
        scales[v] = _mm256_load_ps(&panel->scales[g][8 * v]);
    }
    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        __m256 x_scale = _mm256_set1_ps(x[t].scales[g * group / RUN]);
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            float *sum = &sums[t * PANEL_ROWS + 8 * v];
            __m256 scale = _mm256_mul_ps(scales[v], x_scale);
            _mm256_storeu_ps(sum, _mm256_fmadd_ps(floats_of_pairs(dots[t][v]), scale, _mm256_loadu_ps(sum)));
        }
    }
    __asm__ volatile("" ::: "memory"); /* or the compiler keeps a second copy of the sums, on the stack */
}

INLINE void tile_mins(size_t group, const PackedPanel *panel, size_t count, const Int8Span *x, float *sums) {
    __m256 totals[TILE_TOKENS][VECTORS];
    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            totals[t][v] = _mm256_loadu_ps(&sums[t * PANEL_ROWS + 8 * v]);
        }
    }
    for (size_t g = 0; g < count / group; g++) {
        UNROLLED
        for (size_t t = 0; t < TILE_TOKENS; t++) {
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++) {
                __m256 x_sum = _mm256_set1_ps(group_sum(&x[t], group, g));
                totals[t][v] = _mm256_fnmadd_ps(_mm256_load_ps(&panel->mins[g][8 * v]), x_sum, totals[t][v]);
            }
        }
    }
    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            _mm256_storeu_ps(&sums[t * PANEL_ROWS + 8 * v], totals[t][v]);
        }
    }
}

static void tile_panel(const Type *type, const PackedPanel *panel, size_t count, const Int8Span *x, float *sums) {
    if (type->group == RUN) {
        for (size_t g = 0; g < count / RUN; g++)
            tile_group(RUN, panel, g, x, sums);
    } else {
        for (size_t g = 0; g < count / MIN_GROUP; g++)
            tile_group(MIN_GROUP, panel, g, x, sums);
    }
    if (type->has_min && type->group == RUN) tile_mins(RUN, panel, count, x, sums);
    if (type->has_min && type->group < RUN) tile_mins(MIN_GROUP, panel, count, x, sums);
}

INLINE Plane first_plane(const Type *type) {
    if (type->bits >= 7) return PLANE_HIGH;
    if (type->bits == 5 && type->has_min) return PLANE_CENTRED;
    return PLANE_WHOLE;
}

INLINE Plane last_plane(Plane first) { return first == PLANE_HIGH ? PLANE_LOW : first; }

static void pack_avx2(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, Panel *out) {
    PackedPanel *next = (PackedPanel *)out;
    Plane first = first_plane(type);
    for (size_t top = 0; top < PANEL_ROWS; top += ROWS) {
        for (Plane plane = first; plane <= last_plane(first); plane++, next++) {
            for (size_t r = 0; r < ROWS; r += 8) {
                pack_codes(type, rows + top, r, count, plane, next);
                pack_factors(type, rows + top, r, count, plane, next);
            }
        }
    }
}

static void tile_avx2(const Type *type, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                      PanelSums *sums) {
    assert(count <= SPAN && tokens % TILE_TOKENS == 0);
    const PackedPanel *next = (const PackedPanel *)panel;
    Plane first = first_plane(type);
    for (size_t top = 0; top < PANEL_ROWS; top += ROWS) {
        for (Plane plane = first; plane <= last_plane(first); plane++, next++) {
            for (size_t t = 0; t < tokens; t += TILE_TOKENS)
                tile_panel(type, next, count, x + t, &sums[t][top]);
        }
    }
}

void install_tiles_avx2(Kernels *kernels) {
    kernels->pack = pack_avx2;
    kernels->tile = tile_avx2;
    kernels->tile_form = (Int8Form){.biased = true};
}
