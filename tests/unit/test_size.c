/* Symbolic sizes. */
#include "base/size.h"
#include "support.h"

static Error err;
static SizeTable sizes;
static Size t, s;

static int set_up(void **state) {
    sizes = (SizeTable){.err = error_clear(&err)};
    t = size_symbol(&sizes, "t");
    s = size_symbol(&sizes, "s");
    return 0;
}

static int tear_down(void **state) {
    sizes_free(&sizes);
    return 0;
}

static Size add(Size a, Size b) { return size_add(&sizes, a, b); }
static Size mul(Size a, Size b) { return size_multiply(&sizes, a, b); }

static void equal_expressions_are_equal_handles(void **state) {
    assert_int_equal(size_symbol(&sizes, "t"), t);
    assert_int_not_equal(t, s);
    assert_int_equal(mul(add(t, 3), s), add(mul(3, s), mul(s, t)));
    assert_int_equal(size_subtract(&sizes, add(t, 3), t), 3);
    assert_int_equal(mul(t, 0), 0);
    assert_string_equal(size_text(&sizes, size_subtract(&sizes, mul(4, mul(t, s)), add(t, 2))).text, "4*s*t-t-2");
}

static void division_leaves_a_remainder(void **state) {
    Size remainder;
    Size quotient;
    assert_int_equal(size_divide(&sizes, add(mul(128, t), 70), 64, &remainder), add(mul(2, t), 1));
    assert_int_equal(remainder, 6);
    assert_true(size_divides(&sizes, add(t, 3), mul(mul(add(t, 3), s), 8), &quotient));
    assert_int_equal(quotient, mul(8, s));
    assert_false(size_divides(&sizes, s, t, NULL));
    assert_false(size_divides(&sizes, 4, t, NULL));
    assert_false(size_divides(&sizes, 0, 0, NULL));
}

static void substitution_reaches_every_term(void **state) {
    Size square_plus = add(mul(t, t), mul(t, s));
    assert_int_equal(size_substitute(&sizes, square_plus, t, 3), add(9, mul(3, s)));
    assert_int_equal(size_substitute(&sizes, square_plus, s, t), mul(2, mul(t, t)));
}

static void overflow_is_an_error(void **state) {
    assert_int_equal(mul(INT64_MAX / 2, 3), 1);
    assert_error(&err, DECANT_BAD_INPUT, "too large");
    error_clear(&err);
    mul(mul(mul(t, t), mul(t, t)), t);
    assert_error(&err, DECANT_BAD_INPUT, "too complex");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(equal_expressions_are_equal_handles, set_up, tear_down),
        cmocka_unit_test_setup_teardown(division_leaves_a_remainder, set_up, tear_down),
        cmocka_unit_test_setup_teardown(substitution_reaches_every_term, set_up, tear_down),
        cmocka_unit_test_setup_teardown(overflow_is_an_error, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
