/* The decoders of images, and the slicing of what they give. The file's length picks the layout. */
#include "image/slicing.h"
#include "support.h"

static void slice(const Picture *picture, size_t choice) {
    enum { LAYOUTS = LAYOUT_TILES_BY_ASPECT + 1, FILTERS = FILTER_LANCZOS + 1 };
    SlicingRule rule = {.layout = choice % LAYOUTS,
                        .filter = {.shape = choice / LAYOUTS % FILTERS, .has_short_weights = choice % 5 < 2},
                        .keeps_aspect = choice % 7 < 3,
                        .patch = 2,
                        .merge = 2,
                        .tile_side = 16,
                        .longest_edge = 24,
                        .least_pixels = 100,
                        .most_pixels = 400,
                        .least_tiles = 2,
                        .most_tiles = 6,
                        .tiling_tolerance = 1,
                        .deviation = {1, 1, 1},
                        .markers = {.tile_row = "<", .tile_end = ">"}};
    Error err = {0};
    Slicing slicing = {0};
    if (!slicing_create(&slicing, picture, &rule, &err)) check_refusal(&err);
    for (const Slice *each = slicing.slices.at; each < vec_end(&slicing.slices); each++) {
        Extent size = each->size;
        insist(size.width && size.height && size.width % 4 == 0 && size.height % 4 == 0, "a slice is not whole tokens");
        float last_token[RGB * 4 * 4];
        slicing_read(&slicing, each, (Window){.left = size.width - 4, .top = size.height - 4, .size = {4, 4}},
                     last_token);
    }
    slicing_free(&slicing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error err = {0};
    Picture picture;
    if (picture_decode(&picture, data, size, &err))
        slice(&picture, size);
    else
        check_refusal(&err);
    picture_free(&picture);
    return 0;
}
