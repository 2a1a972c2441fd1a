/* A model's whole way, short of running: on damaged files, with no memory, and when converting stops half-way. */
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

static Text file;
static size_t header_bytes;

static int set_up(void **state) {
    json_set_alloc_funcs(malloc_or_fail, free);
    file = tiny_model(&header_bytes);
    return enter_scratch_folder(state);
}

static int tear_down(void **state) {
    free(file.at);
    return leave_scratch_folder(state);
}

static bool cancel(void *user, uint64_t done, uint64_t total) { return done < total; }
static void ignore_dump(void *user, const char *step, const char *text) {}

static void use_tokenizer(decant_model *model, Error *err) {
    static const char text[] = "ab ab<|im_end|>b";
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, NULL, err);
    if (!tokenizer) return;
    size_t count;
    decant_free(decant_tokenizer_encode(tokenizer, text, strlen(text), 0, &count, err));
    decant_tokenizer_destroy(tokenizer);
}

/* Does all that needs no OpenVINO. A conversion that gets as far as its last byte counts as done. */
static decant_status use_model(const decant_options *options, Error *err) {
    decant_model *model = decant_model_open("model.gguf", err);
    if (!model) return err->status;
    decant_free(decant_model_describe(model, NULL, err));
    if (!failed(err)) use_tokenizer(model, err);
    if (!failed(err)) decant_model_convert(model, "out", options, err);
    decant_model_close(model);
    assert_int_equal(count_entries("."), 1);
    return err->status == DECANT_CANCELLED ? DECANT_OK : err->status;
}

static const decant_options cancelling = {.size = sizeof cancelling, .progress = cancel};

/* Every length inside the header, and a sample of those beyond. */
static size_t next_cut(size_t length) { return length < header_bytes ? length + 1 : length + 61; }

static void every_cut_is_refused(void **state) {
    for (size_t length = 0; length < file.count; length = next_cut(length)) {
        write_file("model.gguf", (Str){file.at, length});
        Error err;
        assert_null(decant_model_open("model.gguf", &err));
        assert_error(&err, DECANT_BAD_INPUT, length < 4 ? "not a GGUF file" : "cut off");
    }
}

static void no_damaged_header_crashes(void **state) {
    static const int flips[] = {0x01, 0x80, 0xff};
    size_t refused = 0;
    for (size_t at = 0; at < header_bytes; at++) {
        char intact = file.at[at];
        for (size_t i = 0; i < COUNT(flips); i++) {
            file.at[at] = (char)(intact ^ flips[i]);
            write_file("model.gguf", text_str(&file));
            file.at[at] = intact;
            Error err;
            decant_status status = use_model(&cancelling, &err);
            if (status == DECANT_OK) continue;
            assert_error(&err, status == DECANT_UNSUPPORTED ? status : DECANT_BAD_INPUT, "model.gguf: ");
            refused++;
        }
    }
    assert_true(refused > 2 * header_bytes);
}

static bool reaches_failing_allocation(const decant_options *options, long nth) {
    Error err;
    fail_allocation(nth);
    decant_status status = use_model(options, &err);
    bool hit = allocation_failed();
    fail_allocation(0);
    assert_int_equal(status, hit ? DECANT_NO_MEMORY : DECANT_OK);
    return hit;
}

static void sweep_allocations(decant_weights weights, decant_form form) {
    decant_options options = cancelling;
    options.weights = weights;
    options.form = form;
    options.dump_after = "all";
    options.dump = ignore_dump;
    long nth = 1;
    while (reaches_failing_allocation(&options, nth))
        nth++;
    assert_true(nth > 100);
}

static void any_allocation_may_fail(void **state) {
    write_file("model.gguf", text_str(&file));
    sweep_allocations(DECANT_WEIGHTS_PACKED, DECANT_FORM_GENAI);
    sweep_allocations(DECANT_WEIGHTS_PORTABLE, DECANT_FORM_STATELESS);
}

static ino_t inode_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

static void a_failed_overwrite_keeps_the_old_export(void **state) {
    write_file("model.gguf", text_str(&file));
    Error err;
    decant_model *model = decant_model_open("model.gguf", NULL);
    assert_int_equal(decant_model_convert(model, "kept", NULL, NULL), DECANT_OK);
    ino_t weights = inode_of("kept/openvino_model.bin");
    size_t files = count_entries("kept");

    decant_options options = cancelling;
    options.overwrite = true;
    assert_int_equal(decant_model_convert(model, "kept", &options, &err), DECANT_CANCELLED);
    assert_int_equal(count_entries("kept"), files);
    assert_int_equal(inode_of("kept/openvino_model.bin"), weights);

    options.progress = NULL;
    assert_int_equal(decant_model_convert(model, "kept", &options, &err), DECANT_OK);
    assert_int_equal(count_entries("kept"), files);
    assert_int_not_equal(inode_of("kept/openvino_model.bin"), weights);
    decant_model_close(model);
}

static void options_may_come_from_another_release(void **state) {
    write_file("model.gguf", text_str(&file));
    Error err;
    decant_model *model = decant_model_open("model.gguf", NULL);
    struct {
        decant_options known;
        int64_t newer;
    } options = {.known = {.size = offsetof(decant_options, context_length), .context_length = -1}};
    assert_int_equal(decant_model_convert(model, "older", &options.known, &err), DECANT_OK);
    options.known = (decant_options){.size = sizeof options};
    assert_int_equal(decant_model_convert(model, "newer", &options.known, &err), DECANT_OK);
    options.newer = 1;
    decant_model_convert(model, "newest", &options.known, &err);
    assert_error(&err, DECANT_UNSUPPORTED, "unknown to this release");
    decant_model_close(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(no_damaged_header_crashes),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_failed_overwrite_keeps_the_old_export),
        cmocka_unit_test(options_may_come_from_another_release),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
