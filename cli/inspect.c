/* The inspect command: the library's description of a model, laid out for reading. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* Text from the file must not steer the terminal, so C0 and C1 controls are shown as '?'. Pads to `width`. */
static void print_safely(const char *text, size_t most, int width) {
    const unsigned char *c = (const unsigned char *)text;
    size_t shown = 0;
    for (; *c; c++) {
        bool continues_character = (*c & 0xc0) == 0x80;
        if (shown >= most && !continues_character) break;
        bool is_c1 = c[0] == 0xc2 && c[1] < 0xa0;
        if (is_c1) c++;
        bool is_control = is_c1 || *c < ' ' || *c == 0x7f;
        putchar(is_control ? '?' : *c);
        if (!continues_character) shown++;
        width--;
    }
    printf("%s%*s", *c ? "..." : "", width > 0 ? width : 0, "");
}

static void print_value(const json_t *value, int width) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    print_safely(text ? text : "?", 70, width);
    free(text);
}

static const char *string_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}
static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}
static double mib(double bytes) { return bytes / (1 << 20); }

static void print_metadata(json_t *metadata) {
    printf("\nMetadata\n");
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        printf("  ");
        print_safely(key, 100, 45);
        printf(" ");
        if (json_is_object(value)) printf("%.0f x %s ", number_at(value, "count"), string_at(value, "type"));
        print_value(json_is_object(value) ? json_object_get(value, "first") : value, 0);
        printf("\n");
    }
}

static void print_tensors(const json_t *tensors) {
    printf("\nTensors (%zu)\n", json_array_size(tensors));
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        printf("  ");
        print_safely(string_at(tensor, "name"), 100, 45);
        printf(" %-8s", string_at(tensor, "type"));
        print_value(json_object_get(tensor, "shape"), 22);
        printf(" %9.2f MiB\n", mib(number_at(tensor, "bytes")));
    }
}

static void print_memory(const json_t *memory) {
    printf("\nMemory\n  weights     %10.1f MiB, mapped from the file\n", mib(number_at(memory, "weight_bytes")));
    double tokens = number_at(memory, "context_length");
    if (tokens == 0) return;
    double per_token = number_at(memory, "cache_bytes_per_token");
    if (number_at(memory, "cache_bytes") > 0) {
        printf("  cache       %10.1f MiB", mib(number_at(memory, "cache_bytes")));
        if (per_token > 0) printf("; it grows by %.1f KiB a token", per_token / 1024);
        printf("\n");
    }
    printf("  activations %10.1f MiB\n", mib(number_at(memory, "activation_bytes")));
    printf("  peak        %10.1f MiB at the full context of %.0f tokens, beside OpenVINO's own\n",
           mib(number_at(memory, "peak_bytes")), tokens);
    if (number_at(memory, "draft_bytes") > 0)
        printf("  drafts      %10.1f MiB more at most, or none with --spec-type none\n",
               mib(number_at(memory, "draft_bytes")));
}

/* A problem of the template comes after all others. */
static const char *verdict_on(const json_t *problems, const json_t *metadata) {
    bool is_projector = json_is_true(json_object_get(metadata, "clip.has_vision_encoder"));
    if (is_projector && !json_array_size(problems))
        return "Nothing stops this projector from running. Give it to its model with --mmproj.";
    if (!json_array_size(problems)) return "Nothing stops this model from running.";
    if (strcmp(string_at(json_array_get(problems, 0), "part"), "template") == 0)
        return "Problems, which stop a conversation but not `run --raw`";
    return "Problems";
}

static void print_problems(const json_t *problems, const json_t *metadata) {
    printf("\n%s\n", verdict_on(problems, metadata));
    for (size_t i = 0; i < json_array_size(problems); i++) {
        printf("  %s: ", string_at(json_array_get(problems, i), "kind"));
        print_safely(reword(string_at(json_array_get(problems, i), "message")).text, SIZE_MAX, 0);
        printf("\n");
    }
}

static void print_warnings(const json_t *warnings) {
    if (json_array_size(warnings)) printf("\nWarnings\n");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        printf("  ");
        print_safely(reword(json_string_value(json_array_get(warnings, i))).text, SIZE_MAX, 0);
        printf("\n");
    }
}

static int print_report(const char *description) {
    json_t *root = json_loads(description, JSON_ALLOW_NUL, NULL);
    if (!root) return complain(EXIT_FAILED, "out of memory");
    print_safely(string_at(root, "path"), SIZE_MAX, 0);
    printf(": GGUF version %.0f, %.1f MiB\n", number_at(root, "gguf_version"), mib(number_at(root, "file_bytes")));
    print_metadata(json_object_get(root, "metadata"));
    print_tensors(json_object_get(root, "tensors"));
    print_memory(json_object_get(root, "memory"));
    print_warnings(json_object_get(root, "warnings"));
    print_problems(json_object_get(root, "problems"), json_object_get(root, "metadata"));
    json_decref(root);
    return EXIT_DONE;
}

int command_inspect(const decant_model *model, const Arguments *args) {
    decant_error error;
    char *description = decant_model_describe(model, &args->options, &error);
    if (!description) return report(&error);
    int status = EXIT_DONE;
    if (args->json)
        puts(description);
    else
        status = print_report(description);
    decant_free(description);
    return status;
}
