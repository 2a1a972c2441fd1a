/* Models named hf:OWNER/REPO[:QUANT]. Hugging Face's client is in Python, so python/decant/hub.py fetches them. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "decant_images.h"

static bool is_remote(const char *name) { return !strncmp(name, "hf:", strlen("hf:")); }

/* Gives 0 or an errno. The child writes the model's path to `output`, and its own messages to standard error. */
static int start_download(char *python, const char *kind, const char *name, int output, pid_t *child) {
    ScriptPath script;
    int failure = find_script("hub.py", &script);
    if (failure) return failure;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(child, python, &actions, NULL,
                               (char *[]){python, script.text, (char *)kind, (char *)name, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Reads until the end, or until `path` is full. Gives its length. */
static size_t read_path(int fd, char path[PATH_MAX]) {
    size_t length = 0;
    for (;;) {
        ssize_t count = read(fd, path + length, PATH_MAX - 1 - length);
        if (count <= 0) break;
        length += (size_t)count;
    }
    path[length] = '\0';
    return length;
}

/* `kind` is "model" or "projector". */
static int download(const char *kind, const char *name, char path[PATH_MAX]) {
    char *python = python_program();
    enum { READING_END, WRITING_END };
    int ends[2];
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC)) return complain(EXIT_FAILED, "%s: cannot make a pipe: %s", name, strerror(errno));
    int failure = start_download(python, kind, name, ends[WRITING_END], &child);
    close(ends[WRITING_END]);
    size_t length = read_path(ends[READING_END], path);
    close(ends[READING_END]);
    if (failure)
        return complain(EXIT_FAILED, "%s: cannot run %s: %s; set DECANT_PYTHON to a Python that has huggingface_hub",
                        name, python, strerror(failure));
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status)) return EXIT_FAILED; /* it has said why */
    if (!length) return complain(EXIT_FAILED, "%s: the download was cut short; run the command again", name);
    return EXIT_DONE;
}

char *hub_name(const HubFlags *flags) {
    const char *repository = flags->repository;
    if (is_remote(repository)) repository += strlen("hf:");
    char *name;
    int length;
    if (flags->file)
        length = asprintf(&name, "hf:%.*s:%s", (int)strcspn(repository, ":"), repository, flags->file);
    else
        length = asprintf(&name, "hf:%s", repository);
    return length < 0 ? NULL : name;
}

static int set_environment(const char *name, const char *value) {
    if (setenv(name, value, true) != 0) return out_of_memory();
    return EXIT_DONE;
}

int pass_hub_flags_on(const HubFlags *flags) {
    int status = EXIT_DONE;
    if (flags->token) status = set_environment("HF_TOKEN", flags->token);
    if (!status && flags->offline) status = set_environment("HF_HUB_OFFLINE", "1");
    return status;
}

static int open_file(const char *kind, const char *name, const HubFlags *flags, const decant_options *options,
                     decant_model **model) {
    int status = pass_hub_flags_on(flags);
    if (status) return status;
    char path[PATH_MAX];
    if (is_remote(name)) {
        status = download(kind, name, path);
        if (status) return status;
        name = path;
    }
    decant_error error;
    *model = decant_model_open_with(name, options, &error);
    if (!*model) return report(&error);
    return EXIT_DONE;
}

int open_model(const char *name, const HubFlags *flags, const decant_options *options, decant_model **model) {
    return open_file("model", name, flags, options, model);
}

int open_mmproj(const decant_model *model, const Arguments *args, decant_model **mmproj) {
    if (args->mmproj) return open_file("projector", args->mmproj, &args->hub, NULL, mmproj);
    if (decant_model_has_projector(model)) return EXIT_DONE;
    if (is_remote(args->operand)) return open_file("projector", args->operand, &args->hub, NULL, mmproj);
    return complain(EXIT_FAILED, "%s: an image needs the model's projector; give that file with --mmproj",
                    args->operand);
}
