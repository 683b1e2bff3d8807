# Only Clang has libFuzzer. With GCC the targets are never built, but give `make lint` their flags.
add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  weir_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
