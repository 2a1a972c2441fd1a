#include "image/picture.h"

#include "base/memory.h"
#include "decant_images.h"
#include "image/formats.h"

enum { MOST_ASPECT_RATIO = 200 }; /* as in Qwen's own preprocessor. Past it, no detail is left of the short side */

bool picture_create(Picture *picture, Extent size, Error *err) {
    uint8_t *rgb = heap_array(size.width * size.height, RGB, err);
    *picture = rgb ? (Picture){.size = size, .rgb = rgb} : (Picture){0};
    return rgb;
}

void picture_free(Picture *picture) {
    free(picture->rgb);
    *picture = (Picture){0};
}

bool picture_admit(Picture *picture, Extent size, Error *err) {
    assert(size.width && size.height); /* the libraries refuse that */
    if (size.width > DECANT_MOST_IMAGE_PIXELS / size.height)
        return fail(err, DECANT_BAD_INPUT, "the image has %zu by %zu pixels, past the limit of %d in all; shrink it",
                    size.width, size.height, DECANT_MOST_IMAGE_PIXELS);
    if (MAX(size.width, size.height) > MOST_ASPECT_RATIO * MIN(size.width, size.height))
        return fail(err, DECANT_BAD_INPUT,
                    "the image has %zu by %zu pixels, and one side may be at most %d times the other; crop it",
                    size.width, size.height, MOST_ASPECT_RATIO);
    return picture_create(picture, size, err);
}

bool refuse_damaged(const char *format, const char *reason, Error *err) {
    return fail(err, DECANT_BAD_INPUT, "the %s image is damaged or cut off (%s); save or download it again", format,
                reason);
}

static void copy_turned(Picture *upright, const Picture *stored, Orientation orientation) {
    enum { BAND = 32 }; /* rows that are written together, so that a transposition reads whole cache lines */
    Extent size = upright->size;
    for (size_t top = 0; top < size.height; top += BAND) {
        for (size_t x = 0; x < size.width; x++) {
            for (size_t y = top; y < MIN(top + BAND, size.height); y++) {
                size_t column = orientation.transposes ? y : x;
                size_t row = orientation.transposes ? x : y;
                if (orientation.flips_columns) column = stored->size.width - 1 - column;
                if (orientation.flips_rows) row = stored->size.height - 1 - row;
                memcpy(upright->rgb + (y * size.width + x) * RGB,
                       stored->rgb + (row * stored->size.width + column) * RGB, RGB);
            }
        }
    }
}

static bool turn_upright(Picture *picture, Orientation orientation, Error *err) {
    if (!orientation.flips_columns && !orientation.flips_rows && !orientation.transposes) return true;
    Extent size = picture->size;
    if (orientation.transposes) size = (Extent){.width = size.height, .height = size.width};
    Picture upright;
    if (!picture_create(&upright, size, err)) return false;
    copy_turned(&upright, picture, orientation);
    picture_free(picture);
    *picture = upright;
    return true;
}

static PictureReader *reader_of(Str file) {
    if (str_starts(file, "\x89PNG")) return read_png;
    if (str_starts(file, "\xff\xd8\xff")) return read_jpeg;
    if (str_starts(file, "RIFF") && file.length > 8 && str_starts(str_from(file, 8), "WEBP")) return read_webp;
    return NULL;
}

bool picture_decode(Picture *picture, const void *bytes, size_t size, Error *err) {
    *picture = (Picture){0};
    if (!size) return fail(err, DECANT_BAD_INPUT, "the image is empty");
    if (size > DECANT_MOST_IMAGE_BYTES)
        return fail(err, DECANT_BAD_INPUT, "the image's file is past the limit of %d MiB; shrink it",
                    DECANT_MOST_IMAGE_BYTES >> 20);
    Str file = {bytes, size};
    PictureReader *read = reader_of(file);
    if (!read) return refuse_other_format(file, err);

    Orientation orientation = {0};
    if (read(file, picture, &orientation, err) && turn_upright(picture, orientation, err)) return true;
    picture_free(picture);
    return false;
}
