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
find_package(Parquet 23 REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS s3 sts)
find_package(CLI11 REQUIRED)
find_package(Iconv REQUIRED)
find_package(libdeflate REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(Thrift REQUIRED)
find_package(utf8proc REQUIRED)

# The third lets position-independent code be inlined like any other. GCC takes the files of a unit
# for headers, and would warn of their file-local types.
add_compile_options(-Wall -Wextra -fno-semantic-interposition -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  "$<$<CXX_COMPILER_ID:Clang>:-Wthread-safety;-fpch-instantiate-templates>")

# Sets `result` to the sources in the given folders of src/, at any depth. Most of a file's compile
# time goes on Arrow's templates, so each folder is compiled as one unit. Names must therefore differ
# within a folder, file-local ones too.
function(weir_sources result)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cc)
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
    list(APPEND all ${sources})
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()

# The AWS SDK brings definitions that would not go with the precompiled header.
set(aws_sources aws/configuration.cc aws/credentials.cc aws/service.cc s3/client.cc)
list(TRANSFORM aws_sources PREPEND ${PROJECT_SOURCE_DIR}/src/storage/)
add_library(weir_aws OBJECT ${aws_sources})
target_include_directories(weir_aws PRIVATE include src)
target_link_libraries(weir_aws PRIVATE Arrow::arrow_shared aws-cpp-sdk-s3 aws-cpp-sdk-sts aws-cpp-sdk-core)

weir_sources(library_sources
  base memory columns storage config codec/avro codec/bloom codec/hfile codec/parquet spine schema
  sql hudi state input scan index txn metadata adopt write publish services engine distributed query statements views
  ingest mirror api)
list(REMOVE_ITEM library_sources ${aws_sources})
add_library(weir STATIC ${library_sources} $<TARGET_OBJECTS:weir_aws>)
add_library(Weir::weir ALIAS weir)
target_compile_features(weir PUBLIC cxx_std_20)
target_include_directories(weir
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include> PRIVATE src)
target_link_libraries(weir
  PUBLIC Arrow::arrow_shared
  PRIVATE Parquet::parquet_shared
          $<LINK_ONLY:aws-cpp-sdk-s3> $<LINK_ONLY:aws-cpp-sdk-sts> $<LINK_ONLY:aws-cpp-sdk-core>
          Iconv::Iconv $<LINK_ONLY:libdeflate::libdeflate_shared> nlohmann_json::nlohmann_json simdjson::simdjson
          $<LINK_ONLY:OpenSSL::Crypto> $<LINK_ONLY:utf8proc::utf8proc> Threads::Threads
          ${CMAKE_DL_LIBS})
target_precompile_headers(weir PRIVATE cmake/precompiled.h)
set_target_properties(weir PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# The wheel's copies have other names, so that a process can also have those of other packages.
set_source_files_properties(src/base/shared_library.cc PROPERTIES
  COMPILE_DEFINITIONS WEIR_LIBRARY_PREFIX="$<$<BOOL:${SKBUILD}>:weir->" SKIP_PRECOMPILE_HEADERS ON)

include(cmake/catalog.cmake)

# A program that shares the library's precompiled header, and so must be compiled the same way.
function(weir_executable name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -fPIC)
  target_link_libraries(${name} PRIVATE
    weir Parquet::parquet_shared nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)
  target_precompile_headers(${name} REUSE_FROM weir)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE OFF UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# The command and the server share it. It is apart so that the library needs no Prometheus.
weir_sources(monitor_sources monitor)
add_library(weir_monitor STATIC ${monitor_sources})
target_include_directories(weir_monitor PRIVATE src)
target_link_libraries(weir_monitor PRIVATE
  weir Parquet::parquet_shared nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads
  $<LINK_ONLY:prometheus-cpp::pull>)
target_precompile_headers(weir_monitor REUSE_FROM weir)
set_target_properties(weir_monitor PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

weir_sources(cli_sources cli)
weir_executable(weir_cli ${cli_sources})
target_link_libraries(weir_cli PRIVATE weir_catalog weir_monitor CLI11::CLI11)
# conda-forge's Arrow loads 90 libraries that Weir does not use, which doubles the time of a start.
# The Arrow project's own build, in pyarrow's wheel, loads none. It cannot run conda-forge's Flight.
file(GLOB lean_arrow ${CMAKE_PREFIX_PATH}/lib/python3.??/site-packages/pyarrow)
set_target_properties(weir_cli PROPERTIES
  OUTPUT_NAME weir BUILD_RPATH "${lean_arrow}" INSTALL_RPATH "${lean_arrow}")

include(cmake/flight.cmake)
include(cmake/python.cmake)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz)
endif()
