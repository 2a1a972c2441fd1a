/* A picture in memory, and reading one from the bytes of a file. */
#ifndef IMAGE_PICTURE_H
#define IMAGE_PICTURE_H

#include "base/error.h"

enum { RGB = 3 }; /* the channels of a pixel */

typedef struct {
    size_t width, height;
} Extent;

typedef struct {
    Extent size;
    uint8_t *rgb; /* [height][width][RGB] */
} Picture;

/* Each of these that fails leaves `*picture` zeroed. */

bool picture_create(Picture *picture, Extent size, Error *err); /* black */

/* Decodes a PNG, JPEG or WebP file and turns it upright. Transparency is dropped, and the colours under it show.
 * Checks the limits of decant_images.h first. */
bool picture_decode(Picture *picture, const void *bytes, size_t size, Error *err);

void picture_free(Picture *picture);

#endif
