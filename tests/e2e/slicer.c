/* Shows what src/image makes of a file, which no public function does. Each form prints a line of JSON and then data.
 *   slicer IMAGE              the size, and the RGB bytes
 *   slicer IMAGE MMPROJ KIND  the sizes and markers, and each slice's floats
 * A refusal goes to standard error, and the exit status is its decant_status. */
#include <jansson.h>
#include <stdio.h>

#include "gguf/file.h"
#include "image/slicing.h"

static void print_line(json_t *json) {
    json_dumpf(json, stdout, 0);
    json_decref(json);
    putchar('\n');
}

static json_t *shape_of(Extent size) { return json_pack("[I, I]", (json_int_t)size.height, (json_int_t)size.width); }

static void print_picture(const Picture *picture) {
    print_line(shape_of(picture->size));
    fwrite(picture->rgb, RGB, picture->size.width * picture->size.height, stdout);
}

static void print_slicing(const Slicing *slicing, Error *err) {
    json_t *parts = json_array();
    for (const Slice *slice = slicing->slices.at; slice < vec_end(&slicing->slices); slice++) {
        json_array_append_new(parts, json_string(slice->text_before));
        json_array_append_new(parts, shape_of(slice->size));
    }
    json_array_append_new(parts, json_string(slicing->text_after));
    print_line(parts);

    for (const Slice *slice = slicing->slices.at; slice < vec_end(&slicing->slices); slice++) {
        size_t count = RGB * slice->size.width * slice->size.height;
        float *planes = heap_array(count, sizeof *planes, err);
        if (!planes) return;
        slicing_read(slicing, slice, (Window){.size = slice->size}, planes);
        fwrite(planes, sizeof *planes, count, stdout);
        free(planes);
    }
}

static void slice(const Picture *picture, const char *mmproj, const char *kind, Error *err) {
    ModelFile file = {0};
    SlicingRule rule;
    Slicing slicing = {0};
    if (file_open(&file, mmproj, err) && slicing_rule_read(&rule, str_of(kind), &file.meta, err) &&
        slicing_create(&slicing, picture, &rule, err))
        print_slicing(&slicing, err);
    slicing_free(&slicing);
    file_close(&file);
}

int main(int argc, char **argv) {
    Error err = {0};
    Mapping file = {0};
    Picture picture = {0};
    if (mapping_open(&file, argv[1], &err) && picture_decode(&picture, file.data, file.size, &err)) {
        if (argc == 2)
            print_picture(&picture);
        else
            slice(&picture, argv[2], argv[3], &err);
    }
    picture_free(&picture);
    mapping_close(&file);
    if (failed(&err)) fprintf(stderr, "%s\n", err.message);
    return (int)err.status;
}
