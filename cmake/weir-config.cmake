# Gives Weir::weir and Weir::catalog. They are static, so their libraries must be found too.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Arrow 23)
find_dependency(Parquet 23)
find_dependency(AWSSDK COMPONENTS s3 sts)
find_dependency(Iconv)
find_dependency(libdeflate)
find_dependency(nlohmann_json)
find_dependency(OpenSSL)
find_dependency(simdjson)
find_dependency(Thrift)
find_dependency(utf8proc)

include(${CMAKE_CURRENT_LIST_DIR}/weir-targets.cmake)
