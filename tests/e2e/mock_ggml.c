/* The real ggml, with one thing changed as another release might change it: mock_ggml PLUGIN CHANGE
 *
 * It loads the plug-in twice, and exits with 1 if that declines. A call through a changed table aborts, and a read
 * past the end of one faults. */
#include <dlfcn.h>
#include <ggml-backend.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static const char *change = "";

static bool is(const char *name) { return !strcmp(change, name); }

/* So many slots, then a pointer to its parent and one more word, and then the end of readable memory. */
static void *table_of(size_t slots, void *parent) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    void **words = (void **)(pages + page) - slots - 2;
    for (size_t i = 0; i < slots; i++) {
        words[i] = (void *)abort;
    }
    words[slots] = parent;
    return words;
}

static void call_slot(void *object, size_t index) {
    void (**slots)(void *) = object;
    slots[index](object);
}

const char *ggml_version(void) { return is("version") ? "7.0.0" : REAL(ggml_version)(); }

ggml_backend_reg_t ggml_backend_dev_backend_reg(ggml_backend_dev_t device) {
    return REAL(ggml_backend_dev_backend_reg)(ggml_backend_dev_get(0));
}

ggml_backend_dev_t ggml_backend_dev_by_type(enum ggml_backend_dev_type type) {
    ggml_backend_dev_t cpu = ggml_backend_dev_get(0);
    if (is("shorter devices")) return table_of(12, ggml_backend_dev_backend_reg(cpu));
    if (is("longer devices")) return table_of(16, ggml_backend_dev_backend_reg(cpu));
    return cpu;
}

ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char *params) {
    bool is_cpu = device == ggml_backend_dev_get(0);
    if (is_cpu && is("shorter backends")) return table_of(15, device);
    if (is_cpu && is("longer backends")) return table_of(18, device);
    return REAL(ggml_backend_dev_init)(device, params);
}

void ggml_backend_free(ggml_backend_t backend) {
    if (!is("shorter backends") && !is("longer backends")) REAL(ggml_backend_free)(backend);
}

void *ggml_backend_reg_get_proc_address(ggml_backend_reg_t registry, const char *name) {
    if (!is("reordered registries")) return REAL(ggml_backend_reg_get_proc_address)(registry, name);
    call_slot(registry, 5);
    return NULL;
}

bool ggml_backend_dev_supports_op(ggml_backend_dev_t device, const struct ggml_tensor *op) {
    if (!is("reordered devices")) return REAL(ggml_backend_dev_supports_op)(device, op);
    call_slot(device, 10);
    return false;
}

enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph *graph) {
    if (!is("reordered backends")) return REAL(ggml_backend_graph_compute)(backend, graph);
    call_slot(backend, 12);
    return GGML_STATUS_SUCCESS;
}

static void insert_word(void *at, size_t bytes_after) {
    memmove((char *)at + sizeof(void *), at, bytes_after);
    memset(at, 0, sizeof(void *));
}

void ggml_backend_dev_get_props(ggml_backend_dev_t device, struct ggml_backend_dev_props *props) {
    REAL(ggml_backend_dev_get_props)(device, props);
    if (is("described devices")) insert_word(&props->caps, sizeof props->caps);
}

void ggml_build_forward_expand(struct ggml_cgraph *graph, struct ggml_tensor *tensor) {
    enum { NODES = 2, READERS = 6 }; /* words of a graph */
    void **words = (void **)graph;
    REAL(ggml_build_forward_expand)(graph, tensor);
    if (is("shifted tensors")) insert_word(tensor->src, sizeof tensor->src);
    if (is("shifted graphs")) insert_word(&words[NODES], 9 * sizeof *words);
    if (is("reordered graphs")) words[READERS] = (void *)8;
}

int main(int count, char **words) {
    void *(*init)(void) = (void *(*)(void))dlsym(dlopen(words[1], RTLD_NOW), "ggml_backend_init");
    change = words[2];
    if (!init()) return 1;
    return init() ? 0 : 2;
}
