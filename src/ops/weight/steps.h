/* The inside of a Program, for those who write, read and run one. */
#ifndef OPS_WEIGHT_STEPS_H
#define OPS_WEIGHT_STEPS_H

#include "base/text.h"
#include "kernels/kernels.h"
#include "ops/weight/program.h"

enum { MAX_STEPS = 192 };

typedef enum {
#define STEP(id, ...) STEP_##id,
#include "ops/weight/steps.def"
} StepKind;

static inline bool step_is_input(StepKind kind) { return kind <= STEP_WEIGHT; }

static inline bool step_is_product(StepKind kind) { return kind == STEP_PRODUCT || kind == STEP_EXPERTS; }

static inline bool step_is_function(StepKind kind) { return kind >= STEP_GELU && kind <= STEP_EXP; }

/* The places of a step's operands, as steps.def has them. */
enum { OPERAND_X, OPERAND_Y, MAX_OPERANDS = 3 }; /* of any step that has no weight */
enum { PRODUCT_WEIGHT, PRODUCT_X, PRODUCT_EXPERT_IDS };
enum { GET_ROWS_TABLE, GET_ROWS_IDS };
enum { ADD_ROW_X, ADD_ROW_TABLE, ADD_ROW_IDS };
enum { WAVE_POSITIONS, WAVE_FREQUENCIES };
enum { ROPE_X, ROPE_COS, ROPE_SIN };

typedef struct {
    StepKind kind;
    uint32_t in[MAX_OPERANDS]; /* earlier steps */
    union {
        uint32_t params[3];
        struct {
            uint32_t width, height, type;
        } input;
        struct {
            uint32_t width, sharers;
        } shared;
        struct {
            uint32_t length, count, start;
        } run;
        struct {
            uint32_t times;
        } spread;
        struct {
            float min, max;
        } clamp;
        struct {
            float alpha, limit;
        } glu;
        struct {
            uint32_t length;
            float epsilon;
        } norm;
        struct {
            uint32_t head, neox;
        } rope;
        struct {
            uint32_t exact, experts;
        } product;
    };
} Step;

void steps_print(Text *text, const Step *steps, size_t count);

/* The oldest format that has all of these steps. */
int steps_format(const Step *steps, size_t count);

/* Where a step's result lives: in one of the op's buffers, or else in each token's frame of scratch memory. */
typedef struct {
    size_t width;
    bool in_frame;
    size_t at; /* the offset in the frame, in floats, or the number of the buffer */
} Place;

struct Program {
    Kernels kernels;
    Step steps[MAX_STEPS];
    Place places[MAX_STEPS];
    ProgramPort ports[MAX_STEPS]; /* inputs, then outputs */
    size_t step_count, input_count, output_count;
    size_t frame_width;      /* in floats */
    bool has_float_products; /* exact ones, or with float weights */
    size_t widest_product;   /* by the rows that it reads */
    const Step *routing;     /* the first with experts, whose ids and count the others share; or NULL */
};

#endif
