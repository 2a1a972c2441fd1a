/* Where the parts of the command that are in Python come from. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>

#include "cli.h"

char *python_program(void) {
    char *python = getenv("DECANT_PYTHON");
    return python && *python ? python : "python3";
}

int find_script(const char *name, ScriptPath *script) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) return errno;
    snprintf(script->text, sizeof script->text, "%s/../share/decant/%s", dirname(program), name);
    return 0;
}
