/* The serve command. HTTP is in Python, so this process becomes python/serve.py, and hands it the flags as JSON.
 *
 * They travel in a file with no name, which keeps an API key out of the list of processes. */
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "flags.h"
#include "talk.h"
#include "json/any_json.h"

enum { MAX_PORT = 65535, MIB = 1 << 20 };

/* The JSON is built with no checks. A value that cannot be made is NULL, and the first such flag is remembered. */
typedef struct {
    json_t *root;
    json_t *keywords; /* of decant.server.create_app */
    json_t *defaults; /* one of those */
    json_t *flags;    /* how the command spells each of the library's options, and each of those keywords */
    const char *failed_name;
} Handover;

/* Takes over `value`. */
static void put(Handover *handover, json_t *object, const char *name, json_t *value) {
    if (json_object_set_new(object, name, value) != 0 && !handover->failed_name) handover->failed_name = name;
}

static void put_text(Handover *handover, json_t *object, const char *name, const char *text) {
    if (text) put(handover, object, name, json_string(text));
}

static json_t *texts_json(const Texts *texts) {
    json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++) {
        if (json_array_append_new(array, json_string(texts->at[i])) == 0) continue;
        json_decref(array);
        return NULL;
    }
    return array;
}

/* ---- The flags that set a field of the library's ---- */

static json_t *choice_json(const char *choices, int32_t number) {
    if (!number) return json_null();
    for (int32_t i = 1; i < number; i++)
        choices = strchr(choices, '|') + 1;
    return json_stringn(choices, strcspn(choices, "|"));
}

/* Null, which Python takes for the default, if the flag was not given. */
static json_t *flag_json(const Flag *flag, const Arguments *args) {
    const void *field = (const char *)args + flag->offset;
    int32_t number;
    switch (flag->kind) {
    case SWITCH: return json_boolean(*(const bool *)field);
    case SEED: return json_integer(*(const uint32_t *)field);
    case TEXT:
    case CAPITALS: return *(char *const *)field ? json_string(*(char *const *)field) : json_null();
    case REAL: return isnan(*(const float *)field) ? json_null() : json_real(*(const float *)field);
    case YARN_REAL: return *(const float *)field == 0 ? json_null() : json_real(*(const float *)field);
    case NUMBER: return *(const int32_t *)field == NOT_GIVEN ? json_null() : json_integer(*(const int32_t *)field);
    case CHOICE: memcpy(&number, field, sizeof number); return choice_json(flag->value, number);
    default: return NULL;
    }
}

/* Python has the names of the fields of Arguments that start with `prefix`. */
static void put_fields(Handover *handover, json_t *object, const char *prefix, const Arguments *args) {
    for (const Flag *flag = next_flag(SERVE, NULL); flag; flag = next_flag(SERVE, flag)) {
        if (strncmp(flag->field, prefix, strlen(prefix)) != 0) continue;
        const char *name = flag->field + strlen(prefix);
        put(handover, object, name, flag_json(flag, args));
        put(handover, handover->flags, name, json_sprintf("--%s", flag->name));
    }
}

/* ---- The others ---- */

/* Pairs of a token and the text of a bias, since JSON has no infinity. */
static json_t *biases_json(const LogitBiases *biases) {
    json_t *pairs = json_array();
    for (size_t i = 0; i < biases->count; i++) {
        json_t *pair = json_pack("[i, o]", biases->at[i].token, json_sprintf("%.9g", (double)biases->at[i].bias));
        if (json_array_append_new(pairs, pair) == 0) continue;
        json_decref(pairs);
        return NULL;
    }
    return pairs;
}

/* Pairs of a name and a scale. */
static json_t *adapters_json(const AdapterFlags *adapters) {
    json_t *pairs = json_array();
    for (size_t i = 0; i < adapters->count; i++) {
        json_t *pair = json_pack("[s, f]", adapters->at[i].name, (double)adapters->at[i].scale);
        if (json_array_append_new(pairs, pair) == 0) continue;
        json_decref(pairs);
        return NULL;
    }
    return pairs;
}

static void put_defaults(Handover *handover, const Arguments *args) {
    put_fields(handover, handover->defaults, "sampling.", args);
    put(handover, handover->defaults, "stop", texts_json(&args->stops));
    if (args->predict > 0) put(handover, handover->defaults, "max_tokens", json_integer(args->predict));
    put(handover, handover->root, "logit_biases", biases_json(&args->logit_biases));
}

