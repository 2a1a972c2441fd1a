#include "serialize/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX + NAME_MAX];
} Path;

static Path join(const char *folder, const char *name, const char *suffix) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, suffix);
    return path;
}

static bool is_empty(DIR *listing) {
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) return false;
    return true;
}

bool folder_open(Folder *folder, const char *path, bool overwrite, Error *err) {
    *folder = (Folder){.path = path};
    if (!*path || strlen(path) > PATH_MAX - NAME_MAX)
        return fail(err, DECANT_BAD_ARGUMENT, "the folder's name is empty or too long");
    DIR *listing = opendir(path);
    if (!listing && errno != ENOENT) return fail_with_errno(err, "cannot use %s as a folder", path);
    folder->exists = listing;
    if (listing) {
        if (!overwrite && !is_empty(listing))
            fail(err, DECANT_FAILED,
                 "%s already exists and is not empty; choose another folder, or overwrite it with --force", path);
        closedir(listing);
    }
    Path copy = join(path, "", "");
    snprintf(folder->home, sizeof folder->home, "%s", folder->exists ? path : dirname(copy.text));
    return !failed(err);
}

static bool cannot_write(const Folder *folder, Error *err) {
    return fail_with_errno(err, "cannot write %s", folder->path);
}

/* Not mkdtemp, whose folder only its owner could read: this one may become the export. */
static bool make_staging(Folder *folder) {
    for (unsigned attempt = 0; !*folder->staging; attempt++) {
        snprintf(folder->staging, sizeof folder->staging, "%.*s/.decant-%ld-%u", PATH_MAX - NAME_MAX, folder->home,
                 (long)getpid(), attempt);
        if (!mkdir(folder->staging, 0777)) break;
        *folder->staging = '\0';
        if (errno != EEXIST) return false;
    }
    return true;
}

bool folder_add(Folder *folder, const char *name, Error *err) {
    int fd = access("/proc/self/fd", X_OK) ? -1 : open(folder->home, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    bool staged = fd < 0;
    if (staged && make_staging(folder))
        fd = open(join(folder->staging, name, "").text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) return cannot_write(folder, err);
    folder->files[folder->count].name = name;
    folder->files[folder->count].fd = fd;
    folder->files[folder->count++].staged = staged;
    return true;
}

bool folder_write(Folder *folder, const void *bytes, size_t size, Error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(folder->files[folder->count - 1].fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) return cannot_write(folder, err);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

void folder_drop(Folder *folder, const char *name) {
    folder->files[folder->count].name = name;
    folder->files[folder->count++].fd = -1;
}

static bool stage_files(Folder *folder) {
    for (size_t i = 0; i < folder->count; i++)
        if (folder->files[i].fd >= 0 && fsync(folder->files[i].fd)) return false;
    if (!make_staging(folder)) return false;
    for (size_t i = 0; i < folder->count; i++) {
        if (folder->files[i].fd < 0) continue;
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", folder->files[i].fd);
        Path staged = join(folder->staging, folder->files[i].name, "");
        if (!folder->files[i].staged && linkat(AT_FDCWD, self, AT_FDCWD, staged.text, AT_SYMLINK_FOLLOW)) return false;
    }
    return true;
}

/* Move `step` of a replacement, or its undoing. First the old files go aside, last one first; then the new ones come
 * in, last one last. So the file that marks an export is never there beside the wrong others. */
static bool move(const Folder *folder, size_t step, bool undo) {
    bool aside = step < folder->count;
    if (!aside && folder->files[step - folder->count].fd < 0) return true;
    const char *name = folder->files[aside ? folder->count - 1 - step : step - folder->count].name;
    Path placed = join(folder->path, name, ""), staged = join(folder->staging, name, aside ? ".old" : "");
    int failure = aside != undo ? rename(placed.text, staged.text) : rename(staged.text, placed.text);
    return !failure || (aside && errno == ENOENT);
}

bool folder_commit(Folder *folder, Error *err) {
    if (!stage_files(folder)) return cannot_write(folder, err);
    if (!folder->exists) {
        if (rename(folder->staging, folder->path)) return cannot_write(folder, err);
        *folder->staging = '\0';
        return true;
    }
    for (size_t step = 0; step < 2 * folder->count; step++) {
        if (move(folder, step, false)) continue;
        cannot_write(folder, err);
        while (step--) move(folder, step, true);
        return false;
    }
    for (size_t i = 0; i < folder->count; i++) unlink(join(folder->staging, folder->files[i].name, ".old").text);
    return true;
}

void folder_close(Folder *folder) {
    for (size_t i = 0; i < folder->count; i++) {
        if (folder->files[i].fd >= 0) close(folder->files[i].fd);
        if (*folder->staging) unlink(join(folder->staging, folder->files[i].name, "").text);
    }
    if (*folder->staging) rmdir(folder->staging);
}
