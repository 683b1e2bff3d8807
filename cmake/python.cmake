# weir._native. Only the build of a wheel makes it; the others just know how, for clang-tidy.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
file(GLOB nanobind_DIR ${CMAKE_PREFIX_PATH}/lib/python3.??/site-packages/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)

weir_sources(python_sources python)
nanobind_add_module(weir_python STABLE_ABI NB_SUPPRESS_WARNINGS ${python_sources})
target_include_directories(weir_python PRIVATE src)
target_link_libraries(weir_python PRIVATE
  weir_catalog Parquet::parquet_shared nlohmann_json::nlohmann_json simdjson::simdjson)
target_compile_options(weir_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-attributes>)
target_link_options(weir_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(weir_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(SKBUILD)
  install(TARGETS weir_python DESTINATION weir)
  install(TARGETS weir_cli weir_serve DESTINATION weir/bin)
else()
  set_target_properties(weir_python PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
