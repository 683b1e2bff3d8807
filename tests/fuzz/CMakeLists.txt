set(fuzzers avro_container avro_record avro_schema delete_block hfile log_file parquet_chunk
    properties sql)
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
set(includes ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

if(NOT WEIR_FUZZ)
  # Never built: it gives `make lint` the commands that compile these files.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
  target_include_directories(fuzz_sources PRIVATE ${includes})
  target_link_libraries(fuzz_sources PRIVATE Arrow::arrow_shared nlohmann_json::nlohmann_json)
  return()
endif()

# The parsers and what they call, which builds in a fraction of the whole library's time.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB parser_sources CONFIGURE_DEPENDS ${src}/avro/*.cc ${src}/memory/*.cc ${src}/sql/*.cc)
foreach(name IN ITEMS
    base/byte_size base/errors base/hash base/kernels base/log base/random base/text base/utf8
    base/calendar base/crc base/executor base/forks base/interrupt base/suggestion
    expr/parser expr/predicate expr/select expr/tokens expr/value
    pages/chunk_decoder pages/hybrid pages/page_header pages/page_source pages/value_readers
    spine/column_values spine/gather spine/row_codec
    format/data_block format/delete_block format/log_block format/properties format/row_versions
    base/time_zone format/hfile_layout format/hfile_reader format/metadata_record
    format/date_pattern format/key_properties format/time_folders format/value_text
    format/table_config format/table_schema spine/chunk spine/row_bytes storage/file_range)
  list(APPEND parser_sources ${src}/${name}.cc)
endforeach()
add_library(fuzzed_parsers STATIC ${parser_sources} no_parquet.cc)
target_include_directories(fuzzed_parsers PUBLIC ${includes})
target_link_libraries(fuzzed_parsers PUBLIC
  Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared
  libdeflate::libdeflate_shared nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(fuzzed_parsers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS parser_sources)
  string(REGEX REPLACE "^.*/src/([a-z]+)/[^/]*$" "\\1" unit ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()

add_custom_target(fuzzers)
foreach(name IN LISTS fuzzers)
  add_executable(fuzz_${name} ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
