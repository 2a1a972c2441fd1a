#include <webp/decode.h>
#include <webp/demux.h>

#include "image/formats.h"

static bool refuse(VP8StatusCode status, Error *err) {
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return fail(err, DECANT_NO_MEMORY, "out of memory: cannot decode the WebP image");
    return refuse_damaged("WebP", status == VP8_STATUS_NOT_ENOUGH_DATA ? "it ends early" : "invalid bitstream", err);
}

/* This also finds a file that is cut off after its pixels. */
static bool read_chunks(const WebPData *data, Orientation *orientation, Error *err) {
    WebPDemuxer *chunks = WebPDemux(data);
    if (!chunks) return refuse_damaged("WebP", "its chunks do not add up", err);
    WebPChunkIterator exif;
    if (WebPDemuxGetChunk(chunks, "EXIF", 1, &exif))
        *orientation = exif_orientation((Str){(const char *)exif.chunk.bytes, exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
    WebPDemuxDelete(chunks);
    return true;
}

bool read_webp(Str file, Picture *picture, Orientation *orientation, Error *err) {
    WebPData data = {.bytes = (const uint8_t *)file.data, .size = file.length};
    WebPDecoderConfig config;
    WebPInitDecoderConfig(&config);
    VP8StatusCode status = WebPGetFeatures(data.bytes, data.size, &config.input);
    if (status != VP8_STATUS_OK) return refuse(status, err);
    if (config.input.has_animation)
        return fail(err, DECANT_UNSUPPORTED, "this is an animated WebP, which Decant does not read; give it one frame");
    Extent size = {.width = (size_t)config.input.width, .height = (size_t)config.input.height};
    if (!picture_admit(picture, size, err) || !read_chunks(&data, orientation, err)) return false;

    config.output.colorspace = MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA = (WebPRGBABuffer){
        .rgba = picture->rgb, .stride = config.input.width * RGB, .size = size.width * size.height * RGB};
    status = WebPDecode(data.bytes, data.size, &config);
    if (status != VP8_STATUS_OK) return refuse(status, err);
    return true;
}
