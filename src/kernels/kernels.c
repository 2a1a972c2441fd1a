/* Choosing kernels at run time. */
#include "kernels/isa.h"

typedef struct {
    const char *name;
    bool (*available)(void);
    void (*install[12])(Kernels *kernels);
} Isa;

static bool always(void) { return true; }

#ifdef __x86_64__
#include <cpuid.h>

/* Every CPU with these two also has F16C. */
static bool has_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

/* Every CPU with these also has the BW, DQ and VL parts of AVX-512. */
static bool has_avx512(void) { return has_avx2() && __builtin_cpu_supports("avx512vnni"); }

/* Clang 14 knows no name for it. */
static bool has_avxvnni(void) {
    enum { FEATURES_LEAF = 7, SUBLEAF = 1, AVXVNNI_BIT = 1 << 4 };
    unsigned eax, ebx, ecx, edx; /* of CPUID */
    if (!has_avx2()) return false;
    if (!__get_cpuid_count(FEATURES_LEAF, SUBLEAF, &eax, &ebx, &ecx, &edx)) return false;
    return eax & AVXVNNI_BIT;
}

/* There its dot product does twice the work of a multiply-add in the same time. It has been timed nowhere else. */
static void install_bf16_on_amd(Kernels *kernels) {
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16")) install_tiles_avx512bf16(kernels);
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static bool has_dot_product(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }
#endif

/* Each row overrides those before it. */
static const Isa isas[] = {
    {"scalar",
     always,
     {install_blocks_c, install_dots_c, install_tiles_c, install_attention_c, install_recurrent_c, install_rows_c}},
#ifdef __x86_64__
    {"avx2",
     has_avx2,
     {install_blocks_avx2, install_dots_avx2, install_quantize_avx2, install_tiles_avx2, install_floats_avx2,
      install_attention_avx2, install_recurrent_avx2, install_rows_avx2}},
    {"avxvnni", has_avxvnni, {install_dots_avxvnni, install_tiles_avxvnni}},
    {"avx512",
     has_avx512,
     {install_dots_avx512, install_tiles_avx512, install_floats_avx512, install_bf16_on_amd, install_attention_avx512,
      install_recurrent_avx512, install_rows_avx512}},
#elif defined(__aarch64__)
    {"neon", has_dot_product, {install_blocks_neon, install_tiles_neon}},
#endif
};

const char *isa_name(size_t index) { return index < COUNT(isas) ? isas[index].name : NULL; }

bool kernels_select(Kernels *kernels, const char *isa, Error *err) {
    *kernels = (Kernels){0};
    for (const Isa *row = isas; row < isas + COUNT(isas); row++) {
        bool named = isa && !strcmp(isa, row->name);
        if (!row->available()) {
            if (named) return fail(err, DECANT_UNSUPPORTED, "this CPU lacks %s; it has %s", isa, kernels->name);
            continue;
        }
        kernels->name = row->name;
        for (size_t i = 0; i < COUNT(row->install) && row->install[i]; i++)
            row->install[i](kernels);
        if (named) return true;
    }
    if (!isa) return true;
    return fail(err, DECANT_BAD_ARGUMENT, "unknown instruction set '%s'; decant_list(DECANT_LIST_CPUS) names them",
                isa);
}

void expand_weights(const Kernels *kernels, const Type *type, const void *blocks, size_t count, float *out) {
    for (size_t at = 0; at < count; at += SPAN) {
        const uint8_t *span = (const uint8_t *)blocks + type_bytes(type, at);
        size_t length = MIN(count - at, SPAN);
        if (type->bits) {
            Unpacked unpacked;
            kernels->unpack[type->id](span, length, &unpacked);
            kernels->dequantize(type, &unpacked, length, out + at);
        } else {
            kernels->widen[type->id](span, length, out + at);
        }
    }
}
