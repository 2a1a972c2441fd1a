/* The rules of the ops that slide a window over an image, resize it, or cut it into tiles. */
#include "source/infer.h"
#include "source/operands.h"

static bool check_window(Source *source, SourceNode *node) {
    decant_window_params *window = &node->params.window;
    bool valid = true;
    for (size_t i = 0; i < COUNT(window->stride); i++) {
        if (window->stride[i] < 0 || window->padding[i] < 0 || window->dilation[i] < 0) valid = false;
        window->stride[i] = MAX(window->stride[i], 1);
        window->dilation[i] = MAX(window->dilation[i], 1);
    }
    return require(source, valid, "strides, padding and dilations that are not negative");
}

/* Puts in `places` how many places the window has along each of the first `axes`. */
static bool slide(Source *source, SourceNode *node, int axes, const Size *kernel, const Size *image, Size *places) {
    const decant_window_params *window = &node->params.window;
    SizeTable *sizes = &source->sizes;
    if (!check_window(source, node)) return false;
    for (int i = 0; i < axes; i++) {
        if (!require(source, kernel[i] > 0, "a window of plain size")) return false;
        Size reach = size_add(sizes, size_multiply(sizes, window->dilation[i], kernel[i] - 1), 1);
        Size padded = size_add(sizes, image[i], 2 * (Size)window->padding[i]);
        Size room = size_subtract(sizes, padded, reach);
        if (!require(source, !size_exceeds(sizes, 0, room), "an image at least as large as its window")) return false;
        if (!size_is_constant(room) && window->stride[i] > 1)
            return fail(&source->err, DECANT_UNSUPPORTED, "a stride above 1 needs an image of plain size");
        Size spare;
        places[i] = size_add(sizes, size_divide(sizes, room, window->stride[i], &spare), 1);
    }
    return true;
}

/* In three dimensions, the channels share axis 3 with the kernels, and with the images. */
static bool unfold_channels(Source *source, const SourceNode *node, const SourceNode *of, Size *count) {
    Size channels = node->params.window.channels;
    bool divides = false;
    if (channels > 0) divides = size_divides(&source->sizes, channels, of->shape[3], count);
    return require(source, divides, "channels that divide axis 3");
}

bool infer_im2col(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *kernel = in[CONV_KERNELS]->shape;
    const Size *image = in[CONV_IMAGE]->shape;
    SizeTable *sizes = &source->sizes;
    int axes = window_axes(node);
    Size places[3] = {0};
    Size taps = size_product(sizes, kernel, axes);
    if (!slide(source, node, axes, kernel, image, places)) return false;
    if (!gives_type(source, node, node->params.window.type)) return false;
    if (axes == 3) {
        Size batch = 1;
        if (!unfold_channels(source, node, in[CONV_IMAGE], &batch)) return false;
        Size width = size_multiply(sizes, taps, node->params.window.channels);
        return gives(source, node, width, places[0], places[1], size_multiply(sizes, places[2], batch));
    }
    if (kernel[axes] != image[axes] || (axes == 1 && image[3] != 1))
        return misfit(source, in[CONV_KERNELS], in[CONV_IMAGE]);
    Size width = size_multiply(sizes, taps, image[axes]);
    return gives(source, node, width, places[0], axes == 2 ? places[1] : image[2], image[3]);
}

bool infer_convolution(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *kernels = in[CONV_KERNELS];
    const SourceNode *image = in[CONV_IMAGE];
    Size places[3] = {0};
    Size channels = kernels->shape[3];
    Size batch = image->shape[3];
    if (!slide(source, node, window_axes(node), kernels->shape, image->shape, places)) return false;
    node->type = image->type;
    if (node->op != OP_CONV_3D) return gives(source, node, places[0], places[1], channels, batch);
    if (!unfold_channels(source, node, kernels, &channels)) return false;
    if (!unfold_channels(source, node, image, &batch)) return false;
    return gives(source, node, places[0], places[1], places[2], size_multiply(&source->sizes, channels, batch));
}

bool infer_pool(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const int32_t *size = node->params.window.size;
    return slide(source, node, window_axes(node), (Size[]){size[0], size[1]}, in[0]->shape, node->shape);
}