static void put_model(Handover *handover, const Arguments *args) {
    put_fields(handover, handover->keywords, "options.", args);
    put(handover, handover->root, "overrides", texts_json(&args->overrides));
    put(handover, handover->keywords, "cache_limit", json_integer((json_int_t)args->serve.cache_mib * MIB));
    put_text(handover, handover->flags, "cache_limit", "--cache-limit");
    put(handover, handover->root, "lora", adapters_json(&args->lora));
    put_text(handover, handover->flags, "lora", "--lora");
    put_text(handover, handover->flags, "draft_model", "-md");
    put_text(handover, handover->flags, "template", "--chat-template-file");
}

static void put_server(Handover *handover, const Arguments *args) {
    const ServeFlags *serve = &args->serve;
    put_fields(handover, handover->keywords, "serve.app.", args);
    if (!serve->app.api_key) put_text(handover, handover->keywords, "api_key", getenv("DECANT_API_KEY"));
    put(handover, handover->keywords, "allow_hosts", texts_json(&serve->hosts));
    put(handover, handover->keywords, "allow_origins", texts_json(&serve->origins));
    put_text(handover, handover->root, "host", serve->host);
    put(handover, handover->root, "port", json_integer(serve->port));
    put(handover, handover->root, "no_api_key", json_boolean(serve->no_api_key));
    put(handover, handover->root, "logs_answers", json_boolean(!args->no_timings));
}

/* Files are read, and flags are checked, just as for `run`. */
static int put_chat(Handover *handover, const ChatFlags *flags) {
    Conversation conversation = {0};
    int status = conversation_read_flags(&conversation, flags);
    if (!status) {
        json_t *system_prompt = json_object_get(json_array_get(conversation.messages, 0), "content");
        if (system_prompt) put(handover, handover->keywords, "system_prompt", json_incref(system_prompt));
        json_object_del(conversation.variables, "messages");
        put(handover, handover->defaults, "variables", json_incref(conversation.variables));
        put_text(handover, handover->keywords, "template", conversation.template_source);
    }
    conversation_close(&conversation);
    return status;
}

/* Gives the JSON, to be freed. */
static int write_handover(const Arguments *args, char **text) {
    Handover handover = {
        .root = json_object(), .keywords = json_object(), .defaults = json_object(), .flags = json_object()};
    put_model(&handover, args);
    put_defaults(&handover, args);
    put_server(&handover, args);
    int status = put_chat(&handover, &args->chat);
    put(&handover, handover.keywords, "defaults", handover.defaults);
    put(&handover, handover.root, "keywords", handover.keywords);
    put(&handover, handover.root, "flags", handover.flags);
    *text = any_json_dump(handover.root);
    json_decref(handover.root);
    if (status) return status;
    if (handover.failed_name) return complain(EXIT_USAGE, "the value for %s is not UTF-8", handover.failed_name);
    return *text ? EXIT_DONE : out_of_memory();
}

/* ---- Becoming Python ---- */

/* Gives a descriptor to read the text from, or -1. */
static int nameless_file(const char *text) {
    int fd = memfd_create("decant-serve", 0);
    if (fd < 0) return -1;
    if (pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text)) return fd;
    close(fd);
    return -1;
}

/* Returns only if it fails. Paths go as arguments, since they need not be UTF-8. */
static int become_server(const char *handover, const char *model_path, const char *draft_path) {
    ScriptPath script;
    int failure = find_script("serve.py", &script);
    if (failure) return complain(EXIT_FAILED, "cannot find serve.py: %s", strerror(failure));
    Dl_info library;
    if (!dladdr(decant_version(), &library)) return complain(EXIT_FAILED, "cannot find libdecant's own path");
    int fd = nameless_file(handover);
    if (fd < 0) return complain(EXIT_FAILED, "cannot hand the flags over to Python: %s", strerror(errno));

    char fd_text[16];
    snprintf(fd_text, sizeof fd_text, "%d", fd);
    char *python = python_program();
    execlp(python, python, script.text, fd_text, library.dli_fname, model_path, draft_path, NULL);
    return complain(EXIT_FAILED, "cannot run %s: %s; serve needs Python 3.11 or later, which DECANT_PYTHON may name",
                    python, strerror(errno));
}

static int check_flags(const Arguments *args) {
    if (args->serve.port > MAX_PORT)
        return complain(EXIT_USAGE, "--port takes a number from 0 to %d, not %d", MAX_PORT, args->serve.port);
    if (args->predict == 0) return complain(EXIT_USAGE, "-n 0 would allow no answer; give 1 or more, or -1");
    return EXIT_DONE;
}

int command_serve(const decant_model *model, const Arguments *args) {
    char *handover = NULL;
    int status = check_flags(args);
    if (!status) status = write_handover(args, &handover);
    if (!status) status = pass_hub_flags_on(&args->hub);
    if (!status) status = become_server(handover, args->operand, args->draft_model);
    free(handover);
    return status;
}
