/* A file is known by what it holds. An IR shows who wrote it. The settings are ours if they stand beside an IR of ours
 * that comes with settings, and are laid out as we write them. So one with a value changed still counts, and one that
 * was put in its place does not. */
#include "serialize/earlier_export.h"

#include <jansson.h>
#include <sys/stat.h>

#include "base/mapping.h"
#include "serialize/names.h"
#include "serialize/xml.h"

enum { HEAD_BYTES = 4096 };

typedef struct {
    const char *folder;
    FileNames *names;
    Error *err;
} ExportSearch;

static void add(ExportSearch *search, const char *name) {
    FileNames *names = search->names;
    assert(names->count < COUNT(names->at));
    names->at[names->count++] = name;
}

/* We write no links. */
static bool is_regular_file(const ExportSearch *search, const char *name) {
    struct stat status;
    if (lstat(path_join(search->folder, name).text, &status) != 0) return false;
    return S_ISREG(status.st_mode);
}

/* Empty if it cannot be read. The mapping needs closing. */
static Mapping map_file(ExportSearch *search, const char *name) {
    Mapping file = {0};
    Error problem = {0};
    if (is_regular_file(search, name)) mapping_open(&file, path_join(search->folder, name).text, &problem);
    if (problem.status == DECANT_NO_MEMORY) fail_as(search->err, &problem);
    return file;
}

static Str text_of(Mapping file) { return file.size ? (Str){(const char *)file.data, file.size} : str_of(""); }

static bool starts_with(ExportSearch *search, const char *name, const char *start) {
    Mapping file = map_file(search, name);
    bool starts = str_starts(text_of(file), start);
    mapping_close(&file);
    return starts;
}

static bool head_holds(ExportSearch *search, const char *name, const char *part) {
    Mapping file = map_file(search, name);
    Str head = {text_of(file).data, MIN(file.size, HEAD_BYTES)};
    bool holds = str_holds(head, str_of(part));
    mapping_close(&file);
    return holds;
}

/* ---- IRs ---- */

/* OpenVINO keeps a model's name when it saves it again, but gives each port a line of its own. The .bin beside our XML
 * is ours, unless it is a model that somebody gave that name. */
static bool add_ir(ExportSearch *search, const char *xml, const char *bin) {
    if (!starts_with(search, xml, XML_START)) return false;
    if (!head_holds(search, xml, "<output><port ")) return false;
    add(search, xml);
    if (is_regular_file(search, bin) && !starts_with(search, bin, "GGUF")) add(search, bin);
    return true;
}

/* ---- Settings ---- */

/* NULL if the file is not JSON. Release it. */
static json_t *read_json(ExportSearch *search, const char *name) {
    Mapping file = map_file(search, name);
    json_t *json = json_loadb(text_of(file).data, file.size, JSON_ALLOW_NUL, NULL);
    mapping_close(&file);
    return json;
}

/* Transformers sorts the keys of these files, and we do not. The keys of each list are parted by spaces. */
static void add_json(ExportSearch *search, const char *name, const char *first_keys, const char *needed_keys) {
    json_t *object = read_json(search, name);
    const char *first = json_object_iter_key(json_object_iter(object));
    bool is_ours = first && str_is_among(str_of(first), first_keys);
    while (*needed_keys) {
        Str key = take_word(&needed_keys);
        if (!json_object_getn(object, key.data, key.length)) is_ours = false;
    }
    if (is_ours) add(search, name);
    json_decref(object);
}

/* We write the same template twice. */
static bool is_the_configured_template(ExportSearch *search, const char *name) {
    json_t *config = read_json(search, TOKENIZER_CONFIG_JSON);
    const json_t *copy = json_object_get(config, "chat_template");
    Mapping file = map_file(search, name);
    bool same = json_is_string(copy) && file.size &&
                str_equal(text_of(file), (Str){json_string_value(copy), json_string_length(copy)});
    mapping_close(&file);
    json_decref(config);
    return same;
}

static void add_tokenizer_settings(ExportSearch *search) {
    size_t before = search->names->count;
    add_json(search, TOKENIZER_CONFIG_JSON, "bos_token eos_token unk_token pad_token", "add_bos_token add_eos_token");
    bool has_config = search->names->count > before;
    if (has_config && is_the_configured_template(search, CHAT_TEMPLATE_JINJA)) add(search, CHAT_TEMPLATE_JINJA);
    if (starts_with(search, TOOL_TEMPLATE_JINJA, TEMPLATE_START)) add(search, TOOL_TEMPLATE_JINJA);
    if (head_holds(search, GRAPH_PBTXT, ":output\"\nnode {\n  name: ")) add(search, GRAPH_PBTXT);
}

/* Whether there is such an export. */
static bool add_vlm(ExportSearch *search) {
    bool has_decoder = add_ir(search, LANGUAGE_XML, LANGUAGE_BIN);
    add_ir(search, TEXT_EMBEDDINGS_XML, TEXT_EMBEDDINGS_BIN);
    add_ir(search, LAYER_EMBEDDINGS_XML, LAYER_EMBEDDINGS_BIN);
    bool has_encoder = add_ir(search, VISION_EMBEDDINGS_XML, VISION_EMBEDDINGS_BIN);
    add_ir(search, VISION_POSITIONS_XML, VISION_POSITIONS_BIN);
    add_ir(search, VISION_MERGER_XML, VISION_MERGER_BIN);
    if (has_decoder || has_encoder) add_json(search, PREPROCESSOR_CONFIG_JSON, "patch_size", "image_mean image_std");
    return has_decoder;
}

bool find_earlier_export(const char *folder, FileNames *names, Error *err) {
    *names = (FileNames){0};
    ExportSearch search = {.folder = folder, .names = names, .err = err};
    bool has_model = add_ir(&search, MODEL_XML, MODEL_BIN);
    bool has_genai_model = has_model && head_holds(&search, MODEL_XML, "name=\"input_ids\"");
    bool has_vlm = add_vlm(&search);
    bool has_tokenizer = add_ir(&search, TOKENIZER_XML, TOKENIZER_BIN);
    add_ir(&search, DETOKENIZER_XML, DETOKENIZER_BIN);
    if (has_genai_model || has_vlm || has_tokenizer) {
        add_json(&search, CONFIG_JSON, "model_type", "vocab_size max_position_embeddings");
        add_json(&search, GENERATION_CONFIG_JSON, "max_length", "eos_token_id");
        add_tokenizer_settings(&search);
    }
    return !failed(err);
}
