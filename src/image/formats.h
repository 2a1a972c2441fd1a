/* What picture.c and the reader of each format share. */
#ifndef IMAGE_FORMATS_H
#define IMAGE_FORMATS_H

#include "image/picture.h"

/* How the stored pixels are turned to stand upright. The flips come first. */
typedef struct {
    bool flips_columns, flips_rows, transposes;
} Orientation;

/* From EXIF data, with or without the "Exif" before it. As in a viewer, data that make no sense turn nothing. */
Orientation exif_orientation(Str exif);

/* Each fills in a picture as it is stored, and sets its orientation if the file has one. The caller frees the picture,
 * after a failure too. */
typedef bool PictureReader(Str file, Picture *picture, Orientation *orientation, Error *err);
PictureReader read_png, read_jpeg, read_webp;

/* For a reader, before it decodes: creates the picture if the size in the header is within the limits. */
bool picture_admit(Picture *picture, Extent size, Error *err);

/* `reason` is the library's own. Returns false. */
bool refuse_damaged(const char *format, const char *reason, Error *err);

/* Says what the file is instead, if its first bytes tell. Returns false. */
bool refuse_other_format(Str file, Error *err);

#endif
