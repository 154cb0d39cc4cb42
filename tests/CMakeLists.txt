find_package(GTest REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Tests of the libraries, in folders that mirror theirs.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS common/*.cc daemon/*.cc worker/*.cc cli/*.cc)
add_executable(unit_tests ${unit_sources})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE waybill_cli waybill_daemon waybill_worker
                      waybill_inert_faults GTest::gmock_main)
gtest_discover_tests(unit_tests PROPERTIES LABELS quick)
