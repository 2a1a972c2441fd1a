#include "answer/lark.h"

#include "answer/literal.h"

void lark_literal(Text *lark, Str text) {
    text_format(lark, " ");
    literal_write_string(text, lark);
}

void lark_text_without(Text *lark, const char *const *markers, size_t count) {
    assert(count > 0);
    text_format(lark, " (ANY & ~(ANY (");
    for (size_t i = 0; i < count; i++) {
        if (i) text_format(lark, " |");
        lark_literal(lark, str_of(markers[i]));
    }
    text_format(lark, ") ANY))");
}

void lark_marker(Text *lark, const char *marker) {
    bool ends_a_tag = is_one_of(marker[0], "\">");
    if (!ends_a_tag) text_format(lark, " GAP?");
    lark_literal(lark, str_of(marker));
}

void lark_json(Text *lark, const json_t *parameters) {
    text_format(lark, " %%json ");
    json_write(parameters, lark);
}

static void copy_member(Text *lark, const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!value) return;
    text_format(lark, ", \"%s\": ", key);
    json_write(value, lark);
}

void lark_json_part(Text *lark, const json_t *parameters, const json_t *part) {
    text_format(lark, " %%json {\"allOf\": [");
    size_t start = lark->count;
    json_write(part ? part : json_true(), lark);
    bool has_references = str_holds(str_from(text_str(lark), start), str_of("\"$ref\""));
    text_format(lark, "]");
    if (has_references) copy_member(lark, parameters, "$defs");
    copy_member(lark, parameters, "x-guidance");
    text_format(lark, "}");
}
