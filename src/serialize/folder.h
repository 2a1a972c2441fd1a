/* Filling a folder so that it never holds half an export.
 *
 * Files are written without a name, so even a kill leaves nothing behind. Where the file system cannot do that, they
 * are written into a hidden staging folder. Only when all are complete do they move into place. */
#ifndef SERIALIZE_FOLDER_H
#define SERIALIZE_FOLDER_H

#include <limits.h>

#include "base/error.h"

enum { MAX_FOLDER_FILES = 25 };

/* Names of files in a folder. A name may start with one subfolder. */
typedef struct {
    const char *at[MAX_FOLDER_FILES];
    size_t count;
} FileNames;

typedef struct {
    char text[PATH_MAX + NAME_MAX];
} Path;

Path path_join(const char *folder, const char *name);

typedef struct {
    const char *name;
    int fd;
    bool staged; /* it has its name in the staging folder already */
} NewFile;

typedef struct {
    const char *path;
    char home[PATH_MAX];    /* the folder itself if it exists, else its parent */
    char staging[PATH_MAX]; /* inside `home`; empty until it is made */
    bool exists;
    bool is_short_lived; /* so nothing waits for the disk. The caller may set it */
    NewFile files[MAX_FOLDER_FILES];
    size_t count;
} Folder;

/* Refuses a folder that has anything in it, unless `overwrite` is set. The Folder always needs closing. */
bool folder_open(Folder *folder, const char *path, bool overwrite, Error *err);

/* Starts a file, to which folder_write then appends. Add last the file that marks the export as present. */
bool folder_add(Folder *folder, const char *name, Error *err);
bool folder_write(Folder *folder, const void *bytes, size_t size, Error *err);

/* Removes the files that `old` names, the first one first, and puts the added ones in place. Any file that has the name
 * of an added one must be among them. On failure the folder is as it was. */
bool folder_commit(Folder *folder, const FileNames *old, Error *err);

/* Drops whatever was not committed. */
void folder_close(Folder *folder);

#endif
