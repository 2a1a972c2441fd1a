/* Resizing with the arithmetic of Pillow and torchvision, on whose output the encoders were trained. */
#ifndef IMAGE_RESIZE_H
#define IMAGE_RESIZE_H

#include "image/picture.h"

typedef enum { FILTER_BILINEAR, FILTER_BICUBIC, FILTER_LANCZOS } FilterShape;

typedef struct {
    FilterShape shape;
    bool has_short_weights; /* of 16 bits, as torchvision's; Pillow's have 22 after the point */
} Filter;

/* Each makes a new picture of `size`, and on failure leaves it zeroed. */
bool picture_stretch(Picture *resized, const Picture *source, Extent size, Filter filter, Error *err);
bool picture_letterbox(Picture *resized, const Picture *source, Extent size, Filter filter, Error *err); /* on black */

#endif
