/* Source graphs built by hand: versions of written memory, errors, and fusion. */
#include "arch/ops.h"
#include "passes/pipeline.h"
#include "support.h"

static decant_graph *g;
static Error err;
static Text dumped;
static const float zeroes[64];

static int set_up(void **state) {
    g = decant_graph_create(error_clear(&err));
    dumped = (Text){.err = &err};
    return g ? 0 : -1;
}

static int tear_down(void **state) {
    decant_graph_destroy(g);
    free(dumped.at);
    return 0;
}

static void keep_dump(void *user, const char *step, const char *text) { text_append(&dumped, str_of(text)); }

static const char *dump_after(const char *step, decant_form form) {
    decant_options options = {.dump_after = step, .dump = keep_dump};
    ir_destroy(pipeline_run(g, &(Target){.options = &options, .form = form, .packed = true}, &err));
    return text_str(&dumped).data;
}

static Tensor input(const char *name, decant_role role, decant_type type, decant_size n0, decant_size n1) {
    return sg_input(g, name, role, type, (decant_size[]){n0, n1, 1, 1});
}
static Tensor data(const char *name, decant_size n0, decant_size n1) {
    return input(name, DECANT_ROLE_DATA, DECANT_TYPE_F32, n0, n1);
}
static Tensor weight(const char *name) {
    return decant_graph_weight(g, name, DECANT_TYPE_F32, (int64_t[]){8, 8, 1, 1}, zeroes);
}

static Tensor two_rows(Tensor x, decant_size offset) {
    decant_view_params view = {.shape = {8, 2, 1, 1}, .strides = {4, 32, 64, 64}, .offset = offset};
    return decant_graph_op(g, "VIEW", &x, 1, &view, sizeof view);
}

/* As in a live graph, where attention's view of the cache may be made before the write that it must see. */
static void a_view_sees_the_writes_before_its_reader(void **state) {
    Tensor cache = input("cache", DECANT_ROLE_CACHE, DECANT_TYPE_F32, 8, 16);
    Tensor rows = data("rows", 8, 2);
    Tensor ids = input("ids", DECANT_ROLE_CACHE_ROWS, DECANT_TYPE_I64, 2, 1);
    decant_size offset = decant_graph_product(g, 32, decant_graph_symbol(g, "slot"));
    Tensor view = two_rows(cache, offset);
    Tensor before = sg_add(g, rows, view);
    sg_set_rows(g, cache, rows, ids);
    decant_graph_output(g, "sum", sg_add(g, before, view));
    assert_string_equal(dump_after("build", DECANT_FORM_STATELESS),
                        "%1 = INPUT role=cache : F32[8,16,1,1]  ; cache\n"
                        "%2 = INPUT role=data : F32[8,2,1,1]  ; rows\n"
                        "%3 = INPUT role=cache_rows : I64[2,1,1,1]  ; ids\n"
                        "%4 = VIEW %1 strides=[4,32,64,64] offset=32*slot : F32[8,2,1,1]\n"
                        "%5 = ADD %2, %4 : F32[8,2,1,1]\n"
                        "%6 = SET_ROWS %2, %3, %1 : F32[8,16,1,1]\n"
                        "%7 = VIEW %6 strides=[4,32,64,64] offset=32*slot : F32[8,2,1,1]\n"
                        "%8 = ADD %5, %7 : F32[8,2,1,1]\n"
                        "output sum = %8\n");
    assert_non_null(strstr(dump_after("lower-sizes", DECANT_FORM_STATELESS), "Parameter slot : i64[1]"));
    assert_non_null(strstr(dumped.at, "Result cache_out"));
    dump_after(NULL, DECANT_FORM_STATEFUL);
    assert_error(&err, DECANT_UNSUPPORTED, "make-stateful: cache cache is not written once and read whole");
}

static void the_first_error_stays(void **state) {
    Tensor a = data("a", 8, 2);
    Tensor b = data("b", 3, 2);
    Tensor poison = sg_add(g, a, b);
    decant_graph_output(g, "out", sg_rms_norm(g, sg_mul_mat(g, poison, poison), 0));
    decant_graph_convert(g, "never", NULL, &err);
    assert_error(&err, DECANT_BAD_INPUT, "ADD: b F32[3,2,1,1] does not fit a F32[8,2,1,1]");
}

static void an_unknown_op_is_unsupported(void **state) {
    Tensor a = data("a", 8, 2);
    sg_binary(g, "OPT_STEP_SGD", a, a);
    decant_graph_status(g, &err);
    assert_error(&err, DECANT_UNSUPPORTED, "OPT_STEP_SGD: this op is not supported");
}

static void a_view_stays_inside_its_memory(void **state) {
    two_rows(data("a", 8, 2), 4);
    decant_graph_status(g, &err);
    assert_error(&err, DECANT_BAD_INPUT, "VIEW: the view ends past");
}

/* The second product reads the first by way of a stock node, so one op for both would be a cycle. */
static void fusion_stops_at_a_node_outside(void **state) {
    decant_size tokens = decant_graph_symbol(g, "tokens");
    Tensor normed = sg_rms_norm(g, data("x", 8, tokens), 0);
    Tensor first = sg_mul_mat(g, weight("w"), normed);
    Tensor outside = sg_unary(g, "DUP", first);
    decant_graph_output(g, "y", sg_add(g, sg_mul_mat(g, weight("v"), outside), normed));
    const char *text = dump_after("translate", DECANT_FORM_STATELESS);
    assert_non_null(strstr(text, "\"load 8; rms_norm %0 8 0; weight 8 8 0; product %2 %1 0; store %1; store %3\""));
    assert_non_null(strstr(text, "\"load 8; weight 8 8 0; product %1 %0 0; load 8; add %2 %3; store %4\""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_view_sees_the_writes_before_its_reader, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_first_error_stays, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_unknown_op_is_unsupported, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_view_stays_inside_its_memory, set_up, tear_down),
        cmocka_unit_test_setup_teardown(fusion_stops_at_a_node_outside, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
