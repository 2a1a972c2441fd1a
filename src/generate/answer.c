#include "generate/answer.h"

bool answer_check_open(const decant_answer *answer, Error *err) {
    if (answer->has_ended) return fail(err, DECANT_BAD_ARGUMENT, "the answer has ended; create another for the next");
    return true;
}

void answer_add(decant_answer *answer, Str text, Error *err) {
    if (!answer_has_stopped(answer)) parser_add(&answer->parser, stream_add(&answer->stream, text));
    fail_as(err, &answer->err);
}

void answer_end(decant_answer *answer, Error *err) {
    if (!answer->has_ended) {
        parser_add(&answer->parser, stream_finish(&answer->stream));
        parser_end(&answer->parser);
    }
    answer->has_ended = true;
    fail_as(err, &answer->err);
}

decant_stop answer_stop(const decant_answer *answer) {
    return answer->message.declined ? DECANT_STOP_CALLER : DECANT_STOP_TEXT;
}

bool answer_has_stopped(const decant_answer *answer) { return answer->stream.stopped || answer->message.declined; }
