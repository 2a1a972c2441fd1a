/* The Mersenne Twister, MT19937, which llama.cpp takes from C++. */
#ifndef GENERATE_TWISTER_H
#define GENERATE_TWISTER_H

#include "base/base.h"

enum { TWISTER_WORDS = 624 };

typedef struct {
    uint32_t words[TWISTER_WORDS];
    size_t next; /* the word to twist and give next */
} Twister;

void twister_seed(Twister *twister, uint32_t seed);

/* From 0 up to 1, made of two words as C++'s uniform_real_distribution<double> makes it. */
double twister_uniform(Twister *twister);

#endif
