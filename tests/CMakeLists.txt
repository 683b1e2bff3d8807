find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
weir_executable(weir_tests ${unit_sources})
set_target_properties(weir_tests PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(weir_tests PRIVATE weir_catalog GTest::gmock_main)
# See unit/power_cut.h.
target_link_options(weir_tests PRIVATE LINKER:--wrap=fsync,--wrap=fdatasync)

# `make check` and the sanitizers run the quick tests, which include a sample of the slow kinds.
string(JOIN : slow All/CrashTest.* All/ModelTest.* *.CostLevelsOff* *.ThreadsComeOut* *.RandomMoves*
  *.ListsJustTheFiles* *.OlderVersionsGive* SharedBudgetTest.* SpineTest.FindsOneRepeated*
  SpineTest.ALargeInput* *.InlineServicesListOnly*)
string(JOIN : sample */UpsertCrashMor8 */MorEventTime4ThreadsSpilling *.RandomMoves*/0)
function(discover label filter)
  gtest_discover_tests(weir_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_FILTER ${filter} PROPERTIES LABELS ${label} ENVIRONMENT "${WEIR_TEST_ENVIRONMENT}")
endfunction()
discover(quick -${slow})
discover(quick ${sample})
discover(slow ${slow}-${sample})

weir_executable(view_driver views/driver.cc unit/observed_storage.cc)
set_target_properties(view_driver PROPERTIES UNITY_BUILD_MODE BATCH)

# Built as a user's program is, from the public headers alone.
add_executable(embed_example ${PROJECT_SOURCE_DIR}/examples/embed.cc)
target_link_libraries(embed_example PRIVATE Weir::weir)
add_test(NAME example.clean COMMAND ${CMAKE_COMMAND} -E rm -rf embed_table)
add_test(NAME example.embed COMMAND embed_example embed_table)
set_tests_properties(example.clean PROPERTIES FIXTURES_SETUP no_table)
set_tests_properties(example.embed PROPERTIES
  FIXTURES_REQUIRED no_table PASS_REGULAR_EXPRESSION "1 inserted, 1 updated.*3 rows")

weir_executable(reference ${PROJECT_SOURCE_DIR}/tools/reference.cc)
add_test(NAME docs.reference COMMAND reference --check ${PROJECT_SOURCE_DIR})
set_tests_properties(example.clean example.embed docs.reference PROPERTIES LABELS "quick;program")
