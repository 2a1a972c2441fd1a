#include "source/signature.h"

#include "source/infer.h"

typedef struct {
    bool optional;
    char type;
    char axes[AXES];
} Word;

typedef struct {
    Size length;
    const SourceNode *from; /* NULL until an input has bound it */
} Letter;

static const char *read_word(const char *text, Word *word) {
    word->optional = *text == '?';
    text += word->optional;
    word->type = *text++;
    size_t length = strcspn(text, " ");
    memset(word->axes, length ? '1' : '.', AXES);
    if (length) memcpy(word->axes, text + 1, length - 1);
    return text + length + (text[length] == ' ');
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
        return type->is_weight || type_is_plain(type) ? NULL
                                                      : "an integer type or one of decant_list(DECANT_LIST_TYPES)";
    default: return NULL;
    }
}

static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

static bool take_input(Source *source, const Word *word, size_t index, const SourceNode *input, Letter letters[]) {
    if (input->op == OP_NONE)
        return word->optional || fail(&source->err, DECANT_BAD_INPUT, "input %zu is missing", index);
    const char *wanted = type_fault(word->type, input->type);
    if (wanted)
        return fail(&source->err, DECANT_UNSUPPORTED, "input %zu (%s) is %s, but must be %s", index, input->name,
                    input->type->name, wanted);
    for (int axis = 0; axis < AXES; axis++) {
        char c = word->axes[axis];
        if (is_capital(c) && !letters[c - 'A'].from) letters[c - 'A'] = (Letter){input->shape[axis], input};
    }
    return true;
}

static bool check_axes(Source *source, const Word *word, const SourceNode *input, const Letter letters[]) {
    for (int axis = 0; axis < AXES && input->op != OP_NONE; axis++) {
        char c = word->axes[axis];
        Size length = input->shape[axis];
        if (c == '1' && length != 1)
            return fail(&source->err, DECANT_BAD_INPUT, "axis %d of %s%s must be 1", axis, input->name,
                        shape_text(&source->sizes, input->shape, AXES).text);
        if (c == '1' || c == '.') continue;
        const Letter *letter = &letters[is_capital(c) ? c - 'A' : c - 'a'];
        if (length != letter->length && (is_capital(c) || !size_divides(&source->sizes, length, letter->length, NULL)))
            return misfit(source, input, letter->from);
    }
    return true;
}

static void give_result(const char *text, const Letter letters[], SourceNode *node) {
    Word word;
    read_word(text, &word);
    if (word.type != '=') node->type = type_of(word.type == 'f' ? TYPE_F32 : word.type == 'i' ? TYPE_I32 : TYPE_I64);
    for (int axis = 0; axis < AXES; axis++)
        node->shape[axis] = is_capital(word.axes[axis]) ? letters[word.axes[axis] - 'A'].length : 1;
}

bool signature_apply(Source *source, const char *signature, SourceNode *node, const SourceNode *const in[]) {
    Word words[MAX_INPUTS];
    Letter letters[26] = {{0}};
    size_t count = 0;
    for (; *signature && *signature != '-'; count++) {
        signature = read_word(signature, &words[count]);
        if (!take_input(source, &words[count], count, in[count], letters)) return false;
    }
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        if (i >= count && in[i]->op != OP_NONE)
            return fail(&source->err, DECANT_UNSUPPORTED, "input %zu is not supported", i);
        if (i < count && !check_axes(source, &words[i], in[i], letters)) return false;
    }
    node->type = in[0]->type;
    memcpy(node->shape, in[0]->shape, sizeof node->shape);
    if (*signature) give_result(signature + strlen("-> "), letters, node);
    return true;
}
