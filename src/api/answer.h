/* What generation needs of a decant_answer. The public functions are in decant.h. */
#ifndef API_ANSWER_H
#define API_ANSWER_H

#include "base/error.h"

bool answer_check_open(const decant_answer *answer, Error *err);
void answer_add(decant_answer *answer, Str text, Error *err);
void answer_end(decant_answer *answer, Error *err);

decant_stop answer_stop(const decant_answer *answer); /* why it has stopped */

#endif
