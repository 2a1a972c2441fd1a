/* From a picture to what a vision encoder runs on: one slice, or tiles and an overview, and the markers around them.
 * Sizes, pixels and markers are those of llama.cpp's libmtmd. */
#ifndef IMAGE_SLICING_H
#define IMAGE_SLICING_H

#include "gguf/metadata.h"
#include "image/resize.h"

enum { MOST_TILES = 1024 }; /* of one picture */

typedef enum {
    LAYOUT_SQUARE,         /* one slice of `tile_side` */
    LAYOUT_BY_AREA,        /* one slice, of about the picture's own size, within the limits on pixels */
    LAYOUT_BY_EDGE,        /* one slice, shrunk to `longest_edge` */
    LAYOUT_TILES_BY_EDGE,  /* scaled to `longest_edge` and stretched to whole tiles; then an overview of one tile */
    LAYOUT_TILES_BY_SIZE,  /* the grid of tiles that is nearest in size; then an overview of one tile */
    LAYOUT_TILES_BY_ASPECT /* if large, the grid of tiles that is nearest in shape; then a slice as by area */
} SliceLayout;

/* Text in the spelling of control tokens. NULL stands for none. */
typedef struct {
    const char *start, *end;         /* around all slices */
    const char *tile_row, *tile_end; /* before a tile: tile_row, its row from 1, "_col_", its column, tile_end */
    const char *between_rows;
    const char *overview; /* before the slice that follows tiles */
} SliceMarkers;

typedef struct {
    SliceLayout layout;
    Filter filter;
    bool keeps_aspect;   /* a picture is letterboxed to its size, and not stretched */
    bool rounds_to_even; /* a side that lies halfway between two multiples of a token's */
    size_t patch, merge; /* a token is `merge` patches a side, of `patch` pixels. Slices are whole tokens */
    size_t tile_side;    /* in pixels */
    size_t longest_edge; /* 0 if there is none */
    size_t least_pixels, most_pixels;
    size_t least_tiles, most_tiles;
    float tiling_tolerance; /* a picture is tiled if it has more than this times `most_pixels` */
    float mean[RGB], deviation[RGB];
    SliceMarkers markers;
} SlicingRule;

/* The whole rule for a kind of projector, such as "gemma3", from its row in rules.c and the file's keys. That takes in
 * `patch` and `merge`, with each kind's default. The rule borrows nothing from the file. */
bool slicing_rule_read(SlicingRule *rule, Str kind, const Metadata *meta, Error *err);

typedef struct {
    size_t left, top;
    Extent size;
} Window;

typedef struct {
    const char *text_before; /* never NULL */
    Extent size;
    const uint8_t *rgb; /* its first pixel, in a picture of the slicing */
    size_t stride;      /* the bytes from a row to the next */
} Slice;

/* It owns all that it points to, texts included. */
typedef struct {
    VEC(Slice) slices; /* in the prompt's order */
    const char *text_after;
    float levels[RGB][256]; /* each value of a channel, normalised */
    Picture tiled, whole;
    Arena texts;
} Slicing;

/* `slicing` starts out zeroed, and needs freeing even after a failure. `picture` may be freed before it. */
bool slicing_create(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err);
void slicing_free(Slicing *slicing);

/* Writes a window of a slice, which may be all of it or one patch, as normalised floats: [RGB][height][width]. */
void slicing_read(const Slicing *slicing, const Slice *slice, Window window, float *planes);

#endif
