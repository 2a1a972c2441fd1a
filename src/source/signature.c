#include "source/signature.h"

#include "source/infer.h"

typedef struct {
    bool optional;
    char type;
    char axes[AXES];
} SignatureWord;

typedef struct {
    Size length;
    const SourceNode *from; /* NULL until an input has bound it */
} AxisLetter;

/* Gives what follows the word. */
static const char *read_word(const char *text, SignatureWord *word) {
    Str rest = take_word(&text);
    word->optional = str_starts(rest, "?");
    if (word->optional) rest = str_from(rest, 1);
    word->type = rest.data[0];
    if (rest.length == 1) {
        memset(word->axes, '.', AXES);
        return text;
    }
    Str shape = str_from(rest, 2); /* after the colon */
    assert(rest.data[1] == ':' && shape.length <= AXES);
    memset(word->axes, '1', AXES);
    memcpy(word->axes, shape.data, shape.length);
    return text;
}

static bool is_float(const Type *type) { return type->is_weight && !type->bits; }
static bool is_index(const Type *type) { return type->id == TYPE_I32 || type->id == TYPE_I64; }
bool type_is_plain(const Type *type) {
    return is_float(type) || is_index(type) || type->id == TYPE_I16 || type->id == TYPE_I8;
}

/* What the type should have been, or NULL if it is fine. */
static const char *type_fault(char wanted, const Type *type) {
    switch (wanted) {
    case 'f': return is_float(type) ? NULL : "a float type";
    case 'w': return type->is_weight ? NULL : "one of decant_list(DECANT_LIST_TYPES)";
    case 'i': return is_index(type) ? NULL : "I32 or I64";
    case 'a': return type_is_plain(type) ? NULL : "a float or integer type";
    case 'v':
        if (type->is_weight || type_is_plain(type)) return NULL;
        return "an integer type or one of decant_list(DECANT_LIST_TYPES)";
    default: return NULL;
    }
}

static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

static bool take_input(Source *source, const SignatureWord *word, size_t index, const SourceNode *input,
                       AxisLetter letters[]) {
    if (input->op == OP_NONE) {
        if (word->optional) return true;
        return fail(&source->err, DECANT_BAD_INPUT, "input %zu is missing", index);
    }
    const char *wanted = type_fault(word->type, input->type);
    if (wanted)
        return fail(&source->err, DECANT_UNSUPPORTED, "input %zu (%s) is %s, but must be %s", index, input->name,
                    input->type->name, wanted);
    for (int axis = 0; axis < AXES; axis++) {
        char c = word->axes[axis];
        if (is_capital(c) && !letters[c - 'A'].from)
            letters[c - 'A'] = (AxisLetter){.length = input->shape[axis], .from = input};
    }
    return true;
}

static bool check_axes(Source *source, const SignatureWord *word, const SourceNode *input, const AxisLetter letters[]) {
    if (input->op == OP_NONE) return true;
    for (int axis = 0; axis < AXES; axis++) {
        char c = word->axes[axis];
        Size length = input->shape[axis];
        if (c == '1' && length != 1)
            return fail(&source->err, DECANT_BAD_INPUT, "axis %d of %s%s must be 1", axis, input->name,
                        shape_text(&source->sizes, input->shape, AXES).text);
        if (c == '1' || c == '.') continue;
        const AxisLetter *letter = &letters[is_capital(c) ? c - 'A' : c - 'a'];
        if (length == letter->length) continue;
        bool may_divide = !is_capital(c);
        if (may_divide && size_divides(&source->sizes, length, letter->length, NULL)) continue;
        return misfit(source, input, letter->from);
    }
    return true;
}

static void give_result(const char *text, const AxisLetter letters[], SourceNode *node) {
    SignatureWord word;
    read_word(text, &word);
    switch (word.type) {
    case 'f': node->type = type_of(TYPE_F32); break;
    case 'i': node->type = type_of(TYPE_I32); break;
    case 'l': node->type = type_of(TYPE_I64); break;
    default: assert(word.type == '='); break;
    }
    for (int axis = 0; axis < AXES; axis++) {
        char c = word.axes[axis];
        node->shape[axis] = is_capital(c) ? letters[c - 'A'].length : 1;
    }
}

bool signature_apply(Source *source, const char *signature, SourceNode *node, const SourceNode *const in[]) {
    SignatureWord words[MAX_INPUTS];
    AxisLetter letters[26] = {{0}};
    size_t count = 0;
    for (; *signature && *signature != '-'; count++) {
        assert(count < MAX_INPUTS);
        signature = read_word(signature, &words[count]);
        if (!take_input(source, &words[count], count, in[count], letters)) return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!check_axes(source, &words[i], in[i], letters)) return false;
    for (size_t i = count; i < MAX_INPUTS; i++)
        if (in[i]->op != OP_NONE) return fail(&source->err, DECANT_UNSUPPORTED, "input %zu is not supported", i);
    node->type = in[0]->type;
    memcpy(node->shape, in[0]->shape, sizeof node->shape);
    if (*signature) give_result(signature + strlen("-> "), letters, node);
    return true;
}
