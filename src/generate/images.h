/* Finding a generation's images in its prompt. */
#ifndef GENERATE_IMAGES_H
#define GENERATE_IMAGES_H

#include "cache/image_spans.h"
#include "decant.h"

/* Adds a span for each slice of an image that the prompt has. They borrow the images' rows. */
bool find_image_spans(const decant_generation *job, ImageSpans *spans, Error *err);

#endif
