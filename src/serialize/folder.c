#include "serialize/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

Path path_join(const char *folder, const char *name) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* Makes the subfolder that a file's name starts with, if it starts with one. */
static bool make_subfolder(const char *folder, const char *name) {
    if (!strchr(name, '/')) return true;
    Path path = path_join(folder, name);
    if (mkdir(dirname(path.text), 0777) == 0) return true;
    return errno == EEXIST;
}

/* Only if it is empty. */
static void remove_subfolder(const char *folder, const char *name) {
    Path path = path_join(folder, name);
    if (strchr(name, '/')) rmdir(dirname(path.text));
}

static bool is_empty(DIR *listing) {
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) return false;
    return true;
}

bool folder_open(Folder *folder, const char *path, bool overwrite, Error *err) {
    *folder = (Folder){.path = path};
    if (!*path || strlen(path) > PATH_MAX - NAME_MAX)
        return fail(err, DECANT_BAD_ARGUMENT, "the folder's name is empty or too long");
    DIR *listing = opendir(path);
    if (!listing && errno != ENOENT) return fail_with_errno(err, "cannot use %s as a folder", path);
    folder->exists = listing != NULL;
    if (listing) {
        if (!overwrite && !is_empty(listing))
            fail(err, DECANT_FAILED,
                 "%s already exists and is not empty; choose another folder, or replace it with the option overwrite",
                 path);
        closedir(listing);
    }
    Path copy = path_join(path, ""); /* for dirname, which changes it */
    const char *home = path;
    if (!folder->exists) home = dirname(copy.text);
    snprintf(folder->home, sizeof folder->home, "%s", home);
    return !failed(err);
}

static bool cannot_write(const Folder *folder, Error *err) {
    return fail_with_errno(err, "cannot write %s", folder->path);
}

/* Not mkdtemp, whose folder only its owner could read: this one may become the export. */
static bool make_staging(Folder *folder) {
    if (*folder->staging) return true;
    for (unsigned attempt = 0;; attempt++) {
        snprintf(folder->staging, sizeof folder->staging, "%.*s/.decant-%ld-%u", PATH_MAX - NAME_MAX, folder->home,
                 (long)getpid(), attempt);
        if (mkdir(folder->staging, 0777) == 0) return true;
        *folder->staging = '\0'; /* it is not ours, so folder_close must leave it */
        if (errno != EEXIST) return false;
    }
}

static int open_unnamed(const Folder *folder) {
    if (access("/proc/self/fd", X_OK) != 0) return -1; /* it could never be given a name */
    return open(folder->home, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

static int open_staged(Folder *folder, const char *name) {
    if (!make_staging(folder)) return -1;
    if (!make_subfolder(folder->staging, name)) return -1;
    return open(path_join(folder->staging, name).text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

bool folder_add(Folder *folder, const char *name, Error *err) {
    assert(folder->count < MAX_FOLDER_FILES);
    NewFile file = {.name = name, .fd = open_unnamed(folder)};
    if (file.fd < 0) {
        file.fd = open_staged(folder, name);
        file.staged = true;
    }
    if (file.fd < 0) return cannot_write(folder, err);
    folder->files[folder->count++] = file;
    return true;
}

bool folder_write(Folder *folder, const void *bytes, size_t size, Error *err) {
    assert(folder->count > 0);
    int fd = folder->files[folder->count - 1].fd;
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return cannot_write(folder, err);
        done += (size_t)written;
    }
    return true;
}

static bool stage_file(const Folder *folder, const NewFile *file) {
    if (file->staged) return true;
    if (!make_subfolder(folder->staging, file->name)) return false;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path_join(folder->staging, file->name).text, AT_SYMLINK_FOLLOW) == 0;
}

static bool stage_files(Folder *folder) {
    if (!folder->is_short_lived) {
        for (size_t i = 0; i < folder->count; i++)
            if (fsync(folder->files[i].fd) != 0) return false;
    }
    if (!make_staging(folder)) return false;
    for (size_t i = 0; i < folder->count; i++)
        if (!stage_file(folder, &folder->files[i])) return false;
    return true;
}

/* ---- Replacing the files of a folder that exists ----
 *
 * The old files go aside, and then the new ones come in. The file that marks an export is the first to go and the last
 * to come, so it is never there beside the wrong others. */

/* Where an old file waits until the new ones are in place. */
static Path aside(const Folder *folder, const char *name) {
    const char *slash = strrchr(name, '/');
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s.old", folder->staging, slash ? slash + 1 : name);
    return path;
}

/* Each gives the count of files that it moved, and stops at a failure. */
static size_t move_old_files_aside(const Folder *folder, const FileNames *old) {
    for (size_t i = 0; i < old->count; i++)
        if (rename(path_join(folder->path, old->at[i]).text, aside(folder, old->at[i]).text) != 0) return i;
    return old->count;
}

static size_t move_new_files_in(const Folder *folder) {
    for (size_t i = 0; i < folder->count; i++) {
        const char *name = folder->files[i].name;
        if (!make_subfolder(folder->path, name)) return i;
        if (rename(path_join(folder->staging, name).text, path_join(folder->path, name).text) != 0) return i;
    }
    return folder->count;
}

static void roll_back(const Folder *folder, const FileNames *old, size_t moved_aside, size_t moved_in) {
    while (moved_in--)
        unlink(path_join(folder->path, folder->files[moved_in].name).text);
    while (moved_aside--) {
        const char *name = old->at[moved_aside];
        rename(aside(folder, name).text, path_join(folder->path, name).text);
    }
    for (size_t i = 0; i < folder->count; i++)
        remove_subfolder(folder->path, folder->files[i].name);
}

static bool replace_files(const Folder *folder, const FileNames *old, Error *err) {
    assert(folder->count > 0); /* or a failure to move the old files would go unseen */
    size_t moved_aside = move_old_files_aside(folder, old);
    size_t moved_in = 0;
    if (moved_aside == old->count) moved_in = move_new_files_in(folder);
    if (moved_in < folder->count) {
        cannot_write(folder, err);
        roll_back(folder, old, moved_aside, moved_in);
        return false;
    }
    for (size_t i = 0; i < old->count; i++) {
        unlink(aside(folder, old->at[i]).text);
        remove_subfolder(folder->path, old->at[i]);
    }
    return true;
}

bool folder_commit(Folder *folder, const FileNames *old, Error *err) {
    if (!stage_files(folder)) return cannot_write(folder, err);
    if (folder->exists) return replace_files(folder, old, err);
    if (rename(folder->staging, folder->path) != 0) return cannot_write(folder, err);
    *folder->staging = '\0';
    return true;
}

void folder_close(Folder *folder) {
    for (size_t i = 0; i < folder->count; i++)
        close(folder->files[i].fd);
    if (!*folder->staging) return;
    for (size_t i = 0; i < folder->count; i++) {
        unlink(path_join(folder->staging, folder->files[i].name).text);
        remove_subfolder(folder->staging, folder->files[i].name);
    }
    rmdir(folder->staging);
}
