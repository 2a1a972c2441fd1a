#include "base/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map(Mapping *mapping, size_t size, int protection, int flags, int fd, Error *err) {
    if (!size) return true;
    void *data = mmap(NULL, size, protection, flags, fd, 0);
    if (data == MAP_FAILED) return fail_with_errno(err, "cannot map %zu bytes", size);
    *mapping = (Mapping){data, size};
    return true;
}

bool mapping_open(Mapping *mapping, const char *path, Error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a pipe would wait for its writer */
    if (fd < 0) return fail_with_errno(err, "cannot open the file");
    struct stat status;
    if (fstat(fd, &status))
        fail_with_errno(err, "cannot read the file");
    else if (!S_ISREG(status.st_mode))
        fail(err, DECANT_BAD_INPUT, "this is %s; name a .gguf file",
             S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    else
        map(mapping, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, err);
    close(fd);
    return !failed(err);
}

bool mapping_reserve(Mapping *mapping, size_t size, Error *err) {
    return map(mapping, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, err);
}

void mapping_close(Mapping *mapping) {
    if (mapping->data) munmap(mapping->data, mapping->size);
    *mapping = (Mapping){0};
}

void mapping_discard(Mapping *mapping, size_t start, size_t size) {
    assert(start + size <= mapping->size);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t begin = round_up(start, page);
    size_t end = (start + size) / page * page;
    if (begin < end) madvise(mapping->data + begin, end - begin, MADV_DONTNEED);
}

void mapping_narrow(Mapping *mapping, size_t start, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t begin = start / page * page;
    size_t end = MIN(round_up(start + size, page), mapping->size);
    if (begin) munmap(mapping->data, begin);
    if (end < mapping->size) munmap(mapping->data + end, mapping->size - end);
    *mapping = (Mapping){.data = mapping->data + begin, .size = end - begin};
}
