#include "generate/twister.h"

enum { TWIST_DISTANCE = 397 };

void twister_seed(Twister *twister, uint32_t seed) {
    twister->words[0] = seed;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++) {
        uint32_t previous = twister->words[i - 1];
        twister->words[i] = 1812433253u * (previous ^ (previous >> 30)) + i;
    }
    twister->next = 0;
}

static uint32_t twist(Twister *twister) {
    uint32_t *words = twister->words;
    size_t at = twister->next;
    twister->next = (at + 1) % TWISTER_WORDS;

    uint32_t joined = (words[at] & 0x80000000) | (words[twister->next] & 0x7fffffff);
    words[at] = words[(at + TWIST_DISTANCE) % TWISTER_WORDS] ^ (joined >> 1);
    if (joined & 1) words[at] ^= 0x9908b0df;
    return words[at];
}

static uint32_t temper(uint32_t x) {
    x ^= x >> 11;
    x ^= (x << 7) & 0x9d2c5680;
    x ^= (x << 15) & 0xefc60000;
    return x ^ (x >> 18);
}

double twister_uniform(Twister *twister) {
    double low = temper(twist(twister));
    double high = temper(twist(twister));
    return (low + high * 0x1p32) * 0x1p-64;
}
