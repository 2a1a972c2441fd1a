/* Filling a folder so that it never holds half an export.
 *
 * Files are written without a name, so even a kill leaves nothing behind. Where the file system cannot do that, they
 * are written into a hidden staging folder. Only when all are complete do they move into place. */
#ifndef SERIALIZE_FOLDER_H
#define SERIALIZE_FOLDER_H

#include <limits.h>

#include "base/error.h"

enum { MAX_FOLDER_FILES = 12 };

typedef struct {
    const char *path;
    char home[PATH_MAX];    /* the folder itself if it exists, else its parent */
    char staging[PATH_MAX]; /* inside `home`; empty until it is made */
    bool exists;
    size_t count;
    struct {
        const char *name;
        int fd; /* -1 for a file to remove */
        bool staged;
    } files[MAX_FOLDER_FILES];
} Folder;

/* Refuses a folder that has anything in it, unless `overwrite` is set. The Folder always needs closing. */
bool folder_open(Folder *folder, const char *path, bool overwrite, Error *err);

/* Starts a file, to which folder_write then appends. Add last the file that marks the export as present. */
bool folder_add(Folder *folder, const char *name, Error *err);
bool folder_write(Folder *folder, const void *bytes, size_t size, Error *err);

/* Has the file of that name removed, if there is one. */
void folder_drop(Folder *folder, const char *name);

/* Replaces the files of the same names, and leaves all others alone. */
bool folder_commit(Folder *folder, Error *err);

/* Drops whatever was not committed. */
void folder_close(Folder *folder);

#endif
