#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs it */

#include <jpeglib.h>

#include <jerror.h> /* after jpeglib.h, whose configuration decides the numbers of the messages */

#include "image/formats.h"

enum { CMYK = 4, EXIF_MARKER = JPEG_APP0 + 1 };
enum { MOST_SCANS = 100 }; /* encoders write about ten. Each is a pass over the image, and may take only a few bytes */
enum { MOST_STRAY_BYTES = 1024 }; /* after coded pixels. More are pixels too, which damage has kept from being read */

/* libjpeg reports an error to a function that must not return, which jumps to `escape`. */
typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    Orientation *orientation;
    bool has_exif;
    Error *err;
} Decoder;

static void on_error(j_common_ptr jpeg) {
    Decoder *decoder = jpeg->client_data;
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    switch (jpeg->err->msg_code) {
    case JERR_OUT_OF_MEMORY: fail(decoder->err, DECANT_NO_MEMORY, "out of memory: cannot decode the JPEG image"); break;
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
        fail(decoder->err, DECANT_UNSUPPORTED, "Decant does not read this kind of JPEG (%s); save it as a PNG", reason);
        break;
    default: refuse_damaged("JPEG", reason, decoder->err);
    }
    longjmp(decoder->escape, 1);
}

/* Some cameras fill in unused fields wrongly, or leave stray bytes before a marker. After any other warning, libjpeg
 * would make up the pixels that it lacks. */
static bool is_harmless_warning(const struct jpeg_decompress_struct *jpeg) {
    switch (jpeg->err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return true;
    case JWRN_EXTRANEOUS_DATA: return jpeg->input_scan_number == 0 || jpeg->err->msg_parm.i[0] <= MOST_STRAY_BYTES;
    default: return false;
    }
}

static void on_message(j_common_ptr jpeg, int level) {
    const Decoder *decoder = jpeg->client_data;
    bool is_warning = level < 0;
    if (is_warning && !is_harmless_warning(&decoder->jpeg)) on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    Decoder *decoder = jpeg->client_data;
    if (decoder->jpeg.input_scan_number <= MOST_SCANS) return;
    fail(decoder->err, DECANT_BAD_INPUT, "the JPEG image has more than %d scans; save it again", MOST_SCANS);
    longjmp(decoder->escape, 1);
}

/* Reads an APP1 segment in place. libjpeg could save them all, but takes quadratic time for that. */
static boolean on_exif_marker(j_decompress_ptr jpeg) {
    enum { LENGTH_BYTES = 2 }; /* which the length includes */
    Decoder *decoder = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    size_t bytes_left = jpeg->src->bytes_in_buffer;
    size_t length = bytes_left < LENGTH_BYTES ? 0 : (size_t)segment[0] << 8 | segment[1];
    if (length < LENGTH_BYTES || length > bytes_left) ERREXIT(jpeg, JERR_BAD_LENGTH);

    Str data = {(const char *)segment + LENGTH_BYTES, length - LENGTH_BYTES};
    if (str_starts(data, "Exif") && !decoder->has_exif) {
        decoder->has_exif = true;
        *decoder->orientation = exif_orientation(data);
    }
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

/* The inks are stored inverted, as Adobe's programs write them: 255 is none. */
static void cmyk_to_rgb(const uint8_t *cmyk, size_t count, uint8_t *rgb) {
    for (size_t i = 0; i < count; i++, cmyk += CMYK, rgb += RGB)
        for (size_t channel = 0; channel < RGB; channel++)
            rgb[channel] = (uint8_t)((cmyk[channel] * cmyk[CMYK - 1] + 127) / 255);
}

static void read_rows(struct jpeg_decompress_struct *jpeg, Picture *picture) {
    JSAMPARRAY inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * CMYK, 1);
    for (size_t y = 0; y < picture->size.height; y++) {
        uint8_t *row = picture->rgb + y * picture->size.width * RGB;
        if (jpeg->out_color_space == JCS_CMYK) {
            jpeg_read_scanlines(jpeg, inks, 1);
            cmyk_to_rgb(inks[0], picture->size.width, row);
        } else {
            jpeg_read_scanlines(jpeg, &row, 1);
        }
    }
}

static bool decode(Decoder *decoder, Str file, Picture *picture) {
    if (setjmp(decoder->escape)) return false;
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, (const uint8_t *)file.data, file.length);
    jpeg_set_marker_processor(jpeg, EXIF_MARKER, on_exif_marker);
    jpeg_read_header(jpeg, TRUE);
    Extent size = {.width = jpeg->image_width, .height = jpeg->image_height};
    if (!picture_admit(picture, size, decoder->err)) return false;

    jpeg->out_color_space = jpeg->num_components == CMYK ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(jpeg);
    read_rows(jpeg, picture);
    jpeg_finish_decompress(jpeg);
    return true;
}

bool read_jpeg(Str file, Picture *picture, Orientation *orientation, Error *err) {
    Decoder decoder = {.progress.progress_monitor = on_progress, .orientation = orientation, .err = err};
    decoder.jpeg.client_data = &decoder;
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.emit_message = on_message;
    bool is_decoded = decode(&decoder, file, picture);
    jpeg_destroy_decompress(&decoder.jpeg);
    return is_decoded;
}
