#include <spng.h>

#include "decant_images.h"
#include "image/formats.h"

static bool refuse(int status, Error *err) {
    if (status == SPNG_EMEM) return fail(err, DECANT_NO_MEMORY, "out of memory: cannot decode the PNG image");
    return refuse_damaged("PNG", spng_strerror(status), err);
}

static bool decode(spng_ctx *png, Picture *picture, Orientation *orientation, Error *err) {
    struct spng_ihdr header;
    int status = spng_get_ihdr(png, &header);
    if (status) return refuse(status, err);
    if (!picture_admit(picture, (Extent){.width = header.width, .height = header.height}, err)) return false;

    status = spng_decode_image(png, picture->rgb, (size_t)header.width * header.height * RGB, SPNG_FMT_RGB8, 0);
    if (status) return refuse(status, err);
    status = spng_decode_chunks(png); /* those after the pixels, up to the end */
    if (status) return refuse(status, err);

    struct spng_exif exif;
    if (spng_get_exif(png, &exif) == SPNG_OK) *orientation = exif_orientation((Str){exif.data, exif.length});
    return true;
}

bool read_png(Str file, Picture *picture, Orientation *orientation, Error *err) {
    static const char END[] = "IEND\xae\x42\x60\x82"; /* with its checksum, which libspng does not read */
    if (!str_holds(file, str_of(END))) return refuse_damaged("PNG", "it has no end", err);
    spng_ctx *png = spng_ctx_new(0);
    if (!png) return refuse(SPNG_EMEM, err);
    spng_set_png_buffer(png, file.data, file.length);
    spng_set_crc_action(png, SPNG_CRC_ERROR, SPNG_CRC_DISCARD); /* as viewers do with a bad ancillary chunk */
    spng_set_chunk_limits(png, DECANT_MOST_IMAGE_BYTES, DECANT_MOST_IMAGE_BYTES); /* of texts, once they are inflated */
    bool is_decoded = decode(png, picture, orientation, err);
    spng_ctx_free(png);
    return is_decoded;
}
