pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Our allocations go through support.c, which can make one of them fail.
add_library(unit_support OBJECT support.c mock_model.c clients.c)
target_link_libraries(unit_support PUBLIC decant_objects PkgConfig::CMOCKA)
target_link_options(unit_support PUBLIC LINKER:--wrap=calloc,--wrap=reallocarray)

add_custom_target(unit_tests)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
list(FILTER tests EXCLUDE REGEX "/test_threads\\.c$") # cmake/thread_sanitizer.cmake has that one
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support decant_objects)
  add_test(NAME ${name} COMMAND ${name})
  add_dependencies(unit_tests ${name})
endforeach()

set_target_properties(kernel_harness PROPERTIES EXCLUDE_FROM_ALL OFF)
add_dependencies(unit_tests kernel_harness)
add_test(NAME kernels COMMAND kernel_harness)
set_tests_properties(kernels PROPERTIES SKIP_RETURN_CODE 77)