/* The length of an image that a window has `places` places in. */
static Size transposed_length(Source *source, const SourceNode *node, int axis, Size places, Size kernel) {
    const decant_window_params *window = &node->params.window;
    SizeTable *sizes = &source->sizes;
    if (!require(source, kernel > 0, "a window of plain size")) return 1;
    Size starts = size_multiply(sizes, size_subtract(sizes, places, 1), window->stride[axis]);
    Size reach = size_add(sizes, size_multiply(sizes, kernel - 1, window->dilation[axis]), 1);
    return size_subtract(sizes, size_add(sizes, starts, reach), 2 * (Size)window->padding[axis]);
}

bool infer_deconvolution(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *kernel = in[CONV_KERNELS]->shape;
    const Size *image = in[CONV_IMAGE]->shape;
    if (!check_window(source, node)) return false;
    if (!gives_type(source, node, TYPE_F32)) return false;
    Size width = transposed_length(source, node, 0, image[0], kernel[0]);
    if (node->op == OP_CONV_TRANSPOSE_1D) return gives(source, node, width, kernel[1], 1, 1);
    Size height = transposed_length(source, node, 1, image[1], kernel[1]);
    return gives(source, node, width, height, kernel[2], image[3]);
}

bool infer_col2im(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size channels = node->params.window.channels;
    Size width = in[0]->shape[0];
    if (!check_window(source, node)) return false;
    if (!require(source, channels > 0 && width > 0 && width % channels == 0, "channels that divide a row"))
        return false;
    Size length = transposed_length(source, node, 0, in[0]->shape[1], width / channels);
    return gives(source, node, length, channels, 1, 1);
}

bool infer_resize(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_resize_params *resize = &node->params.resize;
    int32_t filter = resize->mode & ~DECANT_RESIZE_ALIGN_CORNERS;
    if ((uint32_t)filter > DECANT_RESIZE_BICUBIC && filter != (DECANT_RESIZE_BILINEAR | DECANT_RESIZE_ANTIALIAS))
        return fail(&source->err, DECANT_UNSUPPORTED, "mode %d is not supported", resize->mode);
    for (int i = 0; i < AXES; i++) {
        Size from = node->shape[i];
        Size to = resize->shape[i];
        if (from != to && (MIN(from, to) < 1 || MAX(from, to) > 1 << 16))
            return fail(&source->err, DECANT_UNSUPPORTED, "an axis that changes needs plain lengths of at most 65536");
        node->shape[i] = to;
    }
    return true;
}

/* ---- Tiles, and relative positions in them ---- */

static bool count_tiles(Source *source, Size side, Size width, Size height, Size *count) {
    if (!require(source, side > 0 && width > 0 && height > 0, "tiles and an image of plain size")) return false;
    *count = size_multiply(&source->sizes, (width + side - 1) / side, (height + side - 1) / side);
    return true;
}

bool infer_to_tiles(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size side = node->params.tiles.side;
    Size count;
    if (!count_tiles(source, side, in[0]->shape[1], in[0]->shape[2], &count)) return false;
    return gives(source, node, in[0]->shape[0], side, side, count);
}

bool infer_from_tiles(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_tiles_params *tiles = &node->params.tiles;
    Size count;
    if (!count_tiles(source, tiles->side, tiles->width, tiles->height, &count)) return false;
    bool covers = in[0]->shape[1] == tiles->side && in[0]->shape[3] == count;
    if (!require(source, covers, "tiles that cover the image")) return false;
    return gives(source, node, in[0]->shape[0], tiles->width, tiles->height, 1);
}

bool infer_get_rel_pos(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size distances = in[0]->shape[1];
    Size side = distances / 2 + 1;
    if (!require(source, distances > 0 && distances % 2, "an odd number of rows")) return false;
    if (!gives_type(source, node, TYPE_F16)) return false;
    return gives(source, node, in[0]->shape[0], side, side, 1);
}

bool infer_add_rel_pos(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *scores = in[REL_POS_SCORES];
    const SourceNode *bias = in[REL_POS_BY_COLUMN];
    Size keys = size_multiply(&source->sizes, bias->shape[0], bias->shape[0]);
    if (scores->shape[0] != keys) return misfit(source, bias, scores);
    Size queries = size_multiply(&source->sizes, bias->shape[1], bias->shape[2]);
    if (scores->shape[1] != queries) return misfit(source, bias, scores);
    return true;
}
