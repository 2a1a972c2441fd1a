/* The lines that use a folder, with which `convert` ends. */
#include <dlfcn.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

typedef struct {
    char text[PATH_MAX + NAME_MAX];
} PathText;

static PathText path_in(const char *folder, const char *name) {
    PathText path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* It lies beside the library. */
static PathText extension_path(void) {
    Dl_info library;
    char found[PATH_MAX];
    bool is_found = dladdr(decant_version(), &library) != 0;
    if (is_found) is_found = realpath(library.dli_fname, found) != NULL;
    if (!is_found) strcpy(found, ".");
    return path_in(dirname(found), "libdecant_openvino.so");
}

static bool config_has(const char *folder, const char *key) {
    json_t *config = json_load_file(path_in(folder, "config.json").text, 0, NULL);
    bool is_there = json_object_get(config, key);
    json_decref(config);
    return is_there;
}

typedef enum { GENERATOR, VLM, EMBEDDER, RERANKER } ExportKind;

static ExportKind kind_of_export(const char *folder) {
    json_t *config = json_load_file(path_in(folder, "config.json").text, 0, NULL);
    const char *pooling = json_string_value(json_object_get(config, "pooling"));
    ExportKind kind = GENERATOR;
    if (json_object_get(config, "vision_config")) kind = VLM;
    if (pooling) kind = strcmp(pooling, "RANK") == 0 ? RERANKER : EMBEDDER;
    json_decref(config);
    return kind;
}

static void print_python_string(const char *text) {
    putchar('"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
            printf("\\x%02x", *text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void print_shell_word(const char *text) {
    putchar('\'');
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*text);
    }
    putchar('\'');
}

/* Prints `line` with the next of `strings` in place of each '@'. */
static void print_python(const char *line, const char *const strings[]) {
    for (; *line; line++) {
        if (*line == '@')
            print_python_string(*strings++);
        else
            putchar(*line);
    }
    putchar('\n');
}

#define PRINT_PYTHON(line, ...) print_python(line, (const char *const[]){__VA_ARGS__})

static void print_for_openvino(const char *folder, const char *device, bool is_packed) {
    puts("# To use it in OpenVINO, from Python:");
    puts("import openvino");
    puts("core = openvino.Core()");
    PathText model = path_in(folder, "openvino_model.xml");
    PathText extension = extension_path();
    if (is_packed) {
        PRINT_PYTHON("core.add_extension(@)", extension.text);
        PRINT_PYTHON("compiled = core.compile_model(@, \"CPU\", {\"INFERENCE_PRECISION_HINT\": \"f32\"})", model.text);
    } else {
        PRINT_PYTHON("compiled = core.compile_model(@, @)", model.text, device);
    }
}

static void print_generator(const char *folder, const char *device, bool is_packed, ExportKind kind) {
    puts("import openvino_genai as genai");
    printf("pipeline = genai.%s", kind == VLM ? "VLMPipeline" : "LLMPipeline");
    PathText extension = extension_path();
    if (is_packed)
        PRINT_PYTHON("(@, \"CPU\", extensions=[@], INFERENCE_PRECISION_HINT=\"f32\")", folder, extension.text);
    else
        PRINT_PYTHON("(@, @)", folder, device);
}

static void print_encoder(const char *folder, const char *device, ExportKind kind) {
    puts("import openvino_genai as genai");
    if (kind == RERANKER)
        PRINT_PYTHON("pipeline = genai.TextRerankPipeline(@, @)", folder, device);
    else
        PRINT_PYTHON("pipeline = genai.TextEmbeddingPipeline(@, @)", folder, device);
}

/* Only GenAI's pipelines for text take extensions, and paged states need a scheduler of their own. */
static void print_loading(const char *folder, const char *device, bool is_packed, ExportKind kind) {
    bool generates = kind == GENERATOR || kind == VLM;
    if ((!generates && is_packed) || config_has(folder, "prefix_caching")) {
        puts("import decant");
        PRINT_PYTHON("pipeline = decant.pipeline(@, @)", folder, device);
    } else if (generates) {
        print_generator(folder, device, is_packed, kind);
    } else {
        print_encoder(folder, device, kind);
    }
}

static bool has_file(const char *folder, const char *name) { return access(path_in(folder, name).text, F_OK) == 0; }

static void print_for_genai(const char *folder, const char *device, bool is_packed) {
    static const char *const calls[] = {
        [GENERATOR] = "print(pipeline.generate(\"Why is the sky blue?\", max_new_tokens=100))",
        [VLM] = "import numpy, openvino\n"
                "image = openvino.Tensor(numpy.full((448, 448, 3), (255, 0, 0), numpy.uint8))\n"
                "print(pipeline.generate(\"What colour is this?\", image=image, max_new_tokens=100))",
        [EMBEDDER] = "print(pipeline.embed_query(\"Why is the sky blue?\"))",
        [RERANKER] =
            "print(pipeline.rerank(\"Why is the sky blue?\", [\"Cats purr.\", \"Air scatters blue light.\"]))"};
    puts("# To use it in OpenVINO GenAI, from Python:");
    ExportKind kind = kind_of_export(folder);
    print_loading(folder, device, is_packed, kind);
    if (!has_file(folder, "openvino_tokenizer.xml")) return;
    puts(calls[kind]);
    if (is_packed || !has_file(folder, "graph.pbtxt")) return;
    fputs("\n# To serve it, from a shell:\novms --rest_port 8000 --model_name model --model_path ", stdout);
    print_shell_word(folder);
    putchar('\n');
}

void print_usage_lines(const char *folder, const decant_options *options) {
    const char *device = options->device ? options->device : "CPU";
    bool is_packed = options->weights == DECANT_WEIGHTS_PACKED;
    bool is_genai = !options->form || options->form == DECANT_FORM_GENAI;
    if (is_genai)
        print_for_genai(folder, device, is_packed);
    else
        print_for_openvino(folder, device, is_packed);
    if (is_packed) return;
    printf("\n# On a CPU, %s--weights packed is faster and takes far less memory.\n",
           is_genai ? "decant.pipeline(MODEL) in Python or " : "");
}
