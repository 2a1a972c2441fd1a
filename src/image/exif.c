/* The one field of EXIF that matters here. The data are a TIFF file, whose first directory has it. */
#include "image/formats.h"

enum { DIRECTORY_OFFSET_AT = 4, ENTRY_BYTES = 12, VALUE_IN_ENTRY = 8, ORIENTATION_TAG = 0x112 };

static const Orientation ORIENTATIONS[] = {
    [2] = {.flips_columns = true},
    [3] = {.flips_columns = true, .flips_rows = true},
    [4] = {.flips_rows = true},
    [5] = {.transposes = true},
    [6] = {.flips_rows = true, .transposes = true},
    [7] = {.flips_columns = true, .flips_rows = true, .transposes = true},
    [8] = {.flips_columns = true, .transposes = true},
};

/* In the file's byte order; 0 past its end. */
static size_t number_at(Str tiff, size_t offset, size_t bytes) {
    if (offset + bytes > tiff.length) return 0;
    bool is_big_endian = str_starts(tiff, "MM");
    size_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | (uint8_t)tiff.data[offset + (is_big_endian ? i : bytes - 1 - i)];
    return number;
}

Orientation exif_orientation(Str exif) {
    static const char PREFIX[] = "Exif\0";
    Str tiff = exif;
    if (str_starts(exif, PREFIX) && exif.length >= sizeof PREFIX) tiff = str_from(exif, sizeof PREFIX);
    if (!str_starts(tiff, "II") && !str_starts(tiff, "MM")) return (Orientation){0};

    size_t directory = number_at(tiff, DIRECTORY_OFFSET_AT, 4);
    size_t entry_count = number_at(tiff, directory, 2);
    for (size_t i = 0; i < entry_count; i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES;
        if (number_at(tiff, entry, 2) != ORIENTATION_TAG) continue;
        size_t value = number_at(tiff, entry + VALUE_IN_ENTRY, 2);
        if (value < COUNT(ORIENTATIONS)) return ORIENTATIONS[value];
    }
    return (Orientation){0};
}
