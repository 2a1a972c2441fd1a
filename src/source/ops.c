/* The table of ops, and their parameters field by field. */
#include "source/infer.h"

#include "base/options.h"

typedef enum { INTEGER, REAL, SIZE } FieldKind;

typedef struct Field {
    const char *name; /* NULL past the last */
    FieldKind kind;
    size_t offset, bytes; /* an array is one field */
} Field;

static const decant_op_params zeroed;

/* clang-format off */
#define KIND_OF(x) _Generic((x), float: REAL, decant_size: SIZE, const decant_size *: SIZE, default: INTEGER)
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the names of members */
#define FIELD(member, name) \
    {#name, KIND_OF(zeroed.member.name), offsetof(decant_op_params, member.name), sizeof zeroed.member.name}
/* NOLINTEND(bugprone-macro-parentheses) */
#define PARAMS(member, ...) static const Field member##_fields[] = {__VA_ARGS__, {0}};
/* clang-format on */
#include "source/params.def"
static const Field none_fields[] = {{0}};

static const OpInfo ops[OP_COUNT] = {
    [OP_NONE] = {.name = "NONE", .fields = none_fields},
    [OP_INPUT] = {.name = "INPUT", .fields = none_fields},
    [OP_WEIGHT] = {.name = "WEIGHT", .fields = none_fields},
    [OP_PAGED] = {.name = "PAGED", .fields = none_fields},
#define OP(id, words, rule, translator, params) \
    [OP_##id] = {.name = #id, .signature = (words), .infer = infer_##rule, .fields = params##_fields},
#include "source/ops.def"
};

const OpInfo *op_info(SourceOp op) { return &ops[op]; }
const char *source_op_name(SourceOp op) { return ops[op].name; }

SourceOp op_named(const char *name) {
    for (SourceOp op = OP_FIRST; op < OP_COUNT; op++)
        if (!strcmp(ops[op].name, name)) return op;
    return OP_NONE;
}

bool params_import(Source *source, SourceNode *node, const void *params, size_t size) {
    const Field *fields = ops[node->op].fields;
    size_t known = 0;
    for (const Field *field = fields; field->name; field++)
        known = field->offset + field->bytes;
    /* A struct that ends in padding is taken whole. */
    for (const Field *field = fields; field->name; field++)
        if (field->kind == SIZE) known = round_up(known, sizeof(Size));
    if (!struct_import(&node->params, known, params, size, &source->err)) return false;
    for (const Field *field = fields; field->name; field++) {
        if (field->kind != SIZE) continue;
        const Size *sizes = (const Size *)((const char *)&node->params + field->offset);
        check_sizes(source, sizes, field->bytes / sizeof(Size));
    }
    return !failed(&source->err);
}

void params_dump(const Source *source, const SourceNode *node, Text *text) {
    for (const Field *field = ops[node->op].fields; field->name; field++) {
        const char *start = (const char *)&node->params + field->offset;
        if (!memcmp(start, &zeroed, field->bytes)) continue;
        text_format(text, " %s=", field->name);
        size_t element_bytes = field->kind == SIZE ? sizeof(Size) : sizeof(int32_t);
        for (const char *at = start; at < start + field->bytes; at += element_bytes) {
            if (at != start) text_format(text, ",");
            switch (field->kind) {
            case INTEGER: text_format(text, "%d", *(const int32_t *)at); break;
            case REAL: text_format(text, "%g", *(const float *)at); break;
            case SIZE: text_format(text, "%s", size_text(&source->sizes, *(const Size *)at).text); break;
            }
        }
    }
}
