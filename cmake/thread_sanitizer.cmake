# tests/unit/test_threads.c under TSan. That cannot share a program with ASan, so this compiles the ops once more, and
# without optimization, with which the kernels would take far longer to compile than to run.
add_executable(test_threads tests/unit/test_threads.c ${packed_sources})
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize")
set_target_properties(test_threads PROPERTIES COMPILE_OPTIONS "${options};-O0;-g1;-fsanitize=thread"
                                              LINK_OPTIONS -fsanitize=thread)
target_link_options(test_threads PRIVATE
                    LINKER:--wrap=__tsan_atomic64_compare_exchange_weak,--wrap=__tsan_atomic64_fetch_add)
target_include_directories(test_threads PRIVATE include src)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
target_link_libraries(test_threads PRIVATE PkgConfig::CMOCKA PkgConfig::UTF8PROC m pthread)
add_dependencies(unit_tests test_threads)

# TSan cannot start where the kernel spreads mappings widely, so they are not randomized. Some containers forbid that.
execute_process(COMMAND setarch -R true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(NOT refused)
  set(fixed_addresses setarch -R)
endif()
add_test(NAME test_threads COMMAND ${fixed_addresses} $<TARGET_FILE:test_threads>)
set_tests_properties(test_threads PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
