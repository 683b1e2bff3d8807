find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
weir_executable(weir_tests ${unit_sources})
set_target_properties(weir_tests PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(weir_tests PRIVATE weir_catalog GTest::gmock_main)
# See unit/power_cut.h.
target_link_options(weir_tests PRIVATE LINKER:--wrap=fsync,--wrap=fdatasync)

# `make check` and the sanitizers run the quick tests: all but these, which are exhaustive or large.
# Of a test with four layouts, the first and the last are quick.
string(JOIN : slow All/*/1 All/*/2 All/CrashTest.* All/ModelTest.* All/RetentionTest.*
  */*.CostLevelsOff* */*.ThreadsComeOut*
  */*.RandomMoves* */*.ListsJustTheFiles* */*.InlineServicesListOnly* */*.*Outl*Archival* */*.EveryServiceMayRun*
  */*.ACrashAtAnyCall* *.OlderVersionsGive* SharedBudgetTest.* SpineTest.FindsOneRepeated*
  SpineTest.ALargeInput* SpineTest.DoesTheSame* SpineTest.AScanHoldsLittle* WeightedSpineTest.ScansAnd*
  WeightedSpineTest.WithoutPressure* FileLayoutTest.TheInputIsCharged* FileLayoutTest.FilesComeOut*
  SettingsChangeTest.StorageThatFails* TableTest.BatchesOfAnySize* *.NamedTypesCount*
  *.BlocksKeepToTheCap* *.AListMayBeAsLong* *.SpansGiveTheirRows*)
# They share a few processes, since starting one takes longer than most of them do.
foreach(shard RANGE 3)
  add_test(NAME quick.${shard} COMMAND weir_tests --gtest_brief=1 --gtest_filter=-${slow})
  set_tests_properties(quick.${shard} PROPERTIES LABELS quick
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard};${WEIR_TEST_ENVIRONMENT}")
endforeach()
gtest_discover_tests(weir_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_FILTER ${slow} PROPERTIES LABELS slow ENVIRONMENT "${WEIR_TEST_ENVIRONMENT}")

weir_executable(view_driver views/driver.cc unit/observed_storage.cc)
set_target_properties(view_driver PROPERTIES UNITY_BUILD_MODE BATCH)

find_package(PostgreSQL REQUIRED)
add_executable(count_changes ${PROJECT_SOURCE_DIR}/bench/count_changes.cc)
target_link_libraries(count_changes PRIVATE PostgreSQL::PostgreSQL)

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
