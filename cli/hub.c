/* Models named hf:OWNER/REPO[:QUANT]. Hugging Face's client is in Python, so python/decant/hub.py fetches them. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"

static bool is_remote(const char *name) { return !strncmp(name, "hf:", strlen("hf:")); }

/* Gives 0 or an errno. The child writes the model's path to `output`, and its own messages to standard error. */
static int start_download(char *python, const char *name, int output, pid_t *child) {
    char program[PATH_MAX], script[PATH_MAX + 32];
    if (!realpath("/proc/self/exe", program)) return errno;
    snprintf(script, sizeof script, "%s/../share/decant/hub.py", dirname(program));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(child, python, &actions, NULL, (char *[]){python, script, (char *)name, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int download(const char *name, char path[PATH_MAX]) {
    char *python = getenv("DECANT_PYTHON");
    if (!python || !*python) python = "python3";
    int ends[2];
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC)) return complain(EXIT_FAILED, "%s: cannot make a pipe: %s", name, strerror(errno));
    int failure = start_download(python, name, ends[1], &child), status = -1;
    close(ends[1]);
    size_t length = 0;
    for (ssize_t count; (count = read(ends[0], path + length, PATH_MAX - 1 - length)) > 0;)
        length += (size_t)count;
    path[length] = '\0';
    close(ends[0]);
    if (failure)
        return complain(EXIT_FAILED, "%s: cannot run %s: %s; set DECANT_PYTHON to a Python that has huggingface_hub",
                        name, python, strerror(failure));
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status)) return EXIT_FAILED; /* it has said why */
    return length ? EXIT_DONE : complain(EXIT_FAILED, "%s: the download was cut short; run the command again", name);
}

char *hub_name(const HubFlags *flags) {
    const char *repository = flags->repository + (is_remote(flags->repository) ? strlen("hf:") : 0);
    char *name;
    int length = flags->file ? asprintf(&name, "hf:%.*s:%s", (int)strcspn(repository, ":"), repository, flags->file)
                             : asprintf(&name, "hf:%s", repository);
    return length < 0 ? NULL : name;
}

int open_model(const char *name, const HubFlags *flags, const decant_options *options, decant_model **model) {
    if (flags->token && setenv("HF_TOKEN", flags->token, true)) return out_of_memory();
    if (flags->offline && setenv("HF_HUB_OFFLINE", "1", true)) return out_of_memory();
    char path[PATH_MAX];
    bool remote = is_remote(name);
    if (remote && download(name, path)) return EXIT_FAILED;
    decant_error error;
    *model = decant_model_open_with(remote ? path : name, options, &error);
    return *model ? EXIT_DONE : report(&error);
}
