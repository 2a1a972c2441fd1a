/* `python -m tools.code_books` writes these lists, from what ggml makes of chosen blocks. */
#include "kernels/books.h"

const uint64_t book_iq1[] = {
#include "kernels/books/iq1.def"
};

const uint64_t book_iq2_xxs[] = {
#include "kernels/books/iq2_xxs.def"
};

const uint64_t book_iq2_xs[] = {
#include "kernels/books/iq2_xs.def"
};

const uint64_t book_iq2_s[] = {
#include "kernels/books/iq2_s.def"
};

const uint32_t book_iq3_xxs[] = {
#include "kernels/books/iq3_xxs.def"
};

const uint32_t book_iq3_s[] = {
#include "kernels/books/iq3_s.def"
};

const int8_t book_iq4[] = {
#include "kernels/books/iq4.def"
};
