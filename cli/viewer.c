/* Image files, and the projector that encodes them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "measure.h"
#include "talk.h"

static int open_projector(Viewer *viewer) {
    const Arguments *args = viewer->args;
    int status = EXIT_DONE;
    if (!viewer->mmproj) status = open_mmproj(viewer->model, args, &viewer->mmproj);
    if (status) return status;
    decant_error error;
    viewer->projector = decant_projector_create(viewer->model, viewer->mmproj, &args->options, &error);
    if (!viewer->projector) return report(&error);
    return EXIT_DONE;
}

int viewer_open(Viewer *viewer, const decant_model *model, const Arguments *args) {
    viewer->model = model;
    viewer->args = args;
    if (!args->mmproj) return EXIT_DONE;
    return open_projector(viewer);
}

void viewer_close(Viewer *viewer) {
    decant_projector_destroy(viewer->projector);
    decant_model_close(viewer->mmproj);
}

/* One byte more than an image may have, so that the library refuses a file that is too large. */
enum { READ_BYTES = DECANT_MOST_IMAGE_BYTES + 1 };

static int read_file(const char *path, void *bytes, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return complain(EXIT_FAILED, "%s: cannot open the image: %s", path, strerror(errno));
    *size = fread(bytes, 1, READ_BYTES, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure) return complain(EXIT_FAILED, "%s: cannot read the image: %s", path, strerror(failure));
    return EXIT_DONE;
}

static int encode(const Viewer *viewer, const char *path, const void *bytes, size_t size, decant_image **image) {
    decant_error error;
    double start = seconds_since_boot();
    *image = decant_image_create(viewer->projector, bytes, size, &error);
    if (!*image) return report_about(path, &error);
    size_t rows, width;
    decant_image_embeddings(*image, &rows, &width);
    if (!viewer->args->no_timings)
        fprintf(stderr, "[image: %zu tokens in %.2f s]\n", rows, seconds_since_boot() - start);
    return EXIT_DONE;
}

int viewer_load(Viewer *viewer, const char *path, decant_image **image) {
    void *bytes = malloc(READ_BYTES);
    if (!bytes) return out_of_memory();
    size_t size = 0;
    int status = read_file(path, bytes, &size);
    if (!status && !viewer->projector) status = open_projector(viewer);
    if (!status) status = encode(viewer, path, bytes, size, image);
    free(bytes);
    return status;
}
