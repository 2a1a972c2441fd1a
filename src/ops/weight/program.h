/* The program of a weight op: a short list of steps, each of which treats every token by itself.
 *
 * An IR holds it as text, such as "load 64; weight 64 96 8; product %1 %0 0; store %2". Reading that text checks all
 * that running relies on, so a damaged IR cannot make the op leave its buffers. This header is also the bridge's. */
#ifndef OPS_WEIGHT_PROGRAM_H
#define OPS_WEIGHT_PROGRAM_H

#include "decant.h"
#include "ops/team.h"

#define WEIGHT_OP_TYPE "DecantWeight"
#define WEIGHT_OP_OPSET "decant"
#define SET_ROWS_TYPE "SetRows" /* of the same opset, but never stored */
enum { PROGRAM_FORMAT = 2 };    /* the newest */

typedef struct Program Program;
struct Kernels;

typedef enum { PORT_F32, PORT_I32, PORT_U8 } PortType;

/* An input or output of the op: [tokens, width], or else `width` elements in all. Input 0 is always per token. */
typedef struct {
    PortType type;
    bool per_token;
    size_t width;
    size_t sharers; /* how many tokens in a row have the same row of it; 1 for input 0 and the outputs */
} ProgramPort;

typedef struct {
    void *data;
    size_t elements;
} ProgramBuffer;

/* The program keeps a copy of the kernels. NULL means the best for this CPU. */
Program *program_parse(int64_t format, const char *text, const struct Kernels *kernels, decant_error *err);
void program_destroy(Program *program);

const ProgramPort *program_inputs(const Program *program, size_t *count);
const ProgramPort *program_outputs(const Program *program, size_t *count);

size_t program_scratch_bytes(const Program *program, size_t tokens);

/* `buffers` has the inputs and then the outputs. Fails if one has the wrong size, or an id is out of range. */
bool program_run(const Program *program, const Team *team, const ProgramBuffer *buffers, size_t tokens, void *scratch,
                 decant_error *err);

/* The weights that it multiplies first, if those are known before it runs. */
Upcoming program_first_weights(const Program *program, const ProgramBuffer *buffers);

/* As program_run, on a team that will read those weights next. */
bool program_run_before(const Upcoming *next, const Program *program, const Team *team, const ProgramBuffer *buffers,
                        size_t tokens, void *scratch, decant_error *err);

#endif
