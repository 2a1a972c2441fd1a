/* Names the files that people take for images, or hope that a model can hear or watch. */
#include "image/formats.h"

typedef struct {
    size_t offset;
    const char *magic;
    const char *name;
} Signature;

/* The first that matches counts. */
static const Signature SIGNATURES[] = {
    {0, "GIF8", "a GIF image"},
    {0, "II*", "a TIFF image"},
    {0, "MM", "a TIFF image"},
    {0, "BM", "a BMP image"},
    {0, "\xff\x0a", "a JPEG XL image"},
    {4, "JXL ", "a JPEG XL image"},
    {4, "jP  ", "a JPEG 2000 image"},
    {4, "ftypavi", "an AVIF image"},
    {4, "ftyphe", "a HEIC image"},
    {4, "ftypmif1", "a HEIF image"},
    {0, "%PDF", "a PDF document"},
    {8, "WAVE", "WAV audio"},
    {0, "fLaC", "FLAC audio"},
    {0, "OggS", "Ogg audio or video"},
    {0, "ID3", "MP3 audio"},
    {0, "\xff\xfb", "MP3 audio"},
    {0, "\xff\xf3", "MP3 audio"},
    {4, "ftypM4A", "M4A audio"},
    {4, "ftyp", "an MP4 or QuickTime video"},
    {8, "AVI ", "an AVI video"},
    {0, "\x1a\x45\xdf\xa3", "a WebM or Matroska video"},
};

static const char *format_name(Str file) {
    for (const Signature *known = SIGNATURES; known < SIGNATURES + COUNT(SIGNATURES); known++)
        if (file.length > known->offset && str_starts(str_from(file, known->offset), known->magic)) return known->name;
    Str start = without_white_edges((Str){file.data, MIN(file.length, 1024)});
    if (str_starts(start, "<") && str_holds(start, str_of("<svg"))) return "an SVG drawing";
    return NULL;
}

bool refuse_other_format(Str file, Error *err) {
    const char *name = format_name(file);
    if (!name) return fail(err, DECANT_BAD_INPUT, "this is no PNG, JPEG or WebP image");
    return fail(err, DECANT_UNSUPPORTED, "this is %s, which Decant does not read; give it a PNG, JPEG or WebP image",
                name);
}
