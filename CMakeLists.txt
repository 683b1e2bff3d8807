cmake_minimum_required(VERSION 3.29)
project(Weir VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The AWS SDK sets this later, which would change every compile command at the second configure.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(Arrow 23 REQUIRED)
find_package(ArrowCompute 23 REQUIRED)
find_package(Parquet 23 REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS s3 sts)
find_package(CLI11 REQUIRED)
find_package(Iconv REQUIRED)
find_package(libdeflate REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(Thrift REQUIRED)

# The last lets position-independent code be inlined like any other.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)

# The AWS SDK brings definitions that would not go with the precompiled header.
add_library(weir_s3_client OBJECT src/storage/s3_client.cc src/storage/s3_credentials.cc)
target_include_directories(weir_s3_client PRIVATE include src)
target_link_libraries(weir_s3_client PRIVATE Arrow::arrow_shared aws-cpp-sdk-s3 aws-cpp-sdk-sts aws-cpp-sdk-core)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/src/((cli|catalog|flight|python)/[^/]*|storage/s3_(client|credentials).cc)$")
add_library(weir STATIC ${library_sources} $<TARGET_OBJECTS:weir_s3_client>)
add_library(Weir::weir ALIAS weir)
target_compile_features(weir PUBLIC cxx_std_20)
target_include_directories(weir
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include> PRIVATE src)
target_link_libraries(weir
  PUBLIC Arrow::arrow_shared
  PRIVATE Parquet::parquet_shared ArrowCompute::arrow_compute_shared
          $<LINK_ONLY:aws-cpp-sdk-s3> $<LINK_ONLY:aws-cpp-sdk-sts> $<LINK_ONLY:aws-cpp-sdk-core>
          Iconv::Iconv $<LINK_ONLY:libdeflate::libdeflate_shared> nlohmann_json::nlohmann_json simdjson::simdjson
          $<LINK_ONLY:OpenSSL::Crypto> Threads::Threads)
target_precompile_headers(weir PRIVATE cmake/precompiled.h)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# Most of a file's compile time goes on Arrow's templates, so each folder is compiled as one unit, and
# Parquet's part of format/ as another. File-local names must therefore differ within a folder.
set_target_properties(weir PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS library_sources)
  string(REGEX REPLACE "^.*/src/([a-z]+)/(parquet)?[^/]*$" "\\1\\2" unit ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()
# GCC takes the files of a unit for headers.
target_compile_options(weir PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

include(cmake/catalog.cmake)

# A program that shares the library's precompiled header, and so must be compiled the same way.
function(weir_executable name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -fPIC)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_link_libraries(${name} PRIVATE
    weir Parquet::parquet_shared nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)
  target_precompile_headers(${name} REUSE_FROM weir)
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
endfunction()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
weir_executable(weir_cli ${cli_sources})
target_link_libraries(weir_cli PRIVATE weir_catalog CLI11::CLI11)
set_target_properties(weir_cli PROPERTIES OUTPUT_NAME weir)

include(cmake/flight.cmake)

if(SKBUILD)
  include(cmake/python.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/python.cmake)
  include(cmake/install.cmake)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz)
endif()
