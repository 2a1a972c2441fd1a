#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void insist(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "finding: %s\n", what);
    abort();
}

void check_refusal(const Error *err) {
    insist(!failed(err) || err->status == DECANT_BAD_INPUT || err->status == DECANT_UNSUPPORTED, err->message);
    for (const char *c = err->message; *c; c++)
        insist((uint8_t)*c >= ' ', "a message holds a control character");
}

decant_model *open_bytes(Str bytes, size_t zeroes, Error *err) {
    int fd = memfd_create("model", 0);
    insist(fd >= 0, "cannot make a file for the input");
    ssize_t written = write(fd, bytes.data, bytes.length);
    insist(written == (ssize_t)bytes.length, "cannot write the input");
    int failure = ftruncate(fd, (off_t)(bytes.length + zeroes));
    insist(!failure, "cannot add zeroes to the input");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    decant_model *model = decant_model_open(path, err);
    close(fd);
    check_refusal(err);
    return model;
}

static bool before_the_end(void *user, uint64_t done, uint64_t total) { return done < total; }

void convert_and_discard(const decant_model *model, decant_options options) {
    char folder[64];
    snprintf(folder, sizeof folder, P_tmpdir "/decant-fuzz-%ld", (long)getpid());
    options.progress = before_the_end;
    options.threads = 1;
    options.cpu = decant_list(DECANT_LIST_CPUS, 0);
    Error err;
    decant_status status = decant_model_convert(model, folder, &options, &err);
    insist(status != DECANT_OK, "a cancelled export succeeded");
    insist(access(folder, F_OK) != 0, "a cancelled export is there");
    if (err.status != DECANT_CANCELLED) check_refusal(&err);
}

const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void) { return "print_stacktrace=1"; }
